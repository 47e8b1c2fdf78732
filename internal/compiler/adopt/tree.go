package adopt

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"lemnos.dev/lemnos/internal/yamldoc"
)

// tree is a machine config as YAML.
type tree struct {
	// main is the v1alpha1 document, and documents are the others, in order.
	main      *yaml.Node
	documents []*yaml.Node
}

func parseTree(text []byte) (tree, error) {
	roots, problems := yamldoc.Parse(text)
	if problems != nil {
		return tree{}, problems
	}
	i := slices.IndexFunc(roots, func(root *yaml.Node) bool { return idOf(root) == "" })
	main := roots[i]
	return tree{main, slices.Delete(roots, i, i+1)}, nil
}

// idOf returns Kind or Kind/name, and "" for the v1alpha1 document.
func idOf(root *yaml.Node) string {
	return strings.TrimSuffix(yamldoc.Text(root, "kind")+"/"+yamldoc.Text(root, "name"), "/")
}

// at returns the node that some keys lead to, or nil.
func at(n *yaml.Node, keys ...string) *yaml.Node {
	for _, key := range keys {
		if n == nil {
			break
		}
		_, n = yamldoc.Lookup(n, key)
	}
	return n
}

// remove deletes what a dotted path leads to, if it is there.
func remove(root *yaml.Node, path string) {
	keys := strings.Split(path, ".")
	if parent := at(root, keys[:len(keys)-1]...); parent != nil {
		yamldoc.Remove(parent, keys[len(keys)-1])
	}
}

// reach returns the node that some keys lead to, making it, of a kind, if need be.
func reach(n *yaml.Node, kind yaml.Kind, keys ...string) *yaml.Node {
	for i, key := range keys {
		next := at(n, key)
		if next == nil {
			if next = mapping(); i == len(keys)-1 {
				next.Kind = kind
			}
			n.Content = append(n.Content, scalar(key), next)
		}
		n = next
	}
	return n
}

// scalar returns text, which its tag has the encoder quote if need be.
func scalar(text string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
}

func mapping(content ...*yaml.Node) *yaml.Node {
	return &yaml.Node{Kind: yaml.MappingNode, Content: content}
}

func sequence(items ...*yaml.Node) *yaml.Node {
	return &yaml.Node{Kind: yaml.SequenceNode, Content: items}
}

// leaves counts the values in a node.
func leaves(n *yaml.Node) int {
	count := 0
	for i, child := range n.Content {
		if n.Kind != yaml.MappingNode || i%2 == 1 {
			count += leaves(child)
		}
	}
	return max(count, 1)
}

// marshal writes documents so that they read back as they are.
func marshal(roots ...*yaml.Node) ([]byte, error) {
	text, err := encode(roots)
	if err == nil && !bytes.ContainsAny(text, "|>") {
		return text, nil
	}
	if again, problems := yamldoc.Parse(text); err == nil && problems == nil && slices.EqualFunc(roots, again, yamldoc.Equal) {
		return text, nil
	}
	// The encoder garbles some blocks that begin with white space.
	quoted := make([]*yaml.Node, len(roots))
	for i, root := range roots {
		quoted[i] = yamldoc.Expand(root)
		for n := range yamldoc.All(quoted[i]) {
			if strings.Contains(n.Value, "\n") {
				n.Style = yaml.DoubleQuotedStyle
			}
		}
	}
	return encode(quoted)
}

func encode(roots []*yaml.Node) ([]byte, error) {
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	for _, root := range roots {
		if err := encoder.Encode(root); err != nil {
			return nil, fmt.Errorf("encode a patch: %w", err)
		}
	}
	if err := encoder.Close(); err != nil {
		return nil, fmt.Errorf("encode a patch: %w", err)
	}
	return text.Bytes(), nil
}
