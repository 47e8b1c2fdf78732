package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"lemnos.dev/lemnos/internal/engine/call"
	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/journal"
	"lemnos.dev/lemnos/internal/engine/plan"
)

// The pace of a step.
const (
	// The planner asks for a call until it sees the effect. These are how long
	// the effect gets to show, by what came of the call, before it is repeated.
	afterAccepted = time.Minute
	afterUnknown  = 10 * time.Second
	afterNotNow   = 3 * time.Second

	// maxSends bounds the repeats of a call that may have arrived.
	maxSends = 3
)

// stepper is the state of one step in one run.
type stepper struct {
	*attempt

	step   plan.Step
	memory plan.Attempt
	calls  map[string]*history
	// text is the latest progress, and since is when the latest call was made.
	text  string
	since time.Time
	// waited is the time since the latest call that counts against the timeout.
	waited time.Duration
	// begun is set once some run has made a call for the step.
	begun, done bool
}

// history is what came of the repeats of one call.
type history struct {
	sends     int
	notBefore time.Time
	err       error
}

func (a *attempt) step(ctx context.Context, step plan.Step, canYield bool) error {
	now := a.Clock.Now()
	s := &stepper{attempt: a, step: step, memory: plan.Attempt{CanYield: canYield}, since: now, calls: map[string]*history{}}

	// A killed run's call may still be on its way.
	pending := a.Journal.Current().Machines[step.Node].Pending
	if s.begun = step.Resumed || pending.Step == step.ID; pending.Open() {
		age := min(max(now.Sub(pending.Sent), 0), afterUnknown)
		s.calls[pending.Call] = &history{notBefore: now.Add(afterUnknown - age)}
	}

	var move plan.Move
	for {
		f := a.Observer.Observe(ctx, a.Planner.StepScope(step, a.Journal.Current(), s.memory))
		if ctx.Err() != nil {
			return s.stopped(ctx, move)
		}
		if !s.begun && a.options.MayBegin != nil && !a.options.MayBegin() {
			return ErrPaused
		}
		last := move
		move = a.Planner.Next(step, f, a.Journal.Current(), s.memory)
		if s.memory = move.Attempt; move.Done && step.ID == a.concluding && a.options.Fulfilled != nil {
			move.Record = both(move.Record, a.options.Fulfilled)
		}

		again, err := s.advance(ctx, f, move)
		if ctx.Err() != nil && (errors.Is(err, ctx.Err()) || errors.Is(err, context.Cause(ctx))) {
			return s.stopped(ctx, last)
		}
		if s.done || err != nil {
			return err
		}
		if again {
			continue
		}
		if sleep(ctx, a.Clock, max(move.Rest, pause(a.Clock.Now().Sub(s.since)))) != nil {
			return s.stopped(ctx, move)
		}
		if !move.Patient {
			s.waited += a.Clock.Now().Sub(f.Time)
		}
		if s.waited > step.Timeout() {
			return s.giveUp(ctx, f, "after %s it was still %s", step.Timeout(), s.text)
		}
	}
}

func both(first, second func(*journal.Journal)) func(*journal.Journal) {
	return func(j *journal.Journal) {
		if first != nil {
			first(j)
		}
		second(j)
	}
}

// pause returns how long to wait before the next look: a second at first,
// two while a reboot is likely to end, and more once it is overdue.
func pause(waited time.Duration) time.Duration {
	return min(max(min(waited/2, 2*time.Second), waited/60, time.Second), 30*time.Second)
}

func (s *stepper) giveUp(ctx context.Context, f *facts.Facts, format string, args ...any) error {
	_, err := s.advance(ctx, f, plan.GiveUp(s.step, s.Journal.Current(), fmt.Sprintf(format, args...)))
	return err
}

// advance makes a move, and reports whether to look again without a pause.
func (s *stepper) advance(ctx context.Context, f *facts.Facts, move plan.Move) (again bool, err error) {
	if move.Call != nil {
		return s.send(ctx, f, move)
	}
	if move.Lock {
		if ok, err := s.secure(ctx, f); !ok {
			return false, err
		}
	}
	if err := s.note(ctx, f, move.Record); err != nil {
		return false, err
	}
	if move.Unlock {
		s.guard.release(ctx)
	}
	switch {
	case move.Blocker != nil:
		return false, move.Blocker
	case move.Yield:
		return false, errYield
	case move.Done:
		s.done = true
		s.report(s.step, Done, move.Text)
	case !move.Again:
		s.say(move.Text)
	}
	return move.Again, nil
}

// send makes a move's call if it is due, the lock is ours and the journal has it.
func (s *stepper) send(ctx context.Context, f *facts.Facts, move plan.Move) (again bool, err error) {
	name := move.Call.Name()
	if s.calls[name] == nil {
		s.calls[name] = &history{}
	}
	h := s.calls[name]
	switch {
	case s.Clock.Now().Before(h.notBefore):
		return false, nil
	case h.sends == maxSends && h.err == nil:
		return false, s.giveUp(ctx, f, "%s was accepted %d times, to no effect", name, maxSends)
	case h.sends == maxSends:
		return false, s.giveUp(ctx, f, "%s failed %d times (%v)", name, maxSends, h.err)
	}
	if ok, err := s.secure(ctx, f); !ok {
		return false, err
	}

	before := s.Journal.Current()
	if move.Record != nil {
		// From the journal to the reply there is no safe point.
		ctx = context.WithoutCancel(ctx)
		if ok, err := s.journal(ctx, f, move); !ok {
			return false, err
		}
	}
	if !errors.Is(h.err, call.ErrNotNow) || move.Obstacle != nil {
		s.say(move.Text)
	}

	s.begun = true
	if h.err = s.Caller.Do(ctx, move.Call); errors.Is(h.err, call.ErrRejected) {
		err := fmt.Errorf("%s was %w", name, h.err)
		if _, config := move.Call.(call.ApplyConfig); config {
			err = BadConfigError{err}
		}
		if move.Record != nil {
			err = errors.Join(err, s.note(ctx, f, restore(before, s.step.Node)))
		}
		return false, err
	}
	s.pace(h, move)
	return h.err == nil, nil
}

// journal stores what guards a call. It returns false, and no error, if the
// step should look again instead.
func (s *stepper) journal(ctx context.Context, f *facts.Facts, move plan.Move) (bool, error) {
	err := s.Journal.Update(ctx, f.Writable(), move.Record)
	if err == nil && !f.Writable() {
		err = journal.ErrNotShared
	}
	if !errors.Is(err, journal.ErrNotShared) {
		return err == nil, err
	}
	// Another front end must be able to find out about a disruptive call.
	if s.step.Locking == plan.LockAlways {
		s.say("waiting to write the journal: " + err.Error())
		return false, nil
	}
	return true, nil
}

// restore returns the record that undoes a node's entry for a call that changed nothing.
func restore(before journal.Journal, node string) func(*journal.Journal) {
	return func(j *journal.Journal) {
		if record, owned := before.Machines[node]; owned {
			j.Edit(node, func(m *journal.Machine) { *m = record })
		} else if j.Machines[node].Joined {
			j.Edit(node, func(m *journal.Machine) { m.Pending, m.Staged = journal.Pending{}, "" })
		} else {
			delete(j.Machines, node)
		}
	}
}

// pace decides when a call may be repeated.
func (s *stepper) pace(h *history, move plan.Move) {
	now, name := s.Clock.Now(), move.Call.Name()
	if errors.Is(h.err, call.ErrNotNow) {
		h.notBefore = now.Add(afterNotNow)
		if move.Obstacle == nil {
			s.say(fmt.Sprintf("waiting: %s was %v", name, h.err))
		}
		return
	}

	if !slices.Contains(s.memory.Accepted, name) {
		s.since, s.waited = now, 0
	}
	switch _, repeatable := move.Call.(call.Kubernetes); {
	case h.err != nil:
		h.sends, h.notBefore = h.sends+1, now.Add(afterUnknown)
		s.say(fmt.Sprintf("waiting to see whether %s arrived (%v)", name, h.err))
		return
	case repeatable:
		h.notBefore = now.Add(afterNotNow)
	default:
		h.sends, h.notBefore = h.sends+1, now.Add(afterAccepted)
	}
	s.memory.Accepted = append(s.memory.Accepted, name)
}

// secure confirms the lock for a call. It returns false, and no error, if the
// step should look again instead.
func (s *stepper) secure(ctx context.Context, f *facts.Facts) (bool, error) {
	optional := s.step.Locking == plan.LockIfReachable
	if s.step.Locking == plan.LockNever || optional && !f.Writable() {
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

// stopped returns why a step ends with its run's context.
func (s *stepper) stopped(ctx context.Context, last plan.Move) error {
	switch {
	case last.Obstacle != nil && errors.Is(ctx.Err(), context.DeadlineExceeded):
		return last.Obstacle
	case s.text == "":
		return context.Cause(ctx)
	}
	return fmt.Errorf("%w while %s", context.Cause(ctx), s.text)
}
