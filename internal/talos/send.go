package talos

import (
	"context"
	"strings"

	"github.com/siderolabs/talos/pkg/machinery/api/common"
	machineapi "github.com/siderolabs/talos/pkg/machinery/api/machine"
	"github.com/siderolabs/talos/pkg/machinery/constants"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/emptypb"

	"lemnos.dev/lemnos/internal/engine/call"
	"lemnos.dev/lemnos/internal/engine/facts"
)

// send drops every reply unread: the details in one can quote the config.
func (c *Client) send(ctx context.Context, s *session, request call.Talos) (err error) {
	switch request := request.(type) {
	case call.ApplyConfig:
		c.options.Scrubber.Learn(request.Config.Secrets()...)
		err = s.applyConfig(ctx, request)
	case call.Bootstrap:
		_, err = s.machine.Bootstrap(ctx, &machineapi.BootstrapRequest{})
	case call.RestartKubelet:
		_, err = s.machine.ServiceRestart(ctx, &machineapi.ServiceRestartRequest{Id: "kubelet"})
	case call.Pull:
		err = s.pull(ctx, request.Images)
	case call.Reboot:
		_, err = s.machine.Reboot(ctx, &machineapi.RebootRequest{})
	case call.Upgrade:
		err = s.upgrade(ctx, request)
	case call.Rollback:
		_, err = s.machine.Rollback(ctx, &machineapi.RollbackRequest{})
		err = finalIf(err, "cannot rollback", "previous UKI not found")
	case call.Reset:
		_, err = s.machine.Reset(ctx, resetRequest(request))
	case call.Defragment:
		_, err = s.machine.EtcdDefragment(ctx, &emptypb.Empty{})
	case call.Disarm:
		_, err = s.machine.EtcdAlarmDisarm(ctx, &emptypb.Empty{})
	case call.ForfeitLeadership:
		_, err = s.machine.EtcdForfeitLeadership(ctx, &machineapi.EtcdForfeitLeadershipRequest{})
	case call.LeaveEtcd:
		_, err = s.machine.EtcdLeaveCluster(ctx, &machineapi.EtcdLeaveClusterRequest{})
	case call.RemoveMember:
		_, err = s.machine.EtcdRemoveMemberByID(ctx, &machineapi.EtcdRemoveMemberByIDRequest{MemberId: uint64(request.Member)})
		if status.Code(err) == codes.NotFound {
			err = nil
		}
	default:
		err = status.Errorf(codes.Unimplemented, "%s is not a Talos call", request.Name())
	}
	return err
}

// resetRequest always reboots: nothing could switch the machine on again.
func resetRequest(request call.Reset) *machineapi.ResetRequest {
	r := &machineapi.ResetRequest{Reboot: true, Mode: machineapi.ResetRequest_SYSTEM_DISK, UserDisksToWipe: request.DataDisks}
	if len(request.DataDisks) > 0 {
		r.Mode = machineapi.ResetRequest_ALL
	}
	// With no partition named, Talos erases itself.
	if request.SystemDisk {
		return r
	}
	r.SystemPartitionsToWipe = []*machineapi.ResetPartitionSpec{{Label: constants.EphemeralPartitionLabel, Wipe: true}}
	if !request.KeepConfig {
		r.SystemPartitionsToWipe = append(r.SystemPartitionsToWipe, &machineapi.ResetPartitionSpec{Label: constants.StatePartitionLabel, Wipe: true})
	}
	return r
}

// finalIf marks as a rejection the refusals to which Talos gives no code.
func finalIf(err error, texts ...string) error {
	for _, text := range texts {
		if message := status.Convert(err).Message(); strings.Contains(message, text) {
			return status.Error(codes.InvalidArgument, message)
		}
	}
	return err
}

// applyModes never maps to REBOOT, the zero value, and to AUTO only where
// maintenance mode accepts nothing else: both can reboot a node undrained.
var applyModes = map[call.Mode]machineapi.ApplyConfigurationRequest_Mode{
	call.First:  machineapi.ApplyConfigurationRequest_AUTO,
	call.Live:   machineapi.ApplyConfigurationRequest_NO_REBOOT,
	call.Try:    machineapi.ApplyConfigurationRequest_TRY,
	call.Staged: machineapi.ApplyConfigurationRequest_STAGED,
	call.Check:  machineapi.ApplyConfigurationRequest_STAGED,
}

func (s *session) applyConfig(ctx context.Context, request call.ApplyConfig) error {
	mode, ok := applyModes[request.Mode]
	if !ok || (request.Mode == call.First) != (s.state == facts.Maintenance) {
		return status.Errorf(codes.InvalidArgument, "a machine in state %s takes no config in mode %q", s.state, request.Mode)
	}
	_, err := s.machine.ApplyConfiguration(ctx, &machineapi.ApplyConfigurationRequest{
		Data: request.Config.Bytes(), Mode: mode, DryRun: request.Mode == call.Check, TryModeTimeout: durationpb.New(call.TryTimeout),
	})
	return finalIf(err, "failed to parse config")
}

func (s *session) pull(ctx context.Context, images []call.Image) error {
	for _, image := range images {
		namespace := common.ContainerdNamespace_NS_CRI
		if image.System {
			namespace = common.ContainerdNamespace_NS_SYSTEM
		}
		_, err := s.machine.ImagePull(ctx, &machineapi.ImagePullRequest{Namespace: namespace, Reference: image.Reference})
		if code := status.Code(err); code != codes.OK {
			return status.Errorf(code, "%s: %s", image.Reference, status.Convert(err).Message())
		}
	}
	return nil
}

// upgrade is the one use of MachineService.Upgrade, which Talos has deprecated
// from 1.13 and will remove in 1.18.
func (s *session) upgrade(ctx context.Context, request call.Upgrade) error {
	mode := machineapi.UpgradeRequest_DEFAULT
	if request.PowerCycle {
		mode = machineapi.UpgradeRequest_POWERCYCLE
	}
	_, err := s.machine.Upgrade(ctx, &machineapi.UpgradeRequest{
		Image: request.Installer, Force: request.Force, Preserve: request.Preserve, Stage: request.Staged, RebootMode: mode,
	})
	return err
}
