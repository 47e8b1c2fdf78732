package artifact

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"

	tree "go.yaml.in/yaml/v4"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	stream "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"
)

// maxValues bounds the keys and values of one input, with its aliases expanded.
const maxValues = 2_000_000

var (
	errTooDeep  = fmt.Errorf("nested deeper than the limit of %d levels", MaxDepth)
	errTooLarge = fmt.Errorf("its YAML is larger than the limit of %d MiB", MaxLayerSize>>20)
)

// Parse reads the manifests that a pack is made from, as kubectl would but
// within the limits of a pack. Lists are replaced by their items.
func Parse(data []byte) ([]*unstructured.Unstructured, error) {
	if len(data) > MaxLayerSize {
		return nil, errTooLarge
	}
	var (
		objects []*unstructured.Unstructured
		p       parser
		n       int
	)
	for document, err := range documents(data) {
		n++
		var items []*unstructured.Unstructured
		if err == nil {
			items, err = p.items(document)
		}
		if err != nil {
			return nil, fmt.Errorf("document %d: %w", n, err)
		}
		if objects = append(objects, items...); len(objects) > MaxObjects {
			return nil, errTooMany
		}
	}
	return objects, nil
}

func documents(data []byte) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		// Without its newline, a last line that just fills the reader's buffer would be lost.
		text := io.Reader(bytes.NewReader(data))
		if len(data) > 0 && data[len(data)-1] != '\n' {
			text = io.MultiReader(text, strings.NewReader("\n"))
		}
		reader := stream.NewYAMLReader(bufio.NewReader(text))
		for {
			document, err := reader.Read()
			if errors.Is(err, io.EOF) || !yield(document, err) || err != nil {
				return
			}
		}
	}
}

// parser adds up the size that documents have once their aliases are expanded.
type parser struct{ values, text int }

func (p *parser) items(document []byte) ([]*unstructured.Unstructured, error) {
	object, err := p.object(document)
	if object == nil {
		return nil, err
	}
	items, err := flatten([]*unstructured.Unstructured{object})
	if err != nil {
		return nil, err
	}
	for _, item := range items {
		if err := checkObject(item); err != nil {
			return nil, err
		}
	}
	return items, nil
}

// object returns nil for an empty document.
func (p *parser) object(document []byte) (*unstructured.Unstructured, error) {
	// Kubernetes's own parser gives the values their meaning, but shows no tree to measure first.
	var root tree.Node
	if err := tree.Unmarshal(document, &root); err != nil {
		return nil, err
	}
	if err := p.measure(&root, 0); err != nil {
		return nil, err
	}
	data, err := yaml.YAMLToJSON(document)
	if err != nil {
		return nil, err
	}
	if string(data) == "null" {
		return nil, nil
	}
	object := &unstructured.Unstructured{}
	if err := json.Unmarshal(data, &object.Object); err != nil {
		return nil, errors.New("it is not a mapping with apiVersion, kind and metadata")
	}
	return object, nil
}

func (p *parser) measure(n *tree.Node, depth int) error {
	if n.Alias != nil {
		n = n.Alias
	}
	p.values++
	p.text += len(n.Value)
	switch {
	case depth > MaxDepth:
		return fmt.Errorf("it is %w", errTooDeep)
	case p.values > maxValues || p.text > MaxLayerSize:
		return fmt.Errorf("it expands to more than the limit of %d values or %d MiB", maxValues, MaxLayerSize>>20)
	}
	for _, child := range n.Content {
		if err := p.measure(child, depth+1); err != nil {
			return err
		}
	}
	return nil
}

// isList tells a List from an object whose kind merely ends so, such as an AllowList.
func isList(object *unstructured.Unstructured) bool {
	_, hasItems := object.Object["items"]
	return object.GetKind() == "List" || strings.HasSuffix(object.GetKind(), "List") && hasItems && object.GetName() == ""
}

func flatten(objects []*unstructured.Unstructured) ([]*unstructured.Unstructured, error) {
	var flat []*unstructured.Unstructured
	for _, object := range objects {
		if !isList(object) {
			flat = append(flat, object)
			continue
		}
		items, ok := object.Object["items"].([]any)
		if !ok && object.Object["items"] != nil {
			return nil, errors.New("the items of a List are not a list")
		}
		for i, item := range items {
			content, ok := item.(map[string]any)
			if !ok {
				return nil, fmt.Errorf("item %d of a List is not an object", i+1)
			}
			inner, err := flatten([]*unstructured.Unstructured{{Object: content}})
			if err != nil {
				return nil, err
			}
			flat = append(flat, inner...)
		}
	}
	return flat, nil
}
