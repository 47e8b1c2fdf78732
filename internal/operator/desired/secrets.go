package desired

import (
	"cmp"
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/env"
	"lemnos.dev/lemnos/internal/operator/link"
	"lemnos.dev/lemnos/internal/secrets"
)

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

// ExternalAccess returns the way into an external control plane that the spec refers to.
func ExternalAccess(ctx context.Context, e *env.Env, tc *v1alpha1.TalosCluster) (engine.KubernetesAccess, error) {
	const field = "spec.controlPlane.external.kubeconfigSecretRef"
	ref, refs := tc.Spec.ControlPlane.External.KubeconfigSecretRef, &references{ctx: ctx, client: e.Client, namespace: tc.Namespace, check: e.CheckSecret}
	text := refs.entry(field, secret(ref.Name), cmp.Or(ref.Key, v1alpha1.KubeconfigKey))
	if refs.err != nil {
		return engine.KubernetesAccess{}, refs.err
	}
	access, err := link.ParseKubeconfig([]byte(text))
	if err != nil {
		return access, condition.Stalled(v1alpha1.ReasonCredentialsRefused, "%s: the kubeconfig in the Secret %s cannot be used: %v.", field, ref.Name, err)
	}
	return access, nil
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
