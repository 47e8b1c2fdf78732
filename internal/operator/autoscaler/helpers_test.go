package autoscaler

import (
	"context"
	"errors"
	"net"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/yaml"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/operator/env"
	"lemnos.dev/lemnos/internal/operator/keys"
	"lemnos.dev/lemnos/internal/secrets"
	"lemnos.dev/lemnos/internal/version"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fixture is a manager's namespace and clusters, each of them named prod.
type fixture struct {
	*keeper

	events *events.FakeRecorder
}

func newFixture(t *testing.T) *fixture {
	scheme, recorder := runtime.NewScheme(), events.NewFakeRecorder(8)
	must(t, errors.Join(corev1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)))
	c := fake.NewClientBuilder().WithScheme(scheme).Build()
	e := &env.Env{Options: env.Options{Namespace: "lemnos-system", Interval: time.Hour, CredentialTTL: 24 * time.Hour}, Client: c, Cache: c, Events: recorder}
	a, err := newAuthority(e, &net.TCPAddr{Port: 8086})
	must(t, err)
	return &fixture{&keeper{e, a}, recorder}
}

// addCluster adds one with the sample roster, and what the cluster's own reconciler would keep for it.
func (f *fixture) addCluster(t *testing.T, namespace string) *v1alpha1.TalosCluster {
	tc, r := &v1alpha1.TalosCluster{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "prod", UID: types.UID("uid-" + namespace)}}, sample(0)
	must(t, yaml.UnmarshalStrict([]byte(`{talosVersion: v1.12.6, kubernetesVersion: v1.34.3, configContract: v1.12, clusterEndpoint: 192.0.2.10,
		secrets: {generate: true}, controlPlane: {nodes: [{name: cp, address: 192.0.2.10}]}}`), &tc.Spec))
	must(t, f.Client.Create(t.Context(), tc))
	r.ObjectMeta = env.Meta(tc, namespace, tc.Name)
	kubeconfig := &corev1.Secret{ObjectMeta: env.OwnedMeta(tc, v1alpha1.KubeconfigName(tc.Name)), Data: map[string][]byte{
		v1alpha1.KubeconfigKey: []byte("clusters: [{name: prod, cluster: {server: 'https://192.0.2.10:6443'}}]"),
	}}
	bundle, err := secrets.Generate(time.Now().Add(-time.Hour), version.MustParse("1.6.0"))
	must(t, err)
	must(t, f.keys(t, tc).Store(t.Context(), f.Client, bundle, true))
	must(t, errors.Join(f.Client.Create(t.Context(), kubeconfig), f.Client.Create(t.Context(), r)))
	return tc
}

func (f *fixture) keys(t *testing.T, tc *v1alpha1.TalosCluster) *keys.Kept {
	kept, err := keys.Read(t.Context(), f.Client, tc)
	must(t, err)
	return kept
}

// secret reconciles a cluster, and returns its Secret, which is empty if there is none.
func (f *fixture) secret(t *testing.T, tc *v1alpha1.TalosCluster) *corev1.Secret {
	t.Helper()
	_, err := f.Reconcile(t.Context(), tc)
	must(t, err)
	s := &corev1.Secret{}
	must(t, client.IgnoreNotFound(f.Client.Get(t.Context(), client.ObjectKey{Namespace: tc.Namespace, Name: "prod-autoscaler"}, s)))
	return s
}

func (f *fixture) roster(t *testing.T, tc *v1alpha1.TalosCluster) *v1alpha1.Roster {
	r := &v1alpha1.Roster{}
	must(t, f.Client.Get(t.Context(), client.ObjectKeyFromObject(tc), r))
	return r
}

// serve starts a replica on loopback, and returns its address.
func (f *fixture) serve(t *testing.T, p *provider) string {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	must(t, err)
	own, err := newAuthority(f.Env, &net.TCPAddr{Port: 8086})
	must(t, err)
	ctx, stop := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() { ended <- (&server{listener, own, p}).Start(ctx) }()
	t.Cleanup(func() {
		stop()
		must(t, <-ended)
	})
	return listener.Addr().String()
}
