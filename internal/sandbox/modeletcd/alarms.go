package modeletcd

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/siderolabs/talos/pkg/machinery/api/machine"
	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"lemnos.dev/lemnos/internal/sandbox/pace"
)

const (
	noSpace = etcdserverpb.AlarmType_NOSPACE
	corrupt = etcdserverpb.AlarmType_CORRUPT
)

type alarm struct {
	member uint64
	kind   etcdserverpb.AlarmType
}

// String is the alarm in a member's status, with the blank that etcd 3.6 ends it in.
func (a alarm) String() string { return fmt.Sprintf("memberID:%d alarm:%s ", a.member, a.kind) }

func (c *contents) alarmed(kind etcdserverpb.AlarmType) bool {
	return slices.ContainsFunc(c.alarms, func(a alarm) bool { return a.kind == kind })
}

func (c *contents) raise(a alarm) {
	if !slices.Contains(c.alarms, a) {
		c.alarms = append(c.alarms, a)
	}
}

func (c *contents) listAlarms() (list []*machine.EtcdMemberAlarm) {
	for _, a := range c.alarms {
		list = append(list, &machine.EtcdMemberAlarm{MemberId: a.member, Alarm: machine.EtcdMemberAlarm_AlarmType(a.kind)})
	}
	return list
}

// overQuota returns the members that a write would not fit into.
func (c *cluster) overQuota() (ids []uint64) {
	for _, p := range c.peers {
		if m := c.running(p.id); m != nil && m.slack+c.ballast > 0 && m.hasQuorum() && m.size() >= quota {
			ids = append(ids, p.id)
		}
	}
	return ids
}

// checkQuota is what a write does to the alarms.
func (c *cluster) checkQuota() {
	for _, id := range c.overQuota() {
		c.raise(alarm{id, noSpace})
	}
}

// enforceQuota refuses writes under an alarm, and those that would raise one.
func (c *cluster) enforceQuota() {
	switch {
	case c.alarmed(noSpace):
		c.database.Limit(func() {})
	case len(c.overQuota()) > 0:
		c.database.Limit(func() { go c.provider.change(c.checkQuota) })
	default:
		c.database.Limit(nil)
	}
}

func (c *cluster) grantLease() error {
	switch {
	case c.alarmed(corrupt):
		return rpctypes.ErrCorrupt
	case c.alarmed(noSpace):
		return rpctypes.ErrNoSpace
	}
	return nil
}

func (c *client) Alarms(ctx context.Context) (list []*machine.EtcdMemberAlarm, err error) {
	err = c.withQuorum(ctx, func(m *member) error {
		list = m.cluster.listAlarms()
		return nil
	})
	return list, err
}

func (c *client) Disarm(ctx context.Context) (list []*machine.EtcdMemberAlarm, err error) {
	err = c.commit(ctx, func(m *member) {
		list, m.cluster.alarms = m.cluster.listAlarms(), nil
		if len(m.cluster.overQuota()) > 0 {
			// If nothing else writes, a real kubelet's heartbeat does.
			time.AfterFunc(pace.Heartbeat, func() { c.host.provider.change(m.cluster.checkQuota) })
		}
	})
	return list, err
}

func (c *client) Defragment(ctx context.Context) error {
	return c.call(ctx, func(m *member) error {
		if m.isLearner() {
			return errLearner
		}
		m.slack, m.defragmented = 0, m.held().database.Revision()
		m.cluster.enforceQuota()
		return nil
	})
}

// commit makes a change that needs quorum, and that others must hear of.
func (c *client) commit(ctx context.Context, change func(*member)) error {
	return c.withQuorum(ctx, func(m *member) error {
		change(m)
		c.host.provider.settle()
		return nil
	})
}

// harm commits a fault's change through this member.
func (m *member) harm(ctx context.Context, change func(*member)) error {
	ctx, cancel := context.WithTimeout(ctx, pace.EtcdFault)
	defer cancel()
	local := &client{host: m.host, ca: m.spec.CA.Crt, endpoints: []netip.Addr{m.spec.Address}}
	return local.commit(ctx, change)
}

func (m *member) Corrupt() bool {
	m.host.provider.mu.Lock()
	defer m.host.provider.mu.Unlock()
	return m.held().alarmed(corrupt)
}

func (m *member) Spoil(ctx context.Context) error {
	return m.harm(ctx, func(m *member) { m.cluster.raise(alarm{m.id, corrupt}) })
}

func (m *member) Exhaust(ctx context.Context, inUse bool) error {
	return m.harm(ctx, func(m *member) {
		c, ballast, slack := m.cluster, int64(0), int64(quota)
		if inUse {
			ballast, slack = slack, ballast
		}
		c.ballast = ballast
		// A member that is away gets the same writes when it catches up.
		for _, host := range c.provider.hosts {
			if host.data != nil && host.data.cluster == c {
				host.data.slack = slack
			}
		}
		c.checkQuota()
	})
}

func (*member) Fill(context.Context, int64) error {
	return errors.New("only the full tier has a database that can grow")
}
