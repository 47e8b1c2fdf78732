package providers

import (
	"context"
	"encoding/base64"
	"fmt"
	"slices"
	"time"

	"github.com/siderolabs/crypto/x509"
	clientconfig "github.com/siderolabs/talos/pkg/machinery/client/config"
	"github.com/siderolabs/talos/pkg/machinery/config"
	"github.com/siderolabs/talos/pkg/machinery/config/generate/secrets"
	"github.com/siderolabs/talos/pkg/machinery/role"
	"go.yaml.in/yaml/v4"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

const (
	bundleSuffix, bundleKey           = "-talos", "bundle"
	talosconfigSuffix, talosconfigKey = "-talosconfig", "talosconfig"
)

// clusterSecrets are the Secrets that are named after a Cluster. It owns those that are
// made here, so they go when it does. One that exists already gets no owner.
type clusterSecrets struct {
	client  client.Client
	cluster *clusterv1.Cluster
}

func (s clusterSecrets) get(ctx context.Context, suffix string) (*corev1.Secret, error) {
	secret := &corev1.Secret{}
	return secret, s.client.Get(ctx, beside(s.cluster, s.cluster.Name+suffix), secret)
}

func (s clusterSecrets) create(ctx context.Context, name string, owner client.Object, data map[string][]byte) error {
	secret := &corev1.Secret{Data: data, ObjectMeta: metav1.ObjectMeta{
		Namespace: s.cluster.Namespace, Name: name, Labels: map[string]string{clusterv1.ClusterNameLabel: s.cluster.Name},
	}}
	if err := controllerutil.SetControllerReference(owner, secret, s.client.Scheme()); err != nil {
		return err
	}
	return s.client.Create(ctx, secret)
}

func (s clusterSecrets) bundle(ctx context.Context) (*secrets.Bundle, error) {
	secret, err := s.get(ctx, bundleSuffix)
	if err != nil {
		return nil, err
	}
	bundle := &secrets.Bundle{Clock: secrets.NewFixedClock(time.Now())}
	// The parser's error could quote a key.
	if yaml.Unmarshal(secret.Data[bundleKey], bundle) != nil || bundle.Certs == nil || bundle.Certs.OS == nil {
		return nil, fmt.Errorf("the Secret %s has no secrets bundle under %q", secret.Name, bundleKey)
	}
	return bundle, nil
}

// ensureBundle makes new secrets whenever there are none, even for a cluster that runs.
func (s clusterSecrets) ensureBundle(ctx context.Context, contract *config.VersionContract) (*secrets.Bundle, error) {
	bundle, err := s.bundle(ctx)
	if !apierrors.IsNotFound(err) {
		return bundle, err
	}
	if bundle, err = secrets.NewBundle(secrets.NewFixedClock(time.Now()), contract); err != nil {
		return nil, err
	}
	text, err := yaml.Marshal(bundle)
	if err != nil {
		return nil, err
	}
	err = s.create(ctx, s.cluster.Name+bundleSuffix, s.cluster, map[string][]byte{bundleKey: text})
	if client.IgnoreAlreadyExists(err) != nil {
		return nil, err
	}
	return s.bundle(ctx)
}

// keepCA leaves an existing Secret alone, whichever CA it has.
func (s clusterSecrets) keepCA(ctx context.Context, ca *x509.PEMEncodedCertificateAndKey) error {
	data := map[string][]byte{corev1.TLSCertKey: ca.Crt, corev1.TLSPrivateKeyKey: ca.Key}
	return client.IgnoreAlreadyExists(s.create(ctx, s.cluster.Name+"-ca", s.cluster, data))
}

// keepTalosconfig overwrites one whose endpoints are not the control plane's, or whose CA is not the bundle's.
func (s clusterSecrets) keepTalosconfig(ctx context.Context) error {
	machines, err := controlPlaneMachines(ctx, s.client, s.cluster)
	if err != nil {
		return err
	}
	var endpoints []string
	for _, machine := range machines {
		endpoints = append(endpoints, addresses(machine, clusterv1.MachineInternalIP, clusterv1.MachineExternalIP)...)
	}
	slices.Sort(endpoints)
	bundle, err := s.bundle(ctx)
	if err != nil {
		return err
	}
	secret, err := s.get(ctx, talosconfigSuffix)
	if client.IgnoreNotFound(err) != nil {
		return err
	}
	exists := err == nil
	if exists && leadsTo(secret.Data[talosconfigKey], endpoints, bundle.Certs.OS.Crt) {
		return nil
	}

	admin, err := bundle.GenerateTalosAPIClientCertificate(role.MakeSet(role.Admin))
	if err != nil {
		return err
	}
	text, err := clientconfig.NewConfig(s.cluster.Name, endpoints, bundle.Certs.OS.Crt, admin).Bytes()
	if err != nil {
		return err
	}
	secret.Data = map[string][]byte{talosconfigKey: text}
	if exists {
		return s.client.Update(ctx, secret)
	}
	return client.IgnoreAlreadyExists(s.create(ctx, s.cluster.Name+talosconfigSuffix, s.cluster, secret.Data))
}

func leadsTo(talosconfig []byte, endpoints []string, ca []byte) bool {
	parsed, err := clientconfig.FromBytes(talosconfig)
	if err != nil {
		return false
	}
	current := parsed.Contexts[parsed.Context]
	return current != nil && slices.Equal(current.Endpoints, endpoints) && current.CA == base64.StdEncoding.EncodeToString(ca)
}
