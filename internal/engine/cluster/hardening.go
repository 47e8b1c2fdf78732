package cluster

import (
	"encoding/json"
	"slices"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/diag"
)

// HardeningField is what the field paths of a HardeningProfile begin with.
func HardeningField(name string) diag.Path { return diag.Path(v1alpha1.HardeningProfileKind).Key(name) }

// hardeningPatch is a patch of a profile. Its role is empty if it is for both.
type hardeningPatch struct {
	*Patch

	role Role
}

// harden adds the profiles that are named at field to those of a layer, each once.
func (r *resolver) harden(outer []hardeningPatch, field diag.Path, names []string) []hardeningPatch {
	for i, name := range names {
		profile, found := r.inputs.Hardening[name]
		if !found {
			r.Add(diag.Errorf(field.Index(i), "there is no HardeningProfile %q", name).WithFix("Add it to the cluster file, or name its file with another -f."))
			continue
		}
		add := func(at diag.Path, text string, role Role) {
			if r.patchAt[at] == nil {
				r.patchAt[at] = r.patch(at, &v1alpha1.Patch{Inline: text})
			}
			if p := (hardeningPatch{r.patchAt[at], role}); p.Patch != nil && !slices.Contains(outer, p) {
				outer = append(slices.Clip(outer), p)
			}
		}
		at := HardeningField(name).Child("spec")
		if len(profile.Sysctls) > 0 {
			// JSON is YAML, and keeps each name and value text.
			sysctls, _ := json.Marshal(profile.Sysctls)
			add(at.Child("sysctls"), "machine: {sysctls: "+string(sysctls)+"}", "")
		}
		for i, p := range profile.Patches {
			field := at.Child("patches").Index(i)
			add(field, p.Inline, oneOf(r, field.Child("role"), Role(p.Role), "", ControlPlane, Worker))
		}
	}
	return outer
}
