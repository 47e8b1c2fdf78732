package release

var minors = []Release{
	{minor: 8, kubernetes: span{26, 31}, upgradesFrom: span{5, 9}, Etcd: "3.5.17"},
	{minor: 9, kubernetes: span{27, 32}, upgradesFrom: span{8, 10}, Etcd: "3.5.19"},
	{minor: 10, kubernetes: span{28, 33}, upgradesFrom: span{8, 11}, Etcd: "3.5.21"},
	{minor: 11, kubernetes: span{29, 34}, upgradesFrom: span{9, 12}, Etcd: "3.6.5"},
	{minor: 12, kubernetes: span{30, 35}, upgradesFrom: span{10, 13}, Etcd: "3.6.8"},
	{minor: 13, kubernetes: span{31, 36}, upgradesFrom: span{11, 14}, Etcd: "3.6.12"},
	{minor: 14, kubernetes: span{32, 37}, upgradesFrom: span{12, 15}, Etcd: "3.7.1"},
}

// Trait is a behaviour that only later releases have.
type Trait int

// The traits.
const (
	// VersionResource serves the Versions resource.
	VersionResource Trait = iota
	// PersistentConfig serves the MachineConfig called persistent.
	PersistentConfig
	// ExclusiveApply refuses an apply while another one, or its reboot, is under way.
	ExclusiveApply
	// PreserveSkipsEtcdChecks treats an upgrade's preserve like force.
	PreserveSkipsEtcdChecks
	// SensitiveKubernetesSpecs shows APIServerConfigs and KubeletSpecs only to an admin.
	SensitiveKubernetesSpecs
	// ReaderMaintenance serves the ordinary API in maintenance mode, to a reader.
	ReaderMaintenance
	// RebootlessApply accepts any change at once, and never reboots for one.
	RebootlessApply
	// FinalBootstrapErrors refuses a Bootstrap that can never work with codes that say so.
	FinalBootstrapErrors
	// FinalPodConfigs builds static pods from resources called final-<component>.
	FinalPodConfigs
	// BootIDResource serves the BootIDs resource.
	BootIDResource
	// FactoryOnly has no stock installer image.
	FactoryOnly
	// HcloudBase64 decodes Hetzner's user data if it is base64.
	HcloudBase64
	// TrustdByName also dials trustd under the host name of the cluster's endpoint.
	TrustdByName
)

var traits = map[Trait]since{
	VersionResource:          {10: 0},
	PersistentConfig:         {10: 0},
	ExclusiveApply:           {12: 9, 13: 3},
	PreserveSkipsEtcdChecks:  {12: 9, 13: 4},
	SensitiveKubernetesSpecs: {12: 9, 13: 4},
	ReaderMaintenance:        {13: 0},
	RebootlessApply:          {14: 0},
	FinalBootstrapErrors:     {14: 0},
	FinalPodConfigs:          {14: 0},
	BootIDResource:           {14: 0},
	FactoryOnly:              {14: 0},
	HcloudBase64:             {9: 0},
	TrustdByName:             {12: 3},
}

// legacy is the kind of the v1alpha1 document, which names none.
const legacy = ""

// addition is config that earlier releases refuse to load.
type addition struct {
	since since
	kinds []string
	// fields holds paths by kind. A path passes through lists, and * is any key.
	fields map[string][]string
	// lists holds the paths of v1alpha1 strings that may now be lists too.
	lists []string
}

// additions ends with the release whose loader the sandbox has. [beyondLoader] goes on from there.
var additions = []addition{
	{
		since: since{9: 0},
		fields: map[string][]string{legacy: {
			"cluster.apiServer.authorizationConfig",
			"machine.baseRuntimeSpecOverrides",
			"machine.features.imageCache",
			"machine.features.nodeAddressSortAlgorithm",
			"machine.network.interfaces.bond.deviceSelectors.permanentAddr",
			"machine.network.interfaces.bridgePort",
			"machine.network.interfaces.deviceSelector.permanentAddr",
			"machine.network.searchDomains",
			"machine.registries.mirrors.*.skipFallback",
		}},
	},
	{
		since:  since{10: 0},
		kinds:  []string{"EthernetConfig", "PCIDriverRebindConfig", "UserVolumeConfig"},
		fields: map[string][]string{"SideroLinkConfig": {"uniqueToken"}},
	},
	{
		since: since{11: 0},
		kinds: []string{"ExistingVolumeConfig", "RawVolumeConfig", "SwapVolumeConfig", "ZswapConfig"},
		fields: map[string][]string{
			"UserVolumeConfig": {"encryption.keys.lockToState", "filesystem.projectQuotaSupport"},
			"VolumeConfig":     {"encryption"},
		},
	},
	{
		since: since{12: 0},
		kinds: []string{
			"BondConfig", "BridgeConfig", "DHCPv4Config", "DHCPv6Config", "DummyLinkConfig", "HCloudVIPConfig",
			"HostnameConfig", "Layer2VIPConfig", "LinkAliasConfig", "LinkConfig", "OOMConfig", "RegistryAuthConfig",
			"RegistryMirrorConfig", "RegistryTLSConfig", "ResolverConfig", "StaticHostConfig", "TimeSyncConfig",
			"VLANConfig", "WireguardConfig",
		},
		fields: map[string][]string{
			legacy:             {"machine.install.grubUseUKICmdline"},
			"EthernetConfig":   {"wakeOnLan"},
			"RawVolumeConfig":  {"encryption.keys.tpm.options"},
			"SwapVolumeConfig": {"encryption.keys.tpm.options"},
			"UserVolumeConfig": {"encryption.keys.tpm.options", "volumeType"},
			"VolumeConfig":     {"encryption.keys.tpm.options"},
		},
	},
	{
		since:  since{12: 4},
		fields: map[string][]string{legacy: {"machine.network.kubespan.filters.excludeAdvertisedNetworks"}},
	},
}

// beyondLoader is the config that came after the release whose loader the sandbox has.
var beyondLoader = []addition{
	{
		since:  since{12: 9, 13: 4},
		fields: map[string][]string{"OOMConfig": {"strictCgroupClassOrdering"}},
	},
	{
		since: since{13: 0},
		kinds: []string{
			"BlackholeRouteConfig", "EnvironmentConfig", "ExternalVolumeConfig", "ImageVerificationConfig", "KubeSpanConfig",
			"RoutingRuleConfig", "TCPProbeConfig", "VRFConfig",
		},
		fields: map[string][]string{
			legacy:                 {"cluster.network.cni.flannel.kubeNetworkPoliciesEnabled"},
			"ExistingVolumeConfig": {"mount.disableAccessTime", "mount.secure"},
			"UserVolumeConfig":     {"mount"},
			"VolumeConfig":         {"mount"},
		},
		lists: []string{
			"cluster.apiServer.extraArgs.*", "cluster.controllerManager.extraArgs.*", "cluster.etcd.extraArgs.*",
			"cluster.proxy.extraArgs.*", "cluster.scheduler.extraArgs.*", "machine.kubelet.extraArgs.*",
		},
	},
	{
		since: since{14: 0},
		kinds: []string{
			"BGPInstanceConfig", "CRIBaseRuntimeSpecConfig", "CRICustomizationConfig", "ContainerConfig",
			"DiscoveryIdentityConfig", "DiscoveryServiceConfig", "EtcFileConfig", "FilesystemScrubConfig",
			"FilesystemTrimConfig", "HTTPProbeConfig", "ImageCacheConfig", "KernelModuleConfig", "KubeAPIServerCAConfig",
			"KubeAPIServerConfig", "KubeAdmissionControlConfig", "KubeAggregatorCAConfig", "KubeAuditPolicyConfig",
			"KubeAuthenticationConfig", "KubeAuthorizerConfig", "KubeClusterConfig", "KubeControllerManagerConfig",
			"KubeCoreDNSConfig", "KubeCredentialProviderConfig", "KubeEtcdEncryptionConfig", "KubeExternalManifestConfig",
			"KubeFlannelCNIConfig", "KubeInlineManifestConfig", "KubeNetworkConfig", "KubeNodeConfig", "KubePrismConfig",
			"KubeProxyConfig", "KubeSchedulerConfig", "KubeServiceAccountConfig", "KubeStaticPodConfig",
			"KubeTalosAPIAccessConfig", "KubeletConfig", "LVMLogicalVolumeConfig", "LVMVolumeGroupConfig", "RAIDArrayConfig",
			"SecurityProfileConfig", "SysctlConfig", "SysfsConfig", "UdevRulesConfig", "UnattendedInstallConfig", "VethConfig",
		},
		fields: map[string][]string{
			"DHCPv4Config":         {"ignoreRoutes"},
			"ExistingVolumeConfig": {"scrub", "trim"},
			"RawVolumeConfig":      {"encryption.allowDiscards"},
			"ResolverConfig":       {"hostDNS", "nameservers.protocol", "nameservers.tlsServerName"},
			"SwapVolumeConfig":     {"encryption.allowDiscards"},
			"TimeSyncConfig":       {"ntp.useNTS"},
			"UserVolumeConfig":     {"encryption.allowDiscards", "filesystem.xfs", "scrub", "trim"},
			"VolumeConfig":         {"encryption.allowDiscards", "filesystem", "mount.disableAccessTime", "scrub", "trim"},
		},
	},
}
