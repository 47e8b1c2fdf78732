package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// NodeOperation acts on named machines, once. What a scale-up adds, or a
// decommission takes away, stays so until this object is deleted.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=nop,categories=lemnos
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.spec.cluster`
// +kubebuilder:printcolumn:name="Operation",type=string,JSONPath=`.spec.operation`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type NodeOperation struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Spec is what is asked for. It cannot change.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="a request's spec cannot change; make another, with a new name"
	Spec NodeOperationSpec `json:"spec"`

	// Status is what the operator last saw.
	// +optional
	// +kubebuilder:default={"observedGeneration":-1}
	Status RequestStatus `json:"status,omitzero"`
}

// NodeOperationList is a list of NodeOperation objects.
//
// +kubebuilder:object:root=true
type NodeOperationList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []NodeOperation `json:"items"`
}

// ClusterName implements Request.
func (r *NodeOperation) ClusterName() string { return r.Spec.Cluster }

// RequestStatus implements Request.
func (r *NodeOperation) RequestStatus() *RequestStatus { return &r.Status }

// NodeOperationSpec is an operation on machines.
//
// +kubebuilder:validation:XValidation:rule="(self.operation == 'scale-up') == has(self.newNodes) && has(self.newNodes) == has(self.pool)",message="the operation scale-up takes pool and newNodes, and no other does"
// +kubebuilder:validation:XValidation:rule="(self.operation == 'scale-up') != has(self.nodes)",message="every operation but scale-up takes nodes"
// +kubebuilder:validation:XValidation:rule="self.operation != 'replace' || !has(self.nodes) || size(self.nodes) == 1",message="a request replaces one node"
type NodeOperationSpec struct {
	ClusterRef `json:",inline"`

	// Operation is scale-up, decommission, reboot, drain, uncordon, rollback,
	// replace or forget. Those that wipe a machine wait for approval.
	Operation NodeOperationType `json:"operation"`

	// Nodes are names, as in the cluster's spec. They go one at a time, and the
	// first failure stops the rest.
	// +optional
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self.all(a, self.exists_one(b, a == b))",message="a node is listed twice"
	Nodes []string `json:"nodes,omitzero"`

	// Pool is the one that the new nodes join, or "controlplane". It must list its nodes.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Pool string `json:"pool,omitempty"`

	// NewNodes are machines in maintenance mode.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=64
	NewNodes []NewNode `json:"newNodes,omitzero"`

	Consents `json:",inline"`
}

// NewNode is a machine that takes all its settings from its pool.
type NewNode struct {
	// Name is its hostname.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// Address is where its Talos API answers.
	// +kubebuilder:validation:MaxLength=45
	// +kubebuilder:validation:XValidation:rule="isIP(self)",message="address must be an IP address"
	Address string `json:"address"`

	// UUID, if set, is that of the only machine that may get this node's config.
	// +optional
	// +kubebuilder:validation:MaxLength=36
	UUID string `json:"uuid,omitempty"`

	// MAC does the same by one of its links.
	// +optional
	// +kubebuilder:validation:MaxLength=59
	MAC string `json:"mac,omitempty"`
}

// NodeOperationType is what a NodeOperation does.
//
// +kubebuilder:validation:Enum=scale-up;decommission;reboot;drain;uncordon;rollback;replace;forget
type NodeOperationType string

// The values of NodeOperationType.
const (
	NodeScaleUp      NodeOperationType = "scale-up"
	NodeDecommission NodeOperationType = "decommission"
	NodeReboot       NodeOperationType = "reboot"
	NodeDrain        NodeOperationType = "drain"
	NodeUncordon     NodeOperationType = "uncordon"
	NodeRollback     NodeOperationType = "rollback"
	NodeReplace      NodeOperationType = "replace"
	NodeForget       NodeOperationType = "forget"
)
