package adopt_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/siderolabs/talos/pkg/machinery/config/configloader"
	"github.com/siderolabs/talos/pkg/machinery/config/machine"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/compiler/adopt"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/machineconfig"
)

func TestAGeneratedClusterNeedsNoPatch(t *testing.T) {
	for contract := 5; contract <= 12; contract++ {
		t.Run(fmt.Sprint(contract), func(t *testing.T) {
			m := newMaker(t, contract)
			p := reproduced(t, m.controlPlane(11), m.worker(21))
			contains(t, p.all, fmt.Sprintf("configContract: v1.%d", contract), "setHostname: false", "name: talos-abc-11")
			lacks(t, p.all, "patches")
			if p.Secrets.Fingerprint() != testSecrets().Fingerprint() || p.warnings != "" {
				t.Errorf("the secrets are %v, with the warnings %q", p.Secrets, p.warnings)
			}
		})
	}
}

func TestAnUpgradedClusterKeepsItsContract(t *testing.T) {
	m := newMaker(t, 7)
	m.talos = 12
	first, held := m.node(machine.TypeInit, 11), m.worker(22)
	held.System.Talos.Minor = 11
	p := imported(t, first, m.controlPlane(12), m.controlPlane(13), m.worker(21), held, m.worker(23))

	spec := p.Cluster.Spec
	got := []string{spec.ConfigContract, spec.TalosVersion, spec.Workers[0].TalosVersion, spec.Workers[0].Nodes[1].TalosVersion}
	if diff := cmp.Diff([]string{"v1.7", "v1.12.2", "", "v1.11.2"}, got); diff != "" {
		t.Error(diff)
	}
	contains(t, p.rendered[first.Address].Installer(), ":v1.12.2")
	contains(t, p.warnings, "type init")
	lacks(t, p.all, "patches")
}

func TestWhatNodesShareIsWrittenOnce(t *testing.T) {
	const (
		everywhere = "machine: {sysctls: {vm.swappiness: '1'}, nodeLabels: {site: a}, network: {nameservers: [192.0.2.53]}}\ncluster: {network: {cni: {name: none}}}"
		apiServer  = "cluster: {allowSchedulingOnControlPlanes: true, apiServer: {certSANs: [k8s.example], admissionControl: [{name: PodSecurity, configuration: {exemptions: {namespaces: [rook]}}}]}}"
		mount      = "machine: {kubelet: {extraMounts: [{destination: /var/%[1]s, type: bind, source: /var/%[1]s, options: [bind]}]}}"
		link       = "machine: {network: {hostname: %s, interfaces: [{interface: eth0, addresses: [192.0.2.%d/24], routes: [{network: 0.0.0.0/0, gateway: 192.0.2.1}]%s}]}}"
	)
	m := newMaker(t, 11)
	var nodes []adopt.Node
	for i := range 3 {
		nodes = append(nodes,
			m.controlPlane(11+i, everywhere, apiServer, fmt.Sprintf(link, fmt.Sprint("cp", i), 11+i, ", vip: {ip: 192.0.2.10}")),
			m.worker(21+i, everywhere, fmt.Sprintf(mount, "data"), fmt.Sprintf(link, fmt.Sprint("w", i), 21+i, "")))
	}
	nodes[5] = m.worker(23, everywhere, fmt.Sprintf(mount, "data"), fmt.Sprintf(mount, "gpu"), fmt.Sprintf(link, "w2", 23, ""), "machine: {install: {disk: /dev/vda}}")
	p := reproduced(t, nodes...)

	for _, once := range []string{"vm.swappiness", "site: a", "192.0.2.53", "cni: none", "allowScheduling: true", "k8s.example", "rook", "source: /var/data", "/dev/sda", "vip: 192.0.2.10"} {
		if n := strings.Count(p.all, once); n != 1 {
			t.Errorf("%q is there %d times:\n%s", once, n, p.all)
		}
	}
	contains(t, p.all, "-- patches/all.yaml --\nmachine:\n  sysctls:", "-- patches/workers.yaml --\nmachine:\n  kubelet:", "gateway: 192.0.2.1")
	lacks(t, p.all, "setHostname", "hostname:", "interface:", "enforce-version")
	if own := p.Cluster.Spec.Workers[0].Nodes[2]; own.Install.Disk != "/dev/vda" || len(own.Patches) != 1 || !strings.Contains(own.Patches[0].Inline, "/var/gpu") {
		t.Errorf("the odd worker is %+v", own)
	}
}

func TestUnusualConfigsAreReproduced(t *testing.T) {
	const (
		rule     = "apiVersion: v1alpha1\nkind: NetworkRuleConfig\nname: %s\nportSelector: {ports: [80], protocol: tcp}\ningress: [{subnet: 192.0.2.0/24}]"
		noName   = "apiVersion: v1alpha1\nkind: HostnameConfig\n$patch: delete"
		hostname = "apiVersion: v1alpha1\nkind: HostnameConfig\nhostname: "
	)
	for name, c := range map[string]struct {
		contract int
		patches  []string
		want     string
	}{
		"a default that was removed": {11, []string{`[{op: remove, path: /cluster/apiServer/admissionControl}, {op: remove, path: /machine/nodeLabels}]`}, "$patch: delete"},
		"a label that was removed":   {12, []string{"machine: {nodeLabels: {$patch: delete}}"}, "load-balancers:\n"},
		"a list that was replaced":   {11, []string{`[{op: replace, path: /cluster/apiServer/certSANs, value: [a.example]}]`}, "- $patch: replace"},
		"another audit policy":       {11, []string{`cluster: {apiServer: {auditPolicy: {apiVersion: audit.k8s.io/v1, kind: Policy, rules: [{level: None}]}}}`}, "level: None"},
		"a link that is listed twice": {11, []string{
			`[{op: add, path: /machine/network/interfaces, value: [{interface: eth0, dhcp: true}, {interface: eth0, mtu: 1400}]}]`,
		}, "op: add"},
		"a VIP on a selected link":    {11, []string{`machine: {network: {interfaces: [{deviceSelector: {driver: igb}, dhcp: true, vip: {ip: 192.0.2.10}}]}}`}, "vip: 192.0.2.10"},
		"a VIP on the physical link":  {11, []string{`machine: {network: {interfaces: [{deviceSelector: {physical: true}, dhcp: true, vip: {ip: 192.0.2.10}}]}}`}, "vip: 192.0.2.10\n    nodes:"},
		"keys that read as numbers":   {11, []string{`machine: {sysfs: {"010": a, "no": b, "true": c}}`}, `"010": a`},
		"text that reads as a number": {11, []string{`machine: {sysctls: {a: "010", b: "yes", c: "1e3"}, nodeLabels: {d: "1.10"}, udev: {rules: ["x\n  y {{ $z }}\n"]}}`}, `"010"`},
		"other subnets":               {11, []string{`cluster: {network: {dnsDomain: k8s.example, podSubnets: [10.0.0.0/16], serviceSubnets: [10.244.0.0/24]}}`}, "dnsDomain: k8s.example"},
		"a custom CNI":                {11, []string{`cluster: {network: {cni: {name: custom, urls: ["https://cni.example/a.yaml"]}}}`}, "name: custom"},
		"an image from a mirror":      {12, []string{`machine: {kubelet: {image: "mirror.example/kubelet:v1.34.3-slim"}}`}, "mirror.example"},
		"a hostname in capitals":      {11, []string{`machine: {network: {hostname: Big_One}}`}, "name: big-one"},
		"the older hostname field":    {12, []string{noName, `machine: {network: {hostname: one}}`}, "name: one"},
		"a hostname after the rest":   {12, []string{noName, fmt.Sprintf(rule, "a"), hostname + "one"}, "name: one"},
		"documents on an old base":    {11, []string{`[{op: remove, path: /machine/features/stableHostname}]`, hostname + "one"}, "name: one"},
		"link documents": {12, []string{
			"apiVersion: v1alpha1\nkind: LinkConfig\nname: eth0\naddresses: [{address: 192.0.2.11/24}]\nroutes: [{gateway: 192.0.2.1}]",
			fmt.Sprintf(rule, "a"), "apiVersion: v1alpha1\nkind: Layer2VIPConfig\nname: 192.0.2.10\nlink: eth0",
		}, "- name: eth0"},
	} {
		t.Run(name, func(t *testing.T) {
			contains(t, reproduced(t, newMaker(t, c.contract).controlPlane(11, c.patches...)).plain, c.want)
		})
	}
}

func TestNodesFromDifferentReleasesShareAContract(t *testing.T) {
	old, recent := newMaker(t, 6), newMaker(t, 12)
	old.talos = 12
	p := reproduced(t, recent.controlPlane(11), recent.controlPlane(12), recent.controlPlane(13), edited(t, old.worker(21), ":v1.6.2", ":v1.12.2"))
	contains(t, p.all, "configContract: v1.12")
}

func TestDocumentsKeepTheirOrder(t *testing.T) {
	m := newMaker(t, 12)
	m.talos = 13
	const tail = "---\napiVersion: v1alpha1\nkind: TCPProbeConfig\nname: %s\nendpoint: probe.example:80\n---\napiVersion: v1alpha1\nkind: KubeSpanConfig\nenabled: true\n"
	node := func(host int, probe string) adopt.Node {
		return edited(t, edited(t, m.controlPlane(host), ":v1.12.2", ":v1.13.2"), "", fmt.Sprintf(tail, probe))
	}
	p := reproduced(t, node(11, "a"), node(12, "b"), node(13, "c"))
	contains(t, p.plain, "late: true")
	contains(t, p.warnings, "KubeSpanConfig is from Talos")
	if n := strings.Count(p.all, "KubeSpanConfig"); n != 1 {
		t.Errorf("the shared document is there %d times", n)
	}
}

func TestSecretsStayOutOfPlainFiles(t *testing.T) {
	for contract, documents := range map[int]string{
		11: "machine: {registries: {config: {r.example: {auth: {username: me, password: s3cr1}}}}}",
		12: "apiVersion: v1alpha1\nkind: RegistryAuthConfig\nname: r.example\nusername: me\npassword: s3cr1",
	} {
		m := newMaker(t, contract)
		patches := []string{documents, `
machine:
  sysctls: {vm.swappiness: "1"}
  nodeAnnotations: {example.com/token: s3cr2}
  env: {PROXY: s3cr3}
  install: {extraKernelArgs: [quiet, "siderolink.api=https://link.example?jointoken=s3cr4s3cr4", splash], grubUseUKICmdline: false}
  registries: {mirrors: {docker.io: {endpoints: ["https://me:s3cr5@mirror.example"]}}}
  files: [{path: /var/a, op: create, permissions: 0o600, content: s3cr6}]
cluster:
  extraManifests: ["https://a.example/x?sv=1&sig=s3cr9s3cr9", "https://b.example/x?X-Goog-Signature=s3cr0s3cr0"]
  inlineManifests: [{name: a, contents: s3cr7}]`,
			"apiVersion: v1alpha1\nkind: ExtensionServiceConfig\nname: tailscale\nenvironment: [TS_AUTHKEY=s3cr8]",
			"apiVersion: v1alpha1\nkind: WatchdogTimerConfig\ndevice: /dev/watchdog0",
		}
		p := reproduced(t, m.controlPlane(11, patches...), m.worker(21, patches...))
		lacks(t, p.plain+p.warnings, append(testSecrets().Values(), "s3cr")...)
		contains(t, p.plain, "vm.swappiness", "quiet", "splash", "watchdog0", "patches/all.secret.yaml")
	}
}

func TestHandWrittenConfigsAreEquivalent(t *testing.T) {
	n := newMaker(t, 11).controlPlane(11, `
machine: {time: {bootTimeout: 2m}, network: {interfaces: [{interface: eth0, dhcp: true}]}}
cluster: {proxy: {disabled: true}}`)
	n = edited(t, edited(t, edited(t, n, "2m0s", "120s"), "dhcp: true", "dhcp: true\n              mtu: 0"), "kube-proxy:v1.34.3", "kube-proxy:v1.30.0")
	if p := imported(t, n); !machineconfig.Equivalent(n.Config, p.rendered[n.Address]) {
		t.Errorf("it differs in %v", machineconfig.Diff(n.Config, p.rendered[n.Address]))
	}
}

func TestTextThatBeginsWithWhiteSpaceSurvives(t *testing.T) {
	for _, content := range []string{"  a\nb\n", "\na\n\n b\n\n", "    a\n    b"} {
		files := fmt.Sprintf("    files: [{path: /var/a, op: create, permissions: 0o644, content: %q}]\n    features:", content)
		n := edited(t, newMaker(t, 11).controlPlane(11), "    features:", files)
		config, err := configloader.NewFromBytes(reproduced(t, n).rendered[n.Address].Bytes())
		check(t, err)
		if got := config.RawV1Alpha1().MachineConfig.MachineFiles[0].FileContent; got != content {
			t.Errorf("Talos reads %q, want %q", got, content)
		}
	}
}

func TestImages(t *testing.T) {
	id := func(s v1alpha1.Schematic) string { return cluster.SchematicID(&s) }
	var tools, board v1alpha1.Schematic
	tools.Customization.SystemExtensions.OfficialExtensions = []string{"siderolabs/zfs", "siderolabs/drbd", "siderolabs/iscsi-tools"}
	board.Overlay, board.Customization.ExtraKernelArgs = &v1alpha1.Overlay{Image: "siderolabs/sbc-raspberrypi", Name: "rpi_generic"}, []string{"quiet"}
	const boardText = "overlay: {image: siderolabs/sbc-raspberrypi, name: rpi_generic}\ncustomization: {extraKernelArgs: [quiet]}"
	unknown, factory := strings.Repeat("a", 64), "factory.talos.dev/metal-installer/"+plainSchematic

	for name, c := range map[string]struct {
		installer string
		system    facts.System
		schematic string
		want      *v1alpha1.Image
	}{
		"extensions in any order": {factory, facts.System{Schematic: id(tools), Extensions: []string{"drbd", "iscsi-tools", "zfs"}}, "",
			&v1alpha1.Image{Extensions: tools.Customization.SystemExtensions.OfficialExtensions}},
		"a schematic that the image carries": {factory, facts.System{Schematic: id(board)}, boardText, &v1alpha1.Image{Overlay: board.Overlay, KernelArgs: []string{"quiet"}}},
		"one that it does not": {"ghcr.io/siderolabs/installer", facts.System{Schematic: unknown, Platform: "nocloud", SecureBoot: true}, "",
			&v1alpha1.Image{SchematicID: unknown, Platform: "nocloud", SecureBoot: new(true)}},
		"a private factory":     {"images.example:5000/installer/" + unknown, facts.System{Schematic: unknown}, "", &v1alpha1.Image{SchematicID: unknown, Factory: "images.example:5000"}},
		"a custom installer":    {"images.example/talos", facts.System{Extensions: []string{"zfs"}}, "", &v1alpha1.Image{Installer: "images.example/talos"}},
		"one that never ran":    {"factory.talos.dev/installer/" + unknown, facts.System{}, "", nil},
		"the stock installer":   {"ghcr.io/siderolabs/installer", facts.System{}, "", &v1alpha1.Image{Installer: "ghcr.io/siderolabs/installer"}},
		"the stock, long since": {"ghcr.io/siderolabs/installer", facts.System{Schematic: plainSchematic}, "", nil},
	} {
		n := edited(t, newMaker(t, 12).controlPlane(11), factory, c.installer)
		c.system.Talos = n.System.Talos
		n.System, n.Schematic = c.system, c.schematic
		if diff := cmp.Diff(c.want, imported(t, n).Cluster.Spec.Image); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestMachinesThatInstallNothing(t *testing.T) {
	const noInstall = "machine: {install: {$patch: delete}}"
	container, cloud := newMaker(t, 12).controlPlane(11, noInstall), newMaker(t, 12).worker(21, noInstall)
	container.System.Platform, cloud.System.Platform = "container", "aws"
	contains(t, reproduced(t, container, cloud).plain, "runtime: container", "platform: aws")
}

// Cluster API writes an install section without a disk.
func TestCloudMachinesNeedNoInstallDisk(t *testing.T) {
	for _, image := range []string{"", "image: {$patch: delete}", "image: ghcr.io/siderolabs/installer:v1.11.0"} {
		n := newMaker(t, 11).controlPlane(11, "machine: {install: {disk: {$patch: delete}, "+image+"}}")
		n.System.Platform, n.System.Schematic = "aws", ""
		p := imported(t, n)
		contains(t, p.plain, "platform: aws")
		if !machineconfig.Equivalent(n.Config, p.rendered[n.Address]) {
			t.Errorf("with %q it differs in %v", image, machineconfig.Diff(n.Config, p.rendered[n.Address]))
		}
	}
}

func TestAnInstallDiskThatIsNotTheSystemsIsNamed(t *testing.T) {
	n := newMaker(t, 12).controlPlane(11)
	n.SystemDisk, n.Disks = "/dev/vda", []machineconfig.Disk{{Path: "/dev/vda"}, {Path: "/dev/sda"}}
	contains(t, reproduced(t, n).warnings, "Talos is on /dev/vda, but the config's install disk is /dev/sda")
}

func TestRefusals(t *testing.T) {
	m, other := newMaker(t, 12), newMaker(t, 12)
	other.secrets = newSecrets()
	cp := func(old, replacement string) adopt.Node { return edited(t, m.controlPlane(11), old, replacement) }
	staged := m.controlPlane(11)
	staged.Saved = m.controlPlane(11, "machine: {env: {A: s3cr}}").Config
	ca := "{crt: " + strings.Fields(strings.SplitN(string(staged.Config.Bytes()), "crt: ", 2)[1])[0] + "}"
	ancient := m.controlPlane(11)
	ancient.System.Talos.Minor = 4

	for want, nodes := range map[string][]adopt.Node{
		"no control plane's config":                       {m.worker(21)},
		"differ from those of talos-abc-11 in cluster.ca": {m.controlPlane(11), other.worker(21)},
		"differ from those of talos-abc-11 in machine.to": {m.controlPlane(11), m.worker(21, "machine: {token: s3crab.0123456789abcdef}")},
		"does not hold all of the cluster's secrets":      {cp(testSecrets().Machinery().Cluster.Secret, `""`)},
		"rotation is in progress":                         {m.controlPlane(11), m.worker(21, "machine: {acceptedCAs: ["+ca+"]}")},
		"in a KubeClusterConfig":                          {cp("", "---\napiVersion: v1alpha1\nkind: KubeClusterConfig\n")},
		"cannot read: cluster.apiServer.extraArgs.issuer": {cp("    apiServer:\n", "    apiServer:\n        extraArgs: {a: b, issuer: [s3cr, x]}\n")},
		"cannot read: HostnameConfig: novelty":            {cp("auto: stable", "auto: stable\nnovelty: s3cr")},
		"sets type twice":                                 {cp("    type: controlplane\n", "    type: controlplane\n    type: controlplane\n")},
		"the type join":                                   {m.controlPlane(11), edited(t, m.worker(21), "type: worker", "type: join")},
		"staged or being tried":                           {staged},
		"v1.33.4 (kubelet on talos-abc-21), v1.34.3":      {m.controlPlane(11), edited(t, m.worker(21), "kubelet:v1.34.3", "kubelet:v1.33.4")},
		"machine.kubelet.image names no Kubernetes":       {m.controlPlane(11, "machine: {kubelet: {image: {$patch: delete}}}")},
		"does not know Talos v1.4":                        {ancient},
		"may not change cluster.clusterName":              {m.controlPlane(11), m.worker(21, "cluster: {clusterName: other}")},
	} {
		if draft, _, err := adopt.Import(nodes, adopt.Options{}); err == nil || draft != nil {
			t.Errorf("no refusal for %q", want)
		} else {
			contains(t, err.Error(), want)
			lacks(t, err.Error(), append(testSecrets().Values(), "s3cr")...)
		}
	}
}
