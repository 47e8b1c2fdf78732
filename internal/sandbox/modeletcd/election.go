package modeletcd

import (
	"context"
	"slices"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"lemnos.dev/lemnos/internal/sandbox/live"
	"lemnos.dev/lemnos/internal/sandbox/pace"
)

// candidate is a place in the queue for an office. The first holds it.
type candidate struct{ host *Etcd }

func (c *cluster) withdraw(gone func(*candidate) bool) {
	for key, queue := range c.elections {
		c.elections[key] = slices.DeleteFunc(queue, gone)
	}
}

// Lead keeps its place through a lease, which runs out once the client has been
// without quorum for [pace.VIPLease].
func (c *client) Lead(ctx context.Context, key, _ string, lead func(context.Context)) error {
	self := &candidate{host: c.host}
	var joined *cluster
	err := c.withQuorum(ctx, func(m *member) error {
		if err := m.cluster.grantLease(); err != nil {
			return err
		}
		joined = m.cluster
		joined.elections[key] = append(joined.elections[key], self)
		return nil
	})
	if err != nil {
		return err
	}

	session, end := context.WithCancelCause(ctx)
	stop := live.Go(session, func(ctx context.Context) { end(c.keepLease(ctx)) })
	defer func() {
		stop()
		c.resign(joined, self, ctx.Err() == nil && session.Err() != nil)
		end(nil)
	}()

	err = c.withQuorum(session, func(*member) error {
		if slices.Index(joined.elections[key], self) != 0 {
			return errPending
		}
		return nil
	})
	if err != nil {
		return context.Cause(session)
	}
	lead(session)
	return nil
}

// keepLease returns once the lease has run out, or ctx has ended.
func (c *client) keepLease(ctx context.Context) error {
	for {
		database, changed := c.host.Database()
		if link, _ := c.host.link.Status(); database == nil || link.Cut {
			grace, cancel := context.WithTimeout(ctx, pace.VIPLease)
			err := c.CheckQuorum(grace)
			cancel()
			if err != nil {
				return rpctypes.ErrLeaseNotFound
			}
			continue
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// resign gives up a place. If the cluster cannot be told, as after a power cut,
// the place stays taken until its lease has expired.
func (c *client) resign(from *cluster, self *candidate, expired bool) {
	p := c.host.provider
	drop := func() { from.withdraw(func(other *candidate) bool { return other == self }) }
	time.AfterFunc(c.host.latency, func() {
		p.change(func() {
			if m := c.host.member; expired || m != nil && m.hasQuorum() {
				drop()
			} else {
				time.AfterFunc(pace.VIPLease, func() { p.change(drop) })
			}
		})
	})
}
