package render

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/siderolabs/talos/pkg/machinery/config/configloader"
	talos "github.com/siderolabs/talos/pkg/machinery/config/types/v1alpha1"
	"go.yaml.in/yaml/v4"

	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/yamldoc"
)

const fixReference = "Compare it with Talos's configuration reference."

var (
	documentLine = regexp.MustCompile(` \(line \d+\)`)
	deletion     = regexp.MustCompile(`path '([^']*)'`)
	wrongType    = regexp.MustCompile("(?s)cannot unmarshal !!(\\w+)(?: `.*`)? into (\\S+)")
)

// explain turns machinery's refusal to load a document, which it was given as
// text, into problems that have a line and a fix. Its own message quotes values.
func (p *patch) explain(root *yaml.Node, text []byte, err error) diag.List {
	t, ok := documentType(root)
	if !ok {
		return p.notTalos(root)
	}
	problems := p.unknownKeys(root, t, nil)
	if p.standIns {
		p.unread = true
		return problems
	}
	if mismatches, ok := errors.AsType[*yaml.TypeError](err); ok {
		for _, e := range mismatches.Errors {
			problems.Add(p.problem(writtenLine(root, text, e.Line), fixReference, "%s", describe(e.Err))...)
		}
	}
	if problems != nil {
		return problems
	}
	return p.problem(root.Line, fixReference, "Talos cannot read the patch: %s", documentLine.ReplaceAllString(describe(err), ""))
}

// writtenLine returns the line of root that became a line of its text.
func writtenLine(root *yaml.Node, text []byte, line int) int {
	written := slices.Collect(yamldoc.All(root))
	roots, _ := yamldoc.Parse(text)
	for _, again := range roots {
		if i := slices.IndexFunc(slices.Collect(yamldoc.All(again)), func(n *yaml.Node) bool { return n.Line >= line }); i >= 0 && i < len(written) {
			return written[i].Line
		}
	}
	return root.Line
}

// explainResult says why the config no longer loads after a JSON operation.
func (p *patch) explainResult(op *yaml.Node, result []byte, err error) diag.List {
	var problems diag.List
	roots, _ := yamldoc.Parse(result)
	for _, root := range roots {
		if t, ok := documentType(root); ok {
			problems.Add(p.unknownKeys(root, t, nil)...)
		}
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

func (p *patch) notTalos(root *yaml.Node) diag.List {
	key, kind := yamldoc.Lookup(root, "kind")
	return p.problem(key.Line, "Set apiVersion: v1alpha1. A Kubernetes manifest goes in cluster.inlineManifests.",
		"document %q is not a Talos document", kind.Value)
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
