package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ReenrolAnnotation on a TalosCluster revokes its agent's certificates and issues
// another, once for each value that it is given.
const ReenrolAnnotation = "lemnos.dev/reenrol"

// ReasonEnrolled means that a cluster has all that its agent needs.
const ReasonEnrolled = "Enrolled"

// AgentSecretName names the Secret, beside a TalosCluster, with a copy of its agent's certificate.
func AgentSecretName(cluster string) string { return cluster + "-agent" }

// AgentStatus is the agent in a cluster. All but Connected and Enrolment is the agent's own last word.
type AgentStatus struct {
	// Enrolment says how far the agent has been installed.
	// +optional
	Enrolment AgentEnrolment `json:"enrolment,omitzero"`

	// Connected is true while it has a stream to the manager.
	// +optional
	Connected bool `json:"connected"`

	// Version is that of its program.
	// +optional
	Version string `json:"version,omitempty"`

	// Capabilities name what it can do.
	// +optional
	// +kubebuilder:validation:MaxItems=32
	Capabilities []string `json:"capabilities,omitempty"`

	// NodeVersions counts the Nodes by the versions that they report.
	// +optional
	// +kubebuilder:validation:MaxItems=32
	NodeVersions []string `json:"nodeVersions,omitempty"`

	// Snapshot is the version of the last PermissionSnapshot that it has accepted.
	// +optional
	Snapshot int64 `json:"snapshot,omitempty"`

	// Conditions has DocumentAccepted, PacksVerified and PacksWatched, and under an RBACPolicy SnapshotCurrent.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// AgentEnrolment is the manager's side of an agent.
type AgentEnrolment struct {
	// ID is in each of the agent's certificates. One with another ID is revoked.
	// +optional
	ID string `json:"id,omitempty"`

	// Reenrolled stands for the last value of the annotation lemnos.dev/reenrol that has had its effect.
	// +optional
	Reenrolled string `json:"reenrolled,omitempty"`

	// Reason is Enrolled, or names what is in the way.
	// +optional
	Reason string `json:"reason,omitempty"`

	// Message says more.
	// +optional
	Message string `json:"message,omitempty"`
}

// AgentLog has the latest audit events of the TalosCluster of its name, which it outlives.
// Lemnos writes it, and drops the oldest events to stay within 1,000 and 512 KiB.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=lemnos
// +kubebuilder:printcolumn:name="Last",type=string,JSONPath=`.events[-1:].reason`
// +kubebuilder:printcolumn:name="Lost",type=integer,JSONPath=`.lost`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type AgentLog struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Events are oldest first.
	// +optional
	Events []AgentEvent `json:"events,omitempty"`

	// Cursors keep an event that is sent again from being stored again. The latest is first.
	// +optional
	Cursors []AgentCursor `json:"cursors,omitempty"`

	// Dropped counts the events that were stored here, and no longer fit.
	// +optional
	Dropped int64 `json:"dropped,omitempty"`

	// Lost counts the events that an agent gave up, since its spool was full or damaged.
	// +optional
	Lost int64 `json:"lost,omitempty"`
}

// AgentLogList is a list of AgentLogs.
//
// +kubebuilder:object:root=true
type AgentLogList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []AgentLog `json:"items"`
}

// AgentEvent is one thing that an agent says has happened.
type AgentEvent struct {
	// At is by the cluster's clock.
	At metav1.Time `json:"at"`

	// Reason is a stable name, such as DocumentRefused.
	Reason string `json:"reason"`

	// Subject names what it is about.
	// +optional
	Subject string `json:"subject,omitempty"`

	// Message says more.
	// +optional
	Message string `json:"message,omitempty"`
}

// AgentCursor is how far one spool has been stored.
type AgentCursor struct {
	// Spool is the ID of the spool. Each pod of an agent has its own.
	Spool string `json:"spool"`

	// Sequence is that of the last event.
	Sequence int64 `json:"sequence"`
}
