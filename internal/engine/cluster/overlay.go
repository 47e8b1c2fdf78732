package cluster

import (
	"cmp"
	"slices"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/diag"
)

// Overlay is patches and hardening that are no part of the spec, and apply to
// some of its machines all the same.
type Overlay struct {
	// Field is what the field paths of its patches begin with, also in Inputs.Patches.
	Field diag.Path `json:"field"`
	// Targets that the spec does not have are passed over.
	Targets   v1alpha1.Targets `json:"targets,omitzero"`
	Patches   []v1alpha1.Patch `json:"patches,omitempty"`
	Hardening []string         `json:"hardening,omitempty"`
}

// patchesOf returns a machine's patches in the order in which they apply:
// hardening, the spec's own, and then those of the overlays.
func (r *resolver) patchesOf(l *layer, n *Node) (patches []*Patch) {
	hardening, last := l.hardening, []*Patch(nil)
	for _, o := range r.inputs.Overlays {
		if t := o.Targets; len(t.Nodes)+len(t.Pools) == 0 || slices.Contains(t.Nodes, n.Name) || slices.Contains(t.Pools, cmp.Or(n.Pool, string(ControlPlane))) {
			hardening, last = r.harden(hardening, o.Field.Child("hardeningProfile"), o.Hardening), append(last, r.patches(o.Field.Child("patches"), o.Patches)...)
		}
	}
	if len(hardening)+len(last) == 0 {
		return l.orderedPatches()
	}
	for _, p := range hardening {
		if p.role == "" || p.role == n.Role {
			patches = append(patches, p.Patch)
		}
	}
	return slices.Concat(patches, l.orderedPatches(), last)
}
