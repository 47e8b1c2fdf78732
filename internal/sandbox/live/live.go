// Package live holds values that goroutines follow instead of polling.
//
// It waits only on channels and on the time package, so code built on it runs
// unchanged under testing/synctest.
package live

import (
	"context"
	"errors"
	"reflect"
	"sync"
	"time"
)

// Value is a variable whose changes can be awaited. The zero Value is ready
// for use. Readers get shallow copies, so an update must replace a map or a
// slice rather than write into it.
type Value[T any] struct {
	mu      sync.Mutex
	current T
	changed chan struct{}
}

// Get returns the current value.
func (v *Value[T]) Get() T {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.current
}

// Watch returns the current value and a channel that the next update closes.
func (v *Value[T]) Watch() (T, <-chan struct{}) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.changed == nil {
		v.changed = make(chan struct{})
	}
	return v.current, v.changed
}

// Update changes the value and wakes its watchers. change must not use v.
func (v *Value[T]) Update(change func(*T)) {
	v.mu.Lock()
	defer v.mu.Unlock()
	change(&v.current)
	if v.changed != nil {
		close(v.changed)
		v.changed = nil
	}
}

// Wait returns the first value seen that satisfies done, or ctx's error.
func (v *Value[T]) Wait(ctx context.Context, done func(T) bool) (T, error) {
	for {
		current, changed := v.Watch()
		if done(current) {
			return current, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return current, ctx.Err()
		}
	}
}

// Follow supervises run until ctx ends. want derives run's input from v, or
// reports that run should not be running. When the input changes, run is
// canceled, awaited and started again. A run that returns by itself is not
// repeated for the same input.
func Follow[T, S any](ctx context.Context, v *Value[T], want func(T) (S, bool), run func(context.Context, S)) {
	for ctx.Err() == nil {
		var input S
		if _, err := v.Wait(ctx, func(t T) (ok bool) { input, ok = want(t); return ok }); err != nil {
			return
		}
		stop := Go(ctx, func(ctx context.Context) { run(ctx, input) })
		// The only error is ctx's, which ends the loop.
		_, _ = v.Wait(ctx, func(t T) bool {
			next, ok := want(t)
			return !ok || !reflect.DeepEqual(next, input)
		})
		stop()
	}
}

// Go starts run in a goroutine. stop cancels it and waits for it to return.
func Go(ctx context.Context, run func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		run(ctx)
	}()
	return func() {
		cancel()
		<-done
	}
}

// Sleep waits for d, or returns ctx's error if that ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-ctx.Done():
	}
	return ctx.Err()
}

// Retry calls attempt, pausing between calls, until it succeeds or ctx ends.
// It returns nil or ctx's error.
func Retry(ctx context.Context, pause time.Duration, attempt func() error) error {
	for attempt() != nil {
		if err := Sleep(ctx, pause); err != nil {
			return err
		}
	}
	return nil
}

// Await repeats attempt at a short period until it succeeds. If ctx ends first, the error
// has the last attempt's too.
func Await(ctx context.Context, attempt func() error) (err error) {
	const period = 100 * time.Millisecond
	if Retry(ctx, period, func() error { err = attempt(); return err }) != nil {
		return errors.Join(context.Cause(ctx), err)
	}
	return nil
}
