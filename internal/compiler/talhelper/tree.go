package talhelper

import (
	"strings"

	"go.yaml.in/yaml/v4"

	"lemnos.dev/lemnos/internal/yamldoc"
)

// The helpers here take nil for an absent node, and pass it on.

// get returns the node at a dotted path.
func get(n *yaml.Node, path string) *yaml.Node {
	for name := range strings.SplitSeq(path, ".") {
		if n == nil {
			return nil
		}
		_, n = yamldoc.Lookup(n, name)
	}
	return n
}

func items(n *yaml.Node) []*yaml.Node {
	if n == nil {
		return nil
	}
	return n.Content
}

func value(n *yaml.Node) string {
	if n == nil {
		return ""
	}
	return n.Value
}

// isSet reports whether n is more than absent, empty, false or zero.
func isSet(n *yaml.Node) bool {
	return n != nil && (len(n.Content) > 0 || n.Value != "" && (n.ShortTag() == "!!str" || n.Value != "false" && n.Value != "0"))
}

func ifSet(n *yaml.Node) *yaml.Node {
	if isSet(n) {
		return n
	}
	return nil
}

func text(s string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: s} }

func boolean(b bool) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!bool", Value: "false"}
	if b {
		n.Value = "true"
	}
	return n
}

// entry is one field of a mapping.
type entry struct {
	key   string
	value *yaml.Node
}

func mapping(entries ...entry) *yaml.Node {
	var content []*yaml.Node
	for _, e := range entries {
		if e.value != nil {
			content = append(content, text(e.key), e.value)
		}
	}
	if content == nil {
		return nil
	}
	return &yaml.Node{Kind: yaml.MappingNode, Content: content}
}

func list(content ...*yaml.Node) *yaml.Node {
	if len(content) == 0 {
		return nil
	}
	return &yaml.Node{Kind: yaml.SequenceNode, Content: content}
}

// each returns the list of what change makes of the items of n.
func each(n *yaml.Node, change func(*yaml.Node) *yaml.Node) *yaml.Node {
	var content []*yaml.Node
	for _, item := range items(n) {
		if item = change(item); item != nil {
			content = append(content, item)
		}
	}
	return list(content...)
}

// nest puts n at a dotted path.
func nest(path string, n *yaml.Node) *yaml.Node {
	name, rest, deeper := strings.Cut(path, ".")
	if deeper {
		n = nest(rest, n)
	}
	return mapping(entry{name, n})
}

// pick returns the entries of n that are set and have one of the given keys.
func pick(n *yaml.Node, keys ...string) []entry {
	var entries []entry
	for _, key := range keys {
		entries = append(entries, entry{key, ifSet(get(n, key))})
	}
	return entries
}

// document returns a Talos config document.
func document(kind string, name *yaml.Node, entries ...entry) *yaml.Node {
	return mapping(append([]entry{{"apiVersion", text("v1alpha1")}, {"kind", text(kind)}, {"name", name}}, entries...)...)
}

// concat joins scalars into one that keeps their markers.
func (im *importer) concat(parts ...*yaml.Node) *yaml.Node {
	var plain, marked strings.Builder
	for _, part := range parts {
		plain.WriteString(value(part))
		marked.WriteString(im.marked(part))
	}
	n := text(plain.String())
	im.markedText[n] = marked.String()
	return n
}
