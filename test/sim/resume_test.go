package sim

import (
	"context"
	"strings"
	"testing"
	"time"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/plan"
)

func TestControlPlanesThatWereLeftDrainingStillGoOneAtATime(t *testing.T) {
	t.Parallel()
	formed(t, shape{controlPlanes: 3}, func(r *rig) {
		r.spec.Rollout = &v1alpha1.Rollout{DrainTimeout: "10s"}
		for _, name := range []string{"cp-0", "cp-1"} {
			r.deploy(name, name, 1, 1)
			r.blocked(plan.ReasonDrainBlocked, name, "reboot "+name)
		}
		r.spec.ControlPlane.Patches = []v1alpha1.Patch{{Inline: "machine: {network: {interfaces: [{interface: eth0, dhcp: true, mtu: 1400}]}}"}}
		p := r.plan()
		for _, g := range p.Groups {
			if g.Limit != 1 {
				r.t.Errorf("the group %s runs %d control planes at once", g.Name, g.Limit)
			}
		}
		if p.Steps[0].Action != plan.Finish || p.Steps[1].Action != plan.Finish {
			r.t.Errorf("the plan begins with %s and %s", p.Steps[0].ID, p.Steps[1].ID)
		}
	})
}

func TestAStepThatWasUncordonedPassesItsGatesAgain(t *testing.T) {
	t.Parallel()
	formed(t, small, func(r *rig) {
		r.setHealth("HEALTH_OK")
		r.spec.Workers[0].TalosVersion = nextPatch
		r.spec.Rollout = &v1alpha1.Rollout{Gates: []v1alpha1.Gate{
			{Name: "ceph", Object: &v1alpha1.ObjectSelector{APIVersion: "v1", Kind: "ConfigMap", Name: "ceph"}, Expression: "object.data.health == 'HEALTH_OK'"},
		}}
		r.killAt("after cordon")
		r.converge("uncordon w-0")
		r.setHealth("HEALTH_ERR")

		ctx, cancel := context.WithTimeout(r.t.Context(), time.Minute)
		defer cancel()
		if o := r.run(ctx); len(o.blockers) != 1 || o.blockers[0].Reason != plan.ReasonGateShut {
			r.t.Errorf("the run ended with %v %+v", o.err, o.blockers)
		}
		r.expectCalls("Upgrade")
	})
}

func TestNoRollbackIntoASlotThatAFailedUpgradeMayNotHaveWritten(t *testing.T) {
	t.Parallel()
	formed(t, shape{controlPlanes: 1, talos: "v1.10.9", kubernetes: "v1.33.4"}, func(r *rig) {
		r.spec.TalosVersion = "v1.11.6"
		r.converge()
		r.fault("cp-0", "install-fails")
		r.spec.TalosVersion = "v1.12.6"
		r.blocked(plan.ReasonHeld, "fell back")
		r.blocked(plan.ReasonEtcdDowngrade, "other boot slot", "rollback cp-0", "allow downgrade")
	})
}

func TestANodeThatIsNotFullyManagedIsNeverWiped(t *testing.T) {
	t.Parallel()
	formed(t, small, func(r *rig) {
		r.node("w-0").Manage, r.node("w-1").Manage = v1alpha1.ManageNone, v1alpha1.ManageConfig
		r.converge()
		r.blocked(plan.ReasonUnsupportedChange, "manage: none", "replace w-0", "allow wipe")
		r.undeclare("w-0", "w-1")
		r.blocked(plan.ReasonUnsupportedChange, "manage: config", "allow wipe")
		r.expectCalls("Reset")
	})
}

func TestANodeThatNeverCameBackHoldsAllButANamedRepair(t *testing.T) {
	t.Parallel()
	formed(t, small, func(r *rig) {
		r.fault("w-0", "cold-boot-hang")
		r.spec.Workers[0].TalosVersion = nextPatch
		r.blocked(plan.ReasonHeld, "come back")

		r.spec.Workers[0].TalosVersion = ""
		r.patch(needsNothing)
		if o := r.run(r.t.Context()); len(o.done) > 0 {
			r.t.Errorf("the rollout went on with %s", o.done[0].ID)
		}
		if o := r.run(r.t.Context(), "node cp-0"); len(o.done) != 1 || len(o.blockers) != 1 || !strings.Contains(o.blockers[0].Fix, "node replace w-0") {
			r.t.Errorf("the repair: %d steps, %+v", len(o.done), o.blockers)
		}
	})
}

func TestABadVersionIsFixedByTheNext(t *testing.T) {
	t.Parallel()
	formed(t, small, func(r *rig) {
		r.fault("w-0", "unready-on", nextPatch)
		r.spec.Workers[0].TalosVersion = nextPatch
		r.blocked(plan.ReasonHeld, "Ready")
		r.spec.Workers[0].TalosVersion = "v1.12.8"
		r.blocked(plan.ReasonNodeNotReady, "not Ready")
		r.converge("skip node-ready=w-0")
		r.expectCalls("Upgrade", "w-0", "w-0", "w-1")
	})
}

func TestAnUnrelatedEditReleasesNoFailedImage(t *testing.T) {
	t.Parallel()
	for _, fault := range []string{"upgrade-fallback", "rename-links"} {
		scenario(t, small, func(r *rig) {
			// Under this contract a link that is not listed keeps DHCP, so the node stays in reach.
			r.spec.ConfigContract = "v1.11"
			r.link("w-0", true, "")
			r.converge()
			r.fault("w-0", fault)
			r.spec.Workers[0].TalosVersion = nextPatch
			r.blocked(plan.ReasonHeld, "came back")
			r.patch(needsNothing)
			r.blocked(plan.ReasonHeld, "back")
			r.blocked(plan.ReasonHeld, "back", "node w-1")
			r.expectCalls("Upgrade", "w-0")
		})
	}
}

func TestARenameThatNeedsARebootDeletesTheOldNode(t *testing.T) {
	t.Parallel()
	formed(t, small, func(r *rig) {
		r.node("w-0").Patches = []v1alpha1.Patch{{Inline: needsReboot}}
		r.node("w-0").Name = "w-9"
		r.converge("allow rename=w-9")
		if _, left := r.nodes()["w-0"]; left {
			r.t.Error("the old Node is still there")
		}
	})
}
