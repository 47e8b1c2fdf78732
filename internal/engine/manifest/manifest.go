// Package manifest compares Talos's bootstrap manifests with the objects in a
// cluster. It does no I/O.
//
// Talos creates these objects once and never updates them, so kube-proxy,
// CoreDNS, Flannel and inline manifests stay as they were unless a tool syncs
// them. Some hold secrets, which no diff shows.
package manifest

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"lemnos.dev/lemnos/internal/engine/machineconfig"
)

// Manager is the field manager that Talos and talosctl use for these objects.
const Manager = "talos"

// Marker is the field manager under which Lemnos annotates an object that stays somebody else's.
const Marker = "lemnos-marker"

// Manifest is one object as Talos wants it.
type Manifest struct {
	Want *unstructured.Unstructured `json:"-"`
	// Builtin is set for Talos's own objects. The others are the user's text,
	// in which any value may be secret.
	Builtin bool
	// Live is the object in the cluster. It is looked up only for a manifest
	// that has changed, and is nil if there is none.
	Live *unstructured.Unstructured `json:"-"`
}

// Key names the object, as in "DaemonSet kube-system/kube-proxy".
func (m Manifest) Key() string {
	return m.Want.GetKind() + " " + strings.TrimPrefix(m.Want.GetNamespace()+"/"+m.Want.GetName(), "/")
}

// Hash identifies what Talos wants.
func (m Manifest) Hash() string {
	// It was decoded from YAML, so it encodes.
	text, _ := json.Marshal(m.Want.Object)
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:8])
}

// claims are what the usual deployment tools put on their objects.
var claims = map[string]string{
	"meta.helm.sh/release-name":        "Helm",
	"helm.toolkit.fluxcd.io/name":      "Flux",
	"kustomize.toolkit.fluxcd.io/name": "Flux",
	"argocd.argoproj.io/tracking-id":   "Argo CD",
	"argocd.argoproj.io/instance":      "Argo CD",
}

// bystanders write to an object without taking it over.
var bystanders = []string{Manager, Marker, "talosctl", "machined", "kube-controller-manager", "kubectl-rollout"}

// Owner names who has taken the live object over from Talos, if anybody.
func (m Manifest) Owner() string {
	for _, key := range slices.Sorted(maps.Keys(claims)) {
		// A manifest that a tool rendered may carry its marks from the start.
		if marked(m.Live, key) && !marked(m.Want, key) {
			return claims[key]
		}
	}
	const managedBy = "app.kubernetes.io/managed-by"
	if tool := m.Live.GetLabels()[managedBy]; tool != "" && m.Want.GetLabels()[managedBy] == "" {
		return tool
	}
	for _, entry := range m.Live.GetManagedFields() {
		if entry.Subresource != "status" && !slices.Contains(bystanders, entry.Manager) {
			return entry.Manager
		}
	}
	return ""
}

func marked(object *unstructured.Unstructured, key string) bool {
	return object.GetAnnotations()[key] != "" || object.GetLabels()[key] != ""
}

// asStored folds a Secret's stringData into its data, as the API server does.
func asStored(object *unstructured.Unstructured) *unstructured.Unstructured {
	texts, _, _ := unstructured.NestedStringMap(object.Object, "stringData")
	if object.GetKind() != "Secret" || len(texts) == 0 {
		return object
	}
	stored := object.DeepCopy()
	delete(stored.Object, "stringData")
	for key, text := range texts {
		if unstructured.SetNestedField(stored.Object, base64.StdEncoding.EncodeToString([]byte(text)), "data", key) != nil {
			return object
		}
	}
	return stored
}

// Diff lists the fields of the manifest that the live object lacks or has with
// another value. What only the live object has, such as defaults, is no difference.
func (m Manifest) Diff() []machineconfig.Change {
	want, live := map[string]string{}, map[string]string{}
	flatten(want, "", asStored(m.Want).Object)
	flatten(live, "", m.Live.Object)

	var changes []machineconfig.Change
	for _, path := range slices.Sorted(maps.Keys(want)) {
		old, exists := live[path]
		// The API server drops zero values.
		if old == want[path] || !exists && slices.Contains([]string{"", "0", "false"}, want[path]) {
			continue
		}
		change := machineconfig.Change{Op: machineconfig.Add, Path: m.Key() + ": " + path, New: m.shown(path, want[path])}
		if exists {
			change.Op, change.Old = machineconfig.Replace, m.shown(path, old)
		}
		changes = append(changes, change)
	}
	return changes
}

// Between lists what differs from one manifest of an object to another. Only a Secret's values are redacted.
func Between(before, after *unstructured.Unstructured) (changes []machineconfig.Change) {
	m, old, all := Manifest{Want: after, Builtin: true}, map[string]string{}, map[string]string{}
	flatten(old, "", asStored(before).Object)
	flatten(all, "", asStored(after).Object)
	next := maps.Clone(all)
	maps.Copy(all, old)
	for _, path := range slices.Sorted(maps.Keys(all)) {
		was, existed := old[path]
		switch is, exists := next[path]; {
		case !existed:
			changes = append(changes, machineconfig.Change{Op: machineconfig.Add, Path: path, New: m.shown(path, is)})
		case !exists:
			changes = append(changes, machineconfig.Change{Op: machineconfig.Remove, Path: path, Old: m.shown(path, was)})
		case was != is:
			changes = append(changes, machineconfig.Change{Op: machineconfig.Replace, Path: path, Old: m.shown(path, was), New: m.shown(path, is)})
		}
	}
	return changes
}

func (m Manifest) shown(path, value string) string {
	if m.Want.GetKind() == "Secret" || !m.Builtin && !strings.HasSuffix(path, "].image") && path != "spec.replicas" {
		return machineconfig.Redacted
	}
	return machineconfig.Shorten(value)
}

func flatten(into map[string]string, path string, value any) {
	switch value := value.(type) {
	case nil:
	case map[string]any:
		for key, item := range value {
			flatten(into, strings.TrimPrefix(path+"."+key, "."), item)
		}
	case []any:
		for i, item := range value {
			flatten(into, fmt.Sprintf("%s[%d]", path, i), item)
		}
	default:
		into[path] = fmt.Sprint(value)
	}
}

// RolledOut reports whether the pods of a live workload are all current and
// available. Any other object is rolled out as soon as it is stored.
func (m Manifest) RolledOut() bool {
	status := func(field string) int64 {
		n, _, _ := unstructured.NestedInt64(m.Live.Object, "status", field)
		return n
	}
	seen := status("observedGeneration") >= m.Live.GetGeneration()
	switch m.Live.GetKind() {
	case "DaemonSet":
		return seen && status("updatedNumberScheduled") == status("desiredNumberScheduled") && status("numberUnavailable") == 0
	case "Deployment":
		return seen && status("updatedReplicas") == status("replicas") && status("unavailableReplicas") == 0
	}
	return true
}
