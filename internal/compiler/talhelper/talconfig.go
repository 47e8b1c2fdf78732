package talhelper

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/yamldoc"
)

// readConfig parses talconfig.yaml into im.root and im.config.
func (im *importer) readConfig() {
	f := im.read(im.File, position{file: im.File})
	if f == nil {
		return
	}
	if f.encrypted {
		im.Add(f.start().errorf("the file is encrypted as a whole, so every value in it would be written in plain text").
			WithFix("Move its secrets to talenv.sops.yaml, and import the decrypted file."))
		return
	}
	plain, marked, ok := im.substitute(f.text, f.start())
	if !ok {
		return
	}
	im.count(marked)

	var trees []*yaml.Node
	for i, source := range []string{f.text, plain, marked} {
		roots, problems := yamldoc.Parse([]byte(source))
		switch {
		case problems != nil:
			im.Add(f.start().errorf("no longer YAML once its variables are filled in").WithFix("Check the values for quotes, colons and line breaks."))
			return
		case len(roots) == 0 || roots[0].Kind != yaml.MappingNode || get(roots[0], "nodes") == nil:
			im.Add(f.start().errorf("not a talhelper config: it lists no nodes").WithFix("Name the project's talconfig.yaml."))
			return
		case len(roots) > 1 && i == 0:
			im.Add(f.start().down(roots[1].Line).warnf("talhelper reads only the first document, and so does the import"))
		}
		trees = append(trees, yamldoc.Expand(roots[0]))
	}
	im.root = trees[1]
	im.align(im.root, trees[0], trees[2], 0)
	if im.conform(im.root, reflect.TypeFor[talconfig](), ""); im.HasErrors() {
		return
	}
	if err := im.root.Decode(&im.config); err != nil {
		im.Add(f.start().errorf("cannot read it: %s", im.describe(err)))
	}
}

// align gives a tree with its variables filled in the lines of the tree as it
// was written, and the text of the one with markers.
func (im *importer) align(n, written, marked *yaml.Node, line int) {
	if written != nil {
		line = written.Line
	}
	n.Line = line
	if marked.Kind != n.Kind || len(marked.Content) != len(n.Content) {
		im.Add(im.at(n).errorf("%s holds YAML and not one value, so it cannot stay secret", im.shown(marked.Value)).
			WithFix("Use one variable for each value, or move this part to an encrypted patch."))
		return
	}
	if marked.Value != n.Value {
		im.markedText[n] = marked.Value
	}
	for i, child := range n.Content {
		var own *yaml.Node
		if len(items(written)) == len(n.Content) {
			own = written.Content[i]
		}
		im.align(child, own, marked.Content[i], line)
	}
}

// at returns where a node of talconfig.yaml was written.
func (im *importer) at(n *yaml.Node) position {
	if n == nil {
		return position{file: im.File}
	}
	return position{file: im.File, line: n.Line, field: im.paths[n]}
}

// conform checks n against a type, and leaves in it what talhelper would read.
func (im *importer) conform(n *yaml.Node, t reflect.Type, path diag.Path) {
	im.paths[n] = path
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	_, fromYAML := reflect.PointerTo(t).MethodByName("UnmarshalYAML")
	_, fromText := reflect.PointerTo(t).MethodByName("UnmarshalText")
	switch kind := t.Kind(); {
	case fromYAML || fromText || !slices.Contains([]reflect.Kind{reflect.Struct, reflect.Map, reflect.Slice}, kind):
		im.conformScalar(n, t, fromYAML || fromText)
	case kind == reflect.Slice && n.Kind == yaml.SequenceNode:
		n.Content = slices.DeleteFunc(n.Content, yamldoc.IsNull)
		for i, item := range n.Content {
			im.conform(item, t.Elem(), path.Index(i))
		}
	case kind == reflect.Slice:
		im.Add(im.at(n).errorf("expected a list").WithFix(`Start each item with "- ".`))
	case n.Kind != yaml.MappingNode:
		im.Add(im.at(n).errorf("expected a mapping").WithFix(`Write its fields as "name: value".`))
	default:
		im.conformMapping(n, t, path)
	}
}

func (im *importer) conformScalar(n *yaml.Node, t reflect.Type, custom bool) {
	if yamldoc.IsNull(n) {
		n.Value, n.Tag = "", "!!str"
	}
	decoded := reflect.New(t)
	if err := safely(func() error { return n.Decode(decoded.Interface()) }); err != nil {
		// The decoder's message quotes the value.
		im.Add(im.at(n).errorf("not a valid %s", strings.ToLower(t.Name())).WithFix("Correct the value. talhelper refuses it too."))
		return
	}
	switch {
	case custom:
	case t.Kind() == reflect.Bool:
		n.Value, n.Tag = fmt.Sprint(decoded.Elem()), "!!bool"
	case t.Kind() == reflect.String && n.ShortTag() != "!!str":
		// talhelper decodes the file and writes it out again before it reads it,
		// which makes 1.1 of an unquoted 1.10.
		var untyped any
		var again yaml.Node
		if n.Decode(&untyped) == nil && again.Encode(untyped) == nil {
			n.Value = again.Value
		}
		n.Tag = "!!str"
	}
}

// retired maps the fields that only talhelper 1 read to their successors.
var retired = map[string]string{"inlinePatch": "patches", "configPatches": "patches", "extensions": "a patch of machine.install.extensions"}

func (im *importer) conformMapping(n *yaml.Node, t reflect.Type, path diag.Path) {
	var kept []*yaml.Node
	fields, seen := fieldTypes(t), map[string]bool{}
	for key, child := range yamldoc.Pairs(n) {
		name := im.shown(im.marked(key))
		im.paths[key] = path.Child(name)
		field, known := fields[key.Value]
		switch {
		case seen[key.Value]:
			im.Add(im.at(key).errorf("set twice").WithFix("Remove one of the two."))
		case t.Kind() == reflect.Map:
			im.conform(child, t.Elem(), path.Key(name))
			kept = append(kept, key, child)
		case !known && retired[key.Value] != "":
			im.Add(im.at(key).warnf("not carried over: talhelper 1 put this in the config, and later releases ignore it").
				WithFix("If the nodes have it, move it to %s and import again.", retired[key.Value]))
		case !known:
			d := im.at(key).warnf("talhelper ignores this field, and so does the import")
			if near, ok := diag.Closest(name, slices.Sorted(maps.Keys(fields))); ok {
				d = d.WithFix("If you meant %q, add that setting to the cluster file afterwards.", near)
			}
			im.Add(d)
		case !yamldoc.IsNull(child):
			im.conform(child, field, path.Child(name))
			kept = append(kept, key, child)
		}
		seen[key.Value] = true
	}
	n.Content = kept
}

// fieldTypes returns the fields of a struct by their names in YAML.
func fieldTypes(t reflect.Type) map[string]reflect.Type {
	fields := map[string]reflect.Type{}
	if t.Kind() != reflect.Struct {
		return fields
	}
	for f := range t.Fields() {
		name, options, _ := strings.Cut(f.Tag.Get("yaml"), ",")
		if options == "inline" {
			maps.Copy(fields, fieldTypes(f.Type))
		} else if name != "" && name != "-" {
			fields[name] = f.Type
		}
	}
	return fields
}
