package packbuild

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/pack/artifact"
)

// hookAnnotation also starts the names of a hook's other annotations.
const hookAnnotation = "helm.sh/hook"

// hookPolicy says what to do with Helm hooks, which nothing in a cluster would run as such.
type hookPolicy string

const (
	refuseHooks hookPolicy = "refuse"
	dropHooks   hookPolicy = "drop"
	keepHooks   hookPolicy = "keep"
)

var (
	testEvents = []string{"test", "test-success", "test-failure"}
	// A plain object is applied at an install and an upgrade. Kept, a Job that
	// was meant for a deletion would uninstall what it came with.
	applyEvents = []string{"pre-install", "post-install", "pre-upgrade", "post-upgrade", "crd-install"}
)

// Hook is an object that Helm would have created at some event.
type Hook struct {
	Object string   `json:"object"`
	Events []string `json:"events"`
	// Kept is set if it is in the pack, as a plain object.
	Kept bool `json:"kept"`

	refused bool
}

// apply returns the objects that stay, and the hooks that there were.
func (p hookPolicy) apply(rendered objects) (kept objects, hooks []Hook) {
	for _, object := range rendered {
		value, isHook := object.GetAnnotations()[hookAnnotation]
		if !isHook {
			kept = append(kept, object)
			continue
		}
		hook := Hook{Object: artifact.Describe(object), Events: strings.Fields(strings.ReplaceAll(strings.ToLower(value), ",", " "))}
		switch onlyTests := !slices.ContainsFunc(hook.Events, func(e string) bool { return !slices.Contains(testEvents, e) }); {
		case onlyTests:
		case p == refuseHooks:
			hook.refused = true
		case p == keepHooks && slices.ContainsFunc(hook.Events, func(e string) bool { return slices.Contains(applyEvents, e) }):
			hook.Kept = true
			kept = append(kept, unhook(object))
		}
		hooks = append(hooks, hook)
	}
	return kept, hooks
}

func unhook(object *unstructured.Unstructured) *unstructured.Unstructured {
	annotations := object.GetAnnotations()
	maps.DeleteFunc(annotations, func(key, _ string) bool { return strings.HasPrefix(key, hookAnnotation) })
	if len(annotations) == 0 {
		annotations = nil
	}
	object.SetAnnotations(annotations)
	return object
}

func refusedHooks(hooks []Hook) (problems diag.List) {
	for _, hook := range hooks {
		if hook.refused {
			problems.Add(diag.Errorf("spec.hooks", "%s is a Helm hook (%s), and a pack runs no hooks", hook.Object, strings.Join(hook.Events, ", ")).
				WithFix("Turn it off in the values, or set spec.hooks to %s or %s.", dropHooks, keepHooks))
		}
	}
	return problems
}
