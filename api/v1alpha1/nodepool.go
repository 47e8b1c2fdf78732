package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// NodePool is a group of workers. Lemnos keeps one for each entry of a
// TalosCluster's workers, which is where to edit it.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=np,categories=lemnos
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.spec.cluster`
// +kubebuilder:printcolumn:name="Machines",type=integer,JSONPath=`.status.replicas`
// +kubebuilder:printcolumn:name="Working",type=integer,JSONPath=`.status.readyReplicas`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type NodePool struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Spec is what it should be.
	Spec NodePoolSpec `json:"spec"`

	// Status is what the operator last saw.
	// +optional
	Status NodePoolStatus `json:"status,omitzero"`
}

// NodePoolList is a list of NodePools.
//
// +kubebuilder:object:root=true
type NodePoolList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []NodePool `json:"items"`
}

// NodePoolSpec is a pool and its cluster.
type NodePoolSpec struct {
	// Cluster names the TalosCluster.
	// +kubebuilder:validation:MaxLength=49
	Cluster string `json:"cluster"`

	Pool `json:",inline"`
}

// NodePoolStatus counts a pool's machines.
type NodePoolStatus struct {
	// ObservedGeneration is that of the spec which this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Replicas is how many machines the pool has.
	// +optional
	Replicas int32 `json:"replicas"`

	// ReadyReplicas is how many of them work.
	// +optional
	ReadyReplicas int32 `json:"readyReplicas"`

	// Conditions has Ready, and whatever else applies.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}
