package plan

import (
	"cmp"
	"slices"
)

// maxJoining is how many new workers are brought in at once.
const maxJoining = 100

// joins holds the steps that bring machines in.
type joins struct {
	// members change etcd, each after the one before.
	members []Step
	// others are workers' joins, and waits.
	others, waits []Step
	// formed is what a step that needs the cluster to exist waits for.
	formed []string
}

func (j *joins) phases() []phase {
	return []phase{{"members", 1, j.members}, {"new-nodes", maxJoining, slices.Concat(j.others, j.waits)}}
}

// lastMember returns what the next change of members waits for.
func (j *joins) lastMember() []string {
	if len(j.members) == 0 {
		return nil
	}
	return []string{j.members[len(j.members)-1].ID}
}

func (j *joins) addMember(s Step) {
	s.After = j.lastMember()
	j.members = append(j.members, s)
}

// planForming plans for a cluster in which no etcd data was seen.
func (b *builder) planForming() {
	// A control plane that cannot be seen may be the one that holds the cluster.
	hidden := slices.DeleteFunc(b.unseen(), func(n *node) bool {
		return n.stranger == nil && (n.configured() || n.record.Pending.Open()) && !b.journal.Formed
	})
	blocker := b.predecessor()
	if len(hidden) > 0 && b.journal.Formed {
		blocker = b.noQuorum()
	} else if len(hidden) > 0 {
		blocker = block(ReasonNotFormed, "", "The cluster is formed only once every control plane is seen without etcd data, which is not so for %s.", namesOf(hidden)).
			fix("Bring every declared control plane up.")
	}
	if blocker != nil {
		b.block(blocker)
		b.blockAbsent()
		return
	}

	first := b.first()
	if first == nil || !b.options.selects(first.Node) {
		b.block(block(ReasonNotFormed, "", "The cluster is not formed yet, and the control plane to bootstrap is not among the nodes to work on.").
			fix("Apply to the whole cluster first."))
		return
	}

	var j joins
	b.planFirst(&j, first)
	b.planJoins(&j, first, false)

	// Better no cluster than one with fewer control planes than were asked for.
	if !slices.ContainsFunc(b.plan.Blockers, func(blocker Blocker) bool { return b.node(blocker.Node).controlPlane() }) {
		b.addPhase(j.phases()...)
		b.addPhase(phase{"cni", 1, b.planCNIPack(true)})
	}
}

// resumeForming plans the rest of a bootstrap that an earlier run began, and
// returns its node.
func (b *builder) resumeForming(j *joins) *node {
	n := b.node(b.journal.Bootstrap.Node)
	if n == nil || !n.declared || n.record.Pending.Action != string(Bootstrap) || !b.planFirst(j, n) {
		return nil
	}
	return n
}

// planFirst plans the control plane that starts etcd. Its config comes first
// even after a bootstrap, since a mistake in it may be what holds that up.
func (b *builder) planFirst(j *joins, first *node) bool {
	configure, blocker := b.newcomer(first, Configure)
	if b.block(blocker); blocker != nil {
		return false
	}
	if configure.Locking = LockIfReachable; configure.From != configure.To || configure.Resumed {
		j.addMember(configure)
	}

	s := b.newStep(Bootstrap, first)
	s.Versions, s.To, s.Machine, s.Locking = configure.Versions, configure.To, configure.Machine, LockIfReachable
	switch {
	case b.etcd.exists:
		s.Reason = "An earlier run started etcd here, and did not see the cluster come up."
	case b.consentsToNew():
		s.Reason = "No control plane holds etcd data, and an empty cluster is allowed in place of any earlier one."
	default:
		s.Reason = "No control plane holds etcd data."
	}
	j.addMember(s)
	j.formed = j.lastMember()
	b.planWait(j, first, s)
	return true
}

func (b *builder) planWait(j *joins, n *node, previous Step) {
	s := b.newStep(AwaitReady, n)
	s.Versions, s.To, s.Machine, s.Locking, s.After = previous.Versions, previous.To, previous.Machine, LockNever, j.lastMember()
	s.Reason = "Its Node and its control plane pods must come up."
	j.waits = append(j.waits, s)
}

// planJoins brings in every node but the first: control planes one by one,
// workers side by side. Cleared says that dead members are removed beforehand.
func (b *builder) planJoins(j *joins, first *node, cleared bool) {
	b.planNewcomers(j, slices.DeleteFunc(b.chosen(), func(n *node) bool { return n == first || b.joined(n) }), cleared)
}

func (b *builder) planNewcomers(j *joins, newcomers []*node, cleared bool) {
	// A control plane that has its config is joining already, and goes first.
	slices.SortStableFunc(newcomers, func(x, y *node) int { return cmp.Compare(rank(x.waitsForConfig()), rank(y.waitsForConfig())) })

	for _, n := range newcomers {
		s, blocker := b.newcomer(n, Join)
		if blocker = cmp.Or(n.stranger, blocker, b.memberBlocker(n, cleared || len(j.members) > 0)); blocker != nil {
			b.block(blocker)
			continue
		}
		if !n.controlPlane() {
			s.Locking, s.After = LockNever, j.formed
			j.others = append(j.others, s)
			continue
		}
		if n.configured() && (!b.etcd.exists || slices.Contains(b.options.Nodes, n.Name)) {
			s.Locking = LockIfReachable
		}
		if s.From != s.To || s.Resumed || !b.etcd.votes(n) {
			j.addMember(s)
		}
		b.planWait(j, n, s)
	}
}

// memberBlocker returns why a control plane cannot be added. What the steps
// before it may cure is left to its own gate.
func (b *builder) memberBlocker(n *node, followsOthers bool) *Blocker {
	if !n.controlPlane() || !n.waitsForConfig() || !b.etcd.hasQuorum() {
		return nil
	}
	blocker := b.admission(n)
	if blocker != nil && followsOthers && (blocker.Reason == ReasonEtcdNotReady || b.displaces(n)) {
		return nil
	}
	return blocker
}

// rank sorts what is true last.
func rank(last bool) int {
	if last {
		return 1
	}
	return 0
}
