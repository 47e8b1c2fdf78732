package node

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"lemnos.dev/lemnos/internal/sandbox/release"
)

// faults are the troubles that last until Heal, reboots notwithstanding.
type faults struct {
	cut, etcdHeld, neverPromote, kubeletRefuses bool
	// Each of these is spent by the call that it strikes.
	discardRecovery, truncateSnapshot bool
	// swapDisks is spent by the next boot.
	swapDisks     bool
	missingImages []string
	armed         []armedCall

	bootFaults
}

// pull finds every published image that no fault has taken away. No registry is asked.
func (s state) pull(ref string) error {
	if release.Unpublished(ref) || slices.ContainsFunc(s.missingImages, func(part string) bool { return strings.Contains(ref, part) }) {
		return fmt.Errorf("1 error(s) occurred:\n\tfailed to pull image %[1]q: failed to resolve reference %[1]q: %[1]s: not found", ref)
	}
	return nil
}

// Heal ends every fault that lasts, and switches the machine on. It does not
// bring back what was lost.
func (m *Machine) Heal() error {
	m.spec.Link.SetCut(false)
	m.update(func(s *state) {
		s.faults = faults{}
		if s.linkRenamed {
			s.linkRenamed = false
			m.activate(s, s.config)
		}
	})
	return m.PowerOn()
}

// SetCut pulls or restores the network cable.
func (m *Machine) SetCut(cut bool) {
	m.spec.Link.SetCut(cut)
	m.update(func(s *state) { s.cut = cut })
}

// RefuseAtKubelet makes the kubelet take every caller for a stranger.
func (m *Machine) RefuseAtKubelet() { m.update(func(s *state) { s.kubeletRefuses = true }) }

// HideImages makes pulls fail for references that contain part.
func (m *Machine) HideImages(part string) {
	m.update(func(s *state) { s.missingImages = append(slices.Clip(s.missingImages), part) })
}

// PowerCycle cuts the power and restores it.
func (m *Machine) PowerCycle() error {
	m.PowerOff()
	return m.PowerOn()
}

// LoseDisk replaces the system disk with a blank one, or the container with a
// new one. A machine that was running comes back in maintenance mode.
func (m *Machine) LoseDisk() error {
	return m.whileOff(func() error { return m.erase(wipe{system: true, state: true, ephemeral: true}, false) })
}

// ChangeUUID restarts the machine with a new hardware UUID and all else the same.
func (m *Machine) ChangeUUID() error {
	if m.site.Containers {
		return errors.New("a container has no UUID")
	}
	return m.whileOff(func() error {
		m.update(func(s *state) { s.uuid = m.draw().UUID() })
		return nil
	})
}

func (m *Machine) whileOff(work func() error) error {
	wasRunning := m.PowerOff()
	if err := work(); err != nil || !wasRunning {
		return err
	}
	return m.PowerOn()
}

// AddDisk plugs in another disk, blank or with a file system on it.
func (m *Machine) AddDisk(withData bool) error {
	if m.site.Containers {
		return errors.New("a container has no disks")
	}
	m.update(func(s *state) { s.disks = append(slices.Clip(s.disks), m.newDisk(len(s.disks), withData)) })
	return nil
}

// SwapDisks reverses the disks' device names at the next boot.
func (m *Machine) SwapDisks() error {
	if len(m.state.Get().disks) < 2 {
		return errors.New("the host has fewer than two disks")
	}
	m.update(func(s *state) { s.swapDisks = true })
	return nil
}

// MoveVIP makes the machine resign its VIPs. If silently is set, connections
// that were open to them hang instead of closing.
func (m *Machine) MoveVIP(silently bool) error {
	vips := m.state.Get().vips
	if len(vips) == 0 {
		return errors.New("the host holds no VIP")
	}
	if silently {
		for _, vip := range vips {
			m.spec.Link.Strand(vip)
		}
	}
	m.update(func(s *state) { s.vipResignations++ })
	return nil
}
