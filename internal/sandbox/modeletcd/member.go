package modeletcd

import (
	"bytes"
	"context"
	"slices"
	"time"

	"lemnos.dev/lemnos/internal/sandbox/backend"
	"lemnos.dev/lemnos/internal/sandbox/lan"
)

// member is one life of an etcd process. It implements [backend.EtcdMember].
type member struct {
	*dataDir
	host     *Etcd
	spec     backend.EtcdSpec
	exited   chan struct{}
	unfollow func()

	link lan.Status
	// online is when the member started or its link came back, or zero while cut.
	online time.Time
}

func (m *member) ID() uint64 { return m.id }

func (m *member) ClusterID() uint64 { return m.cluster.seed.Uint64() }

func (m *member) Exited() <-chan struct{} { return m.exited }

func (m *member) Changed() <-chan struct{} {
	_, changed := m.host.provider.changes.Watch()
	return changed
}

func (m *member) Voters() []uint64 {
	m.host.provider.mu.Lock()
	defer m.host.provider.mu.Unlock()
	return m.voters
}

func (m *member) Stop(graceful bool) {
	m.unfollow()
	m.host.provider.change(func() {
		if graceful && m.hasQuorum() {
			m.cluster.withdraw(func(c *candidate) bool { return c.host == m.host })
			m.cluster.handOver(m)
		}
		m.exit()
	})
}

func (m *member) exit() {
	if m.host.member != m {
		return
	}
	m.fallBehind()
	p := m.host.provider
	m.host.member, p.running = nil, slices.DeleteFunc(p.running, func(other *member) bool { return other == m })
	close(m.exited)
}

func (m *member) followLink(ctx context.Context) {
	for {
		var changed <-chan struct{}
		m.host.provider.change(func() { changed = m.observeLink() })
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
	}
}

func (m *member) observeLink() (changed <-chan struct{}) {
	m.link, changed = m.host.link.Status()
	switch {
	case m.link.Cut:
		m.online = time.Time{}
	case m.online.IsZero():
		m.online = time.Now()
	}
	return changed
}

func (m *member) isLearner() bool {
	p := m.cluster.peer(m.id)
	return p != nil && p.learner
}

// talksTo reports whether two members hear each other. It is enough that one of
// them is where the membership says, since a connection carries both directions.
func (m *member) talksTo(other *member) bool {
	if other == nil || other.cluster != m.cluster || m.host.member != m {
		return false
	}
	found := func(m *member) bool {
		p := m.cluster.peer(m.id)
		return p != nil && m.link.Answers(p.address)
	}
	return m == other || !m.link.Cut && !other.link.Cut && bytes.Equal(m.spec.CA.Crt, other.spec.CA.Crt) && (found(m) || found(other))
}

// connectedFor counts the voters, itself included, that m has heard for at least d.
func (m *member) connectedFor(d time.Duration) (n int) {
	for _, id := range m.cluster.voters() {
		other := m.cluster.running(id)
		if m.talksTo(other) && (d == 0 || other == m || min(time.Since(m.online), time.Since(other.online)) >= d) {
			n++
		}
	}
	return n
}

func (m *member) reachesMajority() bool { return m.connectedFor(0) > len(m.cluster.voters())/2 }

// hasQuorum reports whether a request to m would be committed.
func (m *member) hasQuorum() bool {
	leader := m.cluster.running(m.cluster.leader)
	return m.talksTo(leader) && leader.reachesMajority()
}

// leader returns whom m takes for the leader. For a moment that may be a dead one.
func (m *member) leader() uint64 {
	if m.cluster.holds() && !m.hasQuorum() {
		return 0
	}
	return m.cluster.leader
}
