package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// NodeMaintenance patches or hardens nodes, or rotates their credentials. A patch
// or a profile stays part of the cluster's desired state until this object is deleted.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=nm,categories=lemnos
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.spec.cluster`
// +kubebuilder:printcolumn:name="Operation",type=string,JSONPath=`.spec.operation`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type NodeMaintenance struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Spec is what is asked for. It cannot change.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="a request's spec cannot change; make another, with a new name"
	Spec NodeMaintenanceSpec `json:"spec"`

	// Status is what the operator last saw.
	// +optional
	// +kubebuilder:default={"observedGeneration":-1}
	Status RequestStatus `json:"status,omitzero"`
}

// NodeMaintenanceList is a list of NodeMaintenance objects.
//
// +kubebuilder:object:root=true
type NodeMaintenanceList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []NodeMaintenance `json:"items"`
}

// ClusterName implements Request.
func (r *NodeMaintenance) ClusterName() string { return r.Spec.Cluster }

// RequestStatus implements Request.
func (r *NodeMaintenance) RequestStatus() *RequestStatus { return &r.Status }

// NodeMaintenanceSpec is a change to machine configs.
//
// +kubebuilder:validation:XValidation:rule="(self.operation == 'patch') == has(self.patches)",message="the operation patch takes patches, and no other does"
// +kubebuilder:validation:XValidation:rule="(self.operation == 'hardening-apply') == has(self.hardeningProfile)",message="the operation hardening-apply takes hardeningProfile, and no other does"
// +kubebuilder:validation:XValidation:rule="(self.operation == 'credential-rotate') == has(self.credential)",message="the operation credential-rotate takes credential, and no other does"
// +kubebuilder:validation:XValidation:rule="self.operation != 'credential-rotate' || !has(self.nodes) && !has(self.pools)",message="every node shares those credentials, so their rotation takes no nodes or pools"
type NodeMaintenanceSpec struct {
	ClusterRef `json:",inline"`

	// Operation is patch, hardening-apply or credential-rotate.
	Operation NodeMaintenanceOperation `json:"operation"`

	Targets  `json:",inline"`
	Consents `json:",inline"`

	// Patches apply after all those of the cluster's spec.
	// +optional
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	Patches []Patch `json:"patches,omitzero"`

	// HardeningProfile names one in the same namespace.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	HardeningProfile string `json:"hardeningProfile,omitempty"`

	// Credential is tokens, with which machines join and which takes a reboot of
	// each, or service-account, the key behind every pod's token.
	// +optional
	// +kubebuilder:validation:Enum=tokens;service-account
	Credential string `json:"credential,omitempty"`
}

// NodeMaintenanceOperation is what a NodeMaintenance does.
//
// +kubebuilder:validation:Enum=patch;hardening-apply;credential-rotate
type NodeMaintenanceOperation string

// The values of NodeMaintenanceOperation.
const (
	NodePatch            NodeMaintenanceOperation = "patch"
	NodeHardeningApply   NodeMaintenanceOperation = "hardening-apply"
	NodeCredentialRotate NodeMaintenanceOperation = "credential-rotate"
)
