package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// LemnosMachine is a Host that a Machine has, or is to have.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=cluster-api
// +kubebuilder:subresource:status
// +kubebuilder:metadata:labels={"cluster.x-k8s.io/v1beta2=v1alpha1","clusterctl.cluster.x-k8s.io="}
// +kubebuilder:printcolumn:name="Host",type=string,JSONPath=`.spec.host`
// +kubebuilder:printcolumn:name="Stage",type=string,JSONPath=`.spec.record.stage`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type LemnosMachine struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Spec is what it should be.
	// +optional
	Spec LemnosMachineSpec `json:"spec"`

	// Status is what the provider last saw.
	// +optional
	Status LemnosMachineStatus `json:"status,omitzero"`
}

// LemnosMachineList is a list of LemnosMachines.
//
// +kubebuilder:object:root=true
type LemnosMachineList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []LemnosMachine `json:"items"`
}

// MachineSettings say which Host a machine may have, and what may be done to it.
type MachineSettings struct {
	// HostSelector picks Hosts by their labels. By default any will do.
	// +optional
	HostSelector *metav1.LabelSelector `json:"hostSelector,omitempty"`

	// WipeInstallDisk lets Talos be installed on a disk that holds data.
	// +optional
	WipeInstallDisk bool `json:"wipeInstallDisk,omitempty"`

	// AdditionsSecretName names a Secret whose key value is YAML to merge into the bootstrap
	// data: mappings by key, and lists by appending. It is for what no template should show.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	AdditionsSecretName string `json:"additionsSecretName,omitempty"`
}

// LemnosMachineSpec also holds what the provider must not forget, since clusterctl move drops a status.
//
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.record) || has(self.record) && (!has(oldSelf.host) || has(self.host) && self.host == oldSelf.host)",message="a machine keeps its Host; delete the Machine to give that up"
type LemnosMachineSpec struct {
	MachineSettings `json:",inline"`

	// Host is filled in by the provider, unless you choose one.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Host string `json:"host,omitempty"`

	// ProviderID is filled in by the provider, and is that of its Node.
	// +optional
	// +kubebuilder:validation:MaxLength=512
	ProviderID string `json:"providerID,omitempty"`

	// Record is the provider's own.
	// +optional
	Record *Record `json:"record,omitempty"`
}

// Record is what has been done to a Host. It is written before each call.
type Record struct {
	// Stage is how far it has come.
	Stage Stage `json:"stage"`

	// Since is when that last changed, or its call was repeated.
	Since metav1.Time `json:"since"`

	// Pool is the one that the Host was claimed for.
	Pool string `json:"pool"`

	// Address is the Host's.
	Address string `json:"address"`

	// UUID and MACs are those of the only server that may be written to.
	// +optional
	UUID string `json:"uuid,omitempty"`

	// MACs go with UUID.
	// +optional
	MACs []string `json:"macs,omitempty"`

	// Hostname is empty until it is known.
	// +optional
	Hostname string `json:"hostname,omitempty"`

	// Installer is the image of the last upgrade that was sent.
	// +optional
	Installer string `json:"installer,omitempty"`

	// BootID is that of the boot in which it was sent.
	// +optional
	BootID string `json:"bootID,omitempty"`
}

// Stage is a step in a Host's life as a machine.
//
// +kubebuilder:validation:Enum=Claimed;Sending;Configured;Running;Wiping
type Stage string

// The values of Stage.
const (
	// StageClaimed has been sent nothing.
	StageClaimed Stage = "Claimed"
	// StageSending may have its config.
	StageSending Stage = "Sending"
	// StageConfigured has accepted it.
	StageConfigured Stage = "Configured"
	// StageRunning has had a Node, and is never configured or upgraded again.
	StageRunning Stage = "Running"
	// StageWiping may have been reset.
	StageWiping Stage = "Wiping"
)

// LemnosMachineStatus is what Cluster API reads.
type LemnosMachineStatus struct {
	// Initialization is done once the Host has its config. It does not wait for a Node.
	// +optional
	Initialization Initialization `json:"initialization,omitzero"`

	// Addresses are its hostname, if that is known, and its IP address.
	// +optional
	Addresses []Address `json:"addresses,omitempty"`

	// FailureDomain is the Host's zone.
	// +optional
	FailureDomain string `json:"failureDomain,omitempty"`

	// Conditions has Ready and Paused, and whatever else applies.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// Address is one of a machine's.
type Address struct {
	// Type is Hostname or InternalIP.
	Type string `json:"type"`

	// Address is the name or the address.
	Address string `json:"address"`
}
