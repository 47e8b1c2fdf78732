package talhelper

import (
	"fmt"
	"maps"
	"slices"
)

// layer is the cluster, a role, a profile or a node in the cluster file.
type layer struct {
	scope scope
	// rank orders the profiles. Members are indexes of nodes.
	rank    int
	members []int

	settings []*item
	patches  []placed
}

// placed is a patch in a layer.
type placed struct {
	*item

	in   *layer
	late bool
}

// before reports whether Lemnos applies p before what is placed as other is.
func (p placed) before(other placed) bool {
	if p.late != other.late {
		return other.late
	}
	return p.in.scope < other.in.scope || p.in.scope == other.in.scope && p.in.rank < other.in.rank
}

// layout puts each item in the widest layer whose nodes all need it.
type layout struct {
	converted []*converter
	cluster   *layer
	// roles are the control planes and the workers.
	roles           [2]*layer
	profiles, nodes []*layer
	// known holds the profiles by their members, and nil for those not worth having.
	known map[string]*layer
}

func arrange(converted []*converter) *layout {
	// Only a trial shows how much each profile would hold.
	banned := map[string]*layer{}
	for {
		l, before := arrangeWith(converted, maps.Clone(banned)), len(banned)
		for _, p := range l.profiles {
			if !p.saves() {
				banned[fmt.Sprint(p.members)] = nil
			}
		}
		if len(banned) == before {
			return l
		}
	}
}

// saves reports whether a profile makes the cluster file shorter.
func (l *layer) saves() bool {
	lines := 0
	for _, it := range l.settings {
		lines += it.lines
	}
	for _, p := range l.patches {
		lines += p.lines
	}
	return lines*(len(l.members)-1) >= len(l.members)+3
}

func arrangeWith(converted []*converter, known map[string]*layer) *layout {
	l := &layout{converted: converted, cluster: &layer{}, roles: [2]*layer{{scope: roleScope}, {scope: roleScope}}, known: known}
	for i, c := range converted {
		role := l.roles[1]
		if c.node.ControlPlane {
			role = l.roles[0]
		}
		l.cluster.members, role.members = append(l.cluster.members, i), append(role.members, i)
		l.nodes = append(l.nodes, &layer{scope: nodeScope, members: []int{i}})
	}
	l.placeSettings()
	l.placePatches()
	l.profiles = slices.DeleteFunc(l.profiles, func(p *layer) bool { return len(p.settings)+len(p.patches) == 0 })
	return l
}

// spread offers an item to layers, from the widest, until each of the nodes that
// need it is in one that took it. Covered are the nodes that a layer may hold.
func (l *layout) spread(it *item, need, covered []int, take func(*layer) bool) {
	offer := func(in *layer) {
		served := slices.DeleteFunc(slices.Clone(need), func(i int) bool { return !has(in.members, i) })
		all := !slices.ContainsFunc(in.members, func(i int) bool { return !has(covered, i) })
		if all && 2*len(served) > len(in.members) && take(in) {
			need = slices.DeleteFunc(slices.Clone(need), func(i int) bool { return has(in.members, i) })
		}
	}
	// What was written for control planes must not reach a worker that is added
	// later, nor what was written for one node a second.
	if l.spansRoles(need) || it.origin == clusterScope {
		offer(l.cluster)
	}
	// One kind of machine that serves in both roles is described once.
	if it.origin == nodeScope && l.spansRoles(need) && len(need) < len(l.nodes) && l.share(need, take) {
		return
	}
	for _, role := range l.roles {
		if len(role.members) > 1 || it.origin < nodeScope {
			offer(role)
		}
	}
	if len(need) > 1 && l.share(need, take) {
		return
	}
	for _, i := range need {
		take(l.nodes[i])
	}
}

func (l *layout) share(members []int, take func(*layer) bool) bool {
	p := l.profile(members)
	return p != nil && take(p)
}

func (l *layout) spansRoles(nodes []int) bool {
	return slices.ContainsFunc(nodes, func(i int) bool { return l.converted[i].node.ControlPlane != l.converted[nodes[0]].node.ControlPlane })
}

func has(sorted []int, i int) bool {
	_, found := slices.BinarySearch(sorted, i)
	return found
}

// mostProfiles is how many profiles a node may list.
const mostProfiles = 16

func (l *layout) profile(members []int) *layer {
	key := fmt.Sprint(members)
	if p, ok := l.known[key]; ok {
		return p
	}
	if slices.ContainsFunc(members, func(i int) bool { return len(l.profilesOf(i)) >= mostProfiles }) {
		return nil
	}
	p := &layer{scope: profileScope, rank: len(l.profiles), members: members}
	l.known[key], l.profiles = p, append(l.profiles, p)
	return p
}

func (l *layout) profilesOf(node int) []*layer {
	return slices.DeleteFunc(slices.Clone(l.profiles), func(p *layer) bool { return !has(p.members, node) })
}

func (l *layout) placeSettings() {
	var order []*item
	byKey, byField := map[string][]int{}, map[string][]int{}
	for i, c := range l.converted {
		for _, it := range c.settings {
			if byKey[it.key] == nil {
				order = append(order, it)
			}
			byKey[it.key], byField[string(it.field)] = append(byKey[it.key], i), append(byField[string(it.field)], i)
		}
	}
	for _, it := range order {
		covered := byKey[it.key]
		if it.whole {
			// A value that most have can be the default, since the others override it.
			covered = byField[string(it.field)]
		}
		l.spread(it, byKey[it.key], covered, func(in *layer) bool {
			in.settings = append(in.settings, it)
			return true
		})
	}
}
