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
)

// peer is a machine's entry in the site's directory. The directory stands in for
// two things that cannot work on loopback: the discovery service, and the
// Endpoints of the kubernetes Service.
type peer struct {
	config  config.Provider
	cluster string
	member  cluster.MemberSpec
	// serves holds the addresses at which its API server answers now, its own first.
	serves      []netip.Addr
	etcdCluster uint64
}

// neighbors is what a machine has learned of the others.
type neighbors struct {
	members    []cluster.MemberSpec
	apiServers []netip.Addr
}

func clusterIdentity(cfg config.Provider) string {
	return cfg.Cluster().Name() + "/" + cfg.Cluster().ID()
}

func usesDiscovery(cfg config.Provider) bool {
	discovery := cfg.Cluster().Discovery()
	return discovery.Enabled() && (discovery.Registries().Service().Enabled() || discovery.Registries().Kubernetes().Enabled())
}

// announce keeps the machine's entry current, from the moment it has a config.
// As with the discovery service, a machine that falls silent stays listed. One
// that loses its config does not.
func (m *Machine) announce(s state) {
	before := m.site.directory.Get()[m]
	entry := before
	entry.serves = nil
	switch {
	case s.identityConfig() == nil:
		entry = peer{}
	case s.configured() && !s.cut:
		entry = peer{config: s.config, cluster: clusterIdentity(s.config), etcdCluster: s.etcd.clusterID, member: cluster.MemberSpec{
			NodeID: s.nodeID, Addresses: s.ownAddresses(), Hostname: s.fqdn, MachineType: s.bootConfig().Machine().Type(), OperatingSystem: s.osName(),
		}}
		if s.isControlPlane() {
			entry.member.ControlPlane = &cluster.ControlPlane{APIServerPort: s.config.Cluster().LocalAPIServerPort()}
		}
		if s.apiServerReady {
			entry.serves = slices.Insert(s.reachedAt(), 0, s.address())
		}
	}
	if reflect.DeepEqual(entry, before) {
		return
	}
	m.site.directory.Update(func(directory *map[*Machine]peer) {
		next := map[*Machine]peer{}
		maps.Copy(next, *directory)
		next[m] = entry
		*directory = next
	})
}

func (b *boot) followNeighbors(ctx context.Context) {
	for {
		directory, othersChanged := b.site.directory.Watch()
		s, changed := b.state.Watch()
		if found := s.lookAround(directory); !s.cut && !reflect.DeepEqual(found, s.neighbors) {
			b.update(func(s *state) { s.neighbors = found })
		}
		select {
		case <-othersChanged:
		case <-changed:
		case <-ctx.Done():
			return
		}
	}
}

// lookAround learns only what Talos could. Members come from discovery, if it
// is on. API servers are known once one answers at the cluster's endpoint, and
// are those of the same etcd cluster.
func (s state) lookAround(directory map[*Machine]peer) neighbors {
	found := neighbors{apiServers: s.neighbors.apiServers}
	peers := slices.DeleteFunc(slices.Collect(maps.Values(directory)), func(p peer) bool { return p.cluster != clusterIdentity(s.config) })
	slices.SortFunc(peers, func(a, b peer) int { return strings.Compare(a.member.NodeID, b.member.NodeID) })

	for _, p := range peers {
		if usesDiscovery(s.config) && usesDiscovery(p.config) {
			found.members = append(found.members, p.member)
		}
	}
	endpoint, _ := s.resolve(s.config.Cluster().Endpoint().Hostname())
	if i := slices.IndexFunc(peers, func(p peer) bool { return slices.Contains(p.serves, endpoint) }); i >= 0 {
		found.apiServers = nil
		for _, p := range peers {
			if len(p.serves) > 0 && p.etcdCluster == peers[i].etcdCluster {
				found.apiServers = append(found.apiServers, p.serves[0])
			}
		}
	}
	return found
}

func (s state) discoveredControlPlanes() []netip.Addr {
	var addrs []netip.Addr
	for _, member := range s.neighbors.members {
		if member.MachineType.IsControlPlane() {
			addrs = append(addrs, member.Addresses...)
		}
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
	return sortedSet(slices.Concat(s.clusterEndpoint(), s.discoveredControlPlanes(), s.neighbors.apiServers))
}
