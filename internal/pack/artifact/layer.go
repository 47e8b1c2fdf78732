package artifact

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

const separator = "---\n"

func encodeLayer(objects []*unstructured.Unstructured) ([]byte, error) {
	var (
		layer []byte
		p     parser
	)
	for _, object := range objects {
		document, err := encodeObject(object)
		if err == nil {
			// What is written must be readable within the limits.
			_, err = p.layerObject(append([]byte(separator), document...))
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", Describe(object), err)
		}
		if layer = append(append(layer, separator...), document...); len(layer) > MaxLayerSize {
			return nil, errTooLarge
		}
	}
	return layer, nil
}

// encodeObject falls back to JSON, which is YAML too, for the rare object that
// the YAML library would change, such as one with the key "<<".
func encodeObject(object *unstructured.Unstructured) ([]byte, error) {
	want, err := json.Marshal(object.Object)
	if err != nil {
		return nil, err
	}
	if document, err := yaml.JSONToYAML(want); err == nil && means(document, want) {
		return document, nil
	}
	document, err := json.MarshalIndent(object.Object, "", "  ")
	if err != nil || !means(document, want) {
		return nil, errUnwritable
	}
	return append(document, '\n'), nil
}

var errUnwritable = errors.New("it holds a value that YAML cannot carry unchanged, such as a control character")

func means(document, want []byte) bool {
	got, err := yaml.YAMLToJSON(document)
	return err == nil && bytes.Equal(got, want)
}

func decodeLayer(layer []byte) ([]*unstructured.Unstructured, error) {
	var (
		objects []*unstructured.Unstructured
		p       parser
	)
	for document, err := range documents(layer) {
		if len(objects) == MaxObjects {
			return nil, errTooMany
		}
		var object *unstructured.Unstructured
		if err == nil {
			object, err = p.layerObject(document)
		}
		if err != nil {
			return nil, fmt.Errorf("object %d: %w", len(objects)+1, err)
		}
		objects = append(objects, object)
	}
	return objects, nil
}

func (p *parser) layerObject(document []byte) (*unstructured.Unstructured, error) {
	if len(document) > MaxObjectSize {
		return nil, fmt.Errorf("it is larger than the limit of %d MiB for one object", MaxObjectSize>>20)
	}
	object, err := p.object(document)
	if err == nil && object == nil {
		return nil, errors.New("it is empty")
	}
	return object, err
}
