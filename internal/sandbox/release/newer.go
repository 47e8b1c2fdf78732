package release

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
)

// Split is a config taken apart into what the sandbox's loader knows, and what
// only a later release does.
type Split struct {
	// Known is the text for the loader. Lists of arguments are joined by commas.
	Known []byte
	// Documents are those of the later kinds.
	Documents []*yaml.Node

	fields []cutField
	// whole holds every document as it was given.
	whole []map[string]any
}

// cutField is a value that was taken out of a document of a known kind.
type cutField struct {
	kind, name string
	// path holds keys, and indexes into lists.
	path  []string
	value *yaml.Node
}

// Split takes out of text what the release has and the loader lacks. It returns
// nil if there is no such thing, or if text is not YAML.
func (r Release) Split(text []byte) (*Split, error) {
	s := &Split{}
	var known []*yaml.Node
	for _, document := range parseDocuments(text) {
		var whole map[string]any
		if err := document.Decode(&whole); err != nil {
			return nil, err
		}
		s.whole = append(s.whole, whole)
		if r.carries(document) {
			s.Documents = append(s.Documents, document)
			continue
		}
		known = append(known, document)
		for _, a := range beyondLoader {
			if a.since.includes(r) {
				s.cut(document, a)
			}
		}
	}
	if len(s.Documents)+len(s.fields) == 0 {
		return nil, nil
	}
	// The loader will not see a still later field inside one that was cut.
	for _, a := range beyondLoader {
		for _, document := range s.whole {
			if err := a.refuse(document); err != nil && !a.since.includes(r) {
				return nil, err
			}
		}
	}
	var err error
	s.Known, err = encodeDocuments(known)
	return s, err
}

func (r Release) carries(document *yaml.Node) bool {
	return Scalar(document, "apiVersion") == "v1alpha1" && slices.ContainsFunc(beyondLoader, func(a addition) bool {
		return a.since.includes(r) && slices.Contains(a.kinds, Scalar(document, "kind"))
	})
}

func (s *Split) cut(document *yaml.Node, a addition) {
	kind, name := Scalar(document, "kind"), Scalar(document, "name")
	for _, pattern := range a.fields[kind] {
		visit(document, strings.Split(pattern, "."), nil, func(parent *yaml.Node, i int, path []string) {
			s.fields = append(s.fields, cutField{kind, name, path, parent.Content[i+1]})
			parent.Content = slices.Delete(parent.Content, i, i+2)
		})
	}
	if kind != legacy {
		return
	}
	for _, pattern := range a.lists {
		visit(document, strings.Split(pattern, "."), nil, func(parent *yaml.Node, i int, path []string) {
			var items []string
			if list := parent.Content[i+1]; list.Kind == yaml.SequenceNode && list.Decode(&items) == nil {
				s.fields = append(s.fields, cutField{kind, name, path, list})
				parent.Content[i+1] = stringNode(strings.Join(items, ","))
			}
		})
	}
}

// Rejoin puts what was taken out back into the loader's encoding of the rest.
func (s *Split) Rejoin(known []byte) ([]byte, error) {
	documents := parseDocuments(known)
	for _, document := range documents {
		for _, field := range s.fields {
			if Scalar(document, "kind") == field.kind && Scalar(document, "name") == field.name {
				graft(document, field.path, field.value)
			}
		}
	}
	return encodeDocuments(append(documents, s.Documents...))
}

// Scalar returns the text under one of a document's keys, or nothing.
func Scalar(document *yaml.Node, key string) (value string) {
	visit(document, []string{key}, nil, func(parent *yaml.Node, i int, _ []string) { value = parent.Content[i+1].Value })
	return value
}

// visit calls found with the place of each key that pattern leads to. It may delete that key.
func visit(node *yaml.Node, pattern, path []string, found func(parent *yaml.Node, i int, path []string)) {
	if node.Kind == yaml.SequenceNode {
		for i, item := range node.Content {
			visit(item, pattern, append(slices.Clip(path), strconv.Itoa(i)), found)
		}
		return
	}
	for i := len(node.Content) - 2; i >= 0; i -= 2 {
		key := node.Content[i].Value
		switch {
		case pattern[0] != key && pattern[0] != "*":
		case len(pattern) == 1:
			found(node, i, append(slices.Clip(path), key))
		default:
			visit(node.Content[i+1], pattern[1:], append(slices.Clip(path), key), found)
		}
	}
}

// graft sets the value at path, and makes the maps that are missing on the way.
func graft(node *yaml.Node, path []string, value *yaml.Node) {
	for _, step := range path {
		var next *yaml.Node
		if i, err := strconv.Atoi(step); err == nil && node.Kind == yaml.SequenceNode && i < len(node.Content) {
			next = node.Content[i]
		} else {
			visit(node, []string{step}, nil, func(parent *yaml.Node, i int, _ []string) { next = parent.Content[i+1] })
		}
		if next == nil {
			next = &yaml.Node{Kind: yaml.MappingNode}
			node.Content, node.Style = append(node.Content, stringNode(step), next), 0
		}
		node = next
	}
	*node = *value
}

func stringNode(text string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
}

// parseDocuments returns the documents that are not empty, or none unless all are maps.
func parseDocuments(text []byte) (documents []*yaml.Node) {
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return documents
		} else if err != nil {
			return nil
		}
		for _, root := range document.Content {
			if root.Kind == yaml.MappingNode {
				documents = append(documents, root)
			} else if root.Tag != "!!null" {
				return nil
			}
		}
	}
}

func encodeDocuments(documents []*yaml.Node) ([]byte, error) {
	var texts [][]byte
	for _, document := range documents {
		text, err := yaml.Marshal(document)
		if err != nil {
			return nil, err
		}
		texts = append(texts, text)
	}
	return bytes.Join(texts, []byte("---\n")), nil
}
