// Package pack describes what a cluster holds of a pack: marks on its objects, and a
// record of them. The record is in the cluster, so that the command line, the
// operator and the agent all go by the same one.
package pack

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	packsv1 "lemnos.dev/lemnos/api/packs/v1alpha1"
	"lemnos.dev/lemnos/internal/signing"
)

const (
	// MemberLabel is "true" on every object of every pack.
	MemberLabel = "packs.lemnos.dev/member"
	// TakeAnnotation in a pack's manifest names another pack that has the object so far.
	TakeAnnotation = "packs.lemnos.dev/take-from"
	// ownerPrefix and a pack's name make a further label. Packs can share a namespace or a CRD.
	ownerPrefix = "pack.lemnos.dev/"
)

// OwnerLabel is "true" on the objects of one pack.
func OwnerLabel(name string) string { return ownerPrefix + name }

// Labels are those that a pack's objects get when it is installed.
func Labels(name string) map[string]string {
	return map[string]string{MemberLabel: "true", OwnerLabel(name): "true"}
}

// Owners names the packs that an object belongs to.
func Owners(object metav1.Object) (names []string) {
	for _, key := range slices.Sorted(maps.Keys(object.GetLabels())) {
		if name, ok := strings.CutPrefix(key, ownerPrefix); ok {
			names = append(names, name)
		}
	}
	return names
}

// FieldManager is the one that a pack is applied as.
func FieldManager(name string) string { return "lemnos-pack-" + name }

// Fingerprint stands for the set of fields that a pack holds in an object. Whoever
// changes or removes one takes it from the pack, so the metadata alone shows drift.
// It is empty if the pack holds none.
func Fingerprint(object metav1.Object, name string) string {
	for _, entry := range object.GetManagedFields() {
		if entry.Manager != FieldManager(name) || entry.Operation != metav1.ManagedFieldsOperationApply || entry.Subresource != "" || entry.FieldsV1 == nil {
			continue
		}
		// The order of the keys depends on the encoding that the object came in.
		var fields fieldSet
		raw, _ := entry.FieldsV1.MarshalJSON() // The API server has written it.
		_ = json.Unmarshal(raw, &fields)
		sorted, _ := json.Marshal(fields)
		sum := sha256.Sum256(sorted)
		return fmt.Sprintf("%x", sum[:8])
	}
	return ""
}

type fieldSet map[string]fieldSet

// Statement returns what management signs of a pack.
func Statement(name, version, digest string) signing.Statement {
	return signing.Statement{Kind: packsv1.ClusterPackKind, Name: name, Version: version, Digest: digest}
}

// Ref names an object.
type Ref struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
}

// RefOf returns the name of an object.
func RefOf(object *unstructured.Unstructured) Ref {
	return Ref{object.GetAPIVersion(), object.GetKind(), object.GetNamespace(), object.GetName()}
}

// GroupKind leaves out the version.
func (r Ref) GroupKind() schema.GroupKind {
	return schema.FromAPIVersionAndKind(r.APIVersion, r.Kind).GroupKind()
}

// ID is the same for an object in every version of its API.
func (r Ref) ID() string { return r.GroupKind().String() + "/" + r.Namespace + "/" + r.Name }

// String is for messages, as in "DaemonSet kube-system/cilium".
func (r Ref) String() string { return r.Kind + " " + strings.TrimPrefix(r.Namespace+"/"+r.Name, "/") }
