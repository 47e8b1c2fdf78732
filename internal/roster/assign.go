package roster

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/backend"
)

// Assignment is a roster in the terms of a spec.
type Assignment struct {
	Roster *v1alpha1.Roster
	// Nodes are by pool.
	Nodes map[string][]v1alpha1.Node
	// Awaited names the machines that are no nodes yet, and Leaving the VMs to drain.
	Awaited, Leaving []string
	// Progress is by pool, in the order of the groups.
	Progress []Progress
}

// Progress is how far a pool is from its spec.
type Progress struct {
	Pool          string
	Size, Updated int
	// Short counts the nodes that it lacks.
	Short int
	// Reason and Message are empty if it has nothing left to do.
	Reason, Message string
	// Stalled is set if that takes a person, whatever the reason.
	Stalled bool
}

// Assign reads a roster. The machines of a frozen pool are all awaited, and so left alone.
func Assign(groups []Group, r *v1alpha1.Roster, frozen func(pool string) bool) Assignment {
	a := Assignment{Roster: r, Nodes: map[string][]v1alpha1.Node{}}
	// A cloud gives the address of a VM that is gone to the next, perhaps before that is known.
	newest := map[string]*v1alpha1.RosterMachine{}
	for i := range r.Machines {
		if m := &r.Machines[i]; newest[m.Address] == nil || newest[m.Address].RequestedAt.Before(m.RequestedAt) {
			newest[m.Address] = m
		}
	}
	for i := range r.Machines {
		m := &r.Machines[i]
		switch g := Find(groups, m.Pool); {
		case frozen(m.Pool):
			a.Awaited = append(a.Awaited, m.Name)
		case m.Discarded && m.Leaving == "", m.Leaving == "" && (g == nil || !isNode(m) || newest[m.Address] != m):
			a.Awaited = append(a.Awaited, m.Name)
		case m.Leaving == "":
			a.Nodes[m.Pool] = append(a.Nodes[m.Pool], g.Node(r, m))
		case Boots(m) && !m.Discarded && !NeedsNoRun(m):
			a.Leaving = append(a.Leaving, m.Name)
		}
	}
	for i := range groups {
		a.Progress = append(a.Progress, groups[i].progress(r, a.Nodes[groups[i].Name]))
	}
	return a
}

// NeedsNoRun reports whether a VM that leaves has nothing to drain.
func NeedsNoRun(m *v1alpha1.RosterMachine) bool { return m.Leaving == v1alpha1.LeavingLost }

// isNode reports whether the engine is to know of a machine. A VM joins by itself first.
func isNode(m *v1alpha1.RosterMachine) bool {
	switch {
	case m.Address == "":
		return false
	case Boots(m):
		return m.Joined
	}
	return m.Site == HostsSite || m.Joined || m.UUID != "" || m.MAC != ""
}

// Node returns a machine as a node, with the settings that no layer of the spec may override.
func (g *Group) Node(r *v1alpha1.Roster, m *v1alpha1.RosterMachine) v1alpha1.Node {
	n, image := v1alpha1.Node{Name: m.Name, Address: m.Address, UUID: m.UUID, MAC: m.MAC}, &v1alpha1.Image{}
	if site := r.Site(m.Site); site != nil && backend.IsVM(site.Source) {
		platform := backend.PlatformOf(site.Source.Backend())
		n.SetHostname, n.Install, n.Image, image.Platform = new(true), &v1alpha1.Install{Disk: platform.Disk}, image, platform.Name
	}
	// What is going to be replaced is not upgraded too.
	if g.Replaces() && m.Joined && g.IsOutdated(m) {
		if n.TalosVersion = m.TalosVersion; g.Sample.Image.SchematicID != "" {
			n.Image, image.SchematicID = image, m.SchematicID
		}
	}
	return n
}

func (g *Group) progress(r *v1alpha1.Roster, nodes []v1alpha1.Node) Progress {
	members, all := Members(r, g.Name), r.MachinesOf(g.Name)
	p := Progress{Pool: g.Name, Size: g.Size(r), Updated: count(members, func(m *v1alpha1.RosterMachine) bool { return m.Joined && !g.IsOutdated(m) })}
	p.Short = max(p.Size-len(nodes), 0)

	problem := cmp.Or(r.Site(SiteOf(g.Source)), &v1alpha1.Site{}).Problem
	problem = cmp.Or(problem, cmp.Or(r.Pool(g.Name), &v1alpha1.RosterPool{}).Problem)
	if i := slices.IndexFunc(all, func(m *v1alpha1.RosterMachine) bool { return m.Problem != nil }); problem == nil && i >= 0 {
		problem = &v1alpha1.Problem{Reason: all[i].Problem.Reason, Message: all[i].Name + ": " + all[i].Problem.Message}
	}

	p.Reason = v1alpha1.ReasonWaitingForMachines
	switch outdated := count(members, g.IsOutdated); {
	case p.Short > 0:
		p.Message = fmt.Sprintf("The pool %s has %d of its %d machines.", g.Name, len(nodes), p.Size)
	case g.Replaces() && outdated > 0:
		p.Message = fmt.Sprintf("The pool %s has yet to replace %d of its machines.", g.Name, outdated)
	case len(all) > p.Size:
		p.Message = fmt.Sprintf("The pool %s has yet to give up %d of its machines.", g.Name, len(all)-p.Size)
	case problem == nil:
		p.Reason = ""
	}
	if problem != nil {
		p.Reason, p.Message = problem.Reason, strings.TrimSpace(p.Message+" "+problem.Message)
	}
	return p
}

// LacksControlPlanes reports whether some counted control plane is no node yet.
func (a Assignment) LacksControlPlanes() bool {
	return len(a.Progress) > 0 && a.Progress[0].Pool == ControlPlane && a.Progress[0].Short > 0
}

// Lacking returns the first pool that is short of nodes, or with workers the first of those, or nil.
func (a Assignment) Lacking(workers bool) *Progress {
	return a.first(func(p Progress) bool { return p.Short > 0 && (!workers || p.Pool != ControlPlane) })
}

// Unsettled returns the first pool that has something left to do, or nil.
func (a Assignment) Unsettled() *Progress {
	return a.first(func(p Progress) bool { return p.Reason != "" })
}

// Of returns a pool's progress, or nil if it is not counted.
func (a Assignment) Of(pool string) *Progress {
	return a.first(func(p Progress) bool { return p.Pool == pool })
}

func (a Assignment) first(test func(Progress) bool) *Progress {
	if i := slices.IndexFunc(a.Progress, test); i >= 0 {
		return &a.Progress[i]
	}
	return nil
}
