package cluster

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/version"
)

// Limits on a cluster's size.
const (
	MaxNodes         = 10_000
	MaxControlPlanes = 15
)

const spec diag.Path = "spec"

// Resolve checks a TalosCluster and builds its model. It reports every problem
// that it finds, each with a field path.
//
// If there are errors, the Cluster holds only what could be read. It is then
// good for finding further problems, and must never reach a machine.
func Resolve(tc *v1alpha1.TalosCluster, inputs Inputs) (*Cluster, diag.List) {
	r := &resolver{
		cluster: &Cluster{}, inputs: inputs,
		claimed: map[claim]diag.Path{}, patchAt: map[diag.Path]*Patch{}, hardening: map[string][]hardeningPatch{},
	}
	e := &expander{resolver: r, values: overlayValues(inputs.Values, tc.Spec.Values), secret: map[diag.Path]string{}}
	if tc.Spec.Template {
		tc = e.expand(tc)
	}
	expansion := len(r.List)
	r.takeStock()
	r.resolve(tc)
	return r.cluster, e.tidy(r.List, expansion).Merged()
}

func (r *resolver) resolve(tc *v1alpha1.TalosCluster) {
	r.identity(tc)
	r.versions(&tc.Spec)
	r.provider(&tc.Spec)
	r.capi(tc)
	r.network(&tc.Spec)
	r.backup(spec.Child("backup"), tc.Spec.Backup)
	r.operation(&tc.Spec)

	if tc.Spec.TalosVersion == "" {
		r.missing(spec.Child("talosVersion"), version.DefaultTalos().String())
	}
	base := r.layer(layer{values: r.inputs.Values}, spec, &tc.Spec.MachineSettings)
	base.rollout = r.rollout(base.rollout, spec.Child("rollout"), tc.Spec.Rollout)
	r.cluster.Talos, r.cluster.Rollout = base.talos, base.rollout

	if countNodes(&tc.Spec) > MaxNodes {
		r.Add(diag.Errorf(spec.Child("workers"), "the cluster has more than %d nodes", MaxNodes).
			WithFix("Split it into several clusters."))
		return
	}
	r.defineProfiles(base, tc.Spec.Profiles)
	if !r.cluster.IsProvided() {
		r.controlPlane(base, &tc.Spec.ControlPlane)
	}
	for i := range tc.Spec.Workers {
		r.pool(base, spec.Child("workers").Index(i), &tc.Spec.Workers[i])
	}

	c := r.cluster
	r.checkNodesOutsideSubnets()
	r.checkNamesKnown()
	if c.VIP.IsValid() {
		r.Add(c.CheckVIP(c.VIP, "spec.controlPlane.vip")...)
	}
	slices.Sort(c.CountedPools)
	c.Hardening = slices.Sorted(maps.Keys(r.hardening))
	slices.SortStableFunc(c.Nodes, func(a, b Node) int {
		return cmp.Or(cmp.Compare(a.Role, b.Role), cmp.Compare(a.Name, b.Name))
	})
}

// resolver gathers the model and its problems in one pass over the spec.
type resolver struct {
	diag.List
	cluster  *Cluster
	inputs   Inputs
	claimed  map[claim]diag.Path
	patchAt  map[diag.Path]*Patch
	profiles map[string]v1alpha1.Profile
	// hardening holds the HardeningProfiles that have been checked.
	hardening map[string][]hardeningPatch
}

// claim is a value that only one thing in a cluster may have.
type claim struct{ what, value string }

// claim records that field holds a value, and reports a second holder.
func (r *resolver) claim(field diag.Path, what, value string) bool {
	if first, taken := r.claimed[claim{what, value}]; taken {
		r.Add(diag.Errorf(field, "duplicate %s %s, also at %s", what, value, first).
			WithFix("Change one of the two."))
		return false
	}
	r.claimed[claim{what, value}] = field
	return true
}

func countNodes(s *v1alpha1.TalosClusterSpec) int {
	n := len(s.ControlPlane.Nodes)
	for i := range s.Workers {
		n += len(s.Workers[i].Nodes)
	}
	return n
}

func (r *resolver) identity(tc *v1alpha1.TalosCluster) {
	c, s := r.cluster, &tc.Spec
	if tc.Name == "" {
		r.missing("metadata.name", "prod")
	} else {
		r.dnsName("metadata.name", tc.Name)
	}
	c.Name = cmp.Or(s.ClusterName, tc.Name)

	c.CAFingerprint = strings.ToLower(s.CAFingerprint)
	if digest, ok := strings.CutPrefix(c.CAFingerprint, "sha256:"); c.CAFingerprint != "" && (!ok || !sha256Hex.MatchString(digest)) {
		r.Add(diag.Errorf(spec.Child("caFingerprint"), "not a fingerprint").
			WithFix(`Write "sha256:" and 64 hex digits. Without this field, "lemnos validate" prints the right value.`))
		c.CAFingerprint = ""
	}
}

func (r *resolver) controlPlane(base layer, cp *v1alpha1.ControlPlane) {
	field := spec.Child("controlPlane")
	r.cluster.VIP = r.hostAddress(field.Child("vip"), cp.VIP)

	r.cluster.AllowScheduling = cp.AllowScheduling

	nodes, n := field.Child("nodes"), len(cp.Nodes)
	counted := r.counted(field, cp.Replicas, cp.MachineTemplate, n)
	if cp.Replicas != nil {
		nodes, n = field.Child("replicas"), int(*cp.Replicas)
	}
	switch {
	case n == 0:
		r.Add(diag.Errorf(nodes, "the cluster has no control plane").
			WithFix("List one or three nodes, each with a name and an address."))
	case n > MaxControlPlanes:
		r.Add(diag.Errorf(nodes, "%d control planes are more than the limit of %d", n, MaxControlPlanes).
			WithFix("Keep three or five, and make the rest workers."))
	case n%2 == 0:
		r.Add(diag.Warnf(nodes, "an even number of control planes (%d) survives no more failures than %d, since etcd needs a majority", n, n-1).
			WithFix("Use %d or %d.", n-1, n+1))
	}

	r.group(group{role: ControlPlane, field: field, layer: r.layer(base, field, &cp.MachineSettings)}, cp.Profiles, cp.Nodes, counted)
}

func (r *resolver) pool(base layer, field diag.Path, p *v1alpha1.Pool) {
	if name := field.Child("name"); p.Name == "" {
		r.missing(name, "general")
	} else if p.Name == string(ControlPlane) {
		r.Add(diag.Errorf(name, "%s is what --pool calls the control planes", p.Name).WithFix("Choose another name."))
	} else if r.dnsName(name, p.Name) {
		r.claim(name, "pool name", p.Name)
	}

	l := r.layer(base, field, &p.MachineSettings)
	l.rollout = r.rollout(l.rollout, field.Child("rollout"), p.Rollout)
	if r.cluster.PoolRollouts == nil {
		r.cluster.PoolRollouts = map[string]Rollout{}
	}
	r.cluster.PoolRollouts[p.Name], r.cluster.Pools = l.rollout, append(r.cluster.Pools, p.Name)
	r.migration(field.Child("replaces"), p.Name, p.Replaces)
	r.group(group{role: Worker, pool: p.Name, field: field, layer: l}, p.Profiles, p.Nodes, r.countedPool(field, p))
}

// group is the control plane or a pool.
type group struct {
	role  Role
	pool  string
	field diag.Path
	layer layer
}

func (r *resolver) group(g group, profiles []string, nodes []v1alpha1.Node, counted *v1alpha1.MachineTemplate) {
	usual := r.withProfiles(g.layer, g.field.Child("profiles"), profiles)
	for i := range nodes {
		field, outer := g.field.Child("nodes").Index(i), usual
		if own := nodes[i].Profiles; own != nil {
			outer = r.withProfiles(g.layer, field.Child("profiles"), own)
		}
		r.node(outer, field, &nodes[i], g.role, g.pool)
	}
	if counted == nil {
		return
	}

	c := r.cluster
	sample := usual.node(g.field, g.role, g.pool)
	sample.Name = fmt.Sprintf("%s-%s-0", strings.ReplaceAll(c.Name, ".", "-"), cmp.Or(g.pool, "cp"))
	r.onPlatform(&sample, counted.Spec)
	sample.Patches = r.patchesOf(&usual, &sample)
	r.checkFeatures(&sample)
	c.Samples, c.CountedPools = append(c.Samples, sample), append(c.CountedPools, cmp.Or(g.pool, string(ControlPlane)))
}
