package hosts

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine"
	"lemnos.dev/lemnos/internal/engine/facts"
)

// filling is one call of Fill.
type filling struct {
	*Inventory
	Need

	sight *engine.Sight
	all   []v1alpha1.Host
	// named holds, for each address, the namespaces whose clusters list a node there.
	named map[netip.Addr][]string
}

func (f *filling) survey(ctx context.Context) error {
	var (
		hosts    v1alpha1.HostList
		clusters v1alpha1.TalosClusterList
	)
	if err := f.Client.List(ctx, &hosts); err != nil {
		return fmt.Errorf("list the Hosts: %w", err)
	}
	if err := f.Cache.List(ctx, &clusters, client.UnsafeDisableDeepCopy); err != nil {
		return fmt.Errorf("list the TalosClusters: %w", err)
	}
	f.all, f.named = hosts.Items, map[netip.Addr][]string{}
	note := func(namespace string, nodes []v1alpha1.Node) {
		for _, n := range nodes {
			for _, text := range []string{n.Address, n.InitialAddress} {
				address, _ := netip.ParseAddr(text) // No Host has the zero address.
				f.named[address] = append(f.named[address], namespace)
			}
		}
	}
	for _, tc := range clusters.Items {
		note(tc.Namespace, tc.Spec.ControlPlane.Nodes)
		for _, pool := range tc.Spec.Workers {
			note(tc.Namespace, pool.Nodes)
		}
	}
	return nil
}

// candidates returns the unclaimed Hosts that one of some slots may take.
func (f *filling) candidates(slots []Slot) (hosts []*v1alpha1.Host) {
	pools := slices.CompactFunc(slices.Clone(slots), func(a, b Slot) bool { return a.Pool == b.Pool })
	for i := range f.all {
		host := &f.all[i]
		named := slices.ContainsFunc(f.named[addressOf(host)], func(namespace string) bool { return isOpenTo(host, namespace) })
		if isOpenTo(host, f.Cluster.Namespace) && !named && host.Status.Claim == nil && host.DeletionTimestamp == nil && host.Status.Phase != v1alpha1.HostDuplicate &&
			slices.ContainsFunc(pools, func(s Slot) bool { return s.selector.Matches(labels.Set(host.Labels)) }) {
			hosts = append(hosts, host)
		}
	}
	return hosts
}

// adopt claims the servers that prove to be the machines of vacant slots, and
// names one that could not be asked.
func (f *filling) adopt(ctx context.Context, vacant []Slot) (unknown string, err error) {
	if f.complete() && !slices.ContainsFunc(vacant, f.remembered) {
		return "", nil
	}
	hosts := slices.DeleteFunc(f.candidates(vacant), func(h *v1alpha1.Host) bool { return h.Status.Phase == v1alpha1.HostAvailable })
	addresses := make([]netip.Addr, len(hosts))
	for i, host := range hosts {
		addresses[i] = addressOf(host)
	}
	for i, m := range f.sight.Look(ctx, addresses...) {
		slot := slices.IndexFunc(vacant, func(s Slot) bool {
			record := f.Journal.Machines[s.Machine]
			return m.State == facts.Configured && m.Hostname == s.Machine || m.State != facts.Foreign && record.Address == m.Address
		})
		switch {
		case slot >= 0:
			if m.State == facts.Configured {
				hosts[i].Status.Hardware = hardwareOf(m, f.sight.Capacity(ctx, m.Address))
			}
			if err := f.claim(ctx, hosts[i], vacant[slot]); err != nil {
				return unknown, err
			}
			vacant = slices.Delete(slices.Clone(vacant), slot, slot+1)
		case m.State == facts.Unreachable:
			unknown = hosts[i].Name
		}
	}
	return unknown, nil
}

// exists reports whether the cluster shows itself, at its endpoint or on a claimed Host.
func (f *filling) exists(ctx context.Context, a Assignment) bool {
	addresses := make([]netip.Addr, len(a.filled))
	for i, host := range a.filled {
		addresses[i] = addressOf(host)
	}
	return slices.ContainsFunc(f.sight.Look(ctx, addresses...), func(m *facts.Machine) bool { return m.State == facts.Configured }) || engine.Serves(ctx, f.Endpoint)
}

func (f *filling) remembered(slot Slot) bool {
	_, owned := f.Journal.Machines[slot.Machine]
	return owned
}

func (f *filling) claimBlank(ctx context.Context, vacant []Slot) (obstacle string, err error) {
	exhausted := map[string]bool{}
	for _, slot := range vacant {
		if exhausted[slot.Pool] && !f.remembered(slot) {
			continue
		}
		hosts := slices.DeleteFunc(f.candidates([]Slot{slot}), func(h *v1alpha1.Host) bool {
			return h.Status.Phase != v1alpha1.HostAvailable || f.remembered(slot) && f.Journal.Machines[slot.Machine].Address != addressOf(h)
		})
		// What the inventory says may be minutes old.
		i := slices.IndexFunc(hosts, func(host *v1alpha1.Host) bool {
			m := f.sight.Look(ctx, addressOf(host))[0]
			return isBlank(m) && !m.Identity.Conflicts(identityOf(host)) && !f.hasClaimedTwin(host)
		})
		switch {
		case i >= 0:
			if err := f.claim(ctx, hosts[i], slot); err != nil {
				return "", err
			}
		case f.remembered(slot):
			obstacle = cmp.Or(obstacle, fmt.Sprintf("The cluster's machine %s is at %s, and no Host that it may claim has that address. "+
				"Add that Host and, if the server is gone for good, delete it again.", slot.Machine, f.Journal.Machines[slot.Machine].Address))
		default:
			exhausted[slot.Pool] = true
			obstacle = cmp.Or(obstacle, fmt.Sprintf("No available Host matches the selector of the pool %s.", slot.Pool))
		}
	}
	return obstacle, nil
}

func (f *filling) hasClaimedTwin(host *v1alpha1.Host) bool {
	return slices.ContainsFunc(f.all, func(other v1alpha1.Host) bool { return other.Status.Claim != nil && twins(host, &other) })
}

func (f *filling) claim(ctx context.Context, host *v1alpha1.Host, slot Slot) error {
	host.Status.Claim = new(slot.claim(f.Cluster))
	f.Report(host, &host.Status.Conditions, claimed(host))
	if err := f.Client.Status().Update(ctx, host); err != nil {
		return fmt.Errorf("claim the Host %s: %w", host.Name, err)
	}
	return nil
}
