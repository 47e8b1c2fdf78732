package node

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/siderolabs/talos/pkg/machinery/api/machine"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	"lemnos.dev/lemnos/internal/sandbox/backend"
	"lemnos.dev/lemnos/internal/sandbox/release"
)

// Bootstrap guards only this machine's data directory, and returns before etcd
// has started.
func (a *machineAPI) Bootstrap(ctx context.Context, req *machine.BootstrapRequest) (*machine.BootstrapResponse, error) {
	b := a.boot
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	s, err := b.state.Wait(ctx, func(s state) bool { return s.mounted })
	switch {
	case err != nil:
		return nil, status.Error(codes.FailedPrecondition, "bootstrap is not available yet")
	case s.image.Has(release.FinalBootstrapErrors) && !s.isControlPlane():
		return nil, b.requireControlPlane("bootstrap")
	case s.image.Has(release.FinalBootstrapErrors) && s.config.Cluster().Etcd().CA() == nil:
		return nil, status.Error(codes.InvalidArgument, "etcd is not configured, bootstrap is not possible")
	case !s.isControlPlane():
		return nil, status.Error(codes.FailedPrecondition, "bootstrap can only be performed on a control plane node")
	case b.hasEtcdData():
		return nil, status.Error(codes.AlreadyExists, "etcd data directory is not empty")
	case req.GetRecoverEtcd() && s.discardRecovery:
		b.loseRecovery()
		return &machine.BootstrapResponse{Messages: []*machine.Bootstrap{{}}}, nil
	}
	b.update(func(s *state) {
		s.etcd.left = false
		s.etcd.request = etcdRequest{count: s.etcd.request.count + 1, recover: req.GetRecoverEtcd(), skipHashCheck: req.GetRecoverSkipHashCheck()}
	})
	return &machine.BootstrapResponse{Messages: []*machine.Bootstrap{{}}}, nil
}

// askEtcd serves a call that only a control plane has, with a client from lend.
func (a *machineAPI) askEtcd(what string, lend func(etcdUser) error, use etcdUser) error {
	if err := a.boot.requireControlPlane(what); err != nil {
		return err
	}
	return lend(use)
}

func (a *machineAPI) EtcdMemberList(ctx context.Context, req *machine.EtcdMemberListRequest) (*machine.EtcdMemberListResponse, error) {
	lend, list := a.boot.withAnyEtcd, &machine.EtcdMembers{}
	if req.GetQueryLocal() {
		lend = a.boot.withLocalEtcd
	}
	err := a.askEtcd("member list", lend, func(c backend.EtcdClient) (err error) {
		list.Members, err = c.Members(ctx)
		return err
	})
	for _, member := range list.GetMembers() {
		list.LegacyMembers = append(list.LegacyMembers, member.GetHostname())
	}
	return &machine.EtcdMemberListResponse{Messages: []*machine.EtcdMembers{list}}, err
}

func (a *machineAPI) EtcdStatus(ctx context.Context, _ *emptypb.Empty) (*machine.EtcdStatusResponse, error) {
	reply := &machine.EtcdStatus{}
	err := a.askEtcd("etcd status", a.boot.withLocalEtcd, func(c backend.EtcdClient) error {
		member, err := c.Status(ctx)
		if err != nil {
			return fmt.Errorf("failed to query etcd status: %w", err)
		}
		if etcd := a.boot.state.Get().etcd; etcd.program != nil {
			member.ProtocolVersion, member.StorageVersion = etcd.program.String(), a.boot.site.etcdVersions.storage(etcd.clusterID, etcd.program)
		}
		reply.MemberStatus = member
		return nil
	})
	return &machine.EtcdStatusResponse{Messages: []*machine.EtcdStatus{reply}}, err
}

func (a *machineAPI) EtcdRemoveMemberByID(ctx context.Context, req *machine.EtcdRemoveMemberByIDRequest) (*machine.EtcdRemoveMemberByIDResponse, error) {
	err := a.askEtcd("etcd remove member", a.boot.withAnyEtcd, func(c backend.EtcdClient) error {
		err := a.boot.removeMember(ctx, c, req.GetMemberId())
		if errors.Is(err, rpctypes.ErrMemberNotFound) {
			return status.Error(codes.NotFound, err.Error())
		}
		return wrap("failed to remove member", err)
	})
	return &machine.EtcdRemoveMemberByIDResponse{Messages: []*machine.EtcdRemoveMemberByID{{}}}, err
}

func (a *machineAPI) EtcdLeaveCluster(ctx context.Context, _ *machine.EtcdLeaveClusterRequest) (*machine.EtcdLeaveClusterResponse, error) {
	err := a.boot.requireControlPlane("etcd leave")
	if err == nil {
		err = wrap("failed to leave cluster", a.boot.leaveEtcd(ctx))
	}
	return &machine.EtcdLeaveClusterResponse{Messages: []*machine.EtcdLeaveCluster{{}}}, err
}

func (a *machineAPI) EtcdForfeitLeadership(ctx context.Context, _ *machine.EtcdForfeitLeadershipRequest) (*machine.EtcdForfeitLeadershipResponse, error) {
	reply := &machine.EtcdForfeitLeadership{}
	err := a.askEtcd("etcd forfeit leadership", a.boot.withAnyEtcd, func(c backend.EtcdClient) error {
		id, err := a.boot.localMemberID(ctx)
		if err != nil {
			return err
		}
		reply.Member, err = a.boot.forfeit(ctx, c, id)
		return wrap("failed to forfeit leadership", err)
	})
	return &machine.EtcdForfeitLeadershipResponse{Messages: []*machine.EtcdForfeitLeadership{reply}}, err
}

// forfeit hands over to the first other member, healthy or not, and returns its
// name. A follower has nothing to hand over.
func (b *boot) forfeit(ctx context.Context, cluster backend.EtcdClient, id uint64) (successor string, err error) {
	members, err := cluster.Members(ctx)
	if err != nil {
		return "", fmt.Errorf("failed to list etcd members: %w", err)
	}
	if len(members) == 1 {
		return "", errors.New("cannot forfeit leadership, only one member")
	}
	next := members[slices.IndexFunc(members, func(m *machine.EtcdMember) bool { return m.GetId() != id })]
	err = b.withLocalEtcd(func(local backend.EtcdClient) error {
		if status, err := local.Status(ctx); err != nil || status.GetLeader() != id {
			return err
		}
		successor = next.GetHostname()
		return local.MoveLeader(ctx, next.GetId())
	})
	return successor, err
}

func (a *machineAPI) EtcdDefragment(ctx context.Context, _ *emptypb.Empty) (*machine.EtcdDefragmentResponse, error) {
	err := a.askEtcd("etcd defragment", a.boot.withLocalEtcd, func(c backend.EtcdClient) error {
		return wrap("failed to defragment etcd", c.Defragment(ctx))
	})
	return &machine.EtcdDefragmentResponse{Messages: []*machine.EtcdDefragment{{}}}, err
}

func (a *machineAPI) EtcdAlarmList(ctx context.Context, _ *emptypb.Empty) (*machine.EtcdAlarmListResponse, error) {
	reply := &machine.EtcdAlarm{}
	err := a.askEtcd("etcd alarm list", a.boot.withLocalEtcd, func(c backend.EtcdClient) (err error) {
		reply.MemberAlarms, err = c.Alarms(ctx)
		return wrap("failed to list etcd alarms", err)
	})
	return &machine.EtcdAlarmListResponse{Messages: []*machine.EtcdAlarm{reply}}, err
}

func (a *machineAPI) EtcdAlarmDisarm(ctx context.Context, _ *emptypb.Empty) (*machine.EtcdAlarmDisarmResponse, error) {
	reply := &machine.EtcdAlarmDisarm{}
	err := a.askEtcd("etcd alarm list", a.boot.withLocalEtcd, func(c backend.EtcdClient) (err error) {
		reply.MemberAlarms, err = c.Disarm(ctx)
		return wrap("failed to disarm etcd alarm", err)
	})
	return &machine.EtcdAlarmDisarmResponse{Messages: []*machine.EtcdAlarmDisarm{reply}}, err
}

func wrap(action string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", action, err)
}
