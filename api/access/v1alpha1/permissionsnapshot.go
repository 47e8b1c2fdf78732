package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	packsv1 "lemnos.dev/lemnos/api/packs/v1alpha1"
)

const (
	// PermissionSnapshotKind is the kind of a PermissionSnapshot, and of the document that carries it.
	PermissionSnapshotKind = "PermissionSnapshot"
	// ManagementSnapshot names that of the management cluster. No TalosCluster's name has a dot.
	ManagementSnapshot = "lemnos.management"
)

// PermissionSnapshot is all that profiles have been given on the TalosCluster of its
// name. Only Lemnos writes it, and `lemnos access` reads it.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=lemnos
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Version",type=integer,JSONPath=`.spec.version`
// +kubebuilder:printcolumn:name="Mode",type=string,JSONPath=`.spec.mode`
// +kubebuilder:printcolumn:name="Expires",type=string,JSONPath=`.spec.expires`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type PermissionSnapshot struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Spec is what is sent to the cluster's agent.
	Spec PermissionSnapshotSpec `json:"spec"`

	// Status is how far the cluster has been brought.
	// +optional
	Status PermissionSnapshotStatus `json:"status,omitzero"`
}

// PermissionSnapshotList is a list of PermissionSnapshots.
//
// +kubebuilder:object:root=true
type PermissionSnapshotList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []PermissionSnapshot `json:"items"`
}

// PermissionSnapshotSpec is a signed document. Until the first is issued, it has only a subject.
type PermissionSnapshotSpec struct {
	// Subject is the cluster, as NAMESPACE/NAME.
	Subject string `json:"subject"`

	// Version is higher than that of every earlier one.
	// +optional
	Version int64 `json:"version,omitempty"`

	// Mode repeats the payload's. It is audit until the cluster has been swept.
	// +optional
	Mode Mode `json:"mode,omitempty"`

	// Expires repeats the payload's.
	// +optional
	Expires *metav1.Time `json:"expires,omitempty"`

	// Payload is JSON with a format number, compressed with gzip.
	// +optional
	Payload []byte `json:"payload,omitempty"`

	// Signature is management's, over the subject, the version and the payload.
	// +optional
	Signature *packsv1.Signature `json:"signature,omitempty"`
}

// PermissionSnapshotStatus is how far a cluster has been brought.
type PermissionSnapshotStatus struct {
	// SweptAt is when the RBAC that the cluster had before its policy was marked.
	// +optional
	SweptAt *metav1.Time `json:"sweptAt,omitempty"`

	// Profiles has each that may have rights in the cluster, or has failed to get them.
	// +optional
	// +listType=map
	// +listMapKey=name
	Profiles []ProfileResult `json:"profiles,omitempty"`

	// Conditions has Ready, and whatever else applies.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// ProfileResult is one profile on one cluster.
type ProfileResult struct {
	// Name is the RBACProfile's.
	Name string `json:"name"`

	// Digest stands for the rights that were provisioned, if all were.
	// +optional
	Digest string `json:"digest,omitempty"`

	// Error says why they were not.
	// +optional
	Error string `json:"error,omitempty"`
}
