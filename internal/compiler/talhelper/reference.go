package talhelper

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/siderolabs/talos/pkg/machinery/config"
	"github.com/siderolabs/talos/pkg/machinery/config/generate"
	"github.com/siderolabs/talos/pkg/machinery/config/machine"
	talos "github.com/siderolabs/talos/pkg/machinery/config/types/v1alpha1"
	"github.com/siderolabs/talos/pkg/machinery/constants"
	"go.yaml.in/yaml/v4"

	"lemnos.dev/lemnos/internal/engine/machineconfig"
)

// generate works out the config that talhelper gives a node. It shares nothing
// with the renderer, so that each is a check on the other.
func (im *importer) generate(n *node) {
	base, err := im.base(n)
	if err != nil {
		im.Add(im.at(n.tree).errorf("cannot generate the node's config: %s", im.describe(err)))
		return
	}
	doc := base.RawV1Alpha1()
	im.setNetwork(n, doc.MachineConfig.MachineNetwork)
	im.setMachine(n, doc.MachineConfig)
	if !im.setMetadata(n, doc) {
		return
	}
	for _, manifest := range items(get(im.root, "inlineManifests")) {
		doc.ClusterConfig.ClusterInlineManifests = append(doc.ClusterConfig.ClusterInlineManifests,
			talos.ClusterInlineManifest{InlineManifestName: value(get(manifest, "name")), InlineManifestContents: value(get(manifest, "contents"))})
	}

	b := &build{known: base}
	for _, group := range n.documents {
		if err := b.apply(encode(group.docs...)); err != nil {
			im.Add(im.at(group.from).errorf("Talos refuses this setting: %s", im.describe(err)))
			return
		}
	}
	if !im.applyStage(n, b, n.patches) || !im.applyStage(n, b, im.patches) || !im.applyStage(n, b, n.manifests) {
		return
	}
	data, err := b.bytes()
	if err == nil {
		n.want, err = machineconfig.Parse(data)
	}
	if err != nil {
		im.Add(im.at(n.tree).errorf("cannot generate the node's config: %s", im.describe(err)))
	}
}

func (im *importer) base(n *node) (config.Provider, error) {
	c, bundle := &im.config, im.secrets.Machinery()
	options := []generate.Option{
		generate.WithVersionContract(im.contract),
		generate.WithSecretsBundle(bundle),
		generate.WithInstallImage(n.installer),
		generate.WithInstallDisk(n.Disk),
		generate.WithDNSDomain(cmp.Or(c.Domain, constants.DefaultDNSDomain)),
		generate.WithClusterCNIConfig(c.CNI),
		generate.WithAllowSchedulingOnControlPlanes(c.ScheduleOnMasters || c.ScheduleOnControlPlanes),
		generate.WithHostDNSForwardKubeDNSToHost(im.Container),
	}
	in, err := generate.NewInput(c.ClusterName, c.Endpoint, strings.TrimPrefix(c.KubernetesVersion, "v"), options...)
	if err != nil {
		return nil, err
	}
	// talhelper's defaults are IPv4 even behind an IPv6 endpoint.
	in.PodNet, in.ServiceNet = orDefault(c.PodNets, constants.DefaultIPv4PodNet), orDefault(c.ServiceNets, constants.DefaultIPv4ServiceNet)
	in.AdditionalSubjectAltNames = c.APIServerSANs
	for _, name := range im.machineSANs(n) {
		in.AdditionalMachineCertSANs = append(in.AdditionalMachineCertSANs, name.Value)
	}
	if !n.ControlPlane {
		return in.Config(machine.TypeWorker)
	}
	base, err := in.Config(machine.TypeControlPlane)
	if err == nil {
		base.RawV1Alpha1().ClusterConfig.ClusterAESCBCEncryptionSecret = bundle.Secrets.AESCBCEncryptionSecret
	}
	return base, err
}

func orDefault(values []string, fallback string) []string {
	if len(values) == 0 {
		return []string{fallback}
	}
	return values
}

func (im *importer) machineSANs(n *node) []*yaml.Node {
	return slices.Concat(items(get(im.root, "additionalMachineCertSans")), items(n.get("certSANs")))
}

//nolint:staticcheck // talhelper writes the older fields.
func (im *importer) setNetwork(n *node, network *talos.NetworkConfig) {
	if !im.linkDocuments {
		network.NetworkInterfaces = n.Settings.Interfaces
	}
	if im.contract.MultidocNetworkConfigSupported() {
		return
	}
	network.NameServers = n.Settings.Nameservers
	if !n.IgnoreHostname {
		network.NetworkHostname = n.Hostname
	}
	if n.Settings.NoSearchDomain {
		network.NetworkDisableSearchDomain = new(true)
	}
}

//nolint:staticcheck // talhelper writes the older fields.
func (im *importer) setMachine(n *node, m *talos.MachineConfig) {
	s := &n.Settings
	m.MachineInstall.InstallDiskSelector = n.DiskSelector
	m.MachineDisks, m.MachineNodeTaints = s.Disks, s.Taints
	if len(s.Modules) > 0 {
		m.MachineKernel = &talos.KernelConfig{KernelModules: s.Modules}
	}
	for i, entry := range items(n.get("machineFiles")) {
		f := s.Files[i].File
		f.FileContent = value(get(entry, "content"))
		m.MachineFiles = append(m.MachineFiles, &f)
	}
	for _, argument := range items(im.installArguments(n)) {
		m.MachineInstall.InstallExtraKernelArgs = append(m.MachineInstall.InstallExtraKernelArgs, argument.Value)
	}
}

// installArguments returns the schematic's kernel arguments if talhelper copies
// them to the installer, which it does unless the node boots a UKI.
func (im *importer) installArguments(n *node) *yaml.Node {
	if n.Settings.Machine.UKI || im.contract.GrubUseUKICmdlineDefault() {
		return nil
	}
	return n.get("schematic.customization.extraKernelArgs")
}

func isTemplate(s string) bool { return strings.Contains(s, "{{") }

// setMetadata sets labels and annotations, which replace those of the base.
func (im *importer) setMetadata(n *node, doc *talos.Config) bool {
	fields := []struct {
		name string
		from map[string]string
		to   *map[string]string
	}{
		{"nodeLabels", n.Settings.Labels, &doc.MachineConfig.MachineNodeLabels},
		{"nodeAnnotations", n.Settings.Annotations, &doc.MachineConfig.MachineNodeAnnotations},
	}
	for _, f := range fields {
		if f.from != nil {
			*f.to = maps.Clone(f.from)
			maps.DeleteFunc(*f.to, func(_, v string) bool { return isTemplate(v) })
		}
	}
	before, ok := copyOf(doc), true
	for _, f := range fields {
		for pair := range slices.Chunk(items(n.get(f.name)), 2) {
			if ok && isTemplate(pair[1].Value) {
				n.seen[labelStage] = before
				(*f.to)[pair[0].Value], ok = im.execute(pair[1].Value, before, im.textStart(pair[1]))
			}
		}
	}
	return ok
}

func (im *importer) applyStage(n *node, b *build, patches []*patch) bool {
	before := b.known.RawV1Alpha1()
	for _, p := range patches {
		if p.isTemplate() && n.seen[p.stage] == nil {
			n.seen[p.stage] = copyOf(before)
		}
		source, ok := im.expand(p, n.seen[p.stage])
		if !ok {
			return false
		}
		n.applied[p] = source
		if err := b.apply(source); err != nil {
			im.Add(im.refused(p, n, err)...)
			return false
		}
		if b.narrowed {
			b.narrowed = false
			im.Add(im.at(p.entry).warnf("talhelper refuses a JSON 6902 patch on a config of several documents; Lemnos applies it to the v1alpha1 document"))
		}
	}
	return true
}
