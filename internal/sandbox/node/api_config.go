package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/siderolabs/talos/pkg/machinery/api/machine"
	"github.com/siderolabs/talos/pkg/machinery/config"
	"github.com/siderolabs/talos/pkg/machinery/config/configdiff"
	"github.com/siderolabs/talos/pkg/machinery/constants"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"lemnos.dev/lemnos/internal/sandbox/live"
	"lemnos.dev/lemnos/internal/sandbox/settings"
)

const (
	modeReboot   = machine.ApplyConfigurationRequest_REBOOT
	modeAuto     = machine.ApplyConfigurationRequest_AUTO
	modeNoReboot = machine.ApplyConfigurationRequest_NO_REBOOT
	modeStaged   = machine.ApplyConfigurationRequest_STAGED
	modeTry      = machine.ApplyConfigurationRequest_TRY
)

var modeDetails = map[machine.ApplyConfigurationRequest_Mode]string{
	modeReboot:   "Applied configuration with a reboot",
	modeNoReboot: "Applied configuration without a reboot",
	modeTry:      "Applied configuration without a reboot",
	modeStaged:   "Staged configuration to be applied after the next reboot",
}

// ApplyConfiguration replaces the whole config. Its diffs are not redacted.
func (a *machineAPI) ApplyConfiguration(ctx context.Context, req *machine.ApplyConfigurationRequest) (*machine.ApplyConfigurationResponse, error) {
	b, mode := a.boot, req.GetMode()
	b.applying.Lock()
	defer b.applying.Unlock()
	// Even a dry run or a bad request makes a tried config stay.
	if mode != modeTry {
		b.cancelRollback()
	}

	s := b.state.Get()
	cfg, warnings, err := b.accept(ctx, s, req.GetData())
	if err != nil {
		return nil, status.Error(codes.InvalidArgument, err.Error())
	}
	why := ""
	switch needsReboot := settings.CheckImmediate(s.config, cfg); {
	case mode == modeAuto && needsReboot == nil:
		mode = modeNoReboot
	case mode == modeAuto:
		mode, why = modeReboot, ": "+needsReboot.Error()
	case (mode == modeNoReboot || mode == modeTry) && needsReboot != nil:
		return nil, status.Error(codes.InvalidArgument, needsReboot.Error())
	}

	reply := &machine.ApplyConfiguration{Mode: mode}
	if req.GetDryRun() {
		diff, err := configdiff.DiffConfigs(s.config, cfg)
		if err != nil {
			return nil, fmt.Errorf("failed to generate diff: %w", err)
		}
		reply.ModeDetails = "Dry run summary:\n" + modeDetails[mode] + " (skipped in dry-run).\nConfig diff:\n\n" + cmp.Or(diff, "No changes.")
		return &machine.ApplyConfigurationResponse{Messages: []*machine.ApplyConfiguration{reply}}, nil
	}

	if mode == modeTry {
		timeout := constants.ConfigTryTimeout
		if req.GetTryModeTimeout() != nil {
			timeout = req.GetTryModeTimeout().AsDuration()
		}
		why = "\nThe config is applied in 'try' mode and will be automatically reverted back in " + timeout.String()
		b.rollBackAfter(timeout, s.config)
	}
	b.commit(cfg, mode)
	reply.Warnings, reply.ModeDetails = warnings, modeDetails[mode]+why
	return &machine.ApplyConfigurationResponse{Messages: []*machine.ApplyConfiguration{reply}}, nil
}

func (b *boot) mode(s state) settings.Mode {
	return settings.Mode{Container: b.site.Containers, Installed: s.installed != nil}
}

func (b *boot) accept(ctx context.Context, s state, data []byte) (cfg config.Provider, warnings []string, err error) {
	if cfg, err = settings.Load(data, s.image.Release); err != nil {
		return nil, nil, err
	}
	if !cfg.CompleteForBoot() {
		return nil, nil, errors.New("the applied machine configuration doesn't contain v1alpha1 config, did you mean to patch the machine config instead?")
	}
	if warnings, err = cfg.Validate(b.mode(s)); err != nil {
		return nil, nil, err
	}
	return cfg, warnings, settings.CheckAgainstHost(ctx, cfg, b.mode(s), s.image.Release, b.store.State())
}

func (b *boot) commit(cfg config.Provider, mode machine.ApplyConfigurationRequest_Mode) {
	b.update(func(s *state) {
		if mode != modeTry {
			s.saved, s.persistent = cfg, cfg
		}
		if mode == modeTry || mode == modeNoReboot {
			b.activate(s, cfg)
		}
	})
	if mode == modeReboot {
		b.reboot("ApplyConfiguration", "", anySequence)
	}
}

// rollBackAfter replaces any pending rollback. The caller holds b.applying.
func (b *boot) rollBackAfter(timeout time.Duration, to config.Provider) {
	b.cancelRollback()
	ctx, cancel := context.WithCancel(b.ctx)
	b.cancelRollback = cancel
	b.tasks.Go(func() {
		_ = live.Sleep(ctx, timeout) // checked below, under the lock
		b.applying.Lock()
		defer b.applying.Unlock()
		if ctx.Err() == nil {
			b.update(func(s *state) { b.activate(s, to) })
		}
	})
}
