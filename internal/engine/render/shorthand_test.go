package render_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/engine/render"
)

func TestLinksAndMirrorsTakeTheFormOfTheContract(t *testing.T) {
	t.Parallel()
	sections := regexp.MustCompile(`(?m)^    (network|registries):\n(     .*\n)+|^    allowScheduling.*\n|^---\n(?s:.*)`)
	for _, contract := range []string{"v1.11", "v1.12"} {
		tc := spec(t, testdata(t, "links.yaml"), "configContract: "+contract)
		if _, problems := render.Check(resolve(t, tc), nil); problems != nil {
			t.Errorf("%s: %v", contract, problems)
		}
		cfg := node(t, tc, "cp")
		validateStrictly(t, cfg, "metal")

		got, golden := strings.Join(sections.FindAllString(string(cfg.Bytes), -1), ""), filepath.Join("golden", contract+"-links.yaml")
		if *update {
			check(t, os.WriteFile(filepath.Join("testdata", golden), []byte(got), 0o644))
		}
		if diff := cmp.Diff(strings.Split(testdata(t, golden), "\n"), strings.Split(got, "\n")); diff != "" {
			t.Errorf("%s (-want +got):\n%s", golden, diff)
		}
	}
}

func TestAPatchThatFightsTheShorthandIsNamed(t *testing.T) {
	t.Parallel()
	const link = "controlPlane: {nodes: [{network: {interfaces: [{name: eth0, mtu: 9000}]}}]}"
	for name, tt := range map[string]struct {
		shorthand, patch string
		line             int
		message          string
	}{
		"disk":          {"{}", "machine:\n  install:\n    disk: /dev/vda", 3, "overrides machine.install.disk, which install sets"},
		"disk selector": {"{}", "machine:\n  install:\n    diskSelector: {serial: a}", 3, "the install disk, which install.disk sets"},
		"label":         {"labels: {rack: a}", "machine:\n  nodeLabels:\n    zone: b\n    rack: b", 4, "machine.nodeLabels.rack, which labels sets"},
		"dropped name":  {"certSANs: [a.example.com]", "machine:\n  certSANs: [{$patch: replace}, b.example.com]", 2, "machine.certSANs, which certSANs sets"},
		"subnets":       {"podSubnets: [10.32.0.0/16]", "cluster:\n  network:\n    podSubnets: [10.33.0.0/16]", 3, "which spec.podSubnets sets"},
		"endpoint":      {"{}", "cluster:\n  controlPlane:\n    endpoint: https://192.0.2.9:6443", 3, "which spec.clusterEndpoint sets"},
		"more servers":  {"{configContract: v1.11, nameservers: [192.0.2.53]}", "machine:\n  network:\n    nameservers: [192.0.2.54]", 3, "which nameservers sets"},
		"link document": {link, "apiVersion: v1alpha1\nkind: LinkConfig\nname: eth0\nmtu: 1500", 4, "mtu of LinkConfig eth0, which network.interfaces[0] sets"},
		"older mirror":  {"registryMirrors: {a.example: {endpoints: ['https://b.example']}}", "machine:\n  registries:\n    mirrors: {a.example: {}}", 3, "Talos ignores"},
		"older link":    {link, "machine:\n  network:\n    interfaces: [{interface: eth0, mtu: 1500}]", 3, "a link in its older form"},
	} {
		t.Run(name, func(t *testing.T) { expectBlame(t, tt.shorthand, tt.patch, diag.Warning, tt.line, tt.message) })
	}

	tc := spec(t, "{labels: {rack: a}, certSANs: [a.example.com], apiServerCertSANs: [192.0.2.10]}")
	tc.Spec.Patches = inline("{machine: {nodeLabels: {rack: a, zone: b}, certSANs: [b.example.com]}, cluster: {network: {podSubnets: [10.33.0.0/16]}}}")
	if _, problems := render.Check(resolve(t, tc), nil); problems != nil {
		t.Errorf("adding to a setting, or setting what the spec leaves open, is no fight: %v", problems)
	}
}

func TestProfilesLieBetweenThePoolAndTheNode(t *testing.T) {
	t.Parallel()
	tc := spec(t, `
profiles:
  base: {labels: {from: base, kept: base}, patches: [{inline: "machine: {certSANs: [base]}"}]}
  gpu: {profiles: [base], labels: {from: gpu}, patches: [{inline: "machine: {certSANs: [gpu]}"}]}
controlPlane: {profiles: [base]}
workers:
  - labels: {from: pool, own: pool}
    profiles: [base, gpu]
    patches: [{inline: "machine: {certSANs: [pool]}"}]
    nodes:
      - {labels: {own: node}, patches: [{inline: "machine: {certSANs: [node]}"}]}
      - {name: plain, address: 192.0.2.22, profiles: []}`)
	contains(t, node(t, tc, "worker"), "certSANs: - pool - base - gpu - node kubelet:")
	contains(t, node(t, tc, "worker"), "nodeLabels: from: gpu kept: base own: node cluster:")
	contains(t, node(t, tc, "plain"), "certSANs: - pool kubelet:")
	contains(t, node(t, tc, "cp"), "certSANs: - base kubelet:")
}

func TestAHostnameCanBeLeftAlone(t *testing.T) {
	t.Parallel()
	tc := spec(t, "setHostname: false")
	contains(t, node(t, tc, "worker"), "kind: HostnameConfig auto: stable")
	tc.Spec.Patches = inline(`{apiVersion: v1alpha1, kind: HostnameConfig, auto: "off", hostname: other}`)
	contains(t, node(t, tc, "worker"), "hostname: other")
}
