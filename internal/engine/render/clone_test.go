package render_test

import (
	"strings"
	"testing"

	"lemnos.dev/lemnos/internal/engine/render"
)

func TestANodesPatchReachesNoOtherNode(t *testing.T) {
	patch := func(on, word string) string {
		return strings.NewReplacer("ON", on, "WORD", word).Replace(`machine:
  nodeAnnotations: {rack: WORD}
  install: {grubUseUKICmdline: ON}
  features: {imageCache: {localEnabled: ON}}
  registries: {mirrors: {docker.io: {endpoints: ["https://m.example.com"], skipFallback: ON}}}
  network:
    interfaces:
      - {interface: br0, bridge: {vlan: {vlanFiltering: ON}}}
      - {interface: eth0, bridgePort: {master: WORD}}`)
	}
	tc := spec(t, `workers: [{name: w, nodes: [{name: a, address: 192.0.2.21}, {name: b, address: 192.0.2.22}, {name: c, address: 192.0.2.23}]}]`)
	tc.Spec.Workers[0].Patches = inline(patch("true", "br0"))
	want := string(node(t, tc, "b").Bytes)

	tc.Spec.Workers[0].Nodes[0].Patches = inline(patch("false", "br1"))
	r := renderer(t, tc)
	_, err := r.Node("a", render.Versions{})
	check(t, err)
	got, err := r.Node("b", render.Versions{})
	check(t, err)
	if string(got.Bytes) != want {
		t.Errorf("the patch of node a changed node b:\n%s", got.Bytes)
	}
}

func TestADisabledProxyGetsNoImageBack(t *testing.T) {
	tc := spec(t)
	tc.Spec.ControlPlane.Patches = inline(`[{op: add, path: /cluster/proxy, value: {disabled: true}}]`)
	contains(t, node(t, tc, "cp"), "proxy: disabled: true scheduler:")
}

func TestAStatedDHCPStays(t *testing.T) {
	tc := spec(t, "configContract: v1.11")
	tc.Spec.ControlPlane.Network = spec(t, `network: {interfaces: [{name: eth0}, {name: eth1, dhcp: false}]}`).Spec.Network
	contains(t, node(t, tc, "cp"), "- interface: eth1 dhcp: false")
}
