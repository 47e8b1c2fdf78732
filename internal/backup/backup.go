// Package backup writes, lists, checks and prunes a cluster's backup sets.
//
// A set is three objects under CLUSTER/ID/ in a store: the etcd database, an
// archive of the machine configs and secrets, and a plain manifest. The first two
// are compressed and encrypted as they stream. The manifest is written last, so a
// set without one is no backup. The archive holds a copy of the manifest, which
// ties the three together. A Configs set lacks the first.
//
// The package reads no clock and leaves no goroutine behind. No error or manifest
// holds a secret.
package backup

import (
	"errors"
	"io"
	"time"

	"filippo.io/age"

	"lemnos.dev/lemnos/internal/secrets"
	"lemnos.dev/lemnos/internal/store"
	"lemnos.dev/lemnos/internal/version"
)

// The causes that callers tell apart. Errors wrap them.
var (
	// ErrSnapshot means that the database did not arrive whole. Another try may work.
	ErrSnapshot = errors.New("the etcd snapshot is not whole")
	// ErrNoRecipients means that neither encryption nor its absence was chosen.
	ErrNoRecipients = errors.New("a backup holds the cluster's secrets, and no age recipient is named to encrypt it for")
	// ErrNoSet means that the store has no set to open.
	ErrNoSet = errors.New("no backup")
	// ErrNoDatabase means that a Configs set was asked for a database.
	ErrNoDatabase = errors.New("it holds only machine configs, and no etcd database")
	// ErrNoKey means that no identity at hand opens a set.
	ErrNoKey = errors.New("no age key at hand opens it")
	// ErrDamaged means that a set or a snapshot is not as it was written.
	ErrDamaged = errors.New("damaged")
	// ErrLaterFormat means that a later Lemnos wrote a set.
	ErrLaterFormat = errors.New("written by a later version of Lemnos")
	// ErrWrongSecrets means that a cluster with the given secrets could not read
	// the Kubernetes Secrets in a database.
	ErrWrongSecrets = errors.New("the cluster's secrets cannot decrypt the Kubernetes Secrets in the database")
)

// Kind says why a set was made, and what it holds.
type Kind string

// The kinds of set.
const (
	Regular Kind = "backup"
	// Salvage is one member's database, saved before a restore wipes it. It opens
	// only by its ID, and retention neither counts nor removes it.
	Salvage Kind = "salvage"
	// Configs is the machine configs and the secrets, without a database.
	Configs Kind = "configs"
)

// Repository is one cluster's sets in a store.
type Repository struct {
	Store store.Store
	// Cluster is the cluster's name. If it is empty, List and Open look at every
	// cluster in the store.
	Cluster string
	// Series is recorded in new sets. Retention keeps to one series, so that those
	// who share a store do not remove each other's sets. Reading ignores it.
	Series string

	// Recipients are the age public keys that new sets are encrypted for. Without
	// any, Write needs Unencrypted.
	Recipients  []string
	Unencrypted bool
	// Identities open encrypted sets. Only Open needs them.
	Identities []age.Identity
}

// Contents is what goes into a set.
type Contents struct {
	// Kind defaults to Regular.
	Kind Kind
	Time time.Time
	// Secrets is nil if the backup is made with lesser credentials.
	Secrets *secrets.Bundle
	// Rotation is set while one is under way, when nodes hold the keys of either side.
	Rotation *secrets.Rotation
	Nodes    []Node
	// ClusterUID is that of the Namespace kube-system, and empty if unknown.
	ClusterUID string

	// Member is the node that the database came from. It and the rest are unset
	// for a Configs set.
	Member      string
	EtcdVersion string
	// Revision was read just before the snapshot, which so holds at least that.
	// Zero is unknown.
	Revision  int64
	RaftIndex uint64
	// Raw is set for a copy of member/snap/db, which has no SHA-256 at its end.
	Raw      bool
	Database io.Reader
}

// Node is a machine at the time of a backup.
type Node struct {
	Name              string
	ControlPlane      bool
	Talos, Kubernetes version.Version
	// Config is nil if it could not be read.
	Config []byte
}
