package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// RunnerConfig is one run on a cluster: the steps of a plan, and their results.
// Only Lemnos writes it. People add the annotation lemnos.dev/approved to one
// that waits for it.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=run,categories=lemnos
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.spec.cluster`
// +kubebuilder:printcolumn:name="Operation",type=string,JSONPath=`.spec.operation`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Done",type=integer,JSONPath=`.status.done`
// +kubebuilder:printcolumn:name="Steps",type=integer,JSONPath=`.spec.stepCount`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type RunnerConfig struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Spec is what it should be.
	// +kubebuilder:validation:XValidation:rule="self.digest == oldSelf.digest && self.cluster == oldSelf.cluster && self.operation == oldSelf.operation",message="a run's spec cannot change"
	Spec RunnerConfigSpec `json:"spec"`

	// Status is what the operator last saw.
	// +optional
	Status RunnerConfigStatus `json:"status,omitzero"`
}

// RunnerConfigList is a list of RunnerConfigs.
//
// +kubebuilder:object:root=true
type RunnerConfigList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []RunnerConfig `json:"items"`
}

// RunnerConfigSpec is a plan.
type RunnerConfigSpec struct {
	// Cluster names the TalosCluster.
	// +kubebuilder:validation:MaxLength=49
	Cluster string `json:"cluster"`

	// Operation is what the run is for.
	Operation Operation `json:"operation"`

	// Summary says in one line what it does.
	// +optional
	Summary string `json:"summary,omitempty"`

	// TalosVersion is the one that the cluster's spec asked for.
	// +optional
	TalosVersion string `json:"talosVersion,omitempty"`

	// Origin is the request behind it.
	// +optional
	Origin Origin `json:"origin,omitzero"`

	// Digest stands for the spec, patches, values and secrets that were planned with.
	// The run is cancelled when they change. It is empty for a run that takes them as they are.
	// +optional
	// +kubebuilder:validation:MaxLength=71
	// +kubebuilder:default=""
	Digest string `json:"digest"`

	// Attempt counts the runs of that digest that came just before this one.
	// +optional
	Attempt int32 `json:"attempt,omitempty"`

	// Allow lists the consents that it was planned with.
	// +optional
	Allow []string `json:"allow,omitempty"`

	// BackupID is that of the set which it restores.
	// +optional
	BackupID string `json:"backupID,omitempty"`

	// Store is where that set is kept.
	// +optional
	Store string `json:"store,omitempty"`

	// ApprovalReason, if set, says why the run waits for the annotation
	// lemnos.dev/approved: on its request if it has one, and else on itself.
	// +optional
	ApprovalReason string `json:"approvalReason,omitempty"`

	// Exact keeps the run to the steps that are listed. Any run keeps to them
	// where it forms a cluster or destroys data.
	// +optional
	Exact bool `json:"exact,omitempty"`

	// Delegated is set if Cluster API takes the steps, and there is no executor.
	// +optional
	Delegated bool `json:"delegated,omitempty"`

	// Pack is set for a run that installs or removes one.
	// +optional
	Pack *PackRun `json:"pack,omitempty"`

	// Needs is what its executor must be able to do.
	// +optional
	Needs Capabilities `json:"needs,omitzero"`

	// StepCount is how many steps the plan has.
	// +optional
	StepCount int32 `json:"stepCount,omitempty"`

	// Steps are in an order in which they could run. Of a very large plan, only the
	// first are listed, and all that form a cluster or destroy data.
	// +optional
	Steps []RunStep `json:"steps,omitempty"`
}

// PackRun is what a run does with a pack.
type PackRun struct {
	// Name is shared by all versions of the pack.
	Name string `json:"name"`

	// ClusterPack names the version to install.
	// +optional
	ClusterPack string `json:"clusterPack,omitempty"`

	// Digest is that of its artifact.
	// +optional
	Digest string `json:"digest,omitempty"`

	// Delete is set for a removal that does not keep the objects.
	// +optional
	Delete bool `json:"delete,omitempty"`

	// Timeout is how long the objects have to become healthy.
	Timeout metav1.Duration `json:"timeout"`

	// Queue names the Kueue LocalQueue of its Job.
	// +optional
	Queue string `json:"queue,omitempty"`

	// FirstCNI is set if the cluster has no pod network without it, so that it waits for no window and no RBACProfile.
	// +optional
	FirstCNI bool `json:"firstCNI,omitempty"`

	// Profiles stands for those that the cluster had when the run was made, if it has an RBACPolicy.
	// +optional
	Profiles string `json:"profiles,omitempty"`
}

// Origin is a request, and who made it.
type Origin struct {
	// Kind is that of the object which asked.
	// +optional
	Kind string `json:"kind,omitempty"`

	// Name is its name, in the same namespace.
	// +optional
	Name string `json:"name,omitempty"`

	// Generation is that of its spec.
	// +optional
	Generation int64 `json:"generation,omitempty"`

	// By is the field manager that last wrote that spec, such as kustomize-controller.
	// +optional
	By string `json:"by,omitempty"`
}

// Capabilities is what an executor can do, or what a run needs of one.
type Capabilities struct {
	// Actions are kinds of step.
	// +optional
	Actions []string `json:"actions,omitempty"`

	// TalosMinors are releases, such as v1.12.
	// +optional
	TalosMinors []string `json:"talosMinors,omitempty"`
}

// RunStep is one step of a plan. It holds no secret.
type RunStep struct {
	// ID is the same in every plan that holds this step.
	ID string `json:"id"`

	// Action is the kind of step.
	Action string `json:"action"`

	// Node is empty for a step about the whole cluster.
	// +optional
	Node string `json:"node,omitempty"`

	// Reason says why it is needed.
	// +optional
	Reason string `json:"reason,omitempty"`

	// Cost is none, restart, reboot or data-loss.
	Cost string `json:"cost"`

	// Warnings are what to know before approving.
	// +optional
	Warnings []string `json:"warnings,omitempty"`

	// Diff is the first lines of its change of config, redacted.
	// +optional
	Diff []string `json:"diff,omitempty"`

	// UUID is that of the only machine that it may touch.
	// +optional
	UUID string `json:"uuid,omitempty"`

	// MACs are that machine's too.
	// +optional
	MACs []string `json:"macs,omitempty"`

	// Disk is the one that Talos is installed on.
	// +optional
	Disk string `json:"disk,omitempty"`

	// Wipes lists the nodes or the further disks that it erases.
	// +optional
	Wipes []string `json:"wipes,omitempty"`

	// Resumed is set if an earlier run began it.
	// +optional
	Resumed bool `json:"resumed,omitempty"`
}

// RunnerConfigStatus is how far a run has come.
type RunnerConfigStatus struct {
	// ObservedGeneration is that of the spec which this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Phase sums up the conditions.
	// +optional
	Phase RunPhase `json:"phase,omitempty"`

	// Executor is what runs it, as that has declared itself.
	// +optional
	Executor *ExecutorStatus `json:"executor,omitempty"`

	// ApprovedBy is the user that the approval names, or else the field manager that wrote it.
	// +optional
	ApprovedBy string `json:"approvedBy,omitempty"`

	// StartedAt is when it left the queue.
	// +optional
	StartedAt *metav1.Time `json:"startedAt,omitempty"`

	// ProgressedAt is when it last left the queue, or completed a step.
	// +optional
	ProgressedAt *metav1.Time `json:"progressedAt,omitempty"`

	// BackupID is that of the set which it has written.
	// +optional
	BackupID string `json:"backupID,omitempty"`

	// FinishedAt is when it ended.
	// +optional
	FinishedAt *metav1.Time `json:"finishedAt,omitempty"`

	// Done counts the steps that are complete.
	// +optional
	Done int32 `json:"done,omitempty"`

	// Steps are those that have begun, of a very large plan the latest.
	// +optional
	Steps []StepResult `json:"steps,omitempty"`

	// Conditions has Ready, and whatever else applies.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// RunPhase is a run's state in one word.
//
// +kubebuilder:validation:Enum=Pending;Running;Succeeded;Failed;Cancelled
type RunPhase string

// The values of RunPhase.
const (
	// RunPending waits for approval, a window, its turn, or an executor that can run it.
	RunPending RunPhase = "Pending"
	// RunRunning has an executor.
	RunRunning RunPhase = "Running"
	// RunSucceeded has nothing left that it could do.
	RunSucceeded RunPhase = "Succeeded"
	// RunFailed has stopped at a failure or a blocker.
	RunFailed RunPhase = "Failed"
	// RunCancelled was stopped at a safe point, or never began.
	RunCancelled RunPhase = "Cancelled"
)

// Ended reports whether a run in this phase will do nothing more.
func (p RunPhase) Ended() bool { return p == RunSucceeded || p == RunFailed || p == RunCancelled }

// ExecutorStatus is what an executor says of itself.
type ExecutorStatus struct {
	// Image is empty for the manager itself.
	// +optional
	Image string `json:"image,omitempty"`

	// Version is that of its lemnosd.
	// +optional
	Version string `json:"version,omitempty"`

	Capabilities `json:",inline"`
}

// StepResult is where one step stands.
type StepResult struct {
	// ID is that of the step.
	ID string `json:"id"`

	// Action is the kind of step.
	Action string `json:"action"`

	// Node is empty for a step about the whole cluster.
	// +optional
	Node string `json:"node,omitempty"`

	// State is running, done, failed or stopped.
	State string `json:"state"`

	// Message says what it does, waits for, achieved or failed on.
	// +optional
	Message string `json:"message,omitempty"`
}
