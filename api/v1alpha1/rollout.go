package v1alpha1

import "k8s.io/apimachinery/pkg/util/intstr"

// Rollout sets the pace at which changes reach running nodes. A pool's fields
// override the cluster's one by one. Changing them disturbs nothing.
type Rollout struct {
	// MaxUnavailable is how many workers of a pool are worked on at once, after
	// its canary: a count, or a percentage that is rounded down. The default,
	// and the least, is 1. Control planes always go one at a time.
	// +optional
	// +kubebuilder:validation:XIntOrString
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable,omitempty"`

	// Settle is how long a node must stay healthy after a reboot or restart
	// before the next takes its place, such as "2m". The default is no wait.
	// +optional
	// +kubebuilder:validation:MaxLength=32
	Settle string `json:"settle,omitempty"`

	// DrainTimeout stops the rollout when a drain has taken this long. Nothing
	// is forced. The default, "0", waits for as long as it takes.
	// +optional
	// +kubebuilder:validation:MaxLength=32
	DrainTimeout string `json:"drainTimeout,omitempty"`

	// Gates must all hold before each node is rebooted, restarted or removed.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=32
	Gates []Gate `json:"gates,omitzero"`

	// Approval is for the operator. With manual, a run that changes or disturbs a
	// running node waits for approval. The default is auto.
	// +optional
	Approval Approval `json:"approval,omitempty"`
}

// Approval says whether a rollout waits for a person.
//
// +kubebuilder:validation:Enum=auto;manual
type Approval string

// The values of Approval.
const (
	ApprovalAuto   Approval = "auto"
	ApprovalManual Approval = "manual"
)

// Gate is a check between the nodes of a rollout. It has either nodeCondition,
// or object and expression.
type Gate struct {
	// Name is what messages and --skip call the gate.
	// +kubebuilder:validation:MaxLength=63
	Name string `json:"name"`

	// NodeCondition must hold on every Node of the pool that is not being worked on.
	// +optional
	NodeCondition *NodeCondition `json:"nodeCondition,omitempty"`

	// Object selects what the expression looks at. The gate is shut while
	// nothing matches.
	// +optional
	Object *ObjectSelector `json:"object,omitempty"`

	// Expression is CEL that must be true for each selected object. It can use
	// "object", and "node", the name of the Node that is next.
	// +optional
	// +kubebuilder:validation:MaxLength=4096
	Expression string `json:"expression,omitempty"`
}

// NodeCondition is the wanted status of a condition of a Node.
type NodeCondition struct {
	// Type is the condition, such as DiskPressure.
	// +kubebuilder:validation:MaxLength=316
	Type string `json:"type"`

	// Status is "True", the default, or "False". A Node without the condition
	// counts as False.
	// +optional
	// +kubebuilder:validation:Enum=True;False
	Status string `json:"status,omitempty"`
}

// ObjectSelector picks objects of one kind in the managed cluster.
type ObjectSelector struct {
	// APIVersion is the group and version, such as ceph.rook.io/v1.
	// +kubebuilder:validation:MaxLength=320
	APIVersion string `json:"apiVersion"`

	// Kind is any kind but Secret.
	// +kubebuilder:validation:MaxLength=63
	Kind string `json:"kind"`

	// Namespace defaults to all namespaces.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	Namespace string `json:"namespace,omitempty"`

	// Name defaults to all names.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name,omitempty"`

	// LabelSelector is written as for kubectl, such as "app=db,tier!=test".
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	LabelSelector string `json:"labelSelector,omitempty"`
}
