package sim

import (
	"errors"
	"testing"

	"lemnos.dev/lemnos/internal/engine/run"
)

func TestARequestTakesOnOnlyItsOwnAspect(t *testing.T) {
	t.Parallel()
	operated(t, shape{controlPlanes: 1, workers: 2, spares: 1, kubernetes: "v1.33.4"}, func(r *rig) {
		r.spec.TalosVersion, r.spec.KubernetesVersion, r.spec.Allow = nextPatch, "v1.34.3", []string{"wipe"}
		r.undeclare("w-1")
		r.converge("only configs")
		r.expectCalls("Upgrade")
		r.expectCalls("Reset")
		r.converge("only members", "node w-1")
		r.expectCalls("Reset", "w-1")

		r.converge("only kubernetes")
		r.expectCalls("Upgrade")
		for name, node := range r.nodes() {
			if node.Status.NodeInfo.KubeletVersion != "v1.34.3" {
				r.t.Errorf("%s has the kubelet %s", name, node.Status.NodeInfo.KubeletVersion)
			}
		}
		r.declare("w-2")
		r.converge("only talos", "node w-0", "node cp-0")
		r.expectCalls("Upgrade", "cp-0", "w-0")
		r.expectBlank("w-2")
	})
}

func TestAWindowThatClosesLetsOnlyTheCurrentNodeFinish(t *testing.T) {
	t.Parallel()
	operated(t, shape{controlPlanes: 1, workers: 2}, func(r *rig) {
		r.spec.TalosVersion = nextPatch
		r.mayBegin = func() bool { return len(r.calls("Upgrade")) < 2 }
		for range 2 {
			if o := r.run(r.t.Context()); !errors.Is(o.err, run.ErrPaused) {
				r.t.Fatalf("the run ended with %v %+v", o.err, o.blockers)
			}
			r.expectCalls("Upgrade", "cp-0", "w-0")
			r.expectTalos(nextPatch, "cp-0", "w-0")
		}
		for name, node := range r.nodes() {
			if node.Spec.Unschedulable {
				r.t.Errorf("%s is left cordoned", name)
			}
		}
		r.mayBegin = nil
		r.converge()
		r.expectAsDeclared()
	})
}
