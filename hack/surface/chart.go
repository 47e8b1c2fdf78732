package main

import (
	"cmp"
	"fmt"
	"io/fs"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"

	"lemnos.dev/lemnos/hack/internal/crds"
)

func (s surface) addDefinitions(chart fs.FS) error {
	all, err := crds.Read(chart)
	for _, crd := range all {
		for _, v := range crd.Spec.Versions {
			if !v.Served {
				continue
			}
			kind := crd.Spec.Names.Kind + "/" + v.Name
			s.add("crd", kind, crd.Name, string(crd.Spec.Scope))
			for _, short := range crd.Spec.Names.ShortNames {
				s.add("crd", kind, "short", short)
			}
			for name, field := range v.Schema.OpenAPIV3Schema.Properties {
				s.addField(kind, "."+name, &field)
			}
		}
	}
	return err
}

func (s surface) addField(kind, path string, schema *apiextensionsv1.JSONSchemaProps) {
	s.add("crd", kind, path, cmp.Or(schema.Type, "any"), schema.Format)
	for _, value := range schema.Enum {
		s.add("crd", kind, path, "=", string(value.Raw))
	}
	for name, field := range schema.Properties {
		s.addField(kind, path+"."+name, &field)
	}
	if schema.Items != nil {
		s.addField(kind, path+"[]", schema.Items.Schema)
	}
	if values := schema.AdditionalProperties; values != nil && values.Schema != nil {
		s.addField(kind, path+".*", values.Schema)
	}
}

func (s surface) addValues(chart fs.FS) error {
	var values map[string]any
	text, err := fs.ReadFile(chart, "values.yaml")
	if err == nil {
		err = yaml.Unmarshal(text, &values)
	}
	if err != nil {
		return fmt.Errorf("read the chart's values: %w", err)
	}
	s.addValuesUnder("", values)
	return nil
}

// addValuesUnder takes a value's type from its default.
func (s surface) addValuesUnder(prefix string, values map[string]any) {
	for key, value := range values {
		kind := "any"
		switch value := value.(type) {
		case map[string]any:
			kind = "object"
			s.addValuesUnder(prefix+key+".", value)
		case []any:
			kind = "array"
		case string:
			kind = "string"
		case bool:
			kind = "boolean"
		case float64:
			kind = "number"
		}
		s.add("value", prefix+key, kind)
	}
}
