package node

import (
	"context"
	"errors"
	"fmt"

	"github.com/siderolabs/talos/pkg/machinery/resources/runtime"

	"lemnos.dev/lemnos/internal/sandbox/live"
	"lemnos.dev/lemnos/internal/sandbox/pace"
	"lemnos.dev/lemnos/internal/sandbox/release"
	"lemnos.dev/lemnos/internal/sandbox/settings"
)

// bootSlots are the two copies of Talos that a system disk has room for.
type bootSlots struct {
	// installed is the one that boots, and is nil until Talos is on a disk.
	installed, previous *release.Image
	// fallbackArmed lasts from an upgrade until the machine is first ready.
	fallbackArmed bool
}

func (s *bootSlots) switchSlot() { s.installed, s.previous = s.previous, s.installed }

// fallBack is what Talos does about any fatal error.
func (s *bootSlots) fallBack() {
	if s.fallbackArmed {
		s.switchSlot()
		s.fallbackArmed = false
	}
}

// The installer of one flavour lacks the files that the other one boots from.
var (
	errNotSigned = errors.New("failed to install bootloader: open /usr/install/" + architecture + "/vmlinuz.efi.signed: no such file or directory")
	errSigned    = errors.New("failed to install bootloader: open /usr/install/" + architecture + "/vmlinuz: no such file or directory")
)

var errInstallerExited = errors.New(`task "upgrade" failed: exit code 1`)

// install writes Talos and the config to disk. If it fails, the next boot is in
// maintenance mode again. A signed image enrols its keys, and so turns Secure
// Boot on.
func (b *boot) install(ctx context.Context) error {
	b.update(func(s *state) { s.stage = runtime.MachineStageInstalling })
	s := b.state.Get()
	path, err := settings.InstallDisk(ctx, s.config, b.store.State())
	if err != nil {
		return err
	}
	target := s.diskAt(path)
	if target < 0 {
		return fmt.Errorf("lstat %s: no such file or directory", path)
	}

	image := release.Image{Release: s.image.Release}
	if ref := s.config.Machine().Install().Image(); ref != "" {
		if image, err = b.pullInstaller(ref); err != nil {
			return err
		}
	}
	if err := s.runInstaller(ctx, image); err != nil {
		return err
	}
	b.update(func(s *state) {
		s.format(target, true)
		s.installed, s.saved, s.secureBoot = &image, s.config, image.Signed
	})
	return nil
}

// upgradeTo is the installer's run on an installed machine. Only now, after any
// drain, does it check the upgrade path, the config and its own flavour.
func (b *boot) upgradeTo(ctx context.Context, image release.Image) error {
	s := b.state.Get()
	if err := image.CheckUpgradeFrom(s.image.Release); err != nil {
		return fmt.Errorf("pre-flight checks failed: %w", err)
	}
	if err := s.runInstaller(ctx, image); err != nil {
		return err
	}
	if image.Signed && !s.secureBoot {
		return errSigned
	}
	if s.nextUpgrade == neverInstalls {
		b.update(func(s *state) { s.nextUpgrade = succeeds })
		return errInstallerExited
	}
	b.update(func(s *state) {
		s.bootSlots = bootSlots{installed: &image, previous: s.installed, fallbackArmed: true}
		switch s.nextUpgrade {
		case neverBoots:
			s.fallBack()
		case stalls:
			s.stalling = &image
		case succeeds, neverInstalls:
		}
		s.nextUpgrade = succeeds
	})
	return nil
}

func (m *Machine) pullInstaller(ref string) (release.Image, error) {
	if err := m.state.Get().pull(ref); err != nil {
		return release.Image{}, err
	}
	return m.site.factory.Installer(ref)
}

// runInstaller is what an install and an upgrade have in common.
func (s state) runInstaller(ctx context.Context, image release.Image) error {
	if err := settings.CheckLoadable(s.config, image.Release); err != nil {
		return fmt.Errorf("error loading machine configuration: %w", err)
	}
	if err := live.Sleep(ctx, pace.Install); err != nil {
		return err
	}
	if s.secureBoot && !image.Signed {
		return errNotSigned
	}
	return nil
}

// confirmUpgrade disarms the fallback once the machine is running and ready.
func (b *boot) confirmUpgrade(ctx context.Context) {
	ready := func(s state) bool { return s.stage == runtime.MachineStageRunning && len(b.unmetConditions(s)) == 0 }
	if _, err := b.state.Wait(ctx, ready); err == nil {
		b.update(func(s *state) { s.fallbackArmed = false })
	}
}

// awaitUnstalled holds up the boot of an image that a fault has spoiled, until
// the fault ends or the boot times out.
func (b *boot) awaitUnstalled(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, pace.BootTimeout)
	defer cancel()
	_, err := b.state.Wait(ctx, func(s state) bool { return s.stalling == nil || s.stalling != s.installed })
	return err
}
