package adopt

import (
	"maps"
	"slices"

	"github.com/siderolabs/talos/pkg/machinery/config/types/cri"
	"github.com/siderolabs/talos/pkg/machinery/config/types/network"
	talos "github.com/siderolabs/talos/pkg/machinery/config/types/v1alpha1"
	"github.com/siderolabs/talos/pkg/machinery/constants"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/yamldoc"
)

// What is proposed here may be wrong or lose detail: the solver keeps only
// what renders the same.

func deref[T any](p *T) (value T) {
	if p != nil {
		value = *p
	}
	return value
}

func setSubnets(spec *v1alpha1.TalosClusterSpec, c *talos.ClusterConfig) {
	net := deref(c.ClusterNetwork)
	if len(net.PodSubnet) > 0 && !slices.Equal(net.PodSubnet, []string{constants.DefaultIPv4PodNet}) {
		spec.PodSubnets = net.PodSubnet
	}
	if len(net.ServiceSubnet) > 0 && !slices.Equal(net.ServiceSubnet, []string{constants.DefaultIPv4ServiceNet}) {
		spec.ServiceSubnets = net.ServiceSubnet
	}
}

// clusterShorthand proposes the cluster's own fields, from a control plane's config.
func clusterShorthand(c *talos.ClusterConfig) (proposals []func(*v1alpha1.TalosClusterSpec)) {
	propose := func(worthwhile bool, set func(*v1alpha1.TalosClusterSpec)) {
		if worthwhile {
			proposals = append(proposals, set)
		}
	}
	net, sans := deref(c.ClusterNetwork), deref(c.APIServerConfig).CertSANs
	propose(net.DNSDomain != constants.DefaultDNSDomain, func(s *v1alpha1.TalosClusterSpec) { s.DNSDomain = net.DNSDomain })
	propose(deref(net.CNI).CNIName == constants.NoneCNI, func(s *v1alpha1.TalosClusterSpec) { s.CNI = v1alpha1.CNINone })
	// Under older contracts the first is the endpoint, which Talos adds by itself.
	propose(len(sans) > 0, func(s *v1alpha1.TalosClusterSpec) { s.APIServerCertSANs = sans })
	propose(len(sans) > 1, func(s *v1alpha1.TalosClusterSpec) { s.APIServerCertSANs = sans[1:] })
	propose(deref(c.AllowSchedulingOnControlPlanes), func(s *v1alpha1.TalosClusterSpec) { s.ControlPlane.AllowScheduling = true })
	return proposals
}

// shorthand proposes a node's settings, in the order in which they are rendered.
func (n *node) shorthand() (proposals []func(*v1alpha1.MachineSettings)) {
	propose := func(size int, set func(*v1alpha1.MachineSettings)) {
		if size > 0 {
			proposals = append(proposals, set)
		}
	}
	m := n.main().MachineConfig
	labels := maps.Clone(m.MachineNodeLabels)
	if n.ControlPlane && labels[constants.LabelExcludeFromExternalLB] == "" {
		// Newer contracts have it in their base.
		delete(labels, constants.LabelExcludeFromExternalLB)
	}
	servers, links, mirrors := n.nameservers(), n.links(), n.mirrors()

	if install := n.install(); install != nil {
		propose(1, func(s *v1alpha1.MachineSettings) { s.Install = install })
	}
	propose(len(labels), func(s *v1alpha1.MachineSettings) { s.Labels = labels })
	propose(len(m.MachineNodeLabels)-len(labels), func(s *v1alpha1.MachineSettings) { s.Labels = m.MachineNodeLabels })
	propose(len(m.MachineNodeAnnotations), func(s *v1alpha1.MachineSettings) { s.Annotations = m.MachineNodeAnnotations })
	propose(len(m.MachineNodeTaints), func(s *v1alpha1.MachineSettings) { s.Taints = m.MachineNodeTaints })
	propose(len(m.MachineCertSANs), func(s *v1alpha1.MachineSettings) { s.CertSANs = m.MachineCertSANs })
	propose(len(servers), func(s *v1alpha1.MachineSettings) { s.Nameservers = servers })
	propose(len(links), func(s *v1alpha1.MachineSettings) { s.Network = &v1alpha1.Network{Interfaces: links} })
	propose(len(mirrors), func(s *v1alpha1.MachineSettings) { s.RegistryMirrors = mirrors })
	return proposals
}

func (n *node) install() *v1alpha1.Install {
	install := deref(n.main().MachineConfig.MachineInstall)
	in := install.InstallDiskSelector
	switch {
	case in == nil && install.InstallDisk == "":
		return nil
	case in == nil:
		return &v1alpha1.Install{Disk: install.InstallDisk}
	}
	return &v1alpha1.Install{DiskSelector: &v1alpha1.DiskSelector{
		Size:  yamldoc.Text(at(n.goal.main, "machine", "install", "diskSelector"), "size"),
		Model: in.Model, Serial: in.Serial, WWID: in.WWID, UUID: in.UUID, Modalias: in.Modalias, BusPath: in.BusPath, Type: string(in.Type),
	}}
}

func (n *node) nameservers() []string {
	servers := slices.Clone(deref(n.main().MachineConfig.MachineNetwork).NameServers)
	for _, doc := range n.typed {
		if resolver, ok := doc.(*network.ResolverConfigV1Alpha1); ok {
			for _, server := range resolver.ResolverNameservers {
				servers = append(servers, server.Address.String())
			}
		}
	}
	return servers
}

func (n *node) mirrors() map[string]v1alpha1.RegistryMirror {
	mirrors := map[string]v1alpha1.RegistryMirror{}
	for registry, in := range n.main().MachineConfig.MachineRegistries.RegistryMirrors {
		in := deref(in)
		mirrors[registry] = v1alpha1.RegistryMirror{Endpoints: in.MirrorEndpoints, OverridePath: deref(in.MirrorOverridePath), SkipFallback: deref(in.MirrorSkipFallback)}
	}
	for _, doc := range n.typed {
		if in, ok := doc.(*cri.RegistryMirrorConfigV1Alpha1); ok {
			mirror := v1alpha1.RegistryMirror{SkipFallback: deref(in.RegistrySkipFallback)}
			for _, endpoint := range in.RegistryEndpoints {
				if endpoint.EndpointURL.URL != nil {
					mirror.Endpoints, mirror.OverridePath = append(mirror.Endpoints, endpoint.EndpointURL.String()), deref(endpoint.EndpointOverridePath)
				}
			}
			mirrors[in.Name()] = mirror
		}
	}
	return mirrors
}
