package realetcd

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/server/v3/etcdserver"

	"lemnos.dev/lemnos/internal/sandbox/backend"
)

// member implements [backend.EtcdMember]. It outlasts a restart by a fault, which
// its host does not notice.
type member struct {
	host    *Etcd
	spec    backend.EtcdSpec
	process atomic.Pointer[process]
	exited  chan struct{}

	mu      sync.Mutex // held throughout a restart or a stop
	stopped bool
}

// Start implements [backend.Etcd].
func (e *Etcd) Start(_ context.Context, spec backend.EtcdSpec) (backend.EtcdMember, error) {
	m := &member{host: e, spec: spec, exited: make(chan struct{})}
	if err := m.start(); err != nil {
		return nil, err
	}
	e.provider.mu.Lock()
	defer e.provider.mu.Unlock()
	e.provider.running[m] = struct{}{}
	return m, nil
}

func (m *member) start() error {
	p, err := m.host.run(m.spec)
	if err != nil {
		return err
	}
	m.process.Store(p)
	go func() {
		<-p.etcd.Server.StopNotify()
		m.mu.Lock()
		defer m.mu.Unlock()
		if m.process.Load() == p {
			close(m.exited)
		}
	}()
	return nil
}

// restart reads the cluster's tuning anew.
func (m *member) restart() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	select {
	case <-m.exited:
		return nil
	default:
	}
	if m.stopped {
		return nil
	}
	m.process.Load().stop(true)
	return m.start()
}

func (m *member) Stop(graceful bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.stopped = true
	m.process.Load().stop(graceful)

	p := m.host.provider
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.running, m)
}

// peers returns the members of m's cluster that run, m included.
func (m *member) peers() (peers []*member) {
	p := m.host.provider
	p.mu.Lock()
	defer p.mu.Unlock()
	for other := range p.running {
		if other.ClusterID() == m.ClusterID() {
			peers = append(peers, other)
		}
	}
	return peers
}

func (m *member) server() *etcdserver.EtcdServer { return m.process.Load().etcd.Server }

func (m *member) ID() uint64 { return uint64(m.server().MemberID()) }

func (m *member) ClusterID() uint64 { return uint64(m.server().Cluster().ID()) }

func (m *member) Voters() (ids []uint64) {
	for _, peer := range m.server().Cluster().Members() {
		if !peer.IsLearner {
			ids = append(ids, uint64(peer.ID))
		}
	}
	return ids
}

func (m *member) Corrupt() bool { return m.alarmed(etcdserverpb.AlarmType_CORRUPT) }

func (m *member) alarmed(kind etcdserverpb.AlarmType) bool {
	return slices.ContainsFunc(m.server().Alarms(), func(a *etcdserverpb.AlarmMember) bool { return a.GetAlarm() == kind })
}

func (m *member) Exited() <-chan struct{} { return m.exited }
