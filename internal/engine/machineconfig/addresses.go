package machineconfig

import (
	"net/netip"
	"regexp"
	"slices"
	"strings"
)

var (
	vipFields     = regexp.MustCompile(`^(machine\.network\.interfaces\[\d+\]\.(vlans\[\d+\]\.)?vip\.ip|(Layer2|HCloud)VIPConfig/.*: name)$`)
	addressFields = regexp.MustCompile(`^(machine\.network\.interfaces\[\d+\]\.(vlans\[\d+\]\.)?(cidr|addresses\[\d+\])|(Link|Bond|Bridge|VLAN)Config/.*: addresses\[\d+\]\.address)$`)
)

// VIPs returns the addresses that the machine shares with other control planes.
func (c *Config) VIPs() []netip.Addr { return c.addresses(vipFields) }

// StaticAddresses returns those that the config assigns to the machine's links.
func (c *Config) StaticAddresses() []netip.Addr { return c.addresses(addressFields) }

// Endpoint returns the URL of the Kubernetes API.
func (c *Config) Endpoint() string { return c.value("cluster.controlPlane.endpoint") }

func (c *Config) addresses(names *regexp.Regexp) []netip.Addr {
	var found []netip.Addr
	for _, f := range c.fields {
		text, _, _ := strings.Cut(f.value, "/")
		if address, err := netip.ParseAddr(text); err == nil && names.MatchString(f.name()) && !slices.Contains(found, address) {
			found = append(found, address)
		}
	}
	return found
}
