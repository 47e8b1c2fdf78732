package plan

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"lemnos.dev/lemnos/internal/engine/journal"
	"lemnos.dev/lemnos/internal/engine/machineconfig"
	"lemnos.dev/lemnos/internal/engine/render"
	"lemnos.dev/lemnos/internal/version"
)

// planVersions interleaves Talos and Kubernetes upgrades, one minor at a time,
// so that every node runs a supported pair throughout. Talos goes as far as it
// can first, since a newer Talos is what admits a newer Kubernetes.
func (r *rollout) planVersions() {
	for _, t := range r.tracks {
		if !t.stuck && r.options.takesOn(AspectTalos) {
			r.block(r.talosBlocker(t))
		}
	}
	if !r.HasSecrets() {
		return
	}
	for round := 1; ; round++ {
		moved, halted := r.talosRound(round)
		if halted || !moved && (!r.options.takesOn(AspectKubernetes) || !r.kubernetesRound()) {
			break
		}
	}

	// Whatever is left must have been explained.
	for _, t := range r.tracks {
		if next, wanted := r.talosTarget(t); wanted && !t.stuck && len(r.plan.Blockers) == 0 {
			r.block(block(ReasonUnsupportedVersion, t.Name, "Talos %s does not support its Kubernetes %s, which this plan does not move.", next.Talos, t.versions.Kubelet).
				fix("Upgrade Kubernetes on the whole cluster first."))
		}
	}
}

// talosBlocker returns why a node's Talos will not become what the spec says.
func (r *rollout) talosBlocker(t *track) *Blocker {
	has, wants := t.versions.Talos, t.Talos
	switch {
	case t.container() && has != wants:
		return block(ReasonUnsupportedChange, t.Name, "It runs Talos %s and the spec says %s, but a container cannot be upgraded.", has, wants).
			fix("Start the container from the other image, or set talosVersion to %s.", has)
	case !t.reboots() || t.upgraded:
		return nil
	case has.Compare(wants) > 0 && !r.options.allows(AllowDowngrade, t.Name):
		return block(ReasonSpecBehind, t.Name, "It runs Talos %s, ahead of the spec's %s. Nothing is downgraded.", has, wants).
			fix("Set talosVersion to %s, or allow the downgrade.", has).unless(AllowDowngrade)
	case !r.HasSecrets() && !runs(t.machine, r.wanted(t.node)):
		return block(ReasonNeedsSecrets, t.Name, "It runs %s, and its upgrade cannot be planned with these credentials.", describe(systemOf(t.machine))).
			fix("Run with the secrets file.")
	}
	return wrongFlavour(t.node)
}

// talosTarget returns a node's versions after its next Talos upgrade, if it has one.
func (r *rollout) talosTarget(t *track) (render.Versions, bool) {
	if !t.reboots() || wrongFlavour(t.node) != nil || !r.options.takesOn(AspectTalos) {
		return t.versions, false
	}
	next, has := t.versions, t.versions.Talos
	next.SchematicID = r.wanted(t.node).SchematicID
	if has.Compare(t.Talos) <= 0 {
		next.Talos = version.NextTalos(has, t.Talos)
	} else if r.options.allows(AllowDowngrade, t.Name) {
		next.Talos = t.Talos
	}
	return next, next != t.versions
}

// nextTalos is talosTarget, provided that the node's Kubernetes is new enough.
func (r *rollout) nextTalos(t *track) (render.Versions, bool) {
	next, wanted := r.talosTarget(t)
	return next, wanted && incompatible(t.node, next) == nil
}

// talosRound plans one upgrade for each of the nodes that are furthest behind.
// It halts when a control plane is blocked, or the image has failed somewhere.
func (r *rollout) talosRound(round int) (moved, halted bool) {
	movers := slices.DeleteFunc(slices.Clone(r.tracks), func(t *track) bool {
		_, ok := r.nextTalos(t)
		return t.stuck || !ok
	})
	if len(movers) == 0 {
		return false, false
	}
	oldest := slices.MinFunc(movers, func(a, b *track) int { return a.versions.Talos.Compare(b.versions.Talos) }).versions.Talos
	movers = slices.DeleteFunc(movers, func(t *track) bool { return t.versions.Talos.Minor != oldest.Minor })

	if r.imageFailed(movers) {
		return false, true
	}

	var steps []Step
	for _, t := range movers {
		// Tracks hold the control planes first.
		if halted && !t.controlPlane() {
			break
		}
		if s, ok := r.talosStep(t); ok {
			steps = append(steps, s)
		} else {
			t.stuck, halted = true, halted || t.controlPlane()
		}
	}
	r.roll(fmt.Sprintf("talos-%d", round), steps)
	return true, halted
}

// imageFailed reports whether a node has gone back from the image that is next.
// That image goes to no other, whatever the filter, and even if that node has
// left the spec.
func (r *rollout) imageFailed(movers []*track) bool {
	for _, t := range r.tracks {
		next, wanted := r.talosTarget(t)
		if wanted && !t.upgraded && t.fellBack() && matches(t.record.Target, next) && !r.options.allows(AllowRetry, t.Name) {
			// A failure still in the journal is reported with its cause.
			if r.failure(t.node) == "" || t.record.Pending.Goal != r.goal(t.node) {
				r.block(t.refusal())
			}
			return true
		}
	}
	for _, n := range r.where(func(n *node) bool { return !n.declared && !n.renamed && n.fellBack() }) {
		if slices.ContainsFunc(movers, func(t *track) bool {
			next, _ := r.nextTalos(t)
			return matches(n.record.Target, next)
		}) {
			if r.failure(n) == "" {
				r.block(n.departed(n.retreat()))
			}
			return true
		}
	}
	return false
}

func (r *rollout) talosStep(t *track) (Step, bool) {
	next, _ := r.nextTalos(t)
	config, b := r.render(t.node, next)
	if b != nil {
		r.block(b)
		return Step{}, false
	}

	s := r.newStep(UpgradeTalos, t.node)
	from, to := journal.System{Talos: t.versions.Talos, Schematic: t.versions.SchematicID}, journal.System{Talos: next.Talos, Schematic: next.SchematicID}
	s.ID, s.Cost, s.Versions, s.Installer = s.ID+"/"+next.Talos.String(), CostReboot, next, config.Installer()
	s.Reason = fmt.Sprintf("It goes from %s to %s.", describe(from), describe(to))
	if next.Talos != t.Talos && next.Talos != from.Talos {
		s.Reason += fmt.Sprintf(" That is on the way to %s.", t.Talos)
	}
	if !t.behind {
		s.From, s.To = t.config.Hash(), config.Hash()
		b = tooNew(t.node, config, next.Talos)
	}
	if t.carried != nil && t.carried.Edits {
		s.Reason, s.Diff, s.Edits = s.Reason+" "+t.carried.Reason, t.carried.Diff, true
	}

	lost, loss := r.extensionLoss(t, next)
	if len(lost) > 0 {
		s.Warnings = append(s.Warnings, "It loses "+list(lost)+", as allowed.")
	}
	if b = cmp.Or(r.unsupported(t.node, next), downgradeBlocker(t.node, from.Talos, to.Talos), r.etcdGap(t, next), b, loss); b != nil {
		r.block(b)
		return s, false
	}
	if !t.upgraded && !r.admit(s, t) {
		return s, false
	}

	t.versions, t.carried, t.upgraded = next, nil, true
	if !t.behind {
		t.config = config
	}
	return s, true
}

// downgradeBlocker returns why a node cannot go from one Talos back to another.
func downgradeBlocker(n *node, from, to version.Version) *Blocker {
	newer, _ := version.TalosRelease(from)
	older, _ := version.TalosRelease(to)
	switch {
	case from.Compare(to) <= 0:
	case n.controlPlane() && newer.Etcd != older.Etcd:
		return block(ReasonEtcdDowngrade, n.Name, "Talos %s has etcd %s, which cannot read the data of the etcd %s in Talos %s.",
			to, older.Etcd.MinorString(), newer.Etcd.MinorString(), from).fix("Stay on Talos %s, and move forward from there.", from.MinorString())
	case !older.InstallsOver(from):
		return block(ReasonUnsupportedVersion, n.Name, "Talos %s does not install over %s.", to, from).fix("Go back one minor at a time.")
	}
	return nil
}

// etcdGap returns why a control plane must not move to another minor: it would
// leave a peer too far behind for their etcd members to work together.
func (r *rollout) etcdGap(t *track, next render.Versions) *Blocker {
	if !t.controlPlane() || next.Talos.Minor <= t.versions.Talos.Minor {
		return nil
	}
	for _, peer := range r.tracks {
		if peer.controlPlane() && peer.stuck && (!peer.configured() || next.Talos.Minor > peer.versions.Talos.Minor+1) {
			return block(ReasonUnsupportedVersion, t.Name, "Talos %s could leave %s more than one minor behind.", next.Talos, peer.Name).
				fix("Bring that control plane along, or remove it.")
		}
	}
	return nil
}

// extensionLoss returns what a node has that its next image may lack. Drivers
// are among them, so a node can lose its disks or its network.
func (r *rollout) extensionLoss(t *track, next render.Versions) ([]string, *Blocker) {
	system := t.machine.System
	sameSource := next.SchematicID == system.Schematic
	if next.SchematicID == "" && sameSource {
		// The stock installer has no extensions, so these came from another.
		sameSource = !strings.HasPrefix(t.Image.Installer, "ghcr.io/siderolabs/") && repository(t.config) == t.Image.Repository()
	}
	if t.upgraded || sameSource {
		return nil, nil
	}

	lost, known := t.lostTo(next.SchematicID)
	if len(lost) == 0 || r.options.allows(AllowDropExtension, t.Name) {
		return lost, nil
	}
	b := block(ReasonDropsExtension, t.Name, "The spec's image lacks %s, which the node has now.", list(lost))
	if !known {
		b.Detail = fmt.Sprintf("The node has %s, and the spec does not say what its new image holds.", list(lost))
	}
	return nil, b.fix("List what it needs under image, or allow the loss.").unless(AllowDropExtension)
}

// lostTo returns what a node has that the image of another schematic may lack.
// Only the spec can say what an image holds, so all counts as lost with any other.
func (n *node) lostTo(schematic string) (lost []string, known bool) {
	system := n.machine.System
	known = schematic == n.Image.SchematicID && n.Image.Extensions != nil
	lost = slices.DeleteFunc(slices.Clone(system.Extensions), func(name string) bool {
		return known && slices.ContainsFunc(n.Image.Extensions, func(wanted string) bool { return path.Base(wanted) == path.Base(name) })
	})
	if system.Overlay != "" && (!known || system.Overlay != n.Image.Overlay) {
		lost = append(lost, "the overlay "+system.Overlay)
	}
	return lost, known
}

// fellBack reports whether a node runs what it ran before its last upgrade.
func (n *node) fellBack() bool {
	return n.configured() && n.record.Previous == systemOf(n.machine) && n.record.Target != n.record.Previous
}

func (n *node) refusal() *Blocker { return held(n, n.retreat()) }

func (n *node) retreat() string {
	return fmt.Sprintf("it has gone back from %s to %s", describe(n.record.Target), describe(n.record.Previous))
}

// describe names a system, leaving out a schematic that changes nothing.
func describe(s journal.System) string {
	if s.Schematic == "" || s.Schematic == plainSchematic {
		return "Talos " + s.Talos.String()
	}
	return fmt.Sprintf("Talos %s with schematic %.12s", s.Talos, s.Schematic)
}

// components returns the parts of Kubernetes that a node's config names, in
// the order of an upgrade.
func (n *node) components() []machineconfig.Component {
	if n.controlPlane() {
		return allComponents
	}
	return allComponents[len(allComponents)-1:]
}

// repository returns the name of a config's installer, without its tag.
func repository(c *machineconfig.Config) string {
	name, _, _ := strings.Cut(c.Installer(), "@")
	return name[:max(strings.LastIndex(name, ":"), 0)]
}
