package plan

import (
	"cmp"
	"slices"
	"strings"

	"lemnos.dev/lemnos/internal/engine/call"
	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/journal"
)

// first returns the control plane to bootstrap. Every front end makes the same
// choice, whatever the order of the file, and a journalled choice stands. It
// is nil if that choice has left the spec.
func (v *view) first() *node {
	if chosen := v.journal.Bootstrap; chosen.Sent && !v.startsOver() {
		if n := v.node(chosen.Node); n != nil && n.declared {
			return n
		}
		return nil
	}
	return v.preferred()
}

// preferred returns the control plane on which to start etcd, or nil.
func (v *view) preferred() *node {
	candidates := v.where(func(n *node) bool { return n.declared && n.controlPlane() && n.managed() })
	// Without discovery, the others find etcd only through the endpoint.
	for _, n := range candidates {
		if host := v.cluster.Endpoint.Hostname(); host == n.Address.String() || host == n.Name {
			return n
		}
	}
	if len(candidates) == 0 {
		return nil
	}
	return candidates[0]
}

// outlived reports whether the journal tells of a cluster, or of a bootstrap,
// that is no longer there.
func (v *view) outlived() bool {
	chosen := v.node(v.journal.Bootstrap.Node)
	return v.journal.Formed || v.journal.Bootstrap.Sent && (chosen == nil || !chosen.declared || chosen.waitsForConfig())
}

// startsOver reports whether this run sets the journalled cluster aside.
func (v *view) startsOver() bool {
	return !v.etcd.exists && v.outlived() && v.options.allows(AllowNewCluster, "")
}

// consentsToNew reports whether a new cluster may replace an earlier one. The
// consent is journalled, so that it holds for a resumed run and no further.
func (v *view) consentsToNew() bool {
	return v.options.allows(AllowNewCluster, "") || v.journal.Bootstrap.Anew && !v.outlived()
}

// unseen returns the control planes that are not known to be without etcd data.
func (v *view) unseen() []*node {
	return v.where(func(n *node) bool {
		return n.controlPlane() && (n.declared || !v.startsOver()) &&
			(n.stranger != nil || !n.waitsForConfig() && n.machine.Etcd.Data != facts.DataAbsent)
	})
}

// servedElsewhere is for when no control plane is seen to hold etcd data.
func (v *view) servedElsewhere() *Blocker {
	if !v.facts.Kubernetes.Reachable {
		return nil
	}
	return block(ReasonClusterExisted, "", "This cluster's Kubernetes API answers, but no declared control plane is seen to hold its etcd data.").
		fix("Declare the control planes that run it.")
}

// predecessor returns the evidence that this cluster has existed before, in
// which case a bootstrap would put an empty cluster in its place.
func (v *view) predecessor() *Blocker {
	if b := v.servedElsewhere(); b != nil || v.consentsToNew() {
		return b
	}

	witnesses := v.where(func(n *node) bool { return !n.controlPlane() && n.configured() })
	silent := v.where(func(n *node) bool {
		return !n.controlPlane() && n.machine.State == facts.Unreachable && n.stranger == nil
	})
	keepers := v.where(func(n *node) bool { return n.controlPlane() && n.machine.KeepsData })

	var b *Blocker
	fix := "To get its data back, restore from a backup: lemnos restore --store STORE. Only to start an empty cluster in its place, allow that."
	switch {
	case v.outlived():
		b = block(ReasonClusterExisted, "", "No control plane holds etcd data, but the journal says that this cluster was bootstrapped before.")
	case len(witnesses) > 0:
		b = block(ReasonClusterExisted, "", "No control plane holds etcd data, but workers already belong to this cluster (%s), so it existed before.", namesOf(witnesses))
	case slices.ContainsFunc(v.nodes, func(n *node) bool { return n.machine.Config.Marked() }):
		b = block(ReasonClusterExisted, "", "No control plane holds etcd data, but their configs show that a restore has been at work on them.")
	case len(keepers) > 0:
		b = block(ReasonClusterExisted, "", "An EPHEMERAL partition, which may hold etcd data, is left on %s.", namesOf(keepers))
	case len(silent) > 0:
		// A worker of a cluster that has lost its control planes keeps its port shut.
		b = block(ReasonClusterExisted, "", "No answer comes from %s, so this may be a cluster that lost its control planes rather than a new one.", namesOf(silent))
		fix = "Start every worker, or allow a new cluster. If the cluster did exist, restore from a backup instead."
	default:
		return nil
	}
	return b.fix("%s", fix).unless(AllowNewCluster)
}

// choose returns the record of the bootstrap choice.
func (v *view) choose(n *node, sent bool) func(*journal.Journal) {
	startsOver, anew := v.startsOver(), v.consentsToNew()
	return func(j *journal.Journal) {
		if startsOver {
			j.Formed, j.Bootstrap, j.Manifests, j.Restore = false, journal.Bootstrap{}, nil, journal.Restore{}
			for name, record := range j.Machines {
				record.Joined, record.Member, record.Pending, record.Failed = false, 0, journal.Pending{}, journal.Pending{}
				j.Machines[name] = record
				// Consent to a new cluster covers new machines for it.
				if old := v.node(name); old == nil || !old.configured() {
					delete(j.Machines, name)
				}
			}
		}
		j.Bootstrap = journal.Bootstrap{Node: n.Name, Sent: j.Bootstrap.Sent || sent, Anew: anew}
	}
}

// mayForm returns the move that holds forming back, if there is one.
func (v *view) mayForm(s Step, n *node) (Move, bool) {
	v.need(lookPeers)
	if unseen := v.unseen(); len(unseen) > 0 {
		return wait("proof that there is no etcd data on %s%s", namesOf(unseen),
			because(cmp.Or(unseen[0].machine.Problem, unseen[0].machine.Services["etcd"].Message))), false
	}
	if b := v.predecessor(); b != nil {
		return stop(b), false
	}
	if v.first() != n {
		return stop(stale(s, "another control plane was chosen for the bootstrap")), false
	}
	return pass()
}

// configure gives the first control plane its config.
func (v *view) configure(s Step, n *node) Move {
	move, delivered := v.deliver(s, n)
	switch {
	case delivered:
		return v.finish(s, n, "configured", false)
	case move.Call == nil:
		return move
	case v.restores():
		return move.also(v.restoring(journal.Clearing, ""))
	case v.etcd.exists:
		return stop(stale(s, "etcd was started on another control plane"))
	}
	if held, ok := v.mayForm(s, n); !ok {
		return held
	}
	return move.also(v.choose(n, false))
}

// bootstrap starts etcd. The call goes to this one node for as long as it
// takes: Talos would let any other start a second cluster.
func (v *view) bootstrap(s Step, n *node) Move {
	if v.etcd.exists {
		return v.awaitFormed(n).also(func(j *journal.Journal) { j.Cluster, j.Formed = v.digest, true })
	}
	if !n.configured() {
		if n.waitsForConfig() {
			return stop(stale(s, "it has gone back to maintenance mode"))
		}
		return wait("it to answer (%s)", n.machine.Problem)
	}
	if held, ok := v.mayForm(s, n); !ok {
		return held
	}
	return v.send(s, n, call.Bootstrap{Target: call.To(n.machine)}, "bootstrapping etcd").also(v.choose(n, true))
}

func (v *view) awaitFormed(n *node) Move {
	switch {
	case !v.etcd.hasQuorum() && n.machine.Services["etcd"].State == "Finished":
		// What a second Bootstrap does when it comes just too late to be refused.
		return wait("etcd, which has stopped; if it stays so, restart the machine")
	case !v.etcd.hasQuorum():
		return wait("etcd to elect a leader%s", because(n.machine.Services["etcd"].Message))
	case !v.facts.Kubernetes.Reachable:
		return wait("the Kubernetes API%s", because(n.machine.Unmet["staticPods"]))
	}
	return Move{Done: true, Text: "etcd and the Kubernetes API are up", Record: func(j *journal.Journal) {
		if j.Machines[n.Name].Pending.Action == string(Bootstrap) {
			j.Edit(n.Name, func(record *journal.Machine) { record.Pending = journal.Pending{} })
		}
	}}
}

func because(cause string) string {
	cause = strings.TrimSuffix(cause, ".")
	if cause == "" {
		return ""
	}
	return " (" + cause + ")"
}
