package render

import (
	"fmt"
	"maps"
	"net/netip"
	"strings"

	"github.com/siderolabs/crypto/x509"
	"github.com/siderolabs/talos/pkg/machinery/config"
	"github.com/siderolabs/talos/pkg/machinery/config/generate"
	talossecrets "github.com/siderolabs/talos/pkg/machinery/config/generate/secrets"
	"github.com/siderolabs/talos/pkg/machinery/config/machine"
	talos "github.com/siderolabs/talos/pkg/machinery/config/types/v1alpha1"
	"github.com/siderolabs/talos/pkg/machinery/constants"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/cluster"
)

// base returns Talos's config for the contract and role, with the shorthand.
// Whatever it reads from n must be part of stemKey.
func (r *Renderer) base(n *cluster.Node) (config.Provider, error) {
	c, bundle := r.cluster, placeholders()
	if r.secrets != nil {
		bundle = r.secrets.Machinery()
	}
	options := []generate.Option{
		// Without a bundle, machinery would quietly make new secrets.
		generate.WithSecretsBundle(bundle),
		generate.WithVersionContract(r.contract()),
		generate.WithDNSDomain(c.DNSDomain),
		generate.WithInstallDisk(n.Settings.Disk),
		generate.WithInstallImage(installer(n)),
		generate.WithHostDNSForwardKubeDNSToHost(n.Container),
	}
	if c.CNI != v1alpha1.CNIFlannel {
		options = append(options, generate.WithClusterCNIConfig(&talos.CNIConfig{CNIName: constants.NoneCNI}))
	}
	in, err := generate.NewInput(c.Name, c.Endpoint.String(), strings.TrimPrefix(c.Kubernetes.String(), "v"), options...)
	if err != nil {
		return nil, err
	}
	in.PodNet, in.ServiceNet = texts(c.PodSubnets), texts(c.ServiceSubnets)
	in.AdditionalSubjectAltNames = c.APIServerCertSANs
	in.AdditionalMachineCertSANs = n.Settings.CertSANs

	role := machine.TypeWorker
	if n.Role == cluster.ControlPlane {
		role = machine.TypeControlPlane
	}
	cfg, err := in.Config(role)
	if err != nil {
		return nil, err
	}
	return cfg.PatchV1Alpha1(func(doc *talos.Config) error {
		if n.Role == cluster.ControlPlane {
			// Machinery drops the older key, and with it the means to read the
			// Secrets that it encrypted.
			doc.ClusterConfig.ClusterAESCBCEncryptionSecret = bundle.Secrets.AESCBCEncryptionSecret
		}
		return applySettings(doc.MachineConfig, n)
	})
}

func (r *Renderer) contract() *config.VersionContract {
	return &config.VersionContract{Major: r.cluster.Contract.Major, Minor: r.cluster.Contract.Minor}
}

func applySettings(m *talos.MachineConfig, n *cluster.Node) error {
	s := &n.Settings
	m.MachineNodeLabels = union(m.MachineNodeLabels, s.Labels)
	m.MachineNodeAnnotations = union(nil, s.Annotations)
	m.MachineNodeTaints = union(nil, s.Taints)

	// Links go in the v1alpha1 document under every contract. There they merge
	// with patches link by link, whereas a single link document turns off DHCP
	// on all the links that it does not mention.
	m.MachineNetwork.NameServers = texts(s.Nameservers)
	for i := range s.Interfaces {
		m.MachineNetwork.NetworkInterfaces = append(m.MachineNetwork.NetworkInterfaces, device(&s.Interfaces[i]))
	}

	switch selector := s.DiskSelector; {
	case selector != nil:
		size, err := cluster.ParseDiskSize(selector.Size)
		if err != nil {
			return fmt.Errorf("read the disk size: %w", err)
		}
		m.MachineInstall.InstallDiskSelector = &talos.InstallDiskSelector{
			Size:     size,
			Model:    selector.Model,
			Serial:   selector.Serial,
			Modalias: selector.Modalias,
			UUID:     selector.UUID,
			WWID:     selector.WWID,
			Type:     talos.InstallDiskType(selector.Type),
			BusPath:  selector.BusPath,
		}
	case n.Container && s.Disk == "":
		m.MachineInstall = nil
	}
	return nil
}

func device(in *cluster.Interface) *talos.Device {
	d := &talos.Device{
		DeviceInterface: in.Name,
		DeviceAddresses: texts(in.Addresses),
		DeviceMTU:       in.MTU,
	}
	if in.MAC != "" {
		d.DeviceSelector = &talos.NetworkDeviceSelector{NetworkDeviceHardwareAddress: in.MAC}
	}
	if in.DHCP {
		d.DeviceDHCP = new(true)
	}
	if in.Gateway.IsValid() {
		everywhere := netip.PrefixFrom(in.Gateway, 0).Masked()
		d.DeviceRoutes = []*talos.Route{{RouteNetwork: everywhere.String(), RouteGateway: in.Gateway.String()}}
	}
	return d
}

// placeholders stands in for a cluster's secrets. Nothing in it is a real key.
func placeholders() *talossecrets.Bundle {
	const (
		token = "000000.0000000000000000"
		key   = "AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA="
	)
	ca := &x509.PEMEncodedCertificateAndKey{Crt: []byte("placeholder"), Key: []byte(x509.Redacted)}
	return &talossecrets.Bundle{
		Cluster:    &talossecrets.Cluster{ID: key, Secret: key},
		Secrets:    &talossecrets.Secrets{BootstrapToken: token, SecretboxEncryptionSecret: key},
		TrustdInfo: &talossecrets.TrustdInfo{Token: token},
		Certs: &talossecrets.Certs{
			OS: ca, K8s: ca, K8sAggregator: ca, Etcd: ca,
			K8sServiceAccount: &x509.PEMEncodedKey{Key: []byte(x509.Redacted)},
		},
	}
}

func texts[T fmt.Stringer](values []T) []string {
	var out []string
	for _, v := range values {
		out = append(out, v.String())
	}
	return out
}

func union(a, b map[string]string) map[string]string {
	if len(b) == 0 {
		return a
	}
	out := make(map[string]string, len(a)+len(b))
	maps.Copy(out, a)
	maps.Copy(out, b)
	return out
}
