package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Host is a server that has been booted into Talos's maintenance mode. Clusters
// claim it by its labels, and install Talos on it.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,categories=lemnos
// +kubebuilder:subresource:status
// +kubebuilder:metadata:labels={"clusterctl.cluster.x-k8s.io=","clusterctl.cluster.x-k8s.io/move="}
// +kubebuilder:printcolumn:name="Address",type=string,JSONPath=`.spec.address`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Namespace",type=string,JSONPath=`.status.claim.namespace`
// +kubebuilder:printcolumn:name="Machine",type=string,JSONPath=`.status.claim.machine`
// +kubebuilder:printcolumn:name="CPUs",type=integer,JSONPath=`.status.hardware.cpus`
// +kubebuilder:printcolumn:name="Memory MiB",type=integer,JSONPath=`.status.hardware.memoryMiB`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type Host struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Spec is what it should be.
	Spec HostSpec `json:"spec"`

	// Status is what the operator last saw.
	// +optional
	Status HostStatus `json:"status,omitzero"`
}

// HostList is a list of Hosts.
//
// +kubebuilder:object:root=true
type HostList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []Host `json:"items"`
}

// HostSpec says where a server is and who may have it.
type HostSpec struct {
	// Address is its IP address, both in maintenance mode and with a config. It cannot change.
	// +kubebuilder:validation:MaxLength=45
	// +kubebuilder:validation:XValidation:rule="isIP(self)",message="address must be an IP address"
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="address cannot change; make another Host"
	Address string `json:"address"`

	// Namespaces are those whose clusters may claim it. By default any may.
	// +optional
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MaxLength=63
	Namespaces []string `json:"namespaces,omitempty"`
}

// HostStatus is a server as it was last seen.
type HostStatus struct {
	// ObservedGeneration is that of the spec which this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Phase says whether it can be claimed.
	// +optional
	Phase HostPhase `json:"phase,omitempty"`

	// Hardware is what it reported before it was claimed.
	// +optional
	Hardware *Hardware `json:"hardware,omitempty"`

	// Claim lasts until the machine has been reset.
	// +optional
	Claim *Claim `json:"claim,omitempty"`

	// Conditions has Ready, and whatever else applies.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// HostPhase is a server's state in one word.
//
// +kubebuilder:validation:Enum=Available;Claimed;InUse;Unreachable;Duplicate
type HostPhase string

// The values of HostPhase.
const (
	// HostAvailable is in maintenance mode.
	HostAvailable HostPhase = "Available"
	// HostClaimed belongs to a cluster.
	HostClaimed HostPhase = "Claimed"
	// HostInUse has a config, or the data of an earlier one, and no claim.
	HostInUse HostPhase = "InUse"
	// HostUnreachable does not answer.
	HostUnreachable HostPhase = "Unreachable"
	// HostDuplicate is the same server as another Host.
	HostDuplicate HostPhase = "Duplicate"
)

// Hardware is what a server is made of.
type Hardware struct {
	// UUID is the SMBIOS UUID, if the firmware has one.
	// +optional
	UUID string `json:"uuid,omitempty"`

	// MACs are the addresses of its physical links.
	// +optional
	MACs []string `json:"macs,omitempty"`

	// CPUs counts its threads.
	// +optional
	CPUs int32 `json:"cpus,omitempty"`

	// MemoryMiB sums up its memory modules.
	// +optional
	MemoryMiB int64 `json:"memoryMiB,omitempty"`

	// Disks are its block devices.
	// +optional
	Disks []HostDisk `json:"disks,omitempty"`

	// TalosVersion is the release that it was booted with.
	// +optional
	TalosVersion string `json:"talosVersion,omitempty"`
}

// HostDisk is a block device.
type HostDisk struct {
	// Path is the device's name during this boot.
	Path string `json:"path"`

	// Size is in bytes.
	Size int64 `json:"size"`

	// Model is as in install.diskSelector.
	// +optional
	Model string `json:"model,omitempty"`

	// Serial is as in install.diskSelector.
	// +optional
	Serial string `json:"serial,omitempty"`

	// Contents lists the partitions and file systems on it.
	// +optional
	Contents []string `json:"contents,omitempty"`
}

// Claim says which machine a Host is.
type Claim struct {
	// Namespace is that of the cluster.
	Namespace string `json:"namespace"`

	// Cluster names the TalosCluster, or with capi the Cluster.
	Cluster string `json:"cluster"`

	// CAPI is set if the machine is a LemnosMachine.
	// +optional
	CAPI bool `json:"capi,omitempty"`

	// Pool is controlplane for a control plane.
	Pool string `json:"pool"`

	// Machine is the node's name, or the LemnosMachine's. It is empty while the Host is kept
	// for the pool's next one.
	Machine string `json:"machine"`

	// KeptUntil is when a blank Host is no longer kept so.
	// +optional
	KeptUntil *metav1.Time `json:"keptUntil,omitempty"`

	// Revision is a digest of the machineTemplate that it was claimed for.
	// +optional
	Revision string `json:"revision,omitempty"`
}
