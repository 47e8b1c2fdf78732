package run

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"lemnos.dev/lemnos/internal/engine/plan"
)

const (
	renewEvery = 4 * time.Second
	lockPoll   = time.Second
)

// Lock admits one disruptive run at a time to a cluster. It frees itself some
// time after the last Hold, which must be longer than three renewals.
type Lock interface {
	// Hold takes the lock, or confirms and extends it. It fails with a
	// *HeldError or ErrLockLost; any other error means that the lock is out of
	// reach. It is safe to retry.
	Hold(ctx context.Context) error
	// Release frees the lock if this run holds it.
	Release(ctx context.Context) error
}

// HeldError means that another run holds a lock.
type HeldError struct{ Holder string }

func (e *HeldError) Error() string { return "another run holds the lock (" + e.Holder + ")" }

// Blocker reports the error as what is in the way of a run.
func (e *HeldError) Blocker() *plan.Blocker {
	return &plan.Blocker{
		Reason: plan.ReasonLocked,
		Detail: fmt.Sprintf("Another run is working on this cluster: %s.", e.Holder),
		Fix:    "Wait for it to end. The lock of a run that was killed frees itself within seconds.",
	}
}

// ErrLockLost means that another run took the lock while this one could not renew it.
var ErrLockLost = errors.New("another run has taken over the lock")

var errLockUnreachable = errors.New("the lock is out of reach")

// guard keeps a lock alive from its first use to the end of a run.
type guard struct {
	lock  Lock
	clock Clock

	mu      sync.Mutex
	stop    context.CancelFunc // set while the lock is held
	renewer sync.WaitGroup
	loss    error
}

func newGuard(lock Lock, clock Clock) *guard { return &guard{lock: lock, clock: clock} }

func (g *guard) holds() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.stop != nil
}

// lost returns ErrLockLost once the lock has been seen in other hands.
func (g *guard) lost() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.loss
}

func (g *guard) hold(ctx context.Context) error {
	err := g.lock.Hold(ctx)

	g.mu.Lock()
	defer g.mu.Unlock()
	if errors.Is(err, ErrLockLost) {
		g.loss = ErrLockLost
	}
	if err == nil && g.stop == nil {
		// Renewal outlives a cancelled run, which may still be making a call.
		ctx, g.stop = context.WithCancel(context.WithoutCancel(ctx))
		g.renewer.Go(func() {
			for sleep(ctx, g.clock, renewEvery) == nil && g.lost() == nil {
				// A failed renewal is the next Hold's to report.
				_ = g.hold(ctx)
			}
		})
	}
	return err
}

// release frees the lock. One that cannot be reached frees itself.
func (g *guard) release(ctx context.Context) {
	if !g.holds() {
		return
	}
	g.stop()
	g.renewer.Wait()
	_ = g.lock.Release(context.WithoutCancel(ctx))

	g.mu.Lock()
	defer g.mu.Unlock()
	g.stop = nil
}

// lock takes or confirms the lock, waiting a while for another run to end.
func (a *attempt) lock(ctx context.Context, s plan.Step) error {
	deadline := a.Clock.Now().Add(a.options.LockWait)
	for told := false; ; told = true {
		err := a.guard.hold(ctx)
		held, other := errors.AsType[*HeldError](err)
		switch {
		case err == nil || errors.Is(err, ErrLockLost):
			return err
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case !other:
			return fmt.Errorf("%w: %w", errLockUnreachable, err)
		case !a.Clock.Now().Before(deadline):
			return held.Blocker()
		case !told:
			a.report(s, Running, "waiting: "+held.Error())
		}
		if err := sleep(ctx, a.Clock, lockPoll); err != nil {
			return err
		}
	}
}
