package roster

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/intstr"

	"lemnos.dev/lemnos/api/v1alpha1"
)

// census is a pool's machines by what becomes of them.
type census struct {
	// dead are Hosts that wait for a substitute.
	fresh, old, dead []*v1alpha1.RosterMachine
	// vacating keep their places until they are gone, and replaced count against the surge.
	vacating, replaced int
}

func (g *Group) census(r *v1alpha1.Roster) (c census) {
	for _, m := range r.MachinesOf(g.Name) {
		switch revocable := !m.Discarded && (m.Leaving == "" || m.Leaving == v1alpha1.LeavingScaledDown || m.Leaving == v1alpha1.LeavingPoolDeleted); {
		case m.Leaving == v1alpha1.LeavingReplaced:
			c.replaced++
		case m.Leaving == v1alpha1.LeavingLost, m.Leaving == v1alpha1.LeavingUnhealthy && Boots(m), m.Leaving == "" && m.Discarded:
			c.vacating++
		case !revocable:
		case IsCondemned(m) && m.Leaving == "":
			c.dead = append(c.dead, m)
		case g.Replaces() && exists(m) && g.IsOutdated(m):
			c.old = append(c.old, m)
		default:
			c.fresh = append(c.fresh, m)
		}
	}
	return c
}

// Resize marks the machines that are to leave, and returns how many to add. Without
// mayRoll, none is replaced for being outdated.
func (g *Group) Resize(r *v1alpha1.Roster, mayRoll bool) (missing int) {
	size, c := g.Size(r), g.census(r)
	fresh, old, replaced := keep(c.fresh, size), keep(c.old, size), c.replaced

	surge, unavailable := g.limits(size)
	if !mayRoll || len(old)+replaced == 0 {
		surge, unavailable = 0, 0
	}
	// Each that goes must be made up for by a new one that works, or by the allowance.
	ready, floor := count(fresh, Works), size-unavailable
	for len(old) > 0 && (mayRoll || len(old)+len(fresh) > size) && len(old)-1+ready >= floor && (!Works(old[0]) || count(old, Works)-1+ready >= floor) {
		old[0].Leaving, old, replaced = v1alpha1.LeavingReplaced, old[1:], replaced+1
	}
	// Giving up on a Host takes an approval, which would hold up its substitute.
	if ready+count(old, Works) >= size {
		for _, m := range c.dead {
			m.Leaving = v1alpha1.LeavingUnhealthy
		}
	}
	return max(min(size-len(fresh), size+surge-len(fresh)-len(old)-replaced)-c.vacating, 0)
}

// keep scales some machines down to a count, and returns the rest, the next to go first.
func keep(machines []*v1alpha1.RosterMachine, most int) []*v1alpha1.RosterMachine {
	worth := func(m *v1alpha1.RosterMachine) int {
		switch {
		case !exists(m):
			return 0
		case m.Leaving != "":
			return 1
		case Boots(m) && !m.Joined:
			return 2
		case Boots(m) && !Works(m):
			return 3
		}
		return 4
	}
	slices.SortFunc(machines, func(a, b *v1alpha1.RosterMachine) int {
		return cmp.Or(cmp.Compare(worth(a), worth(b)), cmp.Compare(number(b.Name), number(a.Name)))
	})
	excess := max(len(machines)-most, 0)
	for i, m := range machines {
		if m.Leaving = ""; i < excess {
			m.Leaving = v1alpha1.LeavingScaledDown
		}
	}
	return machines[excess:]
}

func (g *Group) limits(size int) (surge, unavailable int) {
	u := cmp.Or(g.UpdateStrategy, &v1alpha1.UpdateStrategy{})
	if surge, unavailable = share(u.MaxSurge, "1", size, true), share(u.MaxUnavailable, "0", size, false); surge == 0 {
		unavailable = max(unavailable, 1)
	}
	return surge, unavailable
}

func share(given *intstr.IntOrString, fallback string, of int, roundUp bool) int {
	if given != nil {
		fallback = given.String()
	}
	n, _ := intstr.GetScaledValueFromIntOrPercent(new(intstr.Parse(fallback)), of, roundUp) // The spec has been checked.
	return n
}

// Add gives the group new entries, under the lowest names that are free.
func (g *Group) Add(r *v1alpha1.Roster, missing int, taken func(name string) bool) {
	listed := make(map[string]bool, len(r.Machines))
	for i := range r.Machines {
		listed[r.Machines[i].Name] = true
	}
	for n := 0; missing > 0; n++ {
		if name := g.MachineName(n); !listed[name] && !taken(name) {
			r.Machines, missing = append(r.Machines, v1alpha1.RosterMachine{Name: name, Pool: g.Name, Site: SiteOf(g.Source)}), missing-1
		}
	}
}

// Sort puts a roster's machines in the order in which they are made.
func Sort(r *v1alpha1.Roster) {
	pool := func(m v1alpha1.RosterMachine) string {
		if m.Pool == ControlPlane {
			return ""
		}
		return m.Pool
	}
	slices.SortFunc(r.Machines, func(a, b v1alpha1.RosterMachine) int {
		return cmp.Or(cmp.Compare(pool(a), pool(b)), cmp.Compare(number(a.Name), number(b.Name)))
	})
}
