package metrics_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/operator/metrics"
)

const objects = `kind: TalosCluster, metadata: {namespace: a, name: prod}, status: {phase: Running, machineCount: 5, readyMachines: 4, etcd: {voters: 5, margin: 2}, certificates: [{name: etcd-ca, notAfter: '1970-01-01T00:00:09Z'}]}
kind: TalosCluster, metadata: {namespace: b, name: prod}, status: {phase: Failed, conditions: [{type: Stalled, status: 'True'}]}
kind: DriftSignal, metadata: {namespace: a, name: one}, spec: {cluster: prod, state: Reported}
kind: DriftSignal, metadata: {namespace: a, name: two}, spec: {cluster: prod, state: Reported}
kind: DriftSignal, metadata: {namespace: b, name: one}, spec: {cluster: prod, state: NeedsPerson}
kind: RunnerConfig, metadata: {namespace: a, name: busy}, spec: {cluster: prod, operation: apply}, status: {phase: Running, progressedAt: '1970-01-01T00:00:08Z'}
kind: RunnerConfig, metadata: {namespace: a, name: paused}, spec: {cluster: prod, operation: apply}, status: {phase: Pending, progressedAt: '1970-01-01T00:00:07Z'}
kind: NodeOperation, metadata: {namespace: a, name: unseen}
kind: NodeOperation, metadata: {namespace: b, name: queued}, status: {phase: Pending}
kind: PKIRotation, metadata: {namespace: a, name: failed}, status: {phase: Failed}
kind: TalosEtcdBackupSchedule, metadata: {namespace: a, name: s, creationTimestamp: '1970-01-01T00:00:03Z'}, spec: {cluster: prod}, status: {lastSuccessTime: '1970-01-01T00:00:06Z'}
kind: TalosMachineConfigBackupSchedule, metadata: {namespace: a, name: s, creationTimestamp: '1970-01-01T00:00:04Z'}, spec: {cluster: prod, suspend: true}`

const aboveZero = `lemnos_certificate_expiry_timestamp_seconds certificate=etcd-ca cluster=prod cluster_namespace=a 9
lemnos_cluster_stalled cluster=prod cluster_namespace=b 1
lemnos_clusters phase=Failed 1
lemnos_clusters phase=Running 1
lemnos_drift_signals cluster=prod cluster_namespace=a state=Reported 2
lemnos_drift_signals cluster=prod cluster_namespace=b state=NeedsPerson 1
lemnos_etcd_quorum_margin cluster=prod cluster_namespace=a 2
lemnos_etcd_voters cluster=prod cluster_namespace=a 5
lemnos_machines cluster=prod cluster_namespace=a ready=false 1
lemnos_machines cluster=prod cluster_namespace=a ready=true 4
lemnos_requests kind=NodeOperation phase=Pending 2
lemnos_requests kind=PKIRotation phase=Failed 1
lemnos_run_last_progress_timestamp_seconds cluster=prod cluster_namespace=a operation=apply run=busy 8
lemnos_runs phase=Pending 1
lemnos_runs phase=Running 1
lemnos_schedule_created_timestamp_seconds cluster=prod cluster_namespace=a kind=TalosEtcdBackupSchedule schedule=s 3
lemnos_schedule_created_timestamp_seconds cluster=prod cluster_namespace=a kind=TalosMachineConfigBackupSchedule schedule=s 4
lemnos_schedule_last_success_timestamp_seconds cluster=prod cluster_namespace=a kind=TalosEtcdBackupSchedule schedule=s 6
lemnos_schedule_suspended cluster=prod cluster_namespace=a kind=TalosMachineConfigBackupSchedule schedule=s 1
`

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// gauges lists those that are not zero.
func gauges(t *testing.T, registry prometheus.Gatherer) string {
	families, err := registry.Gather()
	check(t, err)
	var out strings.Builder
	for _, family := range families {
		for _, m := range family.GetMetric() {
			if value := m.GetGauge().GetValue(); value != 0 {
				out.WriteString(family.GetName())
				for _, label := range m.GetLabel() {
					fmt.Fprintf(&out, " %s=%s", label.GetName(), label.GetValue())
				}
				fmt.Fprintln(&out, "", value)
			}
		}
	}
	return out.String()
}

func TestTheLeaderCountsObjects(t *testing.T) {
	scheme, registry, elected := runtime.NewScheme(), prometheus.NewPedanticRegistry(), make(chan struct{})
	check(t, v1alpha1.AddToScheme(scheme))
	cache := fake.NewClientBuilder().WithScheme(scheme)
	for line := range strings.Lines(objects) {
		object, err := runtime.Decode(serializer.NewCodecFactory(scheme).UniversalDeserializer(), fmt.Appendf(nil, "---\n{apiVersion: %s, %s}", v1alpha1.APIVersion, line))
		check(t, err)
		cache.WithRuntimeObjects(object)
	}
	_, err := metrics.New(registry, cache.Build(), elected)
	check(t, err)

	if got := gauges(t, registry); got != "" {
		t.Errorf("before its election:\n%s", got)
	}
	close(elected)
	if diff := cmp.Diff(aboveZero, gauges(t, registry)); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}
