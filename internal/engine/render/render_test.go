package render_test

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"lemnos.dev/lemnos/internal/engine/render"
	"lemnos.dev/lemnos/internal/secrets"
	"lemnos.dev/lemnos/internal/version"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// A difference here is a config change on every user's nodes.
func TestGolden(t *testing.T) {
	for _, contract := range []string{"v1.8", "v1.12"} {
		for _, name := range []string{"cp", "worker"} {
			got := node(t, spec(t, testdata(t, "shorthand.yaml"), "configContract: "+contract), name).Bytes
			golden := filepath.Join("golden", contract+"-"+name+".yaml")
			if *update {
				check(t, os.WriteFile(filepath.Join("testdata", golden), got, 0o644))
			}
			if diff := cmp.Diff(strings.Split(testdata(t, golden), "\n"), strings.Split(string(got), "\n")); diff != "" {
				t.Errorf("%s (-want +got):\n%s", golden, diff)
			}
		}
	}
}

func TestAppendedListsDoNotGrow(t *testing.T) {
	const appends = "machine: {certSANs: [%s], network: {interfaces: [{interface: eth0, addresses: [%s/24]}]}}"
	tc := spec(t, "workers: [{nodes: [{}, {name: own, address: 192.0.2.22}]}]")
	tc.Spec.Patches = inline(fmt.Sprintf(appends, "a.example.com", "198.51.100.1"))
	tc.Spec.Workers[0].Nodes[1].Patches = inline(fmt.Sprintf(appends, "b.example.com", "198.51.100.2"))

	shared := renderer(t, tc)
	var wg sync.WaitGroup
	for _, name := range []string{"cp", "own", "worker"} {
		want := node(t, tc, name)
		for range 5 {
			wg.Go(func() {
				if got, err := shared.Node(name, render.Versions{}); err != nil || !bytes.Equal(got.Bytes, want.Bytes) {
					t.Errorf("%s differs from a fresh render, with error %v", name, err)
				}
			})
		}
	}
	wg.Wait()
	contains(t, node(t, tc, "own"), "addresses: - 198.51.100.1/24 - 198.51.100.2/24 install:")
}

func TestNodesThatDifferShareNothing(t *testing.T) {
	r := renderer(t, spec(t, `
workers:
  - nodes:
      - {}
      - {name: twin, address: 192.0.2.22}
      - {name: label, address: 192.0.2.23, labels: {a: b}}
      - {name: old, address: 192.0.2.24, talosVersion: v1.12.0}
      - {name: disk, address: 192.0.2.25, install: {disk: /dev/vda}}`))
	for name, want := range map[string]string{
		"worker": "hostname: worker", "twin": "hostname: twin", "label": "nodeLabels: a: b", "old": ":v1.12.0", "disk": "disk: /dev/vda",
	} {
		cfg, err := r.Node(name, render.Versions{})
		check(t, err)
		contains(t, cfg, want)
	}
}

func TestVersionsChangeOnlyImages(t *testing.T) {
	tc := spec(t)
	tc.Spec.Patches = inline("machine: {kubelet: {image: mirror.example.com:5000/kubelet:v1.34.3-slim@sha256:abc}}")
	before := node(t, tc, "cp")

	c, schematic := resolve(t, tc), strings.Repeat("a", 64)
	v := render.Declared(c, c.Nodes[0])
	v.Talos, v.SchematicID = version.MustParse("1.11.5"), schematic
	v.Kubelet, v.Scheduler = version.MustParse("1.33.4"), version.MustParse("1.33.5")
	after, err := renderer(t, tc).Node("cp", v)
	check(t, err)

	installer := "factory.talos.dev/metal-installer/" + schematic + ":v1.11.5"
	want := strings.NewReplacer(
		before.Installer, installer,
		"kubelet:v1.34.3-slim@sha256:abc", "kubelet:v1.33.4-slim",
		"kube-scheduler:v1.34.3", "kube-scheduler:v1.33.5",
	).Replace(string(before.Bytes))
	if diff := cmp.Diff(want, string(after.Bytes)); diff != "" || after.Installer != installer {
		t.Errorf("the installer is %s (-want +got):\n%s", after.Installer, diff)
	}
}

func TestVIPFindsItsLink(t *testing.T) {
	const vip, document = " vip: ip: 192.0.2.10", "kind: Layer2VIPConfig name: 192.0.2.10 link: "
	for name, tt := range map[string]struct{ contract, node, patch, want string }{
		"physical by default": {"v1.12", `{}`, "", "- deviceSelector: physical: true dhcp: true" + vip},
		"container":           {"v1.11", `{runtime: container}`, "", "- interface: eth0" + vip},
		"named":               {"v1.11", `{vipLink: eth3}`, "", "- interface: eth3 dhcp: true" + vip},
		"named by MAC":        {"v1.11", `{vipLink: "02:00:00:00:00:AB"}`, "", "hardwareAddr: 02:00:00:00:00:ab dhcp: true" + vip},
		"named and declared":  {"v1.11", `{vipLink: eth1, network: {interfaces: [{name: eth0}, {name: eth1, mtu: 9000}]}}`, "", "mtu: 9000 dhcp: true" + vip},
		"only DHCP link":      {"v1.11", `{network: {interfaces: [{name: eth2}]}}`, "", "- interface: eth2 dhcp: true" + vip},
		"subnet":              {"v1.11", `{network: {interfaces: [{name: eth0}, {name: eth1, addresses: [192.0.2.11/24]}]}}`, "", "- 192.0.2.11/24" + vip},

		"document, container":      {"v1.12", `{runtime: container}`, "", document + "eth0"},
		"document, by MAC":         {"v1.12", `{vipLink: "02:00:00:00:00:AB"}`, "", `"02:00:00:00:00:ab" --- apiVersion: v1alpha1 ` + document + "mac0200000000ab"},
		"document, only DHCP link": {"v1.12", `{network: {interfaces: [{name: eth2}]}}`, "", document + "eth2"},
		"document, VLAN":           {"v1.12", `{network: {interfaces: [{name: eth0, vlans: [{id: 7, addresses: [192.0.2.11/24]}]}]}}`, "", document + "eth0.7"},
		"document, keeps DHCP":     {"v1.12", `{vipLink: eth3, network: {interfaces: [{name: eth2}]}}`, "", "kind: DHCPv4Config name: eth3"},

		"the node's own address": {"v1.12", `{network: {interfaces: [{name: eth0}, {name: eth1, addresses: [192.0.2.11/32]}]}}`, "", document + "eth1"},
		"a member of a bond":     {"v1.12", `{vipLink: eth0, network: {interfaces: [{name: bond0, bond: {links: [eth0]}}]}}`, "", document + "bond0"},
		"a VLAN on a MAC": {
			"v1.11", `{network: {interfaces: [{mac: "02:00:00:00:00:ab", vlans: [{id: 7}]}]}}`, "",
			"hardwareAddr: 02:00:00:00:00:ab physical: true vlans: - routes: [] dhcp: true vlanId: 7" + vip,
		},
		"VLAN from a patch": {
			"v1.12", `{}`, "machine: {network: {interfaces: [{interface: eth0, vlans: [{vlanId: 7, addresses: [192.0.2.11/24]}]}]}}",
			"vlanId: 7" + vip,
		},
		"link document from a patch": {
			"v1.12", `{}`, "{apiVersion: v1alpha1, kind: LinkConfig, name: enp1s0, addresses: [{address: 192.0.2.11/24}]}", document + "enp1s0",
		},
		"placed by a patch": {"v1.12", `{}`, "{apiVersion: v1alpha1, kind: Layer2VIPConfig, name: 192.0.2.10, link: eth5}", "network: {}"},
	} {
		t.Run(name, func(t *testing.T) {
			tc := spec(t, "configContract: "+tt.contract, "controlPlane: {vip: 192.0.2.10, nodes: ["+tt.node+"]}")
			if tt.patch != "" {
				tc.Spec.ControlPlane.Patches = inline(tt.patch)
			}
			cfg := node(t, tc, "cp")
			contains(t, cfg, tt.want)
			if got := fmt.Sprint(cfg.VIPs, node(t, tc, "worker").VIPs); got != "[192.0.2.10] []" {
				t.Errorf("the VIPs of the control plane and the worker are %s", got)
			}
		})
	}
}

func TestTheLinkOfTheVIPIsNotGuessed(t *testing.T) {
	tc := spec(t, "controlPlane: {vip: 192.0.2.10, nodes: [{network: {interfaces: [{name: bond0, bond: {links: [a, b]}, vlans: [{id: 1}, {id: 2}]}]}}]}")
	if _, problems := render.Check(resolve(t, tc), nil); len(problems) != 1 || !strings.Contains(problems[0].Message, "cannot tell which link") {
		t.Errorf("got %v", problems)
	}
}

func TestCNIIsWhatPatchesLeave(t *testing.T) {
	patched := spec(t)
	patched.Spec.Patches = inline("cluster: {network: {cni: {name: none}}}")
	got := []string{node(t, spec(t), "cp").CNI, node(t, spec(t, "cni: cilium"), "cp").CNI, node(t, patched, "cp").CNI}
	if diff := cmp.Diff([]string{"flannel", "none", "none"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestOlderEncryptionKeyIsKept(t *testing.T) {
	const key = "b2xkZXIga2V5IG9mIDMyIGJ5dGVzIGV4YWN0bHkgISE="
	bundle, err := secrets.Parse([]byte(strings.Replace(testdata(t, "secrets.yaml"), "\nsecrets:\n", "\nsecrets:\n    aescbcencryptionsecret: "+key+"\n", 1)))
	check(t, err)
	r, err := render.New(resolve(t, spec(t)), bundle)
	check(t, err)
	cfg, err := r.Node("cp", render.Versions{})
	check(t, err)
	contains(t, cfg, "aescbcEncryptionSecret: "+key+" secretboxEncryptionSecret:")
}
