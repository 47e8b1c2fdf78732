package provider

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "lemnos.dev/lemnos/api/infrastructure/v1alpha1"
	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/hosts"
)

// readHost sets the machine's Host, if the spec names one that the machine has claimed.
func (t *turn) readHost(ctx context.Context) error {
	host := &v1alpha1.Host{}
	if t.lm.Spec.Record == nil {
		return nil
	} else if err := t.Client.Get(ctx, client.ObjectKey{Name: t.lm.Spec.Host}, host); err != nil {
		return client.IgnoreNotFound(err)
	}
	if t.holds(host) {
		t.host = host
	}
	return nil
}

func (t *turn) holds(host *v1alpha1.Host) bool {
	c := host.Status.Claim
	return c != nil && c.CAPI && c.Namespace == t.lm.Namespace && c.Machine == t.lm.Name
}

func (t *turn) shelf(ctx context.Context) (*hosts.Shelf, error) {
	user, _, err := t.user(ctx, t.lm.Namespace)
	if err != nil {
		return nil, err
	}
	return hosts.NewShelf(ctx, t.Env, t.lm.Namespace, t.cluster.Name, user)
}

// claim gives the machine a Host. The claim comes first, and the record of it after.
func (t *turn) claim(ctx context.Context) error {
	if err := t.readHost(ctx); err != nil || t.host != nil {
		return err
	}
	t.Claiming.Lock()
	defer t.Claiming.Unlock()
	shelf, err := t.shelf(ctx)
	if err != nil {
		return err
	}
	host, m, err := t.choose(ctx, shelf)
	if err == nil {
		err = shelf.Claim(ctx, host, t.pool(), t.lm.Name, nil)
	}
	if t.host = host; err != nil || t.lm.Spec.Record != nil {
		return err
	}
	record := &infrav1.Record{Stage: infrav1.StageClaimed, Since: metav1.Now(), Pool: t.pool(), Address: host.Spec.Address, UUID: m.Identity.UUID, MACs: m.Identity.MACs}
	id := fmt.Sprintf("lemnos://%s/%s", host.Name, t.lm.Name)
	// A server that is a member of the cluster already is taken as it is.
	if m.State == facts.Configured {
		node, err := t.node(ctx, m)
		if err != nil {
			return err
		}
		record.Stage, record.Hostname, id = infrav1.StageRunning, m.Hostname, cmp.Or(node.ProviderID, id)
	}
	return t.save(ctx, func(s *infrav1.LemnosMachineSpec) { s.Host, s.ProviderID, s.Record = host.Name, id, record })
}

// choose prefers the Host that the spec names, then one that it has claimed, and then one that is kept for its pool.
func (t *turn) choose(ctx context.Context, shelf *hosts.Shelf) (*v1alpha1.Host, *facts.Machine, error) {
	own := shelf.Claimed()
	i := slices.IndexFunc(own, t.holds)
	if i < 0 {
		i = slices.IndexFunc(own, t.isKept)
	}
	switch name := t.lm.Spec.Host; {
	case name != "":
		host := shelf.Named(name)
		if host == nil {
			return nil, nil, condition.Waiting(v1alpha1.ReasonWaitingForHosts, "There is no Host %s.", name)
		} else if !t.holds(host) && (!shelf.Has(host) || !t.isKept(host)) && !slices.Contains(shelf.Unclaimed(nil), host) {
			return nil, nil, condition.Stalled(ReasonHostTaken, "The Host %s belongs to another machine or cluster, or this namespace may not use it.", name)
		}
		return t.accept(ctx, host)
	case i >= 0:
		return t.accept(ctx, own[i])
	}
	if err := t.checkLimit(ctx); err != nil {
		return nil, nil, err
	}
	return t.chooseBlank(ctx, shelf)
}

func (t *turn) isKept(host *v1alpha1.Host) bool {
	return host.Status.Claim.Machine == "" && host.Status.Claim.Pool == t.pool()
}

// accept takes a given Host if it proves to be blank, or this cluster's in the same role.
func (t *turn) accept(ctx context.Context, host *v1alpha1.Host) (*v1alpha1.Host, *facts.Machine, error) {
	m, r := t.steward.Look(ctx, hosts.Address(host))[0], t.lm.Spec.Record
	switch {
	case m.State == facts.Unreachable:
		return nil, nil, condition.Waiting(v1alpha1.ReasonWaitingForHosts, "The Host %s does not answer: %s.", host.Name, m.Problem)
	case r != nil && (r.Address != host.Spec.Address || m.Identity.Conflicts(facts.Identity{UUID: r.UUID, MACs: r.MACs})) && m.State != facts.Foreign:
		return nil, nil, condition.Stalled(ReasonHostTaken, "The Host %s is another server than the one that this machine had.", host.Name)
	case m.State == facts.Configured && m.ControlPlane != t.loan(m).ControlPlane:
		return nil, nil, condition.Stalled(ReasonHostTaken, "The Host %s is a machine of this cluster, in another role.", host.Name)
	case m.State != facts.Configured && !hosts.IsBlank(host, m):
		return nil, nil, condition.Stalled(ReasonHostTaken, "The Host %s has the config or the data of another cluster.", host.Name)
	}
	return host, m, nil
}

func (t *turn) readInfra(ctx context.Context) (err error) {
	if ref := t.cluster.Spec.InfrastructureRef; ref.Kind == infrav1.ClusterKind {
		_, err = t.find(ctx, t.lm.Namespace, ref.Name, &t.infra)
	}
	return err
}

// checkLimit reads the limits anew, since a pause relies on no Host being claimed after they are set.
func (t *turn) checkLimit(ctx context.Context) error {
	if err := t.readInfra(ctx); err != nil {
		return err
	}
	limit, limited := t.infra.Spec.HostLimits[t.pool()]
	if !limited {
		return nil
	}
	siblings, err := t.siblings(ctx, t.pool())
	if err == nil && len(siblings) >= int(limit) {
		return condition.Waiting(ReasonHostLimit, "The pool %s has the %d Hosts that its LemnosCluster allows for now.", t.pool(), limit)
	}
	return err
}

// chooseBlank passes over a Host that could not take the config.
func (t *turn) chooseBlank(ctx context.Context, shelf *hosts.Shelf) (*v1alpha1.Host, *facts.Machine, error) {
	if _, err := metav1.LabelSelectorAsSelector(t.lm.Spec.HostSelector); err != nil {
		return nil, nil, condition.Stalled(v1alpha1.ReasonInvalidSpec, "spec.hostSelector: %v.", err)
	}
	zone, where, unfit := t.machine.Spec.FailureDomain, "", ""
	if zone != "" {
		where = " in the zone " + zone
	}
	for _, host := range shelf.Unclaimed(t.lm.Spec.HostSelector) {
		if host.Status.Phase != v1alpha1.HostAvailable || zone != "" && host.Labels[corev1.LabelTopologyZone] != zone {
			continue
		}
		// What the inventory says may be minutes old.
		m := t.steward.Look(ctx, hosts.Address(host))[0]
		if !hosts.IsBlank(host, m) {
			continue
		}
		_, b := t.loan(m).Deliver()
		if b == nil {
			return host, m, nil
		}
		unfit = fmt.Sprintf(" The Host %s is passed over. %s", host.Name, b.Detail)
	}
	return nil, nil, condition.Waiting(v1alpha1.ReasonWaitingForHosts, "No available Host%s matches its selector.%s", where, unfit)
}
