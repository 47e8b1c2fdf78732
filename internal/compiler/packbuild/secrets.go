package packbuild

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/pack/artifact"
)

// checkSecrets refuses each Secret that the file does not name. A bare name is in the pack's namespace.
func (s *spec) checkSecrets(rendered objects) (problems diag.List) {
	const field diag.Path = "spec.allowSecrets"
	used := make([]bool, len(s.AllowSecrets))
	for _, object := range rendered {
		if !isCore(object, "Secret") {
			continue
		}
		namespace := cmp.Or(object.GetNamespace(), s.Namespace)
		spellings := []string{namespace + "/" + object.GetName()}
		if namespace == s.Namespace {
			spellings = slices.Insert(spellings, 0, object.GetName())
		}
		i := slices.IndexFunc(s.AllowSecrets, func(name string) bool { return slices.Contains(spellings, name) })
		if i < 0 {
			problems.Add(diag.Errorf(field, "%s is refused, since whoever can pull the pack could read it", artifact.Describe(object)).
				WithFix("Create it in each cluster some other way. If it holds nothing secret, add %s to spec.allowSecrets.", spellings[0]))
			continue
		}
		used[i] = true
	}
	for i, name := range s.AllowSecrets {
		if !used[i] {
			problems.Add(diag.Warnf(field.Index(i), "the pack has no Secret %s", name).WithFix("Remove it from the list."))
		}
	}
	return problems
}

func isCore(object *unstructured.Unstructured, kind string) bool {
	actual := object.GroupVersionKind()
	return actual.Group == "" && actual.Kind == kind
}
