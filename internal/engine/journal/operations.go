package journal

import "time"

// RestoreStage is how far a restore has come.
type RestoreStage string

// The stages of a restore.
const (
	// Clearing lasts until no control plane holds the old data.
	Clearing RestoreStage = "clearing"
	// Recovering is written before the snapshot is sent, and lasts until every
	// node is back. Any etcd data is then the snapshot's.
	Recovering RestoreStage = "recovering"
	// Restored ends a restore.
	Restored RestoreStage = "restored"
)

// Restore is the latest restore of etcd. It stays when that has ended, to tell
// other front ends that what they remember is void.
type Restore struct {
	// Began identifies the restore. It is in UTC and whole seconds, so that
	// records compare with ==.
	Began time.Time    `json:"began"`
	Stage RestoreStage `json:"stage"`
	// Backup is the ID of a set or the path of a file, and Snapshot the SHA-256
	// of its database.
	Backup   string `json:"backup"`
	Snapshot string `json:"snapshot"`
	// Node is the control plane that gets the snapshot.
	Node string `json:"node"`
	// ClusterUID is that of the Namespace kube-system in the snapshot.
	ClusterUID string `json:"clusterUID,omitempty"`
	// OldToken is the ID of a bootstrap token that the snapshot brings back.
	OldToken string `json:"oldToken,omitempty"`
}

// Open reports whether a restore has begun and not ended.
func (r Restore) Open() bool { return r.Stage == Clearing || r.Stage == Recovering }

// sent reports whether the snapshot may have reached etcd.
func (r Restore) sent() bool { return r.Stage == Recovering || r.Stage == Restored }

// Rotation is the latest rotation of a key.
type Rotation struct {
	// ID is a digest of the new keys, and Key names what they replace.
	ID  string `json:"id"`
	Key string `json:"key"`
	// Stage is the last that every node was seen to complete.
	Stage string `json:"stage,omitempty"`
	// Cutover is when the new key took over, by an API server's clock, in UTC and
	// whole seconds. Pods from before it hold what the old key gave them.
	Cutover time.Time `json:"cutover,omitzero"`
	Done    bool      `json:"done,omitempty"`
}

// Open reports whether a rotation has begun and not ended.
func (r Rotation) Open() bool { return r.ID != "" && !r.Done }
