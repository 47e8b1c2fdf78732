package httpapi

import (
	"cmp"
	"net/http"
	"path"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/duration"

	"lemnos.dev/lemnos/internal/sandbox/modelkube/store"
)

// openAPI describes only a patch operation for each kind. That is what kubectl
// looks for before it leaves validation to the server and sends merge patches.
func (h *Handler) openAPI(w http.ResponseWriter, objects *store.Store, at string) error {
	type object = map[string]any
	paths := object{}
	for _, kind := range objects.Kinds() {
		root := "apis/" + kind.GroupVersion().String()
		if kind.Group == "" {
			root = "api/" + kind.Version
		}
		switch {
		case !h.serves(kind):
		case at == "v3":
			paths[root] = object{"serverRelativeURL": "/openapi/v3/" + root}
		case at == "v3/"+root:
			paths[path.Join("/", root, kind.Resource, "{name}")] = object{"patch": object{
				"x-kubernetes-group-version-kind": metav1.GroupVersionKind(kind.GroupVersionKind),
				"parameters":                      []object{{"name": "fieldValidation", "in": "query"}},
				"requestBody":                     object{"content": object{"application/merge-patch+json": object{}}},
			}}
		}
	}
	if len(paths) == 0 {
		return errNoRoute
	}
	return writeJSON(w, object{"openapi": "3.0.0", "paths": paths})
}

// columns are what `kubectl get` shows between name and age. For any other kind
// it shows only those two.
var columns = map[string][]string{"Node": {"Status", "Version"}, "Pod": {"Status", "Node"}}

func (c *call) wantsTable() bool {
	return columns[c.Kind.Kind] != nil && c.Kind.Typed() && strings.Contains(c.r.Header.Get("Accept"), "as=Table")
}

func (c *call) writeTable(objects []store.Object, position metav1.ListMeta) error {
	table := metav1.Table{TypeMeta: metav1.TypeMeta{APIVersion: "meta.k8s.io/v1", Kind: "Table"}, ListMeta: position}
	for _, name := range append(append([]string{"Name"}, columns[c.Kind.Kind]...), "Age") {
		table.ColumnDefinitions = append(table.ColumnDefinitions, metav1.TableColumnDefinition{Name: name, Type: "string"})
	}
	for _, object := range objects {
		status, detail := describe(object)
		age := duration.HumanDuration(time.Since(object.GetCreationTimestamp().Time))
		table.Rows = append(table.Rows, metav1.TableRow{Cells: []any{object.GetName(), status, detail, age}, Object: runtime.RawExtension{Object: object}})
	}
	return writeJSON(c.w, table)
}

func describe(object store.Object) (status, detail string) {
	switch o := object.(type) {
	case *corev1.Pod:
		if status = string(o.Status.Phase); o.DeletionTimestamp != nil {
			status = "Terminating"
		}
		detail = cmp.Or(o.Spec.NodeName, "<none>")
	case *corev1.Node:
		if status = "NotReady"; store.Readiness(o) == corev1.ConditionTrue {
			status = "Ready"
		}
		if o.Spec.Unschedulable {
			status += ",SchedulingDisabled"
		}
		detail = o.Status.NodeInfo.KubeletVersion
	}
	return status, detail
}
