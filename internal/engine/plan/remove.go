package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"lemnos.dev/lemnos/internal/engine/call"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/journal"
)

// resetPatience is how long a reset machine is looked for. It has lost its
// config, so it may well come back at an address that Lemnos does not know.
const resetPatience = 3 * time.Minute

// removal plans to take a node out of the cluster. Consent is for what is lost:
// a running machine's data, or the place of one that may only be switched off.
func (v *view) removal(n *node, consent bool) (Step, *Blocker) {
	s := v.newStep(Remove, n)
	s.Reason = "It has left the spec."
	if n.declared {
		s.Reason = "It is being replaced."
	}

	var b *Blocker
	switch {
	case !n.managed():
		b = block(ReasonUnsupportedChange, n.Name, "It has `manage: none`, so it is only observed.").fix("Remove that setting first.")
	case n.record.VM:
		return v.retirement(s, n, consent)
	case n.waitsForConfig():
		s.Reason += " Its machine is blank, so only its traces in the cluster are removed."
	case n.configured() && !n.reboots():
		b = block(ReasonUnsupportedChange, n.Name, "%s Lemnos does not wipe a container or a node with `manage: config`.", s.Reason).
			fix("Drain and stop it yourself and run this again, or leave it running with `lemnos node forget %s`.", n.Name)
	case n.configured() && !n.declared && n.machine.Address.String() == v.cluster.Endpoint.Hostname():
		b = block(ReasonUnsupportedChange, n.Name, "%s It is also the cluster's endpoint.", s.Reason).fix("Move clusterEndpoint elsewhere first, or replace the machine at the same address.")
	case n.configured():
		s.Cost = CostDataLoss
		if !v.options.allows(AllowWipe, n.Name) {
			b = block(ReasonNeedsWipe, n.Name, "%s That erases its config and its EPHEMERAL partition.", s.Reason).
				fix("Allow the wipe. To keep the machine running and only stop managing it, run `lemnos node forget %s`.", n.Name).unless(AllowWipe)
		}
		if s.Reason += " It is wiped back to maintenance mode."; n.controlPlane() {
			s.Reason += " Before that, it leaves etcd."
		}
		s = v.brief(s, n)
	default:
		s.Warnings = []string{"It does not answer, so it is neither drained nor wiped. Its disk still holds the cluster's secrets: erase it before it boots again."}
		if b = v.impostor(n); b == nil && !consent && !n.record.Pending.Leaving {
			b = block(ReasonNeedsWipe, n.Name, "%s It does not answer, so removing it gives up on its machine.", s.Reason).
				fix("Bring it back to have it wiped, or allow its removal as it is.").unless(AllowWipe)
		}
	}
	if _, listed := v.memberOf(n); b == nil && listed && !n.configured() {
		b = v.quorumRisk(n, true)
	}
	return s, b
}

// impostor returns a blocker if a machine of this cluster that the spec does
// not account for answers in a node's place. It may be the node itself, with a
// new UUID, and its member alive.
func (v *view) impostor(n *node) *Blocker {
	m := v.facts.Sightings[n.Address]
	if m == nil || m.State != facts.Configured || slices.ContainsFunc(v.cluster.Nodes, func(other cluster.Node) bool {
		return other.Name != n.Name && other.Address == n.Address
	}) {
		return nil
	}
	return block(ReasonWrongMachine, n.Name, "A machine of this cluster (%s) answers at %s, but this node was %s.", m.Identity, n.Address, n.record.Identity).
		fix("If it is the same machine, run `lemnos node forget %s`, which touches neither it nor etcd.", n.Name)
}

// remove takes a node out: drain, leave etcd, wipe, delete the Node.
func (v *view) remove(s Step, n *node) Move {
	// Another run has got there first.
	if !n.declared && !n.owned {
		return Move{Done: true, Text: "removed"}
	}
	if n.record.VM {
		return v.retire(s, n)
	}
	for _, stage := range []func(Step, *node) (Move, bool){v.vacate, v.leave, v.wipe} {
		if move, passed := stage(s, n); !passed {
			return move
		}
	}

	k := v.facts.Kubernetes
	if !k.Reachable {
		return wait("%s, to delete its Node", lacksKubernetes)
	}
	if _, exists := k.Nodes[s.NodeName]; exists {
		return Move{Call: call.DeleteNode{Node: s.NodeName}, Text: "deleting its Node"}
	}

	text := "removed; its machine is in maintenance mode"
	if !n.waitsForConfig() {
		text = "removed; its machine does not answer, so it was not seen wiped"
	}
	return Move{Done: true, Text: text, Record: func(j *journal.Journal) { delete(j.Machines, n.Name) }}
}

func leaving(record *journal.Machine) { record.Pending.Leaving = true }

// vacate gets the workloads off a live machine, or makes sure of a dead one.
func (v *view) vacate(s Step, n *node) (Move, bool) {
	switch {
	case n.waitsForConfig():
		return pass()
	case !n.configured():
		return v.confirmDead(s, n)
	case s.Cost != CostDataLoss:
		return stop(stale(s, "it has begun to answer")), false
	case n.machine.Identity.Conflicts(s.Machine):
		return stop(stale(s, "another machine (%s) answers for it", n.machine.Identity)), false
	case n.goingDown():
		return wait("it to go down (it is %s)", n.machine.Stage), false
	}

	if !v.underWay(s, n) {
		if move, open := v.gatesBefore(s, n); !open {
			return move, false
		}
	}
	return v.drainToLeave(s, n)
}

// drainToLeave holds up to the wipe, since the Node can be uncordoned and fill
// again between two runs. A control plane's API server stops with its etcd
// member, so with no API to ask, a drain that was complete stands.
func (v *view) drainToLeave(s Step, n *node) (Move, bool) {
	p := n.record.Pending
	complete := p.Leaving && p.Call != (call.Cordon{}).Name()
	if !s.Drain || complete && !v.facts.Kubernetes.Reachable {
		return pass()
	}
	return v.drain(s, n, facts.ForRollout)
}

// confirmDead holds the removal of a silent machine until the cluster has lost
// it too. That Lemnos cannot reach it does not mean that it is gone.
func (v *view) confirmDead(s Step, n *node) (Move, bool) {
	switch reset := n.record.Pending.Boot.Call == (call.Reset{}).Name(); {
	case s.Cost == CostDataLoss && !reset:
		return v.endure(n.absence(), etcdPatience), false
	case s.Cost == CostDataLoss && v.elapsed("reset") < resetPatience:
		return wait("it to come back in maintenance mode"), false
	}
	if b := v.impostor(n); b != nil {
		return stop(b), false
	}

	k := v.facts.Kubernetes
	if !k.Reachable {
		return wait("%s, to see that its Node is down", lacksKubernetes), false
	}
	if node, exists := k.Nodes[s.NodeName]; exists && !node.Silent && !node.Kubelet.IsZero() {
		return v.endure(block(ReasonUnreachable, n.Name, "It does not answer Lemnos, but its kubelet still reports to the cluster.").
			fix("Open the way to it on port 50000, or switch it off."), etcdPatience), false
	}
	return pass()
}

// leave takes a control plane out of etcd, and passes once a survivor's list
// no longer has it.
func (v *view) leave(s Step, n *node) (Move, bool) {
	if !n.controlPlane() {
		return pass()
	}
	if b := v.quorumRisk(n, true); b != nil {
		return v.endure(b, etcdPatience), false
	}
	if move, safe := v.disarm(s, n); !safe {
		return move, false
	}
	member, listed := v.memberOf(n)
	runs := n.configured() && n.machine.Services["etcd"].State == "Running"
	forfeit := call.ForfeitLeadership{Target: call.To(n.machine)}
	switch voters, _ := v.etcd.count(); {
	case !listed:
		return pass()
	// A leader stops as soon as it is out. If its only peer has not heard so by
	// then, that one waits for a second vote for ever.
	case voters == 2 && v.leads(n) && !v.accepted(forfeit) && v.elapsed("handover") < lag:
		return v.send(s, n, forfeit, "handing over etcd's leadership"), false
	case v.etcd.votes(n):
		return v.send(s, n, call.LeaveEtcd{Target: call.To(n.machine)}, "leaving etcd", leaving), false
	case runs:
		// A member that runs but cannot leave is stopped by the wipe, and
		// removed once it is certainly dead.
		if v.elapsed("member") < etcdPatience/5 {
			return wait("its etcd member to answer"), false
		}
		return pass()
	}

	survivor := v.survivor()
	return v.send(s, n, call.RemoveMember{Target: call.To(survivor.machine), Member: member.ID},
		fmt.Sprintf("removing member %s through %s", member.ID, survivor.Name), leaving), false
}

// disarm keeps a node of the type init from starting a second etcd cluster,
// which it would if it booted between losing its data and losing its config.
func (v *view) disarm(s Step, n *node) (Move, bool) {
	saved := cmp.Or(n.machine.Saved, n.machine.Config)
	staged := call.ApplyConfig{Target: call.To(n.machine), Mode: call.Staged}
	if !n.configured() || !saved.IsInit() || v.accepted(staged) {
		return pass()
	}
	staged.Config = saved.WithoutInit()
	return v.send(s, n, staged, "saving its config with the type controlplane", func(record *journal.Machine) {
		record.Staged = staged.Config.Hash()
	}), false
}

// survivor returns the control plane to remove a member through. It needs quorum.
func (v *view) survivor() *node {
	return cmp.Or(v.etcd.voting[v.etcd.leader], v.where(v.etcd.votes)[0])
}

func (v *view) wipe(s Step, n *node) (Move, bool) {
	if !n.configured() {
		return pass()
	}
	m, reset := n.machine, call.Reset{Target: call.To(n.machine)}
	return v.send(s, n, reset, "wiping it", leaving, func(record *journal.Machine) {
		record.Pending.Boot = journal.Boot{Call: reset.Name(), ID: m.BootID, System: systemOf(m)}
	}), false
}

// planRemovals returns the steps for owned machines that have left the spec.
// Those that are down come apart, because etcd admits no new member before
// they are gone, and no live one may go before the new ones have joined.
func (b *builder) planRemovals() (dead, live []Step) {
	for _, n := range b.where(func(n *node) bool { return !n.declared && !n.renamed && b.options.selects(n.Node) }) {
		s, blocker := b.removal(n, b.options.allows(AllowWipe, n.Name))
		switch {
		case blocker != nil:
			b.block(blocker)
		case n.controlPlane() && !b.etcd.votes(n) || !n.configured() || s.Resumed:
			dead = append(dead, s)
		default:
			live = append(live, s)
		}
	}

	// The old member of a control plane whose own machine has come back blank.
	for _, n := range b.chosen() {
		if b.displaces(n) {
			s, blocker := b.removal(n, true)
			if b.block(blocker); blocker == nil {
				dead = append(dead, s)
			}
		}
	}

	if len(dead) == 0 && !slices.ContainsFunc(b.chosen(), func(n *node) bool { return n.controlPlane() && !b.joined(n) }) {
		live = slices.DeleteFunc(live, func(s Step) bool {
			blocker := b.quorumRisk(b.node(s.Node), true)
			b.block(blocker)
			return blocker != nil
		})
	}
	slices.SortStableFunc(live, func(x, y Step) int { return cmp.Compare(b.turn(x), b.turn(y)) })
	return dead, live
}

// displaces reports whether a blank machine stands in for an owned control
// plane that etcd still lists.
func (v *view) displaces(n *node) bool {
	member, listed := v.memberOf(n)
	return listed && n.owned && n.controlPlane() && n.waitsForConfig() && n.stranger == nil && v.etcd.voting[member.ID] == nil
}
