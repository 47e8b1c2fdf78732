package desired

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/keys"
	"lemnos.dev/lemnos/internal/operator/link"
)

// Access returns an admin's way into a cluster. It trusts only that cluster's own CA,
// so whatever its kubeconfig has come to say, it leads nowhere else. The error is a
// *condition.State if there is no such way.
func Access(ctx context.Context, from client.Reader, tc *v1alpha1.TalosCluster) (*engine.KubernetesAccess, error) {
	if tc.Spec.ControlPlane.IsProvided() {
		l, err := link.Read(ctx, from, tc)
		if l == nil && err == nil {
			err = condition.Waiting(v1alpha1.ReasonWaitingForControlPlane, "The cluster's control plane has yet to answer.")
		}
		return l.Kubernetes(), err
	}
	kept, err := keys.Require(ctx, from, tc)
	if err != nil {
		return nil, err
	}
	stored, name := &corev1.Secret{}, v1alpha1.KubeconfigName(tc.Name)
	if err := from.Get(ctx, client.ObjectKey{Namespace: tc.Namespace, Name: name}, stored); apierrors.IsNotFound(err) {
		return nil, condition.Waiting(v1alpha1.ReasonReferenceMissing, "The cluster has no Secret %s yet.", name)
	} else if err != nil {
		return nil, fmt.Errorf("read the Secret %s: %w", name, err)
	}
	access, err := link.ParseKubeconfig(stored.Data[v1alpha1.KubeconfigKey])
	if err != nil {
		return nil, condition.Stalled(v1alpha1.ReasonCredentialsRefused, "The kubeconfig in the Secret %s cannot be used: %v. Delete it, and it is made again.", name, err)
	}
	if access.CA = kept.Bundle.KubernetesCA(); kept.Rotation != nil {
		access.CA = slices.Concat(kept.Rotation.From.KubernetesCA(), kept.Rotation.To.KubernetesCA())
	}
	access.AsLemnos = true
	return &access, nil
}
