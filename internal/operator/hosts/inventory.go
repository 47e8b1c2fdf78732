package hosts

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/engine/journal"
	"lemnos.dev/lemnos/internal/operator/condition"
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
	Cluster  *v1alpha1.TalosCluster
	Secrets  *secrets.Bundle
	Endpoint *url.URL
	// Journal is the operator's copy.
	Journal journal.Journal
}

// known reports whether the journal tells which machines the cluster has.
func (n Need) known() bool { return n.Journal.Cluster != "" }

// complete reports whether it tells of them all. An import may have met only some.
func (n Need) complete() bool {
	return n.known() && (n.Cluster.Spec.Mode != v1alpha1.ModeImport || n.Cluster.Status.Adopted)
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
	unknown, err := f.adopt(ctx, vacant)
	switch a = Assign(need.Cluster, slots, f.all); {
	case err != nil || len(a.Vacant) == 0:
	case !need.known() && f.exists(ctx, a):
		obstacle = "The cluster exists, and its journal has yet to say which machines it has. Add the Hosts of its control planes."
	case unknown != "" && !need.complete():
		obstacle = fmt.Sprintf("The Host %s does not answer, and may be a machine of this cluster already. Bring it up, or take it out of the selector.", unknown)
	case need.Cluster.Spec.Mode == v1alpha1.ModeImport && !need.known():
		obstacle = "An import begins with the Hosts that already are the cluster's machines."
	default:
		obstacle, err = f.claimBlank(ctx, a.Vacant)
	}
	return Assign(need.Cluster, slots, f.all), obstacle, err
}

// Doubt says why a cluster's counted machines may exist already, if they may.
// Hosts that are missing prove nothing: they may only not have been applied yet.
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
			return fmt.Sprintf("the Host %s is not seen to be blank, since it may be this cluster's", host.Name), nil
		}
	}
	controlPlanes := slices.DeleteFunc(slots, func(s Slot) bool { return s.Pool != controlPlane })
	if len(f.candidates(controlPlanes)) < len(controlPlanes) {
		return "there is no blank Host for each control plane", nil
	}
	return "", nil
}

// CheckNamed refuses a node that a spec names by the address of a Host which its
// cluster may not have.
func CheckNamed(ctx context.Context, from client.Reader, tc *v1alpha1.TalosCluster, nodes []cluster.Node) error {
	var all v1alpha1.HostList
	if err := from.List(ctx, &all, client.UnsafeDisableDeepCopy); err != nil {
		return fmt.Errorf("list the Hosts: %w", err)
	}
	closed := map[netip.Addr]string{}
	for i := range all.Items {
		host := &all.Items[i]
		if c := host.Status.Claim; !isOpenTo(host, tc.Namespace) && c == nil || c != nil && (c.Namespace != tc.Namespace || c.Cluster != tc.Name) {
			closed[addressOf(host)] = host.Name
		}
	}
	for _, n := range nodes {
		if host := cmp.Or(closed[n.Address], closed[n.InitialAddress]); host != "" {
			return condition.Stalled(v1alpha1.ReasonNameTaken, "%s: that address is the Host %s, which another cluster has claimed or this namespace may not use.", n.Field, host)
		}
	}
	return nil
}

func isOpenTo(host *v1alpha1.Host, namespace string) bool {
	return len(host.Spec.Namespaces) == 0 || slices.Contains(host.Spec.Namespaces, namespace)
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
