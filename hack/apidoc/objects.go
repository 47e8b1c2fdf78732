package main

import (
	"reflect"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

const ourTypes = "lemnos.dev/lemnos/api/"

type schemaProps = apiextensionsv1.JSONSchemaProps

// reference has each object once, in the order in which the kinds reach them.
type reference struct {
	kinds   []*kind
	objects []*object
}

type kind struct {
	*object

	crd     *apiextensionsv1.CustomResourceDefinition
	version string
	summary string
}

type object struct {
	goType reflect.Type
	fields []field
	// inlined are the objects whose fields it has too.
	inlined []*object
	usedBy  []*kind
}

type field struct {
	name     string
	required bool
	schema   schemaProps
	// holders is such as "list of ". The leaf is what they hold, and an object if it is one of ours.
	holders  string
	leaf     *schemaProps
	leafType reflect.Type
	object   *object
}

func (r *reference) addKind(crd *apiextensionsv1.CustomResourceDefinition, version string, t reflect.Type, s *schemaProps) {
	k := &kind{crd: crd, version: version, summary: s.Description}
	k.object = r.objectOf(t, s)
	k.markUsed(k)
	r.kinds = append(r.kinds, k)
}

func (o *object) markUsed(by *kind) {
	if o == nil || slices.Contains(o.usedBy, by) {
		return
	}
	o.usedBy = append(o.usedBy, by)
	for _, inner := range o.inlined {
		inner.markUsed(by)
	}
	for _, f := range o.fields {
		f.object.markUsed(by)
	}
}

// objectOf returns nil for a type of Kubernetes, and for one without fields in the schema.
func (r *reference) objectOf(t reflect.Type, s *schemaProps) *object {
	if t.Kind() != reflect.Struct || !strings.HasPrefix(t.PkgPath(), ourTypes) || len(s.Properties) == 0 {
		return nil
	}
	if i := slices.IndexFunc(r.objects, func(o *object) bool { return o.goType == t }); i >= 0 {
		return r.objects[i]
	}
	o := &object{goType: t}
	r.objects = append(r.objects, o)
	for f := range t.Fields() {
		name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		if property, ok := s.Properties[name]; ok && (name != "metadata" || property.Description != "") {
			o.fields = append(o.fields, r.fieldOf(name, f.Type, property, slices.Contains(s.Required, name)))
		} else if f.Anonymous && name == "" {
			if inner := r.objectOf(f.Type, s); inner != nil {
				o.inlined = append(o.inlined, inner)
			}
		}
	}
	return o
}

func (r *reference) fieldOf(name string, t reflect.Type, s schemaProps, required bool) field {
	f := field{name: name, required: required, schema: s, leaf: &s}
	for ; ; t = t.Elem() {
		switch {
		case t.Kind() == reflect.Pointer:
		case t.Kind() == reflect.Slice && f.leaf.Items != nil:
			f.holders, f.leaf = f.holders+"list of ", f.leaf.Items.Schema
		case t.Kind() == reflect.Map && f.leaf.AdditionalProperties != nil:
			f.holders, f.leaf = f.holders+"map of ", f.leaf.AdditionalProperties.Schema
		default:
			f.leafType, f.object = t, r.objectOf(t, f.leaf)
			return f
		}
	}
}
