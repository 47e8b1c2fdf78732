package plan

import (
	"cmp"
	"fmt"
	"net/netip"
	"strings"

	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/journal"
)

// Bytes is a size.
type Bytes int64

func (b Bytes) String() string {
	size, unit := float64(b)/1024, "KiB"
	for _, next := range []string{"MiB", "GiB"} {
		if size >= 1024 {
			size, unit = size/1024, next
		}
	}
	return fmt.Sprintf("%.1f %s", size, unit)
}

// EtcdReport is etcd member by member.
type EtcdReport struct {
	Cluster string `json:"cluster"`
	EtcdStatus
	Members []MemberStatus `json:"members"`
	Alarms  []facts.Alarm  `json:"alarms"`
	// Problem says what is wrong with etcd as a whole, and what to do.
	Problem string `json:"problem,omitempty"`
}

// MemberStatus is one member's row.
type MemberStatus struct {
	// Node is empty for a member that is no known machine.
	Node    string         `json:"node"`
	Address netip.Addr     `json:"address,omitzero"`
	ID      facts.MemberID `json:"id,omitzero"`
	// Role is leader, voter, learner, down or unmanaged, and empty for a node
	// that has no member.
	Role      string `json:"role"`
	Version   string `json:"version,omitempty"`
	Size      Bytes  `json:"size"`
	InUse     Bytes  `json:"inUse"`
	RaftIndex uint64 `json:"raftIndex"`
	Problem   string `json:"problem,omitempty"`
}

// EtcdReport describes etcd from facts that cover the planner's Scope.
func (p *Planner) EtcdReport(f *facts.Facts, j journal.Journal) *EtcdReport {
	v := p.view(f, j, p.names(j, true))
	r := &EtcdReport{Cluster: p.cluster.Name, EtcdStatus: v.etcdStatus(), Alarms: append([]facts.Alarm{}, v.alarms()...)}
	if b := cmp.Or(v.splitEtcd(), v.alarm()); b != nil {
		r.Problem = b.Detail + " " + b.Fix
	} else if b := v.noQuorum(); !v.etcd.hasQuorum() {
		r.Problem = b.Detail + " " + b.Fix
	}

	for _, n := range v.nodes {
		local := n.machine.Etcd
		member, _ := v.memberOf(n)
		row := MemberStatus{
			Node: n.Name, Address: n.Address, ID: cmp.Or(local.ID, member.ID), Role: v.etcdRole(n), Version: local.Version,
			Size: Bytes(local.Size), InUse: Bytes(local.InUse), RaftIndex: local.RaftIndex, Problem: strings.Join(local.Errors, "; "),
		}
		if local.ID == 0 {
			row.Problem = cmp.Or(row.Problem, n.machine.Problem, n.machine.Services["etcd"].Message, string(n.machine.State))
		}
		r.Members = append(r.Members, row)
	}
	for _, m := range v.unmanagedMembers() {
		r.Members = append(r.Members, MemberStatus{ID: m.ID, Role: "unmanaged", Problem: v.describe(m) + " is no known machine"})
	}
	return r
}
