package realetcd

import (
	"context"
	"errors"
	"time"

	"go.etcd.io/etcd/server/v3/embed"

	"lemnos.dev/lemnos/internal/sandbox/backend"
	"lemnos.dev/lemnos/internal/sandbox/pace"
)

// tuning is how a fault has changed the settings of a cluster's members, present
// and future. etcd reads them only when it starts.
type tuning struct {
	// quota is zero for etcd's own, which would take too long to reach.
	quota int64
	// shortLog keeps large writes from staying in memory.
	shortLog bool
}

func (t tuning) apply(cfg *embed.Config) {
	cfg.QuotaBackendBytes = t.quota
	if t.shortLog {
		cfg.SnapshotCount, cfg.SnapshotCatchUpEntries = 64, 64
	}
}

func (p *Provider) tuning(spec backend.EtcdSpec) tuning {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.tunings[string(spec.CA.Crt)]
}

// tune restarts the cluster's members in turn, unless t is what they have.
func (m *member) tune(ctx context.Context, t tuning) error {
	p := m.host.provider
	if p.tuning(m.spec) == t {
		return nil
	}
	p.mu.Lock()
	p.tunings[string(m.spec.CA.Crt)] = t
	p.mu.Unlock()
	for _, peer := range m.peers() {
		if err := peer.restart(); err != nil {
			return err
		}
		select {
		case <-peer.server().ReadyNotify():
		case <-peer.exited:
		case <-time.After(pace.EtcdFault):
			return errors.New("etcd has no quorum")
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}
