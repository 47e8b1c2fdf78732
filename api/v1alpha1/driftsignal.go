package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// DriftSignal says that a machine or a pack differs from its spec, and not because
// that was edited. Lemnos writes it, and deletes it when the drift is gone.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=lemnos
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.spec.cluster`
// +kubebuilder:printcolumn:name="Node",type=string,JSONPath=`.spec.node`
// +kubebuilder:printcolumn:name="Pack",type=string,JSONPath=`.spec.pack`
// +kubebuilder:printcolumn:name="Differs",type=string,JSONPath=`.spec.aspects`
// +kubebuilder:printcolumn:name="State",type=string,JSONPath=`.spec.state`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type DriftSignal struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Spec is what was seen.
	Spec DriftSignalSpec `json:"spec"`
}

// DriftSignalList is a list of DriftSignals.
//
// +kubebuilder:object:root=true
type DriftSignalList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []DriftSignal `json:"items"`
}

// DriftSignalSpec is how one machine or pack differs. It holds no secret.
type DriftSignalSpec struct {
	ClusterRef `json:",inline"`

	// Node is the machine's name.
	// +optional
	Node string `json:"node,omitempty"`

	// Pack is set in place of it for the objects of a pack.
	// +optional
	Pack string `json:"pack,omitempty"`

	// Aspects are among config, version and schematic, or for a pack changed and deleted.
	Aspects []string `json:"aspects"`

	// Diff is the first lines of the way from the spec to the machine, redacted. For a pack it names objects.
	// +optional
	Diff []string `json:"diff,omitempty"`

	// State says what is done about it.
	State DriftState `json:"state"`

	// Message says what to do.
	Message string `json:"message"`
}

// DriftState says what is done about drift.
//
// +kubebuilder:validation:Enum=Reported;Correcting;NeedsPerson
type DriftState string

// The values of DriftState.
const (
	DriftReported   DriftState = "Reported"
	DriftCorrecting DriftState = "Correcting"
	// DriftNeedsPerson has had its three tries, or would take a downgrade.
	DriftNeedsPerson DriftState = "NeedsPerson"
)

// DriftPolicy says what the operator does about drift.
//
// +kubebuilder:validation:Enum=report;correct
type DriftPolicy string

// The values of DriftPolicy.
const (
	DriftReport  DriftPolicy = "report"
	DriftCorrect DriftPolicy = "correct"
)
