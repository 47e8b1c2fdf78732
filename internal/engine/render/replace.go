package render

import (
	"slices"

	documents "github.com/siderolabs/talos/pkg/machinery/config/config"
	"go.yaml.in/yaml/v4"

	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/yamldoc"
)

// trail leads into a document. Each step is a key, or the list item to look for.
type trail []*yaml.Node

// identityKeys are what Talos matches the items of a list by, where it merges them.
var identityKeys = []string{"interface", "deviceSelector", "vlanId", "name", "mountPath"}

// takeReplacements removes each `$patch: replace` under n, and returns where they were.
func takeReplacements(n *yaml.Node, at trail) (trails []trail) {
	isMarker := func(item *yaml.Node) bool { return yamldoc.Text(item, directive) == "replace" }
	if n.Kind == yaml.SequenceNode {
		size := len(n.Content)
		n.Content = slices.DeleteFunc(n.Content, func(item *yaml.Node) bool { return isMarker(item) && len(item.Content) == 2 })
		if len(n.Content) < size {
			trails = append(trails, at)
		}
		for _, item := range n.Content {
			trails = append(trails, takeReplacements(item, append(slices.Clip(at), item))...)
		}
		return trails
	}

	if isMarker(n) {
		yamldoc.Remove(n, directive)
		trails = append(trails, at)
	}
	for key, value := range yamldoc.Pairs(n) {
		trails = append(trails, takeReplacements(value, append(slices.Clip(at), key))...)
	}
	return trails
}

// clear empties the places that a patch replaces, before it is merged.
func (p *patch) clear(d *draft, id documentID, trails []trail, line int) diag.List {
	i := d.find(id)
	if i < 0 {
		return nil
	}
	root, err := treeOf(d.all[i])
	if err == nil {
		for _, t := range trails {
			t.cut(root)
		}
		var cleared documents.Document
		if cleared, err = documentOf(root); err == nil {
			d.all[i] = cleared
			return nil
		}
	}
	return p.problem(line, fixInvalid, "the patch does not merge: %s", describe(err))
}

// cut removes what the trail leads to, if it is there.
func (t trail) cut(n *yaml.Node) {
	switch {
	case n == nil:
	case len(t) == 0:
		n.Content = header(n).Content
	case t[0].Kind == yaml.ScalarNode && len(t) == 1:
		yamldoc.Remove(n, t[0].Value)
	case t[0].Kind == yaml.ScalarNode:
		_, value := yamldoc.Lookup(n, t[0].Value)
		t[1:].cut(value)
	case n.Kind == yaml.SequenceNode:
		if i := slices.IndexFunc(n.Content, func(item *yaml.Node) bool { return sameItem(t[0], item) }); i >= 0 && len(t) == 1 {
			n.Content = slices.Delete(n.Content, i, i+1)
		} else if i >= 0 {
			t[1:].cut(n.Content[i])
		}
	}
}

func sameItem(a, b *yaml.Node) bool {
	for _, key := range identityKeys {
		if _, identity := yamldoc.Lookup(a, key); identity != nil {
			_, other := yamldoc.Lookup(b, key)
			return yamldoc.Equal(identity, other)
		}
	}
	return false
}

// header returns a document with only the keys that say which it is.
func header(root *yaml.Node) *yaml.Node {
	out := &yaml.Node{Kind: yaml.MappingNode}
	for _, name := range []string{"apiVersion", "kind", "name"} {
		if key, value := yamldoc.Lookup(root, name); key != nil {
			out.Content = append(out.Content, yamldoc.Expand(key), yamldoc.Expand(value))
		}
	}
	return out
}

func treeOf(doc documents.Document) (*yaml.Node, error) {
	text, err := yamldoc.Marshal(doc)
	if err != nil {
		return nil, err
	}
	roots, problems := yamldoc.Parse(text)
	if problems != nil {
		return nil, problems
	}
	return roots[0], nil
}

// documentOf reads a whole document, of any kind.
func documentOf(root *yaml.Node) (documents.Document, error) {
	if id := idOfRoot(root); id != mainID && !machineryKnows(id.kind) {
		return &newer{root}, nil
	}
	text, err := textOf(root)
	if err != nil {
		return nil, err
	}
	docs, err := loadDocuments(text)
	if err != nil {
		return nil, err
	}
	return docs[0], nil
}
