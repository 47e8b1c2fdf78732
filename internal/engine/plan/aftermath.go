package plan

import (
	"cmp"
	"fmt"
	"time"

	"lemnos.dev/lemnos/internal/engine/call"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/journal"
)

// bootGrace is how long a journalled reboot gets to begin, before the call
// counts as one that never arrived.
const bootGrace = 30 * time.Second

// rebooted reports whether a node has booted since the journalled call.
func (n *node) rebooted() bool {
	boot := n.record.Pending.Boot
	return boot.ID != "" && n.configured() && n.machine.BootID != boot.ID
}

// goingDown reports whether a machine is on its way to a reboot or a reset.
func (n *node) goingDown() bool {
	return n.configured() && n.machine.Stage != facts.StageRunning && n.machine.Stage != facts.StageBooting
}

// unverified reports whether a journalled call may have disturbed a node, and
// has been seen neither to work nor to fail.
func (n *node) unverified() bool {
	p := n.record.Pending
	return Action(p.Action).rolling() && disturbed(p) && p.Failure == "" && n.stranger == nil
}

// inFlight reports whether a journalled call has taken a node out of sight or
// is about to, so that nothing can be concluded from how it looks.
func (n *node) inFlight() bool {
	return n.unverified() && (n.machine.State == facts.Unreachable || n.goingDown() || n.rebooted() && n.machine.Stage != facts.StageRunning)
}

// outcome returns how a journalled call has gone wrong, judged by the machine
// alone. Talos reports neither a failed install nor a fallback: it only comes
// back as it was.
func (v *view) outcome(n *node) string {
	m, p := n.machine, n.record.Pending
	if !n.configured() || m.Config == nil {
		return ""
	}
	// Unless the trial is known to have begun, the call may never have arrived.
	if p.Tried && m.Config.Hash() != p.Config && (p.Silenced || v.accepted(call.ApplyConfig{Mode: call.Try})) {
		return "its new network config cut it off, and has undone itself"
	}
	// A staged upgrade boots the old Talos once more on its way.
	if !n.rebooted() || m.Stage != facts.StageRunning {
		return ""
	}

	switch links := n.missingLinks(); {
	case p.Boot.Call == (call.Upgrade{}).Name() && !runs(m, p.Versions):
		return fmt.Sprintf("it came back on %s instead of %s, so the install failed or Talos fell back",
			describe(systemOf(m)), describe(journal.System{Talos: p.Versions.Talos, Schematic: p.Versions.SchematicID}))
	case p.Boot.Call == (call.Rollback{}).Name() && systemOf(m) == p.Boot.System:
		return "it came back on the same Talos"
	case p.Config != "" && m.Config.Hash() != p.Config && m.Config.Hash() == n.record.Applied:
		return "it came back without the config that was staged"
	case len(links) > 0:
		return fmt.Sprintf("it came back without the network link %s, which its config names; select links by MAC", list(links))
	}
	return ""
}

// failure returns why a node's last step counts as failed, or "".
func (v *view) failure(n *node) string {
	if outcome := v.outcome(n); outcome != "" {
		return outcome
	}
	// A node that was only slow has caught up.
	if v.lacks(n) == "" && v.versionLacks(n) == "" {
		return ""
	}
	return n.record.Pending.Failure
}

// aftermath sees out whatever call the journal shows in flight on a node,
// whichever run made it, before a step does anything of its own.
func (v *view) aftermath(s Step, n *node) (Move, bool) {
	m, p := n.machine, n.record.Pending
	if s.Retry && !v.attempt.begun {
		setAside := v.setAside(s, n)
		return Move{Again: true, Record: edit(n, func(record *journal.Machine) {
			setAside(record)
			rememberBoot(n, record)
			p := &record.Pending
			p.Restarts = p.Restarts || p.Boot.ID != ""
			p.Step, p.Failure, p.Boot, p.Tried, p.Silenced = "", "", journal.Boot{}, false, false
		})}, false
	}

	switch {
	case n.waitsForConfig():
		return stop(stale(s, "it has gone back to maintenance mode")), false
	case !n.configured():
		return v.awaitReturn(n), false
	case m.Config == nil:
		return stop(block(ReasonNeedsSecrets, n.Name, "These credentials may not read its config.").fix("Run with the secrets file.")), false
	case n.goingDown():
		return wait("it to go down (it is %s)", m.Stage), false
	}

	if cause := v.outcome(n); cause != "" {
		return stop(held(n, cause)).also(edit(n, func(record *journal.Machine) {
			rememberBoot(n, record)
			record.Pending.Failure, record.Pending.Silenced = cause, p.Tried
		})), false
	}
	// An override cannot wait for a stage that the node's illness prevents.
	if n.rebooted() && m.Stage != facts.StageRunning && (!s.skips(cluster.CheckNodeReady) || !runs(m, p.Versions)) {
		return wait("%s", cmp.Or(v.lacks(n), "its boot to end")), false
	}
	return v.seeOut(s, n)
}

func (v *view) awaitReturn(n *node) Move {
	switch p := n.record.Pending; {
	case p.Tried:
		return wait("it to answer at %s, or else for the config to undo itself", n.Address).
			also(edit(n, func(record *journal.Machine) { record.Pending.Silenced = true }))
	case p.Boot.ID != "":
		return wait("it to come back")
	}
	return wait("it to answer at %s (%s)", n.Address, n.machine.Problem)
}

// seeOut waits for the call of another step than s, which will not repeat it.
func (v *view) seeOut(s Step, n *node) (Move, bool) {
	p := n.record.Pending
	switch {
	case n.begun(s):
	case p.Tried && n.machine.Config.Hash() == p.Config && n.machine.Saved.Hash() != p.Config:
		if s.Action == Finish {
			return Move{Done: true, Text: "answers, with a config on trial"}, false
		}
		// A second trial would make the first one what the node goes back to.
		return wait("the config on trial to undo itself"), false
	case p.Boot.ID != "" && !n.rebooted() && v.elapsed("grace") < bootGrace:
		return wait("the %s that an earlier run asked for", p.Boot.Call), false
	}
	return pass()
}
