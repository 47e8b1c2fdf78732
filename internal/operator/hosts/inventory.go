package hosts

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine"
	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/journal"
	"lemnos.dev/lemnos/internal/operator/env"
	"lemnos.dev/lemnos/internal/secrets"
)

// Inventory claims and releases Hosts for clusters. It is safe for concurrent use.
type Inventory struct {
	*env.Env

	// claiming lets one cluster claim at a time, so that none takes the twin of a Host that another is taking.
	claiming sync.Mutex
}

// Assigned reads a cluster's Assignment.
func Assigned(ctx context.Context, from client.Reader, tc *v1alpha1.TalosCluster) (Assignment, error) {
	slots, err := Slots(tc)
	if err != nil {
		return Assignment{}, err
	}
	var all v1alpha1.HostList
	if err := from.List(ctx, &all); err != nil {
		return Assignment{}, fmt.Errorf("list the Hosts: %w", err)
	}
	return Assign(tc, slots, all.Items), nil
}

// Need is a cluster that has vacant slots.
type Need struct {
	Cluster *v1alpha1.TalosCluster
	Secrets *secrets.Bundle
	// Journal is the operator's copy. New is set if the cluster cannot have
	// machines that this copy does not know.
	Journal journal.Journal
	New     bool
}

// Fill claims a Host for each vacant slot that it can, and says what keeps the
// rest vacant. A server that already is the slot's machine comes first: that is
// how a rebuilt management cluster finds its machines again.
func (i *Inventory) Fill(ctx context.Context, need Need) (a Assignment, obstacle string, err error) {
	slots, err := Slots(need.Cluster)
	if err != nil {
		return a, "", err
	}
	sight, err := engine.NewSight(need.Secrets)
	if err != nil {
		return a, "", err
	}
	i.claiming.Lock()
	defer i.claiming.Unlock()

	f := &filling{Inventory: i, Need: need, sight: sight}
	if err := f.survey(ctx); err != nil {
		return a, "", err
	}
	vacant := Assign(need.Cluster, slots, f.all).Vacant
	adopted, unknown, err := f.adopt(ctx, vacant)
	switch {
	case err != nil:
	case adopted && need.Journal.Cluster == "":
		obstacle = "The cluster exists, and its journal has yet to say which machines it has."
	case unknown != "" && !need.New:
		obstacle = fmt.Sprintf("The Host %s does not answer, and may be a machine of this cluster already. Bring it up, or take it out of the selector.", unknown)
	case need.Cluster.Spec.Mode == v1alpha1.ModeImport && !need.Cluster.Status.Adopted:
		obstacle = "An import claims only Hosts that already are the cluster's machines."
	default:
		obstacle, err = f.claimBlank(ctx, Assign(need.Cluster, slots, f.all).Vacant)
	}
	return Assign(need.Cluster, slots, f.all), obstacle, err
}

// Doubt names a Host that a cluster could claim, and that is not seen to be blank.
func (i *Inventory) Doubt(ctx context.Context, tc *v1alpha1.TalosCluster) (string, error) {
	slots, err := Slots(tc)
	if err != nil || len(slots) == 0 {
		return "", err
	}
	f := &filling{Inventory: i, Need: Need{Cluster: tc}}
	if err := f.survey(ctx); err != nil {
		return "", err
	}
	a := Assign(tc, slots, f.all)
	for _, host := range slices.Concat(a.filled, a.Surplus, f.candidates(slots)) {
		if host.Status.Phase != v1alpha1.HostAvailable {
			return host.Name, nil
		}
	}
	return "", nil
}

// Release ends the claims whose machines are not part of the cluster. The journal
// must be current, and no run at work.
func (i *Inventory) Release(ctx context.Context, a Assignment, j journal.Journal) (released bool, err error) {
	for _, host := range slices.Concat(a.Surplus, a.filled) {
		record, owned := j.Machines[host.Status.Claim.Machine]
		// One that was claimed before the journal could be read may stand in for the real machine.
		mistaken := owned && record.Address != addressOf(host) && !record.Identity.Same(identityOf(host))
		if !mistaken && (owned || !slices.Contains(a.Surplus, host)) {
			continue
		}
		host.Status.Claim, host.Status.Phase = nil, ""
		if err := i.Client.Status().Update(ctx, host); err != nil {
			return released, fmt.Errorf("release the Host %s: %w", host.Name, err)
		}
		released = true
	}
	return released, nil
}

// filling is one call of Fill.
type filling struct {
	*Inventory
	Need

	sight *engine.Sight
	all   []v1alpha1.Host
	// named holds the addresses of the nodes that some cluster lists.
	named map[netip.Addr]bool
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
	f.all, f.named = hosts.Items, map[netip.Addr]bool{}
	note := func(nodes []v1alpha1.Node) {
		for _, n := range nodes {
			for _, text := range []string{n.Address, n.InitialAddress} {
				address, _ := netip.ParseAddr(text) // No Host has the zero address.
				f.named[address] = true
			}
		}
	}
	for _, tc := range clusters.Items {
		note(tc.Spec.ControlPlane.Nodes)
		for _, pool := range tc.Spec.Workers {
			note(pool.Nodes)
		}
	}
	return nil
}

// candidates returns the unclaimed Hosts that one of some slots may take.
func (f *filling) candidates(slots []Slot) (hosts []*v1alpha1.Host) {
	pools := slices.CompactFunc(slices.Clone(slots), func(a, b Slot) bool { return a.Pool == b.Pool })
	for i := range f.all {
		host := &f.all[i]
		open := len(host.Spec.Namespaces) == 0 || slices.Contains(host.Spec.Namespaces, f.Cluster.Namespace)
		if open && host.Status.Claim == nil && host.DeletionTimestamp == nil && host.Status.Phase != v1alpha1.HostDuplicate && !f.named[addressOf(host)] &&
			slices.ContainsFunc(pools, func(s Slot) bool { return s.selector.Matches(labels.Set(host.Labels)) }) {
			hosts = append(hosts, host)
		}
	}
	return hosts
}

// adopt claims the servers that prove to be the machines of vacant slots, and
// names one that could not be asked.
func (f *filling) adopt(ctx context.Context, vacant []Slot) (adopted bool, unknown string, err error) {
	if f.New && !slices.ContainsFunc(vacant, f.remembered) {
		return false, "", nil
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
				return adopted, unknown, err
			}
			adopted, vacant = true, slices.Delete(slices.Clone(vacant), slot, slot+1)
		case m.State == facts.Unreachable:
			unknown = hosts[i].Name
		}
	}
	return adopted, unknown, nil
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
			obstacle = cmp.Or(obstacle, fmt.Sprintf("The cluster's machine %s is at %s, and no Host that it may claim has that address.", slot.Machine, f.Journal.Machines[slot.Machine].Address))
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
