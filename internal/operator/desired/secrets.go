package desired

import (
	"cmp"
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/env"
	"lemnos.dev/lemnos/internal/secrets"
)

// Owned returns the secrets that Lemnos keeps for a cluster, and their Secret.
// Both are nil if there is none.
func Owned(ctx context.Context, c client.Reader, tc *v1alpha1.TalosCluster) (*secrets.Bundle, *corev1.Secret, error) {
	stored, name := &corev1.Secret{}, v1alpha1.SecretsName(tc.Name)
	switch err := c.Get(ctx, client.ObjectKey{Namespace: tc.Namespace, Name: name}, stored); {
	case apierrors.IsNotFound(err):
		return nil, nil, nil
	case err != nil:
		return nil, nil, fmt.Errorf("read the Secret %s: %w", name, err)
	case !env.Belongs(stored, tc):
		return nil, nil, condition.Stalled(v1alpha1.ReasonNameTaken, "The Secret %s is not Lemnos's, which keeps the cluster's secrets under that name. Rename it.", name)
	}
	bundle, err := secrets.Parse(stored.Data[v1alpha1.SecretsKey])
	if err != nil {
		return nil, nil, condition.Stalled(v1alpha1.ReasonSecretsRefused, "The Secret %s is damaged: %v. Delete it, and name a good copy in spec.secrets.secretRef.", name, err)
	}
	return bundle, stored, nil
}

// Seed returns the secrets that the spec refers to, or nil if it refers to none.
func Seed(ctx context.Context, c client.Reader, tc *v1alpha1.TalosCluster) (*secrets.Bundle, error) {
	if tc.Spec.Secrets == nil || tc.Spec.Secrets.SecretRef == nil {
		return nil, nil
	}
	const field = "spec.secrets.secretRef"
	ref, refs := tc.Spec.Secrets.SecretRef, &references{ctx: ctx, client: c, namespace: tc.Namespace}
	text := refs.entry(field, secret(ref.Name), cmp.Or(ref.Key, v1alpha1.SecretsKey))
	if refs.err != nil {
		return nil, refs.err
	}
	bundle, err := secrets.Parse([]byte(text))
	if err != nil {
		return nil, condition.Stalled(v1alpha1.ReasonSecretsRefused, "%s: the Secret %s does not hold a cluster's secrets in plain text: %v.", field, ref.Name, err)
	}
	return bundle, nil
}

// Tenant returns a cluster's tenant namespace, or nil if there is none. One that
// was made for another namespace's cluster, or by anybody else, is refused.
func Tenant(ctx context.Context, c client.Reader, tc *v1alpha1.TalosCluster) (*corev1.Namespace, error) {
	tenant, name := &corev1.Namespace{}, v1alpha1.TenantNamespace(tc.Name)
	switch err := c.Get(ctx, client.ObjectKey{Name: name}, tenant); {
	case apierrors.IsNotFound(err):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("read the namespace %s: %w", name, err)
	case !env.Belongs(tenant, tc) || tenant.Labels[v1alpha1.OwnerNamespaceLabel] != tc.Namespace:
		return nil, condition.Stalled(v1alpha1.ReasonNameTaken, "The namespace %s belongs to a cluster of this name in another namespace, or to nobody. Choose another name.", name)
	case tenant.DeletionTimestamp != nil:
		return nil, condition.Waiting(v1alpha1.ReasonNameTaken, "The namespace %s is being deleted, and is made anew afterwards.", name)
	}
	return tenant, nil
}
