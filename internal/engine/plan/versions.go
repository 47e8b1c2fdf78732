package plan

import (
	"cmp"
	"slices"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/machineconfig"
	"lemnos.dev/lemnos/internal/engine/render"
	"lemnos.dev/lemnos/internal/version"
)

// plainSchematic is the ID of the schematic that changes nothing, which is
// what an image from outside an Image Factory amounts to.
const plainSchematic = "376567988ad370138ad8b2698212367b8edcb69b5fd68c80be1f2ec7d603b4ba"

// running returns the versions that a configured node has now. Its config is
// rendered with these, so that a change of config never moves a version.
func (v *view) running(n *node) render.Versions {
	versions := render.Declared(v.cluster, n.Node)
	versions.Talos = cmp.Or(n.machine.System.Talos, versions.Talos)
	if n.Image.SchematicID != "" && !n.container() {
		versions.SchematicID = cmp.Or(n.machine.System.Schematic, plainSchematic)
	}
	if live := n.machine.Config; live != nil {
		versions.APIServer = cmp.Or(live.Version(machineconfig.APIServer), versions.APIServer)
		versions.ControllerManager = cmp.Or(live.Version(machineconfig.ControllerManager), versions.ControllerManager)
		versions.Scheduler = cmp.Or(live.Version(machineconfig.Scheduler), versions.Scheduler)
		versions.Proxy = cmp.Or(live.Version(machineconfig.Proxy), versions.Proxy)
		versions.Kubelet = cmp.Or(live.Version(machineconfig.Kubelet), versions.Kubelet)
	}
	return versions
}

// starting returns the versions for a machine that gets its first config.
func (v *view) starting(n *node) render.Versions {
	// Talos that is already on the disk stays, whatever the config names.
	versions := v.running(n)
	if n.installs() {
		versions = render.Declared(v.cluster, n.Node)
	}

	// A newcomer takes the cluster's Kubernetes version, not the spec's: a
	// kubelet must not be newer than any API server.
	peers := v.where(func(peer *node) bool { return peer.declared && peer.controlPlane() && peer.machine.Config != nil })
	if len(peers) == 0 || !v.etcd.exists {
		return versions
	}
	oldest := v.running(slices.MinFunc(peers, func(a, b *node) int { return v.running(a).APIServer.Compare(v.running(b).APIServer) }))
	oldest.Talos, oldest.SchematicID = versions.Talos, versions.SchematicID
	return oldest
}

// incompatible returns why a node cannot start with these versions.
func incompatible(n *node, versions render.Versions) *Blocker {
	if release, known := version.TalosRelease(versions.Talos); known && !release.Supports(versions.Kubelet) {
		return block(ReasonUnsupportedVersion, n.Name, "It would run Talos %s, which does not support the cluster's Kubernetes %s.", versions.Talos, versions.Kubelet).
			fix("Give the node a Talos version that does.")
	}
	return nil
}

// versionGaps returns the differences between a node's versions and the spec's.
func (v *view) versionGaps(n *node) []*Blocker {
	var blockers []*Blocker
	running, system := v.running(n), n.machine.System

	gap := func(what string, has, wants version.Version, tool string) {
		switch has.Compare(wants) {
		case 1:
			blockers = append(blockers, block(ReasonSpecBehind, n.Name, "It runs %s %s, ahead of the spec's %s. Nothing is downgraded.", what, has, wants).
				fix("Set the version in the spec to %s.", has))
		case -1:
			blockers = append(blockers, block(ReasonUnsupportedChange, n.Name, "It runs %s %s and the spec says %s, but Lemnos does not upgrade nodes.", what, has, wants).
				fix("Upgrade it with `%s`, or set the version in the spec to %s.", tool, has))
		}
	}

	if live := n.machine.Config; live != nil {
		kubernetes := []version.Version{running.Kubelet}
		if n.controlPlane() {
			kubernetes = append(kubernetes, running.APIServer, running.ControllerManager, running.Scheduler, running.Proxy)
		}
		if i := slices.IndexFunc(kubernetes, func(has version.Version) bool { return has != v.cluster.Kubernetes }); i >= 0 {
			gap("Kubernetes", kubernetes[i], v.cluster.Kubernetes, "talosctl upgrade-k8s")
		}
	}
	if n.Manage == v1alpha1.ManageConfig {
		return blockers
	}
	gap("Talos", running.Talos, n.Talos, "talosctl upgrade")
	if n.container() {
		return blockers
	}
	if n.Image.SchematicID != "" && running.SchematicID != n.Image.SchematicID {
		blockers = append(blockers, block(ReasonUnsupportedChange, n.Name, "It runs schematic %.12s and the spec says %.12s, but Lemnos does not upgrade nodes.",
			cmp.Or(system.Schematic, plainSchematic), n.Image.SchematicID).fix("Upgrade it with `talosctl upgrade`, or make the spec's image match."))
	}
	return append(blockers, wrongFlavour(n))
}

// wrongFlavour returns why the spec's installer does not suit the machine.
// The installer itself finds out late, with the disk already partitioned.
func wrongFlavour(n *node) *Blocker {
	system := n.machine.System
	switch {
	case n.container() || n.Image.SchematicID == "":
	case system.SecureBoot != n.Image.SecureBoot:
		return block(ReasonWrongImage, n.Name, "Secure Boot is %s on the machine, and %s in the spec's image.", onOff(system.SecureBoot), onOff(n.Image.SecureBoot)).
			fix("Set image.secureBoot to %t, or change the machine's firmware setting.", system.SecureBoot)
	case system.Platform != "" && system.Platform != n.Image.Platform:
		return block(ReasonWrongImage, n.Name, "It runs on the %s platform, and the spec's image is for %s.", system.Platform, n.Image.Platform).
			fix("Set image.platform to %s.", system.Platform)
	}
	return nil
}

func onOff(on bool) string {
	if on {
		return "on"
	}
	return "off"
}
