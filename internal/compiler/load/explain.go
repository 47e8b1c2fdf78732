package load

import (
	"fmt"
	"slices"

	"go.yaml.in/yaml/v4"

	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/engine/render"
	"lemnos.dev/lemnos/internal/yamldoc"
)

// Kind is the sort of thing that set a field.
type Kind string

// The kinds of origin.
const (
	FromDefault   Kind = "default"
	FromSecrets   Kind = "secrets"
	FromSetting   Kind = "setting"
	FromPatch     Kind = "patch"
	FromHardening Kind = "hardening"
)

// Explanation says what set one field of a machine config. It holds no secret.
type Explanation struct {
	Path   string `json:"path"`
	Value  string `json:"value"`
	Source Kind   `json:"source"`
	// File, Line and Field are set for a setting, a patch or a hardening profile.
	File  string    `json:"file,omitempty"`
	Line  int       `json:"line,omitempty"`
	Field diag.Path `json:"field,omitempty"`
	// Profile is the name of the HardeningProfile.
	Profile string `json:"profile,omitempty"`
}

// Explain returns every field of a node's config.
func (p *Project) Explain(name string) ([]Explanation, error) {
	n, ok := p.Cluster.Node(name)
	if !ok {
		var names []string
		for _, n := range p.Cluster.Nodes {
			names = append(names, n.Name)
		}
		if near, ok := diag.Closest(name, names); ok {
			return nil, fmt.Errorf("the cluster has no node %q; did you mean %q?", name, near)
		}
		return nil, fmt.Errorf("the cluster has no node %q", name)
	}
	origins, err := p.Renderer.Trace(name)
	if err != nil {
		return nil, err
	}
	out := make([]Explanation, len(origins))
	for i, o := range origins {
		out[i] = p.source.explain(&n, o)
	}
	return out, nil
}

func (s *source) explain(n *cluster.Node, o render.Origin) Explanation {
	e := Explanation{Path: o.Path, Value: o.Value, Source: FromDefault}
	switch {
	case o.Secret:
		e.Source = FromSecrets
	case cluster.HardeningName(o.Field) != "":
		e.Source, e.Field, e.Profile = FromHardening, s.sysctlField(o), cluster.HardeningName(o.Field)
		e.File, e.Line = s.place(e.Field, o.TextLine)
	case o.TextLine > 0:
		e.Source, e.Field = FromPatch, o.Field
		e.File, e.Line = s.place(o.Field, o.TextLine)
	default:
		if e.Field = s.writtenAt(n, o); e.Field != "" {
			e.Source, e.File, e.Line = FromSetting, s.fields[e.Field].file, s.lineOfValue(e.Field, o.Value)
		}
	}
	e.Field = s.asWritten(e.Field)
	return e
}

// writtenAt returns the field that a value came from, or "" if that was left at its default.
func (s *source) writtenAt(n *cluster.Node, o render.Origin) diag.Path {
	candidates := []diag.Path{o.Field}
	switch o.Field {
	case "spec.clusterName":
		candidates = append(candidates, "metadata.name")
	case "":
		// An installer that no image describes still has its version.
		for _, setting := range slices.DeleteFunc([]diag.Path{o.Setting, "talosVersion"}, func(diag.Path) bool { return o.Setting == "" }) {
			for _, layer := range slices.Backward(n.Layers) {
				candidates = append(candidates, layer.Child(string(setting)))
			}
		}
	}
	for _, field := range candidates {
		if _, written := s.fields[field]; written && field != "" {
			return field
		}
	}
	return ""
}

// lineOfValue returns the line within a field that has a value, or else the field's own.
func (s *source) lineOfValue(field diag.Path, value string) int {
	at := s.fields[field]
	for n := range yamldoc.All(at.value) {
		if at.value.Kind != yaml.ScalarNode && n.Kind == yaml.ScalarNode && n.Value == value {
			return n.Line
		}
	}
	return at.line
}
