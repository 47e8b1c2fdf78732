package engine

import (
	"context"

	"lemnos.dev/lemnos/internal/engine/journal"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/pack/install"
)

// maxUnderway bounds the further looks of one Overview, and maxLooks those for one step.
const maxUnderway, maxLooks = 10, 4

// Overview is all that an onlooker can know of a cluster.
type Overview struct {
	Status *plan.Status
	Plan   *plan.Plan
	Etcd   *plan.EtcdReport
	// Underway says, by ID, what each step that some run has begun does next, or waits for.
	Underway map[string]string
}

// Overview writes nothing, and takes no lock, so it can watch another's run.
func (e *Engine) Overview(ctx context.Context) (*Overview, error) {
	f, j, err := e.Look(ctx)
	if err != nil {
		return nil, err
	}
	o := &Overview{e.Planner.Status(f, j), e.Planner.Make(f, j), e.Planner.EtcdReport(f, j), map[string]string{}}
	for _, s := range o.Plan.Steps {
		if s.Resumed && len(o.Underway) < maxUnderway {
			o.Underway[s.ID] = e.nextOf(ctx, s, j)
		}
	}
	return o, nil
}

// nextOf asks for a step's next move, and does not make it.
func (e *Engine) nextOf(ctx context.Context, s plan.Step, j journal.Journal) string {
	move := plan.Move{Again: true}
	for looks := 0; move.Again && looks < maxLooks; looks++ {
		f := e.Observer.Observe(ctx, e.Planner.StepScope(s, j, move.Attempt))
		move = e.Planner.Next(s, f, j, move.Attempt)
	}
	if move.Blocker != nil {
		return move.Blocker.Detail
	}
	return move.Text
}

// Packs returns the cluster as the installer of packs needs it.
func (e *Engine) Packs() install.Cluster { return e.kubernetes.Packs() }
