package sim

import (
	"context"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	machineapi "github.com/siderolabs/talos/pkg/machinery/api/machine"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/sandbox/referee"
)

func TestANodeThatWasUncordonedIsDrainedAgainBeforeItsWipe(t *testing.T) {
	t.Parallel()
	formed(t, small, func(r *rig) {
		r.spec.Rollout = &v1alpha1.Rollout{DrainTimeout: "1m"}
		r.killAt("before reset", "replace w-0", "allow wipe")
		r.converge("uncordon w-0")
		r.deploy("db", "w-0", 1, 1)
		// The second run finds it cordoned, and still not empty.
		for range 2 {
			r.blocked(plan.ReasonDrainBlocked, "default/db", "replace w-0", "allow wipe")
		}
		r.expectCalls("Reset")

		r.dropBudget()
		r.converge("replace w-0", "allow wipe")
		r.expectCalls("Reset", "w-0")
	})
}

func TestTheRefereeBlamesAnUndrainedResetUnlessTheClusterEnds(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, shape{controlPlanes: 1, workers: 1})
		r.formByHand()
		r.deploy("db", "w-0", 1, 1)
		reset := func(node string) (rules []referee.Rule) {
			r.talosctl(node, func(ctx context.Context, api machineapi.MachineServiceClient) error {
				_, err := api.Reset(ctx, &machineapi.ResetRequest{})
				return err
			})
			r.settle()
			for _, violation := range r.sandbox.Report(t).Violations {
				rules = append(rules, violation.Rule)
			}
			return rules
		}
		if rules := reset("w-0"); !slices.Equal(rules, []referee.Rule{referee.UndrainedReboot, referee.BudgetOverridden}) {
			t.Errorf("after the worker's reset: %v", rules)
		}
		if rules := reset("cp-0"); len(rules) > 0 {
			t.Errorf("after the last member's reset: %v", rules)
		}
	})
}

func TestADrainCannotSkipItself(t *testing.T) {
	t.Parallel()
	formed(t, small, func(r *rig) {
		o := r.run(r.t.Context(), "drain w-0", "skip drain=w-0")
		if o.err == nil || !strings.Contains(o.err.Error(), "--skip drain=w-0") || r.nodes()["w-0"].Spec.Unschedulable {
			r.t.Errorf("the run ended with %v, after %d steps", o.err, len(o.done))
		}
	})
}

func TestAReplacementThatIsRunAgainWaitsForTheMachineThatHasItsConfig(t *testing.T) {
	t.Parallel()
	for _, silent := range []bool{false, true} {
		formed(t, shape{controlPlanes: 1, workers: 2, talos: "v1.14.0"}, func(r *rig) {
			before := len(r.calls("ApplyConfiguration"))
			r.killAt("after apply-config-first", "replace w-1", "allow wipe")
			if silent {
				r.fault("w-1", "blackhole")
				time.AfterFunc(time.Minute, func() { r.fault("w-1", "heal") })
			}
			r.converge("replace w-1", "allow wipe")
			if sent := r.calls("ApplyConfiguration")[before:]; len(sent) != 1 {
				r.t.Errorf("configs went to %v", sent)
			}
			r.expectCalls("Reset", "w-1")
			r.expectAsDeclared()
		})
	}
}

func TestALearnerThatNeverStartedIsRemovedOnlyOnceItsMachineHasForgottenIt(t *testing.T) {
	t.Parallel()
	formed(t, shape{controlPlanes: 1, spares: 1}, func(r *rig) {
		r.declare("cp-1")
		// It adds itself, and its etcd then crashes before it has any data.
		r.fault("cp-1", "stop-etcd")
		r.blocked(plan.ReasonStepStalled, "restart forever")
		r.expectCalls("EtcdRemoveMemberByID")

		r.fault("cp-1", "power-off")
		r.fault("cp-1", "heal")
		r.converge()
		r.expectCalls("EtcdRemoveMemberByID", "cp-0")
		r.expectAsDeclared()
	})
}

func TestAJoinOutlastsABriefCrashLoopOfEtcd(t *testing.T) {
	t.Parallel()
	formed(t, shape{controlPlanes: 1, spares: 1}, func(r *rig) {
		r.declare("cp-1")
		r.fault("cp-1", "stop-etcd")
		r.killAt("after apply-config-first")
		time.Sleep(time.Minute)
		r.fault("cp-1", "heal")
		r.converge()
		r.expectCalls("EtcdRemoveMemberByID")
		r.expectAsDeclared()
	})
}

func TestTheLeaderOfTwoHandsOverBeforeItLeaves(t *testing.T) {
	t.Parallel()
	formed(t, shape{controlPlanes: 2}, func(r *rig) {
		leader := r.status().Etcd.Leader
		r.undeclare(leader)
		r.killAt("before leave-etcd", "allow wipe")
		if now := r.status().Etcd.Leader; now == leader {
			r.t.Errorf("%s is about to leave, and still leads", now)
		}
		r.converge("allow wipe")
		r.expectAsDeclared()
	})
}
