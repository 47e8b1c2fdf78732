package vitistack

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/yamldoc"
)

// field is a place in the source. If it is absent or blank, node is nil and line
// is that of the nearest field around it.
type field struct {
	node *yaml.Node
	name string
	path diag.Path
	line int
}

func (f field) entry(key, value *yaml.Node) field {
	if yamldoc.IsNull(value) {
		value = nil
	}
	return field{value, key.Value, f.path.Child(key.Value), key.Line}
}

// child returns the field at a dotted path below f.
func (f field) child(path string) field {
	for name := range strings.SplitSeq(path, ".") {
		var key, value *yaml.Node
		if f.node != nil {
			key, value = yamldoc.Lookup(f.node, name)
		}
		if key == nil {
			f = field{name: name, path: f.path.Child(name), line: f.line}
		} else {
			f = f.entry(key, value)
		}
	}
	return f
}

// take removes the field at a dotted path, with the mappings that this empties.
func (f field) take(path string) field {
	name, rest, nested := strings.Cut(path, ".")
	taken := f.child(name)
	if nested {
		parent := taken
		if taken = parent.take(rest); taken.node == nil || len(parent.node.Content) > 0 {
			return taken
		}
	}
	if f.node != nil {
		yamldoc.Remove(f.node, name)
	}
	return taken
}

// put sets the field at a dotted path.
func (f field) put(path string, value *yaml.Node) { put(f.node, strings.Split(path, "."), value) }

func put(n *yaml.Node, keys []string, value *yaml.Node) {
	_, inner := yamldoc.Lookup(n, keys[0])
	if len(keys) == 1 || inner == nil || inner.Kind != yaml.MappingNode {
		if inner = value; len(keys) > 1 {
			inner = mapping()
		}
		yamldoc.Remove(n, keys[0])
		n.Content = append(n.Content, scalar(keys[0]), inner)
	}
	if len(keys) > 1 {
		put(inner, keys[1:], value)
	}
}

func mapping() *yaml.Node { return &yaml.Node{Kind: yaml.MappingNode} }

func scalar(text string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
}

func (f field) is(kind yaml.Kind) bool { return f.node != nil && f.node.Kind == kind }

func (f field) entries() []field {
	var out []field
	if f.node != nil {
		for key, value := range yamldoc.Pairs(f.node) {
			out = append(out, f.entry(key, value))
		}
	}
	return out
}

func (f field) items() []field {
	var out []field
	if f.is(yaml.SequenceNode) {
		for i, item := range f.node.Content {
			out = append(out, field{node: item, path: f.path.Index(i), line: item.Line})
		}
	}
	return out
}

// empty reports whether f holds no text at any depth.
func (f field) empty() bool {
	return f.node == nil || f.node.Value == "" &&
		!slices.ContainsFunc(append(f.entries(), f.items()...), func(inner field) bool { return !inner.empty() })
}

// expect reports whether f is there and of a kind, and a mismatch as an error.
func (m *importer) expect(f field, kind yaml.Kind) bool {
	if f.node != nil && !f.is(kind) {
		want := map[yaml.Kind]string{yaml.MappingNode: "a mapping", yaml.SequenceNode: "a list", yaml.ScalarNode: "a single value"}[kind]
		m.report(f, diag.Errorf("", "expected %s", want).WithFix("Check its form and indentation."))
	}
	return f.is(kind)
}

// section returns a mapping inside f, which is empty if the source has none.
func (m *importer) section(f field, name string) field {
	if f = f.child(name); !m.expect(f, yaml.MappingNode) {
		f.node = mapping()
	}
	return f
}

// text returns the characters that were typed, so that 1.10 is not 1.1.
func (m *importer) text(f field) string {
	if m.expect(f, yaml.ScalarNode) {
		return f.node.Value
	}
	return ""
}

func (m *importer) list(f field) []string {
	var out []string
	m.expect(f, yaml.SequenceNode)
	for _, item := range f.items() {
		out = append(out, m.text(item))
	}
	return out
}

func (m *importer) dictionary(f field) map[string]string {
	if !m.expect(f, yaml.MappingNode) || len(f.node.Content) == 0 {
		return nil
	}
	out := map[string]string{}
	for _, entry := range f.entries() {
		out[entry.name] = m.text(entry)
	}
	return out
}

// first chooses among the places that can hold one setting, and records it as
// the origin of a field of the cluster file. It names any that disagree.
func (m *importer) first(to diag.Path, places ...field) field {
	chosen := places[0]
	for _, f := range places[1:] {
		switch {
		case f.empty():
		case chosen.empty():
			chosen = f
		case !yamldoc.Equal(chosen.node, f.node):
			m.leaveOut(f, "it differs from "+string(chosen.path)+", which wins", "Check which of the two is right.")
		}
	}
	m.origins[to] = chosen
	for i, item := range chosen.items() {
		m.origins[to.Index(i)] = item
	}
	return chosen
}
