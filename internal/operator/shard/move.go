package shard

import (
	"cmp"
	"context"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"lemnos.dev/lemnos/api/v1alpha1"
)

// How soon a cluster that is on its way is looked at again. No Lease is watched.
const whileStopping, whileAwaited = 250 * time.Millisecond, 5 * time.Second

type mover struct {
	*Shard

	events events.EventRecorder
}

// Setup adds the reconciler that moves clusters to a manager.
func (s *Shard) Setup(m manager.Manager, recorder events.EventRecorder) error {
	s.stranded = map[client.ObjectKey]string{}
	moved := predicate.Funcs{UpdateFunc: Moved}
	return builder.ControllerManagedBy(m).Named("shard").For(&v1alpha1.TalosCluster{}, builder.WithPredicates(moved)).Complete(mover{s, recorder})
}

// Moved reports whether a TalosCluster has another keeper than before, or is to have one.
func Moved(e event.UpdateEvent) bool {
	before, _ := e.ObjectOld.(*v1alpha1.TalosCluster)
	after, _ := e.ObjectNew.(*v1alpha1.TalosCluster)
	return before.UID != after.UID || wanted(before) != wanted(after) || before.Status.Shard != after.Status.Shard
}

// Reconcile costs a cluster that is where it should be only a read of the cache.
func (m mover) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	key, tc := request.NamespacedName, &v1alpha1.TalosCluster{}
	err := m.Cache.Get(ctx, key, tc)
	if client.IgnoreNotFound(err) != nil {
		return reconcile.Result{}, err
	}
	var again time.Duration
	switch keeper, heir := tc.Status.Shard, wanted(tc); {
	case err != nil:
		m.forget(key)
		err = nil
	case keeper == m.Name && heir != m.Name:
		again, err = m.passOn(ctx, key)
	case keeper != m.Name && heir == m.Name:
		again, err = m.takeOver(ctx, tc)
	default:
		m.strand(key, nil)
	}
	if m.Keeps(ctx, key) {
		m.welcome(key)
	} else if !m.quiet(key) {
		again = whileStopping
	}
	if apierrors.IsConflict(err) {
		return reconcile.Result{RequeueAfter: whileStopping}, nil
	} else if err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: again}, nil
}

// strand takes nil for a cluster that is not, and reports whether that is news.
func (m mover) strand(cluster client.ObjectKey, awaited *string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	was, stranded := m.stranded[cluster]
	if delete(m.stranded, cluster); awaited != nil {
		m.stranded[cluster] = *awaited
	}
	return awaited != nil && (!stranded || was != *awaited)
}

// forget has what is left of a deleted cluster looked at, and drops the cluster itself.
func (m mover) forget(cluster client.ObjectKey) {
	m.strand(cluster, nil)
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, requests := range m.turnedAway {
		if m.Name != "" {
			delete(requests, reconcile.Request{NamespacedName: cluster})
		}
	}
}

// passOn reads the cluster itself, since a cache may not show yet that it has been passed on.
func (m mover) passOn(ctx context.Context, key client.ObjectKey) (time.Duration, error) {
	tc := &v1alpha1.TalosCluster{}
	if err := m.Client.Get(ctx, key, tc); err != nil {
		return 0, client.IgnoreNotFound(err)
	}
	heir := wanted(tc)
	if tc.Status.Shard != m.Name || heir == m.Name {
		m.strand(key, nil)
		return whileStopping, nil
	}
	switch runs, err := m.runs(ctx, heir, 1); {
	case err != nil:
		return 0, err
	case !runs:
		if m.strand(key, &heir) {
			m.events.Eventf(tc, nil, corev1.EventTypeWarning, "ShardAbsent", "Move", "No manager holds the Lease %s, so the cluster stays where it is.", LeaseName(heir))
		}
		return whileAwaited, nil
	}
	// The gates go by the cache. Until that is current, an earlier label may yet open them.
	m.strand(key, nil)
	var cached v1alpha1.TalosCluster
	if err := m.Cache.Get(ctx, key, &cached, client.UnsafeDisableDeepCopy); err != nil {
		return 0, client.IgnoreNotFound(err)
	}
	if cached.ResourceVersion != tc.ResourceVersion || !m.quiet(key) {
		return whileStopping, nil
	}
	return 0, m.hand(ctx, tc, heir)
}

// takeOver waits for the keeper, unless that has stopped. It allows its clock one term of the Lease.
func (m mover) takeOver(ctx context.Context, tc *v1alpha1.TalosCluster) (time.Duration, error) {
	m.strand(client.ObjectKeyFromObject(tc), nil)
	if runs, err := m.runs(ctx, tc.Status.Shard, 2); err != nil || runs {
		return whileAwaited, err
	}
	return 0, m.hand(ctx, tc, m.Name)
}

// hand fails if the cluster has changed since it was read.
func (m mover) hand(ctx context.Context, tc *v1alpha1.TalosCluster, heir string) error {
	before := tc.DeepCopy()
	tc.Status.Shard = heir
	if err := m.Client.Status().Patch(ctx, tc, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("write the shard of %s: %w", tc.Name, err)
	}
	if tc.Status.Shard != heir {
		return fmt.Errorf("the API server has dropped status.shard of %s; apply this release's CRDs", tc.Name)
	}
	m.events.Eventf(tc, nil, corev1.EventTypeNormal, "Moved", "Move", "It has moved from the shard %s to the shard %s.", cmp.Or(before.Status.Shard, "(main)"), cmp.Or(heir, "(main)"))
	return nil
}

// runs reports whether a shard's Lease has been renewed within some of its terms.
func (m mover) runs(ctx context.Context, shard string, terms int32) (bool, error) {
	var lease coordinationv1.Lease
	if len(validation.IsDNS1123Subdomain(LeaseName(shard))) > 0 {
		return false, nil
	}
	switch err := m.Client.Get(ctx, client.ObjectKey{Namespace: m.Namespace, Name: LeaseName(shard)}, &lease); {
	case apierrors.IsNotFound(err):
		return false, nil
	case err != nil:
		return false, fmt.Errorf("read the Lease %s: %w", LeaseName(shard), err)
	}
	held := lease.Spec
	return held.HolderIdentity != nil && *held.HolderIdentity != "" && held.RenewTime != nil && held.LeaseDurationSeconds != nil &&
		time.Since(held.RenewTime.Time) < time.Duration(*held.LeaseDurationSeconds*terms)*time.Second, nil
}
