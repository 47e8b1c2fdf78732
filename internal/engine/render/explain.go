package render

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/siderolabs/talos/pkg/machinery/config/configloader"
	talos "github.com/siderolabs/talos/pkg/machinery/config/types/v1alpha1"
	"go.yaml.in/yaml/v4"

	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/yamldoc"
)

const fixReference = "Compare it with Talos's configuration reference."

var (
	documentLine = regexp.MustCompile(`\(line (\d+)\)`)
	deletion     = regexp.MustCompile(`path '([^']*)'`)
	wrongType    = regexp.MustCompile("(?s)cannot unmarshal !!(\\w+)(?: `.*`)? into (\\S+)")
)

// explain turns machinery's refusal to load a patch into problems that have a
// line and a fix. Machinery's own message quotes values, and stops at the first
// bad document.
func (p *patch) explain(err error) diag.List {
	var problems diag.List
	for _, root := range p.roots {
		if t, ok := documentType(root); ok {
			problems.Add(p.unknownKeys(root, t, nil)...)
		} else {
			problems.Add(p.unknownKind(root)...)
		}
	}
	if mismatches, ok := errors.AsType[*yaml.TypeError](err); ok {
		for _, e := range mismatches.Errors {
			problems.Add(p.problem(e.Line, fixReference, "%s", describe(e.Err))...)
		}
	}
	if problems != nil {
		return problems
	}

	line := 0
	if m := documentLine.FindStringSubmatch(err.Error()); m != nil {
		line, _ = strconv.Atoi(m[1])
	}
	return p.problem(line, fixReference, "Talos cannot read the patch: %s", describe(err))
}

// explainResult says why the config no longer loads after a JSON operation.
func (p *patch) explainResult(op *yaml.Node, result []byte, err error) diag.List {
	var problems diag.List
	roots, _ := yamldoc.Parse(result)
	for _, root := range roots {
		problems.Add(p.unknownKeys(root, reflect.TypeFor[talos.Config](), nil)...)
	}
	if mismatches, ok := errors.AsType[*yaml.TypeError](err); ok && problems == nil {
		problems = p.problem(0, fixReference, "%s", describe(mismatches.Errors[0].Err))
	}
	if problems == nil {
		problems = p.problem(0, fixReference, "Talos cannot read the config after this operation")
	}
	for i := range problems {
		problems[i].TextLine = op.Line
	}
	return problems
}

// documentType returns the Go type that machinery decodes a document into. Its
// registry is private, so this loads an empty document of the same kind.
func documentType(root *yaml.Node) (reflect.Type, bool) {
	kind := yamldoc.Text(root, "kind")
	if kind == "" {
		return reflect.TypeFor[talos.Config](), true
	}
	empty, err := configloader.NewFromBytes(fmt.Appendf(nil, "{apiVersion: %q, kind: %q}", yamldoc.Text(root, "apiVersion"), kind))
	if err != nil {
		return nil, false
	}
	return reflect.TypeOf(empty.Documents()[0]), true
}

func (p *patch) unknownKind(root *yaml.Node) diag.List {
	key, kind := yamldoc.Lookup(root, "kind")
	if yamldoc.Text(root, "apiVersion") != talos.Version {
		return p.problem(key.Line, "Set apiVersion: v1alpha1. A Kubernetes manifest goes in cluster.inlineManifests.",
			"document %q is not a Talos document", kind.Value)
	}
	return p.problem(key.Line, "Check its spelling. Lemnos knows the document kinds of Talos 1.12.", "unknown document kind %q", kind.Value)
}

// unknownKeys reports each key under n that type t has no field for.
func (p *patch) unknownKeys(n *yaml.Node, t reflect.Type, path []string) diag.List {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	var problems diag.List
	switch n = yamldoc.Resolve(n); {
	case t.Kind() == reflect.Slice && n.Kind == yaml.SequenceNode:
		for _, item := range n.Content {
			problems.Add(p.unknownKeys(item, t.Elem(), path)...)
		}
	case t.Kind() == reflect.Map:
		for key, value := range yamldoc.Pairs(n) {
			problems.Add(p.unknownKeys(value, t.Elem(), appendKey(path, key.Value))...)
		}
	case t.Kind() == reflect.Struct && n.Kind == yaml.MappingNode:
		fields, open := yamlFields(t)
		for key, value := range yamldoc.Pairs(n) {
			at := appendKey(path, key.Value)
			if field, ok := fields[key.Value]; ok {
				problems.Add(p.unknownKeys(value, field, at)...)
			} else if !open && key.Value != "$patch" {
				fix := fixReference
				if near, ok := diag.Closest(key.Value, slices.Sorted(maps.Keys(fields))); ok {
					fix = fmt.Sprintf("Did you mean %q?", near)
				}
				problems.Add(p.problem(key.Line, fix, "Talos has no field %s", strings.Join(at, "."))...)
			}
		}
	}
	return problems
}

// yamlFields returns the type under each key of a struct, and whether the
// struct takes any other key too.
func yamlFields(t reflect.Type) (fields map[string]reflect.Type, open bool) {
	fields = map[string]reflect.Type{}
	for _, f := range reflect.VisibleFields(t) {
		switch key := yamlKey(f); {
		case key != "":
			fields[key] = f.Type
		case f.Tag.Get("yaml") == "":
			fields[strings.ToLower(f.Name)] = f.Type
		case f.Type.Kind() == reflect.Map:
			open = true
		}
	}
	return fields, open
}

func deletedPath(err error) string {
	if m := deletion.FindStringSubmatch(err.Error()); m != nil {
		return m[1]
	}
	return "a field"
}

// describe returns a machinery error as one line, without the two places where
// machinery quotes config wholesale: unknown keys, and values of the wrong type.
func describe(err error) string {
	message, _, _ := strings.Cut(err.Error(), " during decoding:")
	if m := wrongType.FindStringSubmatch(message); m != nil {
		got := map[string]string{"seq": "a list", "map": "a mapping"}[m[1]]
		return fmt.Sprintf("%s is not valid here, where Talos expects %s", cmp.Or(got, "this value"), shape(m[2]))
	}
	return oneLine(message)
}

// shape says in words what a Go type of machinery's looks like in YAML.
func shape(goType string) string {
	switch {
	case strings.HasPrefix(goType, "[]"), strings.HasSuffix(goType, "List"):
		return "a list"
	case strings.HasPrefix(goType, "map["):
		return "a mapping"
	case strings.HasPrefix(goType, "int"), strings.HasPrefix(goType, "uint"):
		return "a number"
	case goType == "bool":
		return "true or false"
	case goType == "string":
		return "text"
	}
	return "a " + goType[strings.LastIndex(goType, ".")+1:]
}

func oneLine(s string) string { return strings.Join(strings.Fields(s), " ") }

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
