package talhelper

import (
	"cmp"
	"slices"
	"strings"

	"lemnos.dev/lemnos/api/v1alpha1"
)

func (a *attempt) emitProfiles(l *layout, s *v1alpha1.TalosClusterSpec) map[*layer]string {
	names := map[*layer]string{}
	for _, p := range l.profiles {
		name := numbered(a.profileName(p), func(name string) bool { _, taken := s.Profiles[name]; return taken })
		if s.Profiles == nil {
			s.Profiles = map[string]v1alpha1.Profile{}
		}
		names[p], s.Profiles[name] = name, v1alpha1.Profile{MachineSettings: a.settings(p, spec.Child("profiles").Key(name))}
	}
	return names
}

// profileName is what only the members' names start with, or else a word for
// what the profile holds.
func (a *attempt) profileName(p *layer) string {
	stem := func(n *node) string {
		short, _, _ := strings.Cut(a.reveal(a.marked(n.get("hostname"))), ".")
		return strings.TrimRight(dnsLabel(short, ""), "-0123456789")
	}
	name := stem(a.nodes[p.members[0]])
	for i, n := range a.nodes {
		if (stem(n) == name) != has(p.members, i) {
			name = ""
			break
		}
	}
	for _, it := range p.settings {
		name = cmp.Or(name, it.hint)
	}
	for _, it := range p.patches {
		if it.body.source != nil {
			name = cmp.Or(name, it.hint)
		}
	}
	for _, it := range p.patches {
		name = cmp.Or(name, it.hint)
	}
	return dnsLabel(a.reveal(name), "shared")
}

// commonProfiles takes the list of profiles from nodes that all have the same.
func commonProfiles(nodes []v1alpha1.Node) []string {
	if len(nodes) == 0 || slices.ContainsFunc(nodes, func(n v1alpha1.Node) bool { return !slices.Equal(n.Profiles, nodes[0].Profiles) }) {
		return nil
	}
	common := nodes[0].Profiles
	for i := range nodes {
		nodes[i].Profiles = nil
	}
	return common
}
