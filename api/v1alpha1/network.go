package v1alpha1

// Network configures a machine's links.
type Network struct {
	// Interfaces are the links to configure. Under contract v1.12, a link that
	// is left out no longer uses DHCP; under older ones it does.
	// +optional
	// +kubebuilder:validation:MaxItems=64
	Interfaces []Interface `json:"interfaces,omitzero"`
}

// Interface configures one link.
//
// +kubebuilder:validation:XValidation:rule="has(self.name) != has(self.mac)",message="set name or mac"
// +kubebuilder:validation:XValidation:rule="!(has(self.bond) && has(self.bridge))",message="set bond or bridge, not both"
type Interface struct {
	// Name picks the link by name, such as eth0, or names a bond or a bridge.
	// The names of physical links can change between boots.
	// +optional
	// +kubebuilder:validation:MaxLength=127
	Name string `json:"name,omitempty"`

	// MAC picks the link by hardware address.
	// +optional
	// +kubebuilder:validation:MaxLength=17
	MAC string `json:"mac,omitempty"`

	// Addressing is the link's own.
	Addressing `json:",inline"`

	// Bond makes the link out of several others.
	// +optional
	Bond *Bond `json:"bond,omitempty"`

	// Bridge makes the link a bridge.
	// +optional
	Bridge *Bridge `json:"bridge,omitempty"`

	// VLANs are tagged networks on the link.
	// +optional
	// +kubebuilder:validation:MaxItems=64
	VLANs []VLAN `json:"vlans,omitzero"`
}

// Addressing is how a link takes part in an IP network.
type Addressing struct {
	// Addresses are static addresses of either IP family, with a prefix length,
	// such as 192.0.2.11/24.
	// +optional
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=49
	Addresses []string `json:"addresses,omitzero"`

	// Gateway is the router for the default route of its IP family.
	// +optional
	// +kubebuilder:validation:MaxLength=45
	Gateway string `json:"gateway,omitempty"`

	// Gateway6 is the IPv6 router, on a link whose gateway is the IPv4 one.
	// +optional
	// +kubebuilder:validation:MaxLength=45
	Gateway6 string `json:"gateway6,omitempty"`

	// Routes are further static routes.
	// +optional
	// +kubebuilder:validation:MaxItems=64
	Routes []Route `json:"routes,omitzero"`

	// DHCP asks for an IPv4 address. Defaults to true on a link that has no
	// addresses or VLANs, and is no part of a bond or bridge.
	// +optional
	DHCP *bool `json:"dhcp,omitempty"`

	// MTU is the largest packet, in bytes. Defaults to the link's own.
	// +optional
	// +kubebuilder:validation:Minimum=68
	// +kubebuilder:validation:Maximum=65535
	MTU int32 `json:"mtu,omitempty"`
}

// Route is a static route.
type Route struct {
	// Network is the destination, such as 198.51.100.0/24.
	// +required
	// +kubebuilder:validation:MaxLength=43
	Network string `json:"network"`

	// Gateway is the router. By default the network is on the link itself.
	// +optional
	// +kubebuilder:validation:MaxLength=45
	Gateway string `json:"gateway,omitempty"`

	// Metric ranks routes to one network, lowest first.
	// +optional
	// +kubebuilder:validation:Minimum=0
	Metric int32 `json:"metric,omitempty"`
}

// Bond joins links into one.
type Bond struct {
	// Links are the names or MAC addresses of its members.
	// +required
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=127
	Links []string `json:"links"`

	// Mode is how traffic is spread. Defaults to active-backup, which needs
	// nothing of the switch.
	// +optional
	// +kubebuilder:validation:Enum=active-backup;"802.3ad";balance-rr;balance-xor;broadcast;balance-tlb;balance-alb
	Mode string `json:"mode,omitempty"`

	// LACPRate is slow or fast, for 802.3ad. Defaults to the kernel's.
	// +optional
	// +kubebuilder:validation:Enum=slow;fast
	LACPRate string `json:"lacpRate,omitempty"`

	// XmitHashPolicy picks a member for each packet. Defaults to the kernel's.
	// +optional
	// +kubebuilder:validation:Enum=layer2;"layer3+4";"layer2+3";"encap2+3";"encap3+4"
	XmitHashPolicy string `json:"xmitHashPolicy,omitempty"`

	// MIIMon is how often members are checked, in milliseconds. Defaults to 100.
	// Under 802.3ad, a member must be up or down for twice as long to count as so.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=60000
	MIIMon int32 `json:"miimon,omitempty"`
}

// Bridge joins links as a switch does.
type Bridge struct {
	// Links are the names of its ports or, from contract v1.9, their MAC addresses.
	// +optional
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=127
	Links []string `json:"links,omitzero"`

	// STP turns on the spanning tree protocol.
	// +optional
	STP bool `json:"stp,omitempty"`
}

// VLAN is a tagged network on a link.
type VLAN struct {
	// ID is the tag.
	// +required
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=4094
	ID int32 `json:"id"`

	// Addressing is the VLAN's own.
	Addressing `json:",inline"`
}
