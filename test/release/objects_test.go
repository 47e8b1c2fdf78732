package release_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	accessv1 "lemnos.dev/lemnos/api/access/v1alpha1"
	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/access"
	"lemnos.dev/lemnos/internal/agent/protocol"
	"lemnos.dev/lemnos/internal/operator/link"
	"lemnos.dev/lemnos/internal/pack"
	"lemnos.dev/lemnos/internal/pack/artifact"
	"lemnos.dev/lemnos/internal/signing"
)

const packDigest = "sha256:1dacc43735e200a3d5bf2d67dc737fe0b9a44f46c8abb82d5f8895b33694f213"

func TestAPackOfFormat1OpensWhole(t *testing.T) {
	p, err := artifact.Read("testdata/pack-format-1", packDigest)
	check(t, err)
	writesBack(t, p, []byte(`{Name: shop, Version: 1.2.0, Namespace: shop, Objects: [
  {apiVersion: v1, kind: Namespace, metadata: {name: shop}},
  {apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: shop}, data: {currency: NOK}}]}`))

	// Signatures are over the digest, so the same pack must keep it.
	again, err := artifact.Encode(p)
	check(t, err)
	same(t, again.Digest(), packDigest)
}

func TestAPackRecordOfFormat1OpensWhole(t *testing.T) {
	stored := object[corev1.ConfigMap](t, "pack-record-format-1.yaml")
	r, err := pack.ReadRecord(stored)
	check(t, err)
	same(t, []string{r.Revisions[0].Digest, r.Unfinished.Version, r.Inventory[0].Name}, []string{packDigest, "1.3.0", "settings"})
	same(t, r.ConfigMap(), stored)
}

func storedRing(t *testing.T) (signing.Ring, *corev1.Secret) {
	stored := object[corev1.Secret](t, "test-only-signing-keys.yaml")
	ring, err := signing.ParseRing(stored.Data)
	check(t, err)
	return ring, stored
}

func TestSigningKeysOpenWhole(t *testing.T) {
	ring, stored := storedRing(t)
	same(t, []string{signing.SecretName, ring.SignerID(), signing.KeyID(ring.Trusted()[1])}, []string{stored.Name, "51c3cb0cd72f6f1e", "9b2524deec694538"})
	same(t, ring.Entries(), stored.Data)
}

func TestASignedSnapshotOfFormat1OpensWhole(t *testing.T) {
	ring, _ := storedRing(t)
	stored := object[accessv1.PermissionSnapshot](t, "permission-snapshot-format-1.yaml")
	s, err := access.Open(access.DocumentOf(&stored.Spec), "team/prod", ring.Trusted())
	check(t, err)
	writesBack(t, s, []byte(`
format: 1
expires: "2026-03-01T12:00:00Z"
mode: strict
policies: [baseline]
ceiling: 0123abcd
owners: [lemnos-packs]
exempt: [{kind: Group, name: on-call}]
profiles:
  - name: reporter
    principal: {kind: ServiceAccount, name: reporter, namespace: reporting}
    grants: [{source: read-pods, namespaces: [shop], rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}]
`))
}

func TestAnEnrolmentOfFormat1OpensWhole(t *testing.T) {
	stored := object[corev1.Secret](t, "test-only-enrolment-format-1.yaml")
	e, err := protocol.ParseEnrolment(stored.Data)
	check(t, err)
	same(t, []any{e.Address, e.Subject, len(e.Trusted)}, []any{"hub.example.com:9443", "team/prod", 2})
	same(t, e.Entries(), stored.Data)
}

func TestALinkOfFormat1OpensWhole(t *testing.T) {
	stored := object[corev1.Secret](t, "test-only-link-format-1.yaml")
	tc := &v1alpha1.TalosCluster{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "prod"}}
	tc.Spec = object[v1alpha1.TalosCluster](t, "resources/taloscluster-v1alpha1.yaml").Spec
	l, err := link.Read(t.Context(), fake.NewClientBuilder().WithObjects(stored).Build(), tc)
	if l == nil {
		t.Fatalf("it was not read: %v", err)
	}
	same(t, []any{l.Kubernetes().Server, l.ForWorkers().Revocations["burst"]}, []any{"https://192.0.2.10:6443", 2})
	writesBack(t, l, stored.Data["link.json"])
}
