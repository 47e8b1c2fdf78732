package yamldoc

import (
	"iter"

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
