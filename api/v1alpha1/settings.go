package v1alpha1

// MachineSettings can be set on the cluster, the control plane, a pool and a
// node. The nearest layer wins for each field and each map key. A list replaces
// the outer one, and [], {} and false override too. Only patches add up.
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

// Patch is a Talos machine config patch: a strategic merge of one or more
// documents, or a JSON 6902 list of operations. It may not change CAs, tokens,
// the identity of the cluster or machine, or the version in an image tag.
//
// +kubebuilder:validation:XValidation:rule="has(self.file) != has(self.inline)",message="set file or inline"
type Patch struct {
	// File is the path of the patch, relative to the cluster file.
	// +optional
	// +kubebuilder:validation:MaxLength=4096
	File string `json:"file,omitempty"`

	// Inline is the text of the patch.
	// +optional
	// +kubebuilder:validation:MaxLength=1048576
	Inline string `json:"inline,omitempty"`

	// Late applies the patch after the node's own patches.
	// +optional
	Late bool `json:"late,omitempty"`
}

// Network configures a machine's links.
type Network struct {
	// Interfaces are the links to configure. Others keep using DHCP.
	// +optional
	// +kubebuilder:validation:MaxItems=64
	Interfaces []Interface `json:"interfaces,omitzero"`
}

// Interface configures one link.
//
// +kubebuilder:validation:XValidation:rule="has(self.name) != has(self.mac)",message="set name or mac"
type Interface struct {
	// Name picks the link by name, such as eth0. Names can change between boots.
	// +optional
	// +kubebuilder:validation:MaxLength=127
	Name string `json:"name,omitempty"`

	// MAC picks the link by hardware address.
	// +optional
	// +kubebuilder:validation:MaxLength=17
	MAC string `json:"mac,omitempty"`

	// Addresses are static addresses with a prefix length, such as 192.0.2.11/24.
	// +optional
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=49
	Addresses []string `json:"addresses,omitzero"`

	// Gateway is the router for the default route of its IP family.
	// +optional
	// +kubebuilder:validation:MaxLength=45
	Gateway string `json:"gateway,omitempty"`

	// DHCP asks for an IPv4 address. Defaults to true on a link without addresses.
	// +optional
	DHCP *bool `json:"dhcp,omitempty"`

	// MTU is the largest packet, in bytes. Defaults to the link's own.
	// +optional
	// +kubebuilder:validation:Minimum=68
	// +kubebuilder:validation:Maximum=65535
	MTU int32 `json:"mtu,omitempty"`
}
