// Package trust decides which packs may be applied.
package trust

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	packsv1 "lemnos.dev/lemnos/api/packs/v1alpha1"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/env"
	"lemnos.dev/lemnos/internal/pack"
	"lemnos.dev/lemnos/internal/signing"
)

// Ring reads management's keys. The error is a *condition.State if they are damaged.
func Ring(ctx context.Context, e *env.Env) (signing.Ring, error) {
	var stored corev1.Secret
	if err := e.Client.Get(ctx, client.ObjectKey{Namespace: e.Namespace, Name: signing.SecretName}, &stored); client.IgnoreNotFound(err) != nil {
		return signing.Ring{}, fmt.Errorf("read the Secret %s: %w", signing.SecretName, err)
	}
	ring, err := signing.ParseRing(stored.Data)
	if err != nil {
		return ring, condition.Stalled(packsv1.ReasonNoKey, "The Secret %s/%s is damaged, so nothing is trusted: %v.", e.Namespace, signing.SecretName, err)
	}
	return ring, nil
}

// Judge holds what a verdict depends on.
type Judge struct {
	Ring signing.Ring
	// Packs are all that there are.
	Packs []packsv1.ClusterPack

	agents bool
}

// NewJudge reads the keys, and the ClusterPacks from some reader.
func NewJudge(ctx context.Context, e *env.Env, from client.Reader) (j Judge, err error) {
	var all packsv1.ClusterPackList
	if err := from.List(ctx, &all); err != nil {
		return j, fmt.Errorf("list the ClusterPacks: %w", err)
	}
	j.Packs, j.agents = all.Items, e.AgentAddress != ""
	j.Ring, err = Ring(ctx, e)
	return j, err
}

// Pack returns nil if there is none of that name.
func (j Judge) Pack(name string) *packsv1.ClusterPack {
	if i := slices.IndexFunc(j.Packs, func(p packsv1.ClusterPack) bool { return p.Name == name }); i >= 0 {
		return &j.Packs[i]
	}
	return nil
}

// Check returns why a pack must not be applied, or nil if it may. It believes no condition.
func (j Judge) Check(p *packsv1.ClusterPack) *condition.State {
	// A copy under another name brings no artifact back.
	if i := slices.IndexFunc(j.Packs, func(other packsv1.ClusterPack) bool { return other.Spec.Revoked && other.Spec.Digest == p.Spec.Digest }); i >= 0 {
		return condition.Stalled(packsv1.ReasonRevoked, "The ClusterPack %s is revoked, and is not applied again. Deliver another version.", j.Packs[i].Name)
	}
	switch {
	case len(j.Ring.Trusted()) == 0 || p.Status.Signature == nil && j.Ring.SignerID() == "":
		return condition.Stalled(packsv1.ReasonNoKey, "Management has no signing key, so no pack is trusted. To make one, run: lemnos pack key rotate")
	case p.Status.Signature == nil:
		return condition.Waiting(packsv1.ReasonUntrusted, "The ClusterPack %s has yet to be signed.", p.Name)
	}
	if err := j.Ring.Trusted().Verify(statementOf(p), signing.Signature(*p.Status.Signature)); err != nil {
		return condition.Stalled(packsv1.ReasonUntrusted, "The ClusterPack %s is %v. If you vouch for it, delete it and create it again.", p.Name, err)
	}
	return nil
}

func statementOf(p *packsv1.ClusterPack) signing.Statement {
	return pack.Statement(p.Spec.Name, p.Spec.Version, p.Spec.Digest)
}
