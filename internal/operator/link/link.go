// Package link keeps what the manager has learnt of a control plane that is hosted or
// external: the way in, and what its workers must be told. Only a cluster's own
// reconciler writes it, so all the others work on the control plane that it has checked.
package link

import (
	"bytes"
	"context"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/engine/journal"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/env"
	"lemnos.dev/lemnos/internal/secrets"
	"lemnos.dev/lemnos/internal/version"
)

const (
	// Name is that of the Secret in the tenant namespace.
	Name = "lemnos-link"
	// Format is the version of its content.
	Format = 1

	key = "link.json"
)

// Link is the content of that Secret.
type Link struct {
	Format int                     `json:"format"`
	Access engine.KubernetesAccess `json:"access"`
	// Provided has the CA that the cluster is bound to.
	Provided cluster.Provided `json:"provided"`
	// Version is the one that its oldest API server last had.
	Version version.Version `json:"version"`
	// Pools have had a token that is not yet counted as revoked.
	Pools []string `json:"pools,omitempty"`
	// Tokens are the IDs of the bootstrap tokens that may have been created.
	Tokens []string `json:"tokens,omitempty"`

	// stored is nil for one that is new.
	stored *corev1.Secret
}

// Read returns nil if the cluster has no such control plane, or it has never been reached.
func Read(ctx context.Context, c client.Reader, tc *v1alpha1.TalosCluster) (*Link, error) {
	if !tc.Spec.ControlPlane.IsProvided() {
		return nil, nil
	}
	l, where := &Link{stored: &corev1.Secret{}}, client.ObjectKey{Namespace: v1alpha1.TenantNamespace(tc.Name), Name: Name}
	switch err := c.Get(ctx, where, l.stored); {
	case apierrors.IsNotFound(err):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("read the Secret %s: %w", where, err)
	case !env.Belongs(l.stored, tc) || l.stored.Labels[v1alpha1.OwnerNamespaceLabel] != tc.Namespace:
		return nil, condition.Stalled(v1alpha1.ReasonNameTaken, "The Secret %s belongs to a cluster of this name in another namespace, or to nobody.", where)
	}
	// The decoder's message can quote a key.
	switch err := json.Unmarshal(l.stored.Data[key], l); {
	case l.Format > Format:
		return nil, condition.Stalled(v1alpha1.ReasonSecretsRefused, "The Secret %s has format %d, and this release reads up to %d. Upgrade Lemnos.", where, l.Format, Format)
	case err != nil || l.Format < 1 || len(l.Provided.CA) == 0:
		return nil, condition.Stalled(v1alpha1.ReasonSecretsRefused, "The Secret %s is damaged. Restore it, or check that the control plane is the one that the workers know, and delete it.", where)
	}
	return l, nil
}

// Store writes what has changed, and fails if the Secret has changed since it was read.
func (l *Link) Store(ctx context.Context, c client.Client, tc *v1alpha1.TalosCluster) error {
	l.Format = Format
	text, err := json.Marshal(l)
	next := &corev1.Secret{ObjectMeta: env.Meta(tc, v1alpha1.TenantNamespace(tc.Name), Name), Data: map[string][]byte{key: text}}
	switch {
	case err != nil:
	case l.stored == nil:
		err = c.Create(ctx, next)
	case bytes.Equal(l.stored.Data[key], text):
		return nil
	default:
		next.ObjectMeta = *l.stored.ObjectMeta.DeepCopy()
		err = c.Update(ctx, next)
	}
	if err != nil {
		return fmt.Errorf("write the Secret %s: %w", Name, err)
	}
	l.stored = next
	return nil
}

// Kubernetes returns the way in, or nil for nil.
func (l *Link) Kubernetes() *engine.KubernetesAccess {
	if l == nil {
		return nil
	}
	return &l.Access
}

// ForWorkers returns a copy of what their configs take, or nil for nil.
func (l *Link) ForWorkers() *cluster.Provided {
	if l == nil {
		return nil
	}
	provided := l.Provided
	provided.Revocations = maps.Clone(provided.Revocations)
	return &provided
}

// Revoke sees that a later pool of a name gets another token.
func (l *Link) Revoke(pool string) {
	if l.Provided.Revocations == nil {
		l.Provided.Revocations = map[string]int{}
	}
	l.Provided.Revocations[pool]++
	l.Pools = slices.DeleteFunc(l.Pools, func(name string) bool { return name == pool })
}

// Enter is engine.Enter for a cluster with any kind of control plane.
func (l *Link) Enter(c *cluster.Cluster, bundle *secrets.Bundle, local journal.Local, further ...netip.Addr) (*engine.Inside, error) {
	if c.IsProvided() {
		return engine.EnterProvided(l.Kubernetes(), local)
	}
	return engine.Enter(c, bundle, local, further...)
}

// Record is engine.Inside's, for a cluster whose spec may not be valid. Only the
// addresses in that count, and the journal's copy knows them too.
func Record(ctx context.Context, from client.Reader, tc *v1alpha1.TalosCluster, bundle *secrets.Bundle, local journal.Local, change func(*journal.Journal)) (journal.Journal, error) {
	l, err := Read(ctx, from, tc)
	if err != nil {
		return journal.Journal{}, err
	}
	c, _ := cluster.Resolve(tc, cluster.Inputs{})
	c.Provider = cluster.ProviderOf(&tc.Spec.ControlPlane)
	inside, err := l.Enter(c, bundle, local)
	if err != nil {
		return journal.Journal{}, err
	}
	defer inside.Close()
	return inside.Record(ctx, change)
}

// SameCA reports whether two bundles have the same certificates, however they are written.
func SameCA(a, b []byte) bool {
	first, second := x509.NewCertPool(), x509.NewCertPool()
	return len(a) > 0 && bytes.Equal(a, b) || first.AppendCertsFromPEM(a) && second.AppendCertsFromPEM(b) && first.Equal(second)
}
