package v1alpha1

import (
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// PermissionSet is a named list of rules, for policies and profiles to refer to.
// Editing it changes all of them, so it is an administrator's.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,categories=lemnos
// +kubebuilder:printcolumn:name="Description",type=string,JSONPath=`.spec.description`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type PermissionSet struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Spec has the rules.
	Spec PermissionSetSpec `json:"spec"`
}

// PermissionSetList is a list of PermissionSets.
//
// +kubebuilder:object:root=true
type PermissionSetList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []PermissionSet `json:"items"`
}

// PermissionSetSpec has the rules.
type PermissionSetSpec struct {
	// Description says what they are for.
	// +optional
	// +kubebuilder:validation:MaxLength=200
	Description string `json:"description,omitempty"`

	// Rules are as a Role has them.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=1000
	// +kubebuilder:validation:items:XValidation:rule="size(self.verbs) > 0 && (has(self.nonResourceURLs) ? !has(self.apiGroups) && !has(self.resources) && !has(self.resourceNames) : has(self.apiGroups) && has(self.resources))",message="a rule has verbs, and either apiGroups and resources, or nonResourceURLs"
	Rules []rbacv1.PolicyRule `json:"rules"`
}
