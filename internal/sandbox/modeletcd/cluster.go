package modeletcd

import (
	"cmp"
	"net/netip"
	"slices"
	"time"

	"github.com/siderolabs/talos/pkg/machinery/api/machine"
	"github.com/siderolabs/talos/pkg/machinery/constants"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"lemnos.dev/lemnos/internal/sandbox/pace"
	"lemnos.dev/lemnos/internal/sandbox/seed"
)

type cluster struct {
	provider *Provider
	seed     seed.Seed
	contents

	peers        []*peer // by ID
	leader, term uint64
	// election is nil unless one is due.
	election  *time.Timer
	elections map[string][]*candidate
}

// peer is an entry of the membership.
type peer struct {
	id      uint64
	address netip.Addr
	learner bool
	// name and serves are empty until the member has started.
	name   string
	serves netip.Addr
}

func (c *cluster) peer(id uint64) *peer {
	if i := slices.IndexFunc(c.peers, func(p *peer) bool { return p.id == id }); i >= 0 {
		return c.peers[i]
	}
	return nil
}

func (c *cluster) running(id uint64) *member {
	for _, m := range c.provider.running {
		if m.cluster == c && m.id == id {
			return m
		}
	}
	return nil
}

func (c *cluster) voters() (ids []uint64) {
	for _, p := range c.peers {
		if !p.learner {
			ids = append(ids, p.id)
		}
	}
	return ids
}

// holds reports whether the leader runs and has a majority behind it.
func (c *cluster) holds() bool {
	leader := c.running(c.leader)
	return leader != nil && leader.reachesMajority()
}

// settle draws the consequences of a change in who runs or who is a member.
func (c *cluster) settle() {
	for _, m := range slices.Clone(c.provider.running) {
		switch self := c.peer(m.id); {
		case m.cluster != c:
		case self == nil:
			// A member that was away learns of its removal from the first peer it meets.
			if !slices.Contains(m.voters, m.id) || m.connectedFor(0) > 0 {
				m.voters = c.voters()
				m.exit()
			}
		case m.hasQuorum():
			m.voters, m.behind, self.name, self.serves = c.voters(), nil, m.spec.Name, m.spec.Address
		}
	}
	c.enforceQuota()
	if c.election == nil && !c.holds() && (c.leader != 0 || c.electable(nil) != 0) {
		timeout := pace.EtcdElection
		if len(c.peers) == 1 {
			timeout /= 10 // a lone member skips ahead
		}
		c.election = time.AfterFunc(c.seed.For("timeout", c.term).Jitter(timeout), func() { c.provider.change(c.elect) })
	}
}

func (c *cluster) elect() {
	c.election = nil
	if !c.holds() {
		c.crown(c.electable(nil))
	}
}

func (c *cluster) crown(id uint64) {
	if c.leader = id; id != 0 {
		c.term++
	}
}

// electable returns a voter other than except that could win an election, or zero.
func (c *cluster) electable(except *member) uint64 {
	able := slices.DeleteFunc(c.voters(), func(id uint64) bool {
		m := c.running(id)
		return m == nil || m == except || !m.reachesMajority()
	})
	if len(able) == 0 {
		return 0
	}
	return able[c.seed.For("winner", c.term).Uint64()%uint64(len(able))]
}

// handOver passes the leadership on, if m has it.
func (c *cluster) handOver(m *member) {
	if next := c.electable(m); c.leader == m.id && next != 0 {
		c.crown(next)
	}
}

func (c *cluster) list() (members []*machine.EtcdMember) {
	url := func(addr netip.Addr, port uint16) []string {
		if !addr.IsValid() {
			return nil
		}
		return []string{"https://" + netip.AddrPortFrom(addr, port).String()}
	}
	for _, p := range c.peers {
		members = append(members, &machine.EtcdMember{
			Id: p.id, Hostname: p.name, IsLearner: p.learner,
			PeerUrls: url(p.address, constants.EtcdPeerPort), ClientUrls: url(p.serves, constants.EtcdClientPort),
		})
	}
	return members
}

// The changes below make etcd's strict checks, in etcd's order, as the member via
// that was asked sees the cluster.

func (c *cluster) addLearner(via *member, id uint64, address netip.Addr) error {
	switch {
	case via.connectedFor(pace.EtcdSettled) < len(c.voters()):
		return rpctypes.ErrUnhealthy
	case slices.ContainsFunc(c.peers, func(p *peer) bool { return p.address == address }):
		return rpctypes.ErrPeerURLExist
	case len(c.peers) > len(c.voters()):
		return rpctypes.ErrTooManyLearners
	}
	c.peers = append(c.peers, &peer{id: id, address: address, learner: true})
	slices.SortFunc(c.peers, func(a, b *peer) int { return cmp.Compare(a.id, b.id) })
	return nil
}

func (c *cluster) promote(id uint64) error {
	switch p := c.peer(id); {
	case p == nil:
		return rpctypes.ErrMemberNotFound
	case !p.learner:
		return rpctypes.ErrMemberNotLearner
	case !c.running(c.leader).talksTo(c.running(id)):
		return rpctypes.ErrMemberLearnerNotReady
	default:
		p.learner = false
		return nil
	}
}

func (c *cluster) remove(via *member, id uint64) error {
	p, target, voters := c.peer(id), c.running(id), len(c.voters())
	switch {
	case p == nil:
		return rpctypes.ErrMemberNotFound
	case p.learner:
	case voters == 1:
		return rpctypes.ErrMemberNotEnoughStarted
	case via.talksTo(target) && via.connectedFor(pace.EtcdSettled)-1 < 1+(voters-1)/2:
		return rpctypes.ErrUnhealthy
	}
	c.peers = slices.DeleteFunc(c.peers, func(other *peer) bool { return other == p })
	return nil
}

func (c *cluster) readdress(id uint64, address netip.Addr) error {
	switch p := c.peer(id); {
	case p == nil:
		return rpctypes.ErrMemberNotFound
	case slices.ContainsFunc(c.peers, func(other *peer) bool { return other != p && other.address == address }):
		return rpctypes.ErrPeerURLExist
	default:
		p.address = address
		return nil
	}
}
