package facts

import (
	"fmt"
	"net/netip"
	"strconv"
)

// Data says whether a control plane holds etcd data.
type Data int

// What is known of a data directory. Only DataAbsent permits a bootstrap.
const (
	DataUnknown Data = iota
	DataAbsent
	DataPresent
)

// Etcd is one control plane's own view of etcd.
type Etcd struct {
	Data Data
	// ID is the local member's, and zero if it does not answer.
	ID MemberID
	// Leader is zero without quorum.
	Leader  MemberID
	Learner bool
	// Members is the local member's list, never one fetched from a peer, which
	// would hide a second cluster. A learner and a member without quorum have none.
	Members []Member
	// Errors are the member's own complaints, other than alarms.
	Errors []string
	// Alarms are those of all members, as far as this one knows.
	Alarms []Alarm

	Version string
	// Size is that of the database file in bytes, and InUse what a
	// defragmentation would leave of it.
	Size, InUse int64
	RaftIndex   uint64
}

// The kinds of alarm.
const (
	// NoSpace stops all writes, since a database is over its quota.
	NoSpace = "NOSPACE"
	// Corrupt stops reads too, since the members' data differ.
	Corrupt = "CORRUPT"
)

// Alarm is raised by one member and holds for the whole cluster.
type Alarm struct {
	Member MemberID `json:"member"`
	Kind   string   `json:"kind"`
}

// Voting reports whether the local member takes part in a working quorum.
func (e Etcd) Voting() bool { return e.ID != 0 && e.Leader != 0 && !e.Learner && len(e.Members) > 0 }

// Member is an entry in etcd's member list.
type Member struct {
	ID MemberID
	// Name is the hostname at joining, and empty until the member has started.
	// It identifies nothing.
	Name    string
	Peers   []netip.Addr
	Learner bool
}

// MemberID identifies an etcd member. As text it is hexadecimal, as in
// talosctl, because JSON readers round a 64-bit number.
type MemberID uint64

// String returns the ID as talosctl prints it.
func (id MemberID) String() string { return fmt.Sprintf("%016x", uint64(id)) }

// MarshalText implements encoding.TextMarshaler.
func (id MemberID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (id *MemberID) UnmarshalText(text []byte) error {
	n, err := strconv.ParseUint(string(text), 16, 64)
	if err != nil {
		return fmt.Errorf("read etcd member ID: %w", err)
	}
	*id = MemberID(n)
	return nil
}
