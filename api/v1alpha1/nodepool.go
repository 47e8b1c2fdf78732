package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// NodePool is a group of workers. One that you create stands alone, and counts as an
// entry of its TalosCluster's workers. For each of those entries Lemnos keeps one
// that the TalosCluster owns, and that is edited there.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=np,categories=lemnos
// +kubebuilder:subresource:status
// +kubebuilder:selectablefield:JSONPath=`.spec.cluster`
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.spec.cluster`
// +kubebuilder:subresource:scale:specpath=.spec.replicas,statuspath=.status.replicas
// +kubebuilder:printcolumn:name="Size",type=integer,JSONPath=`.status.size`
// +kubebuilder:printcolumn:name="Machines",type=integer,JSONPath=`.status.replicas`
// +kubebuilder:printcolumn:name="Working",type=integer,JSONPath=`.status.readyReplicas`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type NodePool struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Spec is what it should be.
	Spec NodePoolSpec `json:"spec"`

	// Status is what the operator last saw.
	// +optional
	// +kubebuilder:default={"observedGeneration":-1}
	Status NodePoolStatus `json:"status,omitzero"`
}

// StandsAlone reports whether a NodePool is a spec of its own, and no mirror of an entry of workers.
func (p *NodePool) StandsAlone() bool {
	owner := metav1.GetControllerOfNoCopy(p)
	return owner == nil || owner.Kind != TalosClusterKind
}

// NodePoolName names the NodePool of a pool, whoever has written it.
func NodePoolName(cluster, pool string) string { return cluster + "-" + pool }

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

	// Size is how many machines the pool should have, by its spec or its autoscaler.
	// +optional
	Size int32 `json:"size"`

	// Replicas is how many machines the pool has.
	// +optional
	Replicas int32 `json:"replicas"`

	// ReadyReplicas is how many of them work.
	// +optional
	ReadyReplicas int32 `json:"readyReplicas"`

	// UpdatedReplicas is how many are from its current machineTemplate, Talos version and image.
	// +optional
	UpdatedReplicas int32 `json:"updatedReplicas"`

	// Migration is set for a pool that replaces other Nodes.
	// +optional
	Migration *Migration `json:"migration,omitempty"`

	// Conditions has Ready, and whatever else applies.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// Migration counts the Nodes that a pool replaces.
type Migration struct {
	// Remaining have yet to be drained.
	Remaining int32 `json:"remaining"`

	// Drained are cordoned until their machines are gone.
	Drained int32 `json:"drained"`

	// Message says what comes next.
	Message string `json:"message"`
}
