package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ReceiptName is that of a cluster's one PermissionSnapshotReceipt.
const ReceiptName = "current"

// PermissionSnapshotReceipt is the agent's verdict on its cluster's snapshots. It is in
// that cluster, in the namespace lemnos-agent, and only the agent writes it.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=lemnos
// +kubebuilder:printcolumn:name="Version",type=integer,JSONPath=`.status.version`
// +kubebuilder:printcolumn:name="Mode",type=string,JSONPath=`.status.mode`
// +kubebuilder:printcolumn:name="Expires",type=string,JSONPath=`.status.expires`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type PermissionSnapshotReceipt struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Status is the verdict.
	// +optional
	Status PermissionSnapshotReceiptStatus `json:"status,omitzero"`
}

// PermissionSnapshotReceiptList is a list of PermissionSnapshotReceipts.
//
// +kubebuilder:object:root=true
type PermissionSnapshotReceiptList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []PermissionSnapshotReceipt `json:"items"`
}

// PermissionSnapshotReceiptStatus describes the last good snapshot, which stays when another is refused.
type PermissionSnapshotReceiptStatus struct {
	// Version is the snapshot's.
	// +optional
	Version int64 `json:"version,omitempty"`

	// Mode is the one that the webhook is in.
	// +optional
	Mode Mode `json:"mode,omitempty"`

	// Expires is when the agent stops answering from it.
	// +optional
	Expires *metav1.Time `json:"expires,omitempty"`

	// KeyID names the key that has signed it.
	// +optional
	KeyID string `json:"keyID,omitempty"`

	// Conditions has Ready and DocumentAccepted.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}
