package machineconfig

import (
	"slices"
	"strings"
)

// immediatePaths are the parts of the v1alpha1 document that Talos applies
// without a reboot, as it does every other document. Lemnos keeps its own
// list because, from 1.14, a node accepts any change and no longer says
// whether it took effect.
var immediatePaths = []string{
	"debug", "cluster",
	"machine.ca", "machine.acceptedCAs", "machine.certSANs", "machine.time", "machine.install",
	"machine.network", "machine.sysfs", "machine.sysctls", "machine.logging", "machine.controlPlane",
	"machine.kubelet", "machine.kernel", "machine.registries", "machine.pods", "machine.seccompProfiles",
	"machine.nodeAnnotations", "machine.nodeLabels", "machine.nodeTaints",
	"machine.features.kubernetesTalosAPIAccess", "machine.features.kubePrism", "machine.features.hostDNS",
	"machine.features.imageCache", "machine.features.nodeAddressSortAlgorithm",
}

// restartPaths feed the kubelet or a static pod, which restart on a change.
var restartPaths = []string{
	"machine.kubelet", "machine.pods", "machine.controlPlane", "machine.features.kubePrism",
	"cluster.apiServer", "cluster.controllerManager", "cluster.scheduler", "cluster.controlPlane",
	"cluster.network", "cluster.externalCloudProvider", "cluster.acceptedCAs",
}

// bootPaths are accepted without a reboot, but nothing restarts to read them.
var bootPaths = []string{"cluster.etcd"}

// bootKinds are the documents that, like the fields they replace, take effect at boot.
var bootKinds = []string{"EnvironmentConfig"}

// foundationPaths are what a running cluster's Services, pods and tokens were made for.
var foundationPaths = []string{
	"cluster.network.podSubnets", "cluster.network.serviceSubnets", "cluster.network.dnsDomain", "cluster.network.cni.name",
	"cluster.controlPlane.endpoint",
}

// installerPaths are read from the config in effect when Talos is upgraded.
var installerPaths = []string{"machine.registries", "machine.install.extraKernelArgs", "machine.install.grubUseUKICmdline"}

// networkPaths and networkKinds can cut a machine off when they are wrong.
var (
	networkPaths = []string{"machine.network.interfaces", "machine.network.kubespan"}
	networkKinds = []string{
		"BlackholeRouteConfig", "BondConfig", "BridgeConfig", "DHCPv4Config", "DHCPv6Config", "DummyLinkConfig",
		"EthernetConfig", "KubeSpanConfig", "Layer2VIPConfig", "LinkAliasConfig", "LinkConfig",
		"NetworkDefaultActionConfig", "NetworkRuleConfig", "RoutingRuleConfig", "VLANConfig", "VRFConfig", "VethConfig",
		"WireguardConfig",
	}
)

// Impact is what it takes for a change of config to come into effect.
type Impact struct {
	// Reboot lists the changed settings that Talos reads only at boot.
	Reboot []string
	// Foundation lists the changed settings that what runs in the cluster depends on.
	Foundation []string
	// Restart is set when the kubelet or a static pod restarts.
	Restart bool
	// Network is set when a mistake in the change could cut the machine off.
	Network bool
	// Installer is set when the change affects how Talos is pulled or installed.
	Installer bool
	// Role is set when a worker becomes a control plane, or the reverse.
	Role bool
	// NodeName is set when the kubelet would derive its Node's name differently.
	NodeName bool
}

// ImpactOf classifies the change from one config to another.
func ImpactOf(from, to *Config) Impact {
	var impact Impact
	for _, f := range slices.Concat(missing(from, to), missing(to, from)) {
		if f.document != "" {
			kind, _, _ := strings.Cut(f.document, "/")
			impact.Network = impact.Network || slices.Contains(networkKinds, kind)
			impact.Installer = impact.Installer || strings.HasPrefix(kind, "Registry")
			impact.Restart = impact.Restart || strings.HasPrefix(kind, "Kube") && kind != "KubeSpanConfig"
			if slices.Contains(bootKinds, kind) {
				impact.Reboot = append(impact.Reboot, kind)
			}
			continue
		}
		impact.Restart = impact.Restart || underAny(f.path, restartPaths)
		impact.Network = impact.Network || underAny(f.path, networkPaths)
		impact.Installer = impact.Installer || underAny(f.path, installerPaths)
		impact.Role = impact.Role || f.path == "machine.type"
		impact.NodeName = impact.NodeName || f.path == "machine.kubelet.extraArgs.hostname-override" ||
			f.path == "machine.kubelet.registerWithFQDN" && f.value == "true" && strings.Contains(to.Hostname(), ".")
		if i := slices.IndexFunc(foundationPaths, func(path string) bool { return under(f.path, path) }); i >= 0 && !slices.Contains(impact.Foundation, foundationPaths[i]) {
			impact.Foundation = append(impact.Foundation, foundationPaths[i])
		}
		if !underAny(f.path, immediatePaths) || underAny(f.path, bootPaths) {
			impact.Reboot = append(impact.Reboot, setting(f.path))
		}
	}
	slices.Sort(impact.Reboot)
	impact.Reboot = slices.Compact(impact.Reboot)
	return impact
}

// missing returns the fields of a that b lacks or has with another value.
func missing(a, b *Config) []field {
	has := make(map[field]bool, len(b.fields))
	for _, f := range b.fields {
		has[f] = true
	}
	return slices.DeleteFunc(slices.Clone(a.fields), func(f field) bool { return has[f] })
}

// setting shortens a path to the level at which Talos decides on a reboot.
func setting(path string) string {
	path, _, _ = strings.Cut(path, "[")
	depth := 2
	if under(path, "machine.features") {
		depth = 3
	}
	parts := strings.Split(path, ".")
	return strings.Join(parts[:min(depth, len(parts))], ".")
}
