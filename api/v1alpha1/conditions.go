package v1alpha1

// The types of condition. The first three follow kstatus: Reconciling means wait,
// Stalled means that a person must act, and either is present only while true.
const (
	ConditionReady       = "Ready"
	ConditionReconciling = "Reconciling"
	ConditionStalled     = "Stalled"

	// ConditionTopologyValid says whether the spec gives every node a valid config.
	ConditionTopologyValid = "TopologyValid"
	// ConditionMachinesCreated says whether every machine of the spec has its TalosMachine.
	ConditionMachinesCreated = "MachinesCreated"
	// ConditionCNIPending is true while Nodes wait for a CNI from elsewhere.
	ConditionCNIPending = "CNIPending"
	// ConditionSecretsInSync says whether the referenced Secret has the secrets in use.
	ConditionSecretsInSync = "SecretsInSync"
	// ConditionSignerReady says whether the manager reaches the signer of a hosted or an external control plane.
	ConditionSignerReady = "SignerReady"
	// ConditionFilesGenerated is present if the manager keeps machine manifests on disk.
	ConditionFilesGenerated = "FilesGenerated"
)

// The reasons of conditions. The reason of a blocker, such as Drift, can be one too.
const (
	ReasonSucceeded = "Succeeded"
	ReasonHealthy   = "Healthy"
	ReasonUnhealthy = "Unhealthy"
	// ReasonError is a failure that is tried again.
	ReasonError     = "Error"
	ReasonSuspended = "Suspended"

	ReasonInvalidSpec        = "InvalidSpec"
	ReasonReferenceMissing   = "ReferenceMissing"
	ReasonNameTaken          = "NameTaken"
	ReasonSecretsMissing     = "SecretsMissing"
	ReasonSecretsRefused     = "SecretsRefused"
	ReasonNotExported        = "NotExported"
	ReasonStaleCopy          = "StaleCopy"
	ReasonNothingToImport    = "NothingToImport"
	ReasonWaitingForHosts    = "WaitingForHosts"
	ReasonWaitingForMachines = "WaitingForMachines"
	ReasonCNIPending         = "CNIPending"

	// ReasonKamajiMissing is for a hosted control plane in a management cluster without Kamaji.
	ReasonKamajiMissing = "KamajiMissing"
	// ReasonSubnetConflict is for subnets that overlap the management cluster's, or are not the control plane's.
	ReasonSubnetConflict         = "SubnetConflict"
	ReasonWaitingForControlPlane = "WaitingForControlPlane"
	// ReasonOtherControlPlane is for one that is not the one which the cluster has had.
	ReasonOtherControlPlane = "OtherControlPlane"

	// ReasonClusterAPIMissing is for a cluster that asks for Cluster API, in a management cluster without it.
	ReasonClusterAPIMissing = "ClusterAPIMissing"
	ReasonPaused            = "Paused"
	ReasonRollingOut        = "RollingOut"

	ReasonQueued           = "Queued"
	ReasonAwaitingApproval = "AwaitingApproval"
	ReasonExecutorTooOld   = "ExecutorTooOld"
	ReasonRunning          = "Running"
	ReasonRunFailed        = "RunFailed"
	ReasonConfigRefused    = "ConfigRefused"
	ReasonCancelled        = "Cancelled"
	ReasonOutsideWindow    = "OutsideWindow"
	// ReasonEditPending is for a request that would carry an edit of the spec along.
	ReasonEditPending = "EditPending"
	// ReasonRefused is for a request that the operator must not carry out.
	ReasonRefused = "Refused"
	// ReasonAlreadyRan is for a request that the cluster's journal knows to have ended.
	ReasonAlreadyRan = "AlreadyRan"
)

// The reasons of a Problem, which can be a condition's too.
const (
	ReasonNoCapacity         = "NoCapacity"
	ReasonQuotaExceeded      = "QuotaExceeded"
	ReasonRateLimited        = "RateLimited"
	ReasonCredentialsRefused = "CredentialsRefused"
	// ReasonImageMissing is for a version, schematic and architecture that an account has no image of.
	ReasonImageMissing = "ImageMissing"
	// ReasonNotAllowed is for what a Location does not permit.
	ReasonNotAllowed = "NotAllowed"
	// ReasonTooManyUnhealthy is for a health check that holds still.
	ReasonTooManyUnhealthy = "TooManyUnhealthy"
)
