package render

import (
	"github.com/siderolabs/crypto/x509"
	talos "github.com/siderolabs/talos/pkg/machinery/config/types/v1alpha1"

	"lemnos.dev/lemnos/internal/engine/cluster"
)

// forProvider turns Talos's config for a worker into one for a control plane that does not run Talos.
func (r *Renderer) forProvider(cfg *talos.Config) {
	stand, m, c := placeholders(), cfg.MachineConfig, cfg.ClusterConfig
	// The pools' tokens are made from the cluster's, so no worker gets that.
	m.MachineToken = stand.TrustdInfo.Token
	if c.ClusterCA = (&x509.PEMEncodedCertificateAndKey{Crt: r.cluster.Provided.CA}); c.ClusterCA.Crt == nil {
		c.ClusterCA.Crt = stand.Certs.K8s.Crt
	}
	// Both are there to find control planes among the cluster's Talos machines.
	c.ClusterDiscoveryConfig, ensure(&m.MachineFeatures).KubePrismSupport = &talos.ClusterDiscoveryConfig{DiscoveryEnabled: new(false)}, nil
	ensure(&m.MachineKubelet).KubeletExtraArgs = map[string]string{"rotate-server-certificates": "true"}
}

func (r *Renderer) setPoolToken(n *cluster.Node, d *draft) {
	if c := r.cluster; c.IsProvided() && r.secrets != nil {
		d.main().MachineConfig.MachineToken = r.secrets.PoolToken(n.Pool, c.Provided.Revocations[n.Pool])
	}
}
