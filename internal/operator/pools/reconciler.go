// Package pools gives each cluster the counted machines that it should have, and
// looks after their Nodes.
//
// A turn brings the cluster's Roster up to date with the backends, the journal and the
// Nodes, decides, stores that, and only then calls a backend. Whatever is done to a
// machine that runs, its drain included, is a step of the engine. A VM is deleted only
// after that step or with nothing to drain, and its Node only once it is gone.
package pools

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/env"
	"lemnos.dev/lemnos/internal/operator/sites"
	"lemnos.dev/lemnos/internal/roster"
)

// turnTimeout bounds one turn. Every call in it has a far shorter deadline.
const turnTimeout = 5 * time.Minute

type reconciler struct {
	*env.Env

	opener *sites.Opener
	// counting keeps two clusters from taking a Location's last place.
	counting sync.Mutex
	// paces holds a *pace for each cluster.
	paces sync.Map
}

// Setup adds the reconcilers of Rosters and of NodePools to a manager.
func Setup(m manager.Manager, e *env.Env) error {
	r := &reconciler{Env: e, opener: sites.NewOpener(e)}
	toCluster := handler.EnqueueRequestsFromMapFunc(clusterOf)
	err := builder.ControllerManagedBy(m).Named("roster").WithOptions(env.ControllerOptions(e.Concurrency)).
		For(&v1alpha1.TalosCluster{}).
		Watches(&v1alpha1.NodePool{}, toCluster, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Watches(&v1alpha1.Roster{}, toCluster, builder.WithPredicates(predicate.Funcs{UpdateFunc: resized})).
		Watches(&v1alpha1.RunnerConfig{}, toCluster, builder.WithPredicates(predicate.Funcs{UpdateFunc: ended})).
		Watches(&v1alpha1.ClusterReset{}, toCluster).Watches(&v1alpha1.ClusterMaintenance{}, toCluster).
		Watches(&v1alpha1.Host{}, handler.EnqueueRequestsFromMapFunc(r.interestedIn)).
		Watches(&v1alpha1.Location{}, handler.EnqueueRequestsFromMapFunc(r.interestedIn), builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Complete(e.Metrics.Measure("roster", r))
	return errors.Join(err, setupNodePools(m, e))
}

func clusterOf(_ context.Context, object client.Object) []reconcile.Request {
	key := client.ObjectKeyFromObject(object)
	switch object := object.(type) {
	case *v1alpha1.NodePool:
		key.Name = object.Spec.Cluster
	case *v1alpha1.RunnerConfig:
		key.Name = object.Spec.Cluster
	case *v1alpha1.ClusterReset:
		key.Name = object.Spec.Cluster
	case *v1alpha1.ClusterMaintenance:
		key.Name = object.Spec.Cluster
	}
	return []reconcile.Request{{NamespacedName: key}}
}

// resized tells the autoscaler's writes from most of our own.
func resized(e event.UpdateEvent) bool {
	was, _ := e.ObjectOld.(*v1alpha1.Roster)
	is, _ := e.ObjectNew.(*v1alpha1.Roster)
	return !slices.EqualFunc(was.Pools, is.Pools, func(a, b v1alpha1.RosterPool) bool { return a.Size == b.Size })
}

func ended(e event.UpdateEvent) bool {
	was, _ := e.ObjectOld.(*v1alpha1.RunnerConfig)
	is, _ := e.ObjectNew.(*v1alpha1.RunnerConfig)
	return was.Status.Phase != is.Status.Phase && was.Status.Phase == v1alpha1.RunRunning
}

// interestedIn returns the cluster that has a Host, or else those that may want a Host or a Location.
func (r *reconciler) interestedIn(ctx context.Context, object client.Object) (requests []reconcile.Request) {
	host, isHost := object.(*v1alpha1.Host)
	if isHost && host.Status.Claim != nil {
		return []reconcile.Request{{NamespacedName: client.ObjectKey{Namespace: host.Status.Claim.Namespace, Name: host.Status.Claim.Cluster}}}
	}
	var all v1alpha1.RosterList
	// Those that wait look again by themselves, too.
	_ = r.Cache.List(ctx, &all, client.UnsafeDisableDeepCopy)
	for i := range all.Items {
		it := &all.Items[i]
		wantsHost := slices.ContainsFunc(it.Machines, func(m v1alpha1.RosterMachine) bool { return m.Site == roster.HostsSite && m.Host == "" })
		if isHost && wantsHost || !isHost && slices.ContainsFunc(it.Sites, func(s v1alpha1.Site) bool { return s.Source.Location() == object.GetName() }) {
			requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(it)})
		}
	}
	return requests
}

// Reconcile takes one turn for a cluster.
func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	ctx, cancel := context.WithTimeout(ctx, turnTimeout)
	defer cancel()
	t := &turn{reconciler: r, tc: &v1alpha1.TalosCluster{}, now: time.Now().Truncate(time.Second), open: map[string]*sites.Site{}}
	if counts, err := t.countsAny(ctx, request.NamespacedName); err != nil || !counts {
		r.paces.Delete(request)
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	known, _ := r.paces.LoadOrStore(request, &pace{discardedAt: t.now})
	t.pace, _ = known.(*pace)

	switch err := t.run(ctx); {
	// That is the cluster's to report.
	case errors.As(err, new(*condition.State)):
		return reconcile.Result{RequeueAfter: r.Poll(t.tc.CreationTimestamp.Time)}, nil
	case apierrors.IsConflict(err), errors.Is(err, errOvertaken):
		return reconcile.Result{RequeueAfter: soon / 10}, nil
	case err != nil:
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: t.next()}, nil
}

// countsAny asks only the cache, since most clusters list all their nodes.
func (t *turn) countsAny(ctx context.Context, key client.ObjectKey) (bool, error) {
	var r v1alpha1.Roster
	if err := t.Cache.Get(ctx, key, t.tc); err != nil {
		return false, err
	} else if err := t.Cache.Get(ctx, key, &r); client.IgnoreNotFound(err) != nil {
		return false, err
	}
	spec := t.tc.Spec
	counts := spec.ControlPlane.Replicas != nil || slices.ContainsFunc(spec.Workers, func(p v1alpha1.Pool) bool { return p.IsCounted() })
	return t.tc.DeletionTimestamp == nil && !spec.UsesCAPI() && (counts || len(t.tc.Status.NodePools)+len(r.Sites)+len(r.Pools) > 0 || t.hasClaims(ctx)), nil
}

// save writes the roster if it has changed, and fails if somebody else has changed it.
func (t *turn) save(ctx context.Context) (err error) {
	switch roster.Sort(t.roster); {
	case equality.Semantic.DeepEqual(t.saved, t.roster):
	case t.roster.ResourceVersion == "":
		err = t.Client.Create(ctx, t.roster)
	default:
		err = t.Client.Update(ctx, t.roster)
	}
	t.saved = t.roster.DeepCopy()
	return err
}
