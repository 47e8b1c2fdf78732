package settings

import (
	"crypto/sha256"
	"math/big"
	"net/netip"
	"path"
	"slices"
	"strings"

	networkpb "github.com/siderolabs/talos/pkg/machinery/api/resource/definitions/network"
	"github.com/siderolabs/talos/pkg/machinery/cel/celenv"
	"github.com/siderolabs/talos/pkg/machinery/config"
	talos "github.com/siderolabs/talos/pkg/machinery/config/config"
	"github.com/siderolabs/talos/pkg/machinery/nethelpers"
	"github.com/siderolabs/talos/pkg/machinery/proto"
	"github.com/siderolabs/talos/pkg/machinery/resources/network"
)

// Network is what a config asks of a host's only link, and of the bonds,
// bridges and VLANs on top of it. What it says of other links has no effect.
type Network struct {
	// DHCP is on by default, and off once the link is configured without it.
	DHCP   bool
	Static []netip.Prefix
	VIPs   []netip.Addr
}

// ReadNetwork applies cfg, which may be nil, to link.
func ReadNetwork(cfg config.Provider, link *network.LinkStatus) Network {
	if cfg == nil {
		return Network{DHCP: true}
	}
	r := networkReader{link: link, connected: []string{link.Metadata().ID()}}
	r.readAliases(cfg)
	if cfg.Machine() != nil {
		for _, device := range cfg.Machine().Network().Devices() {
			r.readDevice(device)
		}
	}
	r.readDocuments(cfg)
	r.DHCP = r.DHCP || !r.configured && cfg.RunDefaultDHCPOperators()
	return r.Network
}

type networkReader struct {
	Network
	link *network.LinkStatus
	// connected holds the names that lead to the wire.
	connected  []string
	configured bool
}

func (r *networkReader) reaches(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return slices.Contains(r.connected, name) })
}

func (r *networkReader) readAliases(cfg config.Provider) {
	var spec networkpb.LinkStatusSpec
	if !r.link.TypedSpec().Physical() || proto.ResourceSpecToProto(r.link, &spec) != nil {
		return
	}
	for _, alias := range cfg.NetworkLinkAliasConfigs() {
		if matches, err := alias.LinkSelector().EvalBool(celenv.LinkLocator(), map[string]any{"link": &spec}); err == nil && matches {
			r.connected = append(r.connected, alias.Name())
			return
		}
	}
}

func (r *networkReader) readDevice(device talos.Device) {
	ours := r.reaches(device.Interface()) || device.Selector() != nil && r.selects(device.Selector())
	if bond := device.Bond(); bond != nil {
		ours = r.reaches(bond.Interfaces()...) || slices.ContainsFunc(bond.Selectors(), r.selects)
	}
	if bridge := device.Bridge(); bridge != nil {
		ours = r.reaches(bridge.Interfaces()...)
	}
	if !ours {
		return
	}
	r.configured = true
	if device.Ignore() {
		return
	}
	r.connected = append(r.connected, device.Interface())
	r.add(device.DHCP(), device.Addresses(), device.VIPConfig())
	for _, vlan := range device.Vlans() {
		r.add(vlan.DHCP(), vlan.Addresses(), vlan.VIPConfig())
	}
}

func (r *networkReader) add(dhcp bool, addresses []string, vip talos.VIPConfig) {
	r.DHCP = r.DHCP || dhcp
	for _, address := range addresses {
		if prefix, err := netip.ParsePrefix(address); err == nil {
			r.Static = append(r.Static, prefix)
		} else if addr, err := netip.ParseAddr(address); err == nil {
			r.Static = append(r.Static, netip.PrefixFrom(addr, addr.BitLen()))
		}
	}
	if vip != nil {
		if addr, err := netip.ParseAddr(vip.IP()); err == nil {
			r.VIPs = append(r.VIPs, addr)
		}
	}
}

func (r *networkReader) selects(selector talos.NetworkDeviceSelector) bool {
	link := r.link.TypedSpec()
	for _, pair := range [][2]string{
		{strings.ToLower(selector.HardwareAddress()), link.HardwareAddr.String()},
		{strings.ToLower(selector.PermanentAddress()), link.PermanentAddr.String()},
		{selector.Bus(), link.BusPath},
		{selector.PCIID(), link.PCIID},
		{selector.KernelDriver(), link.Driver},
	} {
		if matches, _ := path.Match(pair[0], pair[1]); pair[0] != "" && !matches { // a bad pattern matches nothing
			return false
		}
	}
	return selector.Physical() == nil || *selector.Physical() == link.Physical()
}

func (r *networkReader) readDocuments(cfg config.Provider) {
	links := cfg.NetworkCommonLinkConfigs()
	// Links stack in any order, so each pass may connect one more layer.
	for range links {
		for _, link := range links {
			if !r.reaches(link.Name()) && r.reaches(lowerLinks(link)...) {
				r.connected = append(r.connected, link.Name())
			}
		}
	}
	for _, link := range links {
		if r.reaches(link.Name()) && link.Up().ValueOr(true) {
			for _, address := range link.Addresses() {
				r.Static = append(r.Static, address.Address())
			}
		}
	}
	for _, dhcp := range cfg.NetworkDHCPv4Configs() {
		r.DHCP = r.DHCP || r.reaches(dhcp.Name())
	}
	for _, vip := range cfg.NetworkVirtualIPConfigs() {
		if r.reaches(vip.Link()) {
			r.VIPs = append(r.VIPs, vip.VIP())
		}
	}
}

func lowerLinks(link talos.NetworkCommonLinkConfig) []string {
	switch link := link.(type) {
	case talos.NetworkVLANConfig:
		return []string{link.ParentLink()}
	case talos.NetworkBondConfig:
		return link.Links()
	case talos.NetworkBridgeConfig:
		return link.Links()
	}
	return nil
}

// Hostname returns the full name that cfg, which may be nil, gives a host. The
// platform's name, if there is one, outranks a generated one.
func Hostname(cfg config.Provider, platform, nodeID string, addr netip.Addr) string {
	var named talos.NetworkHostnameConfig
	if cfg != nil {
		named = cfg.NetworkHostnameConfig()
	}
	switch {
	case named != nil && named.Hostname() != "":
		return named.Hostname()
	case platform != "":
		return platform
	case named != nil && named.AutoHostname() == nethelpers.AutoHostnameKindStable:
		sum := sha256.Sum256([]byte(nodeID))
		digits := new(big.Int).SetBytes(sum[:]).Text(36)
		return "talos-" + digits[1:4] + "-" + digits[4:7]
	}
	return "talos-" + strings.NewReplacer(".", "-", ":", "", " ", "-").Replace(addr.String())
}

// Resolve looks host up in cfg's static entries, which are all the DNS there
// is. An address resolves to itself.
func Resolve(cfg config.Provider, host string) (netip.Addr, bool) {
	for _, entry := range cfg.NetworkStaticHostConfig() {
		if slices.Contains(entry.Aliases(), host) {
			host = entry.IP()
			break
		}
	}
	addr, err := netip.ParseAddr(host)
	return addr, err == nil
}
