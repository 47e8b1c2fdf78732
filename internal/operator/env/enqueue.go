package env

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// Requests asks for each object of a kind in a namespace, or with none in all. A cache fails
// only while its manager starts or stops, and a controller begins with every object anyway.
func Requests(ctx context.Context, cache client.Reader, kind client.ObjectList, namespace string) (requests []reconcile.Request) {
	_ = cache.List(ctx, kind, client.InNamespace(namespace), client.UnsafeDisableDeepCopy)
	_ = meta.EachListItem(kind, func(item runtime.Object) error {
		if object, ok := item.(client.Object); ok {
			requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(object)})
		}
		return nil
	})
	return requests
}
