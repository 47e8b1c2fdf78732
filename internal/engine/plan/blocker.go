package plan

import (
	"fmt"

	"lemnos.dev/lemnos/internal/engine/machineconfig"
)

// Reason is the stable name of a kind of blocker.
type Reason string

// The reasons for a blocker.
const (
	ReasonAddressTaken          Reason = "AddressTaken"
	ReasonClusterExisted        Reason = "ClusterExisted"
	ReasonConfigTooNew          Reason = "ConfigTooNew"
	ReasonDiskHoldsData         Reason = "DiskHoldsData"
	ReasonDrainBlocked          Reason = "DrainBlocked"
	ReasonDrift                 Reason = "Drift"
	ReasonDropsExtension        Reason = "DropsExtension"
	ReasonDuplicateMachine      Reason = "DuplicateMachine"
	ReasonEtcdAlarm             Reason = "EtcdAlarm"
	ReasonEtcdDowngrade         Reason = "EtcdDowngrade"
	ReasonEtcdNotReady          Reason = "EtcdNotReady"
	ReasonGateShut              Reason = "GateShut"
	ReasonHeld                  Reason = "Held"
	ReasonInstallDisk           Reason = "InstallDisk"
	ReasonInvalidConfig         Reason = "InvalidConfig"
	ReasonKubernetesUnavailable Reason = "KubernetesUnavailable"
	ReasonLocked                Reason = "Locked"
	ReasonManagedElsewhere      Reason = "ManagedElsewhere"
	ReasonNeedsReinstall        Reason = "NeedsReinstall"
	ReasonNeedsSecrets          Reason = "NeedsSecrets"
	ReasonNeedsWipe             Reason = "NeedsWipe"
	ReasonNoControlPlane        Reason = "NoControlPlane"
	ReasonNoQuorum              Reason = "NoQuorum"
	ReasonNodeNotReady          Reason = "NodeNotReady"
	ReasonNotFormed             Reason = "NotFormed"
	ReasonOldKeys               Reason = "OldKeys"
	ReasonOtherSecrets          Reason = "OtherSecrets"
	ReasonPlanStale             Reason = "PlanStale"
	ReasonWouldLoseQuorum       Reason = "WouldLoseQuorum"
	ReasonQuorumStands          Reason = "QuorumStands"
	ReasonRebootPending         Reason = "RebootPending"
	ReasonRecoveryFailed        Reason = "RecoveryFailed"
	ReasonRemovedAPIs           Reason = "RemovedAPIs"
	ReasonRename                Reason = "Rename"
	ReasonRestoreUnfinished     Reason = "RestoreUnfinished"
	ReasonRoleChange            Reason = "RoleChange"
	ReasonRotationUnfinished    Reason = "RotationUnfinished"
	ReasonRotationUnproven      Reason = "RotationUnproven"
	ReasonSpecBehind            Reason = "SpecBehind"
	ReasonSplitEtcd             Reason = "SplitEtcd"
	ReasonStaleMember           Reason = "StaleMember"
	ReasonStepStalled           Reason = "StepStalled"
	ReasonStuckLearner          Reason = "StuckLearner"
	ReasonUnreachable           Reason = "Unreachable"
	ReasonUnsupportedChange     Reason = "UnsupportedChange"
	ReasonUnsupportedVersion    Reason = "UnsupportedVersion"
	ReasonVersionSkew           Reason = "VersionSkew"
	ReasonWrongImage            Reason = "WrongImage"
	ReasonWrongMachine          Reason = "WrongMachine"
)

// Blocker says what is in the way and what to do about it. As an error, it
// ends a run that met it.
type Blocker struct {
	Reason Reason `json:"reason"`
	// Node is empty when the blocker is about the whole cluster.
	Node   string `json:"node,omitempty"`
	Detail string `json:"detail"`
	Fix    string `json:"fix"`
	// Allow is the consent that lifts the blocker, as in wipe=worker-1.
	Allow string `json:"allow,omitempty"`
	// Diff is the change of config that is held back.
	Diff []machineconfig.Change `json:"diff,omitempty"`
}

func (b *Blocker) Error() string {
	if b.Node == "" {
		return b.Detail
	}
	return b.Node + ": " + b.Detail
}

// block starts a blocker; finish it with fix.
func block(reason Reason, node, format string, args ...any) *Blocker {
	return &Blocker{Reason: reason, Node: node, Detail: fmt.Sprintf(format, args...)}
}

func (b *Blocker) fix(format string, args ...any) *Blocker {
	b.Fix = fmt.Sprintf(format, args...)
	return b
}

func (b *Blocker) unless(what Consent) *Blocker {
	b.Allow = Allowance{What: what, Node: b.Node}.String()
	return b
}

func (b *Blocker) showing(diff []machineconfig.Change) *Blocker {
	b.Diff = diff
	return b
}

// Outdated is the blocker for a saved plan whose digest no longer matches.
func Outdated() *Blocker {
	return block(ReasonPlanStale, "", "The cluster or its spec has changed since the plan was saved.").fix("Save a new plan, and review that.")
}
