package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"lemnos.dev/lemnos/internal/engine/plan"
)

// errYield ends a step that wants to go later.
var errYield = errors.New("yield")

// schedule knows which steps of a plan may start.
type schedule struct {
	queue  []plan.Step
	groups map[string]plan.Group
	// left and busy count each group's unfinished and running steps.
	left, busy    map[string]int
	done, yielded map[string]bool
}

func newSchedule(p *plan.Plan) *schedule {
	s := &schedule{
		queue: slices.Clone(p.Steps), groups: map[string]plan.Group{},
		left: map[string]int{}, busy: map[string]int{}, done: map[string]bool{}, yielded: map[string]bool{},
	}
	for _, g := range p.Groups {
		s.groups[g.Name] = g
	}
	for _, step := range p.Steps {
		s.left[step.Group]++
	}
	return s
}

// take returns the steps that may start now. A place that frees up is filled
// at once, so a slow node holds up only itself.
func (s *schedule) take() (steps []plan.Step) {
	s.queue = slices.DeleteFunc(s.queue, func(step plan.Step) bool {
		g := s.groups[step.Group]
		if s.busy[g.Name] >= g.Limit ||
			slices.ContainsFunc(g.After, func(name string) bool { return s.left[name] > 0 }) ||
			slices.ContainsFunc(step.After, func(id string) bool { return !s.done[id] }) {
			return false
		}
		s.busy[g.Name]++
		steps = append(steps, step)
		return true
	})
	return steps
}

// execute runs each step as soon as it may. After a failure it starts no
// more, and lets those under way finish.
func (a *attempt) execute(ctx context.Context, p *plan.Plan) error {
	type outcome struct {
		step plan.Step
		err  error
	}
	var (
		s        = newSchedule(p)
		outcomes = make(chan outcome)
		running  int
		failures []error
		paused   bool
	)
	for _, step := range p.Steps {
		a.report(step, Queued, "")
	}

	for {
		if len(failures) == 0 && !paused && ctx.Err() == nil {
			for _, step := range s.take() {
				running++
				canYield := !s.yielded[step.ID] && s.left[step.Group] > s.busy[step.Group]
				// Steps start a moment apart, so that they reach the journal in the plan's order.
				start := a.Clock.After(time.Duration(running) * time.Microsecond)
				go func() {
					<-start
					outcomes <- outcome{step, a.step(ctx, step, canYield)}
				}()
			}
		}
		if running == 0 {
			break
		}

		o := <-outcomes
		s.busy[o.step.Group]--
		running--
		switch {
		case o.err == nil:
			s.done[o.step.ID] = true
			s.left[o.step.Group]--
			a.result.Done = append(a.result.Done, o.step)
		case errors.Is(o.err, errYield):
			s.yielded[o.step.ID], s.queue = true, append(s.queue, o.step)
		case errors.Is(o.err, ErrPaused):
			paused = true
		default:
			a.report(o.step, Failed, o.err.Error())
			failures = append(failures, fmt.Errorf("%s: %w", strings.TrimSpace(string(o.step.Action)+" "+o.step.Node), o.err))
		}
	}

	switch {
	case len(failures) > 0:
		return errors.Join(failures...)
	case paused:
		return ErrPaused
	case len(s.queue) > 0 && ctx.Err() != nil:
		return context.Cause(ctx)
	case len(s.queue) > 0:
		return fmt.Errorf("step %s waits for one that is not in the plan", s.queue[0].ID)
	}
	return nil
}

// Split parts an error of Apply into the blockers that steps ran into, and the rest.
func Split(err error) (blockers []plan.Blocker, rest error) {
	if several, ok := err.(interface{ Unwrap() []error }); ok && errors.As(err, new(*plan.Blocker)) {
		for _, one := range several.Unwrap() {
			b, other := Split(one)
			blockers, rest = append(blockers, b...), errors.Join(rest, other)
		}
		return blockers, rest
	}
	if b, ok := errors.AsType[*plan.Blocker](err); ok {
		return []plan.Blocker{*b}, nil
	}
	return nil, err
}
