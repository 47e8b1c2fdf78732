package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// The agent's conditions, on a PackReceipt and under status.agent of a TalosCluster.
const (
	// ConditionDocumentAccepted is false from a document that is refused until the next good one.
	ConditionDocumentAccepted = "DocumentAccepted"
	// ConditionPacksVerified sums up a cluster's PackReceipts.
	ConditionPacksVerified = "PacksVerified"
	// ConditionPacksWatched is false while the agent cannot see the objects of a pack.
	ConditionPacksWatched = "PacksWatched"
)

// The agent's reasons, beside ReasonUntrusted and ReasonRevoked.
const (
	ReasonVerified = "Verified"
	// ReasonNotInstalled means that the cluster's record has no finished version that management lists.
	ReasonNotInstalled = "NotInstalled"
	// ReasonForeign means that a document is another cluster's.
	ReasonForeign = "Foreign"
	// ReasonReplayed means that a document is no newer than the last good one.
	ReasonReplayed = "Replayed"
	// ReasonMalformed means that a document is signed, and cannot be read.
	ReasonMalformed = "Malformed"
)

// PackReceipt is the agent's verdict on the pack of its name. It is in the cluster
// that has the pack, in the namespace lemnos-agent, and only the agent writes it.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=lemnos
// +kubebuilder:printcolumn:name="Version",type=string,JSONPath=`.status.verified.version`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type PackReceipt struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Status is the verdict.
	// +optional
	Status PackReceiptStatus `json:"status,omitzero"`
}

// PackReceiptList is a list of PackReceipts.
//
// +kubebuilder:object:root=true
type PackReceiptList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []PackReceipt `json:"items"`
}

// PackReceiptStatus is what the agent has made of a pack.
type PackReceiptStatus struct {
	// Verified is the last version that was both signed and installed. It stays when Ready turns false.
	// +optional
	Verified *VerifiedPack `json:"verified,omitempty"`

	// Conditions has Ready and DocumentAccepted.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// VerifiedPack is a version whose signature the agent has checked.
type VerifiedPack struct {
	// Version is the pack's.
	Version string `json:"version"`

	// Digest is the artifact's.
	Digest string `json:"digest"`

	// KeyID names the key that has signed it.
	KeyID string `json:"keyID"`
}
