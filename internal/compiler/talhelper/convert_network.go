package talhelper

import (
	"cmp"
	"net/netip"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v4"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/yamldoc"
)

// The shorthand here is a guess from the fields that it has. Where that renders
// something else than talhelper does, the next attempt uses a patch.

func (c *converter) network() {
	devices := c.node.get("networkInterfaces")
	switch {
	case !isSet(devices):
	case c.uses(networkForm) && c.linkDocuments == c.contract.MultidocNetworkConfigSupported():
		network := &v1alpha1.Network{}
		for _, device := range devices.Content {
			network.Interfaces = append(network.Interfaces, c.link(device, devices))
		}
		c.short[networkGroup] = true
		c.setting(networkForm, "network", devices, func(s *v1alpha1.MachineSettings) { s.Network = network })
	case !c.linkDocuments:
		c.generatedPatch(networkGroup, devices, interfacesPatch(devices))
	}
}

// interfacesPatch sets the links as they are written. Where two items name one
// link that takes an operation, since a merge would join them.
func interfacesPatch(devices *yaml.Node) *yaml.Node {
	for i, device := range devices.Content {
		if slices.ContainsFunc(devices.Content[:i], func(other *yaml.Node) bool {
			return yamldoc.Equal(cmp.Or(get(device, "interface"), get(device, "deviceSelector")), cmp.Or(get(other, "interface"), get(other, "deviceSelector")))
		}) {
			return list(mapping(entry{"op", text("add")}, entry{"path", text("/machine/network/interfaces")}, entry{"value", devices}))
		}
	}
	return nest("machine.network.interfaces", devices)
}

func (c *converter) number(n *yaml.Node) int32 {
	i, _ := strconv.ParseInt(c.reveal(c.marked(n)), 0, 32) // A secret comes out as none.
	return int32(i)
}

func (c *converter) mac(selector *yaml.Node) string {
	return c.marked(cmp.Or(get(selector, "permanentAddr"), get(selector, "hardwareAddr")))
}

func (c *converter) link(device, all *yaml.Node) v1alpha1.Interface {
	name := get(device, "interface")
	link := v1alpha1.Interface{Name: c.marked(name), MAC: c.mac(get(device, "deviceSelector"))}
	member := name != nil && slices.ContainsFunc(all.Content, func(other *yaml.Node) bool {
		return slices.ContainsFunc(slices.Concat(items(get(other, "bond.interfaces")), items(get(other, "bridge.interfaces"))),
			func(n *yaml.Node) bool { return n.Value == name.Value })
	})
	link.Addressing = c.addresses(device, link.Name+link.MAC, member || isSet(get(device, "vlans")))

	if bond := get(device, "bond"); bond != nil {
		link.Bond = &v1alpha1.Bond{
			Links: c.texts(items(get(bond, "interfaces"))), Mode: c.marked(get(bond, "mode")), LACPRate: c.marked(get(bond, "lacpRate")),
			XmitHashPolicy: c.marked(get(bond, "xmitHashPolicy")), MIIMon: c.number(get(bond, "miimon")),
		}
		for _, selector := range items(get(bond, "deviceSelectors")) {
			link.Bond.Links = append(link.Bond.Links, c.mac(selector))
		}
	}
	if bridge := get(device, "bridge"); bridge != nil {
		link.Bridge = &v1alpha1.Bridge{Links: c.texts(items(get(bridge, "interfaces"))), STP: isSet(get(bridge, "stp.enabled"))}
	}
	for _, vlan := range items(get(device, "vlans")) {
		id := get(vlan, "vlanId")
		link.VLANs = append(link.VLANs, v1alpha1.VLAN{ID: c.number(id), Addressing: c.addresses(vlan, link.Name+"."+c.marked(id), false)})
	}
	return link
}

// addresses converts what links and VLANs have in common. A link that only
// carries others does not use DHCP by default.
func (c *converter) addresses(device *yaml.Node, name string, carrier bool) v1alpha1.Addressing {
	a := v1alpha1.Addressing{Addresses: c.texts(items(get(device, "addresses"))), MTU: c.number(get(device, "mtu"))}
	stated := get(device, "dhcp")
	if on := isSet(stated); on != (len(a.Addresses) == 0 && !carrier) || stated != nil && !on {
		a.DHCP = &on
	}
	for _, route := range items(get(device, "routes")) {
		network, gateway, metric := get(route, "network"), c.marked(get(route, "gateway")), c.number(get(route, "metric"))
		simple := metric == 0 && gateway != "" && len(a.Routes) == 0
		switch {
		case simple && a.Gateway == "" && (value(network) == "0.0.0.0/0" || value(network) == "::/0"):
			a.Gateway = gateway
		case simple && a.Gateway6 == "" && value(network) == "::/0":
			a.Gateway6 = gateway
		default:
			a.Routes = append(a.Routes, v1alpha1.Route{Network: c.marked(network), Gateway: gateway, Metric: metric})
		}
	}

	c.placeVIP(device, name)
	return a
}

// placeVIP names the link of the VIP, unless Lemnos would pick that one anyway.
func (c *converter) placeVIP(device *yaml.Node, name string) {
	if shared, err := netip.ParseAddr(value(get(device, "vip.ip"))); err == nil && c.vip != nil && c.node.ControlPlane {
		c.placesVIP = true
		links := items(c.node.get("networkInterfaces"))
		only := len(links) == 1 && links[0] == device && isSet(get(device, "dhcp")) && !isSet(get(device, "vlans"))
		if !only && !slices.ContainsFunc(items(get(device, "addresses")), func(n *yaml.Node) bool {
			subnet, err := netip.ParsePrefix(n.Value)
			return err == nil && subnet.Contains(shared)
		}) {
			c.vipLink = name
		}
	}
}

// sharedVIP returns the VIP if every control plane has the same one.
func (im *importer) sharedVIP() (shared *yaml.Node) {
	for _, n := range im.nodes {
		if !n.ControlPlane {
			continue
		}
		var own *yaml.Node
		for _, device := range items(n.get("networkInterfaces")) {
			for _, link := range append([]*yaml.Node{device}, items(get(device, "vlans"))...) {
				own = cmp.Or(own, ifSet(get(link, "vip.ip")))
			}
		}
		if shared = cmp.Or(shared, own); own == nil || own.Value != shared.Value {
			return nil
		}
	}
	return shared
}
