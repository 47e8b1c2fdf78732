package render

import (
	"cmp"
	"strings"

	"go.yaml.in/yaml/v4"

	"lemnos.dev/lemnos/internal/yamldoc"
)

// lineOf returns the line of the patch that best accounts for a problem: the
// one that sets the dotted path, or else the one with the longest word that the
// message repeats, or else the first.
func (p *patch) lineOf(path, message string) int {
	if len(p.roots) == 0 {
		return 0
	}
	if line := p.lineOfPath(path); line > 0 {
		return line
	}
	const shortestTelling = 3
	line, longest := p.roots[0].Line, shortestTelling-1
	for _, root := range p.roots {
		for n := range yamldoc.All(root) {
			word := n.Value
			if root.Kind == yaml.SequenceNode && strings.HasPrefix(word, "/") {
				word = word[strings.LastIndex(word, "/")+1:]
			}
			// Nearly every message and patch has these, so they tell nothing.
			if word != "machine" && word != "cluster" && len(word) > longest && strings.Contains(message, word) {
				line, longest = n.Line, len(word)
			}
		}
	}
	return line
}

func (p *patch) lineOfPath(path string) int {
	if path == "" {
		return 0
	}
	keys := strings.Split(path, ".")
	line, deepest := 0, 0
	for _, root := range p.roots {
		if l, depth := descend(root, keys); depth > deepest {
			line, deepest = l, depth
		}
		if root.Kind != yaml.SequenceNode {
			continue
		}
		pointer := "/" + strings.Join(keys, "/") + "/"
		for _, op := range root.Content {
			if target := yamldoc.Text(op, "path") + "/"; strings.HasPrefix(pointer, target) || strings.HasPrefix(target, pointer) {
				line = op.Line
			}
		}
	}
	return line
}

// descend follows keys from n, through any lists, and returns the line and the
// depth of the last key that it finds.
func descend(n *yaml.Node, keys []string) (line, depth int) {
	if len(keys) == 0 {
		return 0, 0
	}
	if n.Kind == yaml.SequenceNode {
		for _, item := range n.Content {
			if l, d := descend(item, keys); d > depth {
				line, depth = l, d
			}
		}
		return line, depth
	}
	key, value := yamldoc.Lookup(n, keys[0])
	if key == nil {
		return 0, 0
	}
	line, depth = descend(value, keys[1:])
	return cmp.Or(line, key.Line), depth + 1
}
