package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ClusterLog is the history of the TalosCluster of its name, which it outlives.
// Lemnos writes it. To stay within 512 KiB it drops per-node results and then
// entries, the oldest first, but keeps the last entry of every revision.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=clog,categories=lemnos
// +kubebuilder:printcolumn:name="Revision",type=integer,JSONPath=`.revisions[-1:].number`
// +kubebuilder:printcolumn:name="Talos",type=string,JSONPath=`.revisions[-1:].talosVersion`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type ClusterLog struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Revisions are oldest first.
	// +optional
	Revisions []Revision `json:"revisions,omitempty"`
}

// ClusterLogList is a list of ClusterLogs.
//
// +kubebuilder:object:root=true
type ClusterLogList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []ClusterLog `json:"items"`
}

// Revision is the part of a cluster's history that belongs to one Talos version.
type Revision struct {
	// Number counts from 1.
	Number int32 `json:"number"`

	// TalosVersion is the one that the spec asked for.
	TalosVersion string `json:"talosVersion"`

	// Dropped counts the entries that no longer fit.
	// +optional
	Dropped int32 `json:"dropped,omitempty"`

	// Entries are oldest first, and at most 100.
	// +optional
	Entries []LogEntry `json:"entries,omitempty"`
}

// LogEntry is one thing that happened to a cluster.
type LogEntry struct {
	// ID keeps it from being written twice.
	ID string `json:"id"`

	// Operation is that of a run, or adopt, release or override.
	Operation string `json:"operation"`

	// Run names the RunnerConfig, which may be gone.
	// +optional
	Run string `json:"run,omitempty"`

	// Summary says what was asked for.
	// +optional
	Summary string `json:"summary,omitempty"`

	// Origin says who asked.
	// +optional
	Origin Origin `json:"origin,omitzero"`

	// ApprovedBy says who approved, if that was needed.
	// +optional
	ApprovedBy string `json:"approvedBy,omitempty"`

	// StartedAt is unset for what took no time, or never began.
	// +optional
	StartedAt *metav1.Time `json:"startedAt,omitempty"`

	// FinishedAt is when it ended.
	FinishedAt metav1.Time `json:"finishedAt"`

	// Result is Succeeded, Failed or Cancelled.
	Result RunPhase `json:"result"`

	// Message says why it did not succeed.
	// +optional
	Message string `json:"message,omitempty"`

	// Repeats counts the runs just before this one that failed in the same way.
	// +optional
	Repeats int32 `json:"repeats,omitempty"`

	// Nodes are the nodes that it touched, by name.
	// +optional
	Nodes []NodeResult `json:"nodes,omitempty"`
}

// NodeResult is what a run did to one node.
type NodeResult struct {
	// Name is the node's.
	Name string `json:"name"`

	// Actions are the kinds of its steps, in order.
	// +optional
	Actions []string `json:"actions,omitempty"`

	// State is that of its last step: done, failed or stopped.
	State string `json:"state"`

	// Message is that step's last word.
	// +optional
	Message string `json:"message,omitempty"`
}
