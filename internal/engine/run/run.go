// Package run carries out plans. It decides nothing about a cluster: for each
// step it looks, asks the planner for the next move, journals it, makes the
// call, and looks again, until the planner says that the step is done.
//
// A run can be killed anywhere. Cancelling its context is gentler: a call that
// has been journalled is still made, and the lock is given back.
package run

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"lemnos.dev/lemnos/internal/engine/call"
	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/journal"
	"lemnos.dev/lemnos/internal/engine/plan"
)

// maxRounds bounds how often a run plans again and finds more to do.
const maxRounds = 10

// ErrDeclined means that consent to a plan was refused.
var ErrDeclined = errors.New("the plan was not approved")

// ErrPaused means that Options.MayBegin has held a step back, and that every step
// which had begun is done.
var ErrPaused = errors.New("no further step may begin")

// BadConfigError means that a machine has refused a config, as it would again.
type BadConfigError struct{ error }

func (e BadConfigError) Unwrap() error { return e.error }

// Observer gathers facts, within deadlines of its own.
type Observer interface {
	Observe(ctx context.Context, scope facts.Scope) *facts.Facts
}

// Caller makes one write, within a deadline of its own. Its errors are those
// of package call.
type Caller interface {
	Do(ctx context.Context, c call.Call) error
}

// Clock tells the time and lets it pass.
type Clock interface {
	Now() time.Time
	After(d time.Duration) <-chan time.Time
}

// Runner works on one cluster.
type Runner struct {
	Planner  *plan.Planner
	Observer Observer
	Caller   Caller
	Journal  *journal.Book
	Lock     Lock
	Clock    Clock
}

// Options are a front end's part in a run.
type Options struct {
	// Approve is asked before the first step, and again if planning anew turns
	// up a step that it has not seen.
	Approve func(*plan.Plan) (bool, error)
	// Progress is told of each change in a step. It is called from several
	// goroutines, and must not block for long.
	Progress func(Event)
	// LockWait is how long to wait for another run's lock.
	LockWait time.Duration
	// Digest, if set, is that of the only plan that the run may begin with.
	Digest string
	// MayBegin, if set, is asked until a step has made its first call. It is called
	// from several goroutines.
	MayBegin func() bool
	// Fulfilled, if set, is stored in one write with the end of a request's concluding step.
	Fulfilled func(*journal.Journal)
}

// Result is how a run ended.
type Result struct {
	// Done holds the steps that were completed, in order.
	Done []plan.Step
	// Plan is the latest plan.
	Plan *plan.Plan
}

// Look observes the whole cluster and loads its journal. It writes nothing.
func (r *Runner) Look(ctx context.Context) (*facts.Facts, journal.Journal, error) {
	f, j, err := r.look(ctx)
	if err != nil {
		return nil, j, err
	}
	return f, j, r.Planner.CheckOptions(j)
}

func (r *Runner) look(ctx context.Context) (*facts.Facts, journal.Journal, error) {
	if err := r.Journal.Load(ctx, false); err != nil {
		return nil, journal.Journal{}, err
	}
	scope := r.Planner.Scope(r.Journal.Current())
	f := r.Observer.Observe(ctx, scope)

	if f.Kubernetes.Reachable {
		if err := r.Journal.Load(ctx, true); errors.Is(err, journal.ErrNotShared) {
			f.Kubernetes = facts.Kubernetes{Problem: err.Error()}
		} else if err != nil {
			return nil, journal.Journal{}, err
		}
	}
	j := r.Journal.Current()

	// The cluster's journal may know of more than this front end's.
	if fuller := r.Planner.Scope(j); !slices.Equal(fuller.Addresses, scope.Addresses) || !maps.Equal(fuller.Synced, scope.Synced) {
		f = r.Observer.Observe(ctx, fuller)
	}

	if ctx.Err() != nil {
		return nil, journal.Journal{}, context.Cause(ctx)
	}
	return f, j, nil
}

// Apply plans and runs until nothing is left that can be done. Blockers in the
// plan are no error; one that a step runs into is returned as a *plan.Blocker.
func (r *Runner) Apply(ctx context.Context, options Options) (Result, error) {
	if !r.Planner.CanRun() {
		return Result{}, errors.New("changing a cluster takes its secrets, or admin credentials and a control plane that answers")
	}
	// A copy, since the planner of a request gives way to another.
	own := *r
	a := &attempt{Runner: &own, options: options, guard: newGuard(r.Lock, r.Clock)}
	defer a.guard.release(ctx)

	for range maxRounds {
		if finished, err := a.round(ctx); finished || err != nil {
			return a.result, err
		}
	}
	return a.result, fmt.Errorf("the cluster still differs from its spec after %d plans; something else keeps changing it", maxRounds)
}

// round plans once, and carries that plan out if it can.
func (a *attempt) round(ctx context.Context) (finished bool, err error) {
	look := a.Look
	if len(a.result.Done) > 0 {
		// The options may name a node that this run has removed.
		look = a.look
	}
	f, j, err := look(ctx)
	if err != nil {
		return false, err
	}
	p := a.Planner.Make(f, j)
	a.result.Plan = p
	claim, refusal := a.Planner.Claim(p, j)
	if refusal != nil {
		return false, refusal
	}

	if !a.approved.Covers(p) {
		if ok, err := a.options.Approve(p); err != nil {
			return false, err
		} else if !ok {
			return false, ErrDeclined
		}
		a.approved = *p
	}
	// Another run may have been at work until now, so plan again under the lock.
	if p.NeedsLock() && f.Writable() && !a.guard.holds() {
		if err := a.lock(ctx, plan.Step{}); !errors.Is(err, errLockUnreachable) {
			return false, err
		}
	}
	if want := a.options.Digest; want != "" && len(a.result.Done) == 0 && p.Digest != want {
		return false, plan.Outdated()
	}

	if err := errors.Join(a.note(ctx, f, claim), a.note(ctx, f, a.Planner.Adopt(f, j))); err != nil || len(p.Steps) == 0 {
		return true, err
	}
	if checks := a.Planner.Preflight(p, f, j); checks != nil {
		// Any other failure is left to the step, which looks before it acts.
		if err := a.Caller.Do(ctx, checks); errors.Is(err, call.ErrRejected) {
			return false, BadConfigError{fmt.Errorf("no config was changed, because one was %w", err)}
		}
	}
	a.concluding = a.Planner.Concluding(p)
	if err := a.execute(ctx, p); err != nil {
		return false, err
	}
	a.Planner = a.Planner.Following(p)
	return a.Planner == nil, nil
}

// attempt is the state of one call of Apply.
type attempt struct {
	*Runner

	options  Options
	guard    *guard
	result   Result
	approved plan.Plan
	// concluding is the ID of the step that fulfils the request.
	concluding string
}

// note stores a record that guards no call. It is enough that the front end
// has it, since the next write that reaches the cluster brings it along.
func (r *Runner) note(ctx context.Context, f *facts.Facts, record func(*journal.Journal)) error {
	if record == nil {
		return nil
	}
	err := r.Journal.Update(context.WithoutCancel(ctx), f.Writable(), record)
	if errors.Is(err, journal.ErrNotShared) {
		return nil
	}
	return err
}

func sleep(ctx context.Context, clock Clock, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-clock.After(d):
		return nil
	}
}
