package node

import (
	"context"
	"errors"

	"lemnos.dev/lemnos/internal/sandbox/backend"
	"lemnos.dev/lemnos/internal/sandbox/live"
	"lemnos.dev/lemnos/internal/sandbox/pace"
)

// HoldEtcd crashes etcd and keeps it from starting. It returns once etcd is down.
func (m *Machine) HoldEtcd() {
	m.update(func(s *state) { s.etcdHeld = true })
	_, _ = m.state.Wait(context.Background(), func(s state) bool { // it fails only with its context
		return s.services["etcd"].state != running || s.cut || !s.etcdHeld
	})
}

// NeverPromote keeps the machine's etcd member a learner.
func (m *Machine) NeverPromote() { m.update(func(s *state) { s.neverPromote = true }) }

// ExhaustEtcd takes the machine's cluster over etcd's quota.
func (m *Machine) ExhaustEtcd(inUse bool) error {
	return m.harmEtcd(func(ctx context.Context, etcd backend.EtcdFaults) error { return etcd.Exhaust(ctx, inUse) })
}

// FillEtcd grows the database of the machine's cluster to about this size.
func (m *Machine) FillEtcd(bytes int64) error {
	return m.harmEtcd(func(ctx context.Context, etcd backend.EtcdFaults) error { return etcd.Fill(ctx, bytes) })
}

// CorruptEtcd raises a CORRUPT alarm, and returns once the cluster has noticed.
func (m *Machine) CorruptEtcd() error {
	return m.harmEtcd(func(ctx context.Context, etcd backend.EtcdFaults) error {
		if err := etcd.Spoil(ctx); err != nil {
			return err
		}
		return live.Sleep(ctx, 2*pace.AlarmNotice)
	})
}

func (m *Machine) harmEtcd(harm func(context.Context, backend.EtcdFaults) error) error {
	s := m.state.Get()
	if s.etcd.member == nil {
		return errors.New("the host runs no etcd member")
	}
	return harm(s.boot.ctx, s.etcd.member)
}

// TruncateSnapshot makes the next snapshot end half way, without an error.
func (m *Machine) TruncateSnapshot() { m.update(func(s *state) { s.truncateSnapshot = true }) }

// DiscardRecovery makes the next Bootstrap from a snapshot succeed without effect.
func (m *Machine) DiscardRecovery() { m.update(func(s *state) { s.discardRecovery = true }) }

// loseRecovery drops the upload, and reboots once the reply is out.
func (b *boot) loseRecovery() {
	b.log.Info("a fault strikes", "method", "Bootstrap")
	b.update(func(s *state) { s.discardRecovery, s.etcdUpload = false, nil })
	b.spawn(func(ctx context.Context) {
		if live.Sleep(ctx, pace.LastWords) == nil {
			b.end(errRestart)
		}
	})
}
