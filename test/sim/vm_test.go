package sim

import (
	"context"
	"testing"
	"time"

	"lemnos.dev/lemnos/internal/engine/journal"
	"lemnos.dev/lemnos/internal/engine/plan"
)

// makeVM has the journal know a worker as the operator would a VM.
func (r *rig) makeVM(name string) {
	e := r.engine(r.t.Context(), nil, "")
	defer e.Close()
	r.check(e.Journal.Load(r.t.Context(), true))
	r.check(e.Journal.Update(r.t.Context(), true, func(j *journal.Journal) { j.Edit(name, func(m *journal.Machine) { m.VM = true }) }))
}

func TestAVMIsRetiredOnlyOnceItIsDrainedAndIsNeverWiped(t *testing.T) {
	t.Parallel()
	operated(t, shape{controlPlanes: 1, workers: 2}, func(r *rig) {
		retired := func() bool {
			stored, err := r.laptop.Read()
			r.check(err)
			return stored.Current.Machines["w-0"].Retired
		}
		r.makeVM("w-0")
		r.deploy("db", "w-0", 1, 1)
		r.blocked(plan.ReasonUnsupportedChange, "It is a VM", "replace w-0", "allow wipe")

		// A spec may only be older than the VM.
		r.undeclare("w-0")
		if o := r.converge("allow wipe"); len(o.done) > 0 {
			r.t.Errorf("it has done %v", o.done)
		}
		r.laptop.operator.Leaving = []string{"w-0"}
		r.blocked(plan.ReasonNeedsWipe, "its VM is deleted")
		ctx, cancel := context.WithTimeout(r.t.Context(), time.Hour)
		defer cancel()
		if r.run(ctx, "allow wipe=w-0"); retired() {
			r.t.Error("it is retired against its budget")
		}

		r.dropBudget()
		r.converge("allow wipe=w-0")
		if node, kept := r.nodes()["w-0"]; !retired() || !kept || !node.Spec.Unschedulable {
			r.t.Errorf("retired is %t, and its Node %+v", retired(), node.Spec)
		}
		r.converge("reset", "allow wipe")
		r.expectCalls("Reset", "w-1", "cp-0")
	})
}
