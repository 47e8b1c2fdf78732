package plan

import (
	"slices"

	"lemnos.dev/lemnos/internal/engine/machineconfig"
)

// planConfigRestore gives nodes the configs that they had in a backup. It is a
// rollout like any other, with those configs in place of the spec's.
func (b *builder) planConfigRestore() {
	if foreign := b.foreignSource(); foreign != nil {
		b.block(foreign)
		return
	}
	if keys := b.rotatedSince(); len(keys) > 0 {
		b.block(block(ReasonOldKeys, "", "The set %s is from before the rotation of %s, and its configs would lock the nodes out.", b.source.Name, list(keys)).
			fix("Use a later set, or take what you need from `lemnos backup extract` into the cluster file."))
		return
	}
	outage := b.outage()
	r := &rollout{builder: b, settled: true}
	var begun, steps []Step
	for _, n := range b.chosen() {
		s, blocker := b.configRestoreStep(n)
		named := slices.Contains(b.options.Nodes, n.Name)
		switch {
		case blocker != nil:
			b.block(blocker)
		case s.Reason == "" && n.record.Pending.Action == string(UpdateConfig) && n.record.Pending.Config == n.machine.Config.Hash():
			begun = append(begun, b.finishStep(n))
		case s.Reason == "":
		case outage != nil && !named:
			b.block(outage)
		case r.admit(s, &track{node: n}):
			// What is asked for by name is a repair.
			if s.Repair, s.Retry = named, b.failed(n); named {
				s.Locking = LockIfReachable
			}
			steps = append(steps, s)
		}
	}
	b.addPhase(phase{"finish", 1, begun})
	r.roll("config", steps)
	for _, p := range r.phases {
		b.addPhase(p)
	}
}

func (b *builder) configRestoreStep(n *node) (Step, *Blocker) {
	s := b.newStep(UpdateConfig, n)
	switch {
	case n.absence() != nil:
		return s, n.absence()
	case n.waitsForConfig():
		return s, block(ReasonUnsupportedChange, n.Name, "It is in maintenance mode.").fix("Have it join with `lemnos apply` first.")
	case b.source.Configs[n.Name] == nil && len(b.options.Nodes) == 0:
		b.note(n.Name, "The set holds no config for it.")
		return s, nil
	case b.source.Configs[n.Name] == nil:
		return s, block(ReasonInvalidConfig, n.Name, "The set %s holds no config for it.", b.source.Name).fix("Use another set.")
	}

	config := b.source.Configs[n.Name]
	if paths := machineconfig.ReplacedSecrets(n.machine.Config, config); len(paths) > 0 || config.TrustsMore() {
		return s, block(ReasonOldKeys, n.Name, "Its config in the set has other keys than it has now.").fix("Use a set from after the last rotation.")
	}
	for _, c := range n.components() {
		if was, is := config.Version(c), n.machine.Config.Version(c); was != is && !is.IsZero() {
			return s, block(ReasonVersionSkew, n.Name, "Its config in the set has %s %s, and it runs %s. Versions change only in order.", c, was, is).
				fix("Use a set from after the upgrade, or take what you need from `lemnos backup extract` into the cluster file.")
		}
	}

	s, blocker := b.change(s, n, b.running(n))
	if blocker == nil && s.Cost == CostReboot && !n.reboots() {
		blocker = block(ReasonUnsupportedChange, n.Name, "That config needs a reboot, which Lemnos does not make on this node.").
			fix("Apply the file from `lemnos backup extract` with talosctl.").showing(s.Diff)
	}
	if declared, _ := b.configs.Config(n.Name, s.Versions); s.Reason != "" && declared != nil && !machineconfig.Equivalent(declared, config) {
		s.warn("The cluster file says otherwise, so the next apply undoes this unless you change the file too.")
	}
	return s, blocker
}
