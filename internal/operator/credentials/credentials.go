// Package credentials keeps the Secrets with a cluster's kubeconfig and talosconfig current.
package credentials

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clientcmd "k8s.io/client-go/tools/clientcmd/api/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/clientconfig"
	"lemnos.dev/lemnos/internal/engine"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/env"
	"lemnos.dev/lemnos/internal/secrets"
)

const (
	// issuedAnnotation is a digest of the addresses and names in a config, and signedAnnotation one of the CAs.
	issuedAnnotation = "lemnos.dev/issued-for"
	signedAnnotation = "lemnos.dev/signed-by"
	// expiresAnnotation says when its certificate does.
	expiresAnnotation = "lemnos.dev/expires"
)

// Keeper looks after one cluster's two Secrets.
type Keeper struct {
	*env.Env

	Cluster *v1alpha1.TalosCluster
	Secrets *secrets.Bundle
}

func digest(text []byte) string { return fmt.Sprintf("%.8x", sha256.Sum256(text)) }

// Ensure issues them for a spec if they are due, and returns when they expire.
func (k Keeper) Ensure(ctx context.Context, c *cluster.Cluster) (expires time.Time, err error) {
	if c.IsProvided() {
		return k.provided(ctx, c, false)
	}
	kube, talos, err := k.read(ctx)
	if err == nil {
		err = k.renew(ctx, c, digest(fmt.Appendln(nil, c.Name, c.Endpoint, engine.RouteOf(c).Through)), kube, talos)
	}
	if err != nil {
		return expires, err
	}
	return time.Parse(time.RFC3339, kube.Annotations[expiresAnnotation])
}

// Keep renews those that there are, if they are due or with anew, and needs no
// spec. A mistake in that must not lock Flux out a day later.
func (k Keeper) Keep(ctx context.Context, anew bool) (expires time.Time, err error) {
	if k.Cluster.Spec.ControlPlane.IsProvided() {
		return k.provided(ctx, nil, anew)
	}
	kube, talos, err := k.read(ctx)
	if err != nil {
		return expires, err
	}
	c := issuedFor(kube.Data[v1alpha1.KubeconfigKey], talos.Data[v1alpha1.TalosconfigKey])
	if c == nil {
		return expires, condition.Waiting(v1alpha1.ReasonReferenceMissing, "The cluster has no kubeconfig and talosconfig yet.")
	}
	if anew {
		delete(kube.Annotations, env.RenewAnnotation)
	}
	if err := k.renew(ctx, c, kube.Annotations[issuedAnnotation], kube, talos); err != nil {
		return expires, err
	}
	return time.Parse(time.RFC3339, kube.Annotations[expiresAnnotation])
}

// issuedFor returns as much of a cluster as its two configs say, or nil.
func issuedFor(kubeconfig, talosconfig []byte) *cluster.Cluster {
	var (
		kube  clientcmd.Config
		talos clientconfig.Talos
	)
	if yaml.Unmarshal(kubeconfig, &kube) != nil || yaml.Unmarshal(talosconfig, &talos) != nil || len(kube.Clusters) == 0 || len(talos.Contexts[talos.Context].Nodes) == 0 {
		return nil
	}
	current := talos.Contexts[talos.Context]
	endpoint, endpointErr := url.Parse(kube.Clusters[0].Cluster.Server)
	node, nodeErr := netip.ParseAddr(current.Nodes[0])
	if endpointErr != nil || nodeErr != nil {
		return nil
	}
	return &cluster.Cluster{Name: talos.Context, Endpoint: endpoint, TalosEndpoints: current.Endpoints, Nodes: []cluster.Node{{Role: cluster.ControlPlane, Address: node}}}
}

func (k Keeper) read(ctx context.Context) (kube, talos *corev1.Secret, err error) {
	if kube, err = k.secret(ctx, v1alpha1.KubeconfigName(k.Cluster.Name)); err == nil {
		talos, err = k.secret(ctx, v1alpha1.TalosconfigName(k.Cluster.Name))
	}
	return kube, talos, err
}

// secret returns one that has only a name, if it does not exist.
func (k Keeper) secret(ctx context.Context, name string) (*corev1.Secret, error) {
	s := &corev1.Secret{}
	if err := k.Client.Get(ctx, client.ObjectKey{Namespace: k.Cluster.Namespace, Name: name}, s); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("read the Secret %s: %w", name, err)
	} else if err == nil && !env.Belongs(s, k.Cluster) {
		return nil, condition.Stalled(v1alpha1.ReasonNameTaken, "The Secret %s is not Lemnos's, which keeps the cluster's credentials under that name. Rename it.", name)
	}
	s.Name = name
	return s, nil
}

func (k Keeper) isCurrent(s *corev1.Secret, key, subject string) bool {
	return !env.Due(s) && len(s.Data[key]) > 0 && s.Annotations[issuedAnnotation] == subject && s.Annotations[signedAnnotation] == k.signer() &&
		equality.Semantic.DeepEqual(s.OwnerReferences, env.OwnedMeta(k.Cluster, s.Name).OwnerReferences)
}

func (k Keeper) signer() string {
	return digest(slices.Concat(k.Secrets.KubernetesCA(), k.Secrets.TalosCA()))
}

func (k Keeper) renew(ctx context.Context, c *cluster.Cluster, subject string, kube, talos *corev1.Secret) error {
	if k.isCurrent(kube, v1alpha1.KubeconfigKey, subject) && k.isCurrent(talos, v1alpha1.TalosconfigKey, subject) {
		return nil
	}

	keys, now := clientconfig.Keys{Secrets: k.Secrets}, time.Now()
	kubeconfig, kubeErr := clientconfig.Kubeconfig(c, keys, now, k.CredentialTTL, "admin", []string{"system:masters"})
	talosconfig, talosErr := clientconfig.Talosconfig(c, keys, now, k.CredentialTTL, []string{"os:admin"})
	if err := errors.Join(kubeErr, talosErr); err != nil {
		return err
	}
	return errors.Join(writeConfig(ctx, k, kube, v1alpha1.KubeconfigKey, kubeconfig, subject), writeConfig(ctx, k, talos, v1alpha1.TalosconfigKey, talosconfig, subject))
}

func writeConfig[C *clientcmd.Config | *clientconfig.Talos](ctx context.Context, k Keeper, s *corev1.Secret, key string, config C, subject string) error {
	text, err := yaml.Marshal(config)
	if err != nil {
		return err
	}
	env.Own(&s.ObjectMeta, env.OwnedMeta(k.Cluster, s.Name))
	metav1.SetMetaDataAnnotation(&s.ObjectMeta, issuedAnnotation, subject)
	metav1.SetMetaDataAnnotation(&s.ObjectMeta, signedAnnotation, k.signer())
	metav1.SetMetaDataAnnotation(&s.ObjectMeta, expiresAnnotation, time.Now().Add(k.CredentialTTL).UTC().Format(time.RFC3339))
	env.MarkRenewed(s, k.CredentialTTL)
	if s.Data = map[string][]byte{key: text}; s.ResourceVersion == "" {
		err = k.Client.Create(ctx, s)
	} else {
		err = k.Client.Update(ctx, s)
	}
	if err != nil {
		return fmt.Errorf("write the Secret %s: %w", s.Name, err)
	}
	return nil
}
