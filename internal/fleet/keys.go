package fleet

import (
	"context"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"lemnos.dev/lemnos/internal/signing"
)

// EditRing returns management's signing keys, which are in the client's namespace. Unless change is nil, it changes them first.
func (c *Client) EditRing(ctx context.Context, change func(signing.Ring) (signing.Ring, error)) (ring signing.Ring, err error) {
	api := c.objects.Resource(corev1.SchemeGroupVersion.WithResource("secrets")).Namespace(c.Namespace)
	secret := &corev1.Secret{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}, ObjectMeta: metav1.ObjectMeta{Name: signing.SecretName}, Data: map[string][]byte{}}
	stored, err := api.Get(ctx, signing.SecretName, metav1.GetOptions{})
	if err == nil {
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(stored.Object, secret)
	}
	if err == nil || apierrors.IsNotFound(err) {
		ring, err = signing.ParseRing(secret.Data)
	}
	if err != nil {
		return ring, fmt.Errorf("read the Secret %s/%s: %w", c.Namespace, signing.SecretName, serverError{err})
	} else if change == nil {
		return ring, nil
	}

	if ring, err = change(ring); err != nil {
		return ring, err
	}
	data := map[string][]byte{}
	maps.Copy(data, secret.Data)
	maps.Copy(data, ring.Entries())
	secret.Data = data
	next := &unstructured.Unstructured{}
	if next.Object, err = runtime.DefaultUnstructuredConverter.ToUnstructured(secret); err == nil && secret.ResourceVersion == "" {
		_, err = api.Create(ctx, next, metav1.CreateOptions{})
	} else if err == nil {
		_, err = api.Update(ctx, next, metav1.UpdateOptions{})
	}
	if err != nil {
		return ring, fmt.Errorf("write the Secret %s/%s: %w", c.Namespace, signing.SecretName, serverError{err})
	}
	return ring, nil
}
