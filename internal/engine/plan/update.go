package plan

import (
	"cmp"
	"fmt"
	"strings"

	"lemnos.dev/lemnos/internal/engine/call"
	"lemnos.dev/lemnos/internal/engine/machineconfig"
	"lemnos.dev/lemnos/internal/engine/render"
	"lemnos.dev/lemnos/internal/version"
)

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
	// A step that was planned to deliver this very config still does.
	if s.To != desired.Hash() && v.makesDo(n, desired) {
		desired = m.Config
	}
	s.Reason, s.Versions, s.From, s.To = "", versions, m.Config.Hash(), desired.Hash()
	if m.Config == nil || !v.HasSecrets() {
		s.To = s.From
		return s, nil
	}

	switch {
	case s.From != s.To:
		s.Reason, s.Diff, s.Edits = "The spec has changed.", machineconfig.Diff(m.Config, desired), true
		if v.options.Request.Action == RestoreConfigs {
			s.Reason = fmt.Sprintf("It goes back to its config in %s.", v.source)
		}
	case n.record.Pending.Tried && n.record.Pending.Config == s.To && !n.rebooted():
		s.Reason, s.Try = "An earlier run put this config on trial, and did not confirm it.", true
		return s, nil
	case n.stored() != s.To:
		s.Reason = "The config saved for its next boot is not the spec's."
		s.Diff = machineconfig.Diff(cmp.Or(m.Saved, desired), desired)
	default:
		return s, cmp.Or(v.moves(n, machineconfig.Impact{}), misplaced(n, desired))
	}

	drift := v.drift(n, desired)
	if drift != nil && v.options.allows(AllowOverwriteDrift, n.Name) {
		s.Reason, s.Locking, drift = drift.Detail+" That is overwritten.", LockIfReachable, nil
	}
	impact := machineconfig.ImpactOf(m.Config, desired)
	s, rename := v.rename(s, n, desired, impact)
	if b := cmp.Or(rename, drift, misplaced(n, desired), v.moves(n, impact), v.beyondReach(n, impact), tooNew(n, desired, m.System.Talos)); b != nil {
		return s, b.showing(s.Diff)
	}

	switch {
	case len(impact.Reboot) > 0:
		s.Cost = CostReboot
		s.Reason += fmt.Sprintf(" Talos reads %s only at boot.", list(impact.Reboot))
	case impact.Restart || s.Rename:
		s.Cost = CostRestart
	}
	if s.Try = impact.Network; s.Try {
		s.Reason += fmt.Sprintf(" This touches the network, so it undoes itself after %s unless the node still answers.", call.TryTimeout)
	}
	return s, nil
}

// stored returns the hash of the config that the node would boot with.
func (n *node) stored() string {
	m := n.machine
	if release, _ := version.TalosRelease(m.System.Talos); !release.ShowsSavedConfig() && n.record.Staged != "" {
		return n.record.Staged
	}
	return cmp.Or(m.Saved, m.Config).Hash()
}

// rename marks a step whose config makes a joined node register under another
// name, which parts it from its Node and from what is bound to that Node.
func (v *view) rename(s Step, n *node, desired *machineconfig.Config, impact machineconfig.Impact) (Step, *Blocker) {
	short, _, _ := strings.Cut(n.machine.Hostname, ".")
	name := desired.Hostname()
	same := name == n.machine.Hostname || name == short || name == n.machine.Config.Hostname()
	if same && !impact.NodeName || !v.joined(n) {
		return s, nil
	}

	b := block(ReasonRename, n.Name, "It has joined as %s, and this config would rename it.", n.nodeName())
	switch {
	case n.controlPlane():
		return s, b.fix("Give it its old name back. To rename a control plane, remove it and add it again.")
	case !v.options.allows(AllowRename, n.Name):
		return s, b.fix("Give it its old name back, or allow the rename: it is then drained, and its old Node deleted.").unless(AllowRename)
	}
	s.Rename = true
	s.Reason += fmt.Sprintf(" It is renamed, and the Node %s is deleted.", n.nodeName())
	return s, nil
}

// moves returns a blocker if a joined node is not at its address and cannot be taken there.
func (v *view) moves(n *node, impact machineconfig.Impact) *Blocker {
	if n.machine.Address == n.Address || !v.joined(n) || impact.Network && !n.controlPlane() {
		return nil
	}
	b := block(ReasonUnsupportedChange, n.Name, "It answers at %s, and the spec says %s.", n.machine.Address, n.Address)
	if n.controlPlane() {
		return b.fix("Put the address back. To move a control plane, remove it and add it again.")
	}
	return b.fix("Put the address back, or set the new one in its network.interfaces too.")
}

// beyondReach returns a blocker for a change that Lemnos cannot make safely.
func (v *view) beyondReach(n *node, impact machineconfig.Impact) *Blocker {
	switch {
	case impact.Role:
		return block(ReasonRoleChange, n.Name, "It is declared as a %s and runs in the other role.", n.Role).
			fix("Put it back. To change its role, remove it from the spec, apply, and add it again.")
	case len(impact.Foundation) > 0 && v.joined(n):
		b := block(ReasonUnsupportedChange, n.Name, "Changing %s would strand the Services, pods or tokens that were made for the old value.", list(impact.Foundation))
		if v.cluster.IsProvided() {
			return b.fix("Undo the change. If a new kubeconfig names another server, set clusterEndpoint to the former one.")
		}
		return b.fix("Undo the change. To migrate by hand, apply the output of `lemnos render` with talosctl; Lemnos then adopts it.")
	case impact.Network && len(impact.Reboot) > 0:
		return block(ReasonUnsupportedChange, n.Name, "Its network changes together with %s, which needs a reboot. Talos could not undo that if the node were cut off.", list(impact.Reboot)).
			fix("Make the two changes one after the other.")
	}
	return nil
}

// tooNew returns a blocker if some Talos version would reject a config.
func tooNew(n *node, config *machineconfig.Config, talos version.Version) *Blocker {
	release, known := version.TalosRelease(talos)
	if setting := config.Uses(release.UnknownSettings()); known && setting != "" {
		return block(ReasonConfigTooNew, n.Name, "Its config uses %s, which Talos %s does not know.", setting, talos).
			fix("Remove that setting, or give the node a Talos version that has it.")
	}
	return nil
}

// recheck goes through a step's config gates once more, on what is there now.
func (v *view) recheck(s Step, n *node) (*machineconfig.Config, *Blocker) {
	if n.rekeyed != nil {
		return n.rekeyed, nil
	}
	var (
		fresh Step
		b     *Blocker
	)
	if n.waitsForConfig() {
		fresh, b = v.firstConfig(s, n, s.Versions)
	} else {
		fresh, b = v.change(s, n, s.Versions)
	}
	switch {
	case b != nil:
		return nil, b
	case fresh.To != s.To || fresh.From != s.From && fresh.From != s.To:
		return nil, stale(s, "its config has changed")
	case !sameDisk(fresh.Disk, s.Disk):
		return nil, stale(s, "its install disk has changed")
	case s.To == n.machine.Config.Hash() && n.machine.Config != nil:
		return n.machine.Config, nil
	}
	return v.render(n, s.Versions)
}
