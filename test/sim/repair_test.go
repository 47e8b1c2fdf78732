package sim

import (
	"strings"
	"testing"

	"lemnos.dev/lemnos/internal/engine/plan"
)

// breakComponent upgrades Kubernetes to a version at which one node's component
// can be pulled, and then does not start.
func (r *rig) breakComponent(node, component, kubernetes string) {
	r.t.Helper()
	r.spec.KubernetesVersion = kubernetes
	_, o := r.runUntil(func(point string) bool {
		if point == "after pull" {
			r.fault(node, "missing-image", component+":"+kubernetes)
		}
		return false
	})
	if len(o.blockers) == 0 || o.blockers[0].Reason != plan.ReasonHeld {
		r.t.Fatalf("the upgrade ended with %v %+v", o.err, o.blockers)
	}
}

func TestABrokenComponentIsTakenBackOrMovedPast(t *testing.T) {
	t.Parallel()
	for _, broken := range []string{"cp-0 kube-apiserver", "cp-0 kube-controller-manager", "cp-0 kube-scheduler", "cp-0 kubelet", "w-0 kubelet"} {
		for _, to := range []string{"v1.34.2", "v1.34.4"} {
			t.Run(broken+" "+to, func(t *testing.T) {
				formed(t, shape{controlPlanes: 2, workers: 1, kubernetes: "v1.34.2"}, func(r *rig) {
					node, component, _ := strings.Cut(broken, " ")
					r.breakComponent(node, component, "v1.34.3")
					r.spec.KubernetesVersion = to
					switch {
					case to == "v1.34.2":
						r.blocked(plan.ReasonSpecBehind, "Nothing is downgraded")
						r.converge("allow downgrade")
					case component == "kubelet":
						r.blocked(plan.ReasonHeld, "must first go back to v1.34.2")
						r.converge("allow downgrade=" + node)
					default:
						r.converge()
					}
					r.expectAsDeclared()
				})
			})
		}
	}
}

func TestAReleaseBetweenTheOldAndTheBrokenOneIsReached(t *testing.T) {
	t.Parallel()
	formed(t, shape{controlPlanes: 1, workers: 1, kubernetes: "v1.34.1"}, func(r *rig) {
		r.breakComponent("cp-0", "kube-scheduler", "v1.34.3")
		r.spec.KubernetesVersion = "v1.34.2"
		r.converge("allow downgrade")
		r.expectAsDeclared()
	})
}

func TestARepairRisksNoComponentThatWorksAndNoImageThatIsMissing(t *testing.T) {
	t.Parallel()
	for to, missing := range map[string]string{"v1.33.44": "kube-apiserver", "v1.33.45": "kube-scheduler", "v1.34.33": "kube-apiserver"} {
		t.Run(to, func(t *testing.T) {
			formed(t, shape{controlPlanes: 1, workers: 1, kubernetes: "v1.33.4"}, func(r *rig) {
				r.breakComponent("cp-0", "kube-scheduler", "v1.33.5")
				r.fault("cp-0", "missing-image", missing+":"+to)
				r.spec.KubernetesVersion = to
				before, want := len(r.calls("ApplyConfiguration")), 0
				if to == "v1.33.44" {
					// The scheduler is repaired.
					want = 1
				}
				o := r.run(r.t.Context())
				if sent := len(r.calls("ApplyConfiguration")) - before; o.converged() || sent != want {
					r.t.Errorf("the run sent %d configs, and ended with %v %+v", sent, o.err, o.blockers)
				}
				if s := r.status(); s.Verdict == plan.Down {
					r.t.Error(s.Summary)
				}
			})
		})
	}
}

func TestAnEditIsTakenBackWithTheReleaseThatKilledTheAPIServer(t *testing.T) {
	t.Parallel()
	for _, patch := range []string{needsNothing, needsReboot} {
		formed(t, shape{controlPlanes: 1, workers: 1, kubernetes: "v1.34.2"}, func(r *rig) {
			r.patch(patch)
			r.breakComponent("cp-0", "kube-apiserver", "v1.34.3")
			r.spec.KubernetesVersion = "v1.34.2"
			if patch == needsReboot {
				patches := r.spec.Patches
				r.spec.Patches = nil
				r.blocked(plan.ReasonKubernetesUnavailable, "needs a drain", "allow downgrade")
				r.spec.Patches = patches
				r.converge("allow downgrade")
			}
			r.spec.Patches = nil
			r.converge("allow downgrade")
			r.expectAsDeclared()
		})
	}
}
