package adopt

import (
	"cmp"
	"net/netip"
	"regexp"
	"slices"

	"github.com/siderolabs/talos/pkg/machinery/config/types/network"
	talos "github.com/siderolabs/talos/pkg/machinery/config/types/v1alpha1"

	"lemnos.dev/lemnos/api/v1alpha1"
)

// The defaults of a bond in the cluster file.
const (
	defaultBondMode = "active-backup"
	defaultMIIMon   = 100
)

// links proposes the node's links, from whichever form its config has them in.
func (n *node) links() []v1alpha1.Interface {
	links := n.linksOfDocuments()
	for _, device := range deref(n.main().MachineConfig.MachineNetwork).NetworkInterfaces {
		if device == nil {
			continue
		}
		if port := device.DeviceBridgePort; port == nil {
			links = append(links, linkOfDevice(device))
		} else if i := slices.IndexFunc(links, func(l v1alpha1.Interface) bool { return l.Name == port.BridgePortMaster && l.Bridge != nil }); i >= 0 {
			links[i].Bridge.Links = append(slices.Clip(links[i].Bridge.Links), deref(device.DeviceSelector).NetworkDevicePermanentAddress)
		}
	}

	var members []string
	for _, l := range links {
		members = slices.Concat(members, deref(l.Bond).Links, deref(l.Bridge).Links)
	}
	for i := range links {
		l := &links[i]
		omitDHCP(&l.Addressing, len(l.VLANs) == 0 && !slices.Contains(members, cmp.Or(l.Name, l.MAC)))
		for j := range l.VLANs {
			omitDHCP(&l.VLANs[j].Addressing, true)
		}
	}
	return links
}

// omitDHCP leaves out a value that is the default.
func omitDHCP(a *v1alpha1.Addressing, standsAlone bool) {
	if on := deref(a.DHCP); on == (standsAlone && len(a.Addresses) == 0) {
		a.DHCP = nil
	} else {
		a.DHCP = &on
	}
}

// addRoute uses the gateway fields for the default routes that come first.
func addRoute(a *v1alpha1.Addressing, destination, gateway string, metric uint32) {
	router, err := netip.ParseAddr(gateway)
	everywhere := netip.PrefixFrom(router, 0).Masked().String()
	isDefault := err == nil && metric == 0 && len(a.Routes) == 0 && cmp.Or(destination, everywhere) == everywhere
	switch {
	case isDefault && a.Gateway == "":
		a.Gateway = gateway
	case isDefault && a.Gateway6 == "" && router.Is6():
		a.Gateway6 = gateway
	default:
		a.Routes = append(a.Routes, v1alpha1.Route{Network: cmp.Or(destination, everywhere), Gateway: gateway, Metric: small(metric)})
	}
}

// small converts a number that fits, and spoils the proposal with one that does not.
func small[T int | uint16 | uint32](n T) int32 { return int32(min(int64(n), 1<<31-1)) } //nolint:gosec // It is bounded.

func addressing(addresses []string, routes []*talos.Route, dhcp *bool, mtu int32) v1alpha1.Addressing {
	a := v1alpha1.Addressing{Addresses: addresses, DHCP: dhcp, MTU: mtu}
	for _, route := range routes {
		route := deref(route)
		addRoute(&a, route.RouteNetwork, route.RouteGateway, route.RouteMetric)
	}
	return a
}

func linkOfDevice(d *talos.Device) v1alpha1.Interface {
	l := v1alpha1.Interface{
		Name: d.DeviceInterface, MAC: deref(d.DeviceSelector).NetworkDeviceHardwareAddress,
		Addressing: addressing(d.DeviceAddresses, d.DeviceRoutes, d.DeviceDHCP, small(d.DeviceMTU)),
	}
	for _, vlan := range d.DeviceVlans {
		vlan := deref(vlan)
		l.VLANs = append(l.VLANs, v1alpha1.VLAN{ID: small(vlan.VlanID), Addressing: addressing(vlan.VlanAddresses, vlan.VlanRoutes, vlan.VlanDHCP, small(vlan.VlanMTU))})
	}
	if b := d.DeviceBond; b != nil {
		members := slices.Clone(b.BondInterfaces)
		for _, selector := range b.BondDeviceSelectors {
			members = append(members, cmp.Or(selector.NetworkDevicePermanentAddress, selector.NetworkDeviceHardwareAddress))
		}
		l.Bond = bond(members, b.BondMode, b.BondLACPRate, b.BondHashPolicy, b.BondMIIMon)
	}
	if b := d.DeviceBridge; b != nil {
		l.Bridge = &v1alpha1.Bridge{Links: b.BridgedInterfaces, STP: deref(deref(b.BridgeSTP).STPEnabled)}
	}
	return l
}

func bond(members []string, mode, rate, policy string, miimon uint32) *v1alpha1.Bond {
	b := &v1alpha1.Bond{Links: members, LACPRate: rate, XmitHashPolicy: policy}
	if mode != defaultBondMode {
		b.Mode = mode
	}
	if miimon != defaultMIIMon {
		b.MIIMon = small(miimon)
	}
	return b
}

var selectsMAC = regexp.MustCompile(`^mac\(link\.permanent_addr\) == "(.*)"$`)

func (n *node) linksOfDocuments() []v1alpha1.Interface {
	var (
		links []v1alpha1.Interface
		// names holds what the documents call each link.
		names []string
	)
	macs, dhcp := map[string]string{}, map[string]bool{}
	for _, doc := range n.typed {
		switch doc := doc.(type) {
		case *network.LinkAliasConfigV1Alpha1:
			if match := selectsMAC.FindStringSubmatch(doc.Selector.Match.String()); match != nil {
				macs[doc.Name()] = match[1]
			}
		case *network.DHCPv4ConfigV1Alpha1:
			dhcp[doc.Name()] = true
		}
	}
	members := func(names []string) (out []string) {
		for _, name := range names {
			out = append(out, cmp.Or(macs[name], name))
		}
		return out
	}
	add := func(name string, common network.CommonLinkConfig, l v1alpha1.Interface) {
		if l.MAC, l.Addressing = macs[name], addressingOf(common, dhcp[name]); l.MAC == "" {
			l.Name = name
		}
		links, names = append(links, l), append(names, name)
	}

	for _, doc := range n.typed {
		switch doc := doc.(type) {
		case *network.LinkConfigV1Alpha1:
			add(doc.Name(), doc.CommonLinkConfig, v1alpha1.Interface{})
		case *network.BondConfigV1Alpha1:
			b := bond(members(doc.BondLinks), textOf(doc.BondMode), textOf(doc.BondLACPRate), textOf(doc.BondXmitHashPolicy), deref(doc.BondMIIMon))
			add(doc.Name(), doc.CommonLinkConfig, v1alpha1.Interface{Bond: b})
		case *network.BridgeConfigV1Alpha1:
			b := &v1alpha1.Bridge{Links: members(doc.BridgeLinks), STP: deref(doc.BridgeSTP.BridgeSTPEnabled)}
			add(doc.Name(), doc.CommonLinkConfig, v1alpha1.Interface{Bridge: b})
		case *network.VLANConfigV1Alpha1:
			if i := slices.Index(names, doc.ParentLinkConfig); i >= 0 {
				links[i].VLANs = append(links[i].VLANs, v1alpha1.VLAN{ID: small(doc.VLANIDConfig), Addressing: addressingOf(doc.CommonLinkConfig, dhcp[doc.Name()])})
			}
		}
	}
	return links
}

func addressingOf(common network.CommonLinkConfig, dhcp bool) v1alpha1.Addressing {
	a := v1alpha1.Addressing{DHCP: &dhcp, MTU: small(common.LinkMTU)}
	for _, address := range common.LinkAddresses {
		a.Addresses = append(a.Addresses, address.AddressAddress.String())
	}
	for _, route := range common.LinkRoutes {
		var destination, gateway string
		if route.RouteDestination.IsValid() {
			destination = route.RouteDestination.String()
		}
		if route.RouteGateway.IsValid() {
			gateway = route.RouteGateway.String()
		}
		addRoute(&a, destination, gateway, route.RouteMetric)
	}
	return a
}

func textOf[T interface{ String() string }](value *T) string {
	if value == nil {
		return ""
	}
	return (*value).String()
}
