package settings_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/siderolabs/talos/pkg/machinery/config"
	"github.com/siderolabs/talos/pkg/machinery/nethelpers"
	"github.com/siderolabs/talos/pkg/machinery/resources/network"

	"lemnos.dev/lemnos/internal/sandbox/release"
	"lemnos.dev/lemnos/internal/sandbox/settings"
)

func load(t *testing.T, talos, text string) (config.Provider, error) {
	t.Helper()
	r, err := release.Parse(talos)
	if err != nil {
		t.Fatal(err)
	}
	return settings.Load([]byte(text), r)
}

func mustLoad(t *testing.T, text string) config.Provider {
	t.Helper()
	cfg, err := load(t, release.Default, text)
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

func machine(fields string) string { return "{version: v1alpha1, machine: {" + fields + "}}" }

func documents(fields ...string) string {
	return "{apiVersion: v1alpha1, kind: " + strings.Join(fields, "}\n---\n{apiVersion: v1alpha1, kind: ") + "}"
}

func TestReadNetwork(t *testing.T) {
	link := network.NewLinkStatus(network.NamespaceName, "eth0")
	mac := nethelpers.HardwareAddr{2, 0, 0, 0, 0, 0xab}
	*link.TypedSpec() = network.LinkStatusSpec{Type: nethelpers.LinkEther, HardwareAddr: mac, PermanentAddr: mac}
	device := func(fields string) string { return machine("network: {interfaces: [{" + fields + "}]}") }
	const address = "addresses: [{address: 127.1.0.5/24}]"

	for name, tc := range map[string]struct{ config, want string }{
		"DHCP is the default":            {machine("type: worker"), "{true [] []}"},
		"a static address replaces DHCP": {device("interface: eth0, addresses: [127.1.0.5/24]"), "{false [127.1.0.5/24] []}"},
		"a VIP alone also ends DHCP":     {device("interface: eth0, vip: {ip: 127.1.0.9}"), "{false [] [127.1.0.9]}"},
		"another link's settings do nothing": {
			device("interface: eth1, addresses: [127.1.0.5/24], vip: {ip: 127.1.0.9}"), "{true [] []}",
		},
		"a selector finds the link": {
			device("deviceSelector: {hardwareAddr: '02:00:*', physical: true}, dhcp: true, vip: {ip: 127.1.0.9}"), "{true [] [127.1.0.9]}",
		},
		"a VLAN on a bond reaches the wire": {
			device("interface: bond0, bond: {interfaces: [eth0]}, vlans: [{vlanId: 7, addresses: [127.1.0.5/24]}]"), "{false [127.1.0.5/24] []}",
		},
		"a VIP document keeps DHCP":         {documents("Layer2VIPConfig, name: 127.1.0.9, link: eth0"), "{true [] [127.1.0.9]}"},
		"a document for any link ends DHCP": {documents("LinkConfig, name: eth1, " + address), "{false [] []}"},
		"an alias finds the link": {
			documents(`LinkAliasConfig, name: lan, selector: {match: 'mac(link.permanent_addr) == "02:00:00:00:00:ab"'}`,
				"LinkConfig, name: lan, "+address, "DHCPv4Config, name: lan"),
			"{true [127.1.0.5/24] []}",
		},
		"documents stack in any order": {
			documents("VLANConfig, name: v, parent: b, vlanID: 7, "+address, "BondConfig, name: b, links: [eth0], bondMode: active-backup"),
			"{false [127.1.0.5/24] []}",
		},
	} {
		t.Run(name, func(t *testing.T) {
			if got := fmt.Sprint(settings.ReadNetwork(mustLoad(t, tc.config), link)); got != tc.want {
				t.Errorf("got %s, want %s", got, tc.want)
			}
		})
	}
}

func TestCheckImmediate(t *testing.T) {
	active := mustLoad(t, machine("type: worker, features: {}"))
	for fields, wantReboot := range map[string]bool{
		"type: worker, features: {}, sysctls: {a: b}":          false,
		"type: worker, features: {kubePrism: {enabled: true}}": false,
		"type: worker, features: {diskQuotaSupport: true}":     true,
		"type: worker, features: {}, env: {}":                  true,
		"type: worker":                                         true,
		"type: controlplane, features: {}":                     true,
	} {
		if err := settings.CheckImmediate(active, mustLoad(t, machine(fields))); (err != nil) != wantReboot {
			t.Errorf("%s: got %v, want a reboot: %t", fields, err, wantReboot)
		}
	}
}

func TestOlderTalosRejectsNewerDocuments(t *testing.T) {
	_, err := load(t, "v1.11.5", documents("HostnameConfig, hostname: a"))
	if err == nil || !strings.Contains(err.Error(), "not registered") {
		t.Errorf("got %v, want the kind to be unknown", err)
	}
}
