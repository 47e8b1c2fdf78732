package scaffold

import (
	"net/netip"
	"slices"

	"lemnos.dev/lemnos/api/v1alpha1"
)

// Candidates for the pod and service subnets. The first of each is the default.
var (
	podSubnets     = []string{"10.244.0.0/16", "172.20.0.0/16", "100.64.0.0/16"}
	serviceSubnets = []string{"10.96.0.0/12", "172.21.0.0/16", "100.65.0.0/16"}
)

// chooseSubnets sets the subnets in the two cases where the defaults cannot
// work: machines that have only IPv6, and machines inside a default subnet.
func chooseSubnets(s *v1alpha1.TalosClusterSpec) {
	var machines []netip.Addr
	add := func(address string) {
		if addr, err := netip.ParseAddr(address); err == nil {
			machines = append(machines, addr)
		}
	}
	add(s.ControlPlane.VIP)
	for _, n := range s.ControlPlane.Nodes {
		add(n.Address)
	}
	for _, pool := range s.Workers {
		for _, n := range pool.Nodes {
			add(n.Address)
		}
	}

	if len(machines) > 0 && !slices.ContainsFunc(machines, netip.Addr.Is4) {
		s.PodSubnets, s.ServiceSubnets = []string{"fd00:10:244::/56"}, []string{"fd00:10:96::/112"}
		return
	}
	s.PodSubnets, s.ServiceSubnets = firstFree(podSubnets, machines), firstFree(serviceSubnets, machines)
}

// firstFree returns the first candidate that holds no machine, or nil if that
// is the default or there is none.
func firstFree(candidates []string, machines []netip.Addr) []string {
	i := slices.IndexFunc(candidates, func(c string) bool {
		return !slices.ContainsFunc(machines, netip.MustParsePrefix(c).Contains)
	})
	if i <= 0 {
		return nil
	}
	return []string{candidates[i]}
}
