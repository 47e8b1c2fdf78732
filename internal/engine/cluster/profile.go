package cluster

import (
	"maps"
	"slices"
	"strings"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/diag"
)

const profilesField = spec + ".profiles"

// defineProfiles checks every profile, whether or not anything uses it.
func (r *resolver) defineProfiles(base layer, profiles map[string]v1alpha1.Profile) {
	r.profiles = profiles
	for _, name := range slices.Sorted(maps.Keys(profiles)) {
		r.dnsName(profilesField.Key(name), name)
		r.withProfiles(base, profilesField, []string{name})
	}
}

// withProfiles lays the profiles that are listed at field over l, each once,
// and each after those that it builds on.
func (r *resolver) withProfiles(l layer, field diag.Path, names []string, within ...string) layer {
	for i, name := range names {
		at := profilesField.Key(name)
		profile, defined := r.profiles[name]
		switch {
		case !defined:
			d := diag.Errorf(field.Index(i), "there is no profile %q", name).WithFix("Define it under %s.", profilesField)
			if near, ok := diag.Closest(name, slices.Sorted(maps.Keys(r.profiles))); ok {
				d = d.WithFix("Did you mean %q?", near)
			}
			r.Add(d)
		case slices.Contains(within, name):
			r.Add(diag.Errorf(field.Index(i), "profile %s builds on itself, through %s", name, strings.Join(within[slices.Index(within, name):], " and ")).
				WithFix("Remove one of the references."))
		case !slices.Contains(l.fields, at):
			l = r.withProfiles(l, at.Child("profiles"), profile.Profiles, append(slices.Clip(within), name)...)
			l = r.layer(l, at, &profile.MachineSettings)
		}
	}
	return l
}
