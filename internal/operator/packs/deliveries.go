package packs

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	packsv1 "lemnos.dev/lemnos/api/packs/v1alpha1"
	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/env"
)

// deliveries sums up PackInstalleds in the status of their PackDelivery.
type deliveries struct{ *env.Env }

// beside returns those in an object's namespace, or all for one that has none.
func (r *deliveries) beside(ctx context.Context, object client.Object) []reconcile.Request {
	return env.Requests(ctx, r.Cache, &packsv1.PackDeliveryList{}, object.GetNamespace())
}

// Reconcile reads only the cache, whose every change brings it back.
func (r *deliveries) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	d := &packsv1.PackDelivery{}
	if err := r.Cache.Get(ctx, request.NamespacedName, d); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	var (
		clusters v1alpha1.TalosClusterList
		p        packsv1.ClusterPack
	)
	if err := errors.Join(r.Cache.List(ctx, &clusters, client.InNamespace(d.Namespace), client.UnsafeDisableDeepCopy), client.IgnoreNotFound(r.Cache.Get(ctx, client.ObjectKey{Name: d.Spec.Pack}, &p))); err != nil {
		return reconcile.Result{}, err
	}
	before := d.DeepCopy()
	d.Status.ObservedGeneration, d.Status.Clusters, d.Status.Ready = d.Generation, 0, 0
	r.Report(d, &d.Status.Conditions, r.sumUp(ctx, d, &p, clusters.Items))
	return reconcile.Result{}, r.PatchStatus(ctx, before, d)
}

func (r *deliveries) sumUp(ctx context.Context, d *packsv1.PackDelivery, p *packsv1.ClusterPack, clusters []v1alpha1.TalosCluster) *condition.State {
	if _, err := selects(d, &v1alpha1.TalosCluster{}); err != nil {
		return condition.Stalled(v1alpha1.ReasonInvalidSpec, "spec.clusterSelector: %v.", err)
	}
	names := slices.Clone(d.Spec.Clusters)
	for i := range clusters {
		if selected, _ := selects(d, &clusters[i]); selected {
			names = append(names, clusters[i].Name)
		}
	}
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	if d.Status.Clusters = int32(len(names)); p.Name == "" {
		return condition.Stalled(v1alpha1.ReasonReferenceMissing, "There is no ClusterPack %s.", d.Spec.Pack)
	}

	var stalled, waiting *condition.State
	for _, name := range names {
		switch state := r.stateOn(ctx, d, p, name); {
		case state.IsReady():
			d.Status.Ready++
		case state.IsStalled():
			stalled = cmp.Or(stalled, condition.Stalled(state.Reason, "%s: %s", name, state.Message))
		default:
			waiting = cmp.Or(waiting, condition.Waiting(state.Reason, "%s: %s", name, state.Message))
		}
	}
	if len(names) == 0 {
		return condition.Ready(packsv1.ReasonInstalled, "It selects no cluster.")
	}
	return cmp.Or(stalled, waiting, condition.Ready(packsv1.ReasonInstalled, "%s %s is installed on each of its clusters.", p.Spec.Name, p.Spec.Version))
}

func (r *deliveries) stateOn(ctx context.Context, d *packsv1.PackDelivery, p *packsv1.ClusterPack, cluster string) *condition.State {
	var pi packsv1.PackInstalled
	switch err := r.Cache.Get(ctx, client.ObjectKey{Namespace: d.Namespace, Name: packsv1.PackInstalledName(cluster, p.Spec.Name)}, &pi, client.UnsafeDisableDeepCopy); {
	case err != nil:
		return condition.Waiting(packsv1.ReasonWaitingForCluster, "There is no such cluster, or it has yet to be looked at.")
	case pi.Spec.Delivery == "":
		return condition.Stalled(packsv1.ReasonConflict, "The pack %s is the cluster's cniPack.", p.Spec.Name)
	case pi.Spec.Delivery != d.Name:
		return condition.Stalled(packsv1.ReasonConflict, "The pack %s comes from the PackDelivery %s.", p.Spec.Name, pi.Spec.Delivery)
	case pi.Spec.Pack != p.Name || pi.Status.ObservedGeneration != pi.Generation:
		return condition.Waiting(v1alpha1.ReasonQueued, "It has yet to be looked at.")
	}
	return condition.Of(pi.Status.Conditions)
}
