package plan

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/journal"
	"lemnos.dev/lemnos/internal/engine/machineconfig"
	"lemnos.dev/lemnos/internal/engine/render"
	"lemnos.dev/lemnos/internal/version"
)

// plainSchematic is the ID of the schematic that changes nothing, which is
// what an image from outside an Image Factory amounts to.
const plainSchematic = "376567988ad370138ad8b2698212367b8edcb69b5fd68c80be1f2ec7d603b4ba"

// wanted returns the versions that the spec asks of a node. The schematic is
// that of its installer, which a patch may have replaced, and is empty if the
// installer is not from an Image Factory.
func (v *view) wanted(n *node) render.Versions {
	versions := render.Declared(v.cluster, n.Node)
	if config, _ := v.render(n, versions); config != nil && config.Installer() != "" {
		repository, _, _ := strings.Cut(config.Installer(), "@")
		if versions.SchematicID, _, _ = strings.Cut(path.Base(repository), ":"); len(versions.SchematicID) != len(plainSchematic) {
			versions.SchematicID = ""
		}
	}
	return versions
}

// matches reports whether a system is the one that some versions name.
func matches(system journal.System, versions render.Versions) bool {
	return system.Talos == versions.Talos && (versions.SchematicID == "" || system.Schematic == versions.SchematicID)
}

func runs(m *facts.Machine, versions render.Versions) bool { return matches(systemOf(m), versions) }

func versionsOf(system journal.System) render.Versions {
	return render.Versions{Talos: system.Talos, SchematicID: system.Schematic}
}

// running returns the versions that a configured node has now. Its config is
// rendered with these, so that a change of config never moves a version.
func (v *view) running(n *node) render.Versions {
	versions := v.wanted(n)
	versions.Talos = cmp.Or(n.machine.System.Talos, versions.Talos)
	if versions.SchematicID != "" && !n.container() && n.machine.State != facts.Unreachable {
		versions.SchematicID = systemOf(n.machine).Schematic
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
		versions = v.wanted(n)
	}

	// A newcomer takes the cluster's Kubernetes version, not the spec's: a
	// kubelet must not be newer than any API server.
	versions.Kubelet = v.joinable(versions.Kubelet)
	peers := v.where(func(peer *node) bool { return peer.declared && peer.controlPlane() && peer.machine.Config != nil })
	if len(peers) == 0 || !v.etcd.exists && !v.restores() {
		return versions
	}
	oldest := v.running(slices.MinFunc(peers, func(a, b *node) int { return v.running(a).APIServer.Compare(v.running(b).APIServer) }))
	oldest.Talos, oldest.SchematicID = versions.Talos, versions.SchematicID
	return oldest
}

// incompatible returns why a node cannot run some versions together.
func incompatible(n *node, versions render.Versions) *Blocker {
	release, known := version.TalosRelease(versions.Talos)
	for _, c := range n.components() {
		if kubernetes := componentVersion(versions, c); known && !release.Supports(kubernetes) {
			return block(ReasonUnsupportedVersion, n.Name, "It would run Kubernetes %s on Talos %s, which does not support that.", kubernetes, versions.Talos).
				fix("Give the node a Talos version that does.")
		}
	}
	return nil
}

// wrongFlavour returns why the spec's installer does not suit the machine.
// The installer itself finds out late, with the disk already partitioned.
func wrongFlavour(n *node) *Blocker {
	system := n.machine.System
	switch {
	case n.container() || n.Image.SchematicID == "":
	case system.SecureBoot != n.Image.SecureBoot:
		return block(ReasonWrongImage, n.Name, "The machine has Secure Boot %s, and the spec's image has it %s.", onOff(system.SecureBoot), onOff(n.Image.SecureBoot)).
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
