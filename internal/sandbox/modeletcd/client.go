package modeletcd

import (
	"bytes"
	"context"
	"errors"
	"net/netip"
	"time"

	"github.com/siderolabs/talos/pkg/machinery/api/machine"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"lemnos.dev/lemnos/internal/sandbox/backend"
	"lemnos.dev/lemnos/internal/sandbox/live"
	"lemnos.dev/lemnos/internal/sandbox/pace"
	"lemnos.dev/lemnos/internal/sandbox/pki"
)

var (
	errLearner = rpctypes.Error(rpctypes.ErrGRPCNotSupportedForLearner)
	// errPending makes a call wait for the next change and try again.
	errPending = errors.New("no answer yet")
)

// client implements [backend.EtcdClient].
type client struct {
	host      *Etcd
	ca        []byte
	endpoints []netip.Addr
}

// Connect implements [backend.Etcd].
func (e *Etcd) Connect(ca *pki.Pair, endpoints []string) (backend.EtcdClient, error) {
	if ca == nil {
		return nil, errors.New("the config has no certificate authority")
	}
	c := &client{host: e, ca: ca.Crt}
	for _, endpoint := range endpoints {
		at, err := netip.ParseAddrPort(endpoint)
		if err != nil {
			return nil, err
		}
		c.endpoints = append(c.endpoints, at.Addr())
	}
	return c, nil
}

func (*client) Close() {}

// pick returns the member that answers, or nil. As a real client's retries
// would, it passes over learners and members without quorum if there is another.
func (c *client) pick() (best *member) {
	for _, addr := range c.endpoints {
		for _, m := range c.host.provider.running {
			if !m.link.Answers(addr) || !bytes.Equal(m.spec.CA.Crt, c.ca) {
				continue
			}
			if m.hasQuorum() && !m.isLearner() {
				return m
			}
			if best == nil || best.isLearner() {
				best = m
			}
		}
	}
	return best
}

// call runs serve under the lock, as soon as a member can be reached and again
// after every change for as long as it returns errPending.
func (c *client) call(ctx context.Context, serve func(*member) error) error {
	p := c.host.provider
	for {
		if err := live.Sleep(ctx, c.host.latency); err != nil {
			return err
		}
		link, relinked := c.host.link.Status()
		err := errPending
		p.mu.Lock()
		_, changed := p.changes.Watch()
		if m := c.pick(); m != nil && !link.Cut {
			err = serve(m)
		}
		p.mu.Unlock()
		if !errors.Is(err, errPending) {
			return err
		}
		select {
		case <-changed:
		case <-relinked:
		case <-ctx.Done():
		}
	}
}

// withQuorum is a call that hangs while there is no quorum.
func (c *client) withQuorum(ctx context.Context, serve func(*member) error) error {
	return c.call(ctx, func(m *member) error {
		switch {
		case m.isLearner():
			return errLearner
		case !m.hasQuorum():
			return errPending
		}
		return serve(m)
	})
}

// withLeader is a call that gives up once it is clear that there is no leader.
func (c *client) withLeader(ctx context.Context, serve func(*member) error) error {
	attempt := func(m *member) error {
		switch {
		case m.isLearner():
			return errLearner
		case m.leader() == 0:
			return rpctypes.ErrNoLeader
		case !m.hasQuorum():
			return errPending
		}
		return serve(m)
	}
	if err := c.call(ctx, attempt); !errors.Is(err, rpctypes.ErrNoLeader) {
		return err
	}
	if err := live.Sleep(ctx, pace.EtcdNoLeader); err != nil {
		return err
	}
	return c.call(ctx, attempt)
}

// reconfigure commits a change of membership.
func (c *client) reconfigure(ctx context.Context, change func(*member) error) error {
	return c.withLeader(ctx, func(m *member) error {
		err := change(m)
		if err == nil {
			c.host.provider.settle()
		}
		return err
	})
}

func (c *client) Members(ctx context.Context) (members []*machine.EtcdMember, err error) {
	err = c.withLeader(ctx, func(m *member) error {
		members = m.cluster.list()
		return nil
	})
	return members, err
}

func (c *client) AddLearner(ctx context.Context, address netip.Addr) (id uint64, members []*machine.EtcdMember, err error) {
	err = c.reconfigure(ctx, func(m *member) error {
		candidate := c.host.nextLife().Uint64()
		if err := m.cluster.addLearner(m, candidate, address); err != nil {
			return err
		}
		id, members = candidate, m.cluster.list()
		return nil
	})
	return id, members, err
}

func (c *client) Promote(ctx context.Context, id uint64) error {
	return c.reconfigure(ctx, func(m *member) error { return m.cluster.promote(id) })
}

func (c *client) Remove(ctx context.Context, id uint64) error {
	return c.reconfigure(ctx, func(m *member) error { return m.cluster.remove(m, id) })
}

func (c *client) Readdress(ctx context.Context, id uint64, address netip.Addr) error {
	return c.reconfigure(ctx, func(m *member) error { return m.cluster.readdress(id, address) })
}

func (c *client) CheckQuorum(ctx context.Context) error {
	return c.withQuorum(ctx, func(*member) error { return nil })
}

func (c *client) Status(ctx context.Context) (status *machine.EtcdMemberStatus, err error) {
	err = c.call(ctx, func(m *member) error {
		held := m.held()
		// Elections and changes of membership take entries too.
		index := held.database.Revision() + 4*m.cluster.term
		status = &machine.EtcdMemberStatus{
			MemberId: m.id, Leader: m.leader(), IsLearner: m.isLearner(), DbSize: m.size(), DbSizeInUse: held.inUse(),
			RaftTerm: m.cluster.term, RaftIndex: index, RaftAppliedIndex: index,
		}
		if status.GetLeader() == 0 {
			status.Errors = []string{rpctypes.ErrNoLeader.Error()}
		}
		for _, a := range held.alarms {
			status.Errors = append(status.Errors, a.String())
		}
		return nil
	})
	return status, err
}

func (c *client) MoveLeader(ctx context.Context, to uint64) error {
	var patience time.Duration
	err := c.call(ctx, func(m *member) error {
		switch successor := m.cluster.peer(to); {
		case m.leader() != m.id:
			return rpctypes.ErrNotLeader
		case successor == nil || successor.learner:
			return rpctypes.ErrBadLeaderTransferee
		case !m.hasQuorum() || !m.talksTo(m.cluster.running(to)):
			patience = pace.EtcdRequest
			return errors.New("etcdserver: request timed out, leader transfer took too long")
		}
		m.cluster.crown(to)
		c.host.provider.settle()
		return nil
	})
	if patience > 0 && live.Sleep(ctx, patience) != nil {
		return ctx.Err()
	}
	return err
}
