package agent

import (
	"encoding/json"
	"errors"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/proto"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/yaml"

	"lemnos.dev/lemnos/internal/agent/protocol"
	"lemnos.dev/lemnos/internal/agent/spool"
	"lemnos.dev/lemnos/internal/agent/wire"
	"lemnos.dev/lemnos/internal/signing"
)

// clusterWith holds a fixture. Those are as the release that introduced their format wrote them. Never edit one.
func clusterWith(t *testing.T, fixture string) (client.Client, *corev1.ConfigMap) {
	stored := &corev1.ConfigMap{}
	text, err := os.ReadFile(fixture)
	if err := errors.Join(err, yaml.UnmarshalStrict(text, stored)); err != nil {
		t.Fatal(err)
	}
	return fake.NewClientBuilder().WithObjects(stored).Build(), stored
}

func checkStoredEvents(t *testing.T, s *spool.Spool) {
	want := &wire.Events{Spool: "STORED", Acknowledged: 1, Events: []*wire.Event{
		{Sequence: 2, UnixSeconds: 1798690046, Reason: "DocumentAccepted", Subject: "PackList", Message: "It has sequence 7."},
		{Sequence: 3, UnixSeconds: 1798690046, Reason: "DriftSeen", Subject: "shop", Message: "The ConfigMap settings has changed."},
	}}
	if got := s.Next(); !proto.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestASpoolOfFormat1OpensWhole(t *testing.T) {
	// Opening a spool may write to it.
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata/spool-format-1")); err != nil {
		t.Fatal(err)
	}
	s, err := spool.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	checkStoredEvents(t, s)
}

func TestAHandOverOfFormat1OpensWhole(t *testing.T) {
	c, _ := clusterWith(t, "testdata/handover-v1.yaml")
	s, err := spool.Open(t.TempDir())
	if err == nil {
		err = (&agent{client: c, spool: s}).takeOver(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
	checkStoredEvents(t, s)
}

func TestAHeldDocumentOfFormat1OpensWhole(t *testing.T) {
	c, stored := clusterWith(t, "testdata/held-format-1.yaml")
	d, err := loadDocuments(t.Context(), c, nil)
	if err != nil {
		t.Fatal(err)
	}
	h, _ := d.of(protocol.PackListKind)
	keys, readErr := os.ReadFile("testdata/test-only-trusted.pem")
	trusted, keyErr := signing.ParseTrusted(keys)
	list, listErr := protocol.ParsePackList(h.Good.Payload)
	written, err := json.Marshal(h)
	if err := errors.Join(readErr, keyErr, listErr, err, trusted.Verify(h.Good.Statement(), h.Good.Signature)); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(
		[]any{stored.Data[heldKey], string(h.Good.Payload), int64(7), "Replayed", "shop"},
		[]any{string(written), string(list.Payload()), h.Good.Sequence, h.Refusal.Reason, list.Packs[0].Name},
	); diff != "" {
		t.Error(diff)
	}
}
