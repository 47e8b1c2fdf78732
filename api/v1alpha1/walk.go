package v1alpha1

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

// EachPatch visits every patch of a spec, in a fixed order, with its field path.
// The visitor may change the patch in place.
func (s *TalosClusterSpec) EachPatch(visit func(path string, patch *Patch)) {
	layer := func(at *field.Path, patches []Patch, nodes []Node) {
		for i := range patches {
			visit(at.Child("patches").Index(i).String(), &patches[i])
		}
		for n := range nodes {
			for i := range nodes[n].Patches {
				visit(at.Child("nodes").Index(n).Child("patches").Index(i).String(), &nodes[n].Patches[i])
			}
		}
	}
	spec := field.NewPath("spec")
	layer(spec, s.Patches, nil)
	for _, name := range slices.Sorted(maps.Keys(s.Profiles)) {
		layer(spec.Child("profiles").Key(name), s.Profiles[name].Patches, nil)
	}
	layer(spec.Child("controlPlane"), s.ControlPlane.Patches, s.ControlPlane.Nodes)
	for i := range s.Workers {
		layer(spec.Child("workers").Index(i), s.Workers[i].Patches, s.Workers[i].Nodes)
	}
}

// HardeningProfileNames lists the profiles that any layer of a spec names, sorted.
func (s *TalosClusterSpec) HardeningProfileNames() []string {
	names := slices.Concat(s.HardeningProfiles, s.ControlPlane.HardeningProfiles)
	nodes := slices.Clone(s.ControlPlane.Nodes)
	for _, profile := range s.Profiles {
		names = append(names, profile.HardeningProfiles...)
	}
	for _, pool := range s.Workers {
		names, nodes = append(names, pool.HardeningProfiles...), append(nodes, pool.Nodes...)
	}
	for _, n := range nodes {
		names = append(names, n.HardeningProfiles...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
