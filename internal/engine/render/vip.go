package render

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/siderolabs/talos/pkg/machinery/config"
	documents "github.com/siderolabs/talos/pkg/machinery/config/config"
	"github.com/siderolabs/talos/pkg/machinery/config/types/network"
	talos "github.com/siderolabs/talos/pkg/machinery/config/types/v1alpha1"
	"github.com/siderolabs/talos/pkg/machinery/nethelpers"

	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/version"
)

// containerLink is a container's link. It is virtual, so no selector for
// physical links finds it.
const containerLink = "eth0"

// vips returns every VIP in a config, sorted.
func vips(cfg config.Provider) []netip.Addr {
	var out []netip.Addr
	add := func(vip *talos.DeviceVIPConfig) {
		if addr, err := netip.ParseAddr(deref(vip).SharedIP); err == nil {
			out = append(out, addr)
		}
	}
	for _, d := range deref(cfg.RawV1Alpha1().MachineConfig.MachineNetwork).NetworkInterfaces {
		add(d.DeviceVIPConfig)
		for _, vlan := range d.DeviceVlans {
			add(vlan.VlanVIP)
		}
	}
	for _, doc := range cfg.NetworkVirtualIPConfigs() {
		if doc.VIP().IsValid() {
			out = append(out, doc.VIP())
		}
	}
	slices.SortFunc(out, netip.Addr.Compare)
	return slices.Compact(out)
}

// link is a link that a config declares, in any of the forms that Talos has.
type link struct {
	cluster.Link
	addresses []string
	dhcp      bool
	// slot is where the link's VIP goes. It is nil for a link that a document
	// declares, whose VIP is a document too.
	slot **talos.DeviceVIPConfig
}

func (l link) holds(addr netip.Addr) bool {
	return slices.ContainsFunc(l.addresses, func(s string) bool {
		p, err := netip.ParsePrefix(s)
		return err == nil && p.Contains(addr)
	})
}

func (d *draft) links() []link {
	var out []link
	for _, dev := range d.main.MachineConfig.MachineNetwork.NetworkInterfaces {
		selector := deref(dev.DeviceSelector)
		mac := selector.NetworkDeviceHardwareAddress + selector.NetworkDevicePermanentAddress
		out = append(out, link{cluster.Link{Name: dev.DeviceInterface, MAC: strings.ToLower(mac)}, dev.Addresses(), dev.DHCP(), &dev.DeviceVIPConfig})
		for _, vlan := range dev.DeviceVlans {
			name := nethelpers.VLANLinkName(dev.DeviceInterface, vlan.VlanID)
			out = append(out, link{cluster.Link{Name: name}, vlan.Addresses(), vlan.DHCP(), &vlan.VlanVIP})
		}
	}
	for _, doc := range d.all {
		switch doc := doc.(type) {
		case documents.NetworkCommonLinkConfig:
			l := link{Link: cluster.Link{Name: doc.Name()}}
			for _, a := range doc.Addresses() {
				l.addresses = append(l.addresses, a.Address().String())
			}
			out = append(out, l)
		case documents.NetworkDHCPv4Config:
			out = append(out, link{Link: cluster.Link{Name: doc.Name()}, dhcp: true})
		case documents.NetworkLinkAliasConfig:
			out = append(out, link{Link: cluster.Link{Name: doc.Name()}})
		}
	}
	return out
}

// addVIP puts the VIP on the link that the node names; or else on the declared
// link whose subnet holds it, the only declared link that uses DHCP, or the
// physical link, in that order.
func (d *draft) addVIP(vip netip.Addr, n *cluster.Node, contract version.Version) {
	shared := &talos.DeviceVIPConfig{SharedIP: vip.String()}
	switch l, found := pickLink(d.links(), n.VIPLink, vip); {
	case !found:
		dev := undeclaredDevice(n, contract)
		dev.DeviceVIPConfig = shared
		net := d.main.MachineConfig.MachineNetwork
		net.NetworkInterfaces = append(net.NetworkInterfaces, dev)
	case l.slot == nil:
		doc := network.NewLayer2VIPConfigV1Alpha1(vip.String())
		doc.LinkName = l.Name
		d.all = append(d.all, doc)
	case *l.slot == nil:
		*l.slot = shared
	default:
		// A patch gave this link another VIP, which validate reports.
	}
}

func pickLink(links []link, named cluster.Link, vip netip.Addr) (link, bool) {
	matches := func(l link) bool { return l.Link == named }
	if named == (cluster.Link{}) {
		matches = func(l link) bool { return l.holds(vip) }
		if !slices.ContainsFunc(links, matches) {
			links = slices.DeleteFunc(links, func(l link) bool { return !l.dhcp })
			matches = func(link) bool { return len(links) == 1 }
		}
	}
	if i := slices.IndexFunc(links, matches); i >= 0 {
		return links[i], true
	}
	return link{}, false
}

// undeclaredDevice declares a link only to carry the VIP. Declaring a link ends
// Talos's default DHCP on it, so it has to ask for DHCP again.
func undeclaredDevice(n *cluster.Node, contract version.Version) *talos.Device {
	dev := device(&cluster.Interface{Link: n.VIPLink, DHCP: !n.Container})
	release, _ := version.TalosRelease(contract)
	switch {
	case n.VIPLink != cluster.Link{}:
	case n.Container:
		dev.DeviceInterface = containerLink
	case release.SelectsPhysicalLinks():
		dev.DeviceSelector = &talos.NetworkDeviceSelector{NetworkDevicePhysical: new(true)}
	default:
		dev.DeviceSelector = &talos.NetworkDeviceSelector{NetworkDeviceBus: "0*"}
	}
	return dev
}
