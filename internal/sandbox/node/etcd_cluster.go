package node

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/siderolabs/talos/pkg/machinery/api/machine"
	"github.com/siderolabs/talos/pkg/machinery/constants"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"lemnos.dev/lemnos/internal/sandbox/backend"
	"lemnos.dev/lemnos/internal/sandbox/live"
	"lemnos.dev/lemnos/internal/sandbox/pace"
)

type etcdUser func(backend.EtcdClient) error

// withLocalEtcd lends use a client of this machine's member. Its calls hang
// while that member is down.
func (b *boot) withLocalEtcd(use etcdUser) error {
	return b.withEtcdAt([]netip.Addr{b.state.Get().address()}, use)
}

// withAnyEtcd lends use a client of the control planes this machine knows of.
// They need not be in the same cluster as its own member.
func (b *boot) withAnyEtcd(use etcdUser) error {
	addrs := b.state.Get().controlPlanes()
	if len(addrs) == 0 {
		return errors.New("no controlplane endpoints discovered yet")
	}
	return b.withEtcdAt(addrs, use)
}

func (b *boot) withEtcdAt(addrs []netip.Addr, use etcdUser) error {
	var endpoints []string
	for _, addr := range addrs {
		endpoints = append(endpoints, netip.AddrPortFrom(addr, constants.EtcdClientPort).String())
	}
	client, err := b.spec.Etcd.Connect(b.state.Get().config.Cluster().Etcd().CA(), endpoints)
	if err != nil {
		return fmt.Errorf("failed to create etcd client: %w", err)
	}
	defer client.Close()
	return use(client)
}

// joinEtcd waits for a cluster and enters it as a learner. It fails only with ctx.
func (b *boot) joinEtcd(ctx context.Context, spec backend.EtcdSpec) (id uint64, members []*machine.EtcdMember, err error) {
	noticed := false
	attempt := func(client backend.EtcdClient) error {
		ctx, cancel := context.WithTimeout(ctx, pace.EtcdAttempt)
		defer cancel()
		// A new endpoint must not wait for an attempt on the old ones to time out.
		known := b.state.Get().controlPlanes()
		stop := live.Go(ctx, func(ctx context.Context) {
			if _, err := b.state.Wait(ctx, func(s state) bool { return !slices.Equal(s.controlPlanes(), known) }); err == nil {
				cancel()
			}
		})
		current, err := client.Members(ctx)
		stop()
		if err != nil {
			return err
		}
		if !noticed {
			noticed = true
			return errors.Join(errors.New("found a cluster"), live.Sleep(ctx, pace.EtcdNotice-pace.EtcdJoinRetry))
		}
		if err := b.evictNamesake(ctx, client, current, spec.Name); err != nil {
			return err
		}
		id, members, err = client.AddLearner(ctx, spec.Address)
		return err
	}

	var problem string
	err = live.Retry(ctx, pace.EtcdJoinRetry, func() error {
		err := b.withAnyEtcd(attempt)
		if err != nil && err.Error() != problem {
			problem = err.Error()
			b.log.Info("etcd has not joined yet", "reason", err)
		}
		return err
	})
	for _, member := range members {
		if member.GetId() == id {
			member.Hostname = spec.Name
		}
	}
	return id, members, err
}

// evictNamesake removes any member with this machine's name, dead or alive.
func (b *boot) evictNamesake(ctx context.Context, client backend.EtcdClient, members []*machine.EtcdMember, name string) error {
	for _, member := range members {
		if member.GetHostname() == name {
			if err := b.removeMember(ctx, client, member.GetId()); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *boot) removeMember(ctx context.Context, client backend.EtcdClient, id uint64) error {
	removed := b.site.Referee.Removing(b.host(b.state.Get()), id)
	if err := client.Remove(ctx, id); err != nil {
		return fmt.Errorf("failed to remove member %d: %w", id, err)
	}
	removed()
	return nil
}

func (b *boot) promote(ctx context.Context, learner uint64) {
	ctx, giveUp := context.WithTimeout(ctx, pace.EtcdPromoteTimeout)
	defer giveUp()
	for live.Sleep(ctx, pace.EtcdPromote) == nil {
		if b.state.Get().neverPromote {
			continue
		}
		attempt, cancel := context.WithTimeout(ctx, pace.EtcdAttempt)
		err := b.withAnyEtcd(func(client backend.EtcdClient) error { return client.Promote(attempt, learner) })
		cancel()
		if err == nil || errors.Is(err, rpctypes.ErrMemberNotLearner) {
			return
		}
	}
}

// advertise corrects a member's peer URL after its machine has moved.
func advertise(ctx context.Context, client backend.EtcdClient, id uint64, address netip.Addr) error {
	members, err := client.Members(ctx)
	for _, member := range members {
		if member.GetId() == id && memberAddress(member) != address {
			return client.Readdress(ctx, id, address)
		}
	}
	return err
}

func memberAddress(member *machine.EtcdMember) netip.Addr {
	for _, peerURL := range member.GetPeerUrls() {
		if at, err := netip.ParseAddrPort(peerURL[len("https://"):]); err == nil {
			return at.Addr()
		}
	}
	return netip.Addr{}
}

// localMemberID waits for this machine's member to be healthy, which is why a
// second leave hangs.
func (b *boot) localMemberID(ctx context.Context) (uint64, error) {
	ctx, cancel := context.WithTimeout(ctx, pace.EtcdMemberWait)
	defer cancel()
	s, err := b.state.Wait(ctx, func(s state) bool { return s.etcd.healthyID != 0 })
	if err != nil {
		return 0, fmt.Errorf("failed to get local etcd member ID: %w", err)
	}
	return s.etcd.healthyID, nil
}

// leaveEtcd removes this machine's member, stops it and deletes its data.
func (b *boot) leaveEtcd(ctx context.Context) error {
	id, err := b.localMemberID(ctx)
	if err != nil {
		return err
	}
	retries, cancel := context.WithTimeout(ctx, pace.EtcdLeaveTimeout)
	defer cancel()
	_ = live.Retry(retries, pace.EtcdLeaveRetry, func() error { // err keeps the last answer
		err = b.withAnyEtcd(func(client backend.EtcdClient) error { return client.Remove(retries, id) })
		if errors.Is(err, rpctypes.ErrUnhealthy) || errors.Is(err, rpctypes.ErrStopped) {
			return err
		}
		return nil
	})
	if err != nil && !errors.Is(err, rpctypes.ErrMemberNotFound) {
		return fmt.Errorf("failed to remove member %d: %w", id, err)
	}

	b.update(func(s *state) { s.etcd.left = true })
	if _, err := b.state.Wait(b.ctx, func(s state) bool { return s.services["etcd"].state == finished }); err != nil {
		return err
	}
	return b.wipeEtcd(false)
}

func (m *Machine) wipeEtcd(dismantled bool) error {
	m.site.Referee.DataErased(m.host(m.state.Get()), dismantled)
	m.update(func(s *state) { s.etcdCluster = 0 })
	return m.spec.Etcd.Wipe()
}

// checkEtcdForUpgrade is the check that force skips.
func (b *boot) checkEtcdForUpgrade(ctx context.Context, client backend.EtcdClient) error {
	members, err := client.Members(ctx)
	if err != nil {
		return err
	}
	if len(members) == 2 {
		return errors.New("etcd member count(2) is insufficient to maintain quorum if upgrade commences")
	}
	for _, member := range members {
		if member.GetHostname() == "" {
			return fmt.Errorf("etcd member %016x is not started, all members must be running to perform an upgrade", member.GetId())
		}
		attempt, cancel := context.WithTimeout(ctx, pace.EtcdCheckTimeout)
		err := b.withEtcdAt([]netip.Addr{memberAddress(member)}, func(c backend.EtcdClient) error { return c.CheckQuorum(attempt) })
		cancel()
		if err != nil {
			return fmt.Errorf("etcd member %016x is not healthy; all members must be healthy to perform an upgrade: %w", member.GetId(), err)
		}
	}
	return nil
}
