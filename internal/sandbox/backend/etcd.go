// Package backend is the boundary between a simulated Talos host and the etcd
// and Kubernetes it runs. A host knows them only through these interfaces, so
// they can be real programs or models.
package backend

import (
	"context"
	"io"
	"io/fs"
	"net/netip"

	"github.com/siderolabs/talos/pkg/machinery/api/machine"

	"lemnos.dev/lemnos/internal/sandbox/pki"
)

// Etcd is one host's etcd program and data directory. The caller runs one
// member at a time, and stops it before Wipe or Restore.
type Etcd interface {
	// Data returns the data directory. It may be empty.
	Data() fs.FS
	// Wipe empties the data directory.
	Wipe() error
	// Restore fills the data directory from a snapshot, as a cluster of one. A
	// failure can leave data behind.
	Restore(spec EtcdSpec, snapshot []byte, skipHashCheck bool) error
	// Start runs the member. It does not wait for quorum.
	Start(ctx context.Context, spec EtcdSpec) (EtcdMember, error)
	// Connect returns a client of the members at endpoints ("host:port"). Its
	// calls block while none of them can be reached.
	Connect(ca *pki.Pair, endpoints []string) (EtcdClient, error)
}

// EtcdSpec configures a member.
type EtcdSpec struct {
	Name    string
	Address netip.Addr
	// Names are the other addresses and names that clients may dial.
	Names []string
	CA    *pki.Pair
	// Join lists the cluster that has admitted this member, itself included.
	// Without it, an empty data directory founds a new cluster.
	Join []*machine.EtcdMember
}

// EtcdMember is a running member.
type EtcdMember interface {
	EtcdFaults
	ID() uint64
	ClusterID() uint64
	// Voters returns the voting members as this one knows them, even without quorum.
	Voters() []uint64
	// Corrupt reports whether this member knows of a CORRUPT alarm.
	Corrupt() bool
	// Exited is closed if the member stops by itself, as it does once removed.
	Exited() <-chan struct{}
	// Stop ends the member. A graceful stop first hands over leadership.
	Stop(graceful bool)
}

// EtcdFaults harms a member's whole cluster. Each call waits a while for quorum.
type EtcdFaults interface {
	// Exhaust takes every member's file over the quota, and raises NOSPACE. Unless
	// inUse is set, the space is free for a defragmentation to give back.
	Exhaust(ctx context.Context, inUse bool) error
	// Spoil raises CORRUPT in this member's name.
	Spoil(ctx context.Context) error
	// Fill adds keys that Kubernetes ignores until the database has about this size.
	Fill(ctx context.Context, bytes int64) error
}

// EtcdHerald is an EtcdMember of a model, which spares its host periodic checks.
type EtcdHerald interface {
	// Changed returns a channel that is closed once a check could end differently.
	Changed() <-chan struct{}
}

// EtcdClient talks to etcd. Its errors are those of etcd's rpctypes package. A
// write that failed may have taken effect.
type EtcdClient interface {
	EtcdMembership
	EtcdMaintenance
	// CheckQuorum makes a linearizable read.
	CheckQuorum(ctx context.Context) error
	// Lead waits to win the election at key, then calls lead with a context that
	// ends when the office is lost. It resigns when lead returns.
	Lead(ctx context.Context, key, candidate string, lead func(context.Context)) error
	Close()
}

// EtcdMembership changes who is in a cluster. Each call needs a leader.
type EtcdMembership interface {
	Members(ctx context.Context) ([]*machine.EtcdMember, error)
	AddLearner(ctx context.Context, address netip.Addr) (id uint64, members []*machine.EtcdMember, err error)
	Promote(ctx context.Context, id uint64) error
	Remove(ctx context.Context, id uint64) error
	// Readdress records that a member has moved.
	Readdress(ctx context.Context, id uint64, address netip.Addr) error
}

// EtcdMaintenance looks after one member, and so needs a client of one endpoint.
type EtcdMaintenance interface {
	Status(ctx context.Context) (*machine.EtcdMemberStatus, error)
	MoveLeader(ctx context.Context, to uint64) error
	Alarms(ctx context.Context) ([]*machine.EtcdMemberAlarm, error)
	Disarm(ctx context.Context) ([]*machine.EtcdMemberAlarm, error)
	Defragment(ctx context.Context) error
	// Snapshot streams the database followed by its SHA-256.
	Snapshot(ctx context.Context) (io.ReadCloser, error)
}
