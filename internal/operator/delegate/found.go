package delegate

import (
	"context"
	"net/netip"
	"slices"
	"strings"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine"
	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/machineconfig"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/operator/capi"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/hosts"
)

// found is, by pool, the Hosts that are machines of the cluster already.
type found map[string][]*v1alpha1.Host

func (t *Target) shelf(ctx context.Context) (*hosts.Shelf, error) {
	return hosts.NewShelf(ctx, t.env, v1alpha1.TenantNamespace(t.tc.Name), t.tc.Name, t.tc.Namespace)
}

func existed(format string, args ...any) error {
	return condition.Stalled(string(plan.ReasonClusterExisted), format, args...)
}

// search keeps a new TalosControlPlane from making a second cluster. It finds the machines of one that
// runs, and fails unless new Machines can take over just those.
func (t *Target) search(ctx context.Context, shelf *hosts.Shelf) (found, error) {
	sight, err := engine.NewSight(t.secrets)
	if err != nil {
		return nil, err
	}
	candidates := shelf.Claimed()
	for _, p := range t.pools {
		for _, host := range shelf.Unclaimed(p.settings.HostSelector) {
			if host.Status.Phase != v1alpha1.HostAvailable && !slices.Contains(candidates, host) {
				candidates = append(candidates, host)
			}
		}
	}
	addresses := make([]netip.Addr, len(candidates))
	for i, host := range candidates {
		addresses[i] = hosts.Address(host)
	}

	all, members, silent := found{}, 0, ""
	for i, m := range sight.Look(ctx, addresses...) {
		host := candidates[i]
		if m.State == facts.Unreachable && shelf.Has(host) {
			return nil, condition.Waiting(string(plan.ReasonUnreachable), "The Host %s is this cluster's, and does not answer. Bring it up, or delete it.", host.Name)
		} else if m.State != facts.Configured {
			if m.State == facts.Unreachable && slices.Contains(shelf.Unclaimed(t.pools[0].settings.HostSelector), host) {
				silent = host.Name
			}
			continue
		}
		n := slices.IndexFunc(t.pools, func(p *pool) bool { return hasRevision(m.Config, capi.Revision(p.template)) })
		if n < 0 {
			return nil, existed("The Host %s is a machine of this cluster, on Talos %s, that was made from another spec. "+
				"Apply that spec first, with the versions that run, or reset the Host.", host.Name, m.System.Talos)
		}
		all[t.pools[n].Name], members = append(all[t.pools[n].Name], host), max(members, len(m.Etcd.Members))
	}
	if len(all) == 0 && silent != "" && t.mayHaveExisted() {
		return nil, condition.Waiting(string(plan.ReasonUnreachable), "The Host %s does not answer, and may be a control plane of this cluster from before. "+
			"Bring it up, delete it, or add %q to spec.allow.", silent, plan.AllowNewCluster)
	}
	return all, t.checkFound(ctx, all, members)
}

// mayHaveExisted reports whether the secrets come from elsewhere, as on a rebuilt management cluster.
func (t *Target) mayHaveExisted() bool {
	source := t.tc.Spec.Secrets
	return source != nil && source.SecretRef != nil && !slices.Contains(t.tc.Spec.Allow, string(plan.AllowNewCluster))
}

func hasRevision(config *machineconfig.Config, revision string) bool {
	return config != nil && slices.ContainsFunc(config.Fields(), func(f machineconfig.Field) bool {
		return f.Value == revision && strings.Contains(f.Path, revisionLabel)
	})
}

func (t *Target) checkFound(ctx context.Context, all found, members int) error {
	controlPlanes, wanted := len(all[plan.ControlPlanePool]), int(t.pools[0].size())
	switch {
	case len(all) == 0 && engine.Serves(ctx, t.Cluster().Endpoint):
		return existed("Something serves the cluster's endpoint, and no Host is one of its machines. Add their Hosts.")
	case len(all) == 0:
		return nil
	// The control plane's provider would remove each member that has no Machine.
	case controlPlanes != wanted || members != wanted:
		return existed("The cluster exists, with %d control planes among the Hosts and %d members in etcd. Both must be controlPlane.replicas, which is %d.", controlPlanes, members, wanted)
	}
	for _, p := range t.pools {
		if n := len(all[p.Name]); n > int(p.size()) && p.Autoscaling == nil {
			return existed("The cluster exists, and its pool %s has %d machines. Set its replicas to that, or reset the Hosts that are left over.", p.Name, n)
		}
	}
	return nil
}

// form makes the Cluster and its control plane. Hosts that are its machines already are kept for their pools first.
func (t *Target) form(ctx context.Context, adopts bool) error {
	t.env.Claiming.Lock()
	defer t.env.Claiming.Unlock()
	shelf, err := t.shelf(ctx)
	if err != nil {
		return err
	}
	all, err := t.search(ctx, shelf)
	if err != nil {
		return err
	} else if adopts != (len(all) > 0) {
		return condition.Idle(v1alpha1.ReasonCancelled, "The Hosts have changed since it was planned.")
	}
	for pool, members := range all {
		for _, host := range members {
			if err := shelf.Claim(ctx, host, pool, "", nil); err != nil {
				return err
			}
		}
	}
	if t.State.Cluster == nil {
		cluster := t.cluster()
		if err := t.env.Client.Create(ctx, cluster); err != nil {
			return err
		}
		t.State.Cluster = cluster
	}
	if err := t.Keep(ctx); err != nil {
		return err
	}
	return t.write(ctx, t.pools[0], wish{replace: true, size: new(t.pools[0].size())})
}

// add makes a pool's object, with room for the Hosts that are kept for it.
func (t *Target) add(ctx context.Context, p *pool) error {
	shelf, err := t.shelf(ctx)
	if err != nil {
		return err
	}
	kept := slices.DeleteFunc(shelf.Claimed(), func(host *v1alpha1.Host) bool {
		return host.Status.Claim.Pool != p.Name || host.Status.Claim.Machine != ""
	})
	return t.write(ctx, p, wish{replace: true, size: new(max(p.size(), int32(len(kept))))})
}
