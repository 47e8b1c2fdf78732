package render

import (
	"maps"
	"net/url"
	"slices"

	documents "github.com/siderolabs/talos/pkg/machinery/config/config"
	"github.com/siderolabs/talos/pkg/machinery/config/types/cri"
	"github.com/siderolabs/talos/pkg/machinery/config/types/meta"
	"github.com/siderolabs/talos/pkg/machinery/config/types/network"
	talos "github.com/siderolabs/talos/pkg/machinery/config/types/v1alpha1"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/engine/cluster"
)

// piece is what one setting amounts to, as a patch.
type piece struct {
	// setting is its path within a layer of machine settings.
	setting diag.Path
	docs    []documents.Document
}

func (p piece) mergeInto(d *draft) error {
	for _, doc := range p.docs {
		// A link can be named by two pieces, and an alias does not merge.
		if _, alias := doc.(*network.LinkAliasConfigV1Alpha1); alias && d.find(idOf(doc)) >= 0 {
			continue
		}
		if err := d.merge(doc); err != nil {
			return err
		}
	}
	return nil
}

func machinePatch(m talos.MachineConfig) []documents.Document {
	return []documents.Document{&talos.Config{MachineConfig: &m}}
}

// shorthand returns a node's settings in the form for the contract. Each call
// makes new documents.
func (r *Renderer) shorthand(n *cluster.Node) []piece {
	var pieces []piece
	add := func(setting diag.Path, docs []documents.Document) { pieces = append(pieces, piece{setting, docs}) }
	s := &n.Settings

	if s.Disk != "" || s.DiskSelector != nil {
		add("install", machinePatch(talos.MachineConfig{MachineInstall: &talos.InstallConfig{InstallDisk: s.Disk, InstallDiskSelector: diskSelector(s.DiskSelector)}}))
	}
	if len(s.Labels) > 0 {
		add("labels", machinePatch(talos.MachineConfig{MachineNodeLabels: maps.Clone(s.Labels)}))
	}
	if len(s.Annotations) > 0 {
		add("annotations", machinePatch(talos.MachineConfig{MachineNodeAnnotations: maps.Clone(s.Annotations)}))
	}
	if len(s.Taints) > 0 {
		add("taints", machinePatch(talos.MachineConfig{MachineNodeTaints: maps.Clone(s.Taints)}))
	}
	if len(s.CertSANs) > 0 {
		add("certSANs", machinePatch(talos.MachineConfig{MachineCertSANs: slices.Clone(s.CertSANs)}))
	}
	if len(s.Nameservers) > 0 {
		add("nameservers", r.resolvers(s))
	}
	for i := range s.Interfaces {
		if setting := diag.Path("network.interfaces").Index(i); r.contract.HasLinkDocuments() {
			add(setting, linkDocuments(&s.Interfaces[i]))
		} else {
			add(setting, machinePatch(talos.MachineConfig{MachineNetwork: &talos.NetworkConfig{NetworkInterfaces: r.linkDevices(&s.Interfaces[i])}}))
		}
	}
	for _, registry := range slices.Sorted(maps.Keys(s.Mirrors)) {
		add(diag.Path("registryMirrors").Key(registry), r.mirror(registry, s.Mirrors[registry]))
	}
	return pieces
}

func diskSelector(in *v1alpha1.DiskSelector) *talos.InstallDiskSelector {
	if in == nil {
		return nil
	}
	size, _ := cluster.ParseDiskSize(in.Size) // Resolve has reported a bad one.
	return &talos.InstallDiskSelector{
		Size: size, Model: in.Model, Serial: in.Serial, Modalias: in.Modalias, UUID: in.UUID, WWID: in.WWID,
		Type: talos.InstallDiskType(in.Type), BusPath: in.BusPath,
	}
}

func (r *Renderer) resolvers(s *cluster.Settings) []documents.Document {
	if !r.contract.HasLinkDocuments() {
		return machinePatch(talos.MachineConfig{MachineNetwork: &talos.NetworkConfig{NameServers: texts(s.Nameservers)}})
	}
	doc := network.NewResolverConfigV1Alpha1()
	for _, server := range s.Nameservers {
		doc.ResolverNameservers = append(doc.ResolverNameservers, network.NameserverConfig{Address: network.Addr{Addr: server}})
	}
	return []documents.Document{doc}
}

func (r *Renderer) mirror(registry string, in v1alpha1.RegistryMirror) []documents.Document {
	if !r.contract.HasLinkDocuments() {
		var m talos.MachineConfig
		m.MachineRegistries.RegistryMirrors = map[string]*talos.RegistryMirrorConfig{registry: {
			MirrorEndpoints: slices.Clone(in.Endpoints), MirrorOverridePath: flag(in.OverridePath), MirrorSkipFallback: flag(in.SkipFallback),
		}}
		return machinePatch(m)
	}
	doc := cri.NewRegistryMirrorConfigV1Alpha1(registry)
	doc.RegistrySkipFallback = flag(in.SkipFallback)
	for _, endpoint := range in.Endpoints {
		u, _ := url.Parse(endpoint) // Resolve keeps no mirror with a bad one.
		doc.RegistryEndpoints = append(doc.RegistryEndpoints, cri.RegistryEndpoint{EndpointURL: meta.URL{URL: u}, EndpointOverridePath: flag(in.OverridePath)})
	}
	return []documents.Document{doc}
}

// flag returns a switch that is left out of a config unless it is on.
func flag(on bool) *bool {
	if on {
		return &on
	}
	return nil
}
