package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

const (
	// RBACProfileKind is the kind of an RBACProfile.
	RBACProfileKind = "RBACProfile"
	// ComponentLabel names the component of a profile that the sweep or the compiler has made.
	ComponentLabel = "access.lemnos.dev/component"
	// ManagerProfile names the manager's own profile and PermissionSet.
	ManagerProfile = "lemnos-manager"
)

// RBACProfile is one principal's request for rights on some of the clusters in its
// namespace. On each it is given whole, or not at all. Deleting it takes the rights away.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=lemnos
// +kubebuilder:subresource:status
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 200",message="the name has at most 200 characters"
// +kubebuilder:printcolumn:name="Kind",type=string,JSONPath=`.spec.principal.kind`
// +kubebuilder:printcolumn:name="Principal",type=string,JSONPath=`.spec.principal.name`
// +kubebuilder:printcolumn:name="Provisioned",type=boolean,JSONPath=`.status.provisioned`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type RBACProfile struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Spec is what is asked for.
	Spec RBACProfileSpec `json:"spec"`

	// Status is the answer.
	// +optional
	Status RBACProfileStatus `json:"status,omitzero"`
}

// RBACProfileList is a list of RBACProfiles.
//
// +kubebuilder:object:root=true
type RBACProfileList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []RBACProfile `json:"items"`
}

// RBACProfileSpec says who asks for what, and where.
//
// +kubebuilder:validation:XValidation:rule="has(self.clusters) || has(self.clusterSelector) || (has(self.management) && self.management)",message="name the clusters, or set clusterSelector or management; an empty selector takes them all"
type RBACProfileSpec struct {
	// Principal is who gets the rights. A ServiceAccount is created if it does not exist.
	Principal Principal `json:"principal"`

	// Grants are the rights. A namespace is created if it does not exist.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=100
	Grants []Grant `json:"grants"`

	// Clusters names TalosClusters.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=1000
	// +kubebuilder:validation:items:MaxLength=49
	Clusters []string `json:"clusters,omitempty"`

	// ClusterSelector selects further ones by their labels.
	// +optional
	ClusterSelector *metav1.LabelSelector `json:"clusterSelector,omitempty"`

	// Management asks for the rights on the management cluster. It counts only in the manager's namespace.
	// +optional
	Management bool `json:"management,omitempty"`
}

// RBACProfileStatus sums up its clusters.
type RBACProfileStatus struct {
	// ObservedGeneration is that of the spec which this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Provisioned is true while it has clusters, and the rights exist on all of them.
	// +optional
	Provisioned bool `json:"provisioned"`

	// Clusters counts those that it asks for.
	// +optional
	Clusters int32 `json:"clusters"`

	// Ready counts those on which the rights exist.
	// +optional
	Ready int32 `json:"ready"`

	// Refusals has the rules that are beyond a ceiling, for up to ten policies.
	// +optional
	Refusals []Refusal `json:"refusals,omitempty"`

	// Conditions has Ready, and whatever else applies.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// Refusal is what one policy does not allow of a profile.
type Refusal struct {
	// Policy names the RBACPolicy.
	Policy string `json:"policy"`

	// Rules are the first hundred that it does not allow, as in "get, list secrets in kube-system".
	Rules []string `json:"rules"`

	// More counts the rest.
	// +optional
	More int32 `json:"more,omitempty"`
}
