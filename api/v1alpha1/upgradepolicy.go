package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// UpgradePolicy upgrades Talos, Kubernetes or both, once. Its versions count only
// while it runs, so put them in the cluster's spec afterwards.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=upgp,categories=lemnos
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.spec.cluster`
// +kubebuilder:printcolumn:name="Talos",type=string,JSONPath=`.spec.talosVersion`
// +kubebuilder:printcolumn:name="Kubernetes",type=string,JSONPath=`.spec.kubernetesVersion`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type UpgradePolicy struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Spec is what is asked for. It cannot change.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="a request's spec cannot change; make another, with a new name"
	Spec UpgradePolicySpec `json:"spec"`

	// Status is what the operator last saw.
	// +optional
	// +kubebuilder:default={"observedGeneration":-1}
	Status RequestStatus `json:"status,omitzero"`
}

// UpgradePolicyList is a list of UpgradePolicy objects.
//
// +kubebuilder:object:root=true
type UpgradePolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []UpgradePolicy `json:"items"`
}

// ClusterName implements Request.
func (r *UpgradePolicy) ClusterName() string { return r.Spec.Cluster }

// RequestStatus implements Request.
func (r *UpgradePolicy) RequestStatus() *RequestStatus { return &r.Status }

// UpgradePolicySpec is an upgrade and its pace.
//
// +kubebuilder:validation:XValidation:rule="has(self.talosVersion) || has(self.kubernetesVersion)",message="set talosVersion, kubernetesVersion or both"
// +kubebuilder:validation:XValidation:rule="!has(self.maxUnavailable) || has(self.strategy) && self.strategy == 'parallel'",message="maxUnavailable goes with the strategy parallel"
type UpgradePolicySpec struct {
	ClusterRef `json:",inline"`
	Versions   `json:",inline"`
	Targets    `json:",inline"`
	Consents   `json:",inline"`

	// Strategy is sequential, for one node at a time, or parallel, for several
	// workers of a pool at once. The default is the pace of the cluster's own
	// rollouts. Control planes always go one at a time.
	// +optional
	Strategy UpgradeStrategy `json:"strategy,omitempty"`

	// MaxUnavailable is how many workers go at once in parallel: a count, or a
	// percentage of the pool. The default is 25%.
	// +optional
	// +kubebuilder:validation:XIntOrString
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable,omitempty"`

	// Settle is how long a node must stay healthy before the next takes its
	// place, such as "2m". It defaults to the cluster's.
	// +optional
	// +kubebuilder:validation:MaxLength=32
	Settle string `json:"settle,omitempty"`

	// Gates must hold before each node, besides the cluster's own.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=32
	Gates []Gate `json:"gates,omitzero"`
}

// Versions are what an upgrade leads to. One that is left out does not move.
type Versions struct {
	// TalosVersion is a release, such as v1.12.7. A node that the cluster's spec
	// holds back stays so, unless it or its pool is named.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:Pattern=`^v?[0-9]+[.][0-9]+[.][0-9]+(-[-.0-9A-Za-z]+)?$`
	TalosVersion string `json:"talosVersion,omitempty"`

	// KubernetesVersion is a release, such as v1.34.3.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:Pattern=`^v?[0-9]+[.][0-9]+[.][0-9]+(-[-.0-9A-Za-z]+)?$`
	KubernetesVersion string `json:"kubernetesVersion,omitempty"`
}

// UpgradeStrategy is the pace of an upgrade.
//
// +kubebuilder:validation:Enum=sequential;parallel
type UpgradeStrategy string

// The strategies.
const (
	UpgradeSequential UpgradeStrategy = "sequential"
	UpgradeParallel   UpgradeStrategy = "parallel"
)
