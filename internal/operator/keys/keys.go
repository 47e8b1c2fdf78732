// Package keys keeps a cluster's secrets in the Secret that Lemnos owns, and takes
// them through a rotation. Every write fails if the Secret has changed since it was read.
package keys

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/journal"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/env"
	"lemnos.dev/lemnos/internal/secrets"
)

const (
	// PinAnnotation holds the fingerprint of secrets that no spec can replace. It is
	// on their Secret and on the tenant namespace, so that it outlasts either.
	PinAnnotation = "lemnos.dev/ca-fingerprint"
	// formerAnnotation lists the fingerprints that rotations have replaced, which Git may still name.
	formerAnnotation = "lemnos.dev/former-ca-fingerprints"
	// runAnnotation names the latest run that was given the rotation.
	runAnnotation = "lemnos.dev/rotating-run"
)

// Kept is what the Secret holds.
type Kept struct {
	// Bundle is nil if there is no Secret yet.
	Bundle *secrets.Bundle
	// Rotation is set from before any machine gets its keys, until all have only those.
	Rotation *secrets.Rotation
	Secret   *corev1.Secret
}

// Read returns a cluster's secrets.
func Read(ctx context.Context, c client.Reader, tc *v1alpha1.TalosCluster) (*Kept, error) {
	k, name := &Kept{Secret: &corev1.Secret{}}, v1alpha1.SecretsName(tc.Name)
	err := c.Get(ctx, client.ObjectKey{Namespace: tc.Namespace, Name: name}, k.Secret)
	switch {
	case apierrors.IsNotFound(err):
		return &Kept{Secret: &corev1.Secret{ObjectMeta: env.Meta(tc, tc.Namespace, name)}}, nil
	case err != nil:
		return nil, fmt.Errorf("read the Secret %s: %w", name, err)
	case !env.Belongs(k.Secret, tc):
		return nil, condition.Stalled(v1alpha1.ReasonNameTaken, "The Secret %s is not Lemnos's, which keeps the cluster's secrets under that name. Rename it.", name)
	}
	if k.Bundle, err = secrets.Parse(k.Secret.Data[v1alpha1.SecretsKey]); err == nil && k.Secret.Data[v1alpha1.RotationKey] != nil {
		k.Rotation, err = secrets.ParseRotation(k.Secret.Data[v1alpha1.RotationKey])
	}
	if err != nil {
		return nil, condition.Stalled(v1alpha1.ReasonSecretsRefused, "The Secret %s is damaged: %v. Delete it, and name a good copy in spec.secrets.secretRef.", name, err)
	}
	return k, nil
}

// Require is Read for those who can do nothing without the secrets.
func Require(ctx context.Context, c client.Reader, tc *v1alpha1.TalosCluster) (*Kept, error) {
	k, err := Read(ctx, c, tc)
	if err == nil && k.Bundle == nil {
		return nil, condition.Waiting(v1alpha1.ReasonSecretsMissing, "The cluster has no secrets yet, or has lost them.")
	}
	return k, err
}

// Staged returns the rotation as the engine takes it, or nil.
func (k *Kept) Staged() *plan.Rotation {
	if k.Rotation == nil {
		return nil
	}
	return &plan.Rotation{Rotation: k.Rotation, Staged: true}
}

// WasOnce reports whether a rotation has replaced the Talos CA with a fingerprint.
func (k *Kept) WasOnce(fingerprint string) bool {
	return slices.Contains(strings.Fields(k.Secret.Annotations[formerAnnotation]), fingerprint)
}

// Store replaces the secrets. With pinned, they are bound to the cluster from their first moment.
func (k *Kept) Store(ctx context.Context, c client.Client, bundle *secrets.Bundle, pinned bool) error {
	if pinned {
		metav1.SetMetaDataAnnotation(&k.Secret.ObjectMeta, PinAnnotation, bundle.Fingerprint())
	}
	return k.write(ctx, c, bundle, k.Rotation)
}

// Stage gives a run its rotation, which is one of new keys unless one is kept already.
func (k *Kept) Stage(ctx context.Context, c client.Client, key secrets.Key, run string) (err error) {
	rotation := k.Rotation
	if rotation == nil {
		if rotation, err = k.Bundle.Rotate(key, time.Now()); err != nil {
			return err
		}
	}
	metav1.SetMetaDataAnnotation(&k.Secret.ObjectMeta, runAnnotation, run)
	return k.write(ctx, c, k.Bundle, rotation)
}

// Follow takes the new keys into use once the journal shows that every machine
// accepts them, and forgets the old ones when the rotation is done.
func (k *Kept) Follow(ctx context.Context, c client.Client, recorded journal.Rotation) error {
	r := k.Rotation
	if r == nil || recorded.ID != r.ID() || !recorded.Done && (recorded.Stage == "" || k.Bundle.Equal(r.To)) {
		return nil
	}
	if was := r.From.Fingerprint(); was != r.To.Fingerprint() && !k.WasOnce(was) {
		metav1.SetMetaDataAnnotation(&k.Secret.ObjectMeta, formerAnnotation, strings.TrimSpace(k.Secret.Annotations[formerAnnotation]+" "+was))
	}
	metav1.SetMetaDataAnnotation(&k.Secret.ObjectMeta, PinAnnotation, r.To.Fingerprint())
	if recorded.Done {
		return k.write(ctx, c, r.To, nil)
	}
	return k.write(ctx, c, r.To, r)
}

// Abandon forgets a rotation whose run has ended before it began. It takes the
// cluster's own journal, as that has been read after the Secret.
func (k *Kept) Abandon(ctx context.Context, c client.Client, ended func(run string) bool, recorded journal.Rotation) error {
	if r := k.Rotation; r == nil || recorded.ID == r.ID() || !k.Bundle.Equal(r.From) || !ended(k.Secret.Annotations[runAnnotation]) {
		return nil
	}
	return k.write(ctx, c, k.Bundle, nil)
}

func (k *Kept) write(ctx context.Context, c client.Client, bundle *secrets.Bundle, rotation *secrets.Rotation) (err error) {
	next := k.Secret.DeepCopy()
	next.Data = map[string][]byte{}
	if next.Data[v1alpha1.SecretsKey], err = bundle.Marshal(); err == nil && rotation != nil {
		next.Data[v1alpha1.RotationKey], err = rotation.Marshal()
	} else {
		delete(next.Annotations, runAnnotation)
	}
	switch {
	case err != nil:
	case next.ResourceVersion == "":
		err = c.Create(ctx, next)
	default:
		err = c.Update(ctx, next)
	}
	if err != nil {
		return fmt.Errorf("write the Secret %s: %w", next.Name, err)
	}
	k.Bundle, k.Rotation, k.Secret = bundle, rotation, next
	return nil
}
