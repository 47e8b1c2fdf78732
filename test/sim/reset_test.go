package sim

import (
	"slices"
	"testing"
	"time"

	"lemnos.dev/lemnos/internal/engine/plan"
)

func TestAResetTakesWorkersFirstAndTheLastMemberByForce(t *testing.T) {
	t.Parallel()
	formed(t, shape{controlPlanes: 3, workers: 2}, func(r *rig) {
		r.deploy("db", "w-0", 1, 1)
		r.blocked(plan.ReasonNeedsWipe, "destroys the cluster", "reset", "allow wipe=w-0")
		r.expectCalls("Reset")

		r.converge("reset", "allow wipe")
		r.expectBlank(r.declared()...)
		resets := r.calls("Reset")
		if len(resets) != 5 || resets[0][0] != 'w' || resets[1][0] != 'w' {
			r.t.Errorf("resets went to %v", resets)
		}
		r.expectCalls("EtcdLeaveCluster", resets[2:4]...)

		if o := r.converge("reset", "allow wipe"); len(o.done) > 0 {
			r.t.Errorf("a second reset did %v", o.done)
		}
		r.converge()
		r.expectAsDeclared()
	})
}

func TestAResetKilledAtEveryWriteCompletes(t *testing.T) {
	t.Parallel()
	flags := []string{"reset", "allow wipe"}
	eachKill(t, shape{controlPlanes: 2, workers: 1}, func(r *rig) []string {
		r.adopt()
		return flags
	}, func(r *rig) {
		r.converge(flags...)
		r.expectBlank(r.declared()...)
		if status := r.status(); status.Verdict != plan.NotFormed || len(r.calls("Reset")) != 3 {
			r.t.Errorf("%s after resets of %v", status.Summary, r.calls("Reset"))
		}
	}, "leave-etcd", "reset")
}

func TestASilentMachineNeverCountsAsReset(t *testing.T) {
	t.Parallel()
	formed(t, shape{controlPlanes: 1, workers: 2}, func(r *rig) {
		r.fault("w-1", "power-off")
		r.blocked(plan.ReasonUnreachable, "does not answer", "reset", "allow wipe")
		r.expectCalls("Reset")

		r.fault("w-1", "heal")
		r.settle()
		r.fault("w-1", "vanish", "Reset")
		r.blocked(plan.ReasonUnreachable, "not been seen in maintenance mode", "reset", "allow wipe")
		r.expectBlank("w-0")

		r.converge("reset", "allow wipe", "skip every-node=w-1")
		r.expectBlank("w-0", "cp-0")
	})
}

func TestAResetWipesWholeDisksOnlyWhenAsked(t *testing.T) {
	t.Parallel()
	for _, more := range []string{"", "data-disks", "system-disk"} {
		t.Run(more, func(t *testing.T) {
			formed(t, shape{controlPlanes: 1}, func(r *rig) {
				r.fault("cp-0", "add-disk", "data")
				r.converge("reset "+more, "allow wipe")
				time.Sleep(time.Minute)
				if more == "system-disk" {
					r.expectBlank()
					return
				}
				// Only a blank disk can be installed to unasked.
				r.fault("cp-0", "lose-disk")
				r.settle()
				r.spec.Install.Disk = "/dev/sdb"
				held := slices.ContainsFunc(r.plan().Blockers, func(b plan.Blocker) bool { return b.Reason == plan.ReasonDiskHoldsData })
				if held != (more == "") {
					r.t.Errorf("the data disk holds data: %t", held)
				}
			})
		})
	}
}
