package main

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
)

const (
	definitions  = "#/definitions/"
	templateName = "templateText"
)

// limits mean the same in a CRD and in JSON Schema.
type limits struct {
	Minimum       *int64 `json:"minimum,omitempty"`
	Maximum       *int64 `json:"maximum,omitempty"`
	MinItems      int    `json:"minItems,omitempty"`
	MaxItems      int    `json:"maxItems,omitempty"`
	MinProperties int    `json:"minProperties,omitempty"`
	MaxProperties int    `json:"maxProperties,omitempty"`
}

// openAPI is a schema in a CRD.
type openAPI struct {
	limits

	Type, Description, Pattern  string
	Enum, Required              []string
	MaxLength                   int
	Properties                  map[string]*openAPI
	Items, AdditionalProperties *openAPI

	IntOrString bool                    `json:"x-kubernetes-int-or-string"`
	Rules       []struct{ Rule string } `json:"x-kubernetes-validations"`
}

// node is a JSON Schema.
type node struct {
	Schema      string `json:"$schema,omitempty"`
	Ref         string `json:"$ref,omitempty"`
	Title       string `json:"title,omitempty"`
	Description string `json:"description,omitempty"`
	Type        types  `json:"type,omitempty"`
	Enum        []any  `json:"enum,omitempty"`
	Pattern     string `json:"pattern,omitempty"`
	MaxLength   int    `json:"maxLength,omitempty"`
	limits

	Required     []string         `json:"required,omitempty"`
	Not          *node            `json:"not,omitempty"`
	AnyOf        []*node          `json:"anyOf,omitempty"`
	OneOf        []*node          `json:"oneOf,omitempty"`
	AllOf        []*node          `json:"allOf,omitempty"`
	If           *node            `json:"if,omitempty"`
	Then         *node            `json:"then,omitempty"`
	Else         *node            `json:"else,omitempty"`
	Dependencies map[string]*node `json:"dependencies,omitempty"`
	Items        *node            `json:"items,omitempty"`
	Properties   map[string]*node `json:"properties,omitempty"`
	// AdditionalProperties is false or a *node.
	AdditionalProperties any              `json:"additionalProperties,omitempty"`
	Definitions          map[string]*node `json:"definitions,omitempty"`
}

type types []string

// MarshalJSON writes a single type without a list.
func (t types) MarshalJSON() ([]byte, error) {
	if len(t) == 1 {
		return json.Marshal(t[0])
	}
	return json.Marshal([]string(t))
}

// convert widens a schema to what the loader reads: any scalar as text, quoted
// numbers and booleans, and a blank in place of what is not required.
func convert(in *openAPI, required bool) *node {
	out := &node{Description: strings.Join(strings.Fields(in.Description), " "), Type: types{in.Type}, limits: in.limits}
	switch {
	case in.IntOrString:
		out.Type = types{"integer", "string"}
	case in.Type == "string":
		text(in, out, required)
	case in.Type == "boolean":
		out.Type, out.Pattern = types{"boolean", "string"}, "^(true|True|TRUE|false|False|FALSE|[Yy](es)?|YES|[Nn]o?|NO|[Oo]n|ON|[Oo]ff|OFF)$"
	case in.Type == "integer":
		out.Type, out.Pattern = types{"integer", "string"}, "^[0-9]+$"
	case in.Type == "array":
		out.Items = convert(in.Items, true)
	case in.AdditionalProperties != nil:
		out.AdditionalProperties = convert(in.AdditionalProperties, false)
	default:
		object(in, out)
	}
	if !required {
		out.Type = append(out.Type, "null")
	}
	return out
}

func text(in *openAPI, out *node, required bool) {
	out.Type = types{"string", "number", "boolean"}
	literal := &node{Pattern: in.Pattern, MaxLength: in.MaxLength}
	for _, value := range in.Enum {
		literal.Enum = append(literal.Enum, value)
		if value == "True" || value == "False" {
			literal.Enum = append(literal.Enum, value == "True")
		}
	}
	if in.Enum != nil && !required {
		literal.Enum = append(literal.Enum, nil)
	}
	if in.Enum != nil || in.Pattern != "" || in.MaxLength > 0 {
		// The limits hold for what a template expands to.
		out.AnyOf = []*node{literal, {Ref: definitions + templateName}}
	}
}

// The CEL rules that JSON Schema can express. The others are left to the loader.
var (
	presentRule = regexp.MustCompile(`^has\(self\.(\w+)\)$`)
	eitherRule  = regexp.MustCompile(`^has\(self\.(\w+)\) != has\(self\.(\w+)\)$`)
	anyRule     = regexp.MustCompile(`^has\(self\.\w+\)( \|\| has\(self\.\w+\))+$`)
	notBothRule = regexp.MustCompile(`^!\(has\(self\.(\w+)\) && has\(self\.(\w+)\)\)$`)
)

func object(in *openAPI, out *node) {
	out.Required, out.AdditionalProperties = slices.Clone(in.Required), false
	out.Properties, out.Dependencies = map[string]*node{}, map[string]*node{}
	for _, r := range in.Rules {
		if m := presentRule.FindStringSubmatch(r.Rule); m != nil {
			out.Required = append(out.Required, m[1])
		}
		if anyRule.MatchString(r.Rule) {
			exactlyOne(out, regexp.MustCompile(`self\.(\w+)`).FindAllStringSubmatch(r.Rule, -1))
		}
		pair := notBothRule.FindStringSubmatch(r.Rule)
		if m := eitherRule.FindStringSubmatch(r.Rule); m != nil {
			pair = m
			out.AllOf = append(out.AllOf, &node{AnyOf: []*node{{Required: m[1:2]}, {Required: m[2:]}}})
		}
		if pair != nil {
			out.Dependencies[pair[1]] = &node{Not: &node{Required: pair[2:]}}
		}
	}
	for name, property := range in.Properties {
		out.Properties[name] = convert(property, slices.Contains(out.Required, name))
	}
}

// exactlyOne is stricter than its rule, which an API server can afford no more of.
func exactlyOne(out *node, fields [][]string) {
	choice := &node{}
	for _, field := range fields {
		choice.OneOf = append(choice.OneOf, &node{Required: field[1:]})
	}
	out.AllOf = append(out.AllOf, choice)
}
