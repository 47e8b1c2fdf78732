package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// EtcdMaintenance backs up, restores or defragments etcd, once. A restore waits for
// approval.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=em,categories=lemnos
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.spec.cluster`
// +kubebuilder:printcolumn:name="Operation",type=string,JSONPath=`.spec.operation`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type EtcdMaintenance struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Spec is what is asked for. It cannot change.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="a request's spec cannot change; make another, with a new name"
	Spec EtcdMaintenanceSpec `json:"spec"`

	// Status is what the operator last saw.
	// +optional
	// +kubebuilder:default={"observedGeneration":-1}
	Status RequestStatus `json:"status,omitzero"`
}

// EtcdMaintenanceList is a list of EtcdMaintenance objects.
//
// +kubebuilder:object:root=true
type EtcdMaintenanceList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []EtcdMaintenance `json:"items"`
}

// ClusterName implements Request.
func (r *EtcdMaintenance) ClusterName() string { return r.Spec.Cluster }

// RequestStatus implements Request.
func (r *EtcdMaintenance) RequestStatus() *RequestStatus { return &r.Status }

// EtcdMaintenanceSpec is an operation on etcd.
//
// +kubebuilder:validation:XValidation:rule="self.operation == 'restore' || !has(self.backupID) && !has(self.ageKeyRef)",message="backupID and ageKeyRef go with the operation restore"
// +kubebuilder:validation:XValidation:rule="self.operation == 'backup' || !has(self.contents) && !has(self.retention)",message="contents and retention go with the operation backup"
// +kubebuilder:validation:XValidation:rule="self.operation != 'defrag' || !has(self.store) && !has(self.volume)",message="a defragmentation takes no store"
// +kubebuilder:validation:XValidation:rule="self.operation != 'restore' || !has(self.volume) || has(self.backupID)",message="a restore from a volume must name its backupID"
type EtcdMaintenanceSpec struct {
	ClusterRef `json:",inline"`

	// Operation is backup, restore or defrag.
	Operation EtcdOperation `json:"operation"`

	// Contents is snapshot, the default, or everything, which adds the machine
	// configs and the cluster's secrets.
	// +optional
	Contents BackupContents `json:"contents,omitempty"`

	Storage      `json:",inline"`
	BackupSource `json:",inline"`
	Consents     `json:",inline"`
}

// EtcdOperation is what an EtcdMaintenance does.
//
// +kubebuilder:validation:Enum=backup;restore;defrag
type EtcdOperation string

// The values of EtcdOperation.
const (
	EtcdBackup  EtcdOperation = "backup"
	EtcdRestore EtcdOperation = "restore"
	EtcdDefrag  EtcdOperation = "defrag"
)
