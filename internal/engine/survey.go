package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/machineconfig"
	"lemnos.dev/lemnos/internal/kube"
	"lemnos.dev/lemnos/internal/talos"
)

// maxVisits bounds the machines that a survey reads at once.
const maxVisits = 32

// SurveyOptions say how to find a cluster that no spec describes.
type SurveyOptions struct {
	Access *TalosAccess
	// Endpoints are hosts that lead to some control plane, and Nodes the
	// addresses or names of machines.
	Endpoints, Nodes []string
	// LeaveOut holds addresses and names of machines that are not wanted.
	LeaveOut []string
	// Dial defaults to the real one.
	Dial kube.Dialer
}

// Survey is the machines of a cluster.
type Survey struct {
	// Machines are sorted by address, and each has its config.
	Machines []Surveyed
	// Endpoints is set if some machine answers only through one.
	Endpoints []string
	// Missing are machines that the cluster knows, and that could not be read.
	Missing []Missing
	// Unlisted says why Kubernetes could not be asked, if discovery is off too,
	// so that workers may have gone unseen.
	Unlisted string
	// Unmatched are the entries of LeaveOut that name no machine.
	Unmatched []string
}

// Surveyed is one machine, at an address that is its alone.
type Surveyed struct {
	*facts.Machine
	// Schematic is the text of its image's schematic, if the image carries it.
	Schematic string
}

// Missing is a machine that could not be read.
type Missing struct {
	// Name is its hostname, or else its address, and Source is what knows of it.
	Name, Source, Problem string
	// Machine is set if it did answer, but at no address that a spec could use.
	Machine *facts.Machine
}

// lead is word of a machine.
type lead struct {
	source, name, nodeID string
	addresses            []netip.Addr
	problem              string
}

// sighting is a machine that has answered.
type sighting struct {
	*talos.Introduction
	// direct lists the hosts at which it answered by itself, and aliases the
	// addresses by which it was asked for, which behind NAT are on none of its links.
	direct  []string
	aliases []netip.Addr
	relayed bool
}

type surveyor struct {
	SurveyOptions
	client *talos.Client
	seen   []*sighting
	// ways are the hosts that answered as a control plane, and so forward calls.
	ways   []string
	failed []lead
	// unwanted are the machines that the entries of LeaveOut have named, and used those entries.
	unwanted []lead
	used     map[string]bool
}

// TakeSurvey finds and reads the machines of a cluster. It only reads.
func TakeSurvey(ctx context.Context, o SurveyOptions) (*Survey, error) {
	if o.Dial == nil {
		o.Dial = new(net.Dialer).DialContext
	}
	client, err := talos.New(talos.Options{
		Authorities: o.Access.authorities(),
		Dial:        o.Dial, Now: time.Now, Scrubber: &machineconfig.Scrubber{},
	})
	if err != nil {
		return nil, err
	}
	defer client.Close()

	s := &surveyor{SurveyOptions: o, client: client, used: map[string]bool{}}
	given, err := s.enter(ctx)
	if err != nil {
		return nil, err
	}
	members, err := s.members(ctx)
	if err != nil {
		return nil, err
	}
	discovers := len(members) > 0
	s.follow(ctx, members)
	s.follow(ctx, given)
	s.follow(ctx, s.etcdMembers())
	nodes, unlisted := s.kubernetesNodes(ctx)
	s.follow(ctx, nodes)
	// With a worker as the way in, only now may a control plane be known.
	s.follow(ctx, s.etcdMembers())

	result := s.result(ctx)
	if !discovers {
		result.Unlisted = unlisted
	}
	if ctx.Err() != nil {
		return nil, fmt.Errorf("read the nodes: %w", context.Cause(ctx))
	}
	return result, nil
}

// enter dials all that the user named, and returns the nodes that did not answer.
func (s *surveyor) enter(ctx context.Context) ([]lead, error) {
	hosts := slices.Concat(s.Endpoints, s.Nodes)
	answers, errs := make([]*talos.Introduction, len(hosts)), make([]error, len(hosts))
	each(len(hosts), func(i int) { answers[i], errs[i] = s.client.Introduce(ctx, hosts[i], netip.Addr{}) })

	var (
		leads    []lead
		problems []string
	)
	for i, host := range hosts {
		isNode, address := i >= len(s.Endpoints), hostAddress(host)
		switch {
		case errs[i] == nil && answers[i].Config == nil:
			return nil, fmt.Errorf("%s does not show its config: the talosconfig needs the role os:admin", host)
		case errs[i] == nil && isNode:
			s.note(answers[i], host, address)
		case errs[i] == nil:
			s.note(answers[i], host, netip.Addr{})
		case isNode && address.IsValid():
			leads = append(leads, lead{source: "the list of nodes", addresses: []netip.Addr{address}, problem: errs[i].Error()})
		case isNode:
			leads = append(leads, lead{source: "the list of nodes", name: host, problem: errs[i].Error()})
		}
		if errs[i] != nil {
			problems = append(problems, host+": "+errs[i].Error())
		}
	}
	if len(s.seen) == 0 {
		return nil, errors.New("no endpoint or node answers as a member of the cluster: " + strings.Join(slices.Compact(problems), "; "))
	}
	return leads, nil
}

// note records an answer, which came straight from a host unless that is empty.
func (s *surveyor) note(in *talos.Introduction, host string, alias netip.Addr) {
	i := slices.IndexFunc(s.seen, func(m *sighting) bool { return sameMachine(m.Identity, in.Identity) })
	if i < 0 {
		i, s.seen = len(s.seen), append(s.seen, &sighting{Introduction: in})
	}
	m := s.seen[i]
	if alias.IsValid() {
		m.aliases = append(m.aliases, alias)
	}
	if host == "" {
		return
	}
	m.direct = append(m.direct, host)
	if m.ControlPlane && !slices.Contains(s.ways, host) {
		s.ways = append(s.ways, host)
	}
}

// sameMachine prefers the node ID, since many boards can share a UUID.
func sameMachine(a, b facts.Identity) bool {
	if a.NodeID != "" && b.NodeID != "" {
		return a.NodeID == b.NodeID
	}
	return a.Same(b)
}

// follow reads the machines of the leads that are new.
func (s *surveyor) follow(ctx context.Context, leads []lead) {
	leads = slices.DeleteFunc(leads, func(l lead) bool {
		return s.leavesOut(l) || s.knows(l) || slices.ContainsFunc(s.failed, l.overlaps)
	})
	answers, hosts, aliases := make([]*talos.Introduction, len(leads)), make([]string, len(leads)), make([]netip.Addr, len(leads))
	each(len(leads), func(i int) { answers[i], hosts[i], aliases[i] = s.visit(ctx, &leads[i]) })
	for i, in := range answers {
		if in == nil {
			s.failed = append(s.failed, leads[i])
		} else {
			s.note(in, hosts[i], aliases[i])
		}
	}
}

// visit tries a lead's addresses directly, and then through a control plane.
func (s *surveyor) visit(ctx context.Context, l *lead) (in *talos.Introduction, host string, at netip.Addr) {
	addresses := slices.DeleteFunc(slices.Clone(l.addresses), func(a netip.Addr) bool { return a.IsLinkLocalUnicast() || s.isVIP(a) })
	try := func(host string, node netip.Addr) *talos.Introduction {
		in, err := s.client.Introduce(ctx, host, node)
		switch {
		case err != nil:
			l.problem = cmp.Or(l.problem, err.Error())
		case in.Config == nil:
			l.problem = cmp.Or(l.problem, "it does not show its config")
		case l.nodeID != "" && in.Identity.NodeID != l.nodeID && !strings.EqualFold(in.Hostname, l.name):
			l.problem = cmp.Or(l.problem, "another machine answers at its address")
		default:
			return in
		}
		return nil
	}
	for _, address := range addresses {
		if in := try(address.String(), netip.Addr{}); in != nil {
			return in, address.String(), address
		}
	}
	for _, address := range addresses {
		// A second way covers a control plane that is itself cut off.
		for _, way := range s.ways[:min(2, len(s.ways))] {
			if in := try(way, address); in != nil {
				return in, "", address
			}
		}
	}
	l.problem = cmp.Or(l.problem, "no address of it is known")
	return nil, "", netip.Addr{}
}

func (s *surveyor) isVIP(address netip.Addr) bool {
	return slices.ContainsFunc(s.seen, func(m *sighting) bool { return m.ControlPlane && slices.Contains(m.Config.VIPs(), address) })
}

func (s *surveyor) result(ctx context.Context) *Survey {
	kept := slices.DeleteFunc(slices.Clone(s.seen), func(m *sighting) bool { return s.leavesOut(m.lead()) })
	each(len(kept), func(i int) { s.place(ctx, kept[i]) })

	r := &Survey{}
	endpoints := s.steadyWays(kept)
	for _, m := range kept {
		switch {
		case !m.Address.IsValid():
			r.Missing = append(r.Missing, Missing{m.Hostname, "an endpoint", "it answers at no address of its own", m.Machine})
		case m.relayed && len(endpoints) == 0:
			r.Missing = append(r.Missing, Missing{m.Hostname, "an endpoint", "it answers only through a VIP, which moves when its holder reboots", m.Machine})
		default:
			r.Machines = append(r.Machines, Surveyed{m.Machine, m.Schematic})
		}
		if m.relayed {
			r.Endpoints = endpoints
		}
	}
	for _, l := range s.failed {
		// A later lead may have found it, or given it the name that is left out.
		if !s.knows(l) && !s.leavesOut(l) {
			r.Missing = append(r.Missing, Missing{l.String(), l.source, l.problem, nil})
		}
	}
	r.Unmatched = slices.DeleteFunc(slices.Clone(s.LeaveOut), func(entry string) bool { return s.used[entry] })
	slices.SortFunc(r.Machines, func(a, b Surveyed) int { return a.Address.Compare(b.Address) })
	return r
}

// each calls do for 0 to n-1, side by side.
func each(n int, do func(i int)) {
	var group errgroup.Group
	group.SetLimit(maxVisits)
	for i := range n {
		group.Go(func() error {
			do(i)
			return nil
		})
	}
	_ = group.Wait() // No call fails.
}
