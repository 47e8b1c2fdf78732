package run

import (
	"context"
	"errors"
	"fmt"
	"time"

	"lemnos.dev/lemnos/internal/engine/call"
	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/journal"
	"lemnos.dev/lemnos/internal/engine/plan"
)

// The pace of a step.
const (
	// A wait is looked at again after a tenth of its length so far, within these bounds.
	minPoll = 250 * time.Millisecond
	maxPoll = 3 * time.Second

	// The planner asks for a call until it sees the effect. These are how long
	// the effect gets to show, by what came of the call, before it is repeated.
	afterAccepted = time.Minute
	afterUnknown  = 10 * time.Second
	afterNotNow   = 2 * time.Second

	// maxSends bounds the repeats of a call that may have arrived.
	maxSends = 3
)

// stepper is the state of one step in one run.
type stepper struct {
	*attempt

	step  plan.Step
	began time.Time
	// text is the latest progress, and since is when the latest call was made.
	text  string
	since time.Time
	calls map[string]*history
}

// history is what came of the repeats of one call.
type history struct {
	sends     int
	notBefore time.Time
	err       error
}

func (a *attempt) step(ctx context.Context, step plan.Step) error {
	now := a.Clock.Now()
	s := &stepper{attempt: a, step: step, began: now, since: now, calls: map[string]*history{}}

	// A killed run's call may still be on its way.
	if pending := a.Journal.Current().Machines[step.Node].Pending; pending.Open() {
		age := min(max(now.Sub(pending.Sent), 0), afterUnknown)
		s.calls[pending.Call] = &history{notBefore: now.Add(afterUnknown - age)}
	}

	for {
		f := a.Observer.Observe(ctx, a.Planner.StepScope(step, a.Journal.Current()))
		if ctx.Err() != nil {
			return s.stopped(context.Cause(ctx))
		}
		if done, err := s.advance(ctx, f); done || err != nil {
			return err
		}

		waited := a.Clock.Now().Sub(s.since)
		if waited > step.Timeout() {
			return s.fail(ctx, f, fmt.Errorf("gave up after %s %s", step.Timeout(), s.text))
		}
		if err := sleep(ctx, a.Clock, min(max(waited/10, minPoll), maxPoll)); err != nil {
			return s.stopped(err)
		}
	}
}

// advance makes the planner's next move.
func (s *stepper) advance(ctx context.Context, f *facts.Facts) (done bool, err error) {
	move := s.Planner.Next(s.step, f, s.Journal.Current(), s.began)
	switch {
	case move.Blocker != nil:
		return false, move.Blocker
	case move.Call != nil:
		return false, s.send(ctx, f, move)
	case move.Record != nil:
		if err := s.note(ctx, f, move.Record); err != nil {
			return false, err
		}
	}
	if move.Done {
		s.report(s.step, Done, move.Text)
	} else {
		s.say(move.Text)
	}
	return move.Done, nil
}

// send makes a move's call if it is due, the lock is ours and the journal has it.
func (s *stepper) send(ctx context.Context, f *facts.Facts, move plan.Move) error {
	h := s.calls[move.Call.Name()]
	if h == nil {
		h = &history{}
		s.calls[move.Call.Name()] = h
	}
	switch {
	case s.Clock.Now().Before(h.notBefore):
		if h.err == nil {
			s.say("waiting for the last call to take effect")
		}
		return nil
	case h.sends == maxSends && h.err == nil:
		return s.fail(ctx, f, fmt.Errorf("%s was accepted %d times, to no effect", move.Call.Name(), maxSends))
	case h.sends == maxSends:
		return s.fail(ctx, f, fmt.Errorf("%s failed %d times: %w", move.Call.Name(), maxSends, h.err))
	}

	if ok, err := s.secure(ctx, f); !ok {
		return err
	}

	// From the journal to the reply there is no safe point.
	ctx = context.WithoutCancel(ctx)
	before, owned := s.Journal.Current().Machines[s.step.Node]
	err := s.Journal.Update(ctx, f.Kubernetes.Reachable, move.Record)
	if errors.Is(err, journal.ErrNotShared) && s.step.Locking == plan.LockAlways {
		s.say("waiting to write the journal: " + err.Error())
		return nil
	} else if err != nil && !errors.Is(err, journal.ErrNotShared) {
		return err
	}

	s.say(move.Text)
	h.err = s.Caller.Do(ctx, move.Call)
	now := s.Clock.Now()
	switch {
	case errors.Is(h.err, call.ErrRejected):
		// Nothing changed, so nothing is in flight.
		return errors.Join(fmt.Errorf("%s was %w", move.Call.Name(), h.err), s.note(ctx, f, func(j *journal.Journal) {
			if j.Edit(s.step.Node, func(record *journal.Machine) { *record = before }); !owned {
				delete(j.Machines, s.step.Node)
			}
		}))
	case errors.Is(h.err, call.ErrNotNow):
		h.notBefore = now.Add(afterNotNow)
		s.say(fmt.Sprintf("waiting: %s was %v", move.Call.Name(), h.err))
	case h.err != nil:
		h.sends, h.notBefore, s.since = h.sends+1, now.Add(afterUnknown), now
		s.say(fmt.Sprintf("waiting to see whether %s arrived (%v)", move.Call.Name(), h.err))
	default:
		h.sends, h.notBefore, s.since = h.sends+1, now.Add(afterAccepted), now
	}
	return nil
}

// secure confirms the lock for a call. It returns false, and no error, if the
// step should look again instead.
func (s *stepper) secure(ctx context.Context, f *facts.Facts) (bool, error) {
	optional := s.step.Locking == plan.LockIfReachable
	if s.step.Locking == plan.LockNever || optional && !f.Kubernetes.Reachable {
		return true, s.guard.lost()
	}

	held := s.guard.holds()
	switch err := s.lock(ctx, s.step); {
	case errors.Is(err, errLockUnreachable):
		s.say("waiting for the Kubernetes API, to confirm the lock")
		return false, nil
	case err != nil:
		return false, err
	case held:
		return true, nil
	}
	// What was seen before the lock was ours may be another run's half-done work.
	if err := s.Journal.Load(ctx, true); !errors.Is(err, journal.ErrNotShared) {
		return false, err
	}
	return false, nil
}

func (s *stepper) say(text string) {
	if text != s.text {
		s.text = text
		s.report(s.step, Running, text)
	}
}

func (s *stepper) fail(ctx context.Context, f *facts.Facts, cause error) error {
	return errors.Join(cause, s.note(ctx, f, plan.Failed(s.step, cause.Error())))
}

func (s *stepper) stopped(cause error) error {
	if s.text == "" {
		return cause
	}
	return fmt.Errorf("%w while %s", cause, s.text)
}
