package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"lemnos.dev/lemnos/internal/engine/call"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/engine/journal"
	"lemnos.dev/lemnos/internal/engine/machineconfig"
)

// leavePatience is how long a member gets to leave a cluster that is being destroyed.
const leavePatience = 15 * time.Second

// leftOut reports whether an operation on every node goes without this one.
func (v *view) leftOut(name string) bool {
	return slices.Contains(v.options.skipped(name), cluster.CheckEveryNode)
}

// planReset destroys the cluster, or plans nothing. Workers go first, since one
// that reboots without a control plane never opens its port again.
func (b *builder) planReset() {
	var workers, controlPlanes []Step
	for _, n := range b.nodes {
		s, blocker := b.resetStep(n)
		switch {
		case b.leftOut(n.Name):
			b.note(n.Name, "It is left out, as asked, so its disk still holds the cluster's secrets.")
		case n.record.VM:
			b.note(n.Name, "It is a VM, which is deleted afterwards in place of a wipe.")
		case n.waitsForConfig() && n.machine.KeepsData:
			b.note(n.Name, "It is in maintenance mode, where Talos wipes nothing, and still has an EPHEMERAL partition.")
		case n.waitsForConfig() && (b.options.Request.DataDisks || b.options.Request.SystemDisk):
			b.note(n.Name, "It is in maintenance mode, where a reset wipes no disk. Use `talosctl wipe disk --insecure` for any that is left.")
		case n.waitsForConfig() || n.renamed:
		case blocker != nil:
			b.block(blocker)
		case n.controlPlane():
			controlPlanes = append(controlPlanes, s)
		default:
			workers = append(workers, s)
		}
	}
	if b.operator == nil && slices.ContainsFunc(slices.Collect(maps.Values(b.journal.Machines)), func(m journal.Machine) bool { return m.VM }) {
		b.note("", "Its workers that are VMs keep running, with the cluster's secrets. Only a ClusterReset deletes them.")
	}
	if len(workers)+len(controlPlanes) > 0 && !b.options.allows(AllowWipe, "") {
		b.block(block(ReasonNeedsWipe, "", "A reset destroys the cluster, and wipes every one of its machines.").fix("Allow the wipe.").unless(AllowWipe))
	}
	if len(b.plan.Blockers) > 0 {
		return
	}

	slices.SortStableFunc(controlPlanes, func(x, y Step) int {
		return cmp.Or(cmp.Compare(rank(b.relays(b.node(x.Node))), rank(b.relays(b.node(y.Node)))), cmp.Compare(b.turn(x), b.turn(y)))
	})
	b.addPhase(phase{"workers", maxJoining, workers})
	b.addPhase(phase{ControlPlanePool, 1, controlPlanes})
	if len(b.plan.Steps) > 0 || b.journal.Cluster != "" {
		s := clusterStep(EndReset, "The journal forgets the cluster, so that apply forms a new one.")
		s.Locking = LockNever
		b.addPhase(phase{"end", 1, []Step{s}})
	}
}

// relays reports whether other machines may be reached only through a node.
func (v *view) relays(n *node) bool {
	return slices.ContainsFunc(v.cluster.TalosEndpoints, func(endpoint string) bool {
		return endpoint == n.Name || strings.Contains(endpoint, n.Address.String())
	})
}

func (v *view) resetStep(n *node) (Step, *Blocker) {
	request := v.options.Request
	s := v.newStep(Reset, n)
	s.Cost, s.Locking = CostDataLoss, LockIfReachable
	s.Reason = "Its config and its EPHEMERAL partition are wiped, without a drain, and it returns to maintenance mode."
	if request.SystemDisk {
		s.Reason = "Its whole system disk is wiped, Talos included, without a drain."
		s.warn("It comes back only if it can boot from something else, so the wipe cannot be confirmed.")
	}
	for _, disk := range v.dataDisks(n) {
		s.Objects = append(s.Objects, disk.String())
		s.warn("The disk %s is wiped too.", disk)
	}

	switch {
	case n.resetSent() && n.stranger == nil:
		s.Machine = n.record.Identity
	case n.absence() != nil:
		return s, n.absence().fix("Bring it back. To destroy the cluster without wiping it, pass --skip %s=%s.", cluster.CheckEveryNode, n.Name)
	case !n.reboots() || !n.managed():
		return s, block(ReasonUnsupportedChange, n.Name, "Lemnos wipes only a machine that it fully manages.").
			fix("Stop it yourself, and pass --skip %s=%s.", cluster.CheckEveryNode, n.Name)
	}
	return s, nil
}

// dataDisks returns the disks that a reset was asked to wipe besides the system's.
// What is attached over the network is not this machine's to wipe.
func (v *view) dataDisks(n *node) []machineconfig.Disk {
	return slices.DeleteFunc(slices.Clone(n.machine.Disks), func(d machineconfig.Disk) bool {
		local := slices.Contains([]string{"ata", "sata", "scsi", "sas", "nvme", "virtio", "mmc", "usb", "xenblk", "ibmvscsi"}, d.Transport)
		return !v.options.Request.DataDisks || n.machine.SystemDisk == "" || d.Path == n.machine.SystemDisk || d.ReadOnly || d.CDROM || !local
	})
}

func (n *node) resetSent() bool {
	p := n.record.Pending
	return p.Action == string(Reset) && p.Boot.Call == (call.Reset{}).Name()
}

func (v *view) reset(s Step, n *node) Move {
	wiped := func(text string) Move {
		return Move{Done: true, Text: text, Record: func(j *journal.Journal) { delete(j.Machines, n.Name) }}
	}
	c := call.Reset{Target: call.To(n.machine), SystemDisk: v.options.Request.SystemDisk}
	leaveOut := fmt.Sprintf("--skip %s=%s", cluster.CheckEveryNode, n.Name)

	switch {
	case n.waitsForConfig():
		return wiped("is in maintenance mode")
	case n.goingDown():
		return wait("it to go down (it is %s)", n.machine.Stage).also(edit(n, func(record *journal.Machine) {
			record.Pending.Silenced = record.Pending.Silenced || n.machine.Stage == "resetting"
		}))
	case n.configured():
	case !n.resetSent():
		return v.endure(n.absence(), etcdPatience)
	case c.SystemDisk && n.record.Pending.Silenced && v.elapsed("silent") > resetPatience/3:
		return wiped("began the wipe and went down; with no Talos left, it cannot confirm more")
	default:
		return v.endure(block(ReasonUnreachable, n.Name, "It was asked to wipe itself, and has not been seen in maintenance mode.").
			fix("Bring it up. If its address came from its config, set initialAddress to the one it has now, or check it yourself and pass %s.", leaveOut), 2*etcdPatience)
	}

	if move, left := v.leaveFirst(s, n); !left {
		return move
	}
	for _, disk := range v.dataDisks(n) {
		if c.DataDisks = append(c.DataDisks, disk.Path); !slices.Contains(s.Objects, disk.String()) {
			return stop(stale(s, "its disks have changed"))
		}
	}
	m := n.machine
	return v.send(s, n, c, "wiping it", leaving, func(record *journal.Machine) {
		record.Pending.Boot, record.Pending.Silenced = journal.Boot{Call: c.Name(), ID: m.BootID, System: systemOf(m)}, false
	})
}

// leaveFirst takes a member out of a sound cluster, so that a reset which is
// stopped half way leaves one that works. The last member cannot leave.
func (v *view) leaveFirst(s Step, n *node) (Move, bool) {
	if !n.controlPlane() {
		return pass()
	}
	v.need(lookPeers)
	voters, healthy := v.etcd.count()
	if !v.etcd.votes(n) || voters == 1 || healthy < len(v.etcd.members) || v.alarm() != nil || v.elapsed("leave") > leavePatience {
		return pass()
	}
	if move, safe := v.disarm(s, n); !safe {
		return move, false
	}
	return v.send(s, n, call.LeaveEtcd{Target: call.To(n.machine)}, "leaving etcd", leaving), false
}

func (v *view) endReset() Move {
	if left := v.where(func(n *node) bool { return n.configured() && !v.leftOut(n.Name) && !n.record.VM }); len(left) > 0 {
		return stop(stale(Step{Node: left[0].Name}, "it has come back with its config"))
	}
	return Move{Done: true, Text: "the cluster is destroyed", Record: func(j *journal.Journal) {
		// The secrets outlive the cluster, and so do a change to them and the requests in Git.
		*j = journal.Journal{Revision: j.Revision, Rotation: j.Rotation, Requests: j.Requests}
	}}
}
