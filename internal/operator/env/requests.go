package env

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"lemnos.dev/lemnos/api/v1alpha1"
)

var kinds = func() *runtime.Scheme {
	s := runtime.NewScheme()
	_ = v1alpha1.AddToScheme(s) // It never fails.
	return s
}()

// RequestsOf lists a cluster's requests of some kinds. They may be a cache's own, and must not be changed.
func RequestsOf(ctx context.Context, from client.Reader, tc *v1alpha1.TalosCluster, of ...v1alpha1.Request) (found []v1alpha1.Request, err error) {
	for _, kind := range of {
		object, _ := kinds.New(v1alpha1.GroupVersion.WithKind(v1alpha1.KindOf(kind) + "List")) // Each kind has its list.
		list, _ := object.(client.ObjectList)
		if err = from.List(ctx, list, client.InNamespace(tc.Namespace), client.UnsafeDisableDeepCopy); err == nil {
			err = meta.EachListItem(list, func(item runtime.Object) error {
				if r, _ := item.(v1alpha1.Request); r.ClusterName() == tc.Name {
					found = append(found, r)
				}
				return nil
			})
		}
		if err != nil {
			return nil, fmt.Errorf("list the %s objects: %w", v1alpha1.KindOf(kind), err)
		}
	}
	return found, nil
}
