package v1alpha1

import (
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Request is an object that asks for one operation on a cluster. Its spec cannot
// change, and it runs once.
//
// +kubebuilder:object:generate=false
type Request interface {
	runtime.Object
	metav1.Object

	// ClusterName names the TalosCluster, which is in the same namespace.
	ClusterName() string
	RequestStatus() *RequestStatus
}

// Requests returns an empty object of each kind of request.
func Requests() []Request {
	return []Request{
		&UpgradePolicy{}, &EtcdMaintenance{}, &NodeMaintenance{}, &NodeOperation{}, &PKIRotation{}, &ClusterReset{},
		&MaintenanceBundle{}, &TalosMachineConfigBackup{}, &TalosMachineConfigRestore{},
	}
}

// NewRequest returns an empty request of a kind, or nil if that is no request's.
func NewRequest(kind string) Request {
	for _, r := range Requests() {
		if KindOf(r) == kind {
			return r
		}
	}
	return nil
}

// KindOf returns the kind of an object of this package, whether or not its TypeMeta is set.
func KindOf(object runtime.Object) string { return reflect.TypeOf(object).Elem().Name() }

// ClusterRef names the cluster that an object is about.
type ClusterRef struct {
	// Cluster names a TalosCluster in the same namespace.
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	// +kubebuilder:validation:MaxLength=49
	Cluster string `json:"cluster"`
}

// Targets are the machines that a request acts on. With neither field, those are all.
type Targets struct {
	// Nodes are names, as in the cluster's spec.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=253
	Nodes []string `json:"nodes,omitzero"`

	// Pools are names of pools of workers, or "controlplane".
	// +optional
	// +listType=set
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=63
	Pools []string `json:"pools,omitzero"`
}

// Consents are the exceptions that a request is given.
type Consents struct {
	// Allow lists consents, each as for --allow: WHAT or WHAT=NODE. None stands in
	// for an approval.
	// +optional
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MaxLength=300
	// +kubebuilder:validation:items:Pattern=`^(rewind|old-keys|(wipe|downgrade|drop-extension|rename|overwrite-drift|retry)(=.+)?)$`
	Allow []string `json:"allow,omitzero"`

	// Skip overrides checks, each as for --skip: CHECK=NODE, or a check about the cluster.
	// +optional
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MaxLength=320
	Skip []string `json:"skip,omitzero"`
}

// RequestStatus is how far a request has come.
type RequestStatus struct {
	// ObservedGeneration is that of the spec which this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Phase sums up the conditions. A request that was cancelled has Failed, with
	// the reason Cancelled.
	// +optional
	Phase RequestPhase `json:"phase,omitempty"`

	// Run names the RunnerConfig with its plan.
	// +optional
	Run string `json:"run,omitempty"`

	// Attempts counts its runs. It gets another when the plan has been overtaken.
	// +optional
	Attempts int32 `json:"attempts,omitempty"`

	// Summary says in one line what that plan does.
	// +optional
	Summary string `json:"summary,omitempty"`

	// ApprovedBy is the user that the approval names, or else the field manager that wrote it.
	// +optional
	ApprovedBy string `json:"approvedBy,omitempty"`

	// BlockedSince is set while it waits for a blocker that time may lift.
	// +optional
	BlockedSince *metav1.Time `json:"blockedSince,omitempty"`

	// StartedAt is when it first left the queue.
	// +optional
	StartedAt *metav1.Time `json:"startedAt,omitempty"`

	// FinishedAt is when it ended.
	// +optional
	FinishedAt *metav1.Time `json:"finishedAt,omitempty"`

	// DoneNodes have had all their steps.
	// +optional
	DoneNodes []string `json:"doneNodes,omitempty"`

	// CurrentNodes are being worked on.
	// +optional
	CurrentNodes []string `json:"currentNodes,omitempty"`

	// FailedNodes have had a step fail, or stop half way.
	// +optional
	FailedNodes []string `json:"failedNodes,omitempty"`

	// Backup is the set that it writes, or restores.
	// +optional
	Backup *BackupStatus `json:"backup,omitempty"`

	// Journalled is set once the cluster's own journal knows that it has ended,
	// which keeps a copy of it from running again.
	// +optional
	Journalled bool `json:"journalled,omitempty"`

	// Conditions has Ready, and whatever else applies.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// RequestPhase is a request's state in one word.
//
// +kubebuilder:validation:Enum=Pending;Running;Succeeded;Failed
type RequestPhase string

// The values of RequestPhase.
const (
	// RequestPending has yet to begin.
	RequestPending RequestPhase = "Pending"
	// RequestRunning has begun, and may be waiting for the next window.
	RequestRunning   RequestPhase = "Running"
	RequestSucceeded RequestPhase = "Succeeded"
	RequestFailed    RequestPhase = "Failed"
)

// Ended reports whether a request in this phase will do nothing more.
func (p RequestPhase) Ended() bool { return p == RequestSucceeded || p == RequestFailed }

// BackupStatus is a set in a store.
type BackupStatus struct {
	// ID is empty until the set is complete.
	// +optional
	ID string `json:"id,omitempty"`

	// Store is where it is kept.
	Store string `json:"store"`

	// Durable is false for a volume, which is lost with the management cluster.
	Durable bool `json:"durable"`
}
