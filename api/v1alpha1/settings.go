package v1alpha1

// MachineSettings can be set on the cluster, the control plane, a pool, a
// profile and a node. The nearest layer wins for each field and each map key. A
// list replaces the outer one, and [], {} and false override too. Only patches
// and hardening profiles add up.
type MachineSettings struct {
	// TalosVersion is the Talos release, such as v1.12.6. It is required on the
	// cluster; set it on a pool or node to hold that back. Changing it is an
	// upgrade, which reboots.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	TalosVersion string `json:"talosVersion,omitempty"`

	// Install says which disk Talos is installed on, erasing it. A change does
	// not move a system that is installed.
	// +optional
	Install *Install `json:"install,omitempty"`

	// Image says which Talos image to install. Defaults to the Image Factory's
	// image without extensions. Changing it is an upgrade, which reboots.
	// +optional
	Image *Image `json:"image,omitempty"`

	// Patches are Talos machine config patches, applied in order after those of
	// the outer layers. What a change costs depends on the fields it touches.
	// +optional
	// +kubebuilder:validation:MaxItems=128
	Patches []Patch `json:"patches,omitzero"`

	// HardeningProfiles names HardeningProfiles, which apply before any patch. Like
	// patches, they add to those of the outer layers.
	// +optional
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=253
	HardeningProfiles []string `json:"hardeningProfiles,omitzero"`

	// Values are what templates see as .Values.
	// +optional
	// +kubebuilder:validation:MaxProperties=1024
	Values map[string]string `json:"values,omitzero"`

	// SetHostname makes a node's name its hostname. Defaults to true. With
	// false the hostname is left to patches, DHCP or Talos.
	// +optional
	SetHostname *bool `json:"setHostname,omitempty"`

	// Labels are set on the Kubernetes Node. A change needs no reboot.
	// +optional
	// +kubebuilder:validation:MaxProperties=128
	Labels map[string]string `json:"labels,omitzero"`

	// Annotations are set on the Kubernetes Node. They need Talos 1.8. A change
	// needs no reboot.
	// +optional
	// +kubebuilder:validation:MaxProperties=128
	Annotations map[string]string `json:"annotations,omitzero"`

	// Taints are set on the Kubernetes Node, each as "value:Effect" or "Effect".
	// They need Talos 1.6. A change needs no reboot.
	// +optional
	// +kubebuilder:validation:MaxProperties=128
	Taints map[string]string `json:"taints,omitzero"`

	// CertSANs are further names and addresses for the certificate of the Talos
	// API. A change needs no reboot.
	// +optional
	// +kubebuilder:validation:MaxItems=128
	// +kubebuilder:validation:items:MaxLength=253
	CertSANs []string `json:"certSANs,omitzero"`

	// Nameservers are the IP addresses of DNS servers. By default they come from
	// DHCP or from Talos. A change needs no reboot.
	// +optional
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=45
	Nameservers []string `json:"nameservers,omitzero"`

	// Network configures links. By default every physical link uses DHCP. A
	// change needs no reboot, and undoes itself if it cuts the machine off.
	// +optional
	Network *Network `json:"network,omitempty"`

	// RegistryMirrors says where to pull images from in place of each registry,
	// such as docker.io, or of all with "*". A change needs no reboot.
	// +optional
	// +kubebuilder:validation:MaxProperties=64
	RegistryMirrors map[string]RegistryMirror `json:"registryMirrors,omitzero"`
}

// Profile is machine settings that the control plane, pools and nodes can share.
type Profile struct {
	// Profiles names the profiles that this one builds on.
	// +optional
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=63
	Profiles []string `json:"profiles,omitzero"`

	// MachineSettings apply to every machine that uses the profile.
	MachineSettings `json:",inline"`
}

// RegistryMirror is where to pull one registry's images from.
type RegistryMirror struct {
	// Endpoints are URLs, tried in order. None removes an outer layer's mirror.
	// +optional
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=2048
	Endpoints []string `json:"endpoints,omitzero"`

	// OverridePath uses each endpoint's path as it is, without adding /v2.
	// +optional
	OverridePath bool `json:"overridePath,omitempty"`

	// SkipFallback never turns to the registry itself. It needs Talos 1.9.
	// +optional
	SkipFallback bool `json:"skipFallback,omitempty"`
}

// Install picks the system disk. Either field replaces both of an outer layer.
//
// +kubebuilder:validation:XValidation:rule="!(has(self.disk) && has(self.diskSelector))",message="set disk or diskSelector, not both"
type Install struct {
	// Disk is a device path, such as /dev/sda.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	Disk string `json:"disk,omitempty"`

	// DiskSelector picks the disk by its properties, which unlike device names
	// do not change between boots. It must match exactly one disk.
	// +optional
	DiskSelector *DiskSelector `json:"diskSelector,omitempty"`
}

// DiskSelector matches a disk that has all the given properties, as shown by
// `talosctl get disks`.
//
// +kubebuilder:validation:MinProperties=1
type DiskSelector struct {
	// Size is a size with an optional comparison, such as ">= 500GB".
	// +optional
	// +kubebuilder:validation:MaxLength=32
	Size string `json:"size,omitempty"`

	// Model is the model name, in which * matches anything.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	Model string `json:"model,omitempty"`

	// Serial is the serial number.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	Serial string `json:"serial,omitempty"`

	// WWID is the world wide identifier.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	WWID string `json:"wwid,omitempty"`

	// UUID is the disk's own UUID.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	UUID string `json:"uuid,omitempty"`

	// Modalias is the kernel's module alias for the device.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	Modalias string `json:"modalias,omitempty"`

	// BusPath is the disk's place on its bus.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	BusPath string `json:"busPath,omitempty"`

	// Type is ssd, hdd, nvme or sd.
	// +optional
	// +kubebuilder:validation:Enum=ssd;hdd;nvme;sd
	Type string `json:"type,omitempty"`
}
