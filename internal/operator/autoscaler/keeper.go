package autoscaler

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/env"
	"lemnos.dev/lemnos/internal/operator/keys"
)

// Secrets cannot be watched, so those of a cluster are looked at every so often,
// and more often while it waits for them or they are being rotated.
const lookEvery, watchEvery = time.Minute, 5 * time.Second

// keeper gives each cluster that has an autoscaled pool the Secret for its autoscaler.
type keeper struct {
	*env.Env

	authority *authority
}

// Reconcile keeps that Secret current, and removes it once no pool is autoscaled.
func (k *keeper) Reconcile(ctx context.Context, tc *v1alpha1.TalosCluster) (reconcile.Result, error) {
	r, s := &v1alpha1.Roster{}, &corev1.Secret{}
	key := client.ObjectKey{Namespace: tc.Namespace, Name: v1alpha1.AutoscalerName(tc.Name)}
	if err := errors.Join(client.IgnoreNotFound(k.Cache.Get(ctx, client.ObjectKeyFromObject(tc), r)), client.IgnoreNotFound(k.Client.Get(ctx, key, s))); err != nil {
		return reconcile.Result{}, fmt.Errorf("read the Roster and the Secret %s: %w", key.Name, err)
	}
	exists, wanted := s.ResourceVersion != "", len(groups(r)) > 0 && tc.DeletionTimestamp == nil
	switch ours := env.Belongs(s, tc); {
	case !wanted && ours:
		return reconcile.Result{}, client.IgnoreNotFound(k.Client.Delete(ctx, s, client.Preconditions{ResourceVersion: &s.ResourceVersion}))
	case !wanted:
		return reconcile.Result{}, nil
	case exists && !ours:
		k.Events.Eventf(tc, nil, corev1.EventTypeWarning, v1alpha1.ReasonNameTaken, "Reconcile",
			"The Secret %s is not Lemnos's, which keeps the autoscaler's credentials under that name. Rename it.", key.Name)
		return reconcile.Result{RequeueAfter: lookEvery}, nil
	}

	kept, err := keys.Require(ctx, k.Client, tc)
	if err == nil {
		err = k.keep(ctx, tc, kept, s)
	}
	switch {
	// The cluster's own reconciler reports what is wrong with its secrets.
	case errors.As(err, new(*condition.State)), err == nil && kept.Rotation != nil:
		return reconcile.Result{RequeueAfter: watchEvery}, nil
	case err != nil:
		return reconcile.Result{}, fmt.Errorf("keep the Secret %s: %w", key.Name, err)
	}
	return reconcile.Result{RequeueAfter: min(lookEvery, k.Interval, k.CredentialTTL/6)}, nil
}

func (k *keeper) keep(ctx context.Context, tc *v1alpha1.TalosCluster, kept *keys.Kept, s *corev1.Secret) error {
	before := s.DeepCopy()
	env.Own(&s.ObjectMeta, env.OwnedMeta(tc, v1alpha1.AutoscalerName(tc.Name)))
	if s.Data == nil {
		s.Data = map[string][]byte{}
	}
	ca, err := k.authority.load(ctx)
	if err != nil {
		return err
	}
	if err := errors.Join(k.putProvider(s, ca, identityOf(tc)), k.putCluster(ctx, s, tc, kept)); err != nil {
		return err
	}
	return save(ctx, k.Client, before, s)
}
