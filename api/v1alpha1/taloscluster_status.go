package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// TalosClusterStatus is a cluster as the operator last measured it.
type TalosClusterStatus struct {
	// ObservedGeneration is that of the spec which this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Phase sums up the conditions.
	// +optional
	Phase ClusterPhase `json:"phase,omitempty"`

	// ControlPlaneReady is true while etcd, Kubernetes and every control plane work.
	// +optional
	ControlPlaneReady bool `json:"controlPlaneReady"`

	// WorkersReady is true while the cluster has all its workers, and each works.
	// +optional
	WorkersReady bool `json:"workersReady"`

	// MachineCount is how many machines the cluster has.
	// +optional
	MachineCount int32 `json:"machineCount"`

	// ReadyMachines is how many of them work.
	// +optional
	ReadyMachines int32 `json:"readyMachines"`

	// TalosVersion is the lowest that a machine runs.
	// +optional
	TalosVersion string `json:"talosVersion,omitempty"`

	// KubernetesVersion is the lowest that a kubelet runs.
	// +optional
	KubernetesVersion string `json:"kubernetesVersion,omitempty"`

	// CAFingerprint identifies the secrets in use, as in spec.caFingerprint.
	// +optional
	CAFingerprint string `json:"caFingerprint,omitempty"`

	// Adopted is set once the running cluster has been seen to match a spec of this object.
	// +optional
	Adopted bool `json:"adopted,omitempty"`

	// Manager is the mark that this object has left in the cluster's journal.
	// +optional
	Manager string `json:"manager,omitempty"`

	// Shard names the manager that keeps it, and is empty for the main one. It follows the
	// label lemnos.dev/shard once that manager runs, and the last has let go.
	// +optional
	Shard string `json:"shard,omitempty"`

	// Spent lists the entries of spec.allow that hold for one run, and have had it.
	// +optional
	Spent []string `json:"spent,omitempty"`

	// Etcd is unset unless its members were seen.
	// +optional
	Etcd *EtcdStatus `json:"etcd,omitempty"`

	// Agent is unset unless the manager installs agents.
	// +optional
	Agent *AgentStatus `json:"agent,omitempty"`

	// Certificates are the cluster's CAs, and those in its kubeconfig and talosconfig.
	// +optional
	Certificates []Certificate `json:"certificates,omitempty"`

	// Layers are the requests that count as part of the spec until they are
	// deleted, as KIND/NAME, in the order in which they apply.
	// +optional
	Layers []string `json:"layers,omitempty"`

	// NodePools names those that stand alone. While there are any, the TalosCluster cannot be deleted.
	// +optional
	NodePools []string `json:"nodePools,omitempty"`

	// Corrections count the recent tries to undo drift.
	// +optional
	Corrections []Correction `json:"corrections,omitempty"`

	// Run names the RunnerConfig that has not ended, if there is one.
	// +optional
	Run string `json:"run,omitempty"`

	// Blockers are the first of the things that are in the way.
	// +optional
	// +kubebuilder:validation:MaxItems=20
	Blockers []Blocker `json:"blockers,omitempty"`

	// Conditions has Ready, and whatever else applies.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// EtcdStatus sums up etcd.
type EtcdStatus struct {
	// Voters counts its voting members, and is 0 without quorum.
	Voters int32 `json:"voters"`

	// Margin is how many more of them can fail with quorum kept.
	Margin int32 `json:"margin"`
}

// Certificate is one that a cluster depends on.
type Certificate struct {
	// Name is that of a CA, such as talos-ca, or client-certificates.
	Name string `json:"name"`

	// NotAfter is when it expires.
	NotAfter metav1.Time `json:"notAfter"`
}

// Correction counts the runs that have set out to undo one node's drift.
type Correction struct {
	// Node is the machine's name.
	Node string `json:"node"`

	// Attempts is at most 3.
	Attempts int32 `json:"attempts"`

	// LastAttemptAt is when the latest of those runs began.
	LastAttemptAt metav1.Time `json:"lastAttemptAt"`

	// Run names it.
	Run string `json:"run"`
}

// ClusterPhase is a cluster's state in one word.
//
// +kubebuilder:validation:Enum=Pending;Provisioning;Running;Failed
type ClusterPhase string

// The values of ClusterPhase.
const (
	// ClusterPending waits for something before it is formed.
	ClusterPending ClusterPhase = "Pending"
	// ClusterProvisioning is being formed.
	ClusterProvisioning ClusterPhase = "Provisioning"
	// ClusterRunning serves its API, and may be in the middle of a change.
	ClusterRunning ClusterPhase = "Running"
	// ClusterFailed is down, or cannot go on until a person acts.
	ClusterFailed ClusterPhase = "Failed"
)

// Blocker says what is in the way and what to do about it.
type Blocker struct {
	// Reason is a stable name, such as Drift.
	Reason string `json:"reason"`

	// Node is empty when the blocker is about the whole cluster.
	// +optional
	Node string `json:"node,omitempty"`

	// Detail says what was seen.
	Detail string `json:"detail"`

	// Fix says what to do.
	// +optional
	Fix string `json:"fix,omitempty"`

	// Allow is the entry of spec.allow that lifts the blocker.
	// +optional
	Allow string `json:"allow,omitempty"`
}
