package node

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"net/netip"

	"github.com/siderolabs/talos/pkg/machinery/config"
	"github.com/siderolabs/talos/pkg/machinery/resources/runtime"

	"lemnos.dev/lemnos/internal/sandbox/referee"
	"lemnos.dev/lemnos/internal/sandbox/release"
	"lemnos.dev/lemnos/internal/sandbox/settings"
)

// Talos's names for the platforms whose user data a guest can read.
const (
	Hcloud    = "hcloud"
	Azure     = "azure"
	OpenStack = "openstack"
	NoCloud   = "nocloud"
)

// Guest is a virtual machine: the disk image that it boots, and what its platform tells it.
type Guest struct {
	Platform  string
	Talos     release.Release
	Schematic string
	// Virtio makes its disk /dev/vda.
	Virtio bool

	Hostname, ProviderID string
	// UserData is as the platform hands it over.
	UserData []byte
}

// Config returns the text that Talos makes of the user data, which is empty if it finds none.
func (g *Guest) Config() ([]byte, error) {
	data := g.UserData
	switch g.Platform {
	case Hcloud:
		if decoded, err := base64.StdEncoding.AppendDecode(nil, data); err == nil && g.Talos.Has(release.HcloudBase64) {
			data = decoded
		}
	case OpenStack, NoCloud:
		if bytes.HasPrefix(data, []byte("#cloud-config")) {
			return nil, nil
		}
	}
	if !bytes.HasPrefix(data, []byte("\x1f\x8b\x08")) {
		return data, nil
	}
	reader, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(reader)
}

// acquire asks the platform for a config, which may be nil or incomplete.
func (b *boot) acquire(ctx context.Context, s state, image release.Image) (config.Provider, error) {
	g := b.spec.Guest
	// Azure hands it over on a disc, which it takes out once the machine has reported.
	if g.Platform == Azure && s.hasBooted {
		return nil, nil
	}
	text, err := g.Config()
	if err != nil || len(text) == 0 {
		return nil, err
	}
	s.image = image
	cfg, err := s.load(text)
	if err != nil {
		return nil, fmt.Errorf("failed to load config via platform %s: %w", g.Platform, err)
	}
	if _, err = cfg.Validate(b.mode(s)); err == nil {
		err = settings.CheckAgainstHost(ctx, cfg, b.mode(s), image.Release, b.store.State())
	}
	if err != nil {
		return nil, fmt.Errorf("failed to validate config acquired via platform %s: %w", g.Platform, err)
	}
	return cfg, nil
}

func (b *boot) platform(s state) runtime.PlatformMetadataSpec {
	if g := b.spec.Guest; g != nil {
		return runtime.PlatformMetadataSpec{Platform: g.Platform, Hostname: g.Hostname, ProviderID: g.ProviderID}
	}
	return runtime.PlatformMetadataSpec{Platform: b.mode(s).String()}
}

// Readdress switches the machine off, and changes what DHCP gives it.
func (m *Machine) Readdress(lease netip.Addr) {
	m.PowerOff()
	m.update(func(s *state) { s.lease, s.lastAddress = netip.PrefixFrom(lease, s.lease.Bits()), lease })
}

// Destroy ends the machine and its disks for good. asked tells a caller's doing from a fault.
func (m *Machine) Destroy(ctx context.Context, asked bool) error {
	if s := m.state.Get(); asked && s.boot != nil && !s.cut {
		s.boot.judgeDrain(ctx, s, referee.DeleteVM)
		if s = m.state.Get(); s.etcd.member != nil {
			m.site.Referee.MemberDestroyed(m.host(s), s.etcd.member.Voters())
		}
	}
	m.power.Lock()
	defer m.power.Unlock()
	m.cutPower()
	m.destroyed = true
	return m.erase(wipe{system: true, state: true, ephemeral: true}, asked)
}
