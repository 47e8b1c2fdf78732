package packbuild

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// withNamespace adds the pack's Namespace if the file asks for it. One that the
// source already has gets the labels.
func (s *spec) withNamespace(rendered objects) objects {
	if s.CreateNamespace == nil {
		return rendered
	}
	i := slices.IndexFunc(rendered, func(object *unstructured.Unstructured) bool {
		return isCore(object, "Namespace") && object.GetName() == s.Namespace
	})
	if i < 0 {
		namespace := &unstructured.Unstructured{}
		namespace.SetAPIVersion("v1")
		namespace.SetKind("Namespace")
		namespace.SetName(s.Namespace)
		rendered, i = slices.Insert(rendered, 0, namespace), 0
	}
	if len(s.CreateNamespace.Labels) > 0 {
		labels := map[string]string{}
		maps.Copy(labels, rendered[i].GetLabels())
		maps.Copy(labels, s.CreateNamespace.Labels)
		rendered[i].SetLabels(labels)
	}
	return rendered
}
