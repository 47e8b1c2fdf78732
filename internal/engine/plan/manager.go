package plan

import (
	"slices"

	"lemnos.dev/lemnos/internal/engine/journal"
)

// Operator is a front end that keeps a cluster true without being asked.
type Operator struct {
	journal.Manager

	// Fresh is set until the cluster's journal has been seen with this ID. Only
	// then may it succeed another manager, so two can never take turns.
	Fresh bool
	// Insists lets it succeed any manager, with any spec. Otherwise it succeeds only
	// its namesake or the command line, and only with a spec that changes nothing.
	Insists bool
	// Awaited names the counted machines that have no place in the spec yet. They have not left it.
	Awaited []string
	// Leaving names the VMs that have. Any other that the spec lacks has joined since it was read.
	Leaving []string
	// Delegates is set if Cluster API makes, changes and removes the machines. The spec
	// then lists those that there are, and only requests and unfinished steps are planned.
	Delegates bool
}

func (p *Planner) delegates() bool { return p.operator != nil && p.operator.Delegates }

// takenOver is the manager after `--take-over`.
var takenOver = journal.Manager{ID: "command line"}

// Claim returns the record of who manages the cluster, which may be nil, or why
// this front end must change nothing. Reading, repairs that were asked for, and
// recovery are open to all.
func (p *Planner) Claim(planned *Plan, j journal.Journal) (func(*journal.Journal), *Blocker) {
	// With other secrets this may not be the cluster at all, and its plan has no step.
	mistaken := slices.ContainsFunc(planned.Blockers, func(b Blocker) bool { return b.Reason == ReasonOtherSecrets })
	if mistaken || p.requested || !slices.Contains([]Action{"", Rotate, Reset}, p.options.Request.Action) {
		return nil, nil
	}
	want, b := p.successor(p.changesNothing(planned, j), j.Manager)
	if b != nil || want == j.Manager || p.options.Request.Action == Reset && len(planned.Steps) == 0 {
		return nil, b
	}
	return func(latest *journal.Journal) {
		if latest.Manager == j.Manager {
			latest.Manager = want
		}
	}, nil
}

// changesNothing reports whether a spec is what the cluster has, as far as that answers.
func (p *Planner) changesNothing(planned *Plan, j journal.Journal) bool {
	isNew := func(name string) bool {
		_, owned := j.Machines[name]
		return !owned
	}
	return len(planned.Steps) == 0 && (p.operator == nil || !slices.ContainsFunc(p.operator.Awaited, isNew)) &&
		!slices.ContainsFunc(planned.Blockers, func(b Blocker) bool { return b.Reason != ReasonUnreachable || isNew(b.Node) })
}

func (p *Planner) successor(matches bool, current journal.Manager) (journal.Manager, *Blocker) {
	o := p.operator
	switch {
	case o == nil && current.Name == "":
		return current, nil
	// The operator would otherwise bring back each machine that a reset has wiped.
	case o == nil && (p.options.TakeOver || p.options.Request.Action == Reset):
		return takenOver, nil
	case o == nil:
		return current, block(ReasonManagedElsewhere, "", "The operator manages this cluster, as the TalosCluster %s.", current.Name).
			fix("Edit that object. To work from here instead, pass --take-over; the operator then stands back.")
	case current.ID == "" || current.ID == o.ID, o.Fresh && (o.Insists || matches && (current.Name == o.Name || current.Name == "")):
		return o.Manager, nil
	}
	who := "the command line"
	if current.Name != "" {
		who = "another TalosCluster, " + current.Name
	}
	return current, block(ReasonManagedElsewhere, "", "This cluster is managed from %s.", who).
		fix("To manage it from here, give the annotation lemnos.dev/take-over a new value.")
}
