package cluster

import (
	"maps"
	"slices"
	"strings"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/diag"
)

// Inputs is what a spec refers to, as a front end has read it.
type Inputs struct {
	// Values are those of valuesFrom.
	Values map[string]Value `json:"values,omitempty"`
	// Patches holds the content of each patch that is not inline, by its field.
	Patches map[diag.Path]Content `json:"patches,omitempty"`
	// Hardening holds HardeningProfiles by name.
	Hardening map[string]v1alpha1.HardeningProfileSpec `json:"hardening,omitempty"`
	// Overlays apply in order.
	Overlays []Overlay `json:"overlays,omitempty"`
	// ControlPlane is set once a hosted or an external one is known.
	ControlPlane *Provided `json:"controlPlane,omitempty"`
}

// Value is something that a template can use.
type Value struct {
	Text string `json:"text"`
	// Secret is set for a value that must never be shown.
	Secret bool `json:"secret,omitempty"`
	// Sealed is set if the value was not read. Text is then a stand-in, from StandIn.
	Sealed bool `json:"sealed,omitempty"`
}

// Content is the text of a patch.
type Content struct {
	Text string `json:"text"`
	// Hidden holds the values in it that were encrypted.
	Hidden []string `json:"hidden,omitempty"`
	// Sealed is set if the patch was not decrypted. Text is then its ciphertext.
	Sealed bool `json:"sealed,omitempty"`
}

// Texts returns what a template sees of some values. With masked, the secret
// ones are changed, which shows what in its output depends on them.
func Texts(values map[string]Value, masked bool) map[string]string {
	texts := make(map[string]string, len(values))
	for name, v := range values {
		if texts[name] = v.Text; masked && v.Secret {
			texts[name] = StandIn(name)
		}
	}
	return texts
}

// Names returns the names of some values, sorted.
func Names(values map[string]Value) []string { return slices.Sorted(maps.Keys(values)) }

// UsesSealed reports whether a template names a value that was not read.
func UsesSealed(template string, values map[string]Value) bool {
	for name, v := range values {
		if v.Sealed && strings.Contains(template, name) {
			return true
		}
	}
	return false
}

// Unread returns text that changes with whatever in a node's patches could not
// be read, and so may not show in its config.
func (n *Node) Unread() (texts []string) {
	for _, p := range n.Patches {
		if !p.Sealed && (!p.Template || !UsesSealed(p.Text, n.Values)) {
			continue
		}
		texts = append(texts, p.Text)
		for _, name := range Names(n.Values) {
			if p.Template && (p.Sealed || strings.Contains(p.Text, name)) {
				texts = append(texts, n.Values[name].Text)
			}
		}
	}
	return texts
}

// overlayValues lays plain values over the outer ones, name by name.
func overlayValues(outer map[string]Value, in map[string]string) map[string]Value {
	if len(in) == 0 {
		return outer
	}
	out := make(map[string]Value, len(outer)+len(in))
	maps.Copy(out, outer)
	for name, text := range in {
		out[name] = Value{Text: text}
	}
	return out
}

// takeStock notes what the inputs hide, and whether all of them were read.
func (r *resolver) takeStock() {
	c := r.cluster
	for _, v := range r.inputs.Values {
		if c.Sealed = c.Sealed || v.Sealed; v.Secret {
			c.Hidden = append(c.Hidden, v.Text)
		}
	}
	for _, p := range r.inputs.Patches {
		c.Sealed, c.Hidden = c.Sealed || p.Sealed, append(c.Hidden, p.Hidden...)
	}
	slices.Sort(c.Hidden)
	c.Hidden = slices.Compact(c.Hidden)
}
