package backend

// Database is what a modelled etcd cluster stores for a modelled Kubernetes. No
// method blocks.
type Database interface {
	// Revision rises with every write.
	Revision() uint64
	// Keys counts what is stored.
	Keys() int
	// Tick stands for the writes that a real cluster makes all the time.
	Tick()
	// Limit makes every write that needs space fail, and call refused, which must
	// not block. A nil one lifts the limit.
	Limit(refused func())

	// Clone returns a copy that is good only for reading.
	Clone() Database
	Dump() (Dump, error)
	// Load replaces the contents of a Database that is not in use yet.
	Load(dump Dump) error
}

// Dump is a Database as etcd would hold it.
type Dump struct {
	// Entries are in the order of their revisions. The last has the Database's own.
	Entries []Entry
	// Notes are what else the model needs to load them.
	Notes []byte
}

// Entry is a key of etcd, at the revision that last wrote it.
type Entry struct {
	Key      string
	Value    []byte
	Revision uint64
}
