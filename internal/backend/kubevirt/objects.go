package kubevirt

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var (
	vmKind           = schema.GroupVersionKind{Group: "kubevirt.io", Version: "v1", Kind: "VirtualMachine"}
	instanceKind     = schema.GroupVersionKind{Group: "kubevirt.io", Version: "v1", Kind: "VirtualMachineInstance"}
	instancetypeKind = schema.GroupVersionKind{Group: "instancetype.kubevirt.io", Version: "v1beta1", Kind: "VirtualMachineClusterInstancetype"}
)

// pageSize bounds the memory of a list, since an untyped object is many times its JSON.
const pageSize = 50

func empty(kind schema.GroupVersionKind, key client.ObjectKey) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(kind)
	object.SetNamespace(key.Namespace)
	object.SetName(key.Name)
	return object
}

func decode[T any](object *unstructured.Unstructured) (typed T, err error) {
	object.SetManagedFields(nil)
	err = runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &typed)
	return typed, err
}

func get[T any](ctx context.Context, c client.Client, kind schema.GroupVersionKind, key client.ObjectKey) (typed T, err error) {
	object := empty(kind, key)
	if err := c.Get(ctx, key, object); err != nil {
		return typed, err
	}
	return decode[T](object)
}

func list[T any](ctx context.Context, c client.Client, kind schema.GroupVersionKind, options []client.ListOption) (all []T, _ error) {
	for next := ""; ; {
		page := &unstructured.UnstructuredList{}
		page.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
		if err := c.List(ctx, page, append([]client.ListOption{client.Limit(pageSize), client.Continue(next)}, options...)...); err != nil {
			return nil, err
		}
		for _, object := range page.Items {
			typed, err := decode[T](&object)
			if err != nil {
				return nil, err
			}
			all = append(all, typed)
		}
		if next = page.GetContinue(); next == "" {
			return all, nil
		}
	}
}
