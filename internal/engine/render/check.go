package render

import (
	"net/netip"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/secrets"
)

// Check reports everything that is wrong with the cluster's patches and with
// the configs of all its nodes, warnings included. A problem that many nodes
// share is reported once. The secrets may be nil.
//
// It accepts a cluster that has errors, and finds what it still can. Only if
// there are none is the renderer of any use.
func Check(c *cluster.Cluster, s *secrets.Bundle) (*Renderer, diag.List) {
	r, problems := newRenderer(c, s)
	problems = r.redact(nil, problems)
	if c.Endpoint == nil || c.Contract.IsZero() || c.Kubernetes.IsZero() {
		return r, problems
	}

	known := &sync.Map{}
	found, vips := make([]diag.List, len(r.recipes)), make([][]netip.Addr, len(r.recipes))
	inParallel(len(r.recipes), func(i int) { found[i], vips[i] = r.checkNode(r.recipes[i], known) })

	checked := map[netip.Addr]bool{c.VIP: true}
	for i, n := range r.recipes {
		problems.Add(found[i]...)
		for _, vip := range vips[i] {
			if !checked[vip] {
				checked[vip] = true
				if origin := r.culprit(n.Node, func(d *draft) bool { return slices.Contains(d.vips(), vip) }); origin != nil {
					problems.Add(r.redact(nil, c.CheckVIP(vip, origin.Field))...)
				}
			}
		}
	}
	return r, problems.Merged()
}

// checkNode also returns the VIPs that the node's patches set.
func (r *Renderer) checkNode(n *recipe, known *sync.Map) (problems diag.List, vips []netip.Addr) {
	if n.Name == "" || n.Talos.IsZero() {
		return nil, nil
	}
	readable := true
	for _, declared := range n.Patches {
		p := r.patchFor(n.Node, declared)
		if readable = readable && !p.problems.HasErrors(); p != r.sources[declared].fixed {
			problems.Add(p.problems...)
		}
	}
	if !readable {
		return r.redact(n.Node, problems), nil
	}

	d, failure := r.patched(n)
	if failure == nil {
		vips = d.vips()
		n.checked, failure = r.conclude(n.Node, d, Versions{}, r.advice(n.Node, d), known)
	}
	return r.redact(n.Node, append(problems, failure...)), vips
}

// inParallel calls work for each number below n, on all processors.
func inParallel(n int, work func(int)) {
	var (
		next atomic.Int64
		wg   sync.WaitGroup
	)
	for range min(runtime.GOMAXPROCS(0), n) {
		wg.Go(func() {
			for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
				work(i)
			}
		})
	}
	wg.Wait()
}

// advice returns the warnings about a patched draft that only Check looks for.
func (r *Renderer) advice(n *cluster.Node, d *draft) []finding {
	if len(n.Patches) == 0 || !d.hasBothSections() {
		return nil
	}
	return append(duplicates(d), r.fights(n, d)...)
}

// symptom is a finding on the nodes that have the same patches.
type symptom struct {
	patches string
	finding
}

// blame traces findings to their cause. Known, which may be nil, remembers the
// patch behind each symptom, which saves replaying the patches for each node.
func (r *Renderer) blame(n *cluster.Node, findings []finding, known *sync.Map) diag.List {
	var problems diag.List
	for _, f := range findings {
		search := sync.OnceValue(func() *patch {
			return r.culprit(n, func(d *draft) bool {
				return slices.Contains(r.advice(n, d), f) || slices.Contains(r.complete(n, d.clone(), Versions{}), f)
			})
		})
		if known != nil {
			shared, _ := known.LoadOrStore(symptom{fieldsOf(n.Patches), f}, search)
			search, _ = shared.(func() *patch)
		}

		d := diag.Diagnostic{Severity: f.severity, Field: n.Field, Message: f.message, Fix: f.fix}
		switch p := search(); {
		case p != nil:
			d.Field, d.TextLine = p.Field, p.lineOf(f.path, f.message)
		case f.ofPatches:
			continue
		case f.setting != "":
			d.Field = f.setting
		}
		problems.Add(d)
	}
	return problems
}

// culprit replays a node's patches, and returns the last one that made the
// symptom appear. It returns nil if the symptom was there all along.
func (r *Renderer) culprit(n *cluster.Node, shows func(*draft) bool) *patch {
	d, problems := r.build(n, nil)
	if problems != nil {
		return nil
	}
	var last *patch
	before := shows(d)
	for _, declared := range n.Patches {
		p := r.patchFor(n, declared)
		if p.apply(d) != nil {
			break
		}
		after := shows(d)
		if after && !before {
			last = p
		}
		before = after
	}
	return last
}
