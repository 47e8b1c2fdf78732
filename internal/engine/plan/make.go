package plan

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/journal"
)

// The groups of steps that share a limit.
const (
	groupMembers = "members"
	groupNew     = "new-nodes"
	groupRollout = "rollout"
)

// maxJoining is how many new workers are brought in at once.
const maxJoining = 100

// Make plans from facts that cover the planner's Scope. It always answers,
// however broken the cluster is.
func (p *Planner) Make(f *facts.Facts, j journal.Journal) *Plan {
	b := &builder{view: p.view(f, j, p.names(j, false))}
	b.plan = Plan{
		Format: Format, Cluster: p.cluster.Name, Steps: []Step{}, Blockers: []Blocker{},
		Groups: map[string]int{groupMembers: 1, groupNew: maxJoining, groupRollout: 1},
	}

	if standstill := b.standstill(); len(standstill) > 0 {
		b.block(standstill...)
		b.blockAbsent()
	} else if b.etcd.exists {
		b.planRunning()
	} else {
		b.planForming()
	}

	b.plan.Notes, b.plan.Totals, b.plan.Digest = b.notes(), b.plan.count(), b.digestOf(b.plan.Steps)
	return &b.plan
}

type builder struct {
	*view

	plan Plan
}

func newStep(action Action, n *node) Step {
	return Step{
		ID: string(action) + "/" + n.Name, Action: action, Node: n.Name, Cost: CostNone,
		Machine: n.machine.Identity, Locking: LockAlways, Resumed: n.record.Pending.Action == string(action),
	}
}

// add appends a step, and returns what a step that follows it must wait for.
func (b *builder) add(s Step, group string, after []string) []string {
	s.Group, s.After = group, slices.Clone(after)
	b.plan.Steps = append(b.plan.Steps, s)
	return []string{s.ID}
}

func (b *builder) block(blockers ...*Blocker) {
	for _, blocker := range blockers {
		if blocker != nil {
			b.plan.Blockers = append(b.plan.Blockers, *blocker)
		}
	}
}

// chosen returns the nodes that this run may have steps for.
func (b *builder) chosen() []*node {
	return b.where(func(n *node) bool {
		return n.declared && n.managed() && (b.options.selects(n.Node) || n.record.Pending.Action == string(UpdateConfig))
	})
}

func (b *builder) blockAbsent() {
	for _, n := range b.chosen() {
		b.block(n.absence())
	}
}

// planForming plans for a cluster in which no etcd data was seen.
func (b *builder) planForming() {
	// A control plane that cannot be seen may be the one that holds the cluster.
	hidden := slices.DeleteFunc(b.unseen(), func(n *node) bool {
		return n.stranger == nil && (n.configured() || n.record.Pending.Open()) && !b.journal.Formed
	})
	if len(hidden) > 0 {
		if b.journal.Formed {
			b.block(b.noQuorum())
		} else {
			b.block(block(ReasonNotFormed, "", "The cluster is formed only once every control plane is seen without etcd data, which is not so for %s.", namesOf(hidden)).
				fix("Bring every declared control plane up."))
		}
		b.blockAbsent()
		return
	}
	if predecessor := b.predecessor(); predecessor != nil {
		b.block(predecessor)
		b.blockAbsent()
		return
	}

	first := b.first()
	if first == nil || !b.options.selects(first.Node) {
		b.block(block(ReasonNotFormed, "", "The cluster is not formed yet, and the control plane to bootstrap is not among the nodes to work on.").
			fix("Apply to the whole cluster first."))
		return
	}

	configure, blocker := b.newcomer(first, Configure)
	b.block(blocker)
	var after []string
	if configure.From != configure.To || first.record.Pending.Action == string(Configure) {
		configure.Locking = LockIfReachable
		after = b.add(configure, groupMembers, nil)
	}
	b.planJoins(first, b.addBootstrap(first, configure, after))

	// Better no cluster than one with fewer control planes than were asked for.
	if slices.ContainsFunc(b.plan.Blockers, func(blocker Blocker) bool { return b.node(blocker.Node).controlPlane() }) {
		b.plan.Steps = []Step{}
	}
}

func (b *builder) addBootstrap(first *node, configure Step, after []string) []string {
	s := newStep(Bootstrap, first)
	s.Versions, s.To, s.Machine, s.Locking = configure.Versions, configure.To, configure.Machine, LockIfReachable
	switch {
	case b.etcd.exists:
		s.Reason = "An earlier run started etcd here, and did not see the cluster come up."
	case b.consentsToNew():
		s.Reason = "No control plane holds etcd data, and an empty cluster is allowed in place of any earlier one."
	default:
		s.Reason = "No control plane holds etcd data."
	}
	after = b.add(s, groupMembers, after)
	b.addAwaitReady(first, s, after)
	return after
}

func (b *builder) addAwaitReady(n *node, previous Step, after []string) {
	s := newStep(AwaitReady, n)
	s.Versions, s.To, s.Machine, s.Locking = previous.Versions, previous.To, previous.Machine, LockNever
	s.Reason = "Its Node and its control plane pods must come up."
	b.add(s, groupNew, after)
}

// planRunning plans for a cluster whose etcd data exists.
func (b *builder) planRunning() {
	var (
		first  *node
		formed []string
	)
	if n := b.node(b.journal.Bootstrap.Node); n != nil && n.declared && n.record.Pending.Action == string(Bootstrap) {
		// A mistake in the config may be what keeps the cluster from coming up.
		configure, blocker := b.newcomer(n, Configure)
		if b.block(blocker); blocker != nil {
			return
		}
		if configure.From != configure.To && n.configured() {
			configure.Locking = LockIfReachable
			formed = b.add(configure, groupMembers, nil)
		}
		first, formed = n, b.addBootstrap(n, configure, formed)
	}

	outage := b.outage()
	if first == nil {
		b.block(outage)
	}
	b.planJoins(first, formed)
	b.planUpdates()
	b.blockRemovals()

	// Without the lock, only what must work without it is left.
	if outage != nil && first == nil {
		b.keep(func(s Step) bool { return s.Locking == LockIfReachable })
	}
}

// outage returns why the cluster as a whole cannot be worked on.
func (v *view) outage() *Blocker {
	switch k := v.facts.Kubernetes; {
	case !v.etcd.hasQuorum():
		return v.noQuorum()
	case !k.Reachable && v.HasSecrets():
		return block(ReasonKubernetesUnavailable, "", "The Kubernetes API does not answer, so the cluster's lock and journal are out of reach: %s.", k.Problem).
			fix("Wait for it, or repair a control plane by naming it with --node.")
	}
	return nil
}

// keep drops the steps that fail a test. What waited for one no longer does.
func (b *builder) keep(test func(Step) bool) {
	b.plan.Steps = slices.DeleteFunc(b.plan.Steps, func(s Step) bool { return !test(s) })
	for i := range b.plan.Steps {
		b.plan.Steps[i].After = slices.DeleteFunc(b.plan.Steps[i].After, func(id string) bool {
			return !slices.ContainsFunc(b.plan.Steps, func(s Step) bool { return s.ID == id })
		})
	}
}

// planJoins brings in every node but the first: control planes one by one,
// workers side by side.
func (b *builder) planJoins(first *node, formed []string) {
	newcomers := slices.DeleteFunc(b.chosen(), func(n *node) bool { return n == first || b.joined(n) })
	// A control plane that has its config is joining already, and goes first.
	slices.SortStableFunc(newcomers, func(x, y *node) int { return cmp.Compare(rank(x.waitsForConfig()), rank(y.waitsForConfig())) })

	var workers []Step
	previous, joining := formed, false
	for _, n := range newcomers {
		s, blocker := b.newcomer(n, Join)
		if blocker = cmp.Or(n.stranger, blocker, b.memberBlocker(n, joining || first != nil)); blocker != nil {
			b.block(blocker)
			continue
		}
		if !n.controlPlane() {
			s.Locking = LockNever
			workers = append(workers, s)
			continue
		}
		if !b.etcd.exists && n.configured() || slices.Contains(b.options.Nodes, n.Name) && n.configured() {
			s.Locking = LockIfReachable
		}
		if s.From != s.To || s.Resumed || !b.etcd.votes(n) {
			previous, joining = b.add(s, groupMembers, previous), true
		}
		b.addAwaitReady(n, s, previous)
	}
	for _, s := range workers {
		b.add(s, groupNew, formed)
	}

	// The waits read best after the work, and hold nothing up.
	slices.SortStableFunc(b.plan.Steps, func(x, y Step) int { return cmp.Compare(rank(x.Action == AwaitReady), rank(y.Action == AwaitReady)) })
}

// memberBlocker returns why a control plane cannot be added. What the steps
// before it will cure is left to its own gate.
func (b *builder) memberBlocker(n *node, followsOthers bool) *Blocker {
	if !n.controlPlane() || !n.waitsForConfig() || !b.etcd.hasQuorum() {
		return nil
	}
	blocker := b.admission(n)
	if blocker != nil && blocker.Reason == ReasonEtcdNotReady && followsOthers {
		return nil
	}
	return blocker
}

// planUpdates rolls changes out one node at a time, control planes first, and
// before them all whatever an earlier run left unfinished.
func (b *builder) planUpdates() {
	var steps []Step
	held := false
	for _, n := range slices.DeleteFunc(b.chosen(), func(n *node) bool { return !b.joined(n) }) {
		s, blocker := b.updateStep(n)
		if blocker = cmp.Or(n.stranger, blocker); blocker != nil {
			b.block(blocker)
			held = held || n.record.Pending.Open()
		} else if s.Reason != "" {
			if slices.Contains(b.options.Nodes, n.Name) && n.controlPlane() {
				s.Locking = LockIfReachable
			}
			steps = append(steps, s)
		}
		if n.configured() && n.stranger == nil && b.unsupported(n, b.running(n)) == nil {
			b.block(b.versionGaps(n)...)
		}
	}
	slices.SortStableFunc(steps, func(x, y Step) int { return cmp.Compare(rank(!x.Resumed), rank(!y.Resumed)) })

	var previous []string
	for _, s := range b.plan.Steps {
		if s.Group == groupMembers {
			previous = []string{s.ID}
		}
	}
	for _, s := range steps {
		if s.Resumed || !held {
			previous = b.add(s, groupRollout, previous)
		}
	}
}

// blockRemovals reports owned machines that have left the spec.
func (b *builder) blockRemovals() {
	renamed := map[*node]bool{}
	for _, n := range b.nodes {
		renamed[b.formerName(n)] = true
	}
	for _, n := range b.where(func(n *node) bool { return !n.declared && !renamed[n] && b.options.selects(n.Node) }) {
		b.block(block(ReasonUnsupportedChange, n.Name, "It has left the spec, but Lemnos does not remove nodes.").
			fix("Put it back in the spec, with `manage: none` if Lemnos should leave it alone."))
	}
}

// rank sorts what is true last.
func rank(last bool) int {
	if last {
		return 1
	}
	return 0
}

// digestOf sums up the steps and the state of the machines that they rely on.
func (v *view) digestOf(steps []Step) string {
	var text []byte
	for _, n := range v.nodes {
		m := n.machine
		text = fmt.Appendln(text, n.Name, m.State, m.Address, m.Identity, m.System, m.Config, m.Saved, m.Etcd.ID)
	}
	for _, m := range v.etcd.members {
		text = fmt.Appendln(text, m.ID, m.Learner)
	}
	for _, s := range steps {
		text = fmt.Appendln(text, s.ID, s.Cost, s.From, s.To, s.Versions, s.Disk)
	}
	sum := sha256.Sum256(text)
	return "sha256:" + hex.EncodeToString(sum[:])
}
