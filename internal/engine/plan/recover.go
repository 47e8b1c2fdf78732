package plan

import (
	"cmp"
	"slices"
	"time"

	"lemnos.dev/lemnos/internal/engine/call"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/journal"
)

// returnPatience is how long a restore waits for a silent worker, which opens its
// port only once a control plane has signed its certificate.
const returnPatience = 2 * time.Minute

func (v *view) awaitMachines() Move {
	moving := v.where(v.unsettled)
	if len(moving) == 0 {
		return Move{Done: true, Text: "every control plane answers"}
	}
	n := moving[0]
	return v.endure(block(ReasonUnreachable, n.Name, "It does not show whether it holds etcd data%s.", because(cmp.Or(n.machine.Problem, n.machine.Services["etcd"].Message))).
		fix("Bring it up or, if it is gone for good, take it out of the cluster file. If it answers, --allow wipe goes on regardless."), 2*etcdPatience)
}

// clearEtcd wipes every member at once, and ends only when one look shows them
// all empty: a member that comes back early takes the old data from its peers.
func (v *view) clearEtcd(s Step) Move {
	var marks, resets call.Each
	for _, n := range v.where(func(n *node) bool { return n.survives() || n.controlPlane() && n.configured() && !n.declared }) {
		// One that was wiped shows nothing for a moment as it boots.
		booting := n.machine.Etcd.Data == facts.DataUnknown && v.elapsed("boot "+n.Name+n.machine.BootID) < etcdPatience
		switch {
		case n.goingDown() || booting:
			continue
		case !slices.Contains(s.Objects, n.Name) || n.stranger != nil:
			return stop(stale(Step{Node: n.Name}, "etcd data has appeared on it"))
		}
		resets = append(resets, call.Reset{Target: call.To(n.machine), KeepConfig: n.declared})
		if saved := cmp.Or(n.machine.Saved, n.machine.Config); n.declared && (!saved.Marked() || saved.IsInit()) {
			// A node of the type init would start an empty cluster by itself.
			marks = append(marks, call.ApplyConfig{Target: call.To(n.machine), Config: saved.WithoutInit().WithMark(), Mode: call.Staged})
		}
	}

	record := v.restoring(journal.Clearing, "")
	switch holding := v.holding(); {
	case len(resets) > 0 && v.rewind() != nil:
		return stop(v.rewind())
	case len(marks) > 0 && !v.accepted(marks):
		return Move{Call: marks, Record: record, Text: "marking their configs"}.also(v.ownMarks(marks))
	case len(resets) > 0:
		return Move{Call: resets, Record: record, Text: "wiping them"}
	case len(holding) > 0:
		return wait("%s to come back without etcd data", namesOf(holding))
	}
	// The lock has gone with the cluster, and the snapshot will bring another's.
	return Move{Done: true, Unlock: true, Text: "no control plane holds etcd data", Record: record}.also(v.forgetUndeclaredMembers)
}

func (v *view) forgetUndeclaredMembers(j *journal.Journal) {
	for _, n := range v.where(func(n *node) bool { return n.controlPlane() && !n.declared }) {
		delete(j.Machines, n.Name)
	}
}

// ownMarks records the change of type in a marked config, so that it is no drift.
func (v *view) ownMarks(marks call.Each) func(*journal.Journal) {
	return func(j *journal.Journal) {
		for _, n := range v.where(func(n *node) bool { return n.machine.Config.IsInit() && n.machine.Config.Hash() == n.record.Applied }) {
			if slices.ContainsFunc(marks, func(c call.Talos) bool { return c.Machine().Address == n.machine.Address }) {
				edit(n, func(record *journal.Machine) { record.Staged = n.machine.Config.WithoutInit().Hash() })(j)
			}
		}
	}
}

// holding returns the control planes that are not known to be without etcd
// data, but for those that the restore has given up on.
func (v *view) holding() []*node {
	return slices.DeleteFunc(v.unseen(), func(n *node) bool { return !n.declared && !n.configured() })
}

// recoverEtcd starts etcd from the snapshot, and again if a reboot discards that.
func (v *view) recoverEtcd(s Step, n *node) Move {
	v.need(lookPeers)
	switch holding := v.holding(); {
	case v.recovered():
		return v.awaitRecovered(n)
	case v.etcd.exists:
		return stop(stale(s, "etcd data has appeared on a control plane"))
	case n.waitsForConfig():
		return stop(stale(s, "it has gone back to maintenance mode"))
	case v.source == nil:
		return stop(stale(s, "it has lost the restored data"))
	case len(holding) > 0:
		return wait("proof that there is no etcd data on %s%s", namesOf(holding), because(holding[0].machine.Problem))
	case v.servedElsewhere() != nil:
		return stop(v.servedElsewhere())
	case n.goingDown() || n.installs():
		return wait("it to boot from its disk")
	}

	record := v.restoring(journal.Recovering, n.Name)
	return Move{Call: call.Recover{Target: call.To(n.machine), Raw: v.source.Raw}, Text: "sending the snapshot", Record: func(j *journal.Journal) {
		record(j)
		for _, peer := range v.where(func(peer *node) bool { return peer.controlPlane() && peer.configured() }) {
			edit(peer, func(m *journal.Machine) {
				if live := peer.machine.Config.Hash(); live == m.Pending.Config || live == m.Staged {
					m.Applied = live
				}
				m.Member, m.Staged, m.Pending, m.Failed = 0, "", journal.Pending{}, journal.Pending{}
			})(j)
		}
	}}
}

// awaitRecovered ends once Kubernetes serves the snapshot's data, and no other.
func (v *view) awaitRecovered(n *node) Move {
	const again = "Run `lemnos restore` again with --allow wipe, which starts over."
	k, service, uid := v.facts.Kubernetes, n.machine.Services["etcd"], v.journal.Restore.ClusterUID
	startOver := v.restoring(journal.Clearing, "")
	switch {
	case service.State == "Failed" && n.machine.Etcd.Data == facts.DataPresent:
		return stop(block(ReasonRecoveryFailed, n.Name, "Talos could not start etcd from the snapshot%s.", because(service.Message)).fix(again)).also(startOver)
	case !v.etcd.hasQuorum():
		return wait("etcd to start from the snapshot%s", because(cmp.Or(n.machine.Problem, service.Message)))
	case v.inheritsAlarms():
		return Move{Call: call.Disarm{Target: call.To(v.survivor().machine)}, Text: "clearing the alarms that came with the snapshot"}
	case v.alarm() != nil:
		return v.endure(v.alarm(), etcdPatience/5)
	case !k.Reachable:
		return wait("%s%s", lacksKubernetes, because(k.Problem))
	case uid != "" && k.UID != uid:
		return stop(block(ReasonRecoveryFailed, n.Name, "etcd runs, but with other data than the snapshot's.").fix(again)).also(startOver)
	}
	return Move{Done: true, Text: "Kubernetes serves the snapshot's data", Record: v.restoring(journal.Recovering, "")}
}

// inheritsAlarms reports whether there are alarms, and all of members that are gone.
func (v *view) inheritsAlarms() bool {
	alarms := v.alarms()
	return len(alarms) > 0 && !slices.ContainsFunc(alarms, func(a facts.Alarm) bool {
		return slices.ContainsFunc(v.etcd.members, func(m facts.Member) bool { return m.ID == a.Member })
	})
}

// tidy clears what Lemnos had left in the cluster at the time of the backup.
// The Lease of that time has been taken over by the time that it calls.
func (v *view) tidy() Move {
	k := v.facts.Kubernetes
	if !k.Reachable {
		return wait(lacksKubernetes)
	}
	for _, node := range sortedNodes(k.Nodes) {
		if node.CordonedFor != "" {
			return Move{Call: call.Uncordon{Node: node.Name}, Text: "uncordoning " + node.Name}
		}
	}
	if len(k.Tokens) > 0 {
		return Move{Call: call.DeleteToken{ID: k.Tokens[0]}, Text: "deleting the old bootstrap token"}
	}

	gone := v.where(func(n *node) bool { return !n.declared && !n.configured() })
	for _, n := range gone {
		taken := slices.ContainsFunc(v.nodes, func(other *node) bool { return other.declared && other.nodeName() == n.nodeName() })
		if _, exists := k.Nodes[n.nodeName()]; exists && !taken {
			return Move{Call: call.DeleteNode{Node: n.nodeName()}, Text: "deleting the Node " + n.nodeName() + ", which has left since"}
		}
	}
	return Move{Done: true, Lock: true, Text: "nothing stale is left", Record: func(j *journal.Journal) {
		for _, n := range gone {
			delete(j.Machines, n.Name)
		}
	}}
}

// rejoin waits for a machine that has kept its config to be part of the restored
// cluster. Its Node proves nothing: that is Ready because it was in the backup.
func (v *view) rejoin(s Step, n *node) Move {
	restart := call.RestartKubelet{Target: call.To(n.machine)}
	switch node := v.facts.Kubernetes.Nodes[n.nodeName()]; {
	case n.waitsForConfig():
		return stop(stale(s, "it has gone back to maintenance mode"))
	case n.controlPlane() && !v.etcd.votes(n):
		return v.awaitVote(n)
	case !n.configured() && v.elapsed("silent") > returnPatience:
		return Move{Done: true, Text: "does not answer; it joins again when it boots"}
	case !n.configured():
		return wait("it to answer%s", because(n.machine.Problem))
	case !n.controlPlane() && !v.accepted(restart):
		return Move{Call: restart, Text: "restarting the kubelet"}
	case s.skips(cluster.CheckNodeReady):
	case v.lacks(n) != "":
		return wait("%s", v.lacks(n))
	case node.Heartbeat.Equal(v.atFirst("heartbeat", node.Heartbeat)):
		return wait("its kubelet to report to the restored cluster")
	}
	return Move{Done: true, Text: "is back", Record: edit(n, func(record *journal.Machine) {
		if record.NodeName = n.machine.NodeName; n.controlPlane() {
			record.Member = n.machine.Etcd.ID
		}
	})}
}

func (v *view) endRestore() Move {
	if !v.etcd.hasQuorum() || !v.facts.Kubernetes.Reachable {
		return v.endure(v.outage(), etcdPatience)
	}
	// The snapshot names a holder of the VIP, whose lease has a minute to run. But
	// the endpoint may also be closed to us for good.
	text := "the cluster is restored"
	if problem := v.facts.Proof.Endpoint; problem != "" && v.elapsed("endpoint") < returnPatience {
		return wait("the cluster's endpoint%s", because(problem))
	} else if problem != "" {
		text += ", but its endpoint does not answer from here" + because(problem)
	}
	return Move{Done: true, Text: text, Record: v.restoring(journal.Restored, "")}
}
