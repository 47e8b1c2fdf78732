package render

import (
	"fmt"

	"github.com/siderolabs/crypto/x509"
	"github.com/siderolabs/talos/pkg/machinery/config/types/network"
	talos "github.com/siderolabs/talos/pkg/machinery/config/types/v1alpha1"

	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/version"
)

// secretFields come from the cluster's secrets and from nowhere else.
var secretFields = []struct {
	path string
	get  func(*talos.MachineConfig, *talos.ClusterConfig) any
}{
	{"machine.token", func(m *talos.MachineConfig, _ *talos.ClusterConfig) any { return m.MachineToken }},
	{"machine.ca", func(m *talos.MachineConfig, _ *talos.ClusterConfig) any { return pem(m.MachineCA) }},
	{"machine.acceptedCAs", func(m *talos.MachineConfig, _ *talos.ClusterConfig) any { return len(m.MachineAcceptedCAs) }},
	{"cluster.id", func(_ *talos.MachineConfig, c *talos.ClusterConfig) any { return c.ClusterID }},
	{"cluster.secret", func(_ *talos.MachineConfig, c *talos.ClusterConfig) any { return c.ClusterSecret }},
	{"cluster.token", func(_ *talos.MachineConfig, c *talos.ClusterConfig) any { return c.BootstrapToken }},
	{"cluster.ca", func(_ *talos.MachineConfig, c *talos.ClusterConfig) any { return pem(c.ClusterCA) }},
	{"cluster.acceptedCAs", func(_ *talos.MachineConfig, c *talos.ClusterConfig) any { return len(c.ClusterAcceptedCAs) }},
	{"cluster.aggregatorCA", func(_ *talos.MachineConfig, c *talos.ClusterConfig) any { return pem(c.ClusterAggregatorCA) }},
	{"cluster.etcd.ca", func(_ *talos.MachineConfig, c *talos.ClusterConfig) any { return pem(deref(c.EtcdConfig).RootCA) }},
	{"cluster.serviceAccount", func(_ *talos.MachineConfig, c *talos.ClusterConfig) any {
		return string(deref(c.ClusterServiceAccount).Key)
	}},
	{"cluster.secretboxEncryptionSecret", func(_ *talos.MachineConfig, c *talos.ClusterConfig) any { return c.ClusterSecretboxEncryptionSecret }},
	{"cluster.aescbcEncryptionSecret", func(_ *talos.MachineConfig, c *talos.ClusterConfig) any { return c.ClusterAESCBCEncryptionSecret }},
}

const fixVM = "Leave it out of the patches of VMs, whose Nodes Lemnos must be able to find."

func (d *draft) hasBothSections() bool {
	return d.main().MachineConfig != nil && d.main().ClusterConfig != nil
}

// guard finds what patches have changed that is not theirs to change.
func (r *Renderer) guard(n *cluster.Node, d *draft) []finding {
	base, err := r.generated[flavour{n.Role, n.Container}]()
	if err != nil || !d.hasBothSections() {
		return []finding{{severity: diag.Error, message: "the patch removes the machine or cluster section", fix: "Remove single fields instead."}}
	}
	var findings []finding
	refuse := func(path, fix string) {
		findings = append(findings, finding{severity: diag.Error, path: path, message: "a patch may not change " + path, fix: fix})
	}

	before, after := base.main(), d.main()
	for _, f := range secretFields {
		if f.get(before.MachineConfig, before.ClusterConfig) != f.get(after.MachineConfig, after.ClusterConfig) {
			refuse(f.path, "Leave it out of the patch. It comes from the cluster's secrets.")
		}
	}
	if after.MachineConfig.MachineType != before.MachineConfig.MachineType {
		refuse("machine.type", "Leave it out of the patch, and list the node under controlPlane or workers.")
	}
	// Older releases leave the name out of a worker's config.
	if name := after.ClusterConfig.ClusterName; name != r.cluster.Name && (name != "" || n.Role == cluster.ControlPlane) {
		refuse("cluster.clusterName", "Leave it out of the patch, and set spec.clusterName.")
	}
	// A VM's Node is found by its name, and then given its provider ID.
	if kubelet := deref(after.MachineConfig.MachineKubelet); n.VM {
		for _, flag := range []string{"hostname-override", "provider-id", "register-node"} {
			if _, set := kubelet.KubeletExtraArgs[flag]; set {
				refuse("machine.kubelet.extraArgs."+flag, fixVM)
			}
		}
		if _, set := kubelet.KubeletExtraConfig.Object["providerID"]; set {
			refuse("machine.kubelet.extraConfig.providerID", fixVM)
		}
		if deref(kubelet.KubeletSkipNodeRegistration) {
			refuse("machine.kubelet.skipNodeRegistration", fixVM)
		}
	}
	findings = append(findings, guardHostname(n, d)...)
	return append(findings, r.guardImages(n, after)...)
}

func pem(ca *x509.PEMEncodedCertificateAndKey) [2]string {
	return [2]string{string(deref(ca).Crt), string(deref(ca).Key)}
}

func guardHostname(n *cluster.Node, d *draft) []finding {
	var findings []finding
	check := func(path, hostname string) {
		if hostname != "" && hostname != n.Name && !n.OwnHostname && !hasStandIn(hostname) {
			findings = append(findings, finding{
				severity: diag.Error,
				path:     path,
				message:  fmt.Sprintf("the patch sets the hostname %q, but a node's name is its hostname", hostname),
				fix:      "Leave the hostname out of the patch and give the node that name, or set setHostname: false.",
			})
		}
	}
	check("machine.network.hostname", deref(d.main().MachineConfig.MachineNetwork).NetworkHostname)
	for _, doc := range d.all {
		if doc, ok := doc.(*network.HostnameConfigV1Alpha1); ok {
			check("hostname", doc.ConfigHostname)
		}
	}
	return findings
}

// guardImages lets a patch choose where an image comes from, but not its version.
func (r *Renderer) guardImages(n *cluster.Node, cfg *talos.Config) []finding {
	var findings []finding
	check := func(path, image string, want version.Version, setting string) bool {
		_, same := parseReference(image).variant(want)
		if image != "" && !same && !hasStandIn(parseReference(image).tag) {
			findings = append(findings, finding{
				severity: diag.Error,
				path:     path,
				message:  "a patch may not change the version in " + path,
				fix:      fmt.Sprintf("Use the tag %s, or leave the image out. To change the version, set %s.", want, setting),
			})
		}
		return same
	}
	for _, c := range components {
		check(c.path, c.get(cfg), r.cluster.Kubernetes, "kubernetesVersion")
	}

	const path = "machine.install.image"
	image := installImage(cfg)
	if check(path, image, n.Talos, "talosVersion") && parseReference(image).repository != n.Image.Repository() {
		findings = append(findings, finding{
			severity: diag.Warning,
			path:     path,
			message:  "the patch replaces the installer, so the image settings do not describe what is installed",
			fix:      "Set image.schematicID or image.installer instead.",
		})
	}
	return findings
}
