package cluster

import (
	"cmp"
	"net/netip"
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
// that it finds, each with a field path. Patches must already be inline.
//
// If there are errors, the Cluster holds only what could be read. It is then
// good for finding further problems, and must never reach a machine.
func Resolve(tc *v1alpha1.TalosCluster) (*Cluster, diag.List) {
	r := &resolver{cluster: &Cluster{}, claimed: map[claim]diag.Path{}}
	r.identity(tc)
	r.versions(&tc.Spec)
	r.network(&tc.Spec)

	if tc.Spec.TalosVersion == "" {
		r.missing(spec.Child("talosVersion"), version.DefaultTalos().String())
	}
	base := r.layer(layer{}, spec, &tc.Spec.MachineSettings)
	base.rollout = r.rollout(base.rollout, spec.Child("rollout"), tc.Spec.Rollout)
	r.cluster.Talos, r.cluster.Rollout = base.talos, base.rollout

	if countNodes(&tc.Spec) > MaxNodes {
		r.Add(diag.Errorf(spec.Child("workers"), "the cluster has more than %d nodes", MaxNodes).
			WithFix("Split it into several clusters."))
		return r.cluster, r.List
	}
	r.controlPlane(base, &tc.Spec.ControlPlane)
	for i := range tc.Spec.Workers {
		r.pool(base, spec.Child("workers").Index(i), &tc.Spec.Workers[i])
	}

	c := r.cluster
	r.checkNodesOutsideSubnets()
	if c.VIP.IsValid() {
		r.Add(c.CheckVIP(c.VIP, "spec.controlPlane.vip")...)
	}
	slices.Sort(c.CountedPools)
	slices.SortStableFunc(c.Nodes, func(a, b Node) int {
		return cmp.Or(cmp.Compare(a.Role, b.Role), cmp.Compare(a.Name, b.Name))
	})
	return c, r.Merged()
}

// resolver gathers the model and its problems in one pass over the spec.
type resolver struct {
	diag.List
	cluster *Cluster
	claimed map[claim]diag.Path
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

	nodes := field.Child("nodes")
	switch n := len(cp.Nodes); {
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

	l := r.layer(base, field, &cp.MachineSettings)
	for i := range cp.Nodes {
		r.node(l, nodes.Index(i), &cp.Nodes[i], ControlPlane, "")
	}
}

func (r *resolver) pool(base layer, field diag.Path, p *v1alpha1.Pool) {
	if name := field.Child("name"); p.Name == "" {
		r.missing(name, "general")
	} else if p.Name == string(ControlPlane) {
		r.Add(diag.Errorf(name, "%s is what --pool calls the control planes", p.Name).WithFix("Choose another name."))
	} else if r.dnsName(name, p.Name) {
		r.claim(name, "pool name", p.Name)
	}

	switch {
	case p.Replicas == nil && p.MachineTemplate != nil:
		r.Add(diag.Errorf(field.Child("machineTemplate"), "a machine template needs a count").
			WithFix("Add replicas, or remove the template."))
	case p.Replicas == nil:
	case len(p.Nodes) > 0:
		r.Add(diag.Errorf(field.Child("replicas"), "a pool has either nodes or replicas").
			WithFix("Remove one, or make two pools."))
	case p.MachineTemplate == nil:
		r.Add(diag.Errorf(field.Child("replicas"), "a counted pool must say where its machines come from").
			WithFix("Add machineTemplate, or list nodes instead."))
	case r.inRange(field.Child("replicas"), *p.Replicas, 0, MaxNodes):
		r.cluster.CountedPools = append(r.cluster.CountedPools, p.Name)
	}

	l := r.layer(base, field, &p.MachineSettings)
	l.rollout = r.rollout(l.rollout, field.Child("rollout"), p.Rollout)
	if r.cluster.PoolRollouts == nil {
		r.cluster.PoolRollouts = map[string]Rollout{}
	}
	r.cluster.PoolRollouts[p.Name] = l.rollout
	for i := range p.Nodes {
		r.node(l, field.Child("nodes").Index(i), &p.Nodes[i], Worker, p.Name)
	}
}

func (r *resolver) node(outer layer, field diag.Path, in *v1alpha1.Node, role Role, pool string) {
	l := r.layer(outer, field, &in.MachineSettings)
	runtime := oneOf(r, field.Child("runtime"), in.Runtime, v1alpha1.RuntimeMachine, v1alpha1.RuntimeContainer)
	n := Node{
		Name:           in.Name,
		Role:           role,
		Pool:           pool,
		Field:          field,
		Address:        r.hostAddress(field.Child("address"), in.Address),
		InitialAddress: r.hostAddress(field.Child("initialAddress"), in.InitialAddress),
		UUID:           r.uuid(field.Child("uuid"), in.UUID),
		MAC:            r.mac(field.Child("mac"), in.MAC),
		Container:      runtime == v1alpha1.RuntimeContainer,
		Manage:         oneOf(r, field.Child("manage"), in.Manage, v1alpha1.ManageFull, v1alpha1.ManageConfig, v1alpha1.ManageNone),
		Talos:          l.talos,
		Image:          l.image.resolve(),
		Settings:       l.settings,
		VIPLink:        r.vipLink(field.Child("vipLink"), in.VIPLink, role),
		Patches:        l.orderedPatches(),
	}
	if in.Address == "" {
		r.missing(field.Child("address"), "192.0.2.11")
	}
	if n.InitialAddress == n.Address {
		n.InitialAddress = netip.Addr{}
	}
	r.claimName(&n)
	r.claimIdentity(&n)
	r.claimStaticAddresses(&n, l.interfacesField)
	r.checkFeatures(&n)
	r.cluster.Nodes = append(r.cluster.Nodes, n)
}

func (r *resolver) claimName(n *Node) {
	field := n.Field.Child("name")
	if n.Name == "" {
		r.missing(field, "prod-cp-0")
		return
	}
	if !r.dnsName(field, n.Name) || !r.claim(field, "node name", n.Name) {
		return
	}

	// Talos names etcd members, and by default Nodes, after the first label. A
	// joining control plane evicts a member of the same name.
	short, _, _ := strings.Cut(n.Name, ".")
	key := claim{"short name", short}
	first, taken := r.claimed[key]
	if !taken {
		r.claimed[key] = field
		return
	}
	d := diag.Warnf(field, "Talos shortens this name to %s, as it does %s", short, first).
		WithFix("Make the names differ before the first dot.")
	if n.Role == ControlPlane {
		d.Severity = diag.Error
	}
	r.Add(d)
}

func (r *resolver) claimIdentity(n *Node) {
	if n.Address.IsValid() {
		r.claim(n.Field.Child("address"), "address", n.Address.String())
	}
	if n.InitialAddress.IsValid() {
		r.claim(n.Field.Child("initialAddress"), "address", n.InitialAddress.String())
	}
	if n.UUID != "" {
		r.claim(n.Field.Child("uuid"), "UUID", n.UUID)
	}
	if n.MAC != "" {
		r.claim(n.Field.Child("mac"), "MAC address", n.MAC)
	}
}
