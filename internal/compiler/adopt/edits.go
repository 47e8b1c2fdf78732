package adopt

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"lemnos.dev/lemnos/internal/engine/machineconfig"
	"lemnos.dev/lemnos/internal/yamldoc"
)

// op is what an edit does.
type op int

const (
	setField op = iota
	deleteField
	appendItem
	replaceList
	// forceList sets a list that merging would garble, and takes a JSON 6902 patch.
	forceList
	addDocument
	replaceDocument
	deleteDocument
)

// edit is the smallest part of a patch that can move from one layer to another.
// The edits of a node may apply in any order, except for those of one series.
type edit struct {
	op op
	// path leads into the v1alpha1 document, and is nil for any other.
	path  []string
	value *yaml.Node
	// undoes is set if the edit takes back something that is there.
	undoes bool

	// id is equal for equal edits, and secret is set if the value may be one.
	id     string
	secret bool
}

const (
	interfacesPath = "machine.network.interfaces"
	admissionPath  = "cluster.apiServer.admissionControl"
	labelsPath     = "machine.nodeLabels"
	allDocuments   = "documents"
)

// wholePaths are what a merge patch replaces rather than merges.
var wholePaths = []string{"cluster.network.podSubnets", "cluster.network.serviceSubnets", "cluster.apiServer.auditPolicy"}

func (e *edit) dotted() string { return strings.Join(e.path, ".") }

// series names what the edit adds to the end of, if anything.
func (e *edit) series() string {
	switch e.op { //nolint:exhaustive // The others have no order.
	case appendItem:
		return fmt.Sprintf("%q", e.path)
	case addDocument:
		return allDocuments
	}
	return ""
}

func (e *edit) size() int {
	if e.op == deleteField || e.op == deleteDocument {
		return 1
	}
	return leaves(e.value)
}

// difference returns the edits that turn one config into another.
func difference(from, to tree) []*edit {
	var edits []*edit
	for _, e := range slices.Concat(fieldEdits(nil, from.main, to.main), documentEdits(from.documents, to.documents)) {
		alone := e.value
		if e.path != nil {
			alone = mapping()
			if leaf := reach(alone, yaml.SequenceNode, e.path...); e.op == appendItem {
				leaf.Content = []*yaml.Node{e.value}
			} else {
				*leaf = *e.value
			}
		}
		counts, secret := machineconfig.Inspect(alone)
		if !counts && (e.op == deleteField || !e.undoes) {
			continue
		}
		e.id = fmt.Sprintf("%d %q %s", e.op, e.path, idOf(alone))
		if e.op != deleteField && e.op != deleteDocument {
			e.id, e.secret = e.id+" "+content(e.value), secret
		}
		edits = append(edits, e)
	}
	return edits
}

// content is equal for equal values.
func content(n *yaml.Node) string {
	var text strings.Builder
	for part := range yamldoc.All(n) {
		fmt.Fprintf(&text, "%d %d %q ", part.Kind, len(part.Content), part.Value)
	}
	return text.String()
}

// fieldEdits compares two values at a path. Either is nil if it is absent.
func fieldEdits(path []string, from, to *yaml.Node) []*edit {
	if from != nil && yamldoc.IsNull(from) {
		from = nil
	}
	if to != nil && yamldoc.IsNull(to) {
		to = nil
	}
	if to == nil && strings.Join(path, ".") == labelsPath {
		// Deleting them all would also take those that the spec is given later.
		to = mapping()
	}
	switch {
	case yamldoc.Equal(from, to):
		return nil
	case to == nil:
		return []*edit{{op: deleteField, path: path, value: from, undoes: true}}
	case to.Kind == yaml.ScalarNode, from == nil && len(to.Content) == 0, slices.Contains(wholePaths, strings.Join(path, ".")):
		return []*edit{{op: setField, path: path, value: to, undoes: from != nil}}
	case from == nil:
		from = &yaml.Node{Kind: to.Kind}
	}
	if to.Kind == yaml.SequenceNode {
		return listEdits(path, from.Content, to)
	}

	var edits []*edit
	for key, value := range yamldoc.Pairs(to) {
		edits = append(edits, fieldEdits(append(slices.Clip(path), key.Value), at(from, key.Value), value)...)
	}
	for key, value := range yamldoc.Pairs(from) {
		if at(to, key.Value) == nil {
			edits = append(edits, fieldEdits(append(slices.Clip(path), key.Value), value, nil)...)
		}
	}
	return edits
}

func listEdits(path []string, have []*yaml.Node, to *yaml.Node) []*edit {
	dotted, items := strings.Join(path, "."), to.Content
	if dotted == interfacesPath && repeats(items, "interface", "deviceSelector") || dotted == admissionPath && repeats(items, "name") {
		return []*edit{{op: forceList, path: path, value: to, undoes: len(have) > 0}}
	}

	var edits []*edit
	for i, item := range items {
		switch {
		case i >= len(have):
		case yamldoc.Equal(have[i], item):
			continue
		case dotted == admissionPath:
			item = pluginPatch(have[i], item)
		default:
			item = nil
		}
		if item == nil {
			return []*edit{{op: replaceList, path: path, value: to, undoes: true}}
		}
		edits = append(edits, &edit{op: appendItem, path: path, value: item})
	}
	if len(have) > len(items) {
		return []*edit{{op: replaceList, path: path, value: to, undoes: true}}
	}
	return edits
}

// repeats reports whether two items have the same identity, by which Talos would merge them.
func repeats(items []*yaml.Node, keys ...string) bool {
	for i, item := range items {
		for _, key := range keys {
			same := func(other *yaml.Node) bool { return yamldoc.Equal(at(item, key), at(other, key)) }
			if at(item, key) != nil && slices.ContainsFunc(items[:i], same) {
				return true
			}
		}
	}
	return false
}

// pluginPatch returns an item that turns one admission plugin into another,
// since Talos merges them by name, or nil if that takes more than adding.
func pluginPatch(from, to *yaml.Node) *yaml.Node {
	name := yamldoc.Text(to, "name")
	edits := fieldEdits(nil, from, to)
	if name != yamldoc.Text(from, "name") || slices.ContainsFunc(edits, func(e *edit) bool { return e.op != setField && e.op != appendItem }) {
		return nil
	}
	item := mapping(scalar("name"), scalar(name))
	for _, e := range edits {
		e.writeInto(item)
	}
	return item
}

// documentEdits keeps the documents that are in their place. Patches can only
// add one at the end, so any that is not is deleted and added again.
func documentEdits(from, to []*yaml.Node) []*edit {
	var edits []*edit
	for _, doc := range from {
		if len(to) == 0 || idOf(to[0]) != idOf(doc) {
			edits = append(edits, &edit{op: deleteDocument, value: doc, undoes: true})
			continue
		}
		if !yamldoc.Equal(doc, to[0]) {
			edits = append(edits, &edit{op: replaceDocument, value: to[0], undoes: true})
		}
		to = to[1:]
	}
	for _, doc := range to {
		edits = append(edits, &edit{op: addDocument, value: doc})
	}
	return edits
}

// cost is how much some edits take.
type cost struct{ size, undone, secrets int }

func costOf(edits []*edit) (c cost) {
	for _, e := range edits {
		c.size += e.size()
		if e.undoes {
			c.undone++
		}
		if e.secret {
			c.secrets++
		}
	}
	return c
}

// improves reports whether a setting has taken work from the patches, without
// their having to fight it, and without taking a secret into the cluster file.
func (c cost) improves(before cost) bool {
	return c.size < before.size && c.undone <= before.undone && c.secrets >= before.secrets
}
