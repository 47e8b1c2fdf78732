package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// TalosMachineConfigBackup stores every node's machine config, and the cluster's
// secrets, once.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=mcb,categories=lemnos
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.spec.cluster`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type TalosMachineConfigBackup struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Spec is what is asked for. It cannot change.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="a request's spec cannot change; make another, with a new name"
	Spec TalosMachineConfigBackupSpec `json:"spec"`

	// Status is what the operator last saw.
	// +optional
	// +kubebuilder:default={"observedGeneration":-1}
	Status RequestStatus `json:"status,omitzero"`
}

// TalosMachineConfigBackupList is a list of TalosMachineConfigBackup objects.
//
// +kubebuilder:object:root=true
type TalosMachineConfigBackupList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []TalosMachineConfigBackup `json:"items"`
}

// ClusterName implements Request.
func (r *TalosMachineConfigBackup) ClusterName() string { return r.Spec.Cluster }

// RequestStatus implements Request.
func (r *TalosMachineConfigBackup) RequestStatus() *RequestStatus { return &r.Status }

// TalosMachineConfigBackupSpec says where the configs go.
type TalosMachineConfigBackupSpec struct {
	ClusterRef `json:",inline"`
	Storage    `json:",inline"`
}

// TalosMachineConfigRestore gives nodes the machine configs that they had in a
// backup, once. Where those differ from the spec, they then count as drift.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=mcr,categories=lemnos
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.spec.cluster`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type TalosMachineConfigRestore struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Spec is what is asked for. It cannot change.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="a request's spec cannot change; make another, with a new name"
	Spec TalosMachineConfigRestoreSpec `json:"spec"`

	// Status is what the operator last saw.
	// +optional
	// +kubebuilder:default={"observedGeneration":-1}
	Status RequestStatus `json:"status,omitzero"`
}

// TalosMachineConfigRestoreList is a list of TalosMachineConfigRestore objects.
//
// +kubebuilder:object:root=true
type TalosMachineConfigRestoreList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []TalosMachineConfigRestore `json:"items"`
}

// ClusterName implements Request.
func (r *TalosMachineConfigRestore) ClusterName() string { return r.Spec.Cluster }

// RequestStatus implements Request.
func (r *TalosMachineConfigRestore) RequestStatus() *RequestStatus { return &r.Status }

// TalosMachineConfigRestoreSpec says which nodes get their configs back, and from where.
//
// +kubebuilder:validation:XValidation:rule="!has(self.volume) || has(self.backupID)",message="a restore from a volume must name its backupID"
type TalosMachineConfigRestoreSpec struct {
	ClusterRef   `json:",inline"`
	Targets      `json:",inline"`
	Storage      `json:",inline"`
	BackupSource `json:",inline"`
	Consents     `json:",inline"`
}
