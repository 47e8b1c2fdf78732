package engine

import (
	"context"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/kube"
	"lemnos.dev/lemnos/internal/secrets"
)

// maxAsked bounds the machines that are asked for discovery's list. Each has
// all of it, unless it has just booted.
const maxAsked = 3

// members returns the machines that discovery knows.
func (s *surveyor) members(ctx context.Context) ([]lead, error) {
	var leads []lead
	listed := map[string]bool{}
	for _, m := range s.seen[:min(maxAsked, len(s.seen))] {
		members, err := s.client.Members(ctx, m.direct[0])
		if err != nil {
			return nil, fmt.Errorf("ask %s for the members of the cluster: %w", m.direct[0], err)
		}
		for _, member := range members {
			if !listed[member.NodeID] {
				listed[member.NodeID] = true
				leads = append(leads, lead{source: "cluster discovery", name: member.Hostname, nodeID: member.NodeID, addresses: member.Addresses})
			}
		}
	}
	return leads, nil
}

// etcdMembers returns the members that are none of the machines seen so far.
func (s *surveyor) etcdMembers() []lead {
	var leads []lead
	listed := map[facts.MemberID]bool{}
	for _, m := range s.seen {
		listed[m.Etcd.ID] = true
	}
	for _, m := range s.seen {
		for _, member := range m.Etcd.Members {
			if !listed[member.ID] {
				listed[member.ID] = true
				leads = append(leads, lead{source: "etcd", name: member.Name, addresses: member.Peers})
			}
		}
	}
	return leads
}

// kubernetesNodes returns the Nodes, or why they cannot be listed. They are
// worth asking for even with discovery on, which forgets a machine that is off.
func (s *surveyor) kubernetesNodes(ctx context.Context) (leads []lead, problem string) {
	var (
		hosts  []string
		source *sighting
	)
	for _, m := range s.seen {
		if m.ControlPlane {
			source = m
			for _, address := range s.addressesOf(m) {
				hosts = append(hosts, "https://"+netip.AddrPortFrom(address, m.Config.APIServerPort()).String())
			}
		}
	}
	if source == nil {
		return nil, "no control plane answers"
	}
	bundle, err := secrets.Parse(source.Config.SecretsBundle())
	if err != nil {
		return nil, "its secrets cannot be read"
	}
	client, err := kube.New(append(hosts, source.Config.Endpoint()), s.Dial, kubernetesAuthority(bundle, wallClock{}))
	if err != nil {
		return nil, err.Error()
	}
	defer client.Close()

	k := client.Look(ctx, facts.KubernetesScope{})
	for _, name := range slices.Sorted(maps.Keys(k.Nodes)) {
		leads = append(leads, lead{source: "Kubernetes", name: name, addresses: k.Nodes[name].Addresses})
	}
	return leads, k.Problem
}

// knows reports whether a lead is about a machine that has answered.
func (s *surveyor) knows(l lead) bool {
	return slices.ContainsFunc(s.seen, func(m *sighting) bool {
		if l.nodeID != "" && m.Identity.NodeID != "" {
			return l.nodeID == m.Identity.NodeID || sameName(l.name, m.Hostname) && slices.ContainsFunc(l.addresses, m.Has)
		}
		return l.name != "" && l.name == m.NodeName || len(l.addresses) == 0 && sameName(l.name, m.Hostname) ||
			slices.ContainsFunc(l.addresses, func(a netip.Addr) bool {
				// A VIP leads to its holder only if it is all that the lead has.
				return (m.Has(a) || slices.Contains(m.aliases, a)) && (len(l.addresses) == 1 || !s.isVIP(a))
			})
	})
}

// leavesOut reports whether the user wants nothing to do with a lead's machine.
// What one source calls by name, another may know only by address, so all that
// is known of such a machine is left out from then on.
func (s *surveyor) leavesOut(l lead) bool {
	l.addresses = slices.DeleteFunc(slices.Clone(l.addresses), s.isVIP)
	out := slices.ContainsFunc(s.unwanted, l.overlaps)
	for _, entry := range s.LeaveOut {
		if address := hostAddress(entry); slices.Contains(l.addresses, address) || !address.IsValid() && sameName(l.name, entry) {
			if !s.used[entry] || !out {
				s.unwanted = append(s.unwanted, l)
			}
			s.used[entry], out = true, true
		}
	}
	return out
}

func (l lead) overlaps(other lead) bool {
	if l.nodeID != "" && other.nodeID != "" {
		return l.nodeID == other.nodeID
	}
	return slices.ContainsFunc(l.addresses, func(a netip.Addr) bool { return slices.Contains(other.addresses, a) })
}

// String names the machine as LeaveOut can.
func (l lead) String() string {
	if l.name == "" && len(l.addresses) > 0 {
		return l.addresses[0].String()
	}
	return l.name
}

func (m *sighting) lead() lead {
	l := lead{name: m.Hostname, nodeID: m.Identity.NodeID, addresses: slices.Clone(m.aliases)}
	for _, p := range m.Addresses {
		l.addresses = append(l.addresses, p.Addr())
	}
	return l
}

// sameName lets a short name stand for a qualified one.
func sameName(a, b string) bool {
	a, b = strings.ToLower(a)+".", strings.ToLower(b)+"."
	return a != "." && b != "." && (strings.HasPrefix(a, b) || strings.HasPrefix(b, a))
}

// hostAddress returns the IP address in a host with an optional port, if it is one.
func hostAddress(host string) netip.Addr {
	if bare, _, err := net.SplitHostPort(host); err == nil {
		host = bare
	}
	address, _ := netip.ParseAddr(strings.Trim(host, "[]"))
	return address.Unmap()
}

// addressesOf lists the addresses that may be a machine's alone, best first.
func (s *surveyor) addressesOf(m *sighting) []netip.Addr {
	var answered []netip.Addr
	for _, host := range m.direct {
		if address := hostAddress(host); m.Has(address) {
			answered = append(answered, address)
		}
	}
	var addresses []netip.Addr
	for _, a := range slices.Concat(m.aliases, answered, []netip.Addr{m.Default}, m.lead().addresses) {
		if a.IsValid() && !a.IsLinkLocalUnicast() && !s.isVIP(a) && !m.floats(a) && !slices.Contains(addresses, a) {
			addresses = append(addresses, a)
		}
	}
	return addresses
}

// floats reports whether an address looks like that of a load balancer or of a
// VIP that Talos does not manage: it is the cluster's endpoint, and the machine
// has other addresses, but no subnet around this one.
func (m *sighting) floats(address netip.Addr) bool {
	endpoint, err := url.Parse(m.Config.Endpoint())
	if err != nil || hostAddress(endpoint.Host) != address {
		return false
	}
	inSubnet := slices.ContainsFunc(m.Addresses, func(p netip.Prefix) bool { return p.Addr() == address && !p.IsSingleIP() })
	return !inSubnet && slices.ContainsFunc(m.Addresses, func(p netip.Prefix) bool { return p.Addr() != address })
}

// place gives a machine the first of its addresses at which it answers: by
// itself if it can, and else through a control plane.
func (s *surveyor) place(ctx context.Context, m *sighting) {
	answers := func(host string, node netip.Addr) bool {
		in, err := s.client.Introduce(ctx, host, node)
		return err == nil && sameMachine(in.Identity, m.Identity)
	}
	addresses := s.addressesOf(m)
	for _, address := range addresses {
		if slices.Contains(m.direct, address.String()) || answers(address.String(), netip.Addr{}) {
			m.Address = address
			return
		}
	}
	for _, address := range addresses {
		if slices.ContainsFunc(s.ways, func(way string) bool { return answers(way, address) }) {
			m.Address, m.relayed = address, true
			return
		}
	}
}

// steadyWays returns the hosts through which a spec may reach machines: the
// user's endpoints that are no VIP, or else the control planes that answer.
func (s *surveyor) steadyWays(placed []*sighting) []string {
	var named, found []string
	for _, way := range s.ways {
		if slices.Contains(s.Endpoints, way) && !s.leadsToVIP(way) {
			named = append(named, way)
		}
	}
	if len(named) > 0 {
		return named
	}
	for _, m := range placed {
		if m.ControlPlane && m.Address.IsValid() && !m.relayed {
			found = append(found, m.Address.String())
		}
	}
	slices.Sort(found)
	return found
}

// leadsToVIP also knows a VIP by the name that the cluster's endpoint gives it.
func (s *surveyor) leadsToVIP(host string) bool {
	if address := hostAddress(host); address.IsValid() {
		return s.isVIP(address)
	}
	name, _, _ := strings.Cut(host, ":")
	return slices.ContainsFunc(s.seen, func(m *sighting) bool {
		endpoint, err := url.Parse(m.Config.Endpoint())
		return err == nil && strings.EqualFold(endpoint.Hostname(), name) && len(m.Config.VIPs()) > 0
	})
}
