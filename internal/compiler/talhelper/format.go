package talhelper

import (
	"github.com/siderolabs/talos/pkg/machinery/config/types/block"
	"github.com/siderolabs/talos/pkg/machinery/config/types/network"
	"github.com/siderolabs/talos/pkg/machinery/config/types/runtime/extensions"
	talos "github.com/siderolabs/talos/pkg/machinery/config/types/v1alpha1"
	"github.com/siderolabs/talos/pkg/machinery/nethelpers"
)

// talconfig is the format of talconfig.yaml, from talhelper 3.0 to its last release.
type talconfig struct {
	ClusterName       string `yaml:"clusterName"`
	Endpoint          string `yaml:"endpoint"`
	TalosVersion      string `yaml:"talosVersion"`
	KubernetesVersion string `yaml:"kubernetesVersion"`

	Domain        string           `yaml:"domain"`
	PodNets       []string         `yaml:"clusterPodNets"`
	ServiceNets   []string         `yaml:"clusterSvcNets"`
	CNI           *talos.CNIConfig `yaml:"cniConfig"`
	MachineSANs   []string         `yaml:"additionalMachineCertSans"`
	APIServerSANs []string         `yaml:"additionalApiServerCertSans"`

	ScheduleOnMasters       bool `yaml:"allowSchedulingOnMasters"`
	ScheduleOnControlPlanes bool `yaml:"allowSchedulingOnControlPlanes"`

	Factory struct {
		Host              string `yaml:"registryURL"`
		Protocol          string `yaml:"protocol"`
		Installer         string `yaml:"installerURLTmpl"`
		SchematicEndpoint string `yaml:"schematicEndpoint"`
		ISO               string `yaml:"ISOURLTmpl"`
	} `yaml:"imageFactory"`
	InlineManifests []struct {
		Name     string `yaml:"name"`
		Contents string `yaml:"contents"`
		Verbatim bool   `yaml:"skipEnvsubst"`
	} `yaml:"inlineManifests"`

	Patches      []string    `yaml:"patches"`
	ControlPlane settings    `yaml:"controlPlane"`
	Worker       settings    `yaml:"worker"`
	Nodes        []nodeEntry `yaml:"nodes"`
}

type nodeEntry struct {
	Hostname       string                     `yaml:"hostname"`
	IgnoreHostname bool                       `yaml:"ignoreHostname"`
	Addresses      string                     `yaml:"ipAddress"`
	ControlPlane   bool                       `yaml:"controlPlane"`
	Disk           string                     `yaml:"installDisk"`
	DiskSelector   *talos.InstallDiskSelector `yaml:"installDiskSelector"`

	OwnPatches   bool `yaml:"overridePatches"`
	OwnManifests bool `yaml:"overrideExtraManifests"`
	OwnSANs      bool `yaml:"overrideMachineCertSANs"`

	Settings settings `yaml:",inline"`
}

// settings are what both a role and a node can have.
type settings struct {
	Labels      map[string]string `yaml:"nodeLabels"`
	Annotations map[string]string `yaml:"nodeAnnotations"`
	Taints      map[string]string `yaml:"nodeTaints"`

	Interfaces     []*talos.Device `yaml:"networkInterfaces"`
	Nameservers    []string        `yaml:"nameservers"`
	NoSearchDomain bool            `yaml:"disableSearchDomain"`
	SANs           []string        `yaml:"certSANs"`
	Firewall       *firewall       `yaml:"ingressFirewall"`

	Modules     []*talos.KernelModuleConfig `yaml:"kernelModules"`
	Disks       []*talos.MachineDisk        `yaml:"machineDisks"`
	Volumes     []volume                    `yaml:"volumes"`
	UserVolumes []userVolume                `yaml:"userVolumes"`
	Files       []struct {
		File     talos.MachineFile `yaml:",inline"`
		Verbatim bool              `yaml:"skipEnvsubst"`
	} `yaml:"machineFiles"`
	Services []struct {
		Name        string                    `yaml:"name"`
		Files       extensions.ConfigFileList `yaml:"configFiles"`
		Environment []string                  `yaml:"environment"`
	} `yaml:"extensionServices"`

	Installer          string     `yaml:"talosImageURL"`
	Schematic          *schematic `yaml:"schematic"`
	BootSchematic      *schematic `yaml:"imageSchematic"`
	UncheckedSchematic bool       `yaml:"noSchematicValidate"`
	Machine            struct {
		Platform   string `yaml:"mode"`
		Arch       string `yaml:"arch"`
		SecureBoot bool   `yaml:"secureboot"`
		UKI        bool   `yaml:"useUKI"`
		BootMethod string `yaml:"bootMethod"`
		Suffix     string `yaml:"imageSuffix"`
	} `yaml:"machineSpec"`

	Patches   []string `yaml:"patches"`
	Manifests []string `yaml:"extraManifests"`
	Filename  string   `yaml:"filenameTmpl"`
}

type firewall struct {
	Default nethelpers.DefaultAction `yaml:"defaultAction"`
	Rules   []struct {
		Name    string                   `yaml:"name"`
		Ports   network.RulePortSelector `yaml:"portSelector"`
		Sources network.IngressConfig    `yaml:"ingress"`
	} `yaml:"rules"`
}

type volume struct {
	Name         string                 `yaml:"name"`
	Provisioning block.ProvisioningSpec `yaml:"provisioning"`
	Encryption   block.EncryptionSpec   `yaml:"encryption"`
}

type userVolume struct {
	Volume     volume               `yaml:",inline"`
	Type       *block.VolumeType    `yaml:"volumeType"`
	Filesystem block.FilesystemSpec `yaml:"filesystem"`
}

// schematic encodes to the bytes whose hash is its ID.
type schematic struct {
	Owner   string `yaml:"owner,omitempty"`
	Overlay struct {
		Image   string         `yaml:"image"`
		Name    string         `yaml:"name"`
		Options map[string]any `yaml:"options,omitempty"`
	} `yaml:"overlay,omitempty"`
	Customization struct {
		Embedded   string   `yaml:"embeddedMachineConfiguration,omitempty"`
		KernelArgs []string `yaml:"extraKernelArgs,omitempty"`
		Meta       []struct {
			Key   uint8  `yaml:"key"`
			Value string `yaml:"value"`
		} `yaml:"meta,omitempty"`
		Extensions struct {
			Official []string `yaml:"officialExtensions,omitempty"`
		} `yaml:"systemExtensions,omitempty"`
		Bootloader string `yaml:"bootloader,omitempty"`
		SecureBoot struct {
			EnrollKeys string `yaml:"enrollKeys,omitempty"`
			WellKnown  bool   `yaml:"includeWellKnownCertificates,omitempty"`
		} `yaml:"secureboot,omitempty"`
		DiskImage struct {
			SectorSize int32 `yaml:"sectorSize,omitempty"`
		} `yaml:"diskImage,omitempty"`
	} `yaml:"customization"`
}
