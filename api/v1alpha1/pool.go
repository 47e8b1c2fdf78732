package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Pool is a group of workers that share settings. It either lists its nodes or
// gives a count.
//
// +kubebuilder:validation:XValidation:rule="!(has(self.nodes) && has(self.replicas))",message="set nodes or replicas, not both"
// +kubebuilder:validation:XValidation:rule="!has(self.autoscaling) || !has(self.nodes) && !has(self.replicas)",message="autoscaling takes the place of nodes and replicas"
// +kubebuilder:validation:XValidation:rule="(has(self.replicas) || has(self.autoscaling)) == has(self.machineTemplate)",message="replicas and machineTemplate go together, as do autoscaling and machineTemplate"
// +kubebuilder:validation:XValidation:rule="has(self.machineTemplate) || !has(self.updateStrategy) && !has(self.healthCheck)",message="updateStrategy and healthCheck go with machineTemplate"
type Pool struct {
	// Name identifies the pool.
	// +required
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:XValidation:rule="self != 'controlplane' && self.matches('^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$|[{][{]')",message="a pool's name must be a DNS name in lower case, and not controlplane"
	Name string `json:"name"`

	// Profiles names the profiles for the pool's machines, a later one winning.
	// +optional
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=63
	Profiles []string `json:"profiles,omitzero"`

	// MachineSettings apply to every machine in the pool.
	MachineSettings `json:",inline"`

	// Nodes are the pool's machines. A cluster has at most 10,000.
	// +optional
	// +listType=map
	// +listMapKey=name
	Nodes []Node `json:"nodes,omitzero"`

	// Rollout overrides the cluster's for this pool.
	// +optional
	Rollout *Rollout `json:"rollout,omitempty"`

	// Replicas is how many machines to get from machineTemplate. The command
	// line leaves such a pool alone.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=10000
	Replicas *int32 `json:"replicas,omitempty"`

	// MachineTemplate says where counted machines come from.
	// +optional
	MachineTemplate *MachineTemplate `json:"machineTemplate,omitempty"`

	// Autoscaling leaves the count to cluster-autoscaler, in place of replicas.
	// +optional
	Autoscaling *Autoscaling `json:"autoscaling,omitempty"`

	// UpdateStrategy says how counted machines get a new Talos or image. The default is in place.
	// +optional
	UpdateStrategy *UpdateStrategy `json:"updateStrategy,omitempty"`

	// HealthCheck, if set, replaces counted machines that stay down.
	// +optional
	HealthCheck *HealthCheck `json:"healthCheck,omitempty"`

	// Replaces selects Nodes that do not run Talos. One of them is drained for
	// each machine of the pool that works.
	// +optional
	Replaces *Replaces `json:"replaces,omitempty"`
}

// Replaces selects the Nodes that a pool takes the place of. A drained Node stays
// cordoned. If Cluster API owns its machine, that is scaled away with its disk.
//
// +kubebuilder:validation:XValidation:rule="has(self.matchLabels) && size(self.matchLabels) > 0 || has(self.matchExpressions) && size(self.matchExpressions) > 0",message="select the Nodes by matchLabels or matchExpressions"
type Replaces struct {
	metav1.LabelSelector `json:",inline"`

	// Paused stops the drain that is under way, begins no other, and scales nothing away.
	// +optional
	Paused bool `json:"paused,omitempty"`
}

// IsCounted reports whether a pool's machines come from a backend.
func (p *Pool) IsCounted() bool { return p.Replicas != nil || p.Autoscaling != nil }

// Autoscaling is the bounds of a pool's size. The size itself is in the cluster's
// Roster, where no edit of the spec resets it.
//
// +kubebuilder:validation:XValidation:rule="self.min <= self.max",message="min must not be more than max"
type Autoscaling struct {
	// Min may be 0.
	// +kubebuilder:validation:Minimum=0
	Min int32 `json:"min"`

	// Max is at most 1,000.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000
	Max int32 `json:"max"`
}

// UpdateStrategy says how a pool's machines follow its Talos version, its image and
// its machineTemplate. Other changes are always made in place.
//
// +kubebuilder:validation:XValidation:rule="self.type == 'replace' || !has(self.maxSurge) && !has(self.maxUnavailable)",message="maxSurge and maxUnavailable go with the type replace; rollout sets the pace in place"
type UpdateStrategy struct {
	// Type is in-place, which upgrades each machine and leaves it on its old
	// machineTemplate, or replace, which makes new machines and removes the old.
	Type UpdateType `json:"type"`

	// MaxSurge is how many machines the pool may have beyond its size: a count, or a
	// percentage that is rounded up. The default is 1.
	// +optional
	// +kubebuilder:validation:XIntOrString
	MaxSurge *intstr.IntOrString `json:"maxSurge,omitempty"`

	// MaxUnavailable is how many working machines it may have below its size: a count,
	// or a percentage that is rounded down. The default is 0, or 1 without a surge.
	// +optional
	// +kubebuilder:validation:XIntOrString
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable,omitempty"`
}

// UpdateType is a way to update machines.
//
// +kubebuilder:validation:Enum=in-place;replace
type UpdateType string

// The values of UpdateType.
const (
	UpdateInPlace UpdateType = "in-place"
	UpdateReplace UpdateType = "replace"
)

// HealthCheck says when a machine is given up on. A VM is then deleted, with its disk.
type HealthCheck struct {
	// MaxUnhealthy is how many machines may be unhealthy before none is replaced any
	// more: a count, or a percentage that is rounded up. The default is 40%.
	// +optional
	// +kubebuilder:validation:XIntOrString
	MaxUnhealthy *intstr.IntOrString `json:"maxUnhealthy,omitempty"`

	// NodeStartupTimeout is how long a new VM has to become a Ready Node. The default is "20m".
	// +optional
	// +kubebuilder:validation:MaxLength=32
	NodeStartupTimeout string `json:"nodeStartupTimeout,omitempty"`

	// UnhealthyTimeout is how long a Node may be not Ready after that. The default is "5m".
	// +optional
	// +kubebuilder:validation:MaxLength=32
	UnhealthyTimeout string `json:"unhealthyTimeout,omitempty"`
}
