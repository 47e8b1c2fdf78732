package fleet

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/secrets"
)

// Secrets returns the secrets that the operator uses for a cluster, and the
// secretRef of its spec. That is zero if there is none, or no TalosCluster.
func (c *Client) Secrets(ctx context.Context, cluster string) (_ *secrets.Bundle, seed v1alpha1.KeyRef, _ error) {
	name := v1alpha1.SecretsName(cluster)
	secret, err := get[corev1.Secret](ctx, c, corev1.SchemeGroupVersion.WithResource("secrets"), c.Namespace, name)
	if apierrors.IsNotFound(err) {
		return nil, seed, fmt.Errorf("the namespace %s has no Secret %s: check the cluster's name, or choose another with -n", c.Namespace, name)
	} else if err != nil {
		return nil, seed, fmt.Errorf("read the Secret %s: %w", name, err)
	}
	bundle, err := secrets.Parse(secret.Data[v1alpha1.SecretsKey])
	if err != nil {
		return nil, seed, fmt.Errorf("cannot use %s of the Secret %s: %w", v1alpha1.SecretsKey, name, err)
	}

	tc, err := get[v1alpha1.TalosCluster](ctx, c, resource(v1alpha1.TalosClusterKind), c.Namespace, cluster)
	if apierrors.IsNotFound(err) {
		return bundle, seed, nil
	} else if err != nil {
		return nil, seed, fmt.Errorf("check the secrets against the TalosCluster: %w", err)
	}
	if inUse := tc.Status.CAFingerprint; inUse != "" && !strings.EqualFold(inUse, bundle.Fingerprint()) {
		return nil, seed, fmt.Errorf("the Secret %s has the Talos CA %s, but the cluster uses %s: if its keys have just changed, try again",
			name, bundle.Fingerprint(), inUse)
	}
	if source := tc.Spec.Secrets; source != nil && source.SecretRef != nil {
		seed = *source.SecretRef
	}
	return bundle, seed, nil
}
