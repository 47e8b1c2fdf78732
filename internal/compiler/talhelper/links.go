package talhelper

import (
	"cmp"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
)

// linkSet gathers the documents that talhelper 3.1 makes of networkInterfaces.
// It writes them kind by kind, in the order of these fields.
type linkSet struct {
	aliases, members, bonds, dhcp, vips, plain, vlans, tunnels, bridges []*yaml.Node
}

// droppedFromLinks are the fields for which talhelper 3.1 writes nothing.
var droppedFromLinks = []string{
	"cidr", "dummy", "ignore", "bridgePort", "dhcpOptions.duidv6", "vip.equinixMetal", "vip.hcloud", "bond.primary", "bond.adActorSystem",
}

func (im *importer) links(devices []*yaml.Node) []*yaml.Node {
	var s linkSet
	taken := map[string]bool{}
	for _, d := range devices {
		taken[value(get(d, "interface"))] = true
	}
	for _, d := range devices {
		name := cmp.Or(ifSet(get(d, "interface")), aliasName(d, taken))
		s.aliases = append(s.aliases, im.alias(name, get(d, "deviceSelector"))...)
		s.dhcp, s.vips = append(s.dhcp, dhcp(name, d)...), append(s.vips, vip(name, d)...)
		im.addLink(&s, name, d)
		for _, vlan := range items(get(d, "vlans")) {
			if id := get(vlan, "vlanId"); isSet(id) {
				tagged := im.concat(name, text("."), id)
				doc := document("VLANConfig", tagged, append([]entry{{"vlanID", id}, {"parent", name}}, im.addressing(vlan)...)...)
				s.vlans = slices.Concat(s.vlans, []*yaml.Node{doc}, dhcp(tagged, vlan), vip(tagged, vlan))
			}
		}
	}
	return slices.Concat(s.aliases, s.members, s.bonds, s.dhcp, s.vips, s.plain, s.vlans, s.tunnels, s.bridges)
}

func (im *importer) addLink(s *linkSet, name, d *yaml.Node) {
	bond, tunnel, bridge, common := get(d, "bond"), get(d, "wireguard"), get(d, "bridge"), im.addressing(d)
	if bond != nil {
		members := slices.Clone(items(get(bond, "interfaces")))
		for i, selector := range items(get(bond, "deviceSelectors")) {
			member := im.concat(name, text("-m"+strconv.Itoa(i)))
			s.members, members = append(s.members, im.alias(member, selector)...), append(members, member)
		}
		s.bonds = append(s.bonds, document("BondConfig", name, slices.Concat([]entry{{"links", list(members...)}}, bondOptions(bond), common)...))
	}
	if tunnel != nil {
		own := append(pick(tunnel, "privateKey", "listenPort", "firewallMark"), entry{"peers", each(get(tunnel, "peers"), im.peer)})
		s.tunnels = append(s.tunnels, document("WireguardConfig", name, append(own, common...)...))
	}
	if bridge != nil {
		own := []entry{
			{"links", ifSet(get(bridge, "interfaces"))},
			{"stp", nest("enabled", get(bridge, "stp.enabled"))},
			{"vlan", nest("filtering", ifSet(get(bridge, "vlan.vlanFiltering")))},
		}
		s.bridges = append(s.bridges, document("BridgeConfig", name, append(own, common...)...))
	}
	if cmp.Or(bond, tunnel, bridge) == nil && mapping(common...) != nil {
		s.plain = append(s.plain, document("LinkConfig", name, common...))
	}
}

// aliasName names a link that only a selector picks.
func aliasName(d *yaml.Node, taken map[string]bool) *yaml.Node {
	if isSet(get(d, "interface")) || get(d, "deviceSelector") == nil {
		return nil
	}
	prefix := "ethSel"
	switch {
	case get(d, "bond") != nil:
		prefix = "bond"
	case get(d, "bridge") != nil:
		prefix = "br"
	case get(d, "wireguard") != nil:
		prefix = "wg"
	}
	for i := 0; ; i++ {
		if name := prefix + strconv.Itoa(i); !taken[name] {
			taken[name] = true
			return text(name)
		}
	}
}

func (im *importer) alias(name, selector *yaml.Node) []*yaml.Node {
	var parts []*yaml.Node
	for _, property := range [][2]string{
		{"hardwareAddr", "mac(link.hardware_addr)"}, {"permanentAddr", "mac(link.permanent_addr)"},
		{"busPath", "link.bus_path"}, {"driver", "link.driver"}, {"pciID", "link.pciid"},
	} {
		if pattern := get(selector, property[0]); isSet(pattern) {
			parts = append(parts, text(" && "), text(`glob("`), pattern, text(`", `+property[1]+")"))
		}
	}
	if physical := get(selector, "physical"); isSet(physical) {
		parts = append(parts, text(" && "), text("link.type == 1"))
	} else if physical != nil {
		parts = append(parts, text(" && "), text("link.type != 1"))
	}
	if parts == nil {
		return nil
	}
	return []*yaml.Node{document("LinkAliasConfig", name, entry{"selector", nest("match", im.concat(parts[1:]...))})}
}

func dhcp(name, d *yaml.Node) []*yaml.Node {
	if !isSet(get(d, "dhcp")) {
		return nil
	}
	var docs []*yaml.Node
	options := get(d, "dhcpOptions")
	if v4 := get(options, "ipv4"); v4 == nil || isSet(v4) {
		docs = append(docs, document("DHCPv4Config", name, pick(options, "routeMetric")...))
	}
	if isSet(get(options, "ipv6")) {
		docs = append(docs, document("DHCPv6Config", name, pick(options, "routeMetric")...))
	}
	return docs
}

func vip(name, d *yaml.Node) []*yaml.Node {
	if address := get(d, "vip.ip"); isSet(address) {
		return []*yaml.Node{document("Layer2VIPConfig", address, entry{"link", name})}
	}
	return nil
}

func (im *importer) addressing(d *yaml.Node) []entry {
	for _, path := range droppedFromLinks {
		if field := get(d, path); isSet(field) {
			im.Add(im.at(field).warnf("talhelper 3.1 leaves this out of its network documents, and so does the import"))
		}
	}
	addresses := each(get(d, "addresses"), func(address *yaml.Node) *yaml.Node {
		if bare, err := netip.ParseAddr(address.Value); err == nil {
			address = im.concat(address, text("/"+strconv.Itoa(bare.BitLen())))
		}
		return nest("address", address)
	})
	routes := each(get(d, "routes"), func(route *yaml.Node) *yaml.Node {
		destination := ifSet(get(route, "network"))
		if prefix, err := netip.ParsePrefix(value(destination)); err == nil && prefix.Bits() == 0 && prefix.Addr().IsUnspecified() {
			destination = nil
		}
		return mapping(append([]entry{{"destination", destination}}, pick(route, "gateway", "source", "metric", "mtu")...)...)
	})
	return []entry{{"mtu", ifSet(get(d, "mtu"))}, {"addresses", addresses}, {"routes", routes}}
}

func bondOptions(bond *yaml.Node) []entry {
	renamed := map[string]string{
		"mode": "bondMode", "arpIPTarget": "arpIpTargets", "resendIgmp": "resendIGMP", "tlbDynamicLb": "tlbLogicalLb", "peerNotifyDelay": "peerNotifDelay",
	}
	options := pick(bond, strings.Fields(`mode miimon updelay downdelay xmitHashPolicy arpInterval arpIPTarget arpValidate arpAllTargets
		lacpRate failOverMac adSelect adActorSysPrio adUserPortKey primaryReselect resendIgmp minLinks lpInterval packetsPerSlave
		numPeerNotif tlbDynamicLb allSlavesActive peerNotifyDelay`)...)
	for i := range options {
		options[i].key = cmp.Or(renamed[options[i].key], options[i].key)
	}
	return append(options, entry{"useCarrier", get(bond, "useCarrier")})
}

func (im *importer) peer(peer *yaml.Node) *yaml.Node {
	endpoint := ifSet(get(peer, "endpoint"))
	if _, err := netip.ParseAddrPort(value(endpoint)); endpoint != nil && err != nil {
		im.Add(im.at(endpoint).warnf("talhelper 3.1 leaves out an endpoint that is no IP address and port, and so does the import"))
		endpoint = nil
	}
	return mapping(append(pick(peer, "publicKey", "persistentKeepaliveInterval", "allowedIPs"), entry{"endpoint", endpoint})...)
}
