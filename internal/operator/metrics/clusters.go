package metrics

import (
	"context"
	"errors"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/operator/kinds"
)

var (
	clustersDesc = prometheus.NewDesc("lemnos_clusters", "TalosClusters by phase.", []string{"phase"}, nil)
	machinesDesc = perCluster("lemnos_machines", "A cluster's machines, by whether they work.", "ready")
	stalledDesc  = perCluster("lemnos_cluster_stalled", "Whether a cluster waits for a person.")
	votersDesc   = perCluster("lemnos_etcd_voters", "A cluster's voting etcd members, or 0 without quorum.")
	marginDesc   = perCluster("lemnos_etcd_quorum_margin", "How many more etcd members can fail with quorum kept.")
	expiryDesc   = perCluster("lemnos_certificate_expiry_timestamp_seconds", "When a cluster's certificate expires.", "certificate")
	driftDesc    = perCluster("lemnos_drift_signals", "A cluster's DriftSignals by state.", "state")
)

func (s scrape) clusters(ctx context.Context) error {
	clusters, clustersErr := kinds.List(ctx, s.cache, &v1alpha1.TalosCluster{})
	signals, signalsErr := kinds.List(ctx, s.cache, &v1alpha1.DriftSignal{})
	if err := errors.Join(clustersErr, signalsErr); err != nil {
		return err
	}
	type drift struct {
		namespace, cluster string
		state              v1alpha1.DriftState
	}
	drifts, phases := map[drift]int64{}, map[v1alpha1.ClusterPhase]int64{}
	for _, signal := range signals {
		drifts[drift{signal.Namespace, signal.Spec.Cluster, signal.Spec.State}]++
	}
	for _, tc := range clusters {
		phases[tc.Status.Phase]++
		s.cluster(tc)
		for _, state := range []v1alpha1.DriftState{v1alpha1.DriftReported, v1alpha1.DriftCorrecting, v1alpha1.DriftNeedsPerson} {
			s.gauge(driftDesc, drifts[drift{tc.Namespace, tc.Name, state}], tc.Namespace, tc.Name, string(state))
		}
	}
	for _, phase := range []v1alpha1.ClusterPhase{v1alpha1.ClusterPending, v1alpha1.ClusterProvisioning, v1alpha1.ClusterRunning, v1alpha1.ClusterFailed} {
		s.gauge(clustersDesc, phases[phase], string(phase))
	}
	return nil
}

func (s scrape) cluster(tc *v1alpha1.TalosCluster) {
	status := &tc.Status
	s.gauge(machinesDesc, int64(status.ReadyMachines), tc.Namespace, tc.Name, "true")
	s.gauge(machinesDesc, int64(status.MachineCount-status.ReadyMachines), tc.Namespace, tc.Name, "false")
	s.flag(stalledDesc, meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionStalled), tc.Namespace, tc.Name)
	if etcd := status.Etcd; etcd != nil {
		s.gauge(votersDesc, int64(etcd.Voters), tc.Namespace, tc.Name)
		s.gauge(marginDesc, int64(etcd.Margin), tc.Namespace, tc.Name)
	}
	for _, c := range status.Certificates {
		s.gauge(expiryDesc, c.NotAfter.Unix(), tc.Namespace, tc.Name, c.Name)
	}
}
