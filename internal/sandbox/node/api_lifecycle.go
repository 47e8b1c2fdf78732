package node

import (
	"context"
	"errors"
	"fmt"

	"github.com/siderolabs/talos/pkg/machinery/api/machine"
	"github.com/siderolabs/talos/pkg/machinery/resources/runtime"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"lemnos.dev/lemnos/internal/sandbox/backend"
	"lemnos.dev/lemnos/internal/sandbox/release"
)

var errContainer = status.Error(codes.FailedPrecondition, "method is not supported in container mode")

// rebootBy returns how a boot ends whose caller asked for a power cycle, or did not.
func rebootBy(powerCycle bool) error {
	if powerCycle {
		return errPowerCycle
	}
	return errReboot
}

// reboot neither drains nor looks at quorum.
func (b *boot) reboot(call, actor string, interrupts []string, how error) {
	b.launch(sequence{
		name: "reboot", actor: actor, stage: runtime.MachineStageRebooting, interrupts: interrupts, outcome: how,
		phases: []phase{b.stopPodsPhase(call), b.stopServicesPhase(call, false), b.stopAPIPhase()},
	})
}

func (a *machineAPI) Reboot(_ context.Context, req *machine.RebootRequest) (*machine.RebootResponse, error) {
	if a.boot.site.Containers {
		return nil, errContainer
	}
	actor := a.boot.draw().UUID()
	a.boot.reboot("Reboot", actor, []string{"boot", "reboot", "reset"}, rebootBy(req.GetMode() == machine.RebootRequest_POWERCYCLE))
	return &machine.RebootResponse{Messages: []*machine.Reboot{{ActorId: actor}}}, nil
}

func (a *machineAPI) Shutdown(_ context.Context, req *machine.ShutdownRequest) (*machine.ShutdownResponse, error) {
	const call = "Shutdown"
	b := a.boot
	if b.site.Containers {
		return nil, errContainer
	}
	seq := sequence{name: "shutdown", actor: a.boot.draw().UUID(), stage: runtime.MachineStageShuttingDown, interrupts: anySequence, outcome: errHalt}
	if !req.GetForce() {
		seq.phases = append(seq.phases, b.drainPhase(true))
	}
	seq.phases = append(seq.phases, b.stopPodsPhase(call), b.stopServicesPhase(call, false), b.stopAPIPhase())
	b.launch(seq)
	return &machine.ShutdownResponse{Messages: []*machine.Shutdown{{ActorId: seq.actor}}}, nil
}

func (a *machineAPI) Upgrade(ctx context.Context, req *machine.UpgradeRequest) (*machine.UpgradeResponse, error) {
	const call = "Upgrade"
	b, s := a.boot, a.boot.state.Get()
	if b.site.Containers {
		return nil, errContainer
	}
	image, err := b.pullInstaller(req.GetImage())
	if err != nil {
		return nil, fmt.Errorf("error validating installer image %q: %w", req.GetImage(), err)
	}
	unchecked := req.GetForce() || req.GetPreserve() && s.image.Has(release.PreserveSkipsEtcdChecks)
	if s.isControlPlane() && !unchecked {
		if err := b.withAnyEtcd(func(c backend.EtcdClient) error { return b.checkEtcdForUpgrade(ctx, c) }); err != nil {
			return nil, fmt.Errorf("error validating etcd for upgrade: %w", err)
		}
	}

	seq := sequence{
		name: "upgrade", actor: a.boot.draw().UUID(), stage: runtime.MachineStageUpgrading,
		outcome: rebootBy(req.GetRebootMode() == machine.UpgradeRequest_POWERCYCLE),
	}
	if req.GetStage() {
		b.update(func(s *state) { s.stagedUpgrade = &image })
		seq.name, seq.phases = "stageUpgrade", []phase{b.stopPodsPhase(call), b.stopServicesPhase(call, false), b.stopAPIPhase()}
	} else {
		seq.interrupts, seq.phases = []string{"boot"}, []phase{
			b.drainPhase(true), b.stopPodsPhase(call), b.stopServicesPhase(call, false),
			{"upgrade", "upgrade", func(ctx context.Context) error { return b.upgradeTo(ctx, image) }},
			{"kexec", "kexecPrepare", func(context.Context) error {
				b.update(func(s *state) { s.stage = runtime.MachineStageRebooting })
				return nil
			}},
			b.stopAPIPhase(),
		}
	}
	b.launch(seq)
	return &machine.UpgradeResponse{Messages: []*machine.Upgrade{{Ack: "Upgrade request received", ActorId: seq.actor}}}, nil
}

// Rollback boots the other slot, which after one rollback is the newer one. It
// does not restore the config or etcd's data.
func (a *machineAPI) Rollback(context.Context, *machine.RollbackRequest) (*machine.RollbackResponse, error) {
	b := a.boot
	if b.site.Containers {
		return nil, errContainer
	}
	if b.state.Get().previous == nil {
		return nil, errors.New("previous UKI not found")
	}
	b.update((*state).switchSlot)
	b.reboot("Rollback", "", anySequence, errReboot)
	return &machine.RollbackResponse{Messages: []*machine.Rollback{{}}}, nil
}

// MetaWrite is refused in a container, and not served elsewhere.
func (a *machineAPI) MetaWrite(ctx context.Context, req *machine.MetaWriteRequest) (*machine.MetaWriteResponse, error) {
	if a.boot.site.Containers {
		return nil, errContainer
	}
	return a.UnimplementedMachineServiceServer.MetaWrite(ctx, req)
}
