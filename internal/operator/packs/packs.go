// Package packs keeps each cluster's packs as its deliveries and its cniPack say.
//
// A pass reads the cluster's own records, mirrors them in PackInstalleds, and makes
// a RunnerConfig for each pack that differs. It writes nothing to the cluster.
package packs

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	accessv1 "lemnos.dev/lemnos/api/access/v1alpha1"
	packsv1 "lemnos.dev/lemnos/api/packs/v1alpha1"
	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/env"
	"lemnos.dev/lemnos/internal/operator/shard"
)

type reconciler struct{ *env.Env }

var edited, moved = builder.WithPredicates(predicate.GenerationChangedPredicate{}), builder.WithPredicates(predicate.Funcs{UpdateFunc: clusterMoved})

// Setup adds the reconciler of clusters' packs to a manager.
func Setup(m manager.Manager, e *env.Env) error {
	r := &reconciler{e}
	ofCluster, beside := handler.EnqueueRequestsFromMapFunc(clusterOf), handler.EnqueueRequestsFromMapFunc(r.clustersBeside)
	gate := e.Shard.Gate(shard.Itself, e.Metrics.Measure("packs", r))
	return builder.ControllerManagedBy(m).Named("packs").WithOptions(env.ControllerOptions(e.Concurrency)).For(&v1alpha1.TalosCluster{}, moved).
		Watches(&packsv1.PackDelivery{}, beside, edited).Watches(&packsv1.ClusterPack{}, beside).
		Watches(&packsv1.PackInstalled{}, ofCluster, builder.WithPredicates(predicate.AnnotationChangedPredicate{})).
		Watches(&v1alpha1.RunnerConfig{}, ofCluster, builder.WithPredicates(predicate.Funcs{UpdateFunc: runMoved})).
		Watches(&v1alpha1.DriftSignal{}, ofCluster).
		Watches(&accessv1.PermissionSnapshot{}, ofCluster, edited).Watches(&accessv1.RBACPolicy{}, beside, edited).Watches(&accessv1.PermissionSet{}, beside, edited).
		WatchesRawSource(gate).Complete(gate)
}

// SetupDeliveries adds the reconciler of PackDeliveries.
func SetupDeliveries(m manager.Manager, e *env.Env) error {
	d := &deliveries{e}
	beside := handler.EnqueueRequestsFromMapFunc(d.beside)
	return builder.ControllerManagedBy(m).WithOptions(env.ControllerOptions(1)).For(&packsv1.PackDelivery{}, edited).
		Watches(&packsv1.PackInstalled{}, beside).Watches(&packsv1.ClusterPack{}, beside).Watches(&v1alpha1.TalosCluster{}, beside, moved).
		Complete(e.Metrics.Measure("packdelivery", d))
}

func clusterOf(_ context.Context, object client.Object) []reconcile.Request {
	return []reconcile.Request{{NamespacedName: client.ObjectKey{Namespace: object.GetNamespace(), Name: object.GetLabels()[v1alpha1.ClusterLabel]}}}
}

// clustersBeside returns those in an object's namespace, or all for one that has none.
func (r *reconciler) clustersBeside(ctx context.Context, object client.Object) []reconcile.Request {
	return env.Requests(ctx, r.Cache, &v1alpha1.TalosClusterList{}, object.GetNamespace())
}

func clusterMoved(e event.UpdateEvent) bool {
	before, _ := e.ObjectOld.(*v1alpha1.TalosCluster)
	after, _ := e.ObjectNew.(*v1alpha1.TalosCluster)
	return before.Generation != after.Generation || (predicate.LabelChangedPredicate{}).Update(e) ||
		before.Status.Phase != after.Status.Phase || awaitsCNI(before) != awaitsCNI(after) || isOurs(before) != isOurs(after) || snapshotOf(before) != snapshotOf(after)
}

// snapshotOf is the version that a cluster's agent has accepted, or -1 while none is connected.
func snapshotOf(tc *v1alpha1.TalosCluster) int64 {
	if agent := tc.Status.Agent; agent != nil && agent.Connected {
		return agent.Snapshot
	}
	return -1
}

func runMoved(e event.UpdateEvent) bool {
	before, _ := e.ObjectOld.(*v1alpha1.RunnerConfig)
	after, _ := e.ObjectNew.(*v1alpha1.RunnerConfig)
	return after.Spec.Pack != nil && *condition.Of(before.Status.Conditions) != *condition.Of(after.Status.Conditions)
}

func awaitsCNI(tc *v1alpha1.TalosCluster) bool {
	return meta.IsStatusConditionTrue(tc.Status.Conditions, v1alpha1.ConditionCNIPending)
}

// isOurs reports whether a cluster's journal was last seen to name this object as its manager.
func isOurs(tc *v1alpha1.TalosCluster) bool {
	return tc.Status.Manager != "" && condition.Of(tc.Status.Conditions).Reason != string(plan.ReasonManagedElsewhere)
}
