package call

import (
	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/machineconfig"
	"lemnos.dev/lemnos/internal/version"
)

// Backup streams a member's database into a new backup set. It changes no
// machine, and success means that the set is complete and checked.
type Backup struct {
	Target
	// Member is the node's name, and Etcd its member as it was seen.
	Member string
	Etcd   facts.Etcd
	// Revision is one that Kubernetes had reached, or zero.
	Revision int64
	// ClusterUID is that of the Namespace kube-system, if Kubernetes answers.
	ClusterUID string
	Nodes      []BackupNode
	// Salvage asks for whatever the member holds: its database file, if it
	// cannot give a snapshot.
	Salvage bool
	// ConfigsOnly asks for a set without a database. Only Nodes is set with it.
	ConfigsOnly bool
}

// BackupNode is a node as a backup set records it.
type BackupNode struct {
	Name              string
	ControlPlane      bool
	Talos, Kubernetes version.Version
	// Config is nil if it could not be read.
	Config *machineconfig.Config
}

// Name implements Call.
func (Backup) Name() string { return "backup" }

// Recover uploads the run's snapshot, and starts a new etcd cluster from it.
// Talos accepts both before it has looked at the file.
type Recover struct {
	Target
	// Raw is set for a copy of a database file, which ends in no checksum.
	Raw bool
}

// Name implements Call.
func (Recover) Name() string { return "recover" }

// Defragment shrinks one member's database. The member serves nothing meanwhile.
type Defragment struct{ Target }

// Name implements Call.
func (Defragment) Name() string { return "defragment" }

// Disarm clears every alarm of every member.
type Disarm struct{ Target }

// Name implements Call.
func (Disarm) Name() string { return "disarm" }

// StoreKeys is a write to where the front end keeps the cluster's secrets. Each
// is safe to repeat, and success means that it is durable.
type StoreKeys string

// The writes of a rotation, in their order.
const (
	// StageKeys keeps the old and the new keys beside the secrets.
	StageKeys StoreKeys = "stage-keys"
	// PromoteKeys makes the new keys the cluster's secrets.
	PromoteKeys StoreKeys = "promote-keys"
	// DropKeys removes what StageKeys wrote.
	DropKeys StoreKeys = "drop-keys"
)

// Name implements Call.
func (c StoreKeys) Name() string { return string(c) }
