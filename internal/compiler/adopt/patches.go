package adopt

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"lemnos.dev/lemnos/internal/yamldoc"
)

const directive = "$patch"

// patchText is one patch.
type patchText struct {
	text   string
	secret bool
}

// patchesOf writes edits as few patches as keep the secret ones apart and each
// series in its order.
func patchesOf(edits []*edit) ([]patchText, error) {
	// Even slots are plain, and odd ones secret.
	var (
		slots  [][]*edit
		forced [2][]*edit
	)
	last := map[string]int{}
	for _, e := range edits {
		slot := last[e.series()]
		if (slot%2 == 1) != e.secret {
			slot++
		}
		if e.op == forceList {
			forced[slot] = append(forced[slot], e)
			continue
		}
		if e.series() != "" {
			last[e.series()] = slot
		}
		for len(slots) <= slot {
			slots = append(slots, nil)
		}
		slots[slot] = append(slots[slot], e)
	}

	var patches []patchText
	for _, slot := range append(forced[:], slots...) {
		if len(slot) == 0 {
			continue
		}
		text, err := marshal(documentsOf(slot)...)
		if err != nil {
			return nil, err
		}
		patches = append(patches, patchText{string(text), slot[0].secret})
	}
	return patches, nil
}

func documentsOf(edits []*edit) []*yaml.Node {
	main := mapping()
	var docs []*yaml.Node
	for _, e := range edits {
		switch e.op {
		case setField, deleteField, appendItem, replaceList:
			e.writeInto(main)
		case forceList:
			main.Kind = yaml.SequenceNode
			pointer := scalar("/" + strings.Join(e.path, "/"))
			main.Content = append(main.Content, mapping(scalar("op"), scalar("add"), scalar("path"), pointer, scalar("value"), e.value))
		case addDocument:
			docs = append(docs, e.value)
		case replaceDocument:
			docs = append(docs, mapping(slices.Concat(e.value.Content, marker("replace").Content)...))
		case deleteDocument:
			doc := mapping()
			for _, name := range []string{"apiVersion", "kind", "name"} {
				if key, value := yamldoc.Lookup(e.value, name); key != nil {
					doc.Content = append(doc.Content, key, value)
				}
			}
			docs = append(docs, mapping(append(doc.Content, marker("delete").Content...)...))
		}
	}
	if len(main.Content) == 0 {
		return docs
	}
	return slices.Insert(docs, 0, main)
}

// writeInto adds an edit of a field to a strategic merge patch.
func (e *edit) writeInto(root *yaml.Node) {
	leaf := reach(root, yaml.SequenceNode, e.path...)
	switch e.op {
	case appendItem:
		leaf.Content = append(leaf.Content, e.value)
	case replaceList:
		*leaf = *sequence(append([]*yaml.Node{marker("replace")}, e.value.Content...)...)
	case deleteField:
		*leaf = *marker("delete")
	default:
		*leaf = *e.value
	}
}

func marker(verb string) *yaml.Node { return mapping(scalar(directive), scalar(verb)) }
