package node

import (
	"errors"
	"slices"

	"lemnos.dev/lemnos/internal/sandbox/release"
)

// bootFaults are the faults that show at a boot, or with a certain version.
type bootFaults struct {
	nextUpgrade upgradeFate
	// stalling is the boot slot whose boot never finishes, or nil.
	stalling                  *release.Image
	coldBootHang, renameLinks bool
	// unreadyOn holds the tags of Talos versions.
	unreadyOn []string
}

type upgradeFate int

const (
	succeeds upgradeFate = iota
	neverBoots
	stalls
	neverInstalls
)

// FailInstall makes the next upgrade's installer fail before it writes a boot slot.
func (m *Machine) FailInstall() { m.update(func(s *state) { s.nextUpgrade = neverInstalls }) }

// FallBack makes the next upgrade come back on the old version.
func (m *Machine) FallBack() { m.update(func(s *state) { s.nextUpgrade = neverBoots }) }

// FallBackLate makes the next upgrade come up on the new version, and stay in
// stage booting until Talos gives up and falls back.
func (m *Machine) FallBackLate() { m.update(func(s *state) { s.nextUpgrade = stalls }) }

// HangColdBoots stops every boot that goes through the firmware.
func (m *Machine) HangColdBoots() { m.update(func(s *state) { s.coldBootHang = true }) }

// RenameLinks gives the physical link another name from the next boot.
func (m *Machine) RenameLinks() error {
	if m.site.Containers {
		return errors.New("a container has no physical link")
	}
	m.update(func(s *state) { s.renameLinks = true })
	return nil
}

// UnreadyOn keeps the Node from being Ready while the machine runs this version of Talos.
func (m *Machine) UnreadyOn(version string) error {
	talos, err := release.Parse(version)
	if err != nil {
		return err
	}
	m.update(func(s *state) { s.unreadyOn = append(slices.Clip(s.unreadyOn), talos.Tag) })
	return nil
}

// EnableSecureBoot makes this a machine that has always had Secure Boot on.
func (m *Machine) EnableSecureBoot() error {
	if m.site.Containers {
		return errors.New("a container has no firmware")
	}
	m.update(func(s *state) { s.secureBoot = true })
	return nil
}

// UseExtension makes this a machine whose image was built with one official
// extension. That is the image on its disk or, until there is one, on its boot medium.
func (m *Machine) UseExtension(name string) error {
	if m.site.Containers {
		return errors.New("a container has no extensions")
	}
	schematic, err := m.site.factory.Add(name)
	if err != nil {
		return err
	}
	m.update(func(s *state) {
		s.image.Schematic = schematic
		if s.installed == nil {
			s.medium.Schematic = schematic
		} else {
			rebuilt := *s.installed
			rebuilt.Schematic = schematic
			s.installed = &rebuilt
		}
	})
	return nil
}
