package artifact

import (
	"cmp"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
)

const maxNameLength = 40

var errTooMany = fmt.Errorf("it has more than the limit of %d objects", MaxObjects)

// CheckName returns what keeps name from being a pack's.
func CheckName(name string) error {
	if len(name) > maxNameLength || len(validation.IsDNS1123Label(name)) > 0 {
		return fmt.Errorf("the name %.64q must be up to %d lower-case letters, digits and inner dashes", name, maxNameLength)
	}
	return nil
}

// CheckVersion returns what keeps version from being a pack's. It serves as a label and as a tag.
func CheckVersion(version string) error {
	if version == "" || len(validation.IsValidLabelValue(version)) > 0 {
		return fmt.Errorf("the version %.80q must be up to 63 letters, digits and inner dashes, dots and underscores", version)
	}
	return nil
}

// CheckNamespace returns what keeps namespace from being a pack's. It may be empty.
func CheckNamespace(namespace string) error {
	if namespace != "" && len(validation.IsDNS1123Label(namespace)) > 0 {
		return fmt.Errorf("the namespace %.80q must be up to 63 lower-case letters, digits and inner dashes", namespace)
	}
	return nil
}

// Describe names an object for a message, as in "DaemonSet kube-system/cilium".
func Describe(object *unstructured.Unstructured) string {
	if namespace := object.GetNamespace(); namespace != "" {
		return fmt.Sprintf("%.63s %.63s/%.253s", object.GetKind(), namespace, object.GetName())
	}
	return fmt.Sprintf("%.63s %.253s", object.GetKind(), object.GetName())
}

func (p Pack) check() error {
	if err := cmp.Or(CheckName(p.Name), CheckVersion(p.Version), CheckNamespace(p.Namespace)); err != nil {
		return err
	}
	switch {
	case len(p.Objects) == 0:
		// An upgrade to it would prune everything.
		return errors.New("it has no objects")
	case len(p.Objects) > MaxObjects:
		return errTooMany
	}
	type identity struct {
		kind            schema.GroupKind
		namespace, name string
	}
	seen := map[identity]bool{}
	for i, object := range p.Objects {
		if err := checkObject(object); err != nil {
			return fmt.Errorf("object %d: %w", i+1, err)
		}
		id := identity{object.GroupVersionKind().GroupKind(), cmp.Or(object.GetNamespace(), p.Namespace), object.GetName()}
		if seen[id] {
			return fmt.Errorf("it has %s twice", Describe(object))
		}
		seen[id] = true
	}
	return nil
}

func checkObject(object *unstructured.Unstructured) error {
	switch {
	case object.GetKind() == "":
		return errors.New("it has no kind")
	case isList(object):
		return errors.New("it is a List, and a pack holds only the items of one")
	case object.GroupVersionKind().Version == "":
		return fmt.Errorf("the %.63s has no valid apiVersion", object.GetKind())
	case object.GetName() == "":
		return fmt.Errorf("the %.63s has no metadata.name, or one that is not text", object.GetKind())
	case nestsTooDeep(object.Object, 1):
		return fmt.Errorf("%s is %w", Describe(object), errTooDeep)
	}
	// The getters answer "" for a value of the wrong type, which would move the object or hide a marker.
	metadata, _ := object.Object["metadata"].(map[string]any)
	if _, ok := metadata["namespace"].(string); !ok && metadata["namespace"] != nil {
		return fmt.Errorf("the namespace of %s is not text; quote it", Describe(object))
	}
	for _, field := range []string{"labels", "annotations"} {
		if _, _, err := unstructured.NestedNullCoercingStringMap(metadata, field); err != nil {
			return fmt.Errorf("the %s of %s are not all text; quote numbers and booleans", field, Describe(object))
		}
	}
	return nil
}

func nestsTooDeep(value any, depth int) bool {
	switch v := value.(type) {
	case map[string]any:
		for _, child := range v {
			if depth >= MaxDepth || nestsTooDeep(child, depth+1) {
				return true
			}
		}
	case []any:
		for _, child := range v {
			if depth >= MaxDepth || nestsTooDeep(child, depth+1) {
				return true
			}
		}
	}
	return false
}
