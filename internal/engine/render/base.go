package render

import (
	"fmt"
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

// flavour is all that Talos's own config for a node depends on.
type flavour struct {
	role      cluster.Role
	container bool
}

// generate returns Talos's config for the contract, with the cluster's own settings.
func (r *Renderer) generate(f flavour) (*draft, error) {
	c, bundle := r.cluster, placeholders()
	if r.secrets != nil {
		bundle = r.secrets.Machinery()
	}
	options := []generate.Option{
		// Without a bundle, machinery would quietly make new secrets.
		generate.WithSecretsBundle(bundle),
		generate.WithVersionContract(&config.VersionContract{Major: c.Contract.Major, Minor: c.Contract.Minor}),
		generate.WithDNSDomain(c.DNSDomain),
		generate.WithHostDNSForwardKubeDNSToHost(f.container),
		generate.WithAllowSchedulingOnControlPlanes(c.AllowScheduling),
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

	role := machine.TypeWorker
	if f.role == cluster.ControlPlane {
		role = machine.TypeControlPlane
	}
	cfg, err := in.Config(role)
	if err != nil {
		return nil, err
	}
	d := &draft{all: cfg.Documents()}
	if c.CNI == v1alpha1.CNICilium {
		// Cilium's replies leave by another link than the request came in on.
		d.main().MachineConfig.MachineSysctls = map[string]string{"net.ipv4.conf.all.rp_filter": "0", "net.ipv4.conf.default.rp_filter": "0"}
	}
	if c.IsProvided() {
		r.forProvider(d.main())
	}
	if f.role == cluster.ControlPlane {
		// Machinery drops the older key, and with it the means to read the
		// Secrets that it encrypted.
		d.main().ClusterConfig.ClusterAESCBCEncryptionSecret = bundle.Secrets.AESCBCEncryptionSecret
	}
	return d, nil
}

// base returns a node's own copy of Talos's config, with its installer.
// Whatever this and shorthand read from n must be part of stemKey.
func (r *Renderer) base(n *cluster.Node) (*draft, error) {
	generated, err := r.generated[flavour{n.Role, n.Container}]()
	if err != nil {
		return nil, err
	}
	d := generated.clone()
	m := d.main().MachineConfig
	if m.MachineInstall.InstallImage = installer(n); n.Container && n.Settings.Disk == "" && n.Settings.DiskSelector == nil {
		m.MachineInstall = nil
	}
	return d, nil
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
