package yamldoc

import (
	"iter"
	"slices"

	"go.yaml.in/yaml/v4"
)

// Resolve returns what n stands for, which is n unless it is an alias.
func Resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// IsNull reports whether n is null or was left blank.
func IsNull(n *yaml.Node) bool { return Resolve(n).ShortTag() == "!!null" }

// Pairs yields the keys and values of a mapping as they were written, and
// nothing for any other node.
func Pairs(n *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		mapping := Resolve(n)
		if mapping.Kind != yaml.MappingNode {
			return
		}
		for i := 0; i+1 < len(mapping.Content); i += 2 {
			if !yield(Resolve(mapping.Content[i]), mapping.Content[i+1]) {
				return
			}
		}
	}
}

// Lookup returns the key and value of a mapping's entry, or two nils.
func Lookup(n *yaml.Node, name string) (key, value *yaml.Node) {
	for k, v := range Pairs(n) {
		if k.Value == name {
			return k, Resolve(v)
		}
	}
	return nil, nil
}

// Text returns the scalar under a key of a mapping, or "".
func Text(n *yaml.Node, name string) string {
	if _, value := Lookup(n, name); value != nil {
		return value.Value
	}
	return ""
}

// All yields n and every node written inside it, without following aliases.
func All(n *yaml.Node) iter.Seq[*yaml.Node] {
	return func(yield func(*yaml.Node) bool) { walk(n, yield) }
}

func walk(n *yaml.Node, yield func(*yaml.Node) bool) bool {
	if !yield(n) {
		return false
	}
	for _, child := range n.Content {
		if !walk(child, yield) {
			return false
		}
	}
	return true
}

// Expand returns a copy of n without aliases, anchors, merge keys or comments.
func Expand(n *yaml.Node) *yaml.Node {
	from := Resolve(n)
	out := &yaml.Node{Kind: from.Kind, Style: from.Style, Tag: from.Tag, Value: from.Value, Line: from.Line, Column: from.Column}
	if from.Kind != yaml.MappingNode {
		for _, item := range from.Content {
			out.Content = append(out.Content, Expand(item))
		}
		return out
	}

	var merged []*yaml.Node
	for key, value := range Pairs(from) {
		switch value := Expand(value); {
		case key.ShortTag() == "!!merge" && value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		case key.ShortTag() == "!!merge" && value.Kind == yaml.MappingNode:
			merged = append(merged, value)
		default:
			out.Content = append(out.Content, Expand(key), value)
		}
	}
	for _, m := range merged {
		for key, value := range Pairs(m) {
			if own, _ := Lookup(out, key.Value); own == nil {
				out.Content = append(out.Content, key, value)
			}
		}
	}
	return out
}

// Remove deletes a mapping's entry, and reports whether it had one.
func Remove(mapping *yaml.Node, name string) bool {
	for i := 0; mapping.Kind == yaml.MappingNode && i < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == name {
			mapping.Content = slices.Delete(mapping.Content, i, i+2)
			return true
		}
	}
	return false
}

// Equal reports whether two nodes have the same content, in any order of keys.
func Equal(a, b *yaml.Node) bool {
	if a == nil || b == nil {
		return a == b
	}
	if a, b = Resolve(a), Resolve(b); a.Kind != b.Kind || a.Value != b.Value || len(a.Content) != len(b.Content) {
		return false
	}
	if a.Kind != yaml.MappingNode {
		return slices.EqualFunc(a.Content, b.Content, Equal)
	}
	for key, value := range Pairs(a) {
		if _, other := Lookup(b, key.Value); !Equal(value, other) {
			return false
		}
	}
	return true
}
