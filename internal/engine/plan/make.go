package plan

import (
	"cmp"
	"fmt"
	"slices"

	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/journal"
)

// Make plans from facts that cover the planner's Scope. It always answers,
// however broken the cluster is.
func (p *Planner) Make(f *facts.Facts, j journal.Journal) *Plan {
	b := &builder{view: p.view(f, j, p.names(j, false))}
	b.plan = Plan{Format: Format, Cluster: p.cluster.Name, Options: p.options, Steps: []Step{}, Blockers: []Blocker{}, Groups: []Group{}}

	switch standstill, refusal := b.standstill(), NotOurs(p.cluster.Provider, p.options.Request); {
	case refusal != nil:
		b.block(refusal)
	case len(standstill) > 0:
		b.block(standstill...)
		b.blockAbsent()
	case b.planRecovery():
	case b.unrestored() != nil:
		b.block(b.unrestored())
	case b.planInFlight():
	case b.lacksRotation() && (p.options.Request.Action == "" || p.options.Request.Action == Replace):
		b.block(b.unrotated())
	case p.options.Request.Action != "":
		b.planRequest()
	case p.delegates():
		b.planUnfinished()
	case b.etcd.exists:
		b.planRunning()
	case p.options.Only != nil:
		b.block(block(ReasonNotFormed, "", "No control plane is seen to hold etcd data.").fix("Form or restore the cluster first."))
	default:
		b.planForming()
	}

	b.plan.Notes = append(b.notes(), b.plan.Notes...)
	b.plan.Etcd, b.plan.Totals, b.plan.Digest = b.etcdStatus(), b.plan.count(), b.digestOf(b.plan.Steps)
	return &b.plan
}

type builder struct {
	*view

	plan Plan
	// last holds the groups that the next one waits for.
	last []string
}

func stepID(action Action, target string) string { return string(action) + "/" + target }

func (v *view) newStep(action Action, n *node) Step {
	s := Step{
		ID: stepID(action, n.Name), Action: action, Node: n.Name, Cost: CostNone, Locking: LockAlways,
		Machine: n.machine.Identity, Resumed: n.record.Pending.Action == string(action) && !action.rolling(), Skipped: v.options.skipped(n.Name),
	}
	if action != Configure && action != Bootstrap && action != Join && action != AwaitReady {
		s.NodeName = n.nodeName()
	}
	return s
}

func clusterStep(action Action, reason string) Step {
	return Step{ID: string(action), Action: action, Reason: reason, Cost: CostNone, Locking: LockAlways}
}

// addPhase appends groups that run side by side, after all that came before.
func (b *builder) addPhase(phases ...phase) {
	var names []string
	for _, p := range phases {
		if len(p.steps) == 0 {
			continue
		}
		names = append(names, p.name)
		b.plan.Groups = append(b.plan.Groups, Group{Name: p.name, Limit: p.limit, After: b.last})
		for _, s := range p.steps {
			s.Group = p.name
			b.plan.Steps = append(b.plan.Steps, s)
		}
	}
	if len(names) > 0 {
		b.last = names
	}
}

func (b *builder) block(blockers ...*Blocker) {
	for _, blocker := range blockers {
		// One about the whole cluster can be met on each node.
		if blocker != nil && (blocker.Node != "" || !slices.ContainsFunc(b.plan.Blockers, func(known Blocker) bool { return known.Detail == blocker.Detail })) {
			b.plan.Blockers = append(b.plan.Blockers, *blocker)
		}
	}
}

func (b *builder) note(node, format string, args ...any) {
	b.plan.Notes = append(b.plan.Notes, Note{Node: node, Text: fmt.Sprintf(format, args...)})
}

// chosen returns the nodes that this run may have steps for.
func (b *builder) chosen() []*node {
	return b.where(func(n *node) bool { return n.declared && n.managed() && b.options.selects(n.Node) })
}

func (b *builder) blockAbsent() {
	for _, n := range b.chosen() {
		if n.machine.State != facts.Foreign {
			b.block(n.absence())
		}
	}
}

// blockUnjoined keeps a run that adds no machine from passing over one in silence.
func (b *builder) blockUnjoined() {
	for _, n := range b.chosen() {
		if !b.joined(n) {
			b.block(cmp.Or(n.absence(), block(ReasonNodeNotReady, n.Name, "It has not joined the cluster.").fix("Have it join first, or leave it out.")))
		}
	}
}

// planInFlight plans only to wait, if a journalled call has taken a node down.
// Nothing else can be judged, let alone done, before that node is back.
func (b *builder) planInFlight() bool {
	request := b.options.Request
	if request.Action == Forget || request.Action == Drain || request.Action == Uncordon {
		return false
	}
	var steps []Step
	for _, n := range b.where(func(n *node) bool {
		// A request plans nothing for other nodes, so none may be left unverified.
		return n.declared && !b.leftOut(n.Name) && (n.inFlight() || request.Action != "" && request.Node != n.Name && n.unverified() && n.configured() && b.outcome(n) == "")
	}) {
		// That is the way to give up on a node that will not come back.
		if request.Node == n.Name && request.Action == Replace {
			continue
		}
		s := b.finishStep(n)
		if request.Node == n.Name && n.record.Pending.Action == string(request.Action) {
			// The request is this very step, and must not be made twice.
			b.addPhase(phase{"finish", 1, []Step{s}})
			return true
		}
		steps = append(steps, s)
	}
	if len(steps) == 0 {
		return false
	}
	b.addPhase(phase{"finish", len(steps), steps})
	b.plan.Partial = true
	b.note("", "The rest is planned once that is done.")
	return true
}

// planUnfinished sees out what a request has left half way, and nothing else.
func (b *builder) planUnfinished() {
	var steps []Step
	for _, n := range b.where(func(n *node) bool { return n.record.Pending.Open() && n.configured() && b.failure(n) == "" }) {
		steps = append(steps, b.finishStep(n))
	}
	b.addPhase(phase{"finish", 1, steps})
}

// planRunning plans for a cluster whose etcd data exists: what was left
// unfinished, then its members, then its configs and versions.
func (b *builder) planRunning() {
	var joins joins
	first := b.resumeForming(&joins)
	outage := b.outage()
	if first == nil {
		b.block(outage)
	}

	var dead, live []Step
	if b.options.takesOn(AspectMembers) {
		if outage == nil {
			dead, live = b.planRemovals()
		}
		b.planJoins(&joins, first, len(dead) > 0)
	} else {
		b.blockUnjoined()
	}

	r := &rollout{builder: b, trackOf: map[string]*track{}, api: b.apiServer(), settled: len(dead)+len(live)+len(joins.members) == 0}
	var (
		resumed []Step
		free    bool
	)
	// In the middle of a rotation machines may come and go, which it may be waiting for.
	if b.block(b.unrotated()); b.unrotated() == nil {
		r.planConfigs(slices.Concat(joins.members, joins.others))
		if outage == nil {
			r.planVersions()
		}
		if outage == nil && b.options.takesOn(AspectKubernetes) {
			r.planManifests()
		}
		resumed, free = r.resume(slices.Concat(dead, live))
	}

	phases := append(r.resumePhases(resumed), []phase{{"remove-dead", 1, dead}}, joins.phases(), []phase{{"remove", 1, live}})
	if free {
		phases = append(phases, []phase{{"backup", 1, r.planSafetyBackup()}})
	}
	for _, p := range r.phases {
		if !free {
			p.steps = r.namedRepairs(p.steps)
		}
		phases = append(phases, []phase{p})
	}
	if free && b.unrotated() == nil && b.options.Only == nil {
		phases = append(phases, []phase{{"migrate", 1, b.planMigrations()}}, []phase{{"cni", 1, b.planCNIPack(false)}})
	}
	b.addPhases(phases, outage != nil && first == nil)
}

// addPhases leaves, without the lock, only what must work without it.
func (b *builder) addPhases(phases [][]phase, lockless bool) {
	for _, together := range phases {
		for i := range together {
			together[i].steps = slices.DeleteFunc(together[i].steps, func(s Step) bool { return lockless && s.Locking != LockIfReachable })
		}
		b.addPhase(together...)
	}
}

// outage returns why the cluster as a whole cannot be worked on.
func (v *view) outage() *Blocker {
	switch k := v.facts.Kubernetes; {
	case v.cluster.IsProvided() && !k.Reachable:
		return block(ReasonKubernetesUnavailable, "", "The control plane, which is %s, does not answer: %s.", v.cluster.Provider, k.Problem).fix("Check it, and the way to it.")
	case v.cluster.IsProvided():
		return nil
	case !v.etcd.hasQuorum():
		return v.noQuorum()
	case v.alarm() != nil:
		return v.alarm()
	case !k.Reachable && v.HasSecrets():
		return block(ReasonKubernetesUnavailable, "", "The Kubernetes API does not answer, so the cluster's lock and journal are out of reach: %s.", k.Problem).
			fix("Wait for it, or repair a control plane by naming it with --node.")
	}
	return nil
}
