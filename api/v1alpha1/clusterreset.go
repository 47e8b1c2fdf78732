package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ClusterReset destroys a cluster, once it is approved. Every machine is wiped back
// to maintenance mode, and the TalosCluster is suspended.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=crst,categories=lemnos
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.spec.cluster`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type ClusterReset struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Spec is what is asked for. It cannot change.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="a request's spec cannot change; make another, with a new name"
	Spec ClusterResetSpec `json:"spec"`

	// Status is what the operator last saw.
	// +optional
	// +kubebuilder:default={"observedGeneration":-1}
	Status RequestStatus `json:"status,omitzero"`
}

// ClusterResetList is a list of ClusterReset objects.
//
// +kubebuilder:object:root=true
type ClusterResetList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []ClusterReset `json:"items"`
}

// ClusterName implements Request.
func (r *ClusterReset) ClusterName() string { return r.Spec.Cluster }

// RequestStatus implements Request.
func (r *ClusterReset) RequestStatus() *RequestStatus { return &r.Status }

// ClusterResetSpec says what is wiped, besides each machine's config and EPHEMERAL partition.
type ClusterResetSpec struct {
	ClusterRef `json:",inline"`

	// WipeSystemDisk wipes the whole system disk, so that no Talos is left to boot.
	// +optional
	WipeSystemDisk bool `json:"wipeSystemDisk,omitempty"`

	// WipeDataDisks wipes every other local disk too.
	// +optional
	WipeDataDisks bool `json:"wipeDataDisks,omitempty"`

	Consents `json:",inline"`
}
