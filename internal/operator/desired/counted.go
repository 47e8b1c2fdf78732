package desired

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/engine/render"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/env"
	"lemnos.dev/lemnos/internal/operator/hosts"
	"lemnos.dev/lemnos/internal/operator/keys"
	"lemnos.dev/lemnos/internal/roster"
	"lemnos.dev/lemnos/internal/version"
)

// Roster returns a cluster's, which has no resource version if there is none yet.
func Roster(ctx context.Context, from client.Reader, tc *v1alpha1.TalosCluster) (*v1alpha1.Roster, error) {
	r := &v1alpha1.Roster{}
	if err := from.Get(ctx, client.ObjectKeyFromObject(tc), r); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("read the Roster: %w", err)
	} else if err != nil {
		r.ObjectMeta = env.Meta(tc, tc.Namespace, tc.Name)
	}
	return r, nil
}

func checkGroups(groups []roster.Group) error {
	total := 0
	for i := range groups {
		g := &groups[i]
		_, err := hosts.Selector(g.Source)
		switch total += g.Size(&v1alpha1.Roster{}); {
		case g.Source.Backend() == "":
			return condition.Stalled(v1alpha1.ReasonInvalidSpec, "%s.machineTemplate.spec: name where the machines come from, such as hosts: {}.", g.Sample.Field)
		case err != nil:
			return condition.Stalled(v1alpha1.ReasonInvalidSpec, "%s.machineTemplate.spec.hosts.selector: %v.", g.Sample.Field, err)
		case total > cluster.MaxNodes:
			return condition.Stalled(v1alpha1.ReasonInvalidSpec, "%s.replicas: a cluster has at most %d nodes.", g.Sample.Field, cluster.MaxNodes)
		case g.Name == "cp" && groups[0].Name == roster.ControlPlane:
			return condition.Stalled(v1alpha1.ReasonInvalidSpec, "%s.name: its machines would have the names of the control planes.", g.Sample.Field)
		}
	}
	return nil
}

// IsFrozen reports whether a pool's NodePool is at fault, and its machines are to stay as they are.
func (d *Declared) IsFrozen(pool string) bool { return d.Faults[pool] != nil }

// Assign reads a roster for the spec. It fails while that has yet to hear of a pool,
// whose machines would seem to have left.
func (d *Declared) Assign(r *v1alpha1.Roster) (roster.Assignment, error) {
	if i := slices.IndexFunc(d.Groups, func(g roster.Group) bool { return r.Pool(g.Name) == nil }); i >= 0 {
		return roster.Assignment{}, condition.Waiting(v1alpha1.ReasonWaitingForMachines, "The machines of the pool %s are being looked for.", d.Groups[i].Name)
	}
	a := roster.Assign(d.Groups, r, d.IsFrozen)
	for _, np := range d.NodePools {
		for _, n := range np.Spec.Nodes {
			if d.IsFrozen(np.Spec.Name) {
				a.Awaited = append(a.Awaited, n.Name)
			}
		}
	}
	return a, nil
}

// withoutVMs leaves out the workers that come and go beside a run.
func withoutVMs(spec v1alpha1.TalosClusterSpec, r *v1alpha1.Roster) v1alpha1.TalosClusterSpec {
	boots := map[string]bool{}
	for i := range r.Machines {
		boots[r.Machines[i].Name] = roster.Boots(&r.Machines[i])
	}
	spec.Workers = slices.Clone(spec.Workers)
	for i := range spec.Workers {
		pool := &spec.Workers[i]
		if pool.Nodes = slices.DeleteFunc(slices.Clone(pool.Nodes), func(n v1alpha1.Node) bool { return boots[n.Name] }); len(pool.Nodes) == 0 {
			pool.Nodes = nil
		}
	}
	return spec
}

// UserData renders the configs of VMs that do not exist yet, by name. Where a template
// uses a machine's address it gets a stand-in, which the next run puts right.
func (d *Declared) UserData(kept *keys.Kept, r *v1alpha1.Roster, machines []*v1alpha1.RosterMachine) (map[string][]byte, error) {
	nodes := map[string][]v1alpha1.Node{roster.ControlPlane: roster.Assign(d.Groups, r, d.IsFrozen).Nodes[roster.ControlPlane]}
	standIn := firstStandIn()
	for _, m := range machines {
		n := roster.Find(d.Groups, m.Pool).Node(r, m)
		standIn = standIn.Next()
		n.Address = standIn.String()
		nodes[m.Pool] = append(nodes[m.Pool], n)
	}
	c, problems := cluster.Resolve(d.WithNodes(nodes), d.Inputs)
	if problems.HasErrors() {
		return nil, invalid(problems)
	}
	renderer, err := render.New(c, kept.Bundle)
	if err != nil {
		return nil, err
	}

	configs := map[string][]byte{}
	for _, m := range machines {
		n, _ := c.Node(m.Name)
		versions := render.Declared(c, n)
		// A kubelet must not be newer than any API server, and none of those is older than the oldest kubelet.
		if oldest, err := version.Parse(d.Object.Status.KubernetesVersion); err == nil && oldest.Compare(versions.Kubelet) < 0 {
			versions.Kubelet = oldest
		}
		if d.Link != nil && d.Link.Version.Compare(versions.Kubelet) < 0 {
			versions.Kubelet = d.Link.Version
		}
		config, err := renderer.Node(m.Name, versions)
		if err != nil {
			return nil, err
		}
		configs[m.Name] = config.Bytes
	}
	return configs, nil
}

// firstStandIn begins a range that is kept for benchmarks.
func firstStandIn() netip.Addr { return netip.AddrFrom4([4]byte{198, 19, 128, 0}) }

// Specimens renders two made-up machines of each counted pool.
type Specimens struct {
	*render.Renderer

	// Names are by pool.
	Names map[string][]string
}

// Specimens returns them for a spec whose pools are all counted.
func (d *Declared) Specimens(kept *keys.Kept) (s *Specimens, err error) {
	s = &Specimens{Names: map[string][]string{}}
	nodes, standIn := map[string][]v1alpha1.Node{}, firstStandIn()
	for _, g := range d.Groups {
		for i := range 2 {
			standIn = standIn.Next()
			s.Names[g.Name], nodes[g.Name] = append(s.Names[g.Name], g.MachineName(i)), append(nodes[g.Name], v1alpha1.Node{Name: g.MachineName(i), Address: standIn.String()})
		}
	}
	c, problems := cluster.Resolve(d.WithNodes(nodes), d.Inputs)
	if problems.HasErrors() {
		return nil, invalid(problems)
	}
	s.Renderer, err = render.New(c, kept.Bundle)
	return s, err
}
