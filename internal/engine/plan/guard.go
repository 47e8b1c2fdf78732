package plan

import (
	"slices"
	"strings"

	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/machineconfig"
	"lemnos.dev/lemnos/internal/engine/render"
	"lemnos.dev/lemnos/internal/secrets"
	"lemnos.dev/lemnos/internal/version"
)

// standstill returns the blockers that forbid every write, to any machine:
// while one holds, Lemnos may not be looking at the cluster it thinks it is.
func (v *view) standstill() []*Blocker {
	if v.ReadsOnly() {
		return nil
	}
	blockers := []*Blocker{v.ownsControlPlanes()}
	if v.HasSecrets() && v.journal.Cluster != "" && v.journal.Cluster != v.digest {
		blockers = append(blockers, block(ReasonOtherSecrets, "", "The journal was written for a cluster with other secrets than these.").
			fix("Use that cluster's secrets. If it is gone for good, delete the state directory that it left behind."))
	}
	for _, n := range v.nodes {
		if n.declared && !v.leftOut(n.Name) {
			blockers = append(blockers, v.otherSecrets(n))
		}
	}
	// These two wipe every member, of whichever cluster.
	if !v.restores() && v.options.Request.Action != Reset {
		blockers = append(blockers, v.splitEtcd())
	}
	return slices.DeleteFunc(blockers, func(b *Blocker) bool { return b == nil })
}

func (v *view) splitEtcd() *Blocker {
	if len(v.etcd.split) == 0 {
		return nil
	}
	return block(ReasonSplitEtcd, "", "%s belong to different etcd clusters.", namesOf(v.etcd.split)).
		fix("Find which holds your data with `talosctl etcd members`, and reset the other's EPHEMERAL partition.")
}

func (v *view) otherSecrets(n *node) *Blocker {
	const fix = "Use the secrets that the cluster was made with, or correct the node's address. Nothing is changed until then."
	if n.machine.State == facts.Foreign {
		return block(ReasonOtherSecrets, n.Name, "The machine at %s has a certificate from another CA than the one in these secrets.", n.Address).fix(fix)
	}
	if n.machine.Config == nil || !v.HasSecrets() {
		return nil
	}
	// A config that cannot be rendered is reported where the node is planned.
	if desired, _ := v.declaredConfig(n, v.running(n)); desired != nil {
		// Under a provided control plane that token is its pool's, and changes when it moves to another.
		paths := slices.DeleteFunc(machineconfig.ReplacedSecrets(n.machine.Config, desired), func(path string) bool { return v.cluster.IsProvided() && path == "machine.token" })
		if len(paths) > 0 {
			b := block(ReasonOtherSecrets, n.Name, "Its config differs from these secrets in %s.", list(paths))
			if slices.ContainsFunc(paths, func(path string) bool { return strings.HasSuffix(path, "EncryptionSecret") }) {
				b.Detail += " That key cannot be changed: " + secrets.EncryptionKeyStays + "."
			}
			return b.fix(fix)
		}
	}
	return nil
}

// unsupported returns why a machine can only be observed.
func (v *view) unsupported(n *node, versions render.Versions) *Blocker {
	system := n.machine.System
	if n.Container && system.Platform != "" && !system.Container() {
		return block(ReasonWrongMachine, n.Name, "It is declared as a container, but runs on the %s platform.", system.Platform).
			fix("Remove `runtime: container` from the node.")
	}

	for _, talos := range []version.Version{system.Talos, versions.Talos} {
		if talos.IsZero() {
			continue
		}
		if _, known := version.TalosRelease(talos); !known {
			return block(ReasonUnsupportedVersion, n.Name, "It runs Talos %s, which this release of Lemnos does not know, so it is only observed.", talos).
				fix("Use a release of Lemnos that supports Talos %s.", talos.MinorString())
		}
		if talos.Minor < v.cluster.Contract.Minor {
			return block(ReasonUnsupportedVersion, n.Name, "It runs Talos %s, which cannot read a config for contract %s.", talos, v.cluster.Contract.MinorString()).
				fix("Boot the machine from Talos %s or later. On a running cluster, put configContract back to what it was.", v.cluster.Contract.MinorString())
		}
	}
	return nil
}
