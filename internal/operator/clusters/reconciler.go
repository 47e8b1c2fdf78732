// Package clusters keeps each TalosCluster true.
//
// A pass reads the spec, looks at the machines once, and reports. If the engine
// finds steps, the pass writes them to a RunnerConfig; it never changes a machine
// itself.
package clusters

import (
	"cmp"
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	infrav1 "lemnos.dev/lemnos/api/infrastructure/v1alpha1"
	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/env"
	"lemnos.dev/lemnos/internal/operator/shard"
)

// passTimeout bounds one pass. Every call in it has a far shorter deadline.
const passTimeout = 5 * time.Minute

type reconciler struct {
	*env.Env

	watches *watches
	places  places
}

// Setup adds the reconciler of TalosClusters to a manager.
func Setup(m manager.Manager, e *env.Env) error {
	r := &reconciler{Env: e, watches: &watches{}, places: make(places, e.Concurrency)}
	edited := predicate.Or[client.Object](predicate.GenerationChangedPredicate{}, predicate.AnnotationChangedPredicate{},
		predicate.Funcs{UpdateFunc: nodesMoved}, predicate.Funcs{UpdateFunc: shard.Moved})
	deleted := predicate.Funcs{
		CreateFunc: func(event.CreateEvent) bool { return false },
		UpdateFunc: func(event.UpdateEvent) bool { return false },
	}
	b := builder.ControllerManagedBy(m).WithOptions(env.ControllerOptions(workersPerPlace*e.Concurrency)).
		For(&v1alpha1.TalosCluster{}, builder.WithPredicates(edited)).
		Owns(&v1alpha1.TalosMachine{}, builder.WithPredicates(deleted)).
		Watches(&v1alpha1.NodePool{}, handler.EnqueueRequestsFromMapFunc(clusterOf), builder.WithPredicates(predicate.Funcs{UpdateFunc: poolEdited})).
		Owns(&v1alpha1.DriftSignal{}, builder.WithPredicates(deleted)).
		Watches(&v1alpha1.RunnerConfig{}, handler.EnqueueRequestsFromMapFunc(clusterOf), builder.WithPredicates(predicate.Funcs{UpdateFunc: runMoved})).
		Watches(&v1alpha1.HardeningProfile{}, handler.EnqueueRequestsFromMapFunc(r.hardenedBy), builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Watches(&v1alpha1.Roster{}, &handler.EnqueueRequestForObject{}).
		Watches(&v1alpha1.Host{}, handler.EnqueueRequestsFromMapFunc(r.withoutSecrets)).
		Watches(&infrav1.LemnosMachine{}, handler.EnqueueRequestsFromMapFunc(r.ofTenant)).
		Watches(&v1alpha1.ClusterMaintenance{}, handler.EnqueueRequestsFromMapFunc(maintained), builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		WatchesRawSource(r.watches)
	for _, kind := range v1alpha1.Requests() {
		b.Watches(kind, handler.EnqueueRequestsFromMapFunc(clusterOf), builder.WithPredicates(predicate.Funcs{CreateFunc: deleted.CreateFunc, UpdateFunc: requestMoved}))
	}
	e.Shard.OnLeaving(func(cluster client.ObjectKey) bool {
		r.watches.stop(reconcile.Request{NamespacedName: cluster})
		return true
	})
	gate := e.Shard.Gate(shard.Itself, e.Metrics.Measure("taloscluster", r))
	return b.WatchesRawSource(gate).Complete(gate)
}

// Reconcile makes one pass, and every way out of it goes through one write of the status.
func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	place, err := r.places.take(ctx)
	if err != nil {
		return reconcile.Result{}, err
	}
	defer place.leave()
	ctx, cancel := context.WithTimeout(ctx, passTimeout)
	defer cancel()
	// The status remembers, so it is never read from a cache.
	tc := &v1alpha1.TalosCluster{}
	if err := r.Client.Get(ctx, request.NamespacedName, tc); err != nil {
		r.watches.stop(request)
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	if tc.DeletionTimestamp != nil {
		r.watches.stop(request)
		return r.release(ctx, tc)
	}
	if err := r.Hold(ctx, tc, true); err != nil {
		return reconcile.Result{}, err
	}

	before, p := tc.DeepCopy(), &pass{reconciler: r, tc: tc, place: place}
	state, err := p.run(ctx)
	if ended, ok := errors.AsType[*condition.State](err); ok {
		state, err = ended, p.keepCredentials(ctx)
	} else if err != nil {
		state = condition.Waiting(v1alpha1.ReasonError, "%v", err)
		err = errors.Join(err, p.keepCredentials(ctx))
	}
	p.report(state)
	if err := errors.Join(err, p.reportPools(ctx, state), r.PatchStatus(ctx, before, tc)); err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: p.next(state)}, nil
}

// next returns when the following pass is due, should nothing happen until then.
func (p *pass) next(state *condition.State) time.Duration {
	routine := min(p.Interval, p.CredentialTTL/6, cmp.Or(p.soon, p.Interval))
	switch {
	case p.again > 0:
		return min(p.again, routine)
	case state.IsReady() || state.Reason == v1alpha1.ReasonInvalidSpec:
		return routine
	case p.tc.Status.Run != "" || p.guest != "":
		// The run and the machines tell when they move.
		return min(30*time.Second, routine)
	}
	since := p.since(v1alpha1.ConditionReady)
	if p.latest != nil && p.latest.Status.FinishedAt != nil && p.latest.Status.FinishedAt.After(since) {
		since = p.latest.Status.FinishedAt.Time
	}
	return min(p.Poll(since), routine)
}

// since returns when a condition that has been set last changed.
func (p *pass) since(kind string) time.Time {
	return meta.FindStatusCondition(p.tc.Status.Conditions, kind).LastTransitionTime.Time
}
