// Package metrics holds the manager's own metrics. Their names are a contract.
package metrics

import (
	"context"
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"lemnos.dev/lemnos/api/v1alpha1"
)

// Metrics are those of one manager.
type Metrics struct {
	// Steps has the labels action and result, and FileWrites the label result.
	Steps, FileWrites *prometheus.CounterVec

	reconcileTime   *prometheus.HistogramVec
	reconcileErrors *prometheus.CounterVec
}

// New registers the metrics. Those that count objects are reported once elected is closed.
func New(registry prometheus.Registerer, cache client.Reader, elected <-chan struct{}) (*Metrics, error) {
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	m := &Metrics{
		Steps:           counter("lemnos_steps_total", "Steps of the runs that have ended.", "action", "result"),
		FileWrites:      counter("lemnos_file_writes_total", "Machine manifests written to or removed from the results path.", "result"),
		reconcileErrors: counter("lemnos_reconcile_errors_total", "Reconciliations that failed.", "controller"),
		reconcileTime: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "lemnos_reconcile_duration_seconds", Help: "How long reconciliations take.", Buckets: prometheus.ExponentialBuckets(0.01, 3, 9),
		}, []string{"controller"}),
	}
	m.FileWrites.WithLabelValues("success")
	m.FileWrites.WithLabelValues("error")
	return m, errors.Join(
		registry.Register(m.Steps), registry.Register(m.FileWrites), registry.Register(m.reconcileErrors), registry.Register(m.reconcileTime),
		registry.Register(fleet{cache, elected}),
	)
}

// Measure times a reconciler and counts its errors.
func (m *Metrics) Measure(controller string, r reconcile.Reconciler) reconcile.Reconciler {
	failures, times := m.reconcileErrors.WithLabelValues(controller), m.reconcileTime.WithLabelValues(controller)
	return reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		defer prometheus.NewTimer(times).ObserveDuration()
		result, err := r.Reconcile(ctx, request)
		if err != nil {
			failures.Inc()
		}
		return result, err
	})
}

var (
	clustersDesc = prometheus.NewDesc("lemnos_clusters", "TalosClusters by phase.", []string{"phase"}, nil)
	machinesDesc = prometheus.NewDesc("lemnos_machines", "A cluster's machines, by whether they work.", []string{"cluster_namespace", "cluster", "ready"}, nil)
	runsDesc     = prometheus.NewDesc("lemnos_runs", "RunnerConfigs that have not ended, by phase.", []string{"phase"}, nil)
)

// fleet counts objects when it is asked, so no count outlives its object.
type fleet struct {
	cache   client.Reader
	elected <-chan struct{}
}

func (fleet) Describe(out chan<- *prometheus.Desc) {
	out <- clustersDesc
	out <- machinesDesc
	out <- runsDesc
}

func (f fleet) Collect(out chan<- prometheus.Metric) {
	select {
	case <-f.elected:
	default:
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	var (
		clusters v1alpha1.TalosClusterList
		runs     v1alpha1.RunnerConfigList
	)
	if err := errors.Join(f.cache.List(ctx, &clusters, client.UnsafeDisableDeepCopy), f.cache.List(ctx, &runs, client.UnsafeDisableDeepCopy)); err != nil {
		out <- prometheus.NewInvalidMetric(clustersDesc, err)
		return
	}
	gauge := func(desc *prometheus.Desc, value int32, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
	}

	clusterPhases, runPhases := map[v1alpha1.ClusterPhase]int32{}, map[v1alpha1.RunPhase]int32{}
	for i := range clusters.Items {
		tc := &clusters.Items[i]
		clusterPhases[tc.Status.Phase]++
		gauge(machinesDesc, tc.Status.ReadyMachines, tc.Namespace, tc.Name, "true")
		gauge(machinesDesc, tc.Status.MachineCount-tc.Status.ReadyMachines, tc.Namespace, tc.Name, "false")
	}
	for i := range runs.Items {
		runPhases[runs.Items[i].Status.Phase]++
	}
	for _, phase := range []v1alpha1.ClusterPhase{v1alpha1.ClusterPending, v1alpha1.ClusterProvisioning, v1alpha1.ClusterRunning, v1alpha1.ClusterFailed} {
		gauge(clustersDesc, clusterPhases[phase], string(phase))
	}
	for _, phase := range []v1alpha1.RunPhase{v1alpha1.RunPending, v1alpha1.RunRunning} {
		gauge(runsDesc, runPhases[phase], string(phase))
	}
}
