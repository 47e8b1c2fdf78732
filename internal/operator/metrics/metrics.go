// Package metrics holds the manager's own metrics. Their names are a contract.
package metrics

import (
	"context"
	"errors"

	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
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
