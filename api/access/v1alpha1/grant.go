package v1alpha1

import rbacv1 "k8s.io/api/rbac/v1"

// Principal is somebody who can have rights.
//
// +kubebuilder:validation:XValidation:rule="has(self.__namespace__) == (self.kind == 'ServiceAccount')",message="a ServiceAccount has a namespace, and a User or a Group has none"
type Principal struct {
	// Kind is ServiceAccount, User or Group.
	// +kubebuilder:validation:Enum=ServiceAccount;User;Group
	Kind string `json:"kind"`

	// Name is the one that the cluster's API server knows.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// Namespace is a ServiceAccount's.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Namespace string `json:"namespace,omitempty"`
}

// String is for messages, as in "ServiceAccount kube-system/cilium".
func (p Principal) String() string {
	if p.Namespace != "" {
		return p.Kind + " " + p.Namespace + "/" + p.Name
	}
	return p.Kind + " " + p.Name
}

// Grant is some rules, and where they hold.
//
// +kubebuilder:validation:XValidation:rule="has(self.permissionSets) || has(self.rules)",message="name permissionSets, or give rules"
type Grant struct {
	// PermissionSets names lists of rules.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=253
	PermissionSets []string `json:"permissionSets,omitempty"`

	// Rules are further ones, as a Role has them.
	// +optional
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=1000
	// +kubebuilder:validation:items:XValidation:rule="size(self.verbs) > 0 && (has(self.nonResourceURLs) ? !has(self.apiGroups) && !has(self.resources) && !has(self.resourceNames) : has(self.apiGroups) && has(self.resources))",message="a rule has verbs, and either apiGroups and resources, or nonResourceURLs"
	Rules []rbacv1.PolicyRule `json:"rules,omitempty"`

	// Namespaces are where the rules hold. Without any, they hold in the whole cluster.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=100
	// +kubebuilder:validation:items:MaxLength=63
	// +kubebuilder:validation:items:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Namespaces []string `json:"namespaces,omitempty"`
}
