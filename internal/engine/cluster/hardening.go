package cluster

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/diag"
)

// HardeningField is what the field paths of a HardeningProfile begin with.
func HardeningField(name string) diag.Path { return diag.Path(v1alpha1.HardeningProfileKind).Key(name) }

// HardeningName returns the profile that a field lies in, or "".
func HardeningName(field diag.Path) string {
	rest, ok := strings.CutPrefix(string(field), v1alpha1.HardeningProfileKind+"[")
	if !ok {
		return ""
	}
	name, _, _ := strings.Cut(rest, "]")
	return name
}

// hardeningPatch is a patch of a profile. Its role is empty if it is for both.
type hardeningPatch struct {
	*Patch

	role Role
}

// harden adds the profiles that are named at field to those of a layer, each once.
func (r *resolver) harden(outer []hardeningPatch, field diag.Path, names []string) []hardeningPatch {
	for i, name := range names {
		if _, found := r.inputs.Hardening[name]; !found {
			d := diag.Errorf(field.Index(i), "there is no HardeningProfile %q", name).WithFix("Add it to the cluster file, or name its file with another -f.")
			if near, ok := diag.Closest(name, slices.Sorted(maps.Keys(r.inputs.Hardening))); ok {
				d = d.WithFix("Did you mean %q?", near)
			}
			r.Add(d)
			continue
		}
		for _, p := range r.hardeningProfile(name) {
			if !slices.Contains(outer, p) {
				outer = append(slices.Clip(outer), p)
			}
		}
	}
	return outer
}

// hardeningProfile checks a profile when it is first used, and returns its patches.
func (r *resolver) hardeningProfile(name string) (patches []hardeningPatch) {
	if known, seen := r.hardening[name]; seen {
		return known
	}
	add := func(field diag.Path, text string, role Role) {
		patches = append(patches, hardeningPatch{r.patch(field, &v1alpha1.Patch{Inline: text}), role})
	}
	profile, at := r.inputs.Hardening[name], HardeningField(name).Child("spec")
	if profile.Sysctls == nil && profile.Patches == nil {
		r.Add(diag.Errorf(at, "the profile is empty").WithFix("Set sysctls, patches or both."))
	}
	for _, key := range slices.Sorted(maps.Keys(profile.Sysctls)) {
		if profile.Sysctls[key] == "" {
			r.missing(at.Child("sysctls").Key(key), `"0"`)
		}
	}
	if len(profile.Sysctls) > 0 {
		// JSON is YAML, and keeps each name and value text.
		sysctls, _ := json.Marshal(profile.Sysctls)
		add(at.Child("sysctls"), "machine: {sysctls: "+string(sysctls)+"}", "")
	}
	for i, p := range profile.Patches {
		switch field, role := at.Child("patches").Index(i), Role(p.Role); {
		case p.Inline == "":
			r.Add(diag.Errorf(field.Child("inline"), "required").WithFix(`Write "inline: |" and indent the patch below it.`))
		// A patch for an unknown role is left out, since it would seem wrong on the other.
		case role == "" || oneOf(r, field.Child("role"), role, ControlPlane, Worker) == role:
			add(field, p.Inline, role)
		}
	}
	r.hardening[name] = patches
	return patches
}
