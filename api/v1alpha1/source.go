package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// MachineTemplate says where counted machines come from.
type MachineTemplate struct {
	// Spec names the source.
	// +optional
	Spec MachineSource `json:"spec,omitzero"`
}

// MachineSource is a supply of machines. It has exactly one field.
//
// +kubebuilder:validation:XValidation:rule="[has(self.hosts), has(self.kubevirt), has(self.hetzner), has(self.azure)].exists_one(set, set)",message="set exactly one of hosts, kubevirt, hetzner and azure"
type MachineSource struct {
	// Hosts takes machines from the inventory of Hosts.
	// +optional
	Hosts *HostSource `json:"hosts,omitempty"`

	// KubeVirt makes VirtualMachines in the management cluster.
	// +optional
	KubeVirt *KubeVirtSource `json:"kubevirt,omitempty"`

	// Hetzner makes servers in Hetzner Cloud.
	// +optional
	Hetzner *HetznerSource `json:"hetzner,omitempty"`

	// Azure makes virtual machines in Azure.
	// +optional
	Azure *AzureSource `json:"azure,omitempty"`
}

// Backend names a field of MachineSource.
type Backend string

// The backends.
const (
	BackendHosts    Backend = "hosts"
	BackendKubeVirt Backend = "kubevirt"
	BackendHetzner  Backend = "hetzner"
	BackendAzure    Backend = "azure"
)

// Backend returns the first that is set, and is empty if none is.
func (s MachineSource) Backend() Backend {
	switch {
	case s.Hosts != nil:
		return BackendHosts
	case s.KubeVirt != nil:
		return BackendKubeVirt
	case s.Hetzner != nil:
		return BackendHetzner
	case s.Azure != nil:
		return BackendAzure
	}
	return ""
}

// Location names the source's Location, and is empty for Hosts.
func (s MachineSource) Location() string {
	switch {
	case s.KubeVirt != nil:
		return s.KubeVirt.Location
	case s.Hetzner != nil:
		return s.Hetzner.Location
	case s.Azure != nil:
		return s.Azure.Location
	}
	return ""
}

// Type is what a Location's limits call the source's machines. It is empty for
// Hosts, and for VirtualMachines without an instance type.
func (s MachineSource) Type() string {
	switch {
	case s.KubeVirt != nil:
		return s.KubeVirt.InstanceType
	case s.Hetzner != nil:
		return s.Hetzner.ServerType
	case s.Azure != nil:
		return s.Azure.Size
	}
	return ""
}

// Account returns the tenant's own, or nil if the source uses its Location's.
func (s MachineSource) Account() *Account {
	switch {
	case s.Hetzner != nil && s.Hetzner.Account != nil:
		return &s.Hetzner.Account.Account
	case s.Azure != nil && s.Azure.Account != nil:
		return &s.Azure.Account.Account
	}
	return nil
}

// HostSource takes machines from the inventory of Hosts.
type HostSource struct {
	// Selector picks Hosts by label. By default any will do.
	// +optional
	Selector *metav1.LabelSelector `json:"selector,omitempty"`
}

// LocationRef names a Location.
type LocationRef struct {
	// Location names one for this backend that is open to the cluster's namespace.
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$`
	// +kubebuilder:validation:MaxLength=63
	Location string `json:"location"`
}

// KubeVirtSource is a kind of VirtualMachine.
//
// +kubebuilder:validation:XValidation:rule="has(self.instanceType) ? !has(self.cpus) && !has(self.memory) : has(self.cpus) && has(self.memory)",message="set instanceType, or cpus and memory"
type KubeVirtSource struct {
	LocationRef `json:",inline"`

	// InstanceType names a VirtualMachineClusterInstancetype, such as u1.large.
	// +optional
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$`
	// +kubebuilder:validation:MaxLength=253
	InstanceType string `json:"instanceType,omitempty"`

	// CPUs counts its cores.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1024
	CPUs int32 `json:"cpus,omitempty"`

	// Memory is a size, such as 4Gi.
	// +optional
	// +kubebuilder:validation:Pattern=`^[1-9][0-9]{0,6}(Mi|Gi|Ti)$`
	Memory string `json:"memory,omitempty"`

	// DiskSize is that of the system disk. The default is 20Gi.
	// +optional
	// +kubebuilder:validation:Pattern=`^[1-9][0-9]{0,4}(Gi|Ti)$`
	DiskSize string `json:"diskSize,omitempty"`

	// BlockSize is what that disk shows the guest. The default is KubeVirt's.
	// +optional
	BlockSize *BlockSize `json:"blockSize,omitempty"`

	// Scheduling places the VirtualMachines among the management cluster's Nodes.
	// +optional
	Scheduling *Scheduling `json:"scheduling,omitempty"`
}

// BlockSize is a disk's sector sizes, in bytes.
//
// +kubebuilder:validation:XValidation:rule="self.logical <= self.physical",message="logical must not be more than physical"
type BlockSize struct {
	// Logical must be 512 for the usual Talos images.
	// +kubebuilder:validation:Enum=512;4096
	Logical int32 `json:"logical"`

	// Physical is 4096 on 4K-native storage.
	// +kubebuilder:validation:Enum=512;4096
	Physical int32 `json:"physical"`
}

// Scheduling places VirtualMachines.
type Scheduling struct {
	// NodeSelector adds to the Location's, which wins.
	// +optional
	// +kubebuilder:validation:MaxProperties=32
	NodeSelector map[string]string `json:"nodeSelector,omitzero"`

	// Tolerations are the keys of taints to tolerate. The Location must list each.
	// +optional
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=316
	Tolerations []string `json:"tolerations,omitzero"`

	// SpreadBy are the labels of Nodes, such as kubernetes.io/hostname, over whose
	// values a pool's machines are spread where that is possible.
	// +optional
	// +kubebuilder:validation:MaxItems=8
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=316
	SpreadBy []string `json:"spreadBy,omitzero"`
}

// HetznerSource is a kind of server.
type HetznerSource struct {
	LocationRef `json:",inline"`

	// ServerType is a name, such as cx33.
	// +kubebuilder:validation:Pattern=`^[a-z][-a-z0-9]{0,31}$`
	ServerType string `json:"serverType"`

	// Account is a project of your own, in place of the Location's.
	// +optional
	Account *HetznerAccount `json:"account,omitempty"`
}

// AzureSource is a kind of virtual machine.
type AzureSource struct {
	LocationRef `json:",inline"`

	// Size is a name, such as Standard_D4s_v5.
	// +kubebuilder:validation:Pattern=`^[A-Za-z][-_A-Za-z0-9]{0,63}$`
	Size string `json:"size"`

	// DiskSize is that of the system disk. The default is 32Gi.
	// +optional
	// +kubebuilder:validation:Pattern=`^[1-9][0-9]{0,3}Gi$`
	DiskSize string `json:"diskSize,omitempty"`

	// Zone is an availability zone of the region, such as "1".
	// +optional
	// +kubebuilder:validation:Pattern=`^[1-9]$`
	Zone string `json:"zone,omitempty"`

	// Account is a subscription of your own, in place of the Location's.
	// +optional
	Account *AzureAccount `json:"account,omitempty"`
}
