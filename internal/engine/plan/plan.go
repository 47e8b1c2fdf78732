// Package plan makes every decision of the engine, and so holds every safety
// rule. It is pure: no client, clock or randomness.
//
// Make turns facts and the journal into steps and blockers. Next takes one
// step and fresh facts and says what to do now: call, wait, stop or nothing.
// Both go through the same gates, so a step is checked again just before each
// of its calls, and a step that is already done says so. That is why resuming
// an interrupted run is only planning again.
package plan

import "slices"

// Format is the version of a plan in JSON.
const Format = 1

// Plan is what it would take to make a cluster match its spec. It is plain
// data and holds no secret.
type Plan struct {
	Format  int    `json:"format"`
	Cluster string `json:"cluster"`
	// Digest changes when the steps do, or the facts that they rely on.
	Digest string `json:"digest"`
	// Steps are in an order in which they could run.
	Steps []Step `json:"steps"`
	// Blockers stand for what cannot be done. The steps are safe despite them.
	Blockers []Blocker `json:"blockers"`
	// Notes are worth knowing and block nothing.
	Notes []Note `json:"notes"`
	// Groups are in the order in which they run.
	Groups []Group `json:"groups"`
	// Partial is set when the plan only waits for a node that is down, and the
	// rest can be planned only afterwards.
	Partial bool `json:"partial,omitempty"`
	// Options are those that the plan was made with.
	Options Options    `json:"options,omitzero"`
	Etcd    EtcdStatus `json:"etcd"`
	Totals  Totals     `json:"totals"`
}

// Note is a remark about a node, or about the cluster if Node is empty.
type Note struct {
	Node string `json:"node,omitempty"`
	Text string `json:"text"`
}

// Totals counts a plan's steps by cost, and its blockers.
type Totals struct {
	Steps    int `json:"steps"`
	Restarts int `json:"restarts"`
	Reboots  int `json:"reboots"`
	DataLoss int `json:"dataLoss"`
	Blockers int `json:"blockers"`
}

// Covers reports whether consent to p extends to all of other: it asks for
// nothing new, though some of p may have been done in the meantime.
func (p *Plan) Covers(other *Plan) bool {
	agreed := make(map[string]Step, len(p.Steps))
	for _, s := range p.Steps {
		agreed[s.ID] = s
	}
	return !slices.ContainsFunc(other.Steps, func(s Step) bool {
		was, ok := agreed[s.ID]
		return !ok || !s.within(was)
	})
}

// Then returns a plan for review that holds the steps of two. The first may be nil.
func (p *Plan) Then(next *Plan) *Plan {
	if p == nil {
		return next
	}
	both := *p
	both.Steps, both.Blockers = slices.Concat(p.Steps, next.Steps), slices.Concat(p.Blockers, next.Blockers)
	both.Partial, both.Totals = p.Partial || next.Partial, both.count()
	return &both
}

// NeedsLock reports whether any step takes the cluster's lock.
func (p *Plan) NeedsLock() bool {
	return slices.ContainsFunc(p.Steps, func(s Step) bool { return s.Locking != LockNever })
}

func (p *Plan) count() Totals {
	totals := Totals{Steps: len(p.Steps), Blockers: len(p.Blockers)}
	for _, s := range p.Steps {
		switch s.Cost {
		case CostRestart:
			totals.Restarts++
		case CostReboot:
			totals.Reboots++
		case CostDataLoss:
			totals.DataLoss++
		case CostNone:
		}
	}
	return totals
}
