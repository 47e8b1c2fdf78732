package render

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	documents "github.com/siderolabs/talos/pkg/machinery/config/config"
	talos "github.com/siderolabs/talos/pkg/machinery/config/types/v1alpha1"
	"go.yaml.in/yaml/v4"

	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/version"
	"lemnos.dev/lemnos/internal/yamldoc"
)

var kinds = sync.OnceValue(version.Kinds)

func machineryKnows(kind string) bool {
	since, known := kinds()[kind]
	return known && since.Compare(version.NewestContract()) <= 0
}

// newer is a document of a kind that came after machinery. It passes through
// unchecked: only a node can say whether it is right.
type newer struct{ root *yaml.Node }

func (n *newer) Kind() string              { return yamldoc.Text(n.root, "kind") }
func (n *newer) APIVersion() string        { return yamldoc.Text(n.root, "apiVersion") }
func (n *newer) Name() string              { return yamldoc.Text(n.root, "name") }
func (n *newer) Clone() documents.Document { return &newer{yamldoc.Expand(n.root)} }

// MarshalYAML gives the same bytes however the patch ordered and quoted its keys.
func (n *newer) MarshalYAML() (any, error) {
	body := yamldoc.Expand(n.root)
	for node := range yamldoc.All(body) {
		if node.Style = 0; yamldoc.NeedsQuotes(node.Value) {
			node.Style = yaml.DoubleQuotedStyle
		} else if node.Kind == yaml.MappingNode {
			pairs := slices.SortedStableFunc(slices.Chunk(node.Content, 2), func(a, b []*yaml.Node) int { return strings.Compare(a[0].Value, b[0].Value) })
			node.Content = slices.Concat(pairs...)
		}
	}
	out := header(body)
	for key := range yamldoc.Pairs(out) {
		yamldoc.Remove(body, key.Value)
	}
	out.Content = append(out.Content, body.Content...)
	return out, nil
}

func (p *patch) parseNewer(root *yaml.Node) diag.List {
	key, _ := yamldoc.Lookup(root, "kind")
	id := idOfRoot(root)
	since, listed := kinds()[id.kind]
	meant, misspelt := nearKind(id.kind)
	switch {
	case yamldoc.Text(root, "apiVersion") != talos.Version:
		return p.notTalos(root)
	case !listed && misspelt:
		return p.problem(key.Line, fmt.Sprintf("Did you mean %q?", meant), "unknown document kind %q", id.kind)
	case !strings.HasSuffix(id.kind, "Config"):
		return p.problem(key.Line, "Check its spelling. Every kind of Talos document ends in Config.", "unknown document kind %q", id.kind)
	case slices.Contains(version.UnmanageableKinds(), id.kind):
		return p.problem(key.Line, "Use the v1alpha1 fields that it replaces. Talos still reads them.",
			"a %s would hide versions, secrets or the cluster's identity from Lemnos", id.kind)
	}

	p.edits = append(p.edits, func(d *draft) diag.List { return p.mergeNewer(d, id, root) })
	warning := diag.Warnf("", "Lemnos does not know the document kind %s, and passes it on unchecked", id.kind).
		WithFix("Check its spelling. A Talos that does not know it refuses the whole config.")
	if listed {
		warning = diag.Warnf("", "%s is from Talos %s, and is passed on unchecked", id.kind, since.MinorString()).
			WithFix("Give it only to nodes that run Talos %s or later. They check it when it is applied.", since.MinorString())
	}
	warning.TextLine = key.Line
	return diag.List{warning}
}

// nearKind returns the kind that another is a slip for. The ending that all
// kinds share would make any two seem alike, so it does not count.
func nearKind(kind string) (string, bool) {
	best, least := "", 3
	for _, known := range slices.Sorted(maps.Keys(kinds())) {
		stem := strings.TrimSuffix(known, "Config")
		if d := min(diag.Distance(kind, known), diag.Distance(kind, stem)); d < least && d <= 1+len(stem)/8 {
			best, least = known, d
		}
	}
	return best, best != ""
}

func (p *patch) mergeNewer(d *draft, id documentID, root *yaml.Node) diag.List {
	i := d.find(id)
	switch deletes := yamldoc.Text(root, directive) == "delete"; {
	case deletes && i < 0:
		return p.absent(id)
	case deletes:
		d.all = slices.Delete(d.all, i, i+1)
		return nil
	case i < 0:
		i, d.all = len(d.all), append(d.all, &newer{header(root)})
	}
	doc, _ := d.all[i].(*newer)
	if missing := mergeTrees(doc.root, yamldoc.Expand(root)); missing != nil {
		return p.problem(missing.Line, fixDelete, "the patch deletes something from %s that is not there", id)
	}
	return nil
}

// mergeTrees merges by Talos's general rules: mappings by key, and lists by
// appending. It returns a deletion that found nothing to delete.
func mergeTrees(into, patch *yaml.Node) (missing *yaml.Node) {
	if patch.Kind == yaml.SequenceNode {
		return mergeLists(into, patch)
	}
	for key, value := range yamldoc.Pairs(patch) {
		if yamldoc.Text(value, directive) == "delete" {
			if !yamldoc.Remove(into, key.Value) {
				return key
			}
			continue
		}
		_, old := yamldoc.Lookup(into, key.Value)
		if old == nil {
			old = &yaml.Node{}
			into.Content = append(into.Content, key, old)
		}
		if value.Kind == yaml.ScalarNode {
			*old = *value
			continue
		}
		if old.Kind != value.Kind {
			*old = yaml.Node{Kind: value.Kind}
		}
		if missing := mergeTrees(old, value); missing != nil {
			return missing
		}
	}
	return nil
}

func mergeLists(into, patch *yaml.Node) (missing *yaml.Node) {
	for _, item := range patch.Content {
		if !yamldoc.Remove(item, directive) {
			into.Content = append(into.Content, item)
			continue
		}
		i := slices.IndexFunc(into.Content, func(old *yaml.Node) bool {
			return len(item.Content) > 0 && yamldoc.Text(old, item.Content[0].Value) == item.Content[1].Value
		})
		if i < 0 {
			return item
		}
		into.Content = slices.Delete(into.Content, i, i+1)
	}
	return nil
}
