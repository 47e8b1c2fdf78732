package autoscaler

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"net/url"
	"path"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clientcmd "k8s.io/client-go/tools/clientcmd/api/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/clientconfig"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/env"
	"lemnos.dev/lemnos/internal/operator/keys"
	"lemnos.dev/lemnos/internal/operator/link"
)

// The entries of a cluster's Secret, beside ca.crt, tls.crt and tls.key.
const (
	cloudConfigKey = "cloud-config"
	kubeconfigKey  = "kubeconfig"
	kubeCAKey      = "kube-ca.crt"
	kubeCertKey    = "kube.crt"
	kubeKeyKey     = "kube.key"
)

const (
	// mountPath is where the chart mounts that Secret. The paths in a cloud config are not relative to it.
	mountPath = "/etc/lemnos/autoscaler"
	// signedAnnotation is a digest of the CA that has signed kube.crt.
	signedAnnotation = "lemnos.dev/signed-by"
)

// cloudConfig is the file that the autoscaler's --cloud-config names.
type cloudConfig struct {
	Address string          `json:"address"`
	Cert    string          `json:"cert"`
	Key     string          `json:"key"`
	CACert  string          `json:"cacert"`
	Timeout metav1.Duration `json:"grpc_timeout"`
}

// putProvider gives a Secret its way to the manager.
func (k *keeper) putProvider(s *corev1.Secret, ca pair, id identity) (err error) {
	own, signer, now := tlsPair(s), ca.parse(), time.Now()
	if !own.isCurrent(signer, now) || !slices.ContainsFunc(own.parse().Leaf.URIs, func(uri *url.URL) bool { return uri.String() == id.uri().String() }) {
		if own, err = newClientPair(signer, id, now); err != nil {
			return err
		}
	}
	s.Data[caCertKey], s.Data[corev1.TLSCertKey], s.Data[corev1.TLSPrivateKeyKey] = ca.cert, own.cert, own.key
	s.Data[cloudConfigKey], err = yaml.Marshal(cloudConfig{
		Address: k.authority.address, Timeout: metav1.Duration{Duration: callTimeout},
		Cert: path.Join(mountPath, corev1.TLSCertKey), Key: path.Join(mountPath, corev1.TLSPrivateKeyKey), CACert: path.Join(mountPath, caCertKey),
	})
	return err
}

// putCluster gives a Secret its way to the cluster. The kubeconfig names files, since
// a client reads those again when they are renewed, and embedded certificates never.
func (k *keeper) putCluster(ctx context.Context, s *corev1.Secret, tc *v1alpha1.TalosCluster, kept *keys.Kept) error {
	if tc.Spec.ControlPlane.IsProvided() {
		return k.putProvided(ctx, s, tc)
	}
	endpoint, err := k.endpoint(ctx, tc)
	if err != nil {
		return err
	}
	config, err := clientconfig.Kubeconfig(&cluster.Cluster{Name: tc.Name, Endpoint: endpoint}, clientconfig.Keys{Secrets: kept.Bundle, Rotation: kept.Rotation},
		time.Now(), k.CredentialTTL, "cluster-autoscaler", []string{"system:masters"})
	if err != nil {
		return err
	}
	user := &config.AuthInfos[0].AuthInfo
	signer := fmt.Sprintf("%.8x", sha256.Sum256(kept.Bundle.KubernetesCA()))
	if env.Due(s) || s.Annotations[signedAnnotation] != signer || (pair{s.Data[kubeCertKey], s.Data[kubeKeyKey]}).parse() == nil {
		s.Data[kubeCertKey], s.Data[kubeKeyKey] = user.ClientCertificateData, user.ClientKeyData
		metav1.SetMetaDataAnnotation(&s.ObjectMeta, signedAnnotation, signer)
		env.MarkRenewed(s, k.CredentialTTL)
	}
	return putKubeconfig(s, config)
}

// putProvided lends the manager's own way in, since Lemnos has no CA to issue another from.
func (k *keeper) putProvided(ctx context.Context, s *corev1.Secret, tc *v1alpha1.TalosCluster) error {
	l, err := link.Read(ctx, k.Client, tc)
	if l == nil {
		return cmp.Or(err, error(condition.Waiting(v1alpha1.ReasonWaitingForControlPlane, "The cluster's control plane has yet to be reached.")))
	}
	s.Data[kubeCertKey], s.Data[kubeKeyKey] = l.Access.Cert, l.Access.Key
	return putKubeconfig(s, link.Kubeconfig(tc.Name, &l.Access))
}

func putKubeconfig(s *corev1.Secret, config *clientcmd.Config) (err error) {
	server, user := &config.Clusters[0].Cluster, &config.AuthInfos[0].AuthInfo
	s.Data[kubeCAKey], server.CertificateAuthorityData, server.CertificateAuthority = server.CertificateAuthorityData, nil, kubeCAKey
	if len(user.ClientCertificateData) > 0 {
		*user = clientcmd.AuthInfo{ClientCertificate: kubeCertKey, ClientKey: kubeKeyKey}
	}
	s.Data[kubeconfigKey], err = yaml.Marshal(config)
	return err
}

// endpoint is that of the cluster's own kubeconfig, which outlasts a mistake in the spec.
func (k *keeper) endpoint(ctx context.Context, tc *v1alpha1.TalosCluster) (*url.URL, error) {
	var (
		s      corev1.Secret
		config clientcmd.Config
	)
	if err := k.Client.Get(ctx, client.ObjectKey{Namespace: tc.Namespace, Name: v1alpha1.KubeconfigName(tc.Name)}, &s); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("read the cluster's kubeconfig: %w", err)
	}
	if env.Belongs(&s, tc) && yaml.Unmarshal(s.Data[v1alpha1.KubeconfigKey], &config) == nil && len(config.Clusters) > 0 {
		return url.Parse(config.Clusters[0].Cluster.Server)
	}
	return nil, condition.Waiting(v1alpha1.ReasonReferenceMissing, "The cluster has no kubeconfig yet.")
}
