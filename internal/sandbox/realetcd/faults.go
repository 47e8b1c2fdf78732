package realetcd

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	etcderrors "go.etcd.io/etcd/server/v3/etcdserver/errors"

	"lemnos.dev/lemnos/internal/sandbox/live"
	"lemnos.dev/lemnos/internal/sandbox/pace"
)

const (
	// Kubernetes reads only below /registry.
	fillPrefix, ballastPrefix = "/sandbox/fill/", "/sandbox/ballast/"
	// headroom is how far above its data a cluster's lowered quota is.
	headroom = 16 << 20
	// A write is a transaction of batchKeys values.
	valueSize, batchKeys = 32 << 10, 32
)

// Exhaust lowers the quota to meet the file, and lets a write find that out.
func (m *member) Exhaust(ctx context.Context, inUse bool) error {
	if err := m.makeRoom(ctx); err != nil {
		return err
	}
	quota := m.server().Backend().SizeInUse() + headroom
	err := m.write(ctx, ballastPrefix, headroom+headroom/2)
	if err == nil && !inUse {
		err = m.dropBallast(ctx)
	}
	if err != nil {
		return err
	}
	if err := m.tune(ctx, tuning{quota: quota}); err != nil {
		return err
	}
	return m.await(ctx, etcdserverpb.AlarmType_NOSPACE, func(ctx context.Context) error {
		_, err := m.server().Put(ctx, &etcdserverpb.PutRequest{Key: []byte(ballastPrefix)})
		return err
	})
}

// makeRoom undoes an earlier Exhaust. It ends with a defragmentation, since the
// size in use lags behind a compaction.
func (m *member) makeRoom(ctx context.Context) error {
	if err := m.tune(ctx, tuning{}); err != nil {
		return err
	}
	for _, a := range m.server().Alarms() {
		if a.GetAlarm() == etcdserverpb.AlarmType_NOSPACE {
			if err := m.setAlarm(ctx, etcdserverpb.AlarmRequest_DEACTIVATE, a.GetMemberID(), a.GetAlarm()); err != nil {
				return err
			}
		}
	}
	if err := m.dropBallast(ctx); err != nil {
		return err
	}
	return m.server().Defragment()
}

func (m *member) dropBallast(ctx context.Context) error {
	return insist(ctx, func(ctx context.Context) error {
		all := &etcdserverpb.DeleteRangeRequest{Key: []byte(ballastPrefix), RangeEnd: []byte(clientv3.GetPrefixRangeEnd(ballastPrefix))}
		deleted, err := m.server().DeleteRange(ctx, all)
		if err != nil || deleted.GetDeleted() == 0 {
			return err
		}
		_, err = m.server().Compact(ctx, &etcdserverpb.CompactionRequest{Revision: deleted.GetHeader().GetRevision(), Physical: true})
		return err
	})
}

// Spoil writes first, so that a member which has stopped is behind the others.
func (m *member) Spoil(ctx context.Context) error {
	if len(m.server().Alarms()) == 0 {
		if err := m.write(ctx, fillPrefix, 1); err != nil {
			return err
		}
	}
	return m.await(ctx, etcdserverpb.AlarmType_CORRUPT, func(ctx context.Context) error {
		return m.setAlarm(ctx, etcdserverpb.AlarmRequest_ACTIVATE, m.ID(), etcdserverpb.AlarmType_CORRUPT)
	})
}

func (m *member) Fill(ctx context.Context, bytes int64) error {
	if err := m.tune(ctx, tuning{shortLog: true}); err != nil {
		return err
	}
	// Pages are not filled to the brim.
	err := m.write(ctx, fillPrefix, (bytes-m.server().Backend().SizeInUse())*94/100)
	m.commit()
	return err
}

func (m *member) setAlarm(ctx context.Context, action etcdserverpb.AlarmRequest_AlarmAction, id uint64, kind etcdserverpb.AlarmType) error {
	return insist(ctx, func(ctx context.Context) error {
		_, err := m.server().Alarm(ctx, &etcdserverpb.AlarmRequest{Action: action, MemberID: id, Alarm: kind})
		return err
	})
}

// await provokes an alarm until every running member has it on disk.
func (m *member) await(ctx context.Context, kind etcdserverpb.AlarmType, provoke func(context.Context) error) error {
	return insist(ctx, func(ctx context.Context) error {
		err := provoke(ctx)
		for _, peer := range m.peers() {
			if !peer.alarmed(kind) {
				return fmt.Errorf("%s has no %s alarm yet (%v)", peer.spec.Name, kind, err) //nolint:errorlint // a refusal must not end the wait
			}
			peer.commit()
		}
		return nil
	})
}

func (m *member) commit() {
	m.mu.Lock()
	defer m.mu.Unlock()
	select {
	case <-m.server().StoppingNotify():
	default:
		m.server().Backend().ForceCommit()
	}
}

// write adds at least this many bytes under prefix.
func (m *member) write(ctx context.Context, prefix string, bytes int64) error {
	for bytes > 0 {
		batch := &etcdserverpb.TxnRequest{}
		for ; bytes > 0 && len(batch.Success) < batchKeys; bytes -= valueSize {
			put := &etcdserverpb.PutRequest{Key: fmt.Appendf(nil, "%s%016x", prefix, rand.Uint64()), Value: filler()}
			batch.Success = append(batch.Success, &etcdserverpb.RequestOp{Request: &etcdserverpb.RequestOp_RequestPut{RequestPut: put}})
		}
		err := insist(ctx, func(ctx context.Context) error {
			_, err := m.server().Txn(ctx, batch)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// filler returns text that compresses about as well as Kubernetes's objects do.
func filler() []byte {
	value := make([]byte, 0, valueSize+256)
	for len(value) < valueSize {
		value = fmt.Appendf(value, `{"metadata":{"name":"app-%x","namespace":"team-%d","uid":"%x%x"},"spec":{"replicas":%d},"status":{"phase":"Running"}},`,
			rand.Uint32(), rand.IntN(50), rand.Uint64(), rand.Uint64(), rand.IntN(9))
	}
	return value[:valueSize]
}

// insist repeats a request through an election. It gives up on a refusal.
func insist(ctx context.Context, request func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, pace.EtcdFault)
	defer cancel()
	for {
		attempt, cancel := context.WithTimeout(ctx, pace.EtcdCheckTimeout)
		err := request(attempt)
		cancel()
		if err == nil || errors.Is(err, etcderrors.ErrNoSpace) || errors.Is(err, etcderrors.ErrCorrupt) || live.Sleep(ctx, 50*time.Millisecond) != nil {
			return err
		}
	}
}
