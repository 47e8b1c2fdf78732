package talhelper

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"lemnos.dev/lemnos/internal/yamldoc"
)

// particularNames maps the fields in which the links of like machines differ to
// a name for the value.
var particularNames = map[string]string{
	"addresses": "address", "address": "address", "hardwareAddr": "mac", "permanentAddr": "mac", "match": "link",
}

// particular is a scalar in which nodes may differ.
type particular struct {
	*yaml.Node

	name string
}

func particulars(n *yaml.Node, name string) []particular {
	if n.Kind == yaml.ScalarNode && name != "" {
		return []particular{{n, name}}
	}
	var found []particular
	for key, child := range yamldoc.Pairs(n) {
		found = append(found, particulars(child, particularNames[key.Value])...)
	}
	if n.Kind == yaml.SequenceNode {
		for _, child := range n.Content {
			found = append(found, particulars(child, name)...)
		}
	}
	return found
}

// generalize makes a template of a network patch that other nodes have too, but
// for their addresses. It reports whether it did.
func (c *converter) generalize(marked *yaml.Node) bool {
	if !c.uses(particularsForm) {
		return false
	}
	own := particulars(marked, "")
	var written, general []string
	for _, p := range own {
		written = append(written, p.Value)
		if length, ok := strings.CutPrefix(p.Value, c.marked(c.node.address)+"/"); ok {
			p.Value = c.mark(action{code: ".Node.Address"}) + "/" + length
		}
		general = append(general, p.Value)
		// A node's values are plain text, so one with a variable is part of the shape.
		if !marker.MatchString(p.Value) {
			p.Value = "?"
		}
	}
	shape := encode(marked)
	if c.counting {
		c.shapes[shape] = append(c.shapes[shape], general)
	}

	peers := c.shapes[shape]
	if c.counting || len(peers) < 2 {
		general = written
	}
	for i, p := range own {
		p.Value = general[i]
		if c.counting || !slices.ContainsFunc(peers, func(other []string) bool { return other[i] != peers[0][i] }) {
			continue
		}
		if c.values == nil {
			c.values = map[string]string{}
		}
		name := strings.ReplaceAll(numbered(p.name, func(name string) bool {
			_, taken := c.values[strings.ReplaceAll(name, "-", "")]
			return taken
		}), "-", "")
		c.values[name], p.Value = p.Value, c.mark(action{code: ".Values." + name})
	}
	return len(peers) > 1
}
