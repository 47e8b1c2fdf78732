package install

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"lemnos.dev/lemnos/internal/pack"
	"lemnos.dev/lemnos/internal/pack/artifact"
)

// prepare returns a pack's objects as they are applied, in that order.
func prepare(ctx context.Context, c Cluster, p artifact.Pack) (members []*member, err error) {
	namespaced, seen := map[schema.GroupKind]bool{}, map[string]bool{}
	for _, object := range p.Objects {
		if pack.RefOf(object).GroupKind() == crdKind {
			kind := schema.GroupKind{Group: text(object, "spec", "group"), Kind: text(object, "spec", "names", "kind")}
			namespaced[kind] = text(object, "spec", "scope") == "Namespaced"
		}
	}
	for _, object := range p.Objects {
		want, kind := asApplied(object, p.Name), object.GroupVersionKind().GroupKind()
		if _, known := namespaced[kind]; !known {
			if namespaced[kind], err = c.Namespaced(ctx, want.GetAPIVersion(), kind.Kind); errors.Is(err, ErrNoKind) {
				return nil, fail("%v; if another pack brings it, name that in dependsOn", err)
			} else if err != nil {
				return nil, fmt.Errorf("look up the kind %s: %w", kind, err)
			}
		}
		if want.SetNamespace(""); namespaced[kind] {
			want.SetNamespace(cmp.Or(object.GetNamespace(), p.Namespace, metav1.NamespaceDefault))
		}
		ref := pack.RefOf(want)
		switch {
		case seen[ref.ID()]:
			return nil, fail("it has the %s twice", ref)
		case ref.Namespace == pack.RecordNamespace && strings.HasPrefix(ref.Name, "lemnos-") && kind.Group == "":
			return nil, fail("the name of the %s is kept for Lemnos's own records", ref)
		}
		seen[ref.ID()], members = true, append(members, &member{Item: pack.Item{Ref: ref, Passing: isPassing(want)}, want: want, stage: stageOf(ref)})
	}
	slices.SortStableFunc(members, func(a, b *member) int {
		return cmp.Or(cmp.Compare(a.stage, b.stage), cmp.Compare(rank(a.Ref), rank(b.Ref)))
	})
	return members, nil
}

// asApplied marks an object as a pack's, and leaves out what would look like drift at once.
func asApplied(object *unstructured.Unstructured, name string) *unstructured.Unstructured {
	want := object.DeepCopy()
	want.SetLabels(labels.Merge(want.GetLabels(), pack.Labels(name)))
	delete(want.Object, "status")
	for _, field := range []string{"creationTimestamp", "resourceVersion", "uid", "managedFields"} {
		unstructured.RemoveNestedField(want.Object, "metadata", field)
	}
	switch kind := pack.RefOf(want).GroupKind(); {
	// Kubernetes fills those in.
	case kind.Kind == "ClusterRole" && want.Object["aggregationRule"] != nil:
		delete(want.Object, "rules")
	// The API server keeps no stringData, so nobody could take it from the pack.
	case kind == secretKind:
		if plain, _, err := unstructured.NestedStringMap(want.Object, "stringData"); err == nil {
			delete(want.Object, "stringData")
			if want.Object["data"] == nil {
				delete(want.Object, "data")
			}
			for key, value := range plain {
				// Data that is no mapping is refused by the API server.
				_ = unstructured.SetNestedField(want.Object, base64.StdEncoding.EncodeToString([]byte(value)), "data", key)
			}
		}
	}
	return want
}

// isPassing reports whether Kubernetes deletes an object once it has done its work.
func isPassing(object *unstructured.Unstructured) bool {
	_, passing, _ := unstructured.NestedFieldNoCopy(object.Object, "spec", "ttlSecondsAfterFinished")
	return passing && object.GetKind() == "Job"
}

func text(object *unstructured.Unstructured, path ...string) string {
	value, _, _ := unstructured.NestedString(object.Object, path...)
	return value
}

func isOwned(live *unstructured.Unstructured, name string) bool {
	return slices.Contains(pack.Owners(live), name)
}

// otherOwners takes nil too.
func otherOwners(live *unstructured.Unstructured, name string) []string {
	if live == nil {
		return nil
	}
	return slices.DeleteFunc(pack.Owners(live), func(owner string) bool { return owner == name })
}
