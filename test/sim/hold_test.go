package sim

import (
	"context"
	"errors"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/engine/run"
)

// failBesideADrain upgrades w-1, which will fail, while a budget holds w-2.
func (r *rig) failBesideADrain(drainTimeout string) {
	r.spec.Rollout = &v1alpha1.Rollout{MaxUnavailable: new(intstr.FromInt(2)), DrainTimeout: drainTimeout}
	r.deploy("db", "w-2", 1, 1)
	r.fault("w-1", "unready-on", nextPatch)
	r.spec.Workers[0].TalosVersion = nextPatch
}

func TestAHeldRolloutUpgradesNoNodeThatWasOnlyDraining(t *testing.T) {
	t.Parallel()
	formed(t, shape{controlPlanes: 1, workers: 3}, func(r *rig) {
		r.failBesideADrain("1m")
		r.blocked(plan.ReasonHeld, "Ready")
		r.dropBudget()
		r.blocked(plan.ReasonHeld, "Ready")
		// A retry that fails again lets nothing through either.
		r.blocked(plan.ReasonHeld, "Ready", "allow retry")
		r.expectCalls("Upgrade", "w-0", "w-1")

		// What is asked for by name still works.
		r.converge("reboot w-0")
		r.node("w-2").Patches = []v1alpha1.Patch{{Inline: needsRestart}}
		if o := r.run(r.t.Context(), "node w-2"); len(o.done) != 1 || o.done[0].ID != "update-config/w-2" {
			r.t.Errorf("the repair did %+v", o.done)
		}

		r.fault("w-1", "heal")
		r.settle()
		r.converge()
		r.expectCalls("Upgrade", "w-0", "w-1", "w-2")
	})
}

func TestAStepThatIsStillDrainingStopsWhenAnotherNodeFails(t *testing.T) {
	t.Parallel()
	formed(t, shape{controlPlanes: 1, workers: 3}, func(r *rig) {
		r.failBesideADrain("")
		ended := make(chan outcome)
		go func() { ended <- r.run(r.t.Context()) }()
		time.Sleep(time.Hour)
		r.dropBudget()
		if o := <-ended; len(o.blockers) != 2 || o.blockers[1].Node != "w-2" || o.blockers[1].Reason != plan.ReasonHeld {
			r.t.Errorf("the run ended with %v %+v", o.err, o.blockers)
		}
		r.expectCalls("Upgrade", "w-0", "w-1")
	})
}

// stallingLock stops answering at some time.
type stallingLock struct {
	run.Lock

	from time.Time
}

func (l stallingLock) Hold(ctx context.Context) error {
	if time.Now().Before(l.from) {
		return l.Lock.Hold(ctx)
	}
	<-ctx.Done()
	return ctx.Err()
}

func TestADeadlineNamesTheBudgetEvenWhileTheLockIsConfirmed(t *testing.T) {
	t.Parallel()
	formed(t, small, func(r *rig) {
		r.deploy("db", "w-0", 1, 1)
		r.intercept = func(e *engine.Engine) { e.Lock = stallingLock{e.Lock, time.Now().Add(time.Minute)} }
		ctx, cancel := context.WithTimeoutCause(r.t.Context(), 2*time.Minute, errors.New("the time ran out"))
		defer cancel()
		if o := r.run(ctx, "reboot w-0"); o.err != nil || len(o.blockers) != 1 || o.blockers[0].Reason != plan.ReasonDrainBlocked {
			r.t.Errorf("the run ended with %v %+v", o.err, o.blockers)
		}
	})
}

func TestAFailedNodeThatLeavesTheSpecHoldsUntilItIsRemovedOrForgotten(t *testing.T) {
	t.Parallel()
	for fault, release := range map[string]string{"cold-boot-hang": "allow wipe=w-0", "upgrade-fallback": "forget w-0"} {
		formed(t, small, func(r *rig) {
			r.fault("w-0", fault)
			r.spec.Workers[0].TalosVersion = nextPatch
			r.blocked(plan.ReasonHeld, "back")
			r.undeclare("w-0")
			r.blocked(plan.ReasonHeld, "left the spec")
			r.expectCalls("Upgrade", "w-0")

			r.converge(release)
			r.converge()
			r.expectCalls("Upgrade", "w-0", "w-1")
		})
	}
}

func TestARemovalThatIsCalledOffReleasesNoHold(t *testing.T) {
	t.Parallel()
	scenario(t, small, func(r *rig) {
		r.loseALink()
		r.converge("uncordon w-0")
		r.killAt("after cordon", "replace w-0", "allow wipe")
		r.blocked(plan.ReasonHeld, "network link")
		r.expectCalls("Upgrade", "w-0")
	})
}

// loseALink holds the rollout at w-0, which is healthy but for a network link.
func (r *rig) loseALink() {
	// Under this contract a link that is not listed keeps DHCP, so the node stays in reach.
	r.spec.ConfigContract = "v1.11"
	r.link("w-0", true, "")
	r.converge()
	r.fault("w-0", "rename-links")
	r.spec.Workers[0].TalosVersion = nextPatch
	r.blocked(plan.ReasonHeld, "network link")
}

func TestARebootReleasesAHoldOnlyByCureOrConsent(t *testing.T) {
	t.Parallel()
	for name, release := range map[string]func(*rig){
		"consent": func(r *rig) { r.converge("reboot w-0", "allow retry=w-0") },
		"cure": func(r *rig) {
			r.fault("w-0", "heal")
			r.converge("reboot w-0")
		},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, small, func(r *rig) {
				r.loseALink()
				r.converge("reboot w-0")
				r.blocked(plan.ReasonHeld, "network link")
				r.killAt("after reboot", "reboot w-0")
				r.blocked(plan.ReasonHeld, "network link")
				r.expectCalls("Upgrade", "w-0")

				release(r)
				r.converge()
				r.expectCalls("Upgrade", "w-0", "w-1")
			})
		})
	}
}

func TestAControlPlaneThatAnUpgradeLeftUnreadyIsRolledBack(t *testing.T) {
	t.Parallel()
	formed(t, shape{controlPlanes: 3}, func(r *rig) {
		for _, name := range r.declared() {
			r.fault(name, "unready-on", nextPatch)
		}
		r.spec.TalosVersion = nextPatch
		r.blocked(plan.ReasonHeld, "Ready")
		failed := r.calls("Upgrade")[0]
		r.converge("rollback "+failed, "allow downgrade")
		r.expectTalos("v1.12.6", failed)
		r.blocked(plan.ReasonHeld, "gone back")
		r.expectCalls("Upgrade", failed)
	})
}

func TestARollbackDropsAnExtensionOnlyByConsent(t *testing.T) {
	t.Parallel()
	formed(t, small, func(r *rig) {
		r.node("w-0").Image = &v1alpha1.Image{Extensions: []string{"siderolabs/iscsi-tools"}}
		r.converge()
		r.blocked(plan.ReasonDropsExtension, "iscsi-tools", "rollback w-0")
		r.expectCalls("Rollback")
		r.converge("rollback w-0", "allow drop-extension=w-0")

		// With the same schematic in both slots, nothing is lost.
		r.spec.Workers[0].TalosVersion = nextPatch
		r.converge()
		r.spec.Workers[0].TalosVersion = "v1.12.8"
		r.converge()
		r.converge("rollback w-0", "allow downgrade")
		r.expectCalls("Rollback", "w-0", "w-0")
	})
}
