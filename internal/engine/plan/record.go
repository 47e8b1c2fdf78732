package plan

import (
	"cmp"
	"slices"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/call"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/journal"
)

var firstConfig = call.ApplyConfig{Mode: call.First}.Name()

// send returns the move that journals a call and then makes it. Edits add to
// the journalled step what this call makes true of it.
func (v *view) send(s Step, n *node, c call.Call, text string, edits ...func(*journal.Machine)) Move {
	// A control plane is not touched without a look at the others, which may
	// show that this is not the cluster it seems to be.
	if n.controlPlane() {
		v.need(lookPeers)
	}
	m, now, goal := n.machine, v.facts.Time, v.goal(n)
	setAside := v.setAside(s, n)

	return Move{Call: c, Text: text, Record: func(j *journal.Journal) {
		j.Cluster = v.digest
		j.Edit(n.Name, func(record *journal.Machine) {
			switch {
			case c.Name() == firstConfig:
				*record = journal.Machine{Identity: m.Identity, Address: n.Address, ControlPlane: n.controlPlane(), Pool: n.Pool}
				if m.Address != n.Address {
					record.Initial = m.Address
				}
			case n.former != "" && !n.owned:
				*record = n.record
				delete(j.Machines, n.former)
			case !n.owned:
				record.Identity, record.Address, record.ControlPlane = m.Identity, n.Address, n.controlPlane()
				record.Pool, record.NodeName, record.Joined = n.Pool, m.NodeName, v.joined(n)
			}

			p := &record.Pending
			if p.Step != s.ID || p.Config != s.To {
				// The config of a step that never finished is still ours, not drift.
				if live := m.Config.Hash(); live != "" && live == p.Config {
					record.Applied = live
				}
				if s.Action == Remove {
					setAside(record)
				}
				rememberBoot(n, record)
				*p = journal.Pending{Drains: p.Drains, Restarts: p.Restarts, Moved: p.Moved, OldNode: p.OldNode}
			}
			p.Step, p.Action, p.Versions, p.Config, p.Goal = s.ID, string(s.Action), s.Versions, s.To, goal
			p.Call, p.Sent, p.Skipped, p.Drains = c.Name(), now, s.Skipped, p.Drains || s.Drain
			if s.Rename {
				p.OldNode = cmp.Or(p.OldNode, s.NodeName)
			}
			for _, edit := range edits {
				edit(record)
			}
		})
	}}
}

// goal identifies all that the spec asks of a node.
func (v *view) goal(n *node) string {
	if !n.declared {
		return ""
	}
	// Not through render, whose result depends on whether the machine answers.
	config, _ := v.configs.Config(n.Name, v.wanted(n))
	return config.Hash()
}

// finish returns the move that records a node as it is and ends the step.
func (v *view) finish(s Step, n *node, text string, joined bool) Move {
	remaining := v.remaining(s, n)
	if remaining.Open() {
		text += ", and still holds the rollout: " + remaining.Failure
	}
	return Move{Done: true, Text: text, Record: func(j *journal.Journal) {
		j.Cluster = v.digest
		j.Edit(n.Name, func(record *journal.Machine) {
			// A reboot does not make somebody else's config ours.
			if live := n.machine.Config.Hash(); slices.Contains([]string{s.To, record.Pending.Config, record.Staged}, live) {
				v.remember(n, record)
			}
			if s.To != "" && s.Action != StageConfig {
				record.Staged = ""
			}
			rememberBoot(n, record)
			record.Joined, record.Pending, record.Failed = record.Joined || joined, remaining, journal.Pending{}
		})
	}}
}

// remember records a configured machine whose config is known to be ours.
func (v *view) remember(n *node, record *journal.Machine) {
	m := n.machine
	record.Identity, record.Address, record.ControlPlane = m.Identity, m.Address, n.controlPlane()
	record.Pool, record.NodeName, record.Applied = n.Pool, m.NodeName, m.Config.Hash()
	if record.Restored = ""; v.options.Request.Action == RestoreConfigs && v.undeclared(n) {
		record.Restored = record.Applied
	}
	if record.System.Talos.IsZero() || runs(m, v.wanted(n)) {
		record.System = systemOf(m)
	}
	record.ConfigOnly = n.Manage == v1alpha1.ManageConfig
	if record.Staged == record.Applied {
		record.Staged = ""
	}
	if v.etcd.votes(n) {
		record.Member = m.Etcd.ID
	}
	if m.Config != nil && (record.Pending.Call == firstConfig || misplaced(n, m.Config) == nil) {
		record.InstallTarget = m.Config.InstallTarget()
	}
}

// undeclared reports whether a node's config is another than the spec's.
func (v *view) undeclared(n *node) bool {
	declared, _ := v.declaredConfig(n, v.running(n))
	return declared != nil && declared.Hash() != n.machine.Config.Hash() && !v.makesDo(n, declared)
}

// rememberBoot records the two boot slots after an upgrade or a rollback,
// whether or not it worked.
func rememberBoot(n *node, record *journal.Machine) {
	switch p := record.Pending; {
	case !n.rebooted():
	case p.Boot.Call == (call.Upgrade{}).Name():
		record.Target, record.Previous = journal.System{Talos: p.Versions.Talos, Schematic: p.Versions.SchematicID}, p.Boot.System
		record.Installed, record.System = runs(n.machine, p.Versions), systemOf(n.machine)
	case p.Boot.Call == (call.Rollback{}).Name() && systemOf(n.machine) != p.Boot.System:
		record.Target, record.Previous, record.Installed, record.System = p.Boot.System, systemOf(n.machine), true, systemOf(n.machine)
	}
}

func systemOf(m *facts.Machine) journal.System {
	return journal.System{Talos: m.System.Talos, Schematic: cmp.Or(m.System.Schematic, plainSchematic)}
}

// edit returns the record of a change to one owned machine.
func edit(n *node, change func(*journal.Machine)) func(*journal.Journal) {
	return func(j *journal.Journal) {
		if _, owned := j.Machines[n.Name]; owned {
			j.Edit(n.Name, change)
		}
	}
}

// GiveUp returns the move that ends a step which has got nowhere. If the step
// had disturbed its node, that holds the rollout; a machine that is only slow
// to join holds nothing.
func GiveUp(s Step, j journal.Journal, cause string) Move {
	n := &node{Node: cluster.Node{Name: s.Node}}
	if p := j.Machines[s.Node].Pending; !Action(p.Action).rolling() || !disturbed(p) {
		return stop(block(ReasonStepStalled, s.Node, "The step %s got nowhere: %s.", s.Action, cause).fix("Put that right, and run this again."))
	}
	return stop(held(n, cause)).also(edit(n, func(record *journal.Machine) { record.Pending.Failure = cause }))
}

// disturbed reports whether a step has made a call that can take its node down.
func disturbed(p journal.Pending) bool { return p.Boot.ID != "" || p.Tried || p.Restarts }
