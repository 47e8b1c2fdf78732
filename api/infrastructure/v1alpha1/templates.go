package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// LemnosClusterTemplate is for a ClusterClass.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=cluster-api
// +kubebuilder:metadata:labels={"cluster.x-k8s.io/v1beta2=v1alpha1","clusterctl.cluster.x-k8s.io="}
type LemnosClusterTemplate struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Spec is what it should be.
	Spec LemnosClusterTemplateSpec `json:"spec"`
}

// LemnosClusterTemplateList is a list of LemnosClusterTemplates.
//
// +kubebuilder:object:root=true
type LemnosClusterTemplateList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []LemnosClusterTemplate `json:"items"`
}

// LemnosClusterTemplateSpec holds the template.
type LemnosClusterTemplateSpec struct {
	// Template is what each LemnosCluster is made from.
	Template LemnosClusterTemplateResource `json:"template"`
}

// LemnosClusterTemplateResource is a LemnosCluster without a name.
type LemnosClusterTemplateResource struct {
	// Metadata is added to its own.
	// +optional
	Metadata TemplateMeta `json:"metadata,omitzero"`

	// Spec is copied.
	// +optional
	Spec LemnosClusterSpec `json:"spec"`
}

// LemnosMachineTemplate is for a control plane or a MachineDeployment.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=cluster-api
// +kubebuilder:subresource:status
// +kubebuilder:metadata:labels={"cluster.x-k8s.io/v1beta2=v1alpha1","clusterctl.cluster.x-k8s.io="}
type LemnosMachineTemplate struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Spec is what it should be.
	// +kubebuilder:validation:XValidation:rule="has(self.template.spec) ? has(oldSelf.template.spec) && self.template.spec == oldSelf.template.spec : !has(oldSelf.template.spec)",message="a template's spec cannot change; make another, with a new name"
	Spec LemnosMachineTemplateSpec `json:"spec"`

	// Status is what the provider last saw.
	// +optional
	Status LemnosMachineTemplateStatus `json:"status,omitzero"`
}

// LemnosMachineTemplateList is a list of LemnosMachineTemplates.
//
// +kubebuilder:object:root=true
type LemnosMachineTemplateList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []LemnosMachineTemplate `json:"items"`
}

// LemnosMachineTemplateSpec holds the template.
type LemnosMachineTemplateSpec struct {
	// Template is what each LemnosMachine is made from.
	Template LemnosMachineTemplateResource `json:"template"`
}

// LemnosMachineTemplateResource is a LemnosMachine without a name.
type LemnosMachineTemplateResource struct {
	// Metadata is added to its own.
	// +optional
	Metadata TemplateMeta `json:"metadata,omitzero"`

	// Spec is copied.
	// +optional
	Spec MachineSettings `json:"spec"`
}

// LemnosMachineTemplateStatus lets cluster-autoscaler grow a pool from nothing.
type LemnosMachineTemplateStatus struct {
	// Capacity is that of the smallest Host which it selects.
	// +optional
	Capacity corev1.ResourceList `json:"capacity,omitempty"`
}
