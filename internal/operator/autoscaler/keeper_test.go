package autoscaler

import (
	"bytes"
	"crypto/x509"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"

	"lemnos.dev/lemnos/internal/engine/journal"
	"lemnos.dev/lemnos/internal/operator/env"
	"lemnos.dev/lemnos/internal/secrets"
)

func verifies(p pair, ca []byte, at time.Time) bool {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca)
	_, err := p.parse().Leaf.Verify(x509.VerifyOptions{Roots: roots, CurrentTime: at, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageAny}})
	return err == nil
}

func TestTheSecretWorksWhereItIsMounted(t *testing.T) {
	f, dir := newFixture(t), t.TempDir()
	tc := f.addCluster(t, "team")
	s := f.secret(t, tc)
	for name, content := range s.Data {
		must(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	config, err := clientcmd.BuildConfigFromFlags("", filepath.Join(dir, "kubeconfig"))
	must(t, err)
	got := strings.ReplaceAll(strings.Join([]string{config.Host, config.CAFile, config.CertFile, config.KeyFile}, " "), dir, "")
	if got != "https://192.0.2.10:6443 /kube-ca.crt /kube.crt /kube.key" || len(config.CertData)+len(config.KeyData)+len(config.CAData) > 0 {
		t.Errorf("the kubeconfig has %s, or embeds a certificate", got)
	}
	const want = `address: lemnos-autoscaler.lemnos-system.svc:8086
cacert: /etc/lemnos/autoscaler/ca.crt
cert: /etc/lemnos/autoscaler/tls.crt
grpc_timeout: 15s
key: /etc/lemnos/autoscaler/tls.key
`
	if got := string(s.Data["cloud-config"]); got != want || !metav1.IsControlledBy(s, tc) {
		t.Errorf("the owners are %v, and the cloud config is:\n%s", s.OwnerReferences, got)
	}
}

func TestTheSecretChangesOnlyWhereItMust(t *testing.T) {
	f := newFixture(t)
	tc := f.addCluster(t, "team")
	s := f.secret(t, tc)
	changes := func(after string, want ...string) {
		t.Helper()
		before := s
		s = f.secret(t, tc)
		got := slices.DeleteFunc(slices.Sorted(maps.Keys(before.Data)), func(key string) bool { return bytes.Equal(before.Data[key], s.Data[key]) })
		if !slices.Equal(got, want) || len(want) == 0 && before.ResourceVersion != s.ResourceVersion {
			t.Errorf("after %s, it is written with new %v, want %v", after, got, want)
		}
	}
	changes("nothing")

	s.Annotations[env.RenewAnnotation] = "2000-01-01T00:00:00Z"
	must(t, f.Client.Update(t.Context(), s))
	changes("a third of its life", "kube.crt", "kube.key")

	kept := f.keys(t, tc)
	must(t, kept.Stage(t.Context(), f.Client, secrets.KubernetesCA, "run"))
	rotation := kept.Rotation
	changes("a rotation has begun", "kube-ca.crt")
	must(t, kept.Follow(t.Context(), f.Client, journal.Rotation{ID: rotation.ID(), Done: true}))
	changes("it is done", "kube-ca.crt", "kube.crt", "kube.key")
	if ca := rotation.To.KubernetesCA(); !bytes.Equal(s.Data["kube-ca.crt"], ca) || !verifies(pair{s.Data["kube.crt"], s.Data["kube.key"]}, ca, time.Now()) {
		t.Error("it is not on the new CA")
	}

	must(t, f.Client.Delete(t.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "lemnos-system", Name: "lemnos-autoscaler-ca"}}))
	changes("the manager's CA is deleted", "ca.crt", "tls.crt", "tls.key")

	r := f.roster(t, tc)
	r.Pool("burst").Autoscaling = nil
	must(t, f.Client.Update(t.Context(), r))
	if f.secret(t, tc).Name != "" {
		t.Error("it outlasts the last autoscaled pool")
	}
}

func TestAnotherSecretOfThatNameIsLeftAlone(t *testing.T) {
	f := newFixture(t)
	tc := f.addCluster(t, "team")
	must(t, f.Client.Create(t.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "prod-autoscaler"}}))
	if s := f.secret(t, tc); len(s.Data) > 0 || len(f.events.Events) != 1 {
		t.Errorf("it has %d entries, and there are %d events", len(s.Data), len(f.events.Events))
	}
	must(t, f.Client.Delete(t.Context(), f.roster(t, tc)))
	if f.secret(t, tc).Name == "" {
		t.Error("it is deleted")
	}
}

func TestARenewalLocksNoRunningAutoscalerOut(t *testing.T) {
	f, start := newFixture(t), time.Now()
	ca, own, err := f.authority.renewed(&corev1.Secret{}, start)
	must(t, err)
	s := &corev1.Secret{Data: map[string][]byte{caCertKey: ca.cert, caKeyKey: ca.key, "tls.crt": own.cert, "tls.key": own.key}}
	for _, tt := range []struct {
		after         time.Duration
		newCA, newOwn bool
	}{{leafLife / 4, false, false}, {leafLife / 2, false, true}, {caLife / 2, true, true}} {
		now := start.Add(tt.after)
		nextCA, nextOwn, err := f.authority.renewed(s, now)
		must(t, err)
		held, err := newClientPair(ca.parse(), identity{}, now)
		must(t, err)
		if bytes.Equal(ca.cert, nextCA.cert) == tt.newCA || bytes.Equal(own.cert, nextOwn.cert) == tt.newOwn {
			t.Errorf("after %s, want a new CA: %t, and a new server certificate: %t", tt.after, tt.newCA, tt.newOwn)
		}
		if !verifies(nextOwn, ca.cert, now) || !verifies(held, nextCA.cert, now) {
			t.Errorf("after %s, the server and a client with the first CA refuse each other", tt.after)
		}
	}

	f.authority.host = "127.0.0.1"
	_, moved, err := f.authority.renewed(s, start)
	must(t, err)
	must(t, moved.parse().Leaf.VerifyHostname("127.0.0.1"))
}
