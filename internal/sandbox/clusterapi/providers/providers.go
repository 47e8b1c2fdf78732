// Package providers stands in for Sidero Labs' two Cluster API providers: the bootstrap
// provider v0.6.12 and the control plane provider v0.5.12. It does what they do, the unsafe
// things included, only sooner. It dials nothing but loopback addresses.
package providers

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/util/workqueue"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

const (
	// busyPeriod is the pause while something is awaited, and idlePeriod that between checks of etcd.
	busyPeriod = time.Second
	idlePeriod = 5 * time.Second
)

// Workloads reaches the Clusters' own API servers.
type Workloads interface {
	// GetClient fails while a Cluster is not connected, and may be tried again.
	GetClient(ctx context.Context, cluster client.ObjectKey) (client.Client, error)
}

// Add has mgr run both providers. c must have no cache, and know the types of [AddToScheme].
func Add(mgr manager.Manager, c client.Client, workloads Workloads) error {
	configsOfCluster := func(ctx context.Context, cluster client.Object) (requests []reconcile.Request) {
		var machines clusterv1.MachineList
		if err := mgr.GetClient().List(ctx, &machines, client.InNamespace(cluster.GetNamespace()), client.MatchingLabels{clusterv1.ClusterNameLabel: cluster.GetName()}); err != nil {
			log.FromContext(ctx).Error(err, "List the Cluster's Machines")
		}
		for _, machine := range machines.Items {
			requests = append(requests, configOfMachine(ctx, &machine)...)
		}
		return requests
	}
	return errors.Join(
		controllerFor(mgr, ConfigKind).
			Watches(&clusterv1.Machine{}, handler.EnqueueRequestsFromMapFunc(configOfMachine)).
			Watches(&clusterv1.Cluster{}, handler.EnqueueRequestsFromMapFunc(configsOfCluster)).
			Complete(bootstrapProvider{c}),
		controllerFor(mgr, ControlPlaneKind).
			Owns(&clusterv1.Machine{}).
			Watches(&clusterv1.Cluster{}, handler.EnqueueRequestsFromMapFunc(controlPlaneOfCluster)).
			Complete(controlPlaneProvider{c, workloads}),
	)
}

func controllerFor(mgr manager.Manager, kind schema.GroupVersionKind) *builder.Builder {
	retries := workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](busyPeriod/10, busyPeriod)
	return builder.ControllerManagedBy(mgr).For(blank(kind)).WithOptions(controller.Options{RateLimiter: retries})
}

func blank(kind schema.GroupVersionKind) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(kind)
	return object
}

func configOfMachine(_ context.Context, object client.Object) []reconcile.Request {
	return follow(object, object.(*clusterv1.Machine).Spec.Bootstrap.ConfigRef, ConfigKind)
}

func controlPlaneOfCluster(_ context.Context, object client.Object) []reconcile.Request {
	return follow(object, object.(*clusterv1.Cluster).Spec.ControlPlaneRef, ControlPlaneKind)
}

func follow(from client.Object, ref clusterv1.ContractVersionedObjectReference, kind schema.GroupVersionKind) []reconcile.Request {
	if ref.GroupKind() != kind.GroupKind() {
		return nil
	}
	return []reconcile.Request{{NamespacedName: beside(from, ref.Name)}}
}

func beside(object client.Object, name string) client.ObjectKey {
	return client.ObjectKey{Namespace: object.GetNamespace(), Name: name}
}

func infrastructureReady(cluster *clusterv1.Cluster) bool {
	provisioned := cluster.Status.Initialization.InfrastructureProvisioned
	return provisioned != nil && *provisioned
}

func controlPlaneLabels(cluster *clusterv1.Cluster) map[string]string {
	return map[string]string{clusterv1.ClusterNameLabel: cluster.Name, clusterv1.MachineControlPlaneLabel: ""}
}

// controlPlaneMachines goes by labels, whoever owns the Machines.
func controlPlaneMachines(ctx context.Context, c client.Reader, cluster *clusterv1.Cluster) ([]clusterv1.Machine, error) {
	var list clusterv1.MachineList
	err := c.List(ctx, &list, client.InNamespace(cluster.Namespace), client.MatchingLabels(controlPlaneLabels(cluster)))
	return list.Items, err
}
