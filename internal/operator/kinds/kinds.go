// Package kinds lists Lemnos's objects for code that serves several kinds alike.
package kinds

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"lemnos.dev/lemnos/api/v1alpha1"
)

var scheme = func() *runtime.Scheme {
	s := runtime.NewScheme()
	_ = v1alpha1.AddToScheme(s) // It never fails.
	return s
}()

// List returns the objects of the same kind as a sample. They may be a cache's own, and must not be changed.
func List[T client.Object](ctx context.Context, from client.Reader, sample T, options ...client.ListOption) (found []T, err error) {
	object, _ := scheme.New(v1alpha1.GroupVersion.WithKind(v1alpha1.KindOf(sample) + "List")) // Each kind has its list.
	list, _ := object.(client.ObjectList)
	if err := from.List(ctx, list, append(options, client.UnsafeDisableDeepCopy)...); err != nil {
		return nil, fmt.Errorf("list the %s objects: %w", v1alpha1.KindOf(sample), err)
	}
	err = meta.EachListItem(list, func(item runtime.Object) error {
		one, _ := item.(T)
		found = append(found, one)
		return nil
	})
	return found, err
}
