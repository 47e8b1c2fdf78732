package fleet

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"lemnos.dev/lemnos/api/v1alpha1"
)

// Create makes an object of one of Lemnos's kinds. With dryRun it only asks whether the server would.
func (c *Client) Create(ctx context.Context, object runtime.Object, dryRun bool) error {
	options, kind := metav1.CreateOptions{}, v1alpha1.KindOf(object)
	if dryRun {
		options.DryRun = []string{metav1.DryRunAll}
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	if err == nil {
		_, err = c.of(kind).Create(ctx, &unstructured.Unstructured{Object: content}, options)
	}
	if err != nil {
		return fmt.Errorf("create the %s: %w", kind, serverError{err})
	}
	return nil
}

// Suspend sets spec.suspend of a cluster, and returns what to know about that.
func (c *Client) Suspend(ctx context.Context, cluster string, suspend bool) (warnings []string, err error) {
	tc, err := c.of(v1alpha1.TalosClusterKind).Patch(ctx, cluster, types.MergePatchType, fmt.Appendf(nil, `{"spec": {"suspend": %t}}`, suspend), metav1.PatchOptions{})
	if err != nil {
		return nil, fmt.Errorf("edit the TalosCluster %s: %w", cluster, serverError{err})
	}
	return gitWarnings(tc), nil
}

// Locations lists them all.
func (c *Client) Locations(ctx context.Context) ([]v1alpha1.Location, error) {
	return listOf[v1alpha1.Location](ctx, c, resource("Location"), "")
}
