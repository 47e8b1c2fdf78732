package monitoring_test

import (
	"context"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/metrics"
)

const day = 24 * time.Hour

func ago(d time.Duration) *metav1.Time { return &metav1.Time{Time: time.Now().Add(-d)} }

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: "team", Name: name} }

func etcd(name string, voters, margin int32) *v1alpha1.TalosCluster {
	tc := &v1alpha1.TalosCluster{ObjectMeta: named(name)}
	tc.Status.Phase, tc.Status.Etcd = v1alpha1.ClusterRunning, &v1alpha1.EtcdStatus{Voters: voters, Margin: margin}
	return tc
}

func certified(name string, ca, clients time.Duration) *v1alpha1.TalosCluster {
	tc := etcd(name, 3, 1)
	tc.Status.Certificates = []v1alpha1.Certificate{{Name: "talos-ca", NotAfter: *ago(-ca)}, {Name: v1alpha1.ClientCertificates, NotAfter: *ago(-clients)}}
	return tc
}

func run(name string, phase v1alpha1.RunPhase, still time.Duration) client.Object {
	r := &v1alpha1.RunnerConfig{ObjectMeta: named(name)}
	r.Spec.Cluster, r.Spec.Operation, r.Status.Phase, r.Status.ProgressedAt = "well", v1alpha1.OperationApply, phase, ago(still)
	return r
}

func schedule(name string, age time.Duration, success *metav1.Time, suspend bool) client.Object {
	s := &v1alpha1.TalosEtcdBackupSchedule{ObjectMeta: named(name)}
	s.CreationTimestamp, s.Spec.Cluster, s.Spec.Suspend, s.Status.LastSuccessTime = *ago(age), "well", suspend, success
	return s
}

// fleet has objects on both sides of each default threshold.
func fleet() []client.Object {
	drifted, signal := etcd("drifted", 3, 1), &v1alpha1.DriftSignal{ObjectMeta: named("drifted-cp-0")}
	condition.Stalled("Drift", "It differs.").Apply(&drifted.Status.Conditions, 1)
	signal.Spec.Cluster, signal.Spec.State = "drifted", v1alpha1.DriftReported
	// It shares its name with one of the other kind that is fresh.
	configs := &v1alpha1.TalosMachineConfigBackupSchedule{ObjectMeta: named("fresh")}
	configs.CreationTimestamp, configs.Spec.Cluster = *ago(9 * day), "well"
	return []client.Object{
		certified("well", 31*day, 9*time.Hour), certified("expiring", 29*day, day), certified("unrenewed", 3650*day, 7*time.Hour),
		etcd("one", 1, 0), etcd("two", 2, 0), etcd("brittle", 3, 0), etcd("down", 0, 0), &v1alpha1.TalosCluster{ObjectMeta: named("unseen")},
		drifted, signal,
		run("busy", v1alpha1.RunRunning, 15*time.Minute), run("stuck", v1alpha1.RunRunning, 31*time.Minute),
		run("paused", v1alpha1.RunPending, day), run("ended", v1alpha1.RunFailed, day),
		schedule("fresh", 9*day, ago(25*time.Hour), false), schedule("old", 9*day, ago(27*time.Hour), false), configs,
		schedule("new", time.Hour, nil, false), schedule("never", 27*time.Hour, nil, false),
		schedule("suspended", 9*day, ago(8*day), true), schedule("never-and-suspended", 9*day, nil, true),
		&v1alpha1.ClusterReset{ObjectMeta: named("asked")},
	}
}

// export returns the metrics of a leader that has done some work.
func export(t *testing.T, objects []client.Object) *prometheus.Registry {
	scheme, registry, elected := runtime.NewScheme(), prometheus.NewPedanticRegistry(), make(chan struct{})
	close(elected)
	check(t, v1alpha1.AddToScheme(scheme))
	m, err := metrics.New(registry, fake.NewClientBuilder().WithScheme(scheme).WithObjects(objects...).Build(), elected)
	check(t, err)
	m.Steps.WithLabelValues("reboot", "done").Inc()
	idle := reconcile.Func(func(context.Context, reconcile.Request) (reconcile.Result, error) { return reconcile.Result{}, nil })
	_, err = m.Measure("taloscluster", idle).Reconcile(t.Context(), reconcile.Request{})
	check(t, err)
	return registry
}
