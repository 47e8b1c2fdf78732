package plan

import (
	"cmp"
	"fmt"
	"slices"

	"lemnos.dev/lemnos/internal/engine/facts"
)

// etcd is what the control planes say together.
type etcd struct {
	// exists is set when any control plane holds data.
	exists bool
	// members is empty when no member has a leader.
	members []facts.Member
	leader  facts.MemberID
	// voting holds the nodes whose members take part in a quorum now.
	voting map[facts.MemberID]*node
	// split holds two nodes that belong to different etcd clusters.
	split []*node
}

func readEtcd(nodes []*node) etcd {
	e := etcd{voting: map[facts.MemberID]*node{}}
	var witness *node
	for _, n := range nodes {
		local := n.machine.Etcd
		e.exists = e.exists || local.Data == facts.DataPresent
		if !local.Voting() {
			continue
		}
		if e.voting[local.ID] == nil {
			e.voting[local.ID] = n
		}
		// Lists may differ for a moment while a member joins or leaves, but
		// two lists of one cluster always have a member in common.
		if witness != nil && !slices.ContainsFunc(local.Members, witness.lists) {
			e.split = []*node{witness, n}
		}
		if witness == nil || local.ID == local.Leader {
			witness = n
		}
	}
	if witness != nil {
		e.members, e.leader = witness.machine.Etcd.Members, witness.machine.Etcd.Leader
	}
	return e
}

func (n *node) lists(member facts.Member) bool {
	return slices.ContainsFunc(n.machine.Etcd.Members, func(m facts.Member) bool { return m.ID == member.ID })
}

func (e etcd) hasQuorum() bool { return len(e.members) > 0 }

// count returns the number of voters, and of those that are seen voting. A
// voter that cannot be seen counts as down.
func (e etcd) count() (voters, healthy int) {
	for _, m := range e.members {
		if m.Learner {
			continue
		}
		voters++
		if e.voting[m.ID] != nil {
			healthy++
		}
	}
	return voters, healthy
}

func quorum(voters int) int { return voters/2 + 1 }

// votes reports whether a node's member is a voter in the cluster's own list.
func (e etcd) votes(n *node) bool {
	local := n.machine.Etcd
	return local.Voting() && slices.ContainsFunc(e.members, func(m facts.Member) bool { return m.ID == local.ID && !m.Learner })
}

// memberOf returns a node's entry in etcd's list: by the ID that its machine
// gives, or that the journal has, or else by its address. Never by name.
func (v *view) memberOf(n *node) (facts.Member, bool) {
	for _, is := range []func(facts.Member) bool{
		func(m facts.Member) bool { return m.ID == n.machine.Etcd.ID },
		func(m facts.Member) bool { return m.ID == n.record.Member },
		func(m facts.Member) bool { return slices.Contains(m.Peers, n.Address) },
	} {
		for _, m := range v.etcd.members {
			if is(m) && n.controlPlane() && !v.claimed(m, n) {
				return m, true
			}
		}
	}
	return facts.Member{}, false
}

// claimed reports whether a member runs on another machine than a node's.
func (v *view) claimed(m facts.Member, n *node) bool {
	for _, other := range v.facts.Sightings {
		if other != n.machine && other.Etcd.ID == m.ID && !other.Identity.Same(n.machine.Identity) {
			return true
		}
	}
	return false
}

// describe names a member by its node where one is known.
func (v *view) describe(m facts.Member) string {
	name := m.Name
	for _, n := range v.nodes {
		if n.machine.Etcd.ID == m.ID || n.record.Member == m.ID || name == "" && slices.Contains(m.Peers, n.Address) {
			name = n.Name
		}
	}
	return fmt.Sprintf("%s (member %s)", cmp.Or(name, "an unnamed node"), m.ID)
}

// noQuorum explains why etcd does not work.
func (v *view) noQuorum() *Blocker {
	down := v.where(func(n *node) bool { return n.controlPlane() && n.machine.Etcd.ID == 0 })
	b := block(ReasonNoQuorum, "", "etcd has no quorum: its members have no leader.")
	if len(down) > 0 {
		b.Detail = fmt.Sprintf("etcd has no quorum that Lemnos can see: it does not answer on %s.", namesOf(down))
	}
	return b.fix("Bring back a majority of the control planes. If they are lost for good, restore from a backup.")
}

// admission returns why etcd cannot take a control plane as a new member now.
func (v *view) admission(n *node) *Blocker {
	if !v.etcd.hasQuorum() {
		return v.noQuorum()
	}
	for _, m := range v.etcd.members {
		switch {
		// A joining node removes any member that has its name, alive or not.
		case m.Name == n.Name || m.Name == n.nodeName() || m.ID == n.record.Member || slices.Contains(m.Peers, n.Address):
			return block(ReasonStaleMember, n.Name, "etcd still lists %s, whose place this machine would take.", v.describe(m)).
				fix("If that member is lost for good, run `lemnos node replace %s`. If it is another node's, give this one another name.", n.Name)
		case m.Learner:
			return block(ReasonEtcdNotReady, n.Name, "%s is still a learner, and etcd admits one at a time.", v.describe(m)).
				fix("Wait for its promotion, or read `talosctl logs etcd` on it.")
		case v.etcd.voting[m.ID] == nil:
			return block(ReasonEtcdNotReady, n.Name, "%s is not seen voting, and etcd admits no member while one is down.", v.describe(m)).
				fix("Repair or remove that member first.")
		}
	}
	return nil
}
