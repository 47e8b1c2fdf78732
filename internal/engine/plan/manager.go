package plan

import (
	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/journal"
)

// Operator is a front end that keeps a cluster true without being asked.
type Operator struct {
	journal.Manager

	// Fresh is set until the cluster's journal has been seen with this ID. Only
	// then may it succeed another manager, so two can never take turns.
	Fresh bool
	// Insists lets it succeed an operator's object of another name too.
	Insists bool
}

// takenOver is the manager after `--take-over`.
var takenOver = journal.Manager{ID: "command line"}

// Claim returns the record of who manages the cluster, which may be nil, or why
// this front end must change nothing. Reading, repairs that were asked for, and
// recovery are open to all.
func (p *Planner) Claim(f *facts.Facts, j journal.Journal) (func(*journal.Journal), *Blocker) {
	if action := p.options.Request.Action; p.requested || action != "" && action != Rotate {
		return nil, nil
	}
	want, b := p.successor(j.Manager)
	if b != nil || want == j.Manager || len(p.view(f, j, p.names(j, false)).standstill()) > 0 {
		return nil, b
	}
	return func(latest *journal.Journal) {
		if latest.Manager == j.Manager {
			latest.Manager = want
		}
	}, nil
}

func (p *Planner) successor(current journal.Manager) (journal.Manager, *Blocker) {
	o := p.operator
	switch {
	case o == nil && current.Name == "":
		return current, nil
	case o == nil && p.options.TakeOver:
		return takenOver, nil
	case o == nil:
		return current, block(ReasonManagedElsewhere, "", "The operator manages this cluster, as the TalosCluster %s.", current.Name).
			fix("Edit that object. To work from here instead, pass --take-over; the operator then stands back.")
	case current.ID == "" || current.ID == o.ID, o.Fresh && (o.Insists || current.Name == o.Name || current.Name == ""):
		return o.Manager, nil
	}
	who := "the command line"
	if current.Name != "" {
		who = "another TalosCluster, " + current.Name
	}
	return current, block(ReasonManagedElsewhere, "", "This cluster is managed from %s.", who).
		fix("To manage it from here, give the annotation lemnos.dev/take-over a new value.")
}

// Release returns the record by which an operator lets go of a cluster.
func (p *Planner) Release() func(*journal.Journal) {
	return func(j *journal.Journal) {
		if p.operator != nil && j.Manager == p.operator.Manager {
			j.Manager = journal.Manager{}
		}
	}
}
