package plan_test

import (
	"strings"
	"testing"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/call"
	"lemnos.dev/lemnos/internal/engine/journal"
	"lemnos.dev/lemnos/internal/engine/plan"
)

func TestAClusterMadeByHandIsAdoptedAsItIs(t *testing.T) {
	w := newWorld(t)
	w.form()
	w.journal = journal.Journal{}
	w.machines["cp-0"].Config = w.edited("cp-0", "type: controlplane", "type: init")
	w.machines["cp-1"].Config = w.edited("cp-1", w.machines["cp-1"].Config.Installer(), "ghcr.io/siderolabs/installer:v1.9.0")
	w.machines["w-0"].SystemDisk = "/dev/vda"

	for range 2 {
		if p := w.plan(); len(p.Steps)+len(p.Blockers) > 0 {
			t.Fatalf("the plan is:\n%s", outline(p))
		}
		w.planner().Adopt(&w.facts, w.journal)(&w.journal)
	}

	// The next change corrects the installer, and costs no more for the type.
	w.spec.Labels = map[string]string{"a": "b"}
	p := w.plan()
	for _, s := range p.Steps {
		if s.Cost != plan.CostNone {
			t.Errorf("%s costs %s", s.ID, s.Cost)
		}
	}
	if text := outline(p); len(p.Blockers) > 0 || !strings.Contains(text, "installer:v1.9.0") || strings.Contains(text, "machine.type") {
		t.Errorf("the plan is:\n%s", text)
	}

	// Nothing but the config says which custom installer a node has.
	w.spec.Labels, w.node("w-0").Image = nil, &v1alpha1.Image{Installer: "registry.example/talos"}
	if p := w.plan(); len(p.Steps) != 1 {
		t.Errorf("the plan is:\n%s", outline(p))
	}
}

func TestANodeOfTheTypeInitLosesItBeforeItsData(t *testing.T) {
	w := newWorld(t)
	w.form()
	w.machines["cp-2"].Config = w.edited("cp-2", "type: controlplane", `type: "init" # the first`)
	w.undeclare("cp-2")
	w.allow("wipe=cp-2")
	s := w.plan().Steps[0]
	s.Drain = false

	if got := w.next(s); got != "call: apply-config-staged" {
		t.Fatalf("the first move is %s", got)
	}
	if want := w.edited("cp-2", `"init"`, "controlplane"); w.journal.Machines["cp-2"].Staged != want.Hash() {
		t.Error("what is staged is not its own config with the type controlplane")
	}
	w.expectNext(s, "call: "+call.LeaveEtcd{}.Name())
}

func TestANewNodeIsLookedForUnderTheNameThatItTakes(t *testing.T) {
	w := newWorld(t)
	w.form()
	w.wipe("w-0")
	s := w.step("join/w-0")
	w.next(s)
	w.configure("w-0")
	w.machines["w-0"].NodeName = "talos-8zt-lqq"

	w.expectNext(s, "waiting")
	if k := w.planner().StepScope(s, w.journal, w.attempts[s.ID]).Kubernetes; k.Node != "" {
		t.Errorf("only the Node %s is looked at", k.Node)
	}
}
