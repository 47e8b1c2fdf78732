package node

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"

	"github.com/siderolabs/talos/pkg/machinery/config"
	"github.com/siderolabs/talos/pkg/machinery/nethelpers"
	"github.com/siderolabs/talos/pkg/machinery/resources/network"

	"lemnos.dev/lemnos/internal/sandbox/live"
	"lemnos.dev/lemnos/internal/sandbox/pace"
	"lemnos.dev/lemnos/internal/sandbox/settings"
)

// linkName returns the name of the only link.
func (s state) linkName() string {
	if s.linkRenamed {
		return "enp0s3"
	}
	return "eth0"
}

// linkStatus describes the only link. A container's is not a physical one.
func (m *Machine) linkStatus(s state) *network.LinkStatus {
	link := network.NewLinkStatus(network.NamespaceName, s.linkName())
	spec := link.TypedSpec()
	*spec = network.LinkStatusSpec{
		Index: 2, Type: nethelpers.LinkEther, HardwareAddr: nethelpers.HardwareAddr(m.spec.MAC), MTU: 1500,
		OperationalState: nethelpers.OperStateUp, LinkState: true, Kind: "veth", Driver: "veth",
	}
	if !m.site.Containers {
		spec.Kind, spec.Driver, spec.BusPath, spec.PCIID, spec.PermanentAddr = "", "virtio_net", "0000:00:03.0", "1AF4:1000", spec.HardwareAddr
	}
	return link
}

// activate makes cfg, which may be nil, the active config. Addresses follow a
// moment later, so that the reply to an apply usually gets out first.
func (m *Machine) activate(s *state, cfg config.Provider) {
	s.config, s.network, s.networkApplied = cfg, settings.ReadNetwork(cfg, m.linkStatus(*s)), false
	m.rename(s)
}

// activateApplied is activate on behalf of an apply, or of its revert.
func (m *Machine) activateApplied(s *state, cfg config.Provider) {
	m.activate(s, cfg)
	s.networkApplied = true
}

func (m *Machine) rename(s *state) {
	platformName := ""
	if m.site.Containers {
		platformName = fmt.Sprintf("%x", []byte(m.spec.MAC))
	} else if g := m.spec.Guest; g != nil {
		platformName = g.Hostname
	}
	s.fqdn = settings.Hostname(s.config, platformName, s.nodeID, s.address())
}

// bringUpNetwork gives the machine the addresses that its config asks for. A
// container keeps the one from its runtime whatever the config says.
func (m *Machine) bringUpNetwork(s *state) {
	addresses := slices.Clone(s.network.Static)
	if s.network.DHCP || m.site.Containers {
		addresses = append(addresses, s.lease)
	}
	slices.SortFunc(addresses, netip.Prefix.Compare)
	s.addresses = slices.CompactFunc(addresses, func(a, b netip.Prefix) bool { return a.Addr() == b.Addr() })
	s.lastAddress = s.address()
	s.remember()
	m.rename(s)
}

// remember adds the present addresses to those seen since boot.
func (s *state) remember() { s.seen = sortedSet(slices.Concat(s.seen, s.reachedAt())) }

func sortedSet(addrs []netip.Addr) []netip.Addr {
	slices.SortFunc(addrs, netip.Addr.Compare)
	return slices.Compact(addrs)
}

func (b *boot) followNetwork(ctx context.Context) {
	want := func(s state) (settings.Network, bool) { return s.network, true }
	live.Follow(ctx, &b.state, want, func(ctx context.Context, _ settings.Network) {
		if live.Sleep(ctx, pace.LastWords) == nil {
			b.judgeNetwork()
			b.update(b.bringUpNetwork)
		}
	})
}

// judgeNetwork tells the referee if an apply is about to take etcd's address away.
func (b *boot) judgeNetwork() {
	now := b.state.Get()
	next := now
	b.bringUpNetwork(&next)
	if now.networkApplied && !next.has(now.address()) {
		b.judgeQuorum("ApplyConfiguration", false)
	}
}

// dial connects from this machine. It resolves names that the config or
// discovery gives, and leaves any other for the network to refuse.
func (b *boot) dial(ctx context.Context, address string) (net.Conn, error) {
	if host, port, err := net.SplitHostPort(address); err == nil {
		if addr, ok := b.state.Get().resolve(host); ok {
			address = net.JoinHostPort(addr.String(), port)
		}
	}
	return b.spec.Link.Dial(ctx, address)
}

func (s state) resolve(host string) (netip.Addr, bool) {
	if host == s.hostname() || host == s.fqdn {
		return s.address(), true
	}
	if !s.configured() {
		return netip.Addr{}, false
	}
	if s.config.Machine().Features().HostDNS().ResolveMemberNames() {
		for _, member := range s.neighbors.members {
			if member.Hostname == host && len(member.Addresses) > 0 {
				return member.Addresses[0], true
			}
		}
	}
	return settings.Resolve(s.config, host)
}
