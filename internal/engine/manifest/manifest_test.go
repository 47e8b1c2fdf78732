package manifest_test

import (
	"fmt"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"lemnos.dev/lemnos/internal/engine/manifest"
)

func object(t *testing.T, text string) *unstructured.Unstructured {
	t.Helper()
	var u unstructured.Unstructured
	if err := yaml.Unmarshal([]byte(text), &u); err != nil {
		t.Fatal(err)
	}
	return &u
}

func TestOwner(t *testing.T) {
	const rendered = "labels: {app.kubernetes.io/managed-by: Helm}"
	for _, tc := range []struct{ want, live, owner string }{
		{"", "managedFields: [{manager: talos}, {manager: kubectl-rollout}, {manager: operator, subresource: status}]", ""},
		{rendered, rendered, ""},
		{"", rendered, "Helm"},
		{rendered, rendered + ", annotations: {meta.helm.sh/release-name: cilium}", "Helm"},
		{"", "labels: {kustomize.toolkit.fluxcd.io/name: apps}", "Flux"},
		{"", "managedFields: [{manager: talos}, {manager: kubectl-edit}]", "kubectl-edit"},
	} {
		m := manifest.Manifest{Want: object(t, "{kind: K, metadata: {"+tc.want+"}}"), Live: object(t, "{kind: K, metadata: {"+tc.live+"}}")}
		if got := m.Owner(); got != tc.owner {
			t.Errorf("%s: owner %q, want %q", tc.live, got, tc.owner)
		}
	}
}

func TestDiffIgnoresDefaultsAndHidesWhatMayBeSecret(t *testing.T) {
	const (
		want = "{kind: %s, metadata: {name: k}, spec: {paused: false, containers: [{image: new, args: [b]}]}}"
		live = "{kind: %s, metadata: {name: k, uid: u}, spec: {replicas: 1, containers: [{image: old, args: [a]}]}}"
	)
	for _, tc := range []struct {
		kind    string
		builtin bool
		diff    string
	}{
		{"Pod", true, "[{replace Pod k: spec.containers[0].args[0] a b} {replace Pod k: spec.containers[0].image old new}]"},
		{"Pod", false, "[{replace Pod k: spec.containers[0].args[0] (redacted) (redacted)} {replace Pod k: spec.containers[0].image old new}]"},
		{"Secret", true, "[{replace Secret k: spec.containers[0].args[0] (redacted) (redacted)} {replace Secret k: spec.containers[0].image (redacted) (redacted)}]"},
	} {
		m := manifest.Manifest{Want: object(t, fmt.Sprintf(want, tc.kind)), Live: object(t, fmt.Sprintf(live, tc.kind)), Builtin: tc.builtin}
		if got := fmt.Sprint(m.Diff()); got != tc.diff {
			t.Errorf("got  %s\nwant %s", got, tc.diff)
		}
	}
}

func TestASecretIsComparedAsItIsStored(t *testing.T) {
	want := object(t, "{kind: Secret, metadata: {name: k}, stringData: {id: abc}}")
	for stored, changes := range map[string]int{"YWJj": 0, "eHl6": 1} {
		m := manifest.Manifest{Want: want, Live: object(t, "{kind: Secret, metadata: {name: k}, data: {id: "+stored+"}}")}
		if diff := m.Diff(); len(diff) != changes {
			t.Errorf("against %s: %v", stored, diff)
		}
	}
}
