package pools

import (
	"context"
	"fmt"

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
)

// orphans looks after the NodePools that have no cluster. The rest are their cluster's to report on.
type orphans struct{ *env.Env }

func setupNodePools(m manager.Manager, e *env.Env) error {
	goes := predicate.Funcs{UpdateFunc: func(event.UpdateEvent) bool { return false }}
	return builder.ControllerManagedBy(m).For(&v1alpha1.NodePool{}).
		Watches(&v1alpha1.TalosCluster{}, handler.EnqueueRequestsFromMapFunc(orphans{e}.beside), builder.WithPredicates(goes)).
		WithOptions(env.ControllerOptions(1)).Complete(e.Metrics.Measure("nodepool", reconcile.AsReconciler(m.GetClient(), orphans{e})))
}

func (o orphans) beside(ctx context.Context, tc client.Object) (requests []reconcile.Request) {
	var all v1alpha1.NodePoolList
	// A cache that has synced does not fail.
	_ = o.Cache.List(ctx, &all, client.InNamespace(tc.GetNamespace()), client.UnsafeDisableDeepCopy)
	for i := range all.Items {
		requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&all.Items[i])})
	}
	return requests
}

// Reconcile says that a NodePool's cluster is missing, and lets it be deleted. That touches no machine.
func (o orphans) Reconcile(ctx context.Context, np *v1alpha1.NodePool) (reconcile.Result, error) {
	for _, from := range []client.Reader{o.Cache, o.Client} {
		if err := from.Get(ctx, client.ObjectKey{Namespace: np.Namespace, Name: np.Spec.Cluster}, &v1alpha1.TalosCluster{}); err == nil || !np.StandsAlone() {
			return reconcile.Result{}, nil
		} else if !apierrors.IsNotFound(err) {
			return reconcile.Result{}, fmt.Errorf("read the TalosCluster %s: %w", np.Spec.Cluster, err)
		}
	}
	if err := o.Hold(ctx, np, false); err != nil || np.DeletionTimestamp != nil {
		return reconcile.Result{}, err
	}
	before := np.DeepCopy()
	np.Status = v1alpha1.NodePoolStatus{ObservedGeneration: np.Generation, Conditions: np.Status.Conditions}
	o.Report(np, &np.Status.Conditions, condition.Waiting(v1alpha1.ReasonReferenceMissing, "There is no TalosCluster %s in this namespace, and no machine is made until there is.", np.Spec.Cluster))
	return reconcile.Result{}, o.PatchStatus(ctx, before, np)
}
