package node

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/siderolabs/talos/pkg/machinery/api/machine"
	"github.com/siderolabs/talos/pkg/machinery/constants"
	"github.com/siderolabs/talos/pkg/machinery/resources/runtime"

	"lemnos.dev/lemnos/internal/sandbox/referee"
)

// wipe is what a reset erases.
type wipe struct {
	// system is the whole system disk, and implies both partitions.
	system, state, ephemeral bool
	userDisks                []int
}

// Reset with an empty request erases Talos itself and switches the machine off.
func (a *machineAPI) Reset(_ context.Context, req *machine.ResetRequest) (*machine.ResetResponse, error) {
	const call = referee.Reset
	b := a.boot
	w, err := b.readWipe(req)
	if err != nil {
		return nil, err
	}

	seq := sequence{name: "reset", actor: a.boot.draw().UUID(), stage: runtime.MachineStageResetting, interrupts: []string{"boot"}, outcome: errHalt}
	if b.site.Containers {
		// A container only stops: nothing is drained, left or wiped.
		seq.phases = []phase{b.stopServicesPhase(call, false), b.stopAPIPhase()}
	} else {
		if req.GetGraceful() {
			seq.phases = []phase{b.drainPhase(false), {"leave", "leaveEtcd", func(ctx context.Context) error {
				if !b.hasEtcdData() {
					return nil
				}
				return b.leaveEtcd(ctx)
			}}}
		}
		seq.phases = append(seq.phases, b.stopPodsPhase(call), b.stopServicesPhase(call, w.ephemeral), b.stopAPIPhase(),
			phase{"reset", "resetSystemDisk", func(context.Context) error { return b.erase(w, true) }})
		// Without Talos on its disk the machine has nothing to boot.
		if req.GetReboot() && !w.system {
			seq.outcome = errReboot
		}
	}
	b.launch(seq)
	return &machine.ResetResponse{Messages: []*machine.Reset{{ActorId: seq.actor}}}, nil
}

func (b *boot) readWipe(req *machine.ResetRequest) (w wipe, err error) {
	s, partitions := b.state.Get(), req.GetSystemPartitionsToWipe()
	switch {
	case req.GetMode() == machine.ResetRequest_SYSTEM_DISK && len(req.GetUserDisksToWipe()) > 0:
		return w, errors.New("reset failed: invalid input, wipe mode SYSTEM_DISK doesn't support UserDisksToWipe parameter")
	case req.GetMode() == machine.ResetRequest_USER_DISKS && len(partitions) > 0:
		return w, errors.New("reset failed: invalid input, wipe mode USER_DISKS doesn't support SystemPartitionsToWipe parameter")
	}
	for _, path := range req.GetUserDisksToWipe() {
		i := s.diskAt(path)
		if i < 0 {
			return w, fmt.Errorf("reset user disk failed: device %s wasn't found", path)
		}
		if s.disks[i].system {
			return w, fmt.Errorf("reset user disk failed: device %s is the system disk", path)
		}
		w.userDisks = append(w.userDisks, i)
	}
	for _, partition := range partitions {
		label := partition.GetLabel()
		if !slices.Contains(systemVolumes, label) {
			return w, fmt.Errorf("failed to get volume status with label %q: resource doesn't exist", label)
		}
		if b.site.Containers {
			return w, fmt.Errorf("failed to reset: volume %q is not located", label)
		}
		w.state = w.state || partition.GetWipe() && label == constants.StatePartitionLabel
		w.ephemeral = w.ephemeral || partition.GetWipe() && label == constants.EphemeralPartitionLabel
	}
	if len(partitions) == 0 && req.GetMode() != machine.ResetRequest_USER_DISKS {
		w.system, w.state, w.ephemeral = true, true, true
	}
	return w, nil
}

// erase needs etcd to be stopped. asked tells a reset from an accident.
func (m *Machine) erase(w wipe, asked bool) (err error) {
	if w.ephemeral {
		err = m.wipeEtcd(asked && w.state)
	}
	m.update(func(s *state) {
		if w.ephemeral {
			s.ephemeralPartition = ephemeralPartition{}
		}
		if w.state {
			s.statePartition = statePartition{}
		}
		if i := s.systemDiskIndex(); w.system && i >= 0 {
			s.format(i, false)
			s.systemDisk = systemDisk{}
		}
		for _, i := range w.userDisks {
			s.format(i, false)
		}
	})
	return err
}
