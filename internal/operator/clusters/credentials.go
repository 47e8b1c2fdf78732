package clusters

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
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
	"lemnos.dev/lemnos/internal/operator/desired"
	"lemnos.dev/lemnos/internal/operator/env"
	"lemnos.dev/lemnos/internal/secrets"
)

// issuedAnnotation is a digest of all in a config but its certificate.
const issuedAnnotation = "lemnos.dev/issued-for"

// ensureCredentials keeps the cluster's kubeconfig and talosconfig current.
func (p *pass) ensureCredentials(ctx context.Context) error {
	c := p.desired.Cluster
	subject := fmt.Sprintf("%x", sha256.Sum256(fmt.Appendln(p.secrets.KubernetesCA(), p.secrets.Fingerprint(), c.Name, c.Endpoint, engine.RouteOf(c).Through)))
	kube, talos, err := p.credentialSecrets(ctx)
	if err != nil {
		return err
	}
	return p.renew(ctx, c, p.secrets, subject[:16], kube, talos)
}

// keepCredentials renews the credentials that there are when a pass cannot make
// them from the spec. A mistake in that must not lock Flux out a day later.
func (p *pass) keepCredentials(ctx context.Context) error {
	if p.desired != nil || p.tenant == nil {
		return nil
	}
	// Whatever is in the way of these two is the pass's own to report.
	bundle, _, _ := desired.Owned(ctx, p.Client, p.tc)
	kube, talos, _ := p.credentialSecrets(ctx)
	if bundle == nil || kube == nil {
		return nil
	}
	if c := issuedFor(kube.Data[v1alpha1.KubeconfigKey], talos.Data[v1alpha1.TalosconfigKey]); c != nil {
		return p.renew(ctx, c, bundle, kube.Annotations[issuedAnnotation], kube, talos)
	}
	return nil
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

// credentialSecrets returns the two Secrets. One that does not exist has only a name.
func (p *pass) credentialSecrets(ctx context.Context) (kube, talos *corev1.Secret, err error) {
	var both [2]corev1.Secret
	for i, name := range []string{v1alpha1.KubeconfigName(p.tc.Name), v1alpha1.TalosconfigName(p.tc.Name)} {
		if err := p.Client.Get(ctx, client.ObjectKey{Namespace: p.tc.Namespace, Name: name}, &both[i]); client.IgnoreNotFound(err) != nil {
			return nil, nil, fmt.Errorf("read the Secret %s: %w", name, err)
		} else if err == nil && !env.Belongs(&both[i], p.tc) {
			return nil, nil, condition.Stalled(v1alpha1.ReasonNameTaken, "The Secret %s is not Lemnos's, which keeps the cluster's credentials under that name. Rename it.", name)
		}
		both[i].Name = name
	}
	return &both[0], &both[1], nil
}

func (p *pass) renew(ctx context.Context, c *cluster.Cluster, bundle *secrets.Bundle, subject string, kube, talos *corev1.Secret) error {
	current := func(s *corev1.Secret, key string) bool {
		return !env.Due(s) && len(s.Data[key]) > 0 && s.Annotations[issuedAnnotation] == subject &&
			equality.Semantic.DeepEqual(s.OwnerReferences, env.OwnedMeta(p.tc, s.Name).OwnerReferences)
	}
	if current(kube, v1alpha1.KubeconfigKey) && current(talos, v1alpha1.TalosconfigKey) {
		return nil
	}

	keys, now := clientconfig.Keys{Secrets: bundle}, time.Now()
	kubeconfig, kubeErr := clientconfig.Kubeconfig(c, keys, now, p.CredentialTTL, "admin", []string{"system:masters"})
	talosconfig, talosErr := clientconfig.Talosconfig(c, keys, now, p.CredentialTTL, []string{"os:admin"})
	if err := errors.Join(kubeErr, talosErr); err != nil {
		return err
	}
	return errors.Join(writeConfig(ctx, p, kube, v1alpha1.KubeconfigKey, kubeconfig, subject), writeConfig(ctx, p, talos, v1alpha1.TalosconfigKey, talosconfig, subject))
}

func writeConfig[C *clientcmd.Config | *clientconfig.Talos](ctx context.Context, p *pass, s *corev1.Secret, key string, config C, subject string) error {
	text, err := yaml.Marshal(config)
	if err != nil {
		return err
	}
	own(&s.ObjectMeta, env.OwnedMeta(p.tc, s.Name))
	metav1.SetMetaDataAnnotation(&s.ObjectMeta, issuedAnnotation, subject)
	env.MarkRenewed(s, p.CredentialTTL)
	if s.Data = map[string][]byte{key: text}; s.ResourceVersion == "" {
		err = p.Client.Create(ctx, s)
	} else {
		err = p.Client.Update(ctx, s)
	}
	if err != nil {
		return fmt.Errorf("write the Secret %s: %w", s.Name, err)
	}
	return nil
}

// own gives an object its name, labels and owner, and keeps what others have added.
func own(m *metav1.ObjectMeta, want metav1.ObjectMeta) {
	m.Namespace, m.Name, m.OwnerReferences = want.Namespace, want.Name, want.OwnerReferences
	for key, value := range want.Labels {
		metav1.SetMetaDataLabel(m, key, value)
	}
}
