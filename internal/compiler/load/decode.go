package load

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
	"k8s.io/apimachinery/pkg/util/intstr"

	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/yamldoc"
)

// decoder fills an API type from YAML by its JSON tags.
//
// A stock decoder stops at the first problem, forgets lines, and turns the
// version 1.10 into the number 1.1. This one carries on, records where each
// field was, and gives a text field the characters that were typed.
type decoder struct {
	*source
	// file is that of the document, which a profile need not share with the cluster.
	file     string
	problems diag.List
	schemas  map[reflect.Type]*schema
	// spec is where a misplaced field is looked for. By default it is a TalosCluster's.
	spec reflect.Type
}

func newDecoder(file string) *decoder {
	return &decoder{
		source: &source{
			file:       file,
			fields:     map[diag.Path]position{},
			patchFiles: map[diag.Path]*patchFile{},
			reported:   map[diag.Path]bool{},
		},
		file: file, schemas: map[reflect.Type]*schema{},
	}
}

func decode(file string, root *yaml.Node) (*source, diag.List) {
	d := newDecoder(file)
	d.value("", root.Line, root, reflect.ValueOf(&d.cluster).Elem())
	return d.source, d.problems
}

func (d *decoder) value(field diag.Path, line int, n *yaml.Node, out reflect.Value) {
	n = yamldoc.Resolve(n)
	d.fields[field] = position{d.file, line, n}
	if either, ok := reflect.TypeAssert[*intstr.IntOrString](out.Addr()); ok {
		if n.Kind != yaml.ScalarNode {
			d.mismatch(field, n, "a number or a percentage", `Write one such as 2 or "25%".`)
		}
		*either = intstr.Parse(n.Value)
		return
	}
	if raw, ok := reflect.TypeAssert[*yaml.Node](out.Addr()); ok {
		*raw = *yamldoc.Expand(n)
		return
	}
	// Other types that decode themselves are the timestamps and field sets that an
	// API server adds to metadata, which mean nothing in a file.
	if _, custom := reflect.TypeAssert[json.Unmarshaler](out.Addr()); custom || yamldoc.IsNull(n) {
		return
	}

	switch out.Kind() {
	case reflect.Pointer:
		out.Set(reflect.New(out.Type().Elem()))
		d.value(field, line, n, out.Elem())
	case reflect.Struct:
		d.object(field, n, out)
	case reflect.Map:
		d.dictionary(field, n, out)
	case reflect.Slice:
		d.list(field, n, out)
	case reflect.String:
		if n.Kind != yaml.ScalarNode {
			d.mismatch(field, n, "text", textFix(field))
		}
		out.SetString(n.Value)
	case reflect.Bool:
		d.scalar(field, n, out, "true or false")
	default:
		d.scalar(field, n, out, "a whole number")
	}
}

func textFix(field diag.Path) string {
	if strings.HasSuffix(string(field), ".inline") {
		return `Write "inline: |" and indent the patch below it.`
	}
	return "Write a single value, in quotes if it has brackets, braces or a colon and a space."
}

// scalar reads a boolean or a number, quoted or not.
func (d *decoder) scalar(field diag.Path, n *yaml.Node, out reflect.Value, want string) {
	plain := yaml.Node{Kind: yaml.ScalarNode, Value: n.Value}
	if n.Kind != yaml.ScalarNode || yamldoc.IsNull(&plain) || plain.ShortTag() == "!!float" || plain.Decode(out.Addr().Interface()) != nil {
		d.mismatch(field, n, want, "Write "+want+".")
	}
}

func (d *decoder) mismatch(field diag.Path, n *yaml.Node, want, fix string) {
	message := "expected " + want
	switch n.Kind {
	case yaml.MappingNode:
		message += ", found a mapping"
	case yaml.SequenceNode:
		message += ", found a list"
	default:
	}
	d.reported[field] = true
	d.problems.Add(diag.Errorf(field, "%s", message).WithFix("%s", fix).At(d.file, d.fields[field].line))
}

func (d *decoder) list(field diag.Path, n *yaml.Node, out reflect.Value) {
	if n.Kind != yaml.SequenceNode {
		d.mismatch(field, n, "a list", `Start each item with "- ", or write [a, b].`)
		return
	}
	out.Set(reflect.MakeSlice(out.Type(), len(n.Content), len(n.Content)))
	for i, item := range n.Content {
		d.value(field.Index(i), item.Line, item, out.Index(i))
		if yamldoc.IsNull(item) {
			d.mismatch(field.Index(i), item, "a list item", "Fill it in, or remove it.")
		}
	}
}

func (d *decoder) dictionary(field diag.Path, n *yaml.Node, out reflect.Value) {
	if n.Kind != yaml.MappingNode {
		d.mismatch(field, n, "a mapping", `Write each entry as "key: value".`)
		return
	}
	out.Set(reflect.MakeMap(out.Type()))
	for _, e := range d.entries(n, field.Key) {
		value := reflect.New(out.Type().Elem()).Elem()
		d.value(field.Key(e.name), e.line, e.value, value)
		out.SetMapIndex(reflect.ValueOf(e.name), value)
	}
}

func (d *decoder) object(field diag.Path, n *yaml.Node, out reflect.Value) {
	s := d.schema(out.Type())
	if n.Kind != yaml.MappingNode {
		d.mismatch(field, n, "a mapping", fmt.Sprintf(`Write its fields as "key: value". They include %s.`, strings.Join(s.names[:min(3, len(s.names))], ", ")))
		return
	}
	entries := d.entries(n, field.Child)
	for _, e := range entries {
		name := e.name
		if s.index[name] == nil {
			// A misspelt field is read as the one that was meant, so that it is
			// checked too and is not reported a second time as missing.
			name = d.unknownField(field, e, s)
			if name == "" || slices.ContainsFunc(entries, func(e entry) bool { return e.name == name }) {
				continue
			}
		}
		d.value(field.Child(name), e.line, e.value, out.FieldByIndex(s.index[name]))
	}
}

// unknownField reports a field, and returns the one that was meant, if any.
func (d *decoder) unknownField(parent diag.Path, e entry, s *schema) string {
	problem := diag.Errorf(parent.Child(e.name), "unknown field").At(d.file, e.line)
	meant, near := diag.Closest(e.name, s.names)
	if !near {
		meant, near = s.synonym(e.name)
	}
	if near {
		d.problems.Add(problem.WithFix("Did you mean %q?", meant))
	} else if home, ok := d.home(e.name); ok && cluster.HardeningName(parent) == "" {
		d.problems.Add(problem.WithFix("Check its place and indentation. There is a field of that name under %s.", home))
	} else {
		d.problems.Add(problem.WithFix("Remove it. The fields here are %s.", strings.Join(s.names, ", ")))
	}
	return meant
}

type entry struct {
	name  string
	line  int
	value *yaml.Node
}

// entries returns a mapping's own entries, and then those that "<<" merges in
// and that it does not override.
func (d *decoder) entries(n *yaml.Node, path func(string) diag.Path) []entry {
	var (
		out    []entry
		merged []*yaml.Node
	)
	seen := map[string]int{}
	for key, value := range yamldoc.Pairs(n) {
		switch first, twice := seen[key.Value]; {
		case key.ShortTag() == "!!merge" && yamldoc.Resolve(value).Kind == yaml.SequenceNode:
			merged = append(merged, yamldoc.Resolve(value).Content...)
		case key.ShortTag() == "!!merge":
			merged = append(merged, value)
		case twice:
			d.problems.Add(diag.Errorf(path(key.Value), "set twice, first on line %d", first).WithFix("Keep one.").At(d.file, key.Line))
		default:
			seen[key.Value] = key.Line
			out = append(out, entry{key.Value, key.Line, value})
		}
	}

	for _, m := range merged {
		if yamldoc.Resolve(m).Kind != yaml.MappingNode {
			d.problems.Add(diag.Errorf(path("<<"), "only a mapping can be merged").WithFix("Give the alias of a mapping.").At(d.file, m.Line))
		}
		for _, e := range d.entries(m, path) {
			if _, overridden := seen[e.name]; !overridden {
				seen[e.name] = e.line
				out = append(out, e)
			}
		}
	}
	return out
}
