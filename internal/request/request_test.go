package request_test

import (
	"os"
	"path/filepath"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/request"
)

// Clusters' journals hold these keys. If one changed, an old request in Git would
// run again on a rebuilt management cluster. A new field must be omitted when
// empty, and have no default in its CRD.
var keys = map[string]string{
	"bundle":         "73a844de98ba6b9f8c43",
	"config-backup":  "914bbe6e851901014c2e",
	"config-restore": "6cbbd3d1ba26dac3174d",
	"etcd-restore":   "02df7cabc40e7ef61ca5",
	"patch":          "d7eeea909d4f8cdad8ec",
	"reset":          "ceecc150d3a6d00ad1f6",
	"rotate":         "a3d72fc14b158b47e60c",
	"scale-up":       "cd53612ab3d3e09cc402",
	"upgrade":        "cc879585dd27bc48b878",
}

func TestARequestKeepsItsKey(t *testing.T) {
	for name, want := range keys {
		text, err := os.ReadFile(filepath.Join("testdata", name+".yaml"))
		var kind metav1.TypeMeta
		if err == nil {
			err = yaml.Unmarshal(text, &kind)
		}
		r := v1alpha1.NewRequest(kind.Kind)
		if err != nil || yaml.UnmarshalStrict(text, r) != nil {
			t.Fatalf("cannot read %s: %v", name, err)
		}
		r.SetNamespace("elsewhere")
		r.SetUID("another")
		r.SetAnnotations(map[string]string{v1alpha1.ApprovedAnnotation: "true"})
		if r.RequestStatus().Phase = v1alpha1.RequestRunning; request.Key(r) != want {
			t.Errorf("%q: %q, want %q", name, request.Key(r), want)
		}
		if r.SetName("renamed"); request.Key(r) == want {
			t.Errorf("%s has the same key under another name", name)
		}
		if _, err := request.Of(r); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	if len(keys) != len(v1alpha1.Requests()) {
		t.Errorf("%d of %d kinds have a stored request", len(keys), len(v1alpha1.Requests()))
	}
}

func TestAFailedDecommissionKeepsOutTheNodesThatItGotTo(t *testing.T) {
	r := &v1alpha1.NodeOperation{Spec: v1alpha1.NodeOperationSpec{Operation: v1alpha1.NodeDecommission, Nodes: []string{"c", "a", "b"}}}
	if rest := request.Remains(r); rest != nil {
		t.Errorf("before it has begun, %+v remains", rest)
	}
	r.Status.DoneNodes, r.Status.FailedNodes = []string{"c"}, []string{"a"}
	spec := v1alpha1.TalosClusterSpec{Workers: []v1alpha1.Pool{{Nodes: []v1alpha1.Node{{Name: "a"}, {Name: "b"}, {Name: "c"}}}}}
	in, err := request.Of(request.Remains(r))
	if err != nil || in.Reshape(&spec) != nil || len(spec.Workers[0].Nodes) != 1 || spec.Workers[0].Nodes[0].Name != "b" {
		t.Errorf("the nodes are %+v: %v", spec.Workers[0].Nodes, err)
	}
}
