package modeletcd

import (
	"slices"

	"lemnos.dev/lemnos/internal/sandbox/backend"
)

// The sizes that members report.
const (
	quota     = 2 << 30
	emptySize = 1 << 20
	keySize   = 4 << 10
	// Each write leaves writeSize behind, until compaction makes room for more.
	writeSize, mostWrites = 1 << 10, 8 << 10
)

// contents is what etcd replicates.
type contents struct {
	database backend.Database
	alarms   []alarm
	// ballast is the size of the data that a fault has put beside Kubernetes's.
	ballast int64
}

func (c *contents) clone() *contents {
	return &contents{c.database.Clone(), slices.Clone(c.alarms), c.ballast}
}

func (c *contents) inUse() int64 { return emptySize + keySize*int64(c.database.Keys()) + c.ballast }

// held returns what is in the directory now.
func (d *dataDir) held() *contents {
	if d.behind != nil {
		return d.behind
	}
	return &d.cluster.contents
}

// size is that of the database file.
func (d *dataDir) size() int64 {
	held := d.held()
	writes := min(held.database.Revision()-d.defragmented, mostWrites)
	return held.inUse() + d.slack + int64(writes)*writeSize
}

// fallBehind keeps what a member holds as it stops. A cluster that goes on without
// it is ahead at once, since a real one is never idle.
func (m *member) fallBehind() {
	if m.behind != nil {
		return
	}
	c := m.cluster
	if m.behind = c.clone(); len(c.alarms) == 0 && m.connectedFor(0)-1 > len(c.voters())/2 {
		c.database.Tick()
	}
}
