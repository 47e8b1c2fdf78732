package governor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	accessv1 "lemnos.dev/lemnos/api/access/v1alpha1"
	packsv1 "lemnos.dev/lemnos/api/packs/v1alpha1"
	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/access"
	"lemnos.dev/lemnos/internal/engine"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/desired"
	"lemnos.dev/lemnos/internal/operator/env"
	"lemnos.dev/lemnos/internal/operator/trust"
)

// visitTimeout bounds the work in one cluster.
const visitTimeout = 2 * time.Minute

// cniPatience is how long the sweep waits for a CNI, so as to make its profile. It must
// end, since a cniPack that has failed halfway waits for a snapshot, and so for the sweep.
const cniPatience = 10 * time.Minute

// pass is one reconciliation of one cluster.
type pass struct {
	*governor

	key client.ObjectKey
	// tc is nil for the management cluster.
	tc      *v1alpha1.TalosCluster
	ceiling access.Ceiling
	// asking are the profiles that name the cluster, by name, and admitted the rights of those that are within its ceiling.
	asking   []*accessv1.RBACProfile
	admitted []access.Rights

	stored *accessv1.PermissionSnapshot
	status accessv1.PermissionSnapshotStatus
	// visited is set once the cluster has been read, and owners is then current.
	visited bool
	owners  []string
}

// govern costs a cluster that has never had a policy only reads of the cache.
func (g *governor) govern(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	p := &pass{governor: g, key: request.NamespacedName}
	if concerned, err := p.read(ctx); err != nil || !concerned {
		return reconcile.Result{}, err
	}
	visitErr := p.visit(ctx)
	if visitErr == nil && len(p.ceiling) == 0 {
		return reconcile.Result{}, client.IgnoreNotFound(g.Client.Delete(ctx, p.stored))
	}
	renewal, issueErr := p.issue(ctx)
	state := p.stateOf(cmp.Or(visitErr, issueErr))

	before := p.stored.DeepCopy()
	p.stored.Status = p.status
	g.Report(p.stored, &p.stored.Status.Conditions, state)
	if err := g.PatchStatus(ctx, before, p.stored); err != nil {
		return reconcile.Result{}, err
	}
	next := min(g.Interval, max(renewal, time.Second))
	if !state.IsReady() {
		since := meta.FindStatusCondition(p.stored.Status.Conditions, v1alpha1.ConditionReady).LastTransitionTime
		next = min(next, g.Poll(since.Time))
	}
	return reconcile.Result{RequeueAfter: next}, nil
}

func (p *pass) stateOf(err error) *condition.State {
	if state, ok := errors.AsType[*condition.State](err); ok {
		return state
	} else if err != nil {
		return condition.Waiting(v1alpha1.ReasonError, "%v", err)
	}
	return condition.Ready(accessv1.ReasonProvisioned, "%d of the %d profiles that ask for the cluster are provisioned, and no others.", len(p.admitted), len(p.asking))
}

// read reports whether there is anything to do. If so, the cluster has a PermissionSnapshot,
// which is from then on the record that it may have something of Lemnos's.
func (p *pass) read(ctx context.Context) (concerned bool, err error) {
	if p.key != p.management() {
		p.tc = &v1alpha1.TalosCluster{}
		if err := p.Cache.Get(ctx, p.key, p.tc); err != nil || p.tc.DeletionTimestamp != nil {
			return false, client.IgnoreNotFound(err)
		}
	}
	policies, err := trust.ReadPolicies(ctx, p.Cache)
	if err != nil {
		return false, err
	}
	p.ceiling, p.stored = policies.Ceiling(p.key), &accessv1.PermissionSnapshot{}
	from := p.Cache
	if len(p.ceiling) > 0 {
		from = p.Client
	}
	switch err := from.Get(ctx, p.key, p.stored); {
	case client.IgnoreNotFound(err) != nil:
		return false, fmt.Errorf("read the PermissionSnapshot: %w", err)
	case err != nil && len(p.ceiling) == 0:
		return false, nil
	case err != nil:
		p.stored.ObjectMeta, p.stored.Spec.Subject = metav1.ObjectMeta{Namespace: p.key.Namespace, Name: p.key.Name}, p.key.String()
		if p.tc != nil {
			p.stored.ObjectMeta = env.OwnedMeta(p.tc, p.key.Name)
		}
		if err := p.Client.Create(ctx, p.stored); err != nil {
			return false, fmt.Errorf("create the PermissionSnapshot: %w", err)
		}
	case p.tc != nil && !metav1.IsControlledBy(p.stored, p.tc):
		// It is left from an earlier cluster of that name, whose sweep does not count.
		return false, client.IgnoreNotFound(p.Client.Delete(ctx, p.stored))
	}
	p.status = *p.stored.Status.DeepCopy()
	return true, p.judgeProfiles(ctx, policies.Sets)
}

func (p *pass) judgeProfiles(ctx context.Context, sets access.Sets) error {
	var all accessv1.RBACProfileList
	if err := p.Cache.List(ctx, &all, client.InNamespace(p.key.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return fmt.Errorf("list the RBACProfiles: %w", err)
	}
	slices.SortFunc(all.Items, func(a, b accessv1.RBACProfile) int { return cmp.Compare(a.Name, b.Name) })
	for i := range all.Items {
		profile := &all.Items[i]
		if profile.DeletionTimestamp != nil || !asksFor(profile, p.tc) {
			continue
		}
		p.asking = append(p.asking, profile)
		if rights, err := access.Resolve(profile, sets); err == nil && len(p.ceiling) > 0 && p.admits(p.ceiling, rights) {
			p.admitted = append(p.admitted, rights)
		}
	}
	return nil
}

// obstacle returns why a cluster is left alone, or nil. One that has been swept need not be healthy.
func obstacle(tc *v1alpha1.TalosCluster, swept bool) *condition.State {
	cni := meta.FindStatusCondition(tc.Status.Conditions, v1alpha1.ConditionCNIPending)
	switch elsewhere := string(plan.ReasonManagedElsewhere); {
	case tc.Spec.Suspend:
		return condition.Idle(v1alpha1.ReasonSuspended, "Nothing is written to a suspended cluster, so no right is given or taken away.")
	case condition.Of(tc.Status.Conditions).Reason == elsewhere:
		return condition.Idle(elsewhere, "The cluster's RBAC belongs to whoever manages it.")
	case swept:
	case tc.Status.Phase == "" || tc.Status.Phase == v1alpha1.ClusterPending || tc.Status.Phase == v1alpha1.ClusterProvisioning,
		cni != nil && cni.Status == metav1.ConditionTrue && time.Since(cni.LastTransitionTime.Time) < cniPatience:
		return condition.Waiting(packsv1.ReasonWaitingForCluster, "The cluster is not up yet.")
	}
	return nil
}

// visit brings the cluster into line. The error is a *condition.State if that was not tried.
func (p *pass) visit(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, visitTimeout)
	defer cancel()
	inside, err := p.enter(ctx)
	if err != nil {
		return err
	}
	defer inside.Close()
	if p.tc == nil {
		return p.provision(ctx, inside.RBAC(), access.ScopeManagement)
	}
	if p.tc.Spec.ControlPlane.IsProvided() {
		user, err := inside.RBAC().User(ctx)
		if err != nil {
			return err
		}
		p.owners = append(p.owners, user)
	}
	if p.tc.Spec.Role == v1alpha1.RoleManagement {
		p.owners = append(p.owners, "system:serviceaccount:"+p.Namespace+":lemnos-manager", "system:serviceaccount:"+p.Namespace+":lemnos-access")
	}
	err = p.provision(ctx, inside.RBAC(), access.ScopeCluster)
	switch {
	case !p.visited:
		return err
	case len(p.ceiling) == 0:
		return errors.Join(err, dropGuard(ctx, inside))
	}
	// What has failed is said before what is waited for.
	return cmp.Or(errors.Join(err, p.sweep(ctx, inside.RBAC())), p.keepGuard(ctx, inside))
}

func (p *pass) enter(ctx context.Context) (*engine.Inside, error) {
	if p.tc == nil {
		return engine.EnterOwn(p.own)
	} else if state := obstacle(p.tc, p.status.SweptAt != nil); state != nil {
		return nil, state
	}
	way, err := desired.Access(ctx, p.Client, p.tc)
	if err != nil {
		return nil, err
	}
	// Nothing here loads the journal.
	return engine.EnterProvided(way, nil)
}
