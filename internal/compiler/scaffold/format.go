package scaffold

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/util/intstr"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/compiler/schema"
	"lemnos.dev/lemnos/internal/diag"
)

// Fields are written in the order of their Go type, apart from those that move
// to the front or the back.
var (
	trailing = []string{"patches", "inline", "rollout", "nodes", "controlPlane", "workers"}
	// The cluster's profiles are definitions, which follow its own settings.
	trailingInSpec = []string{"patches", "profiles", "rollout", "controlPlane", "workers"}
)

var comments = map[diag.Path]string{
	"spec.talosVersion":      "renovate: datasource=github-releases depName=siderolabs/talos",
	"spec.kubernetesVersion": "renovate: datasource=docker depName=ghcr.io/siderolabs/kubelet",
	"spec.configContract":    "The Talos release whose defaults the configs start from. Leave it when you upgrade.",
	"spec.caFingerprint":     "Lemnos refuses secrets whose Talos CA is not this one.",
	"spec.install.disk":      `Installing Talos erases this disk. "lemnos plan" shows which one it is.`,
}

// Format returns a cluster file as a person would write it. A field that is
// unset is left out, and one that is set to [], {} or false is kept.
func Format(tc *v1alpha1.TalosCluster) ([]byte, error) {
	var f formatter
	f.WriteString("# yaml-language-server: $schema=./" + schema.FileName + "\n")
	f.entries(entriesOf("", reflect.ValueOf(tc).Elem()), "", "")
	return f.Bytes(), f.problems.Err()
}

// formatter writes YAML itself, since the library's encoder folds long lines and
// gives up on block scalars for a mere trailing space.
type formatter struct {
	bytes.Buffer
	problems diag.List
}

type entry struct {
	key   string
	path  diag.Path
	value reflect.Value
}

// entriesOf returns the entries of a map, or the fields of a struct that are set.
func entriesOf(path diag.Path, v reflect.Value) []entry {
	var out []entry
	if v.Kind() == reflect.Map {
		for key, value := range v.Seq2() {
			out = append(out, entry{key.String(), path.Key(key.String()), value})
		}
		slices.SortFunc(out, func(a, b entry) int { return cmp.Compare(a.key, b.key) })
		return out
	}

	for field, value := range v.Fields() {
		switch name, options, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case name == "" && field.Anonymous:
			out = append(out, entriesOf(path, value)...)
		case name != "" && !isServerSide(value) && (options == "" || !value.IsZero()):
			out = append(out, entry{name, path.Child(name), value})
		}
	}
	slices.SortStableFunc(out, func(a, b entry) int { return cmp.Compare(rank(v.Type(), a.key), rank(v.Type(), b.key)) })
	return out
}

// isServerSide is true for the timestamps and field sets that an API server adds.
func isServerSide(v reflect.Value) bool {
	_, custom := reflect.TypeAssert[json.Marshaler](v)
	return custom && v.Type() != reflect.TypeFor[*intstr.IntOrString]()
}

func rank(t reflect.Type, name string) int {
	switch {
	case name == "apiVersion":
		return -1
	case t != reflect.TypeFor[v1alpha1.TalosClusterSpec]():
		return 1 + slices.Index(trailing, name)
	case name == "talosVersion":
		return -1
	}
	return 1 + slices.Index(trailingInSpec, name)
}

// entries writes a mapping. Its first line starts with first, and the others
// with indent.
func (f *formatter) entries(entries []entry, first, indent string) {
	for _, e := range entries {
		if comment, ok := comments[e.path]; ok {
			fmt.Fprintf(f, "%s# %s\n", indent, comment)
		}
		f.checkText(e.path, e.key)
		f.WriteString(first + text(e.key) + ":")
		f.value(e.path, e.value, indent+"  ")
		first = indent
	}
}

// value writes what follows a colon or a dash.
func (f *formatter) value(path diag.Path, v reflect.Value, indent string) {
	if either, ok := reflect.TypeAssert[*intstr.IntOrString](v); ok {
		if v = reflect.ValueOf(either.IntVal); either.Type == intstr.String {
			v = reflect.ValueOf(either.StrVal)
		}
	}
	switch v = reflect.Indirect(v); v.Kind() {
	case reflect.Struct, reflect.Map:
		entries := entriesOf(path, v)
		if len(entries) == 0 {
			f.WriteString(" {}")
		}
		f.WriteString("\n")
		f.entries(entries, indent, indent)
	case reflect.Slice:
		f.list(path, v, indent)
	case reflect.String:
		s := v.String()
		f.checkText(path, s)
		if (strings.Contains(s, "\n") || strings.HasSuffix(string(path), ".inline")) && fitsBlock(s) {
			f.WriteString(" " + block(s, indent))
		} else {
			f.WriteString(" " + text(s) + "\n")
		}
	default:
		fmt.Fprintf(f, " %v\n", v)
	}
}

func (f *formatter) list(path diag.Path, v reflect.Value, indent string) {
	if v.Len() == 0 {
		f.WriteString(" []")
	}
	f.WriteString("\n")
	for i := range v.Len() {
		item := v.Index(i)
		if item.Kind() == reflect.Struct {
			if entries := entriesOf(path.Index(i), item); len(entries) > 0 {
				f.entries(entries, indent+"- ", indent+"  ")
				continue
			}
		}
		f.WriteString(indent + "-")
		f.value(path.Index(i), item, indent+"  ")
	}
}

func (f *formatter) checkText(path diag.Path, s string) {
	if !utf8.ValidString(s) {
		f.problems.Add(diag.Errorf(path, "not UTF-8 text").WithFix("Save its source as UTF-8."))
	}
}
