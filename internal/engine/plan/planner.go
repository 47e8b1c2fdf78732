package plan

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/journal"
	"lemnos.dev/lemnos/internal/engine/machineconfig"
	"lemnos.dev/lemnos/internal/engine/render"
)

// Configs renders a node's config. The same arguments give the same config.
type Configs interface {
	Config(node string, versions render.Versions) (*machineconfig.Config, error)
}

// Spec is what a cluster should be.
type Spec struct {
	Cluster *cluster.Cluster
	Configs Configs
	// ClusterID comes from the secrets. Without them it is empty, Configs holds
	// placeholders, and configs are neither compared nor delivered.
	ClusterID string
}

// Planner plans for one spec. It is immutable and safe for concurrent use.
type Planner struct {
	cluster *cluster.Cluster
	configs Configs
	// digest stands for the cluster's ID in the journal.
	digest   string
	options  Options
	declared map[string]cluster.Node
}

// New returns a Planner.
func New(spec Spec, options Options) *Planner {
	p := &Planner{cluster: spec.Cluster, configs: spec.Configs, options: options, declared: map[string]cluster.Node{}}
	if spec.ClusterID != "" {
		sum := sha256.Sum256([]byte(spec.ClusterID))
		p.digest = hex.EncodeToString(sum[:8])
	}
	for _, n := range spec.Cluster.Nodes {
		p.declared[n.Name] = n
	}
	return p
}

// HasSecrets reports whether configs can be compared and delivered.
func (p *Planner) HasSecrets() bool { return p.digest != "" }

// CheckOptions refuses a node or pool that neither the spec nor the journal
// knows: a misspelt name must not pass for "nothing to do".
func (p *Planner) CheckOptions(j journal.Journal) error {
	names := slices.Clone(p.options.Nodes)
	for _, a := range p.options.Allow {
		names = append(names, a.Node)
	}
	for _, name := range names {
		_, declared := p.declared[name]
		if _, owned := j.Machines[name]; name != "" && !declared && !owned {
			return fmt.Errorf("the cluster has no node %q; it has %s", name, list(slices.Sorted(maps.Keys(p.declared))))
		}
	}

	var pools []string
	for _, n := range p.cluster.Nodes {
		if !slices.Contains(pools, poolOf(n)) {
			pools = append(pools, poolOf(n))
		}
	}
	for _, pool := range p.options.Pools {
		if !slices.Contains(pools, pool) {
			return fmt.Errorf("the cluster has no pool %q with named nodes; it has %s", pool, list(pools))
		}
	}
	return nil
}

// Scope says what Make, Status and Adopt need observed.
func (p *Planner) Scope(j journal.Journal) facts.Scope {
	return facts.Scope{Addresses: p.addresses(j, p.names(j, false)), Kubernetes: true}
}

// names lists the declared nodes, then the owned ones that have left the spec.
func (p *Planner) names(j journal.Journal, controlPlanesOnly bool) []string {
	var names, gone []string
	for _, n := range p.cluster.Nodes {
		if n.Role == cluster.ControlPlane || !controlPlanesOnly {
			names = append(names, n.Name)
		}
	}
	for name, record := range j.Machines {
		if _, declared := p.declared[name]; !declared && (record.ControlPlane || !controlPlanesOnly) {
			gone = append(gone, name)
		}
	}
	slices.Sort(gone)
	return append(names, gone...)
}

// addresses lists everywhere that the named nodes might answer.
func (p *Planner) addresses(j journal.Journal, names []string) []netip.Addr {
	var addresses []netip.Addr
	for _, name := range names {
		n, record := p.declared[name], j.Machines[name]
		addresses = append(addresses, n.Address, record.Address, n.InitialAddress)
	}
	slices.SortFunc(addresses, netip.Addr.Compare)
	return slices.DeleteFunc(slices.Compact(addresses), func(a netip.Addr) bool { return !a.IsValid() })
}

// view is a planner's reading of one observation.
type view struct {
	*Planner

	facts   *facts.Facts
	journal journal.Journal
	// nodes are those that were observed, in the order of names.
	nodes []*node
	etcd  etcd
}

func (p *Planner) view(f *facts.Facts, j journal.Journal, names []string) *view {
	v := &view{Planner: p, facts: f, journal: j}
	for _, name := range names {
		v.nodes = append(v.nodes, v.locate(name))
	}
	v.markDuplicates()
	v.etcd = readEtcd(v.nodes)
	return v
}

func (v *view) node(name string) *node {
	if i := slices.IndexFunc(v.nodes, func(n *node) bool { return n.Name == name }); i >= 0 {
		return v.nodes[i]
	}
	return nil
}

// where returns the observed nodes that pass a test.
func (v *view) where(test func(*node) bool) []*node {
	return slices.DeleteFunc(slices.Clone(v.nodes), func(n *node) bool { return !test(n) })
}

func namesOf(nodes []*node) string {
	names := make([]string, 0, len(nodes))
	for _, n := range nodes {
		names = append(names, n.Name)
	}
	return list(names)
}

// render returns a node's config for some versions.
func (v *view) render(n *node, versions render.Versions) (*machineconfig.Config, *Blocker) {
	config, err := v.configs.Config(n.Name, versions)
	if err != nil {
		return nil, block(ReasonInvalidConfig, n.Name, "Its config cannot be rendered: %v.", err).fix("Correct the cluster file.")
	}
	return config, nil
}
