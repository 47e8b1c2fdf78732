package version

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
