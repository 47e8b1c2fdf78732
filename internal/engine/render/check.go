package render

import (
	"net/netip"
	"slices"

	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/secrets"
)

// Check reports everything that is wrong with the cluster's patches and with
// the configs of all its nodes, warnings included. A problem that many nodes
// share is reported once. The secrets may be nil.
//
// It accepts a cluster that has errors, and finds what it still can.
func Check(c *cluster.Cluster, s *secrets.Bundle) diag.List {
	r, problems := newRenderer(c, s)
	if c.Endpoint == nil || c.Contract.IsZero() || c.Kubernetes.IsZero() {
		return r.redact(problems)
	}

	known := culprits{}
	checked := map[netip.Addr]bool{c.VIP: true}
	for i := range c.Nodes {
		n := r.nodes[c.Nodes[i].Name]
		if n.Name == "" || n.Talos.IsZero() || slices.ContainsFunc(n.Patches, r.unreadable) {
			continue
		}
		b, failure := r.patched(n)
		if failure != nil {
			problems.Add(forNode(failure, n.Name)...)
			continue
		}
		problems.Add(forNode(r.blame(n.Node, r.review(n.Node, b), known), n.Name)...)

		for _, vip := range declaredVIPs(b) {
			if !checked[vip] {
				checked[vip] = true
				origin := r.culprit(n.Node, func(b built) bool { return slices.Contains(declaredVIPs(b), vip) })
				problems.Add(c.CheckVIP(vip, origin.Field)...)
			}
		}
	}
	return r.redact(problems)
}

func (r *Renderer) unreadable(p *cluster.Patch) bool { return r.patches[p].change == nil }

// declaredVIPs returns the VIPs that patches have set.
func declaredVIPs(b built) []netip.Addr {
	if !hasBothSections(b.patched) {
		return nil
	}
	return vips(b.patched)
}

// review returns all findings, including those that only Check looks for.
func (r *Renderer) review(n *cluster.Node, b built) []finding {
	_, findings := r.complete(n, b, Versions{})
	return append(findings, duplicates(b.patched)...)
}

// culprits remembers which shared patch caused a finding in a pool, which saves
// replaying the patches for each of its nodes.
type culprits map[symptom]*patch

type symptom struct {
	pool diag.Path
	finding
}

// blame traces findings to their cause. Known may be nil.
func (r *Renderer) blame(n *cluster.Node, findings []finding, known culprits) diag.List {
	var problems diag.List
	for _, f := range findings {
		key := symptom{n.Field.Parent(), f}
		p := known[key]
		if p == nil || slices.ContainsFunc(n.Patches, func(p *cluster.Patch) bool { return n.Field.Contains(p.Field) }) {
			p = r.culprit(n, func(b built) bool { return slices.Contains(r.review(n, b), f) })
		}

		d := diag.Diagnostic{Severity: f.severity, Field: n.Field, Message: f.message, Fix: f.fix}
		switch {
		case p != nil:
			d.Field, d.TextLine = p.Field, p.lineOf(f.path, f.message)
			if known != nil && !n.Field.Contains(p.Field) {
				known[key] = p
			}
		case f.setting != "":
			d.Field = f.setting
		}
		problems.Add(d)
	}
	return problems
}

// culprit replays a node's patches, and returns the last one that made the
// symptom appear. It returns nil if the symptom was there all along.
func (r *Renderer) culprit(n *cluster.Node, shows func(built) bool) *patch {
	b, problems := r.build(n, nil)
	if problems != nil {
		return nil
	}
	var last *patch
	before := shows(b)
	for i, source := range n.Patches {
		if b, problems = r.apply(b, n.Patches[i:i+1]); problems != nil {
			break
		}
		after := shows(b)
		if after && !before {
			last = r.patches[source]
		}
		before = after
	}
	return last
}
