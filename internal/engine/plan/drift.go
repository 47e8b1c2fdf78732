package plan

import (
	"cmp"
	"slices"

	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/journal"
	"lemnos.dev/lemnos/internal/engine/machineconfig"
)

// drift returns a blocker if somebody else has changed a node's config.
func (v *view) drift(n *node, desired *machineconfig.Config) *Blocker {
	ours := func(c *machineconfig.Config) bool {
		hash := c.Hash()
		return c == nil || hash == desired.Hash() || hash == n.record.Applied || hash == n.record.Pending.Config || hash == n.record.Staged
	}

	var b *Blocker
	switch {
	// The operator would otherwise undo such a restore at once.
	case v.operator != nil && n.record.Restored != "" && n.record.Restored == n.machine.Config.Hash() && n.record.Restored != desired.Hash():
		b = block(ReasonDrift, n.Name, "Its config was restored from a backup, and differs from the spec.")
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

// strayed reports whether somebody else has given a node a Talos, or a version of
// some part of Kubernetes, that is not the spec's.
func (v *view) strayed(n *node) (talos, kubernetes bool) {
	m, record := n.machine, n.record
	if !v.steady(n) {
		return false, false
	}
	talos = n.reboots() && !record.System.Talos.IsZero() && record.System != systemOf(m) && !runs(m, v.wanted(n))
	behind, ahead := v.kubernetesOf(n)
	return talos, (behind || ahead) && record.Applied != "" && !slices.Contains([]string{record.Applied, record.Staged}, m.Config.Hash())
}

// steady reports whether a node shows all that it runs, and no step is changing that.
func (v *view) steady(n *node) bool {
	return n.configured() && n.stranger == nil && n.machine.Config != nil && n.machine.Problem == "" && !n.goingDown() && !n.record.Pending.Open()
}

// kubernetesOf reports where a node's components stand against the spec.
func (v *view) kubernetesOf(n *node) (behind, ahead bool) {
	for _, c := range n.components() {
		if has := n.machine.Config.Version(c); !has.IsZero() {
			behind, ahead = behind || has.Compare(v.cluster.Kubernetes) < 0, ahead || has.Compare(v.cluster.Kubernetes) > 0
		}
	}
	return behind, ahead
}

// versionDrift keeps the operator from undoing an upgrade or a rollback that was
// made by hand. The command line shows its plan, and asks.
func (v *view) versionDrift(n *node) *Blocker {
	if v.operator == nil || v.options.allows(AllowOverwriteDrift, n.Name) {
		return nil
	}
	talos, kubernetes := v.strayed(n)
	behind, _ := v.kubernetesOf(n)
	var b *Blocker
	switch lowers := v.options.allows(AllowDowngrade, n.Name); {
	case talos && v.options.takesOn(AspectTalos) && (lowers || n.machine.System.Talos.Compare(n.Talos) <= 0):
		b = block(ReasonDrift, n.Name, "It runs %s, which Lemnos has not given it.", describe(systemOf(n.machine)))
	case kubernetes && v.options.takesOn(AspectKubernetes) && (lowers || behind) && v.configState(n) != "drifted":
		b = block(ReasonDrift, n.Name, "Somebody else has changed its version of Kubernetes.")
	default:
		return nil
	}
	return b.fix("Bring the change into the spec, or allow it to be overwritten.").unless(AllowOverwriteDrift)
}

// Drift is how a node differs from its spec, other than by an edit of that which
// has yet to reach it.
type Drift struct {
	Node string
	// Aspects are among config, version and schematic, and empty for a node without drift.
	Aspects []string
	// Diff leads from the spec to the machine, and holds no secret.
	Diff []machineconfig.Change
	// Correctable is set if some of it can be undone without a downgrade.
	Correctable bool
}

// Drifts judges each node that can be judged now.
func (p *Planner) Drifts(f *facts.Facts, j journal.Journal) (drifts []Drift) {
	v := p.view(f, j, p.names(j, false))
	if !v.HasSecrets() || v.delegates() || len(v.standstill()) > 0 || v.unrotated() != nil || j.Restore.Open() {
		return nil
	}
	for _, n := range v.where(func(n *node) bool { return n.declared }) {
		if !n.managed() || n.waitsForConfig() {
			drifts = append(drifts, Drift{Node: n.Name})
		} else if v.steady(n) {
			drifts = append(drifts, v.driftOf(n))
		}
	}
	return drifts
}

func (v *view) driftOf(n *node) Drift {
	d, m, wanted := Drift{Node: n.Name}, n.machine, v.wanted(n)
	differs := func(aspect, path, spec, live string) {
		d.Aspects, d.Diff = append(d.Aspects, aspect), append(d.Diff, machineconfig.Change{Op: machineconfig.Replace, Path: path, Old: spec, New: live})
	}
	talos, kubernetes := v.strayed(n)
	_, ahead := v.kubernetesOf(n)
	newer := m.System.Talos.Compare(wanted.Talos) > 0

	if v.configState(n) == "drifted" {
		desired, _ := v.render(n, v.running(n))
		live := m.Config
		if v.makesDo(n, desired) || live.Hash() == desired.Hash() {
			live = cmp.Or(m.Saved, live)
		}
		d.Aspects, d.Diff, d.Correctable, kubernetes = []string{"config"}, machineconfig.Diff(desired, live), true, false
	}
	for _, c := range n.components() {
		if has := m.Config.Version(c); (kubernetes || ahead) && !has.IsZero() && has != v.cluster.Kubernetes {
			differs("version", string(c), v.cluster.Kubernetes.String(), has.String())
		}
	}
	if newer || talos && m.System.Talos != wanted.Talos {
		differs("version", "talos", wanted.Talos.String(), m.System.Talos.String())
	}
	if has := systemOf(m).Schematic; talos && wanted.SchematicID != "" && has != wanted.SchematicID {
		differs("schematic", "schematic", wanted.SchematicID, has)
	}
	d.Aspects, d.Correctable = slices.Compact(d.Aspects), d.Correctable || talos && !newer || kubernetes && !ahead
	return d
}
