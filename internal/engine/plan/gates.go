package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/gate"
	"lemnos.dev/lemnos/internal/engine/machineconfig"
)

// etcdPatience is how long a step waits for the rest of the cluster to come
// good, which after another node's reboot it usually does.
const etcdPatience = 5 * time.Minute

// disturbs reports whether a step can take anything down.
func (s Step) disturbs() bool { return s.Cost != CostNone || s.Try }

// downs reports whether a step can take its machine's etcd member down.
func (s Step) downs() bool { return s.Cost.Exceeds(CostRestart) || s.Try }

// gatesBefore holds a step until it may begin. The user's gates are not asked
// again later: the step's own drain may be what shuts them.
func (v *view) gatesBefore(s Step, n *node) (Move, bool) {
	if !s.disturbs() {
		return pass()
	}
	if n.controlPlane() {
		v.need(lookPeers)
		if s.downs() && v.leads(n) && v.attempt.CanYield {
			return Move{Yield: true}, false
		}
		for _, peer := range v.where(func(peer *node) bool { return peer != n && peer.fellBack() }) {
			if s.Action == UpgradeTalos && peer.record.Target.Talos == s.Versions.Talos && !v.options.allows(AllowRetry, peer.Name) {
				return stop(peer.refusal()), false
			}
		}
	}
	if b := cmp.Or(v.obstacle(s, n), v.lastAPIServer(s, n)); b != nil {
		return v.endure(b, etcdPatience), false
	}
	if b := v.shutGate(s, n); b != nil {
		return v.endure(b, 0), false
	}
	return pass()
}

// obstacle returns why a step must not begin on a joined node as things are.
func (v *view) obstacle(s Step, n *node) *Blocker {
	if s.downs() {
		if b := v.quorumRisk(n, s.Action == Remove); b != nil {
			return b
		}
	}
	// What is asked for by name is a repair, and a change of config may be one.
	if s.Action != UpgradeTalos && s.Action != UpgradeKubernetes {
		return nil
	}
	if alarm := v.alarm(); alarm != nil {
		return alarm
	}
	node, exists := v.facts.Kubernetes.Nodes[n.nodeName()]
	// The repair of a component shows that it worked by making the Node Ready.
	if !v.facts.Kubernetes.Reachable || exists && v.up(node) || s.skips(cluster.CheckNodeReady) || s.Repair && s.Component != "" {
		return nil
	}
	return block(ReasonNodeNotReady, n.Name, "Its Node is not Ready%s, so nothing would show whether the upgrade worked.", because(node.Message)).
		fix("Repair it first. If the upgrade is the cure, pass --skip %s=%s.", cluster.CheckNodeReady, n.Name)
}

// up reports whether a Node is as ready as Lemnos can make it.
func (v *view) up(node facts.Node) bool { return node.Ready || node.AwaitsCNI && !v.bringsCNI() }

func (v *view) leads(n *node) bool { return v.etcd.votes(n) && n.machine.Etcd.ID == v.etcd.leader }

// quorumRisk returns why a node's etcd member must not stop now, or leave for
// good. It asks only whether the others hold quorum, not whether all is well,
// so that the sick node is always one that may be repaired.
func (v *view) quorumRisk(n *node, leaving bool) *Blocker {
	if !n.controlPlane() {
		return nil
	}
	v.need(lookPeers)
	if !v.etcd.hasQuorum() {
		if !leaving && n.configured() && n.machine.Services["etcd"].State != "Running" {
			return nil
		}
		return v.noQuorum()
	}
	member, listed := v.memberOf(n)
	if !listed || member.Learner {
		return nil
	}

	voters, healthy := v.etcd.count()
	others := healthy
	if v.etcd.voting[member.ID] != nil {
		others--
	}
	if survives(voters, healthy, others, leaving) {
		return nil
	}
	if voters == 1 {
		return block(ReasonWouldLoseQuorum, n.Name, "It is etcd's only member, so removing it would destroy the cluster.").fix("Add another control plane first.")
	}

	var down []string
	for _, m := range v.etcd.members {
		if !m.Learner && v.etcd.voting[m.ID] == nil && m.ID != member.ID {
			down = append(down, v.describe(m))
		}
	}
	return block(ReasonWouldLoseQuorum, n.Name, "Without it etcd would lose quorum, because %s is not seen voting.", list(down)).
		fix("Repair or remove what is down first. This check cannot be skipped.")
}

// survives is the arithmetic of quorumRisk. Others is how many of the healthy
// voters are not the one in question.
func survives(voters, healthy, others int, leaving bool) bool {
	if leaving {
		// The removal itself takes a quorum, and so does what remains.
		return voters > 1 && healthy >= quorum(voters) && others >= quorum(voters-1)
	}
	// With one or two members there is no way round an outage, and the plan says so.
	return others >= quorum(voters) || voters <= 2 && healthy == voters
}

// lastAPIServer returns why a control plane must not restart its API server:
// the others' are down, and this one works.
func (v *view) lastAPIServer(s Step, n *node) *Blocker {
	if !n.controlPlane() || s.Cost != CostRestart || s.Locking != LockAlways {
		return nil
	}
	serves := func(peer *node) bool {
		return peer.configured() && slices.ContainsFunc(v.facts.Kubernetes.Nodes[peer.nodeName()].StaticPods, func(pod facts.StaticPod) bool {
			return pod.Name == string(machineconfig.APIServer)
		})
	}
	others := v.where(func(peer *node) bool { return peer != n && peer.controlPlane() && v.joined(peer) })
	if len(others) == 0 || !serves(n) || slices.ContainsFunc(others, serves) {
		return nil
	}
	return block(ReasonKubernetesUnavailable, n.Name, "It has the only API server that is ready.").
		fix("Repair %s first, or name this node with --node to accept the outage.", namesOf(others))
}

// shutGate returns the first of the user's gates that does not hold for a step.
func (v *view) shutGate(s Step, n *node) *Blocker {
	for _, g := range v.cluster.RolloutOf(n.Pool).Gates {
		if s.skips(g.Name) {
			continue
		}
		v.need(lookGates)
		if err := v.checkGate(g, n); err != nil {
			return block(ReasonGateShut, n.Name, "The gate %s is shut: %s.", g.Name, machineconfig.Shorten(err.Error())).
				fix("Wait for it to open, or pass --skip %s=%s.", g.Name, n.Name)
		}
	}
	return nil
}

func (v *view) checkGate(g *gate.Gate, n *node) error {
	k := v.facts.Kubernetes
	if !k.Reachable {
		return errors.New("the Kubernetes API does not answer")
	}
	if g.Condition == "" {
		selection := k.Gates[g.Objects]
		if selection.Problem != "" {
			return errors.New(selection.Problem)
		}
		return g.Check(selection.Objects, n.nodeName())
	}

	for _, peer := range v.cluster.Nodes {
		record := v.journal.Machines[peer.Name]
		node, exists := k.Nodes[cmp.Or(record.NodeName, peer.Name)]
		if exists && peer.Pool == n.Pool && !record.Pending.Open() && slices.Contains(node.Conditions, g.Condition) != g.Wanted {
			return fmt.Errorf("%s is not %t on %s", g.Condition, g.Wanted, node.Name)
		}
	}
	return nil
}

// brief completes a step on a joined node with its drain, and with what a
// person should know before agreeing to it.
func (v *view) brief(s Step, n *node) Step {
	if voters, healthy := v.etcd.count(); s.Cost == CostReboot && v.etcd.votes(n) {
		if voters <= 2 {
			s.warn("etcd has no member to spare, so it loses quorum and the Kubernetes API is down until this node is back.")
		} else {
			s.warn("While it is down, %d of %d etcd members vote, and quorum survives the loss of %d more.", healthy-1, voters, max(healthy-1-quorum(voters), 0))
		}
	}

	if s.Cost.Exceeds(CostRestart) || s.Rename || s.Action == Drain {
		switch {
		case s.skips(cluster.CheckDrain):
			s.warn("It is not drained, as asked: its pods stop, whatever their disruption budgets say.")
		case len(v.facts.Kubernetes.Nodes) <= 1 && len(v.nodes) == 1 && s.Action != Drain:
			s.warn("It is not drained, since it is the only node: its pods are down until it is back.")
		default:
			s.Drain = true
		}
	}
	s = v.warnOfBudgets(s)
	if b := v.shutGate(s, n); b != nil && s.disturbs() && s.Action != Join {
		s.warn("%s", b.Detail)
	}
	return s
}

func (v *view) warnOfBudgets(s Step) Step {
	for _, budget := range v.facts.Kubernetes.Budgets {
		if pods := budget.Pods[s.NodeName]; s.Drain && len(pods) > 0 {
			s.warn("The disruption budget %s allows no eviction now, which would hold the drain at pod %s.", budget.Name, pods[0])
		}
	}
	return s
}
