package main

import (
	"cmp"
	"fmt"
	"path"
	"reflect"
	"slices"
	"strings"
)

const preface = `<!-- Generated from the definitions by ` + "`make generate`" + `. Do not edit. -->

# Custom resources

A field in bold is required. A type that has no link is Kubernetes's own. The definitions in
[charts/lemnos/crds](../charts/lemnos/crds) also have each field's bounds, and the rules between fields.

| API version | Kinds |
| --- | --- |
`

func (r *reference) markdown() string {
	var b strings.Builder
	b.WriteString(preface)
	// The main group has the shortest name.
	slices.SortStableFunc(r.kinds, func(x, y *kind) int { return len(x.apiVersion()) - len(y.apiVersion()) })
	var groups []string
	links := map[string][]string{}
	for _, k := range r.kinds {
		if links[k.apiVersion()] == nil {
			groups = append(groups, k.apiVersion())
		}
		links[k.apiVersion()] = append(links[k.apiVersion()], r.link(k.object))
	}
	for _, group := range groups {
		fmt.Fprintf(&b, "| `%s` | %s |\n", group, strings.Join(links[group], ", "))
	}

	for _, k := range r.kinds {
		names := slices.Concat([]string{k.crd.Spec.Names.Plural}, k.crd.Spec.Names.ShortNames)
		fmt.Fprintf(&b, "\n## %s\n\n%s\n\n`%s`, scope %s. To kubectl: `%s`.\n", r.name(k.object), prose(k.summary), k.apiVersion(), k.crd.Spec.Scope, strings.Join(names, "`, `"))
		r.table(&b, k.object)
		r.sections(&b, func(o *object) bool { return o != k.object && slices.Equal(o.usedBy, []*kind{k}) })
	}
	b.WriteString("\n## Shared objects\n\nMore than one kind has each of these.\n")
	r.sections(&b, func(o *object) bool { return len(o.usedBy) > 1 })
	return b.String()
}

func (k *kind) apiVersion() string { return k.crd.Spec.Group + "/" + k.version }

func (r *reference) sections(b *strings.Builder, wanted func(*object) bool) {
	for _, o := range r.objects {
		if wanted(o) {
			fmt.Fprintf(b, "\n### %s\n", r.name(o))
			r.table(b, o)
		}
	}
}

func (r *reference) table(b *strings.Builder, o *object) {
	for _, inner := range o.inlined {
		fmt.Fprintf(b, "\nIt has the fields of %s.\n", r.link(inner))
	}
	if len(o.fields) > 0 {
		b.WriteString("\n| Field | Type | Meaning |\n| --- | --- | --- |\n")
	}
	for _, f := range o.fields {
		name, meaning := "`"+f.name+"`", prose(f.schema.Description)
		if f.required {
			name = "**" + name + "**"
		}
		if f.schema.Default != nil {
			meaning += fmt.Sprintf(" Default: `%s`.", strings.Trim(string(f.schema.Default.Raw), `"`))
		}
		fmt.Fprintf(b, "| %s | %s%s | %s |\n", name, f.holders, r.typeOf(f), meaning)
	}
}

func (r *reference) typeOf(f field) string {
	var values []string
	for _, value := range f.leaf.Enum {
		values = append(values, "`"+cmp.Or(strings.Trim(string(value.Raw), `"`), `""`)+"`")
	}
	switch {
	case f.object != nil:
		return r.link(f.object)
	case len(values) > 0:
		return strings.Join(values, ` \| `)
	case f.leafType.Kind() == reflect.Struct && !strings.HasPrefix(f.leafType.PkgPath(), ourTypes):
		return f.leafType.Name()
	case f.leaf.Format == "byte":
		return "base64"
	}
	return cmp.Or(f.leaf.Type, "any")
}

// name adds the group's directory where two groups have an object of one name.
func (r *reference) name(o *object) string {
	name, group := o.goType.Name(), path.Dir(strings.TrimPrefix(o.goType.PkgPath(), ourTypes))
	if group != "." && slices.ContainsFunc(r.objects, func(other *object) bool { return other != o && other.goType.Name() == name }) {
		return name + " (" + group + ")"
	}
	return name
}

var toAnchor = strings.NewReplacer(" (", "-", ")", "")

func (r *reference) link(o *object) string {
	return fmt.Sprintf("[%s](#%s)", r.name(o), toAnchor.Replace(strings.ToLower(r.name(o))))
}

// prose fits a description into a cell of a table.
func prose(s string) string {
	return strings.NewReplacer("<", `\<`, "|", `\|`, "*", `\*`).Replace(strings.Join(strings.Fields(s), " "))
}
