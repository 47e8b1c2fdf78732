package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// PackDeliveryKind is the kind of a PackDelivery.
const PackDeliveryKind = "PackDelivery"

// PackDelivery keeps a pack installed on some of the clusters in its namespace.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=lemnos
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Pack",type=string,JSONPath=`.spec.pack`
// +kubebuilder:printcolumn:name="Ready",type=integer,JSONPath=`.status.ready`
// +kubebuilder:printcolumn:name="Clusters",type=integer,JSONPath=`.status.clusters`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type PackDelivery struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Spec is what it should be.
	Spec PackDeliverySpec `json:"spec"`

	// Status is what the operator last saw.
	// +optional
	Status PackDeliveryStatus `json:"status,omitzero"`
}

// PackDeliveryList is a list of PackDeliveries.
//
// +kubebuilder:object:root=true
type PackDeliveryList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []PackDelivery `json:"items"`
}

// PackDeliverySpec says what goes where.
//
// +kubebuilder:validation:XValidation:rule="has(self.clusters) || has(self.clusterSelector)",message="name the clusters, or set clusterSelector; an empty selector takes them all"
type PackDeliverySpec struct {
	// Pack names a ClusterPack. Naming another version upgrades, or rolls back.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Pack string `json:"pack"`

	// Clusters names TalosClusters.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=1000
	// +kubebuilder:validation:items:MaxLength=49
	Clusters []string `json:"clusters,omitempty"`

	// ClusterSelector selects further ones by their labels.
	// +optional
	ClusterSelector *metav1.LabelSelector `json:"clusterSelector,omitempty"`

	// DependsOn has the spec.name of each pack that must be healthy on a cluster first.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=40
	DependsOn []string `json:"dependsOn,omitempty"`

	// Removal is what becomes of the objects on a cluster that this no longer delivers to.
	// +optional
	// +kubebuilder:default=keep
	Removal Removal `json:"removal,omitempty"`

	// Timeout is how long the objects have to become healthy. The default is 10m.
	// +optional
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s') && duration(self) <= duration('2h')",message="timeout is from 1s to 2h"
	Timeout *metav1.Duration `json:"timeout,omitempty"`

	// Queue names a Kueue LocalQueue in each cluster's tenant namespace, for the Jobs.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	Queue string `json:"queue,omitempty"`
}

// Removal says what becomes of the objects of a pack that is removed.
//
// +kubebuilder:validation:Enum=keep;delete
type Removal string

// The values of Removal.
const (
	// RemovalKeep leaves them running, and no longer looks after them.
	RemovalKeep Removal = "keep"
	// RemovalDelete spares volumes, and any namespace or CRD that others use.
	RemovalDelete Removal = "delete"
)

// PackDeliveryStatus sums up its clusters' PackInstalleds.
type PackDeliveryStatus struct {
	// ObservedGeneration is that of the spec which this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Clusters counts those that it delivers to.
	// +optional
	Clusters int32 `json:"clusters"`

	// Ready counts those on which the pack has become healthy.
	// +optional
	Ready int32 `json:"ready"`

	// Conditions has Ready, and whatever else applies.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}
