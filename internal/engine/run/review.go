package run

import (
	"context"
	"errors"

	"lemnos.dev/lemnos/internal/engine/journal"
	"lemnos.dev/lemnos/internal/engine/plan"
)

// Review is all that one look shows an operator.
type Review struct {
	Plan    *plan.Plan
	Status  *plan.Status
	Drifts  []plan.Drift
	Journal journal.Journal
	// Shared is set if the cluster's own journal could be read.
	Shared bool
}

// Review plans and judges from one look, and changes no machine. With record, it
// also claims the cluster, adopts one that needs no step, and brings the front
// end's copy of the journal up to date.
func (r *Runner) Review(ctx context.Context, record bool) (Review, error) {
	f, j, err := r.Look(ctx)
	if err != nil {
		return Review{}, err
	}
	review := Review{Plan: r.Planner.Make(f, j), Status: r.Planner.Status(f, j), Drifts: r.Planner.Drifts(f, j), Shared: f.Kubernetes.Reachable}

	switch claim, refusal := r.Planner.Claim(review.Plan, j); {
	case refusal != nil:
		review.Plan.Steps, review.Plan.Blockers = nil, []plan.Blocker{*refusal}
	case record && len(review.Plan.Steps) == 0:
		err = errors.Join(r.note(ctx, f, claim), r.note(ctx, f, r.Planner.Adopt(f, j)))
	case record:
		err = r.note(ctx, f, claim)
	}
	if record && err == nil {
		err = r.Journal.Update(ctx, false, func(*journal.Journal) {})
	}
	review.Journal = r.Journal.Current()
	return review, err
}

// Preview is what the parts of a request would do, one after the other.
type Preview struct {
	// Plan has the steps, blockers and notes of them all.
	Plan    *plan.Plan
	Basis   string
	Status  *plan.Status
	Journal journal.Journal
}

// Preview plans each part of a request from one look. It writes nothing.
func (r *Runner) Preview(ctx context.Context, parts []plan.Options) (Preview, error) {
	f, j, err := r.look(ctx)
	if err != nil {
		return Preview{}, err
	}
	var all *plan.Plan
	for _, part := range parts {
		planner := r.Planner.With(part)
		if err := planner.CheckOptions(j); err != nil {
			return Preview{}, err
		}
		p := planner.Make(f, j)
		if _, refusal := planner.Claim(p, j); refusal != nil {
			p.Steps, p.Blockers = nil, []plan.Blocker{*refusal}
		}
		all = all.Then(p)
	}
	return Preview{Plan: all, Basis: r.Planner.Basis(f, j, all.Steps), Status: r.Planner.Status(f, j), Journal: j}, nil
}
