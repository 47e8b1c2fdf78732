package clusters

import (
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/event"

	"lemnos.dev/lemnos/api/v1alpha1"
)

func TestOfAnAgentsNewsOnlyNodeVersionsStartAPass(t *testing.T) {
	with := func(connected bool, versions string) *v1alpha1.TalosCluster {
		return &v1alpha1.TalosCluster{Status: v1alpha1.TalosClusterStatus{Agent: &v1alpha1.AgentStatus{Connected: connected, NodeVersions: []string{versions}}}}
	}
	if !nodesMoved(event.UpdateEvent{ObjectOld: with(true, "a"), ObjectNew: with(true, "b")}) {
		t.Error("other versions start no pass")
	}
	if nodesMoved(event.UpdateEvent{ObjectOld: with(true, "a"), ObjectNew: with(false, "a")}) {
		t.Error("a lost stream starts a pass")
	}
}
