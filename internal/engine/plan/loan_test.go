package plan_test

import (
	"fmt"
	"strings"
	"testing"

	"lemnos.dev/lemnos/internal/engine/call"
	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/engine/render"
	"lemnos.dev/lemnos/internal/version"
)

func (w *world) loan(name string) plan.Loan {
	config, err := w.configs().Config(name, render.Versions{})
	w.check(err)
	l := plan.Loan{Name: name, ControlPlane: strings.HasPrefix(name, "cp"), Machine: w.facts.Sightings[w.machines[name].Address], Config: config, Formed: true}
	for _, peer := range []string{"cp-0", "cp-1", "cp-2"} {
		if peer != name {
			l.Peers = append(l.Peers, w.facts.Sightings[w.machines[peer].Address])
		}
	}
	return l
}

func TestALoanIsHeldToTheRulesOfAStep(t *testing.T) {
	var (
		wipe    = func(l plan.Loan) (call.Talos, *plan.Blocker) { return l.Wipe() }
		deliver = func(l plan.Loan) (call.Talos, *plan.Blocker) { return l.Deliver() }
		upgrade = func(l plan.Loan) (call.Talos, *plan.Blocker) { return l.Upgrade() }
		left    = func(w *world) {
			w.cluster("cp-0", "cp-1")
			w.machines["cp-2"].Etcd = facts.Etcd{Data: facts.DataAbsent}
		}
		reset = func(talos string) func(*world) {
			return func(w *world) {
				w.wipe("cp-2")
				w.machines["cp-2"].SystemDisk, w.machines["cp-2"].System.Talos = "/dev/sda", version.MustParse(talos)
			}
		}
	)
	for name, c := range map[string]struct {
		given func(*world)
		node  string
		ask   func(plan.Loan) (call.Talos, *plan.Blocker)
		want  string
	}{
		"a worker is wiped":                  {func(*world) {}, "w-0", wipe, "reset"},
		"but not one that is silent":         {func(w *world) { w.silence("w-0") }, "w-0", wipe, "Unreachable"},
		"nor one of another cluster":         {func(w *world) { w.machines["w-0"].State = facts.Foreign }, "w-0", wipe, "OtherSecrets"},
		"a member that has left is wiped":    {left, "cp-2", wipe, "reset"},
		"one that votes is not":              {func(*world) {}, "cp-2", wipe, "StaleMember"},
		"nor one whose etcd is only down":    {func(w *world) { w.machines["cp-2"].Etcd = facts.Etcd{Data: facts.DataPresent} }, "cp-2", wipe, "StaleMember"},
		"nor one that nobody can vouch for":  {func(w *world) { left(w); w.silence("cp-0", "cp-1") }, "cp-2", wipe, "NoQuorum"},
		"a blank server gets its config":     {func(w *world) { w.wipe("w-0") }, "w-0", deliver, "apply-config-first"},
		"but not over data":                  {func(w *world) { w.wipe("w-0"); w.machines["w-0"].Disks[0].Contents = []string{"xfs"} }, "w-0", deliver, "DiskHoldsData"},
		"nor with an EPHEMERAL partition":    {func(w *world) { w.wipe("w-0"); w.machines["w-0"].KeepsData = true }, "w-0", deliver, "WrongMachine"},
		"nor on a Talos too old for it":      {reset("1.11.5"), "cp-2", deliver, "ConfigTooNew"},
		"a member is upgraded with a quorum": {func(*world) {}, "cp-2", upgrade, "upgrade"},
		"but not while another is down":      {func(w *world) { w.silence("cp-1") }, "cp-2", upgrade, "WouldLoseQuorum"},
		"nor before it has joined":           {left, "cp-2", upgrade, "EtcdNotReady"},
	} {
		w := newWorld(t)
		w.form()
		c.given(w)
		asked, b := c.ask(w.loan(c.node))
		if b != nil && string(b.Reason) != c.want || b == nil && asked.Name() != c.want {
			t.Errorf("%s: got %s, want %s", name, fmt.Sprintf("%T %v", asked, b), c.want)
		}
	}
}
