package plan

import (
	"cmp"
	"strings"
	"time"

	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/machineconfig"
	"lemnos.dev/lemnos/internal/engine/render"
)

// restartLag is how long Talos may take to stop what a new config restarts.
// Until then, the old process would pass for the new one.
const restartLag = 5 * time.Second

// change fills in a step with what it takes to give a configured machine its
// config. The step's Reason stays empty if the machine already has it.
func (v *view) change(s Step, n *node, versions render.Versions) (Step, *Blocker) {
	m := n.machine
	if b := v.unsupported(n, versions); b != nil {
		return s, b
	}
	desired, b := v.render(n, versions)
	if b != nil {
		return s, b
	}
	s.Versions, s.From, s.To = versions, m.Config.Hash(), desired.Hash()
	if m.Config == nil || !v.HasSecrets() {
		s.To = s.From
		return s, nil
	}
	if m.Address != n.Address && v.joined(n) {
		return s, block(ReasonUnsupportedChange, n.Name, "It answers at %s and the spec says %s, but Lemnos does not move a joined node.", m.Address, n.Address).
			fix("Put the address back.")
	}

	stored := cmp.Or(m.Saved, m.Config)
	if s.From == s.To && stored.Hash() == s.To {
		return s, misplaced(n, desired)
	}
	s.Reason, s.Diff = "The spec has changed.", machineconfig.Diff(m.Config, desired)
	if s.From == s.To {
		s.Diff = machineconfig.Diff(stored, desired)
	}

	impact := machineconfig.ImpactOf(m.Config, desired)
	if impact.Restart {
		s.Cost = CostRestart
	}
	drift := v.drift(n, desired)
	if drift != nil && v.options.allows(AllowOverwriteDrift, n.Name) {
		s.Reason, s.Locking, drift = drift.Detail+" That is overwritten.", LockIfReachable, nil
	}
	if b := cmp.Or(v.renames(n, desired, impact), drift, misplaced(n, desired), beyondReach(n, impact)); b != nil {
		return s, b.showing(s.Diff)
	}
	return s, nil
}

// drift returns a blocker if somebody else has changed a node's config.
func (v *view) drift(n *node, desired *machineconfig.Config) *Blocker {
	ours := func(c *machineconfig.Config) bool {
		return c == nil || c.Hash() == desired.Hash() || c.Hash() == n.record.Applied || c.Hash() == n.record.Pending.Config
	}

	var b *Blocker
	switch {
	case !ours(n.machine.Config) && n.record.Applied == "":
		b = block(ReasonDrift, n.Name, "Its config differs from the spec, and Lemnos has no record of having applied it.")
	case !ours(n.machine.Config):
		b = block(ReasonDrift, n.Name, "Its config has drifted: it was changed since Lemnos last applied it.")
	case !ours(n.machine.Saved):
		// Any apply would silently replace it.
		b = block(ReasonDrift, n.Name, "Its config has drifted: somebody has staged a change for the next boot.")
	default:
		return nil
	}
	return b.fix("Bring the change into the spec, or allow it to be overwritten.").unless(AllowOverwriteDrift)
}

// renames returns a blocker if a config would make a joined node register
// under another name, leaving its Node, its pods and its volumes behind.
func (v *view) renames(n *node, desired *machineconfig.Config, impact machineconfig.Impact) *Blocker {
	short, _, _ := strings.Cut(n.machine.Hostname, ".")
	name := desired.Hostname()
	same := name == n.machine.Hostname || name == short || name == n.machine.Config.Hostname()
	if same && !impact.NodeName || !v.joined(n) {
		return nil
	}
	return block(ReasonRename, n.Name, "It has joined as %s, and this config would rename it.", n.nodeName()).
		fix("Give the node its old name back, and check that no two addresses are swapped.")
}

// beyondReach returns a blocker for a change that Lemnos cannot make safely.
func beyondReach(n *node, impact machineconfig.Impact) *Blocker {
	switch {
	case impact.Role:
		return block(ReasonRoleChange, n.Name, "It is declared as a %s and runs in the other role.", n.Role).
			fix("Put it back, or take it out of the cluster, reset it and add it again.")
	case len(impact.Reboot) > 0:
		return block(ReasonUnsupportedChange, n.Name, "Changing %s needs a reboot, and Lemnos does not reboot running nodes.", list(impact.Reboot)).
			fix("Undo the change, or drain the node and apply its rendered config with talosctl.")
	case impact.Network:
		return block(ReasonUnsupportedChange, n.Name, "The change is to its network, and Lemnos could not undo it if it cut the node off.").
			fix("Undo the change, or apply the node's rendered config with `talosctl apply-config --mode try`.")
	}
	return nil
}

// updateStep plans the change of a joined node. It returns a step without a
// Reason if there is nothing to do.
func (v *view) updateStep(n *node) (Step, *Blocker) {
	s, pending := newStep(UpdateConfig, n), n.record.Pending
	var b *Blocker
	if n.configured() {
		s, b = v.change(s, n, v.running(n))
	} else {
		s, b = resume(s, n)
	}
	if b != nil || pending.Action != string(UpdateConfig) {
		return s, b
	}

	// The journalled step may be what took Kubernetes down.
	s.Resumed, s.Locking = true, LockIfReachable
	s.Reason = cmp.Or(s.Reason, "An earlier run sent this config, and did not see it take effect.")
	if pending.Restarts {
		s.Cost = CostRestart
	}
	if pending.Failure == "" || pending.Config != s.To || v.options.allows(AllowRetry, n.Name) || v.update(s, n).Done {
		return s, nil
	}
	return s, block(ReasonHeld, n.Name, "Its last change failed, which holds the rollout: %s.", pending.Failure).
		fix("Change the spec, repair the node, or allow a retry.").unless(AllowRetry)
}

// update changes a running node's config and sees it take effect.
func (v *view) update(s Step, n *node) Move {
	if n.machine.State == facts.Maintenance {
		return stop(stale(s, "it has gone back to maintenance mode"))
	}
	if move, delivered := v.deliver(s, n); !delivered {
		return move
	}
	if s.Cost == CostRestart {
		if v.facts.Time.Sub(n.record.Pending.Sent).Abs() < restartLag {
			return wait("the restart to begin")
		}
		if lack := v.lacks(n); lack != "" {
			return wait("%s", lack)
		}
	}
	return v.finish(n, "the config is in effect", true)
}
