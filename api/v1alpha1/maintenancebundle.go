package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// MaintenanceBundle is a plan that `lemnos compile maintenance` has made ahead. It
// runs once, and is refused if the machines that it relies on have changed since.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=mb,categories=lemnos
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.spec.cluster`
// +kubebuilder:printcolumn:name="Operation",type=string,JSONPath=`.spec.operation`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type MaintenanceBundle struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Spec is what is asked for. It cannot change.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="a request's spec cannot change; make another, with a new name"
	Spec MaintenanceBundleSpec `json:"spec"`

	// Status is what the operator last saw.
	// +optional
	// +kubebuilder:default={"observedGeneration":-1}
	Status RequestStatus `json:"status,omitzero"`
}

// MaintenanceBundleList is a list of MaintenanceBundle objects.
//
// +kubebuilder:object:root=true
type MaintenanceBundleList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []MaintenanceBundle `json:"items"`
}

// ClusterName implements Request.
func (r *MaintenanceBundle) ClusterName() string { return r.Spec.Cluster }

// RequestStatus implements Request.
func (r *MaintenanceBundle) RequestStatus() *RequestStatus { return &r.Status }

// MaintenanceBundleSpec is an operation, and its plan.
//
// +kubebuilder:validation:XValidation:rule="(self.operation == 'upgrade') == (has(self.talosVersion) || has(self.kubernetesVersion))",message="the operation upgrade takes talosVersion or kubernetesVersion, and no other does"
// +kubebuilder:validation:XValidation:rule="!(self.operation in ['reboot', 'drain']) || has(self.nodes)",message="the operations reboot and drain take nodes"
type MaintenanceBundleSpec struct {
	ClusterRef `json:",inline"`

	// Format is the version of Basis and Steps.
	// +kubebuilder:validation:Minimum=1
	Format int32 `json:"format"`

	// Operation is upgrade, reboot, drain, backup or defrag.
	Operation BundleOperation `json:"operation"`

	// Nodes are those that it acts on.
	// +optional
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=1000
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=253
	Nodes []string `json:"nodes,omitzero"`

	Versions `json:",inline"`
	Storage  `json:",inline"`
	Consents `json:",inline"`

	// NotBefore, if set, is the earliest that it begins.
	// +optional
	NotBefore *metav1.Time `json:"notBefore,omitempty"`

	// PlannedAt is when the plan was made.
	PlannedAt metav1.Time `json:"plannedAt"`

	// Basis is a digest of the steps, and of the machines and etcd members that they rely on.
	// +kubebuilder:validation:Pattern=`^sha256:[0-9a-f]{64}$`
	// +kubebuilder:validation:MaxLength=71
	Basis string `json:"basis"`

	// Steps are all that it may do.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=2000
	Steps []RunStep `json:"steps"`
}

// BundleFormat is the latest MaintenanceBundleSpec.Format.
const BundleFormat = 1

// BundleOperation is what a MaintenanceBundle does.
//
// +kubebuilder:validation:Enum=upgrade;reboot;drain;backup;defrag
type BundleOperation string

// The values of BundleOperation.
const (
	BundleUpgrade BundleOperation = "upgrade"
	BundleReboot  BundleOperation = "reboot"
	BundleDrain   BundleOperation = "drain"
	BundleBackup  BundleOperation = "backup"
	BundleDefrag  BundleOperation = "defrag"
)
