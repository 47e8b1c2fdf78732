package clusters

import (
	"context"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/request"
)

// clusterOf returns the cluster of a pool, a run or a request, unless that only backs it up.
func clusterOf(_ context.Context, object client.Object) []reconcile.Request {
	key := client.ObjectKey{Namespace: object.GetNamespace()}
	switch object := object.(type) {
	case *v1alpha1.RunnerConfig:
		if object.Spec.Operation.Disrupts() {
			key.Name = object.Spec.Cluster
		}
	case *v1alpha1.NodePool:
		key.Name = object.Spec.Cluster
	case v1alpha1.Request:
		if request.Disrupts(object) {
			key.Name = object.ClusterName()
		}
	}
	if key.Name == "" {
		return nil
	}
	return []reconcile.Request{{NamespacedName: key}}
}

func requestMoved(e event.UpdateEvent) bool {
	was, _ := e.ObjectOld.(v1alpha1.Request)
	is, _ := e.ObjectNew.(v1alpha1.Request)
	return was.RequestStatus().Phase != is.RequestStatus().Phase && is.RequestStatus().Phase != v1alpha1.RequestPending
}

// hardenedBy returns the clusters that may use a profile.
func (r *reconciler) hardenedBy(ctx context.Context, profile client.Object) (requests []reconcile.Request) {
	var all v1alpha1.TalosClusterList
	// Each looks again by itself, too.
	_ = r.Cache.List(ctx, &all, client.InNamespace(profile.GetNamespace()), client.UnsafeDisableDeepCopy)
	for i := range all.Items {
		if tc := &all.Items[i]; len(tc.Status.Layers) > 0 || slices.Contains(tc.Spec.HardeningProfileNames(), profile.GetName()) {
			requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(tc)})
		}
	}
	return requests
}

func runMoved(e event.UpdateEvent) bool {
	was, _ := e.ObjectOld.(*v1alpha1.RunnerConfig)
	is, _ := e.ObjectNew.(*v1alpha1.RunnerConfig)
	return condition.Of(was.Status.Conditions).Reason != condition.Of(is.Status.Conditions).Reason || len(was.Finalizers) != len(is.Finalizers)
}

func poolEdited(e event.UpdateEvent) bool {
	was, _ := e.ObjectOld.(*v1alpha1.NodePool)
	is, _ := e.ObjectNew.(*v1alpha1.NodePool)
	return is.StandsAlone() != was.StandsAlone() || is.Generation != was.Generation
}

// withoutSecrets returns the clusters that wait for blank Hosts before they make theirs.
func (r *reconciler) withoutSecrets(ctx context.Context, _ client.Object) (requests []reconcile.Request) {
	var all v1alpha1.TalosClusterList
	// Those that wait look again by themselves, too.
	_ = r.Cache.List(ctx, &all, client.UnsafeDisableDeepCopy)
	for i := range all.Items {
		if condition.Of(all.Items[i].Status.Conditions).Reason == v1alpha1.ReasonSecretsRefused {
			requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&all.Items[i])})
		}
	}
	return requests
}

// maintained returns the cluster of a ClusterMaintenance.
func maintained(_ context.Context, object client.Object) []reconcile.Request {
	m, _ := object.(*v1alpha1.ClusterMaintenance)
	return []reconcile.Request{{NamespacedName: client.ObjectKey{Namespace: m.Namespace, Name: m.Spec.Cluster}}}
}

// nodesMoved reports whether a cluster's agent has seen its Nodes' versions change.
func nodesMoved(e event.UpdateEvent) bool {
	versions := func(object client.Object) []string {
		if tc, ok := object.(*v1alpha1.TalosCluster); ok && tc.Status.Agent != nil {
			return tc.Status.Agent.NodeVersions
		}
		return nil
	}
	return !slices.Equal(versions(e.ObjectOld), versions(e.ObjectNew))
}
