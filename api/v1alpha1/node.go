package v1alpha1

// Node is one machine.
//
// +kubebuilder:validation:XValidation:rule="isIP(self.address) || self.address.contains('{{')",fieldPath=".address",message="address must be an IP address"
type Node struct {
	// Name is the machine's hostname, and may have dots. Changing it on a node
	// that has joined makes Kubernetes see a new Node.
	// +required
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// Address is the IP address of the configured machine. It says where to
	// find the machine; to assign it, use network.interfaces or DHCP.
	// +required
	// +kubebuilder:validation:MaxLength=45
	Address string `json:"address"`

	// InitialAddress is the machine's IP address in maintenance mode, if that
	// differs from address.
	// +optional
	// +kubebuilder:validation:MaxLength=45
	InitialAddress string `json:"initialAddress,omitempty"`

	// UUID is the machine's SMBIOS UUID. If set, no other machine is given this
	// node's config.
	// +optional
	// +kubebuilder:validation:MaxLength=36
	UUID string `json:"uuid,omitempty"`

	// MAC is the hardware address of one of the machine's links. If set, no
	// other machine is given this node's config.
	// +optional
	// +kubebuilder:validation:MaxLength=17
	MAC string `json:"mac,omitempty"`

	// VIPLink is the name or MAC address of the link that carries the VIP on
	// this control plane. Defaults to the declared link whose subnet holds the
	// VIP, or else the physical one. A change needs no reboot.
	// +optional
	// +kubebuilder:validation:MaxLength=127
	VIPLink string `json:"vipLink,omitempty"`

	// Runtime is machine, the default, or container. A container is never
	// installed, upgraded, rebooted or wiped, and needs no install disk.
	// +optional
	Runtime Runtime `json:"runtime,omitempty"`

	// Manage is how much Lemnos may do to the machine: full, the default;
	// config, to apply its configuration and no more; or none, to only watch.
	// +optional
	Manage Manage `json:"manage,omitempty"`

	// Profiles names the profiles for this machine, in place of its pool's.
	// +optional
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=63
	Profiles []string `json:"profiles,omitzero"`

	// MachineSettings apply to this machine alone.
	MachineSettings `json:",inline"`
}

// Runtime is what Talos runs on.
//
// +kubebuilder:validation:Enum=machine;container
type Runtime string

// The runtimes.
const (
	RuntimeMachine   Runtime = "machine"
	RuntimeContainer Runtime = "container"
)

// Manage is how much Lemnos may do to a machine.
//
// +kubebuilder:validation:Enum=full;config;none
type Manage string

// The levels of management.
const (
	ManageFull   Manage = "full"
	ManageConfig Manage = "config"
	ManageNone   Manage = "none"
)
