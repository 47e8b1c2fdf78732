package sim

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/plan"
)

const nextPatch = "v1.12.7"

var (
	small    = shape{controlPlanes: 1, workers: 2}
	standard = shape{controlPlanes: 3, workers: 2}
)

func TestTheLeaderGoesLastAndWorkersAfterIt(t *testing.T) {
	t.Parallel()
	formed(t, standard, func(r *rig) {
		r.deploy("web", "", 3, 2)
		leader := r.status().Etcd.Leader
		r.spec.TalosVersion = nextPatch
		r.converge()
		r.expectAsDeclared()
		if order := r.calls("Upgrade"); len(order) != 5 || order[2] != leader || !slices.Equal(order[3:], []string{"w-0", "w-1"}) {
			r.t.Errorf("with the leader %s, the order was %v", leader, order)
		}
	})
}

func TestASlowWorkerHoldsUpOnlyItself(t *testing.T) {
	t.Parallel()
	formed(t, shape{controlPlanes: 1, workers: 5}, func(r *rig) {
		r.deploy("db", "w-1", 1, 1)
		r.spec.Workers[0].TalosVersion = nextPatch
		r.spec.Workers[0].Rollout = &v1alpha1.Rollout{MaxUnavailable: new(intstr.FromString("40%")), DrainTimeout: "20m"}
		r.blocked(plan.ReasonDrainBlocked, "default/db")
		r.expectCalls("Upgrade", "w-0", "w-2", "w-3", "w-4")

		// One place was taken throughout, so the others went one by one.
		var last time.Time
		for _, call := range r.sandbox.Report(r.t).Writes() {
			if call.Method == "Upgrade" {
				if call.Time.Sub(last) < 10*time.Second {
					r.t.Errorf("%s began while another rebooted", r.nameOf(call))
				}
				last = call.Time
			}
		}
	})
}

func TestSeveralMinorsInOneEdit(t *testing.T) {
	t.Parallel()
	for name, versions := range map[string][4]string{
		"from 1.9 to 1.12":        {"v1.9.6", "v1.31.4", "v1.12.6", "v1.34.3"},
		"Kubernetes in between":   {"v1.9.6", "v1.27.4", "v1.11.6", "v1.29.7"},
		"through 1.13 on to 1.14": {"v1.12.6", "v1.34.3", "v1.14.0", "v1.35.4"},
	} {
		t.Run(name, func(t *testing.T) {
			formed(t, shape{controlPlanes: 3, workers: 1, talos: versions[0], kubernetes: versions[1]}, func(r *rig) {
				r.spec.TalosVersion, r.spec.KubernetesVersion = versions[2], versions[3]
				for _, s := range r.converge().done {
					if s.Edits {
						r.t.Errorf("%s changes more than versions: %v", s.ID, s.Diff)
					}
				}
				r.expectAsDeclared()
			})
		})
	}
}

func TestAnExtensionIsKeptOrLostByConsent(t *testing.T) {
	t.Parallel()
	formed(t, small, func(r *rig) {
		r.node("w-0").Image = &v1alpha1.Image{Extensions: []string{"siderolabs/iscsi-tools"}}
		r.converge()
		r.expectCalls("Upgrade", "w-0")

		r.node("w-0").Image = nil
		r.blocked(plan.ReasonDropsExtension, "iscsi-tools")
		r.converge("allow drop-extension=w-0")
		r.expectCalls("Upgrade", "w-0", "w-0")
	})
}

func TestAFallbackStopsTheRolloutAndHoldsIt(t *testing.T) {
	t.Parallel()
	for _, fault := range []string{"upgrade-fallback", "late-fallback"} {
		t.Run(fault, func(t *testing.T) {
			formed(t, small, func(r *rig) {
				r.fault("w-0", fault)
				r.spec.Workers[0].TalosVersion = nextPatch
				r.blocked(plan.ReasonHeld, "fell back")
				r.laptop = newLaptop()
				r.blocked(plan.ReasonHeld, "fell back")
				r.expectCalls("Upgrade", "w-0")

				r.converge("allow retry=w-0")
				r.expectTalos(nextPatch, "w-0", "w-1")
			})
		})
	}
}

func TestUndoingTheEditReleasesAHeldNode(t *testing.T) {
	t.Parallel()
	formed(t, small, func(r *rig) {
		r.fault("w-0", "upgrade-fallback")
		r.spec.Workers[0].TalosVersion = nextPatch
		r.blocked(plan.ReasonHeld, "fell back")
		r.spec.Workers[0].TalosVersion = ""
		r.converge()
		r.expectAsDeclared()
	})
}

func TestABudgetHoldsTheDrainAndTheNodeRebootsOnce(t *testing.T) {
	t.Parallel()
	formed(t, small, func(r *rig) {
		r.deploy("db", "w-0", 1, 1)
		r.spec.Workers[0].TalosVersion = nextPatch
		if warnings := r.plan().Steps[0].Warnings; len(warnings) != 1 || !strings.Contains(warnings[0], "default/db") {
			r.t.Errorf("the plan warns of %q", warnings)
		}

		r.spec.Rollout = &v1alpha1.Rollout{DrainTimeout: "10m"}
		r.blocked(plan.ReasonDrainBlocked, "does not allow pod default/db-")
		r.expectCalls("Upgrade")

		// Without a limit it outlasts Talos's own patience many times over.
		r.spec.Rollout = nil
		time.AfterFunc(time.Hour, func() { r.dropBudget() })
		r.converge()
		r.expectCalls("Upgrade", "w-0", "w-1")
	})
}

func TestADrainWaitsForVolumesToDetach(t *testing.T) {
	t.Parallel()
	formed(t, small, func(r *rig) {
		r.attachVolume("w-0")
		r.spec.Rollout = &v1alpha1.Rollout{DrainTimeout: "5m"}
		r.blocked(plan.ReasonDrainBlocked, "Volume data is still attached", "reboot w-0")
		r.expectCalls("Reboot")
		r.detachVolume()
		r.converge("reboot w-0")
		r.expectCalls("Reboot", "w-0")
	})
}

func TestOnlyOurOwnCordonIsLifted(t *testing.T) {
	t.Parallel()
	formed(t, shape{controlPlanes: 1, workers: 3}, func(r *rig) {
		r.patchNode("w-0", `{"spec": {"unschedulable": true}}`)
		r.converge("drain w-1")
		r.spec.Workers[0].TalosVersion = nextPatch
		r.converge()
		if nodes := r.nodes(); !nodes["w-0"].Spec.Unschedulable || !nodes["w-1"].Spec.Unschedulable || nodes["w-2"].Spec.Unschedulable {
			r.t.Errorf("cordoned: %t %t %t", nodes["w-0"].Spec.Unschedulable, nodes["w-1"].Spec.Unschedulable, nodes["w-2"].Spec.Unschedulable)
		}
		if r.converge("uncordon w-1"); r.nodes()["w-1"].Spec.Unschedulable {
			r.t.Error("w-1 is still cordoned")
		}
	})
}

func TestOneOrTwoControlPlanesUpgradeThroughAStatedOutage(t *testing.T) {
	t.Parallel()
	for _, n := range []int{1, 2} {
		formed(t, shape{controlPlanes: n}, func(r *rig) {
			// Nothing can satisfy this budget on a single node.
			r.deploy("storage", "", 1, int32(2-n))
			r.spec.TalosVersion = nextPatch
			if warnings := strings.Join(r.plan().Steps[0].Warnings, " "); !strings.Contains(warnings, "API is down") || strings.Contains(warnings, "not drained") != (n == 1) {
				r.t.Errorf("with %d control planes, the plan warns: %s", n, warnings)
			}
			r.converge()
			r.expectAsDeclared()
		})
	}
}

func TestControlPlanesAreNotTakenBackAcrossAnEtcdMinor(t *testing.T) {
	t.Parallel()
	formed(t, shape{controlPlanes: 3, workers: 1, talos: "v1.10.9", kubernetes: "v1.33.4"}, func(r *rig) {
		r.fault("w-0", "upgrade-fallback")
		r.spec.TalosVersion = "v1.11.6"
		r.blocked(plan.ReasonHeld, "fell back")

		r.spec.TalosVersion = "v1.10.9"
		r.blocked(plan.ReasonSpecBehind, "Nothing is downgraded")
		r.blocked(plan.ReasonEtcdDowngrade, "etcd", "allow downgrade")
		r.blocked(plan.ReasonEtcdDowngrade, "etcd", "allow downgrade", "rollback cp-1")
		r.expectTalos("v1.11.6", "cp-0", "cp-1", "cp-2")
	})
}

func TestARolledBackNodeIsHeld(t *testing.T) {
	t.Parallel()
	formed(t, small, func(r *rig) {
		r.spec.TalosVersion = nextPatch
		r.converge()
		r.blocked(plan.ReasonSpecBehind, "lowers its version", "rollback w-1")
		r.converge("rollback w-1", "allow downgrade=w-1")
		r.blocked(plan.ReasonHeld, "gone back")
		r.expectTalos("v1.12.6", "w-1")

		r.spec.TalosVersion = "v1.12.8"
		r.converge()
		r.expectAsDeclared()
	})
}

func TestAnOverrideLetsTheUpgradeCureAnUnreadyNode(t *testing.T) {
	t.Parallel()
	formed(t, small, func(r *rig) {
		r.fault("w-0", "unready-on", "v1.12.6")
		time.Sleep(time.Minute)
		r.spec.Workers[0].TalosVersion = nextPatch
		r.blocked(plan.ReasonNodeNotReady, "not Ready")
		r.expectCalls("Upgrade", "w-1")
		r.converge("skip node-ready=w-0")
		r.expectTalos(nextPatch, "w-0")
	})
}

func TestABadImageFailsBeforeAnythingIsCordoned(t *testing.T) {
	t.Parallel()
	formed(t, small, func(r *rig) {
		r.fault("w-0", "missing-image", nextPatch)
		r.fault("w-1", "secure-boot")
		time.Sleep(time.Minute)
		r.spec.Workers[0].TalosVersion = nextPatch
		r.blocked(plan.ReasonWrongImage, "Secure Boot", "node w-1")
		if o := r.run(r.t.Context()); o.err == nil || !strings.Contains(o.err.Error(), ":"+nextPatch) {
			r.t.Errorf("the error does not name the image: %v", o.err)
		}
		r.expectCalls("Upgrade")
		if nodes := r.nodes(); nodes["w-0"].Spec.Unschedulable || nodes["w-1"].Spec.Unschedulable {
			r.t.Error("a Node is cordoned")
		}
	})
}

func TestAnImageThatDoesNotBootFromColdCostsOnlyTheCanary(t *testing.T) {
	t.Parallel()
	formed(t, small, func(r *rig) {
		r.fault("w-0", "cold-boot-hang")
		r.fault("w-1", "cold-boot-hang")
		r.spec.Workers[0].TalosVersion = nextPatch
		r.blocked(plan.ReasonHeld, "waiting for it to come back")
		r.blocked(plan.ReasonHeld, "waiting for it to come back")
		r.expectCalls("Upgrade", "w-0")
	})
}

func TestGatesAndSettleTimeComeBetweenNodes(t *testing.T) {
	t.Parallel()
	formed(t, small, func(r *rig) {
		r.setHealth("HEALTH_WARN")
		r.spec.Workers[0].TalosVersion = nextPatch
		r.spec.Rollout = &v1alpha1.Rollout{Settle: "7m", Gates: []v1alpha1.Gate{
			{Name: "no-pressure", NodeCondition: &v1alpha1.NodeCondition{Type: "DiskPressure", Status: "False"}},
			{Name: "ceph", Object: &v1alpha1.ObjectSelector{APIVersion: "v1", Kind: "ConfigMap", Name: "ceph"}, Expression: "object.data.health == 'HEALTH_OK'"},
		}}

		ctx, cancel := context.WithTimeout(r.t.Context(), time.Hour)
		defer cancel()
		if o := r.run(ctx, "skip ceph=w-0"); len(o.blockers) != 1 || o.blockers[0].Reason != plan.ReasonGateShut || o.blockers[0].Node != "w-1" {
			r.t.Fatalf("with the gate shut: %v %+v", o.err, o.blockers)
		}
		r.expectCalls("Upgrade", "w-0")

		r.setHealth("HEALTH_OK")
		began := time.Now()
		if r.converge(); time.Since(began) < 7*time.Minute {
			r.t.Errorf("the node settled for only %s", time.Since(began))
		}
	})
}
