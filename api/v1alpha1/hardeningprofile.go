package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// HardeningProfile is patches and sysctls that clusters share, by naming it in
// hardeningProfiles. Editing it rolls out to all of them.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=hp,categories=lemnos
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type HardeningProfile struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Spec is what it should be.
	Spec HardeningProfileSpec `json:"spec"`

	// Status is what the operator last saw.
	// +optional
	// +kubebuilder:default={"observedGeneration":-1}
	Status HardeningProfileStatus `json:"status,omitzero"`
}

// HardeningProfileList is a list of HardeningProfile objects.
//
// +kubebuilder:object:root=true
type HardeningProfileList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []HardeningProfile `json:"items"`
}

// HardeningProfileSpec applies before any patch of a cluster, which so has the last word.
//
// +kubebuilder:validation:XValidation:rule="has(self.sysctls) || has(self.patches)",message="set sysctls, patches or both"
type HardeningProfileSpec struct {
	// Description says what it is for.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Description string `json:"description,omitempty"`

	// Sysctls are set on every machine. A change needs no reboot.
	// +optional
	// +kubebuilder:validation:MaxProperties=256
	Sysctls map[string]string `json:"sysctls,omitzero"`

	// Patches apply in order, after the sysctls.
	// +optional
	// +kubebuilder:validation:MaxItems=32
	Patches []HardeningPatch `json:"patches,omitzero"`
}

// HardeningPatch is a Talos machine config patch.
type HardeningPatch struct {
	// Inline is the text of the patch.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=262144
	Inline string `json:"inline"`

	// Role, if set, keeps it to the machines of that role.
	// +optional
	// +kubebuilder:validation:Enum=controlplane;worker
	Role string `json:"role,omitempty"`
}

// HardeningProfileStatus says whether a profile gives valid configs.
type HardeningProfileStatus struct {
	// ObservedGeneration is that of the spec which this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions has Ready, and whatever else applies.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}
