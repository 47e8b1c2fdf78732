package provider

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

func TestWithNoWaitForVolumesADrainMustStillEnd(t *testing.T) {
	for stage, want := range map[string]bool{clusterv1.MachineDeletingDrainingNodeReason: false, clusterv1.MachineDeletingWaitingForInfrastructureDeletionReason: true} {
		var m clusterv1.Machine
		m.Annotations = map[string]string{clusterv1.ExcludeWaitForNodeVolumeDetachAnnotation: ""}
		m.Status.Deletion = &clusterv1.MachineDeletionStatus{NodeDrainStartTime: metav1.Now()}
		m.Status.Conditions = []metav1.Condition{{Type: clusterv1.MachineDeletingCondition, Reason: stage}}
		if got := (&turn{machine: m}).wasDrained(); got != want {
			t.Errorf("at %s, it counts as drained: %t", stage, got)
		}
	}
}
