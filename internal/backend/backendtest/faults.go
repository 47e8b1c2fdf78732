package backendtest

import (
	"errors"
	"slices"

	"lemnos.dev/lemnos/internal/backend"
)

// wantUnknown demands an error that does not claim that nothing was done.
func (c *trial) wantUnknown(err error) {
	c.Helper()
	_, throttled := errors.AsType[*backend.RateLimitError](err)
	if c.discreet(err) == nil || throttled || slices.ContainsFunc([]error{
		backend.ErrNotFound, backend.ErrNameTaken, backend.ErrNoCapacity, backend.ErrQuota, backend.ErrCredentials, backend.ErrInvalid, backend.ErrNoImage,
	}, func(kind error) bool { return errors.Is(err, kind) }) {
		c.Fatalf("got the error %v, want one that leaves the outcome open", err)
	}
}

// lostCreate goes on once by creating again, and once by deleting.
func lostCreate(c *trial) {
	again, abandoned := c.spec(0), c.spec(1)
	for _, spec := range []backend.Spec{again, abandoned} {
		heal := c.inject(LoseCreateReply)
		_, err := c.backend.Create(c.Context(), spec)
		c.wantUnknown(err)
		heal()
	}
	b := c.fresh()
	c.wantNames(b, again.Name, abandoned.Name)
	c.must(b.Delete(c.Context(), abandoned.Name))
	c.wantUserData(c.boot(b, revised(again)), again)
	c.awaitGone(b, abandoned.Name)
	c.wantNames(b, again.Name)
}

func lostDelete(c *trial) {
	spec := c.spec(0)
	c.boot(c.backend, spec)
	heal := c.inject(LoseDeleteReply)
	c.wantUnknown(c.backend.Delete(c.Context(), spec.Name))
	heal()
	c.must(c.fresh().Delete(c.Context(), spec.Name))
	c.awaitGone(c.backend, spec.Name)
}

// fails demands kind, from Create or as the machine's Failure. Either way no machine is left.
func (c *trial) fails(spec backend.Spec, kind error) {
	c.Helper()
	if _, err := c.backend.Create(c.Context(), spec); err != nil {
		c.want(err, kind)
		_, err = c.backend.Get(c.Context(), spec.Name)
		c.want(err, backend.ErrNotFound)
		return
	}
	failed := func(m backend.Machine) bool { return m.Failure != nil }
	c.want(c.await(c.backend, spec.Name, failed).Failure, kind)
	c.want(c.get(c.fresh(), spec.Name).Failure, kind)
	c.must(c.backend.Delete(c.Context(), spec.Name))
	c.awaitGone(c.backend, spec.Name)
}

func noRoom(c *trial, fault Fault, kind error) {
	up := c.boot(c.backend, c.spec(0))
	heal := c.inject(fault)
	c.wantSame(c.create(c.fresh(), c.spec(0)), up)
	c.fails(c.spec(1), kind)
	heal()
	c.boot(c.backend, c.spec(1))
}

// shutOut also holds that a site which does not answer is not taken for an empty one.
func shutOut(c *trial, fault Fault) {
	spec := c.spec(0)
	up := c.boot(c.backend, spec)
	heal := c.inject(fault)
	wantFault := func(err error) {
		c.Helper()
		switch limit, throttled := errors.AsType[*backend.RateLimitError](err); fault {
		case RateLimit:
			if !throttled || limit.Wait <= 0 {
				c.Fatalf("got the error %v, want a time to wait", err)
			}
		case BadCredentials:
			c.want(err, backend.ErrCredentials)
		default:
			c.wantUnknown(err)
		}
	}
	for _, b := range []backend.Backend{c.backend, c.fresh()} {
		_, err := b.Create(c.Context(), c.spec(1))
		wantFault(err)
		if machine, err := b.Get(c.Context(), spec.Name); err != nil {
			wantFault(err)
		} else {
			c.wantSame(machine, up)
		}
		if machines, err := b.List(c.Context()); err != nil {
			wantFault(err)
		} else if !slices.Equal(machines, []backend.Machine{up}) {
			c.Fatalf("the list has %+v, want %+v", machines, up)
		}
	}
	if err := c.backend.Delete(c.Context(), spec.Name); err != nil {
		wantFault(err)
		heal()
		c.must(c.backend.Delete(c.Context(), spec.Name))
	}
	heal()
	c.awaitGone(c.backend, spec.Name)
	// An outage leaves the outcome open, so the caller has to delete what it asked for.
	if fault == Outage {
		c.must(c.backend.Delete(c.Context(), c.spec(1).Name))
	}
	c.awaitNothing()
}

func echoed(c *trial) {
	c.inject(Echo)
	if _, err := c.backend.Create(c.Context(), c.spec(0)); c.discreet(err) == nil {
		c.Fatal("Create has not failed")
	}
}

func refused(c *trial, refusal Refusal) {
	spec := c.spec(0)
	refusal.Spoil(&spec)
	c.fails(spec, refusal.Want)
	c.awaitNothing()
}
