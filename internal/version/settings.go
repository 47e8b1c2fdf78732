package version

import (
	"slices"
	"strings"
)

// introduced lists, by the Talos minor that first reads them, the document
// kinds and fields of a machine config. An older node rejects the whole config
// for any one of them. A field of a document follows its kind and a colon, and
// [] stands for any item of a list.
var introduced = map[int][]string{
	6: {
		"NetworkDefaultActionConfig", "NetworkRuleConfig", "cluster.network.cni.flannel", "cluster.scheduler.config",
		"machine.kubelet.credentialProviderConfig", "machine.network.kubespan.harvestExtraEndpoints", "machine.nodeTaints",
	},
	7: {
		"ExtensionServiceConfig", "WatchdogTimerConfig", "cluster.acceptedCAs", "machine.acceptedCAs", "machine.features.hostDNS",
		"machine.logging.destinations[].extraTags", "machine.network.interfaces[].deviceSelector.physical",
	},
	8: {"TrustedRootsConfig", "VolumeConfig", "machine.network.interfaces[].bridge.vlan", "machine.nodeAnnotations"},
	9: {
		"cluster.apiServer.authorizationConfig", "machine.baseRuntimeSpecOverrides", "machine.features.imageCache",
		"machine.features.nodeAddressSortAlgorithm", "machine.network.interfaces[].bridgePort",
		"machine.network.interfaces[].deviceSelector.permanentAddr", "machine.network.searchDomains",
	},
	10: {"EthernetConfig", "PCIDriverRebindConfig", "UserVolumeConfig", "SideroLinkConfig: uniqueToken"},
	11: {
		"ExistingVolumeConfig", "RawVolumeConfig", "SwapVolumeConfig", "ZswapConfig", "VolumeConfig: encryption",
		"UserVolumeConfig: encryption.keys[].lockToState", "UserVolumeConfig: filesystem.projectQuotaSupport",
	},
	12: {
		"BondConfig", "BridgeConfig", "DHCPv4Config", "DHCPv6Config", "DummyLinkConfig", "HCloudVIPConfig", "HostnameConfig",
		"Layer2VIPConfig", "LinkAliasConfig", "LinkConfig", "OOMConfig", "RegistryAuthConfig", "RegistryMirrorConfig",
		"RegistryTLSConfig", "ResolverConfig", "StaticHostConfig", "TimeSyncConfig", "VLANConfig", "WireguardConfig",
		"EthernetConfig: wakeOnLan", "UserVolumeConfig: volumeType", "machine.install.grubUseUKICmdline",
		"machine.network.kubespan.filters.excludeAdvertisedNetworks",
	},
	13: {
		"BlackholeRouteConfig", "EnvironmentConfig", "ExternalVolumeConfig", "ImageVerificationConfig", "KubeSpanConfig",
		"RoutingRuleConfig", "TCPProbeConfig", "VRFConfig",
	},
	14: {
		"KubeletConfig", "KubeAPIServerConfig", "KubeAPIServerCAConfig", "KubeAdmissionControlConfig", "KubeAggregatorCAConfig",
		"KubeAuditPolicyConfig", "KubeAuthenticationConfig", "KubeAuthorizerConfig", "KubeClusterConfig",
		"KubeControllerManagerConfig", "KubeCoreDNSConfig", "KubeCredentialProviderConfig", "KubeEtcdEncryptionConfig",
		"KubeExternalManifestConfig", "KubeFlannelCNIConfig", "KubeInlineManifestConfig", "KubeNetworkConfig", "KubeNodeConfig",
		"KubePrismConfig", "KubeProxyConfig", "KubeSchedulerConfig", "KubeServiceAccountConfig", "KubeStaticPodConfig",
		"KubeTalosAPIAccessConfig", "BGPInstanceConfig", "ContainerConfig", "CRIBaseRuntimeSpecConfig", "CRICustomizationConfig",
		"DiscoveryIdentityConfig", "DiscoveryServiceConfig", "EtcFileConfig", "FilesystemScrubConfig", "FilesystemTrimConfig",
		"HTTPProbeConfig", "ImageCacheConfig", "KernelModuleConfig", "LVMLogicalVolumeConfig", "LVMVolumeGroupConfig",
		"RAIDArrayConfig", "SecurityProfileConfig", "SysctlConfig", "SysfsConfig", "UdevRulesConfig", "UnattendedInstallConfig",
		"VethConfig",
	},
}

// usurpers are the kinds that take over from the v1alpha1 document a secret, a
// version or the cluster's identity. Lemnos could neither guard nor upgrade those.
var usurpers = []string{
	"DiscoveryIdentityConfig", "KubeAggregatorCAConfig", "KubeAPIServerCAConfig", "KubeAPIServerConfig", "KubeClusterConfig",
	"KubeControllerManagerConfig", "KubeEtcdEncryptionConfig", "KubeletConfig", "KubeNetworkConfig", "KubeProxyConfig",
	"KubeSchedulerConfig", "KubeServiceAccountConfig", "UnattendedInstallConfig",
}

// UnmanageableKinds lists the kinds of document that Lemnos cannot manage a node with.
func UnmanageableKinds() []string { return slices.Clone(usurpers) }

// Kinds maps each kind of config document to the Talos minor that first reads it.
func Kinds() map[string]Version {
	kinds := map[string]Version{"EventSinkConfig": v1(5), "KmsgLogConfig": v1(5), "SideroLinkConfig": v1(5)}
	for minor, settings := range introduced {
		for _, setting := range settings {
			if !strings.ContainsAny(setting, ".:") {
				kinds[setting] = v1(minor)
			}
		}
	}
	return kinds
}

// UnknownSettings lists the kinds and fields of a machine config that came
// after this release.
func (r Release) UnknownSettings() []string {
	var settings []string
	for _, later := range releases {
		if later.Talos.Compare(r.Talos) > 0 {
			settings = append(settings, introduced[later.Talos.Minor]...)
		}
	}
	return settings
}

// ShowsSavedConfig reports whether a node lets a staged config be read back.
func (r Release) ShowsSavedConfig() bool { return r.Talos.Compare(v1(10)) >= 0 }

// NeedsPreserve reports whether an upgrade wipes etcd data unless it is asked
// to preserve it. Later releases take that flag to mean "skip the etcd checks".
func (r Release) NeedsPreserve() bool { return r.Talos.Compare(v1(8)) < 0 }
