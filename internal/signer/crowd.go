package signer

import (
	"net/netip"
	"slices"
)

// A crowd is a list of connections, oldest first, counted by source.
type crowd struct {
	members  []*connection
	bySource map[netip.Prefix]int
}

func (c *crowd) add(member *connection) {
	if c.bySource == nil {
		c.bySource = map[netip.Prefix]int{}
	}
	c.members = append(c.members, member)
	c.bySource[member.source]++
}

func (c *crowd) remove(member *connection) {
	i := slices.Index(c.members, member)
	if i < 0 {
		return
	}
	c.members = slices.Delete(c.members, i, i+1)
	if c.bySource[member.source]--; c.bySource[member.source] == 0 {
		delete(c.bySource, member.source)
	}
}

// of counts the members that have the source of other.
func (c *crowd) of(other *connection) int { return c.bySource[other.source] }

// oldestOfLargest returns the oldest member of the source that has the most.
func (c *crowd) oldestOfLargest() *connection {
	most := 0
	for _, n := range c.bySource {
		most = max(most, n)
	}
	return c.members[slices.IndexFunc(c.members, func(m *connection) bool { return c.of(m) == most })]
}
