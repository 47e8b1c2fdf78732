package cluster

import (
	"cmp"
	"net/netip"
	"slices"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/version"
)

// Link picks a network link, by name or by lower-case hardware address.
type Link struct {
	Name, MAC string
}

// Interface is the configuration of one link.
type Interface struct {
	Link
	Addressing
	Bond   *Bond
	Bridge *Bridge
	VLANs  []VLAN
}

// Addressing is how a link takes part in an IP network.
type Addressing struct {
	Addresses []netip.Prefix
	// Routes begins with the default routes.
	Routes []Route
	DHCP   bool
	// DHCPStated is set if the spec says so itself, and not by default.
	DHCPStated bool
	MTU        int
}

// Route is a static route. Gateway is zero for a network on the link itself.
type Route struct {
	Network netip.Prefix
	Gateway netip.Addr
	Metric  int
}

// Bond joins links into one. LACPRate and HashPolicy may be empty.
type Bond struct {
	Links                      []Link
	Mode, LACPRate, HashPolicy string
	// MIIMon is how often members are checked, and Delay how long a change must last to count.
	MIIMon, Delay int
}

// Bridge joins links as a switch does.
type Bridge struct {
	Links []Link
	STP   bool
}

// VLAN is a tagged network on a link.
type VLAN struct {
	ID int
	Addressing
}

// Members returns the links that make up a bond or a bridge.
func (i *Interface) Members() []Link {
	switch {
	case i.Bond != nil:
		return i.Bond.Links
	case i.Bridge != nil:
		return i.Bridge.Links
	}
	return nil
}

func (l Link) byMAC() bool { return l.MAC != "" }

func parseLink(s string) Link {
	if mac, ok := parseMAC(s); ok {
		return Link{MAC: mac}
	}
	return Link{Name: s}
}

func (r *resolver) contractRelease() version.Release {
	release, _ := version.TalosRelease(cmp.Or(r.cluster.Contract, version.NewestContract()))
	return release
}

func (r *resolver) interfaces(field diag.Path, in []v1alpha1.Interface) []Interface {
	out := make([]Interface, 0, len(in))
	var members []Link
	for i := range in {
		iface := r.iface(field.Index(i), &in[i])
		if iface.Link != (Link{}) && slices.ContainsFunc(out, func(o Interface) bool { return o.Link == iface.Link }) {
			r.Add(diag.Errorf(field.Index(i), "link %s is listed twice", cmp.Or(iface.Name, iface.MAC)).
				WithFix("Join the two entries."))
		}
		for _, member := range iface.Members() {
			if slices.Contains(members, member) || member == iface.Link {
				r.Add(diag.Errorf(field.Index(i), "link %s cannot be a member twice, or of itself", cmp.Or(member.Name, member.MAC)).WithFix("List it once."))
			}
			members = append(members, member)
		}
		out = append(out, iface)
	}
	for i := range out {
		if in[i].DHCP == nil && (len(out[i].VLANs) > 0 || slices.Contains(members, out[i].Link)) {
			out[i].DHCP = false
		}
	}
	return out
}

// maxLinkName is the kernel's limit.
const maxLinkName = 15

func (r *resolver) checkLink(field diag.Path, in *v1alpha1.Interface) {
	switch virtual := in.Bond != nil || in.Bridge != nil; {
	case (in.Name == "") == (in.MAC == ""):
		r.Add(diag.Errorf(field, "a link is picked by either name or mac").WithFix("Set exactly one of them."))
	case parseLink(in.Name).byMAC():
		r.Add(diag.Errorf(field.Child("name"), "a MAC address is no link's name").WithFix("Write it under mac."))
	case in.Bond != nil && in.Bridge != nil:
		r.Add(diag.Errorf(field, "a link cannot be both a bond and a bridge").WithFix("Declare the bond on its own, and list it under the bridge's links."))
	case virtual && (in.Name == "" || len(in.Name) > maxLinkName):
		r.Add(diag.Errorf(field, "a bond or bridge needs a name, of at most %d characters", maxLinkName).WithFix("Set name, and list MAC addresses under its links."))
	case in.MAC != "" && len(in.VLANs) > 0 && !r.contractRelease().SelectsPhysicalLinks():
		r.Add(diag.Errorf(field, "before contract v1.7, a link with VLANs cannot be picked by MAC address").WithFix("Name it."))
	}
}

func (r *resolver) iface(field diag.Path, in *v1alpha1.Interface) Interface {
	r.checkLink(field, in)
	out := Interface{Link: Link{Name: in.Name, MAC: r.mac(field.Child("mac"), in.MAC)}, Addressing: r.addressing(field, &in.Addressing)}
	if in.Bond != nil {
		out.Bond = r.bond(field.Child("bond"), in.Bond)
	}
	if in.Bridge != nil {
		at := field.Child("bridge").Child("links")
		out.Bridge = &Bridge{Links: r.links(at, in.Bridge.Links), STP: in.Bridge.STP}
		if slices.ContainsFunc(out.Bridge.Links, Link.byMAC) && !r.contractRelease().SelectsPermanentAddress() {
			r.Add(diag.Errorf(at, "before contract v1.9, a bridge's links cannot be picked by MAC address").WithFix("Name them."))
		}
	}
	for i := range in.VLANs {
		at, vlan := field.Child("vlans").Index(i), &in.VLANs[i]
		if slices.ContainsFunc(out.VLANs, func(v VLAN) bool { return v.ID == int(vlan.ID) }) {
			r.Add(diag.Errorf(at.Child("id"), "VLAN %d is listed twice", vlan.ID).WithFix("Join the two entries."))
		} else if r.inRange(at.Child("id"), vlan.ID, 1, 4094) {
			out.VLANs = append(out.VLANs, VLAN{ID: int(vlan.ID), Addressing: r.addressing(at, &vlan.Addressing)})
		}
	}
	return out
}

func (r *resolver) links(field diag.Path, in []string) []Link {
	var out []Link
	for i, s := range in {
		if s == "" {
			r.missing(field.Index(i), "eth0")
		}
		out = append(out, parseLink(s))
	}
	return out
}

func (r *resolver) bond(field diag.Path, in *v1alpha1.Bond) *Bond {
	b := &Bond{
		Links:  r.links(field.Child("links"), in.Links),
		Mode:   oneOf(r, field.Child("mode"), in.Mode, "active-backup", "802.3ad", "balance-rr", "balance-xor", "broadcast", "balance-tlb", "balance-alb"),
		MIIMon: 100,
	}
	if in.LACPRate != "" {
		b.LACPRate = oneOf(r, field.Child("lacpRate"), in.LACPRate, "slow", "fast")
	}
	if in.XmitHashPolicy != "" {
		b.HashPolicy = oneOf(r, field.Child("xmitHashPolicy"), in.XmitHashPolicy, "layer2", "layer3+4", "layer2+3", "encap2+3", "encap3+4")
	}
	if in.MIIMon != 0 && r.inRange(field.Child("miimon"), in.MIIMon, 1, 60_000) {
		b.MIIMon = int(in.MIIMon)
	}
	// Talos warns of an LACP bond without it.
	if b.Mode == "802.3ad" {
		b.Delay = 2 * b.MIIMon
	}

	mixed := slices.ContainsFunc(b.Links, func(l Link) bool { return l.byMAC() != b.Links[0].byMAC() })
	if len(b.Links) == 0 {
		r.missing(field.Child("links"), "[eth0, eth1]")
	} else if mixed && !r.contractRelease().HasLinkDocuments() {
		r.Add(diag.Errorf(field.Child("links"), "before contract v1.12, a bond's links are picked all by name or all by MAC address").WithFix("Use one of the two."))
	}
	return b
}

func (r *resolver) addressing(field diag.Path, in *v1alpha1.Addressing) Addressing {
	out := Addressing{DHCP: len(in.Addresses) == 0}
	if in.DHCP != nil {
		out.DHCP, out.DHCPStated = *in.DHCP, true
	}
	if in.MTU != 0 && r.inRange(field.Child("mtu"), in.MTU, 68, 65535) {
		out.MTU = int(in.MTU)
	}
	for i, s := range in.Addresses {
		if p := r.prefix(field.Child("addresses").Index(i), s, "192.0.2.11/24"); p.IsValid() {
			out.Addresses = append(out.Addresses, p)
		}
	}

	gateway, gateway6 := r.hostAddress(field.Child("gateway"), in.Gateway), r.hostAddress(field.Child("gateway6"), in.Gateway6)
	if gateway6.Is4() || gateway6.IsValid() && gateway.Is6() {
		r.Add(diag.Errorf(field.Child("gateway6"), "a link has one gateway for each IP family").WithFix("Put the IPv4 router in gateway, and the IPv6 one in gateway6."))
	}
	for _, router := range []netip.Addr{gateway, gateway6} {
		if router.IsValid() {
			out.Routes = append(out.Routes, Route{Network: netip.PrefixFrom(router, 0).Masked(), Gateway: router})
		}
	}
	for i, route := range in.Routes {
		at := field.Child("routes").Index(i)
		network, router := r.prefix(at.Child("network"), route.Network, "198.51.100.0/24"), r.hostAddress(at.Child("gateway"), route.Gateway)
		if network.IsValid() && r.inRange(at.Child("metric"), route.Metric, 0, 1<<31-1) {
			out.Routes = append(out.Routes, Route{Network: network, Gateway: router, Metric: int(route.Metric)})
		}
	}
	return out
}

// addressings returns those of every link and VLAN.
func (s *Settings) addressings() []Addressing {
	var out []Addressing
	for i := range s.Interfaces {
		out = append(out, s.Interfaces[i].Addressing)
		for _, vlan := range s.Interfaces[i].VLANs {
			out = append(out, vlan.Addressing)
		}
	}
	return out
}

func (s *Settings) staticAddresses() []netip.Addr {
	var out []netip.Addr
	for _, a := range s.addressings() {
		for _, p := range a.Addresses {
			out = append(out, p.Addr())
		}
	}
	return out
}

// claimStaticAddresses checks the addresses that the interfaces declared at
// field assign to n. Declared on a pool, they would go to each of its nodes.
func (r *resolver) claimStaticAddresses(n *Node, field diag.Path) {
	static := n.Settings.staticAddresses()
	for _, addr := range static {
		key := claim{"static address", addr.String()}
		if owner, taken := r.claimed[key]; taken && owner != n.Field {
			r.Add(diag.Errorf(field, "%s is assigned to more than one node, first to %s", addr, owner).
				WithFix("Give each node its own network.interfaces, with its own addresses."))
			continue
		}
		r.claimed[key] = n.Field
	}

	dynamic := slices.ContainsFunc(n.Settings.addressings(), func(a Addressing) bool { return a.DHCP })
	// An address that could not be read may well be the node's.
	exclusive := len(n.Settings.Interfaces) > 0 && r.contractRelease().HasLinkDocuments() && !r.HasErrors()
	if (len(static) > 0 || exclusive) && !dynamic && n.Address.IsValid() && !slices.Contains(static, n.Address) {
		d := diag.Warnf(n.Field.Child("address"), "%s is not among the node's static addresses", n.Address).
			WithFix("Unless another link or NAT provides it, write the node's final address here, and its first in initialAddress.")
		if exclusive {
			d.Fix += " Under this contract a link uses DHCP only if it is listed."
		}
		r.Add(d)
	}
}
