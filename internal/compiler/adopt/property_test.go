package adopt_test

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/compiler/adopt"
	"lemnos.dev/lemnos/internal/compiler/scaffold"
	"lemnos.dev/lemnos/internal/version"
)

// dice draws a cluster.
type dice struct {
	*rand.Rand
	contract int
	// serial keeps apart the names that it makes.
	serial int
}

func (d *dice) chance(in int) bool { return d.IntN(in) == 0 }

func (d *dice) settings() (s v1alpha1.MachineSettings) {
	if d.chance(3) {
		s.Labels = map[string]string{fmt.Sprint("label", d.IntN(3)): fmt.Sprint(d.IntN(2))}
	}
	if d.chance(5) {
		s.Install = &v1alpha1.Install{DiskSelector: &v1alpha1.DiskSelector{Size: ">= 100GB", Type: "nvme"}}
	}
	if d.chance(5) {
		s.Nameservers, s.CertSANs = []string{fmt.Sprint("198.51.100.", 1+d.IntN(3))}, []string{"talos.example"}
	}
	if d.chance(5) {
		s.RegistryMirrors = map[string]v1alpha1.RegistryMirror{fmt.Sprintf("r%d.example", d.IntN(3)): {Endpoints: []string{"https://mirror.example"}, OverridePath: d.chance(2)}}
	}
	if d.chance(6) {
		s.Image = &v1alpha1.Image{Extensions: []string{"siderolabs/zfs"}, SecureBoot: new(d.chance(2))}
	}
	if d.chance(6) {
		s.SetHostname = new(d.chance(2))
	}
	patches := []string{
		"machine: {sysctls: {a%d: '1'}}",
		"machine: {kubelet: {extraConfig: {maxPods: %d, featureGates: {A: false}}}}",
		"machine: {files: [{path: /var/f%d, op: create, permissions: 0o644, content: \" a\\n$b {{ c }}\\n\"}]}",
		"machine: {kernel: {modules: [{name: m%d}]}}",
		"machine: {time: {servers: [{$patch: replace}, t%d.example]}}",
		"machine: {features: {diskQuotaSupport: false}, env: {E%d: v}}",
		"apiVersion: v1alpha1\nkind: KmsgLogConfig\nname: log%d\nurl: tcp://log.example:514",
	}
	for range d.IntN(3) {
		d.serial++
		s.Patches = append(s.Patches, v1alpha1.Patch{Inline: fmt.Sprintf(patches[d.IntN(len(patches))], d.serial), Late: d.chance(4)})
	}
	return s
}

func (d *dice) nodes(prefix string, first, count int) (nodes []v1alpha1.Node) {
	for host := first; host < first+count; host++ {
		n := v1alpha1.Node{Name: fmt.Sprint(prefix, host), Address: fmt.Sprint("192.0.2.", host), MachineSettings: d.settings()}
		link := v1alpha1.Interface{Name: "eth0"}
		switch d.IntN(5) {
		case 0:
			link = v1alpha1.Interface{MAC: fmt.Sprint("02:00:00:00:00:", host)}
		case 1:
			link = v1alpha1.Interface{Name: "bond0", Bond: &v1alpha1.Bond{Links: []string{"eth0", "eth1"}, Mode: "802.3ad"}, VLANs: []v1alpha1.VLAN{{ID: 7}}}
		case 2:
			link = v1alpha1.Interface{Name: "br0", Bridge: &v1alpha1.Bridge{Links: []string{"eth0"}}}
		}
		link.Addresses, link.Gateway = []string{n.Address + "/24"}, "192.0.2.1"
		if !d.chance(3) {
			n.Network = &v1alpha1.Network{Interfaces: []v1alpha1.Interface{link}}
		}
		nodes = append(nodes, n)
	}
	return nodes
}

func (d *dice) cluster() *v1alpha1.TalosCluster {
	release, _ := version.TalosRelease(version.Version{Major: 1, Minor: d.contract})
	tc := &v1alpha1.TalosCluster{Spec: v1alpha1.TalosClusterSpec{
		ConfigContract: fmt.Sprint("v1.", d.contract), KubernetesVersion: release.DefaultKubernetes.String(),
		ClusterEndpoint: "https://192.0.2.10:6443", MachineSettings: d.settings(),
		ControlPlane: v1alpha1.ControlPlane{MachineSettings: d.settings(), AllowScheduling: d.chance(2), Nodes: d.nodes("cp", 11, 1+2*d.IntN(2))},
	}}
	tc.Name, tc.Spec.TalosVersion, tc.Spec.Install = "prod", fmt.Sprintf("v1.%d.1", d.contract), &v1alpha1.Install{Disk: "/dev/sda"}
	if d.chance(2) {
		tc.Spec.ControlPlane.VIP, tc.Spec.CNI = "192.0.2.10", v1alpha1.CNINone
	}
	for i := range d.IntN(3) {
		tc.Spec.Workers = append(tc.Spec.Workers, v1alpha1.Pool{Name: fmt.Sprint("pool", i), MachineSettings: d.settings(), Nodes: d.nodes("w", 21+10*i, 1+d.IntN(2))})
	}
	return tc
}

// fromFiles returns nodes as if each config had been read from a file of its own.
func fromFiles(t *testing.T, configs map[netip.Addr][]byte, talos version.Version) []adopt.Node {
	t.Helper()
	var (
		files      []adopt.File
		placements []adopt.Placement
	)
	for address, data := range configs {
		path := address.String() + ".yaml"
		files, placements = append(files, adopt.File{Path: path, Data: data}), append(placements, adopt.Placement{Name: path, Addresses: []netip.Addr{address}})
	}
	read, err := adopt.ReadFiles(files)
	check(t, err)
	nodes, _, err := adopt.Place(read, placements, talos)
	check(t, err)
	return nodes
}

func TestRenderImportRenderIsStable(t *testing.T) {
	for seed := range uint64(10) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			d := &dice{Rand: rand.New(rand.NewPCG(seed, 0)), contract: max(5, min(12, int(seed%10)+5))}
			configs := map[netip.Addr][]byte{}
			for address, config := range renderAll(t, &scaffold.Draft{Dir: "project", Cluster: d.cluster(), Secrets: testSecrets()}) {
				configs[address] = config.Bytes()
			}
			nodes := fromFiles(t, configs, version.Version{})
			first := reproduced(t, nodes...)
			slices.Reverse(nodes)
			if diff := cmp.Diff(first.all, imported(t, nodes...).all); diff != "" {
				t.Errorf("a second import differs:\n%s", diff)
			}
		})
	}
}
