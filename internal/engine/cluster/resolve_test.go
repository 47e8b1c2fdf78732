package cluster_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/engine/cluster"
)

const smallest = `
metadata: {name: prod}
spec:
  talosVersion: v1.12.6
  kubernetesVersion: v1.34.3
  configContract: v1.12
  clusterEndpoint: https://192.0.2.10:6443
  controlPlane: {nodes: [{name: cp, address: 192.0.2.11}]}
`

// resolve lays spec over the smallest valid cluster.
func resolve(t *testing.T, spec string) (*cluster.Cluster, diag.List) {
	t.Helper()
	var tc v1alpha1.TalosCluster
	if err := yaml.UnmarshalStrict([]byte(smallest), &tc); err != nil {
		t.Fatal(err)
	}
	if err := yaml.UnmarshalStrict([]byte(spec), &tc.Spec); err != nil {
		t.Fatal(err)
	}
	return cluster.Resolve(&tc, cluster.Inputs{})
}

func valid(t *testing.T, spec string) *cluster.Cluster {
	t.Helper()
	c, problems := resolve(t, spec)
	if len(problems) > 0 {
		t.Fatal(problems)
	}
	return c
}

// expect compares values as they print.
func expect(t *testing.T, want string, got ...any) {
	t.Helper()
	if diff := cmp.Diff(want, strings.TrimSpace(fmt.Sprintln(got...))); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func worker(fields string) string {
	return "workers: [{name: p, nodes: [{name: w, address: 192.0.2.21, " + fields + "}]}]"
}

func TestDefaults(t *testing.T) {
	c := valid(t, "{}")
	expect(t, "prod flannel [10.244.0.0/16] [10.96.0.0/12] cluster.local", c.Name, c.CNI, c.PodSubnets, c.ServiceSubnets, c.DNSDomain)
	n := c.Nodes[0]
	expect(t, "controlplane full false v1.12.6", n.Role, n.Manage, n.Container, n.Talos)
}

func TestValuesAreNormalised(t *testing.T) {
	c := valid(t, `
talosVersion: 1.12.6
configContract: v1.12.6
talosEndpoints: ["[2001:DB8::1]", "[2001:db8:0::2]:50000", talos.example.com]
controlPlane:
  nodes:
    - {name: cp, address: "2001:DB8:0::11", initialAddress: "2001:db8::11", mac: 02-00-00-00-00-AB, uuid: 6F1C0A52-0000-4000-8000-00000000000A}`)
	n := c.Nodes[0]
	expect(t, "v1.12.6 v1.12.0 [2001:db8::1 [2001:db8::2]:50000 talos.example.com]", c.Talos, c.Contract, c.TalosEndpoints)
	expect(t, "2001:db8::11 false 02:00:00:00:00:ab 6f1c0a52-0000-4000-8000-00000000000a", n.Address, n.InitialAddress.IsValid(), n.MAC, n.UUID)

	for in, want := range map[string]string{
		"192.0.2.10":                   "https://192.0.2.10:6443",
		"k8s.example.com:8443":         "https://k8s.example.com:8443",
		"2001:db8::10":                 "https://[2001:db8::10]:6443",
		"https://[2001:db8::10]:6443/": "https://[2001:db8::10]:6443",
	} {
		expect(t, want, valid(t, fmt.Sprintf("clusterEndpoint: %q", in)).Endpoint)
	}
}

func TestNodesAreSortedByRoleThenName(t *testing.T) {
	c := valid(t, `
controlPlane: {nodes: [{name: z, address: 192.0.2.1}, {name: m, address: 192.0.2.2}, {name: x, address: 192.0.2.3}]}
workers:
  - {name: one, nodes: [{name: b, address: 192.0.2.4}]}
  - {name: burst, replicas: 3, machineTemplate: {}}
  - {name: two, nodes: [{name: a, address: 192.0.2.5}]}`)
	var names []string
	for _, n := range c.Nodes {
		names = append(names, n.Name+"/"+n.Pool)
	}
	expect(t, "[m/ x/ z/ a/two b/one] 3 [burst]", names, len(c.ControlPlanes()), c.CountedPools)
}

func TestNearestLayerWins(t *testing.T) {
	c := valid(t, `
install: {disk: /dev/sda}
image: {extensions: [siderolabs/b, siderolabs/a], secureBoot: true}
labels: {site: one, rack: a}
nameservers: [192.0.2.53]
certSANs: [outer.example.com]
patches: [{inline: cluster-late, late: true}, {inline: cluster}]
workers:
  - name: p
    talosVersion: v1.12.1
    install: {diskSelector: {serial: S1}}
    image: {kernelArgs: [quiet], platform: nocloud}
    labels: {rack: b}
    nameservers: [192.0.2.55, 192.0.2.54]
    patches: [{inline: pool}]
    nodes:
      - {name: inherits, address: 192.0.2.21}
      - name: overrides
        address: 192.0.2.22
        install: {disk: /dev/vda}
        image: {installer: registry.example.com/installer, secureBoot: false}
        labels: {}
        certSANs: []
        patches: [{inline: node-late, late: true}, {inline: node}]`)

	for i, want := range []string{
		`v1.12.6 "/dev/sda" false [siderolabs/b siderolabs/a] metal true map[rack:a site:one] [192.0.2.53] [outer.example.com] [cluster cluster-late]`,
		`v1.12.1 "" true [siderolabs/b siderolabs/a] nocloud true map[rack:b site:one] [192.0.2.55 192.0.2.54] [outer.example.com] [cluster pool cluster-late]`,
		`v1.12.1 "/dev/vda" false [] nocloud false map[] [192.0.2.55 192.0.2.54] [] [cluster pool node cluster-late node-late]`,
	} {
		n := c.Nodes[i]
		var patches []string
		for _, p := range n.Patches {
			patches = append(patches, p.Text)
		}
		s := n.Settings
		expect(t, want, n.Talos, fmt.Sprintf("%q", s.Disk), s.DiskSelector != nil, n.Image.Extensions, n.Image.Platform, n.Image.SecureBoot,
			s.Labels, s.Nameservers, s.CertSANs, patches)
	}
	expect(t, "registry.example.com/installer", c.Nodes[2].Image.Repository()+c.Nodes[2].Image.SchematicID)
}

func TestSchematicIDsMatchTheImageFactory(t *testing.T) {
	const plain = "376567988ad370138ad8b2698212367b8edcb69b5fd68c80be1f2ec7d603b4ba"
	for image, want := range map[string]string{
		`{}`:                            plain,
		`{extensions: [], overlay: {}}`: plain,
		`{schematicID: ` + strings.ToUpper(plain) + `}`:                                    plain,
		`{kernelArgs: [noapic, nolapic]}`:                                                  "9cba8e32753f91a16c1837ab8abf356af021706ef284aef07380780177d9a06c",
		`{extensions: [siderolabs/qemu-guest-agent]}`:                                      "ce4c980550dd2ab1b17bbf2b08801c7eb59418eafe8f279833297925d67c7515",
		`{overlay: {image: siderolabs/sbc-raspberrypi, name: rpi_generic}}`:                "ee21ef4a5ef808a9b7484cc0dda0f25075021691c8c09a276591eedb638ea1f9",
		`{schematic: {customization: {meta: [{key: 10, value: foo}]}}}`:                    "d308a2a5ee2277bed5fbaa104fcbc8d59122abfa737df987a95b4ca763459a7f",
		`{schematic: {customization: {secureboot: {includeWellKnownCertificates: true}}}}`: "fa8e05f142a851d3ee568eb0a8e5841eaf6b0ebc8df9a63df16ac5ed2c04f3e6",
		`{schematic: {customization: {diskImage: {sectorSize: 4096}}}}`:                    "92833e9ddd9bb9e11b2464fa5525429f01866306d52ebd882ee08d7918f6d1ea",
	} {
		expect(t, "factory.talos.dev/metal-installer/"+want, valid(t, "image: "+image).Nodes[0].Image.Repository())
	}
	expect(t, "factory.example.com:8443/nocloud-installer-secureboot/"+plain,
		valid(t, `image: {factory: "https://factory.example.com:8443/", platform: nocloud, secureBoot: true}`).Nodes[0].Image.Repository())
}

func TestEachMistakeIsOneProblemWithAFix(t *testing.T) {
	const (
		w   = "spec.workers[0].nodes[0]"
		vip = "controlPlane: {vip: 192.0.2.10}\n"
	)
	for name, tt := range map[string]struct{ spec, want string }{
		"no Talos version":      {`talosVersion: ""`, "error: spec.talosVersion: required"},
		"minor only":            {`talosVersion: "1.12"`, `error: spec.talosVersion: "1.12" has no patch number`},
		"unknown Talos":         {`talosVersion: v1.30.0`, "error: spec.talosVersion: this release of Lemnos does not know"},
		"unsupported pair":      {`kubernetesVersion: v1.37.0`, "error: spec.kubernetesVersion: Talos v1.12.6 does not support Kubernetes v1.37.0"},
		"node too old for pair": {"configContract: v1.10\n" + worker("talosVersion: v1.10.0"), "error: " + w + ".talosVersion: Talos v1.10.0 does not support"},
		"no contract":           {`configContract: ""`, "error: spec.configContract: required"},
		"contract too new":      {"talosVersion: v1.14.0\nconfigContract: v1.14", "error: spec.configContract: Lemnos cannot generate"},
		"contract after Talos":  {`talosVersion: v1.11.5`, "error: spec.talosVersion: Talos v1.11.5 is older than the config contract"},
		"setting too new":       {"{talosVersion: v1.7.0, configContract: v1.7, kubernetesVersion: v1.30.0, annotations: {a: b}}", "error: spec.controlPlane.nodes[0]: Talos v1.7.0 cannot set annotations"},
		"http endpoint":         {`clusterEndpoint: http://192.0.2.10:6443`, "error: spec.clusterEndpoint: the endpoint must be https"},
		"mistyped endpoint":     {`clusterEndpoint: https://192.0.2.300:6443`, "error: spec.clusterEndpoint: not a URL"},
		"endpoint on 443":       {`clusterEndpoint: https://k8s.example.com`, "warning: spec.clusterEndpoint: a URL without a port"},
		"overlapping subnets":   {`serviceSubnets: [10.244.4.0/24]`, "error: spec.serviceSubnets: the service subnet 10.244.4.0/24 overlaps"},
		"node in a subnet":      {`podSubnets: [192.0.2.0/24]`, "error: spec.controlPlane.nodes[0].address: 192.0.2.11 overlaps"},
		"host bits":             {`podSubnets: [10.244.0.1/16]`, "error: spec.podSubnets[0]: 10.244.0.1/16 is not the start"},
		"two IPv4 subnets":      {`podSubnets: [10.1.0.0/16, 10.2.0.0/16]`, "error: spec.podSubnets[1]: 10.2.0.0/16 is a second"},
		"unknown CNI":           {`cni: calico`, `error: spec.cni: unknown value "calico"`},
		"bad fingerprint":       {`caFingerprint: abc`, "error: spec.caFingerprint: not a fingerprint"},
		"no control plane":      {`controlPlane: {nodes: []}`, "error: spec.controlPlane.nodes: the cluster has no control plane"},
		"even control plane":    {`controlPlane: {nodes: [{}, {name: b, address: 192.0.2.12}]}`, "warning: spec.controlPlane.nodes: an even number"},
		"same short name":       {worker("}, {name: w.example.com, address: 192.0.2.22"), "warning: spec.workers[0].nodes[1].name: Talos shortens"},
		"duplicate name":        {`workers: [{name: p, nodes: [{name: cp, address: 192.0.2.21}]}]`, "error: " + w + ".name: duplicate node name cp"},
		"duplicate address":     {`workers: [{name: p, nodes: [{name: w, address: "::ffff:192.0.2.11"}]}]`, "error: " + w + ".address: duplicate address 192.0.2.11"},
		"duplicate MAC":         {worker("mac: 02:00:00:00:00:0a}, {name: x, address: 192.0.2.22, mac: 02:00:00:00:00:0A"), "error: spec.workers[0].nodes[1].mac: duplicate MAC"},
		"duplicate pool":        {`workers: [{name: p}, {name: p}]`, "error: spec.workers[1].name: duplicate pool name"},
		"initial address taken": {worker("initialAddress: 192.0.2.11"), "error: " + w + ".initialAddress: duplicate address"},
		"name as a path":        {`workers: [{name: p, nodes: [{name: ../w, address: 192.0.2.21}]}]`, "error: " + w + `.name: "../w" is not a valid name`},
		"VIP as node address":   {`controlPlane: {vip: 192.0.2.11}`, "error: spec.controlPlane.nodes[0].address: 192.0.2.11 is the VIP"},
		"VIP as first address":  {vip + worker("initialAddress: 192.0.2.10"), "error: " + w + ".initialAddress: 192.0.2.10 is the VIP"},
		"VIP as Talos endpoint": {vip + `talosEndpoints: ["192.0.2.10:50000"]`, "error: spec.talosEndpoints[0]: 192.0.2.10 is the VIP"},
		"VIP link on a worker":  {vip + worker("vipLink: eth0"), "error: " + w + ".vipLink: only control planes"},
		"nodes and replicas":    {`workers: [{name: p, replicas: 1, nodes: [{name: w, address: 192.0.2.21}]}]`, "error: spec.workers[0].replicas: a pool has either"},
		"disk and selector":     {`install: {disk: /dev/sda, diskSelector: {serial: S}}`, "error: spec.install: both disk and diskSelector"},
		"empty selector":        {`install: {diskSelector: {}}`, "error: spec.install.diskSelector: an empty selector"},
		"bad disk size":         {`install: {diskSelector: {size: big}}`, `error: spec.install.diskSelector.size: "big" is not a size`},
		"two images":            {`image: {extensions: [a/b], installer: example.com/i}`, "error: spec.image: the image is described in more than one way"},
		"installer with a tag":  {`image: {installer: "example.com/i:v1.12.6"}`, "error: spec.image.installer:"},
		"half an overlay":       {`image: {overlay: {name: rpi_generic}}`, "error: spec.image.overlay: an overlay needs both"},
		"bad label":             {`labels: {rack: a b}`, "error: spec.labels[rack]:"},
		"taint without effect":  {`taints: {gpu: "true"}`, "error: spec.taints[gpu]:"},
		"empty patch":           {`patches: [{late: true}]`, "error: spec.patches[0]: a patch has either"},
		"file outside a file":   {`patches: [{file: p.yaml}]`, "error: spec.patches[0].file: only a cluster file"},
		"link picked twice":     {`network: {interfaces: [{name: eth0, mac: "02:00:00:00:00:01"}]}`, "error: spec.network.interfaces[0]: a link is picked"},
		"no prefix length":      {worker("network: {interfaces: [{name: eth0, addresses: [192.0.2.21]}]}"), "error: " + w + ".network.interfaces[0].addresses[0]:"},
		"address not assigned":  {worker("network: {interfaces: [{name: eth0, addresses: [192.0.2.99/24]}]}"), "warning: " + w + ".address: 192.0.2.21 is not among"},
		"shared static address": {"network: {interfaces: [{name: eth0, dhcp: true, addresses: [192.0.2.99/24]}]}\n" + worker(""), "error: spec.network.interfaces: 192.0.2.99 is assigned to more"},
		"too many nodes":        {"workers: [{name: p, nodes: [" + strings.Repeat("{},", cluster.MaxNodes) + "]}]", "error: spec.workers: the cluster has more than"},
	} {
		t.Run(name, func(t *testing.T) {
			_, problems := resolve(t, tt.spec)
			if len(problems) != 1 || !strings.HasPrefix(problems[0].String(), tt.want) || problems[0].Fix == "" {
				t.Errorf("got:\n%v\nwant one problem that starts:\n%s", problems, tt.want)
			}
		})
	}
}
