package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/siderolabs/talos/pkg/machinery/api/machine"
	"github.com/siderolabs/talos/pkg/machinery/config"
	"github.com/siderolabs/talos/pkg/machinery/constants"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"lemnos.dev/lemnos/internal/sandbox/apid"
	"lemnos.dev/lemnos/internal/sandbox/live"
	"lemnos.dev/lemnos/internal/sandbox/release"
	"lemnos.dev/lemnos/internal/sandbox/settings"
)

type applyMode = machine.ApplyConfigurationRequest_Mode

const (
	modeReboot   = machine.ApplyConfigurationRequest_REBOOT
	modeAuto     = machine.ApplyConfigurationRequest_AUTO
	modeNoReboot = machine.ApplyConfigurationRequest_NO_REBOOT
	modeStaged   = machine.ApplyConfigurationRequest_STAGED
	modeTry      = machine.ApplyConfigurationRequest_TRY
)

var modeDetails = map[applyMode]string{
	modeReboot:   "Applied configuration with a reboot",
	modeNoReboot: "Applied configuration without a reboot",
	modeTry:      "Applied configuration without a reboot",
	modeStaged:   "Staged configuration to be applied after the next reboot",
}

// ApplyConfiguration replaces the whole config. Its diffs are not redacted.
func (a *machineAPI) ApplyConfiguration(ctx context.Context, req *machine.ApplyConfigurationRequest) (*machine.ApplyConfigurationResponse, error) {
	b := a.boot
	if b.state.Get().image.Has(release.ExclusiveApply) {
		if !b.applyCalled.CompareAndSwap(false, true) {
			return nil, status.Error(codes.FailedPrecondition, "another apply configuration is already in progress")
		}
		defer b.applyCalled.Store(false)
		if b.applyRebooted.Load() {
			return nil, status.Error(codes.FailedPrecondition,
				"configuration was already applied and node is rebooting, cannot apply more configuration changes until next reboot")
		}
	}
	b.applying.Lock()
	defer b.applying.Unlock()
	s := b.state.Get()
	if a.anonymous && s.configured() {
		return nil, apid.ErrNotAuthorized
	}
	// Even a dry run or a bad request makes a tried config stay.
	if req.GetMode() != modeTry {
		b.cancelRollback()
	}

	cfg, warnings, err := b.accept(ctx, s, req.GetData())
	if err != nil {
		return nil, status.Error(codes.InvalidArgument, err.Error())
	}
	mode, why, err := s.chooseMode(req.GetMode(), cfg)
	if err != nil {
		return nil, err
	}

	reply := &machine.ApplyConfiguration{Mode: mode}
	if req.GetDryRun() {
		diff, err := settings.Diff(s.config, cfg)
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
		if s.configured() {
			b.rollBackAfter(timeout, s.config)
		}
	}
	b.commit(cfg, mode)
	reply.Warnings, reply.ModeDetails = warnings, modeDetails[mode]+why
	return &machine.ApplyConfigurationResponse{Messages: []*machine.ApplyConfiguration{reply}}, nil
}

// chooseMode returns how cfg will be applied, and the reason for a reboot that
// was not asked for.
func (s state) chooseMode(asked applyMode, cfg config.Provider) (mode applyMode, why string, err error) {
	var needsReboot error
	switch {
	case !s.configured():
		if asked == modeReboot {
			return modeNoReboot, "", nil
		}
	case s.image.Has(release.RebootlessApply):
		if asked == modeReboot {
			return asked, "", status.Error(codes.Unimplemented, "the REBOOT mode is not supported, please use AUTO or NO_REBOOT modes instead")
		}
	default:
		needsReboot = settings.CheckImmediate(s.config, cfg)
	}

	switch {
	case asked == modeAuto && needsReboot == nil:
		return modeNoReboot, "", nil
	case asked == modeAuto:
		return modeReboot, ": " + needsReboot.Error(), nil
	case (asked == modeNoReboot || asked == modeTry) && needsReboot != nil:
		return asked, "", status.Error(codes.InvalidArgument, needsReboot.Error())
	}
	return asked, "", nil
}

// load parses a config as strictly as the running release does.
func (s state) load(data []byte) (config.Provider, error) {
	cfg, err := settings.Load(data, s.image.Release)
	if err != nil {
		return nil, err
	}
	return cfg, s.image.CheckConfig(data)
}

func (b *boot) mode(s state) settings.Mode {
	return settings.Mode{Container: b.site.Containers, Cloud: b.spec.Guest != nil, Installed: s.installed != nil}
}

func (b *boot) accept(ctx context.Context, s state, data []byte) (cfg config.Provider, warnings []string, err error) {
	if cfg, err = s.load(data); err != nil {
		return nil, nil, err
	}
	if s.configured() && !cfg.CompleteForBoot() {
		return nil, nil, errors.New("the applied machine configuration doesn't contain v1alpha1 config, did you mean to patch the machine config instead?")
	}
	if warnings, err = cfg.Validate(b.mode(s)); err != nil {
		return nil, nil, err
	}
	return cfg, warnings, settings.CheckAgainstHost(ctx, cfg, b.mode(s), s.image.Release, b.store.State())
}

func (b *boot) commit(cfg config.Provider, mode applyMode) {
	b.update(func(s *state) {
		if mode != modeTry {
			s.persistent = cfg
			// Until an install there is nowhere to save it.
			if cfg.CompleteForBoot() && (s.installed != nil || b.site.Containers) {
				s.saved = cfg
			}
		}
		if mode == modeTry || mode == modeNoReboot {
			b.activateApplied(s, cfg)
			s.leaveMaintenance()
		}
	})
	if mode == modeReboot {
		b.applyRebooted.Store(true)
		b.reboot("ApplyConfiguration", "", anySequence, errReboot)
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
			b.update(func(s *state) { b.activateApplied(s, to) })
		}
	})
}
