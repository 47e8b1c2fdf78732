package node

import (
	"net/netip"
	"slices"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/siderolabs/crypto/x509"
	"github.com/siderolabs/talos/pkg/machinery/resources/cluster"
	"github.com/siderolabs/talos/pkg/machinery/resources/config"
	"github.com/siderolabs/talos/pkg/machinery/resources/k8s"
	"github.com/siderolabs/talos/pkg/machinery/resources/network"
	"github.com/siderolabs/talos/pkg/machinery/resources/secrets"

	"lemnos.dev/lemnos/internal/sandbox/manifests"
	"lemnos.dev/lemnos/internal/sandbox/pki"
	"lemnos.dev/lemnos/internal/sandbox/release"
)

// configResources are the resources that Talos derives from the active config.
func (b *boot) configResources(s state) []resource.Resource {
	machineType := config.NewMachineType()
	if !s.configured() {
		return []resource.Resource{machineType}
	}
	machine, info := s.config.Machine(), s.config.Cluster()
	machineType.SetMachineType(s.bootConfig().Machine().Type())

	root := secrets.OSRootSpec{AcceptedCAs: withIssuer(machine.Security().AcceptedCAs(), machine.Security().IssuingCA()), Token: machine.Security().Token()}
	if s.isControlPlane() {
		root.IssuingCA = machine.Security().IssuingCA()
	}
	for _, name := range machine.Security().CertSANs() {
		if addr, err := netip.ParseAddr(name); err == nil {
			root.CertSANIPs = append(root.CertSANIPs, addr)
		} else {
			root.CertSANDNSNames = append(root.CertSANDNSNames, name)
		}
	}

	out := []resource.Resource{
		machineType,
		with(secrets.NewOSRoot(secrets.OSRootID), root),
		with(cluster.NewInfo(), cluster.InfoSpec{ClusterID: info.ID(), ClusterName: info.Name()}),
		with(k8s.NewNodename(k8s.NamespaceName, k8s.NodenameID), k8s.NodenameSpec{
			Nodename:             s.nodename(),
			HostnameVersion:      b.store.Version(b.ctx, network.NewHostnameStatus(network.NamespaceName, network.HostnameID).Metadata()),
			SkipNodeRegistration: machine.Kubelet().SkipNodeRegistration(),
		}),
		with(k8s.NewKubeletSpec(k8s.NamespaceName, k8s.KubeletID), k8s.KubeletSpecSpec{
			Image: machine.Kubelet().Image(), ExpectedNodename: s.nodename(),
			Args: append([]string{"--hostname-override=" + s.nodename()}, flags(machine.Kubelet().ExtraArgs())...),
		}),
	}
	if s.isControlPlane() {
		out = append(out, controlPlaneResources(s)...)
	}
	return out
}

func controlPlaneResources(s state) []resource.Resource {
	c := s.config.Cluster()
	serviceIPs, _ := c.Network().APIServerIPs() // validation has parsed the subnets
	out := []resource.Resource{
		with(secrets.NewEtcdRoot(secrets.EtcdRootID), secrets.EtcdRootSpec{EtcdCA: c.Etcd().CA()}),
		with(secrets.NewKubernetesRoot(secrets.KubernetesRootID), secrets.KubernetesRootSpec{
			Name: c.Name(), Endpoint: c.Endpoint(), LocalEndpoint: c.Endpoint(), CertSANs: c.CertSANs(),
			APIServerIPs: serviceIPs, DNSDomain: c.Network().DNSDomain(),
			IssuingCA: c.IssuingCA(), AcceptedCAs: withIssuer(c.AcceptedCAs(), c.IssuingCA()),
			ServiceAccount: c.ServiceAccount(), AggregatorCA: c.AggregatorCA(),
			BootstrapTokenID: c.Token().ID(), BootstrapTokenSecret: c.Token().Secret(),
			AESCBCEncryptionSecret: c.AESCBCEncryptionSecret(), SecretboxEncryptionSecret: c.SecretboxEncryptionSecret(),
		}),
	}
	out = append(out, s.podConfigs("")...)
	if prefix := s.podConfigPrefix(); prefix != "" {
		out = append(out, s.podConfigs(prefix)...)
	}
	return out
}

// secretsVersion rises with every change to the keys, tokens and names that the
// static pods are given.
func (b *boot) secretsVersion() string {
	return b.store.Version(b.ctx, secrets.NewKubernetesRoot(secrets.KubernetesRootID).Metadata())
}

func (b *boot) secretsStatus(s state) []resource.Resource {
	if !s.isControlPlane() {
		return nil
	}
	status := k8s.NewSecretsStatus(k8s.ControlPlaneNamespaceName, k8s.StaticPodSecretsStaticPodID)
	return []resource.Resource{with(status, k8s.SecretsStatusSpec{Ready: true, Version: b.secretsVersion()})}
}

func manifestResources(s state) (out []resource.Resource) {
	if !s.isControlPlane() {
		return nil
	}
	rendered, _ := manifests.Render(s.config.Cluster()) // logged when they are created
	for _, manifest := range rendered {
		var spec k8s.ManifestSpec
		for _, object := range manifest.Objects {
			spec.Items = append(spec.Items, k8s.SingleManifest{Object: object.Object})
		}
		out = append(out, with(k8s.NewManifest(k8s.ControlPlaneNamespaceName, manifest.ID), spec))
	}
	return out
}

// podConfigPrefix starts the IDs of the resources that static pods are built from.
func (s state) podConfigPrefix() string {
	if s.image.Has(release.FinalPodConfigs) {
		return "final-"
	}
	return ""
}

func (s state) podConfigs(prefix string) []resource.Resource {
	c, enabled := s.config.Cluster(), s.config.Machine().Controlplane()
	return []resource.Resource{
		with(prefixed(prefix, k8s.NewAPIServerConfig()), k8s.APIServerConfigSpec{
			Image: c.APIServer().Image(), ExtraArgs: c.APIServer().ExtraArgs(), ControlPlaneEndpoint: c.Endpoint().String(),
			LocalPort: c.LocalAPIServerPort(), ServiceCIDRs: c.Network().ServiceCIDRs(),
		}),
		with(prefixed(prefix, k8s.NewControllerManagerConfig()), k8s.ControllerManagerConfigSpec{
			Enabled: !enabled.ControllerManager().Disabled(), Image: c.ControllerManager().Image(), ExtraArgs: c.ControllerManager().ExtraArgs(),
			PodCIDRs: c.Network().PodCIDRs(), ServiceCIDRs: c.Network().ServiceCIDRs(),
		}),
		with(prefixed(prefix, k8s.NewSchedulerConfig()), k8s.SchedulerConfigSpec{
			Enabled: !enabled.Scheduler().Disabled(), Image: c.Scheduler().Image(), ExtraArgs: c.Scheduler().ExtraArgs(),
		}),
	}
}

// prefixed returns r, which is new, under a longer ID.
func prefixed[R resource.Resource](prefix string, r R) R {
	md := r.Metadata()
	*md = resource.NewMetadata(md.Namespace(), md.Type(), prefix+md.ID(), md.Version())
	return r
}

func withIssuer(accepted []*x509.PEMEncodedCertificate, issuer *pki.Pair) []*x509.PEMEncodedCertificate {
	if issuer == nil {
		return accepted
	}
	return append(slices.Clip(accepted), &x509.PEMEncodedCertificate{Crt: issuer.Crt})
}

func flags(args map[string]string) (out []string) {
	for name, value := range args {
		out = append(out, "--"+name+"="+value)
	}
	slices.Sort(out)
	return out
}
