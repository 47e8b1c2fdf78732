package run

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"lemnos.dev/lemnos/internal/engine/plan"
)

// execute runs each step as soon as those before it are done and its group has
// room. After a failure it starts no more, and lets those under way finish.
func (a *attempt) execute(ctx context.Context, p *plan.Plan) error {
	type outcome struct {
		step plan.Step
		err  error
	}
	var (
		queue    = slices.Clone(p.Steps)
		outcomes = make(chan outcome)
		done     = map[string]bool{}
		busy     = map[string]int{}
		running  int
		failures []error
	)
	for _, s := range queue {
		a.report(s, Queued, "")
	}

	for {
		queue = slices.DeleteFunc(queue, func(s plan.Step) bool {
			if len(failures) > 0 || ctx.Err() != nil || busy[s.Group] >= p.Groups[s.Group] ||
				slices.ContainsFunc(s.After, func(id string) bool { return !done[id] }) {
				return false
			}
			busy[s.Group]++
			running++
			go func() { outcomes <- outcome{s, a.step(ctx, s)} }()
			return true
		})
		if running == 0 {
			break
		}

		o := <-outcomes
		busy[o.step.Group]--
		running--
		if o.err == nil {
			done[o.step.ID] = true
			a.result.Done = append(a.result.Done, o.step)
			continue
		}
		a.report(o.step, Failed, o.err.Error())
		failures = append(failures, fmt.Errorf("%s %s: %w", o.step.Action, o.step.Node, o.err))
	}

	switch {
	case len(failures) > 0:
		return errors.Join(failures...)
	case len(queue) > 0 && ctx.Err() != nil:
		return context.Cause(ctx)
	case len(queue) > 0:
		return fmt.Errorf("step %s waits for one that is not in the plan", queue[0].ID)
	}
	return nil
}
