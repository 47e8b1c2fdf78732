package v1alpha1

// ConditionSnapshotCurrent is the Ready of a cluster's PermissionSnapshotReceipt, under status.agent of its TalosCluster.
const ConditionSnapshotCurrent = "SnapshotCurrent"

// Reasons of the condition Ready, beside those that all of Lemnos's kinds have.
const (
	// ReasonProvisioned means that the rights exist in the cluster.
	ReasonProvisioned = "Provisioned"
	// ReasonBeyondCeiling means that a profile asks for more than a policy allows, and has nothing.
	ReasonBeyondCeiling = "BeyondCeiling"
	// ReasonWithdrawing means that a refused profile may still have rights in a cluster.
	ReasonWithdrawing = "Withdrawing"
	// ReasonNoPolicy means that no policy governs a cluster, so that nothing is provisioned there.
	ReasonNoPolicy = "NoPolicy"
	// ReasonGoverning is that of a policy which is in force.
	ReasonGoverning = "Governing"
	// ReasonWiderThanFleet means that a policy is in force, and that a part of its ceiling has no effect.
	ReasonWiderThanFleet = "WiderThanFleet"
	// ReasonNoAgent means that a cluster has its profiles, and no agent to audit or enforce its policy.
	ReasonNoAgent = "NoAgent"
	// ReasonNoSnapshot means that an agent has accepted none.
	ReasonNoSnapshot = "NoSnapshot"
	// ReasonExpired means that a snapshot has outlived its policy's snapshotTTL.
	ReasonExpired = "Expired"
	// ReasonWaitingForSnapshot means that a pack's cluster has a policy, and no current snapshot.
	ReasonWaitingForSnapshot = "WaitingForSnapshot"
	// ReasonWaitingForProfile means that a pack ships RBAC which no provisioned profile covers.
	ReasonWaitingForProfile = "WaitingForProfile"
)
