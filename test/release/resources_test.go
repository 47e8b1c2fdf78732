package release_test

import (
	"encoding/json"
	"errors"
	"path/filepath"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"sigs.k8s.io/yaml"

	accessv1 "lemnos.dev/lemnos/api/access/v1alpha1"
	infrastructurev1 "lemnos.dev/lemnos/api/infrastructure/v1alpha1"
	packsv1 "lemnos.dev/lemnos/api/packs/v1alpha1"
	"lemnos.dev/lemnos/api/v1alpha1"
)

// Each fixture sets every field that its kind had, even those that exclude each other.
func TestEveryKindHasAResourceThatOpensWhole(t *testing.T) {
	scheme := runtime.NewScheme()
	check(t, errors.Join(v1alpha1.AddToScheme(scheme), accessv1.AddToScheme(scheme), packsv1.AddToScheme(scheme), infrastructurev1.AddToScheme(scheme)))
	decoder := serializer.NewCodecFactory(scheme, serializer.EnableStrict).UniversalDeserializer()

	opened := map[schema.GroupVersionKind]bool{}
	for _, path := range glob(t, "testdata/resources/*.yaml") {
		stored := read(t, path)
		object, kind, err := decoder.Decode(stored, nil, nil)
		if err != nil {
			t.Fatalf("%s: %v", path, err)
		}
		opened[*kind] = true
		t.Run(filepath.Base(path), func(t *testing.T) { writesBack(t, object, stored) })
	}

	for _, path := range glob(t, "../../charts/lemnos/crds/*.yaml") {
		var crd apiextensionsv1.CustomResourceDefinition
		check(t, yaml.Unmarshal(read(t, path), &crd))
		for _, v := range crd.Spec.Versions {
			if kind := (schema.GroupVersionKind{Group: crd.Spec.Group, Version: v.Name, Kind: crd.Spec.Names.Kind}); !opened[kind] {
				t.Errorf("testdata/resources has no %s; add one with every field set", kind)
			}
		}
	}
}

func glob(t *testing.T, pattern string) []string {
	paths, err := filepath.Glob(pattern)
	if len(paths) == 0 {
		t.Fatalf("nothing matches %s: %v", pattern, err)
	}
	return paths
}

// writesBack fails unless a value, as JSON, has all that the stored YAML or JSON has, and no more.
func writesBack(t *testing.T, value any, stored []byte) {
	t.Helper()
	var got, want any
	text, err := json.Marshal(value)
	check(t, errors.Join(err, yaml.Unmarshal(text, &got), yaml.Unmarshal(stored, &want)))
	same(t, got, want)
}

// object reads a fixture that is one of Kubernetes's objects.
func object[T any](t *testing.T, name string) *T {
	t.Helper()
	o := new(T)
	check(t, yaml.UnmarshalStrict(read(t, filepath.Join("testdata", name)), o))
	return o
}
