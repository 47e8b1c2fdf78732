package node

import (
	"context"
	"maps"
	"net/netip"
	"reflect"
	"slices"
	"strings"

	"github.com/siderolabs/talos/pkg/machinery/config"
	"github.com/siderolabs/talos/pkg/machinery/resources/cluster"

	"lemnos.dev/lemnos/internal/sandbox/live"
	"lemnos.dev/lemnos/internal/sandbox/pace"
)

// directory holds a roster for each cluster identity. It stands in for two things
// that cannot work on loopback: the discovery service, and the Endpoints of the
// kubernetes Service.
type directory map[string]roster

// roster is one cluster's machines, by node ID, and what each of them reads off it.
type roster struct {
	peers []*peer
	discovered
	// servers are the peers whose API server answers.
	servers []*peer
}

// discovered is what the discovery service tells.
type discovered struct {
	members, controlPlanes []*cluster.MemberSpec
}

// peer is a machine's entry in the directory. It does not change once listed.
type peer struct {
	config  config.Provider
	cluster string
	member  cluster.MemberSpec
	// discoverable is set if it uses discovery.
	discoverable bool
	// serves holds the addresses at which its API server answers now, its own first.
	serves      []netip.Addr
	etcdCluster uint64
}

// neighbors is what a machine has learned of the others.
type neighbors struct {
	discovered
	apiServers []netip.Addr
}

func clusterIdentity(cfg config.Provider) string {
	return cfg.Cluster().Name() + "/" + cfg.Cluster().ID()
}

func usesDiscovery(cfg config.Provider) bool {
	discovery := cfg.Cluster().Discovery()
	return discovery.Enabled() && (discovery.Registries().Service().Enabled() || discovery.Registries().Kubernetes().Enabled())
}

// announce keeps the machine's entry current. As with the discovery service, a
// machine that falls silent stays listed. One that loses its config does not.
func (m *Machine) announce(s *state) {
	var entry *peer
	switch {
	case s.saved == nil:
	case s.serving && !s.cut:
		entry = s.asPeer()
	case s.listed != nil:
		entry = new(*s.listed)
		entry.serves = nil
	}
	if reflect.DeepEqual(entry, s.listed) {
		return
	}
	m.site.directory.Update(func(d *directory) {
		next := directory{}
		maps.Copy(next, *d)
		if old := s.listed; old != nil {
			next[old.cluster] = newRoster(slices.DeleteFunc(slices.Clone(next[old.cluster].peers), func(p *peer) bool { return p == old }))
		}
		if entry != nil {
			peers := next[entry.cluster].peers
			i, _ := slices.BinarySearchFunc(peers, s.nodeID, func(p *peer, id string) int { return strings.Compare(p.member.NodeID, id) })
			next[entry.cluster] = newRoster(slices.Insert(slices.Clone(peers), i, entry))
		}
		*d = next
	})
	s.listed = entry
}

func (s state) asPeer() *peer {
	p := &peer{config: s.config, cluster: clusterIdentity(s.config), discoverable: usesDiscovery(s.config), member: cluster.MemberSpec{
		NodeID: s.nodeID, Addresses: s.ownAddresses(), Hostname: s.fqdn, MachineType: s.bootConfig().Machine().Type(), OperatingSystem: s.osName(),
	}}
	if s.isControlPlane() {
		p.member.ControlPlane = &cluster.ControlPlane{APIServerPort: s.config.Cluster().LocalAPIServerPort()}
	}
	if s.apiServerReady {
		p.serves, p.etcdCluster = slices.Insert(s.reachedAt(), 0, s.address()), s.etcd.clusterID
	}
	return p
}

func newRoster(peers []*peer) roster {
	r := roster{peers: peers}
	for _, p := range peers {
		if p.discoverable {
			r.members = append(r.members, &p.member)
		}
		if p.discoverable && p.member.ControlPlane != nil {
			r.controlPlanes = append(r.controlPlanes, &p.member)
		}
		if len(p.serves) > 0 {
			r.servers = append(r.servers, p)
		}
	}
	return r
}

func (b *boot) followNeighbors(ctx context.Context) {
	for lag := b.spec.Seed.For("discovery").Jitter(pace.Discovery); ; {
		d, othersChanged := b.site.directory.Watch()
		s, changed := b.state.Watch()
		if found := s.lookAround(d[clusterIdentity(s.config)]); !s.cut && !found.equal(s.neighbors) {
			b.update(func(s *state) { s.neighbors = found })
		}
		select {
		case <-othersChanged:
		case <-changed:
		case <-ctx.Done():
		}
		if live.Sleep(ctx, lag) != nil {
			return
		}
	}
}

func (n neighbors) equal(other neighbors) bool {
	same := func(a, b *cluster.MemberSpec) bool { return a == b || reflect.DeepEqual(a, b) }
	return slices.Equal(n.apiServers, other.apiServers) && slices.EqualFunc(n.members, other.members, same)
}

// lookAround learns only what Talos could. Members come from discovery, if it
// is on. API servers are known once one answers at the cluster's endpoint, and
// are those of the same etcd cluster.
func (s state) lookAround(r roster) neighbors {
	found := neighbors{apiServers: s.neighbors.apiServers}
	if usesDiscovery(s.config) {
		found.discovered = r.discovered
	}
	endpoint, _ := s.resolve(s.config.Cluster().Endpoint().Hostname())
	if i := slices.IndexFunc(r.servers, func(p *peer) bool { return slices.Contains(p.serves, endpoint) }); i >= 0 {
		found.apiServers = nil
		for _, p := range r.servers {
			if p.etcdCluster == r.servers[i].etcdCluster {
				found.apiServers = append(found.apiServers, p.serves[0])
			}
		}
	}
	return found
}

func (s state) discoveredControlPlanes() []netip.Addr {
	var addrs []netip.Addr
	for _, member := range s.neighbors.controlPlanes {
		addrs = append(addrs, member.Addresses...)
	}
	return addrs
}

func (s state) clusterEndpoint() []netip.Addr {
	if addr, ok := s.resolve(s.config.Cluster().Endpoint().Hostname()); ok {
		return []netip.Addr{addr}
	}
	return nil
}

// controlPlanes returns where the machine looks for trustd and for etcd.
func (s state) controlPlanes() []netip.Addr {
	return sortedSet(slices.Concat(s.clusterEndpoint(), s.discoveredControlPlanes(), s.apiServers()))
}
