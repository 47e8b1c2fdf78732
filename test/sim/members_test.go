package sim

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/plan"
)

func TestThreeToFiveToThreeToOne(t *testing.T) {
	t.Parallel()
	formed(t, shape{controlPlanes: 3, workers: 1, spares: 2}, func(r *rig) {
		r.declare("cp-3")
		r.declare("cp-4")
		r.converge()
		r.expectAsDeclared()

		r.undeclare("cp-0", "cp-3", "w-0")
		r.blocked(plan.ReasonNeedsWipe, "left the spec")
		r.expectCalls("Reset")
		r.converge("allow wipe")
		r.expectAsDeclared()

		r.undeclare("cp-1", "cp-2")
		r.converge("allow wipe")
		r.expectAsDeclared()
		if nodes := r.nodes(); len(nodes) != 1 {
			r.t.Errorf("%d Nodes are left", len(nodes))
		}
		r.expectCalls("EtcdRemoveMemberByID")

		// A removed machine is back in maintenance mode, fit to be used again.
		r.declare("w-0")
		if state := r.status().Machines[1].State; state != facts.Maintenance {
			r.t.Errorf("the removed worker is %s", state)
		}
		r.converge()
		r.blocked(plan.ReasonWouldLoseQuorum, "only member", "replace cp-4", "allow wipe")
	})
}

func TestADeadControlPlaneIsReplacedUnderItsName(t *testing.T) {
	t.Parallel()
	for name, replace := range map[string]func(*rig){
		"its own machine, blank": func(r *rig) { r.converge() },
		"another machine": func(r *rig) {
			r.fault("cp-1", "change-uuid")
			r.settle()
			r.blocked(plan.ReasonWrongMachine, "this node was")
			r.converge("replace cp-1")
		},
	} {
		t.Run(name, func(t *testing.T) {
			formed(t, shape{controlPlanes: 3}, func(r *rig) {
				r.fault("cp-1", "lose-disk")
				r.settle()
				replace(r)
				r.expectAsDeclared()
			})
		})
	}
}

func TestTheSickMemberCanBeReplacedAndNoOther(t *testing.T) {
	t.Parallel()
	formed(t, shape{controlPlanes: 3}, func(r *rig) {
		r.fault("cp-2", "stop-etcd")
		r.settle()
		r.blocked(plan.ReasonWouldLoseQuorum, "cp-2", "replace cp-1", "allow wipe")
		r.blocked(plan.ReasonWouldLoseQuorum, "cp-2", "reboot cp-0", "skip drain=cp-0", "skip node-ready=cp-0")

		r.killAt("after reset", "replace cp-2", "allow wipe=cp-2")
		r.fault("cp-2", "heal")
		r.settle()
		r.converge()
		r.expectCalls("Reset", "cp-2")
		r.expectAsDeclared()
	})
}

func TestAMachineThatIsOffIsRemovedOnlyByConsent(t *testing.T) {
	t.Parallel()
	formed(t, shape{controlPlanes: 3, workers: 1}, func(r *rig) {
		r.fault("cp-2", "power-off")
		r.fault("w-0", "power-off")
		r.undeclare("cp-2", "w-0")
		r.settle()
		r.blocked(plan.ReasonNeedsWipe, "does not answer")
		r.expectCalls("EtcdRemoveMemberByID")
		r.converge("allow wipe")
		r.expectAsDeclared()
	})
}

func TestALearnerThatIsNeverPromotedIsNamedAndHoldsTheNext(t *testing.T) {
	t.Parallel()
	formed(t, shape{controlPlanes: 1, spares: 2}, func(r *rig) {
		r.declare("cp-1")
		r.declare("cp-2")
		r.fault("cp-1", "never-promote")
		r.blocked(plan.ReasonStuckLearner, "still a learner")
		r.expectCalls("ApplyConfiguration", "cp-0", "cp-1")

		// Giving up on it removes the learner, and no voter.
		r.undeclare("cp-1")
		r.converge("allow wipe=cp-1")
		r.expectAsDeclared()
	})
}

func TestWithOneOfTwoOffStatusNamesTheCause(t *testing.T) {
	t.Parallel()
	formed(t, shape{controlPlanes: 2}, func(r *rig) {
		r.fault("cp-1", "power-off")
		r.settle()
		if s := r.status(); s.Verdict != plan.Down || !strings.Contains(s.Summary, "no quorum") || !strings.Contains(s.Summary, "cp-1") {
			r.t.Errorf("status: %+v", s)
		}
		r.blocked(plan.ReasonNoQuorum, "cp-1", "reboot cp-0", "skip drain=cp-0")
	})
}

func TestAMachineWithANewUUIDIsForgottenNotRemoved(t *testing.T) {
	t.Parallel()
	formed(t, shape{controlPlanes: 3}, func(r *rig) {
		r.fault("cp-1", "change-uuid")
		r.settle()
		before := len(r.sandbox.Report(r.t).Writes())
		r.blocked(plan.ReasonWrongMachine, "this node was", "allow wipe")
		r.blocked(plan.ReasonWrongMachine, "this node was", "replace cp-1", "allow wipe")
		r.converge("forget cp-1")
		r.converge()
		r.expectAsDeclared()
		if writes := r.sandbox.Report(r.t).Writes()[before:]; len(writes) > 0 {
			r.t.Errorf("write calls: %+v", writes)
		}
	})
}

func TestASecondRunWaitsAndASuccessorFirstSeesOutTheStep(t *testing.T) {
	t.Parallel()
	formed(t, shape{controlPlanes: 3, rebootTime: 5 * time.Minute}, func(r *rig) {
		r.killAt("after reboot", "reboot cp-1")
		r.laptop = newLaptop()
		if done := r.converge("reboot cp-2").done; len(done) != 2 || done[0].ID != "finish/cp-1" {
			r.t.Errorf("the successor did %+v", done)
		}

		first := make(chan outcome)
		go func() { first <- r.run(context.WithoutCancel(r.t.Context()), "reboot cp-0") }()
		time.Sleep(time.Minute)
		r.laptop = newLaptop()
		r.blocked(plan.ReasonLocked, "run ", "reboot cp-1")
		if o := <-first; !o.converged() {
			r.t.Errorf("the first run: %+v", o)
		}
		r.expectCalls("Reboot", "cp-1", "cp-2", "cp-0")
	})
}

// Its own reboot takes away the Kubernetes API, which is back later than Talos.
func TestTheRebootOfAnOnlyControlPlaneIsResumedAtAnyTime(t *testing.T) {
	t.Parallel()
	const boot = 10 * time.Second
	formed(t, shape{controlPlanes: 1, workers: 1, rebootTime: boot}, func(r *rig) {
		var reboots []string
		for after := time.Second; after < 2*boot; after += 2 * time.Second {
			r.killAt("after reboot", "reboot cp-0")
			time.Sleep(after)
			r.converge("reboot cp-0")
			reboots = append(reboots, "cp-0")
			r.expectCalls("Reboot", reboots...)
		}
	})
}

func TestMembersWhoseNamesAreNotTheSpecsAreNotRemoved(t *testing.T) {
	t.Parallel()
	scenario(t, shape{controlPlanes: 3}, func(r *rig) {
		r.formByHand()
		before := len(r.sandbox.Report(r.t).Writes())
		for i := range r.spec.ControlPlane.Nodes {
			r.spec.ControlPlane.Nodes[i].Name = fmt.Sprint("cp-rack-b-", i)
		}
		r.blocked(plan.ReasonRename, "has joined as cp-0", "allow wipe", "allow overwrite-drift", "allow rename")
		if writes := r.sandbox.Report(r.t).Writes()[before:]; len(writes) > 0 {
			r.t.Errorf("calls were made: %v", writes)
		}
		if etcd := r.status().Etcd; etcd.Healthy != 3 {
			r.t.Errorf("etcd: %+v", etcd)
		}
	})
}
