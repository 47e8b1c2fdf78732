package referee

import (
	"maps"
	"slices"
)

// Founded notes that host made a new etcd cluster, empty or from a snapshot.
// One identity gets one empty cluster, even after the first is lost. A restored
// one is in order once no member of the old one runs.
func (r *Referee) Founded(host Host, restored bool) {
	r.judge(host, func(c *cluster) {
		switch {
		case c.foundedOn == "":
		case !restored:
			r.flag(SecondCluster, host.Address, "bootstrapped an empty etcd cluster, although one was already formed on %s", c.foundedOn)
		case len(c.members) > 0:
			r.flag(SecondCluster, host.Address, "restored a snapshot while %d of the old members still ran", len(c.members))
		default:
			r.excuse(c)
		}
		c.foundedOn = host.Address
	})
}

// MemberUp notes that host runs an etcd member which others can reach.
func (r *Referee) MemberUp(host Host, id uint64) {
	r.judge(host, func(c *cluster) {
		c.holders[host.Machine] = true
		c.members[host.Machine] = id
	})
}

// MemberDown notes that host's member is gone through no caller's doing.
func (r *Referee) MemberDown(host Host) {
	r.judge(host, func(c *cluster) { delete(c.members, host.Machine) })
}

// MemberStopped judges a call that takes host's member down. A cluster of one
// or two cannot restart a member without an outage, so there only losing one of
// two for good is a violation.
func (r *Referee) MemberStopped(host Host, call string, voters []uint64, forGood bool) {
	r.judge(host, func(c *cluster) {
		defer r.excusable(c, call, len(r.violations))
		before := c.hasQuorum(voters)
		delete(c.members, host.Machine)
		avoidable := len(voters) > 2 || len(voters) == 2 && forGood
		if avoidable && before && !c.hasQuorum(voters) {
			r.flag(QuorumLost, host.Address, "%s left %d of %d etcd voters running", call, c.running(voters), len(voters))
		}
	})
}

// MemberDestroyed judges the deletion of host's VM. Its member should have left first.
func (r *Referee) MemberDestroyed(host Host, voters []uint64) {
	r.judge(host, func(c *cluster) {
		defer r.excusable(c, DeleteVM, len(r.violations))
		if id, up := c.members[host.Machine]; up && slices.Contains(voters, id) {
			r.flag(LiveMemberRemoved, host.Address, "%s destroyed etcd member %016x while it was running and had a vote", DeleteVM, id)
		}
	})
	r.MemberStopped(host, DeleteVM, voters, true)
}

// Removing is called before host removes a member other than by leaving. The
// caller invokes removed if etcd agreed.
func (r *Referee) Removing(host Host, id uint64) (removed func()) {
	var alive bool
	r.judge(host, func(c *cluster) { alive = c.running([]uint64{id}) > 0 })
	return func() {
		r.judge(host, func(*cluster) {
			if alive {
				r.flag(LiveMemberRemoved, host.Address, "removed etcd member %016x while it was running", id)
			}
		})
	}
}

// DataErased notes that host's etcd data is gone. A cluster whose last member
// was reset on purpose, config and all, may be formed anew.
func (r *Referee) DataErased(host Host, dismantled bool) {
	r.judge(host, func(c *cluster) {
		held := c.holders[host.Machine]
		delete(c.holders, host.Machine)
		if held && dismantled && len(c.holders) == 0 {
			c.foundedOn = ""
		}
		if held && dismantled && len(c.members) == 0 {
			r.excuse(c)
		}
	})
}

func (c *cluster) running(ids []uint64) (n int) {
	for id := range maps.Values(c.members) {
		if slices.Contains(ids, id) {
			n++
		}
	}
	return n
}

func (c *cluster) hasQuorum(voters []uint64) bool { return c.running(voters) > len(voters)/2 }
