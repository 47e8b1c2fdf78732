package env

import (
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"lemnos.dev/lemnos/charts"
)

// Definition returns one of the chart's CRDs, named as GROUP_PLURAL, for a managed cluster that is to have the kind too.
func Definition(name string) (*unstructured.Unstructured, error) {
	definition := &unstructured.Unstructured{}
	text, err := charts.FS.ReadFile("lemnos/crds/" + name + ".yaml")
	if err == nil {
		err = yaml.Unmarshal(text, definition)
	}
	if err != nil {
		return nil, fmt.Errorf("read the definition %s: %w", name, err)
	}
	return definition, nil
}
