package node

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/siderolabs/talos/pkg/machinery/constants"
	"github.com/siderolabs/talos/pkg/machinery/resources/runtime"

	"lemnos.dev/lemnos/internal/sandbox/events"
	"lemnos.dev/lemnos/internal/sandbox/live"
	"lemnos.dev/lemnos/internal/sandbox/pace"
	"lemnos.dev/lemnos/internal/sandbox/podrun"
	"lemnos.dev/lemnos/internal/sandbox/resources"
	"lemnos.dev/lemnos/internal/sandbox/settings"
)

// How a boot ends, other than by a power cut.
var (
	errReboot = errors.New("reboot")
	// errPowerCycle is a reboot that goes through the firmware instead of kexec.
	errPowerCycle = fmt.Errorf("%w by power cycle", errReboot)
	// errRestart is a reboot that brings even a container back.
	errRestart = fmt.Errorf("%w by a fault", errReboot)
	errHalt    = errors.New("shutdown")
)

// boot is one run of Talos on a Machine.
type boot struct {
	*Machine
	log    *slog.Logger
	store  *resources.Store
	events events.Log
	// pods is nil if no pod really runs.
	pods *podrun.Node

	ctx   context.Context
	end   context.CancelCauseFunc
	tasks sync.WaitGroup

	sequencer sequencer
	// applying serializes config changes, and guards cancelRollback.
	applying       sync.Mutex
	cancelRollback context.CancelFunc
	// applyCalled is set during an ApplyConfiguration, and applyRebooted once one has asked for a reboot.
	applyCalled, applyRebooted atomic.Bool
}

func (m *Machine) start(ctx context.Context) (*boot, error) {
	before := m.state.Get()
	image := before.medium
	if before.installed != nil {
		image = *before.installed
	}
	// After a rollback the config can be too new. Talos then opens no port at all.
	cfg, stuck := before.saved, false
	if err := settings.CheckLoadable(cfg, image.Release); err != nil {
		m.spec.Log.Error("the saved config does not load", "error", err)
		cfg, stuck = nil, true
	}
	b := &boot{Machine: m, log: m.spec.Log, store: resources.New(image.Release), cancelRollback: func() {}}
	acquired := cfg == nil && !stuck && m.spec.Guest != nil
	if acquired {
		var err error
		// Talos asks the platform again and again, and never gets as far as maintenance mode.
		if cfg, err = b.acquire(ctx, before, image); err != nil {
			m.spec.Log.Error("the user data is not a usable config", "error", err)
			cfg, stuck = nil, true
		}
	}
	b.ctx, b.end = context.WithCancelCause(ctx)
	b.startPods()

	m.update(func(s *state) {
		s.memory = memory{boot: b, bootID: m.draw().UUID(), image: image, stage: runtime.MachineStageBooting, linkRenamed: s.renameLinks}
		if m.site.Containers {
			s.bootID = m.site.KernelBootID
		}
		if s.nodeID == "" {
			s.nodeID = m.draw().Text("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz", 44)
		}
		if s.swapDisks {
			s.disks, s.swapDisks = slices.Clone(s.disks), false
			slices.Reverse(s.disks)
		}
		s.hasBooted = true
		m.activate(s, cfg)
		if acquired && s.configured() {
			s.saved, s.persistent = cfg, cfg
		}
		m.bringUpNetwork(s)
	})
	b.log.Info("machine started", "version", image.Tag, "addresses", m.Addresses())
	b.setRunning("machined")
	b.spawn(b.followNetwork)

	switch {
	case stuck:
		return b, nil
	case m.state.Get().configured():
		b.spawn(b.proceed)
		return b, nil
	}
	listener, err := m.spec.Link.Listen(constants.ApidPort)
	if err != nil {
		b.end(err)
		return nil, b.wait()
	}
	m.update(func(s *state) { s.stage = runtime.MachineStageMaintenance })
	b.spawn(func(ctx context.Context) {
		if err := b.maintain(ctx, listener); err != nil {
			b.end(err)
			return
		}
		b.proceed(ctx)
	})
	return b, nil
}

// spawn runs task until the boot ends.
func (b *boot) spawn(task func(context.Context)) { b.tasks.Go(func() { task(b.ctx) }) }

// follow runs a service whenever want says so, and restarts it when its input changes.
func follow[S any](b *boot, want func(state) (S, bool), run func(context.Context, S)) {
	b.spawn(func(ctx context.Context) { live.Follow(ctx, &b.state, want, run) })
}

// wait returns why the boot ended, once nothing of it is left.
func (b *boot) wait() error {
	<-b.ctx.Done()
	b.tasks.Wait()
	b.update(func(s *state) { s.memory = memory{} })
	return context.Cause(b.ctx)
}

// proceed takes a machine that has a config through an install or a boot. The
// API port stays closed throughout an install.
func (b *boot) proceed(ctx context.Context) {
	s := b.state.Get()
	var err error
	switch {
	case s.installed == nil && !b.site.Containers:
		err = b.install(ctx)
	case s.stagedUpgrade != nil:
		b.update(func(s *state) { s.stagedUpgrade = nil })
		err = b.upgradeTo(ctx, *s.stagedUpgrade)
	default:
		if s.fallbackArmed {
			b.spawn(b.confirmUpgrade)
		}
		b.launch(sequence{name: "boot", stage: runtime.MachineStageBooting, phases: []phase{{"startEverything", "startAllServices", b.startServices}}})
		return
	}
	if err != nil {
		b.log.Error("the installer failed", "error", err)
		b.crash()
		return
	}
	b.end(errReboot)
}

// crash ends the boot as a fatal error does.
func (b *boot) crash() {
	if b.ctx.Err() == nil { // a power cut leaves no time for it
		b.update((*state).fallBack)
	}
	b.end(errPowerCycle)
}

// startServices returns once every service is healthy, which on a control plane
// is only after bootstrap.
func (b *boot) startServices(ctx context.Context) error {
	b.setRunning("containerd")
	b.update(func(s *state) { s.serving, s.booted = true, s.config })
	b.spawn(b.followNeighbors)
	b.followEndpointSlice()
	b.startAPI()
	b.startEtcd()
	b.startKubelet()
	b.startControlPlane()
	b.startVIPs()

	if err := live.Sleep(ctx, pace.ServiceStart); err != nil {
		return err
	}
	if err := b.awaitUnstalled(ctx); err != nil {
		return err
	}
	b.setRunning("cri")
	b.update(func(s *state) { s.mounted, s.provisioned = true, true })
	if _, err := b.state.Wait(ctx, func(s state) bool { return len(s.serviceProblems()) == 0 }); err != nil {
		return err
	}
	b.update(func(s *state) { s.stage = runtime.MachineStageRunning })
	return nil
}
