package render

import (
	"net/netip"
	"slices"
	"strings"

	documents "github.com/siderolabs/talos/pkg/machinery/config/config"
	"github.com/siderolabs/talos/pkg/machinery/config/types/network"
	talos "github.com/siderolabs/talos/pkg/machinery/config/types/v1alpha1"
	"github.com/siderolabs/talos/pkg/machinery/nethelpers"

	"lemnos.dev/lemnos/internal/engine/cluster"
)

// containerLink is a container's link. It is virtual, so no selector for
// physical links finds it.
const containerLink = "eth0"

// vips returns every VIP in a config, sorted.
func (d *draft) vips() []netip.Addr {
	var out []netip.Addr
	add := func(vip *talos.DeviceVIPConfig) {
		if addr, err := netip.ParseAddr(deref(vip).SharedIP); err == nil {
			out = append(out, addr)
		}
	}
	for _, dev := range d.devices() {
		add(dev.DeviceVIPConfig)
		for _, vlan := range dev.DeviceVlans {
			add(vlan.VlanVIP)
		}
	}
	for _, doc := range d.all {
		if doc, ok := doc.(documents.NetworkVirtualIPConfig); ok && doc.VIP().IsValid() {
			out = append(out, doc.VIP())
		}
	}
	slices.SortFunc(out, netip.Addr.Compare)
	return slices.Compact(out)
}

// devices returns the links that the v1alpha1 document declares.
func (d *draft) devices() []*talos.Device {
	return deref(deref(d.main().MachineConfig).MachineNetwork).NetworkInterfaces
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
	for _, dev := range d.devices() {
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

// setVIP puts the VIP on the link that the node names; or else on the declared
// link that suits it; or, with none declared, on the physical link. It puts it
// nowhere if it cannot tell, which validate reports.
func (r *Renderer) setVIP(n *cluster.Node, d *draft) {
	vip := r.cluster.VIP
	if !vip.IsValid() || n.Role != cluster.ControlPlane || slices.Contains(d.vips(), vip) {
		return
	}
	links := d.links()
	l, found := pickLink(links, n, vip)
	if !found && len(links) > 0 && n.VIPLink == (cluster.Link{}) {
		return
	} else if !found {
		l = r.declareVIPLink(n, d)
	}
	switch {
	case l.slot == nil:
		doc := network.NewLayer2VIPConfigV1Alpha1(vip.String())
		doc.LinkName = l.Name
		d.all = append(d.all, doc)
	case *l.slot == nil:
		*l.slot = &talos.DeviceVIPConfig{SharedIP: vip.String()}
	default:
		// A patch gave this link another VIP, which validate reports.
	}
}

func pickLink(links []link, n *cluster.Node, vip netip.Addr) (link, bool) {
	dynamic := slices.DeleteFunc(slices.Clone(links), func(l link) bool { return !l.dhcp })
	tests := []func(link) bool{
		func(l link) bool { return l.holds(vip) },
		func(l link) bool { return l.holds(n.Address) },
		func(l link) bool { return l.dhcp && len(dynamic) == 1 },
	}
	if named := master(n.Settings.Interfaces, n.VIPLink); named != (cluster.Link{}) {
		tests = []func(link) bool{func(l link) bool { return l.Link == named || l.Link == cluster.Link{Name: linkName(named)} }}
	}
	for _, test := range tests {
		if i := slices.IndexFunc(links, test); i >= 0 {
			return links[i], true
		}
	}
	return link{}, false
}

// master returns the bond or bridge that a link is part of, or else the link.
func master(interfaces []cluster.Interface, l cluster.Link) cluster.Link {
	for range interfaces {
		if i := slices.IndexFunc(interfaces, func(in cluster.Interface) bool { return slices.Contains(in.Members(), l) }); i >= 0 {
			l = interfaces[i].Link
		}
	}
	return l
}

// declareVIPLink declares a link only to carry the VIP, and keeps DHCP on it.
func (r *Renderer) declareVIPLink(n *cluster.Node, d *draft) link {
	named := n.VIPLink
	if n.Container && named == (cluster.Link{}) {
		named.Name = containerLink
	}
	// No document can say "whichever link is physical" where there are several.
	if r.contract.HasLinkDocuments() && named != (cluster.Link{}) {
		d.all = append(d.all, aliases(named)...)
		if cfg, err := d.provider(); err == nil && !cfg.RunDefaultDHCPOperators() && !n.Container {
			d.all = append(d.all, network.NewDHCPv4ConfigV1Alpha1(linkName(named)))
		}
		return link{Link: cluster.Link{Name: linkName(named)}}
	}

	dev := device(named, cluster.Addressing{DHCP: !n.Container})
	switch {
	case named != cluster.Link{}:
	case r.contract.SelectsPhysicalLinks():
		dev.DeviceSelector = &talos.NetworkDeviceSelector{NetworkDevicePhysical: new(true)}
	default:
		dev.DeviceSelector = &talos.NetworkDeviceSelector{NetworkDeviceBus: "0*"}
	}
	net := ensure(&d.main().MachineConfig.MachineNetwork)
	net.NetworkInterfaces = append(net.NetworkInterfaces, dev)
	return link{slot: &dev.DeviceVIPConfig}
}
