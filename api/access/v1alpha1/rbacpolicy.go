package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// RBACPolicy is a ceiling on what profiles may be given. A profile must be within every
// policy that governs its cluster, so a further policy can only narrow.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,categories=lemnos
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Mode",type=string,JSONPath=`.spec.mode`
// +kubebuilder:printcolumn:name="Clusters",type=integer,JSONPath=`.status.clusters`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type RBACPolicy struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Spec is the ceiling, and where it holds.
	Spec RBACPolicySpec `json:"spec"`

	// Status is what the access controllers made of it.
	// +optional
	Status RBACPolicyStatus `json:"status,omitzero"`
}

// RBACPolicyList is a list of RBACPolicies.
//
// +kubebuilder:object:root=true
type RBACPolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []RBACPolicy `json:"items"`
}

// RBACPolicySpec governs every TalosCluster, unless it has clusters or management.
type RBACPolicySpec struct {
	// Mode is what becomes of RBAC that somebody else than Lemnos writes. With audit it is
	// recorded, and with strict it is refused. The ceiling holds in both.
	// +optional
	// +kubebuilder:default=audit
	Mode Mode `json:"mode,omitempty"`

	// Clusters are the only ones that it governs. They are not chosen by label, since a cluster's owner sets those.
	// +optional
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=1000
	Clusters []ClusterName `json:"clusters,omitempty"`

	// Management makes it govern the profiles of the management cluster, the manager's own among them.
	// +optional
	Management bool `json:"management,omitempty"`

	// Ceiling is all that may be granted. Narrowing it takes all rights from each profile that no longer fits.
	// +kubebuilder:validation:MaxItems=100
	Ceiling []Allowance `json:"ceiling"`

	// Exempt may write RBAC in strict mode, as far as Kubernetes lets them. They must be exempt in each strict policy of a cluster.
	// +optional
	// +kubebuilder:validation:MaxItems=100
	Exempt []Principal `json:"exempt,omitempty"`

	// SnapshotTTL is how long a cluster can answer questions without management. The default is 24h.
	// +optional
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('10s') && duration(self) <= duration('720h')",message="snapshotTTL is from 10s to 720h"
	SnapshotTTL *metav1.Duration `json:"snapshotTTL,omitempty"`
}

// Mode says whether a policy is enforced in its clusters.
//
// +kubebuilder:validation:Enum=audit;strict
type Mode string

// The values of Mode.
const (
	ModeAudit  Mode = "audit"
	ModeStrict Mode = "strict"
)

// ClusterName names one TalosCluster, or all of a namespace.
type ClusterName struct {
	// Namespace is the TalosCluster's.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Namespace string `json:"namespace"`

	// Name is left out for all of them.
	// +optional
	// +kubebuilder:validation:MaxLength=49
	Name string `json:"name,omitempty"`
}

// Allowance is one part of a ceiling.
type Allowance struct {
	Grant `json:",inline"`

	// Principals are the only ones who may be given it. Without any, everybody may.
	// +optional
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=100
	Principals []Principal `json:"principals,omitempty"`
}

// RBACPolicyStatus says where a policy is in force.
type RBACPolicyStatus struct {
	// ObservedGeneration is that of the spec which this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Clusters counts those that it governs.
	// +optional
	Clusters int32 `json:"clusters"`

	// Conditions has Ready, and whatever else applies.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}
