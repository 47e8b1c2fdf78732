package plan

import (
	"fmt"
	"slices"
	"time"

	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/machineconfig"
	"lemnos.dev/lemnos/internal/engine/render"
)

// Action is the kind of a step.
type Action string

// The actions.
const (
	// Configure gives its config to the control plane that will be bootstrapped.
	Configure Action = "configure"
	// Bootstrap starts etcd on that control plane.
	Bootstrap Action = "bootstrap"
	// Join gives a machine its config and waits until it has joined: a control
	// plane until it votes in etcd, a worker until its Node is up.
	Join Action = "join"
	// AwaitReady waits for a new control plane's Node and pods.
	AwaitReady Action = "await-ready"

	// UpdateConfig changes the config of a running node, with a reboot if need be.
	UpdateConfig Action = "update-config"
	// StageConfig saves a config for the next boot of a node that Lemnos does not reboot.
	StageConfig Action = "stage-config"
	// UpgradeTalos moves a node to another version or schematic.
	UpgradeTalos Action = "upgrade-talos"
	// PullImages fetches the images of a Kubernetes version onto every node.
	PullImages Action = "pull-images"
	// UpgradeKubernetes moves one component on one node to another version.
	UpgradeKubernetes Action = "upgrade-kubernetes"
	// UpgradeControlPlane moves a hosted control plane to another version.
	UpgradeControlPlane Action = "upgrade-control-plane"
	// Migrate drains a Node that does not run Talos, whose place a pool takes.
	Migrate Action = "migrate"
	// SyncManifests updates the objects that Talos created from its manifests.
	SyncManifests Action = "sync-manifests"
	// InstallPack installs the cniPack, where no operator does.
	InstallPack Action = "install-pack"
	// Finish sees out a step that an earlier run left in flight.
	Finish Action = "finish"
	// Remove takes a machine out of the cluster.
	Remove Action = "remove"

	// Reboot and those after it are planned only on request.
	Reboot   Action = "reboot"
	Rollback Action = "rollback"
	Drain    Action = "drain"
	Uncordon Action = "uncordon"
	Forget   Action = "forget"
	// Replace is a request that is planned as Remove and Join.
	Replace Action = "replace"

	// Backup writes a backup set, and Salvage one of whatever a member holds.
	Backup  Action = "backup"
	Salvage Action = "salvage"
	// BackupConfigs writes a set of the machine configs and the secrets alone.
	BackupConfigs Action = "backup-configs"
	// Defragment shrinks a member's database, and Disarm clears etcd's alarms.
	Defragment Action = "defragment"
	Disarm     Action = "disarm"

	// Restore is a request that is planned as the steps below it, with Salvage,
	// Configure and Join.
	Restore Action = "restore"
	// AwaitMachines waits until each control plane shows whether it holds etcd data.
	AwaitMachines Action = "await-machines"
	// ClearEtcd wipes the etcd data of every control plane.
	ClearEtcd Action = "clear-etcd"
	// Recover starts etcd from the snapshot on one of them.
	Recover Action = "recover"
	// Tidy clears what Lemnos had in the cluster at the time of the backup.
	Tidy Action = "tidy"
	// Rejoin waits for a machine that has kept its config to be back.
	Rejoin     Action = "rejoin"
	EndRestore Action = "end-restore"
	// RestoreConfigs is a request that is planned as UpdateConfig.
	RestoreConfigs Action = "restore-configs"

	// Rotate is a request that is planned as the steps below it.
	Rotate Action = "rotate"
	// SaveKeys, PromoteKeys and DropKeys write to where the secrets are kept.
	SaveKeys    Action = "save-keys"
	PromoteKeys Action = "promote-keys"
	DropKeys    Action = "drop-keys"
	// Rekey takes a node through a stage, and EndStage records that all are.
	Rekey    Action = "rekey"
	EndStage Action = "end-stage"
	// RestartPods evicts the pods of a node that hold what the old key gave them.
	RestartPods Action = "restart-pods"
	RevokeToken Action = "revoke-token"

	// Reset wipes a machine of a cluster that is being destroyed.
	Reset    Action = "reset"
	EndReset Action = "end-reset"
)

// Actions lists every kind of step that a plan can hold.
func Actions() []Action {
	return []Action{
		Configure, Bootstrap, Join, AwaitReady, UpdateConfig, StageConfig, UpgradeTalos, PullImages, UpgradeKubernetes,
		UpgradeControlPlane, Migrate, SyncManifests, InstallPack, Finish, Remove, Reboot, Rollback, Drain, Uncordon, Forget,
		Backup, Salvage, BackupConfigs, Defragment, Disarm, AwaitMachines, ClearEtcd, Recover, Tidy, Rejoin, EndRestore,
		SaveKeys, PromoteKeys, DropKeys, Rekey, EndStage, RestartPods, RevokeToken, Reset, EndReset,
	}
}

// rolling reports whether an action changes a node that has joined and stays.
func (a Action) rolling() bool {
	return slices.Contains([]Action{UpdateConfig, StageConfig, UpgradeTalos, UpgradeKubernetes, Reboot, Rollback, Rekey}, a)
}

// Cost is the worst that a step does to its machine when all goes well.
type Cost string

// The costs, from least to most.
const (
	CostNone     Cost = "none"
	CostRestart  Cost = "restart"
	CostReboot   Cost = "reboot"
	CostDataLoss Cost = "data-loss"
)

// Exceeds reports whether a cost is the higher of two.
func (c Cost) Exceeds(other Cost) bool {
	order := []Cost{CostNone, CostRestart, CostReboot, CostDataLoss}
	return slices.Index(order, c) > slices.Index(order, other)
}

// Locking is a step's need for the cluster's lock.
type Locking string

// The kinds of locking.
const (
	// LockNever is for steps that can run beside a rollout.
	LockNever Locking = "never"
	// LockIfReachable is for steps that must work while Kubernetes does not:
	// forming a cluster, finishing a step, and a repair that was asked for.
	LockIfReachable Locking = "if-reachable"
	// LockAlways is for everything else.
	LockAlways Locking = "always"
)

// Step is one unit of work, with a safe point before and after it.
type Step struct {
	// ID is the same in every plan that holds this step.
	ID     string `json:"id"`
	Action Action `json:"action"`
	// Node is empty for a step about the whole cluster.
	Node   string `json:"node"`
	Reason string `json:"reason"`
	Cost   Cost   `json:"cost"`
	// Warnings are what to know before agreeing: an outage, a budget in the way.
	Warnings []string `json:"warnings,omitempty"`
	// After lists the IDs of steps that must be done first, besides the groups
	// that Group waits for.
	After   []string `json:"after,omitempty"`
	Group   string   `json:"group"`
	Locking Locking  `json:"locking"`
	// Resumed is set when an earlier run began the step, and Retry when the
	// step sets aside the node's earlier failure.
	Resumed bool `json:"resumed,omitempty"`
	Retry   bool `json:"retry,omitempty"`
	// Repair is set for a step that may disturb its node while another node's
	// failure holds the rollout.
	Repair bool `json:"repair,omitempty"`
	// Skipped lists the checks that are overridden for this step.
	Skipped []string `json:"skipped,omitempty"`

	// Machine is the only machine that the step may touch.
	Machine facts.Identity `json:"machine,omitzero"`
	// NodeName is its Node's name before the step, if it has one.
	NodeName string `json:"nodeName,omitempty"`
	// Pool is the one that takes the place of that Node.
	Pool string `json:"pool,omitempty"`
	// Versions are those that the node's config is rendered with.
	Versions render.Versions `json:"versions,omitzero"`
	// From and To are the hashes of the node's config before and after. To is
	// empty when the step leaves the config alone.
	From string                 `json:"from,omitempty"`
	To   string                 `json:"to,omitempty"`
	Diff []machineconfig.Change `json:"diff,omitempty"`
	// Edits is set when the config changes in more than its versions.
	Edits bool `json:"edits,omitempty"`

	// Disk is where Talos will be installed.
	Disk *machineconfig.Disk `json:"disk,omitempty"`
	// Installer is the image that Talos is upgraded with.
	Installer string `json:"installer,omitempty"`
	// Component is the part of Kubernetes that is upgraded.
	Component machineconfig.Component `json:"component,omitempty"`
	// Objects are the bootstrap objects that may be updated, or the nodes or
	// disks that may be wiped.
	Objects []string `json:"objects,omitempty"`
	// Stage is the stage of a rotation that the step belongs to.
	Stage Stage `json:"stage,omitempty"`

	// Drain is set when the Node is drained first.
	Drain bool `json:"drain,omitempty"`
	// Try is set when the config undoes itself unless the node still answers.
	Try bool `json:"try,omitempty"`
	// Rename is set when the node comes back as another Node.
	Rename bool `json:"rename,omitempty"`
	// PowerCycle is set for a canary, which reboots through its firmware: an
	// image can work after kexec and still not boot from cold.
	PowerCycle bool `json:"powerCycle,omitempty"`
}

// Timeout is how long the step may wait for its machine before it has failed.
// Waits for a drain, a gate or a settle time have limits of their own.
func (s Step) Timeout() time.Duration {
	if s.Action.rolling() && s.Cost != CostReboot {
		return 10 * time.Minute
	}
	// An install pulls an image and may go through slow firmware.
	return 30 * time.Minute
}

// Title is the step's action, with its stage if it has one.
func (s Step) Title() string {
	if s.Stage == "" {
		return string(s.Action)
	}
	return fmt.Sprintf("%s (%s)", s.Action, s.Stage)
}

func (s *Step) warn(format string, args ...any) {
	s.Warnings = append(s.Warnings, fmt.Sprintf(format, args...))
}

func (s Step) skips(check string) bool { return slices.Contains(s.Skipped, check) }

// within reports whether a step asks for no more than another of the same ID.
func (s Step) within(agreed Step) bool {
	return s.To == agreed.To && s.Installer == agreed.Installer &&
		(s.From == agreed.From || s.From == s.To || s.From == "") &&
		!s.Machine.Conflicts(agreed.Machine) && !s.Cost.Exceeds(agreed.Cost) &&
		(s.Disk == nil || sameDisk(s.Disk, agreed.Disk)) &&
		!slices.ContainsFunc(s.Objects, func(key string) bool { return !slices.Contains(agreed.Objects, key) })
}

// Group is a set of steps that share a limit and a place in the order.
type Group struct {
	Name string `json:"name"`
	// Limit is how many of its steps run at once.
	Limit int `json:"limit"`
	// After lists the groups that must be done first.
	After []string `json:"after,omitempty"`
}
