package plan

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/journal"
	"lemnos.dev/lemnos/internal/engine/machineconfig"
	"lemnos.dev/lemnos/internal/engine/render"
)

// Comparison is what an edit of the spec would do to a cluster that matches it now.
type Comparison struct {
	Cluster string `json:"cluster"`
	// Nodes holds only those that change.
	Nodes     []NodeChange `json:"nodes"`
	Unchanged int          `json:"unchanged"`
	// Blockers are those that a plan would have, whatever the machines' state.
	Blockers []Blocker `json:"blockers"`
}

// NodeChange is what an edit does to one node.
type NodeChange struct {
	Node string `json:"node"`
	// Change is add, remove or replace.
	Change  machineconfig.Op       `json:"change"`
	Cost    Cost                   `json:"cost"`
	Reasons []string               `json:"reasons"`
	Diff    []machineconfig.Change `json:"diff,omitempty"`
}

func (c *NodeChange) costs(cost Cost, format string, args ...any) {
	if c.Reasons = append(c.Reasons, fmt.Sprintf(format, args...)); cost.Exceeds(c.Cost) {
		c.Cost = cost
	}
}

// Compare plans one spec against a cluster that is imagined from another. Each
// change of config goes through the same rules as in a real plan.
func Compare(base, next Spec) *Comparison {
	// Both sides hold the same placeholders for the secrets.
	next.ClusterID = "placeholder"
	was, b := New(base, Options{}), &builder{view: New(next, Options{}).view(&facts.Facts{}, journal.Journal{}, nil)}
	b.etcd.exists = true
	out := &Comparison{Cluster: next.Cluster.Name, Nodes: []NodeChange{}}

	// A machine that goes by another name is still the same machine.
	gone := map[netip.Addr]cluster.Node{}
	for _, n := range base.Cluster.Nodes {
		if _, stays := b.declared[n.Name]; !stays {
			gone[n.Address] = n
		}
	}
	for _, n := range next.Cluster.Nodes {
		change := NodeChange{Node: n.Name, Change: machineconfig.Replace, Cost: CostNone}
		old, existed := was.declared[n.Name]
		if !existed {
			old, existed = gone[n.Address]
			delete(gone, n.Address)
		}
		if existed {
			b.compareNode(&change, was.imagine(old, n), old, base.Cluster)
		} else if change.Change = machineconfig.Add; n.Container {
			change.costs(CostNone, "It joins.")
		} else {
			change.costs(CostReboot, "Talos is installed on it, and it joins.")
		}
		if len(change.Reasons) == 0 {
			out.Unchanged++
		} else {
			out.Nodes = append(out.Nodes, change)
		}
	}
	for _, n := range base.Cluster.Nodes {
		if gone[n.Address].Name == n.Name {
			out.Nodes = append(out.Nodes, departure(n))
		}
	}

	if from, to := base.Cluster.CAFingerprint, next.Cluster.CAFingerprint; from != to && from != "" && to != "" {
		b.block(block(ReasonOtherSecrets, "", "The two pin different Talos CAs.").fix("Change caFingerprint only after the CA was rotated."))
	}
	if from := base.Cluster.Kubernetes; from.Compare(next.Cluster.Kubernetes) > 0 {
		b.block((&rollout{builder: b}).kubernetesBehind(from))
	}
	out.Blockers = append([]Blocker{}, b.plan.Blockers...)
	return out
}

func departure(old cluster.Node) NodeChange {
	change := NodeChange{Node: old.Name, Change: machineconfig.Remove, Cost: CostNone}
	if n := (&node{Node: old, machine: &facts.Machine{}}); n.managed() && n.reboots() {
		change.costs(CostDataLoss, "It is drained and wiped, once that is allowed with --allow wipe=%s.", n.Name)
	} else {
		change.costs(CostNone, "It leaves the spec. Lemnos does not wipe it.")
	}
	return change
}

// imagine returns a node of the next spec, on a machine that is as this spec wants it.
func (p *Planner) imagine(old, next cluster.Node) *node {
	config, _ := p.configs.Config(old.Name, render.Declared(p.cluster, old)) // The spec has been checked.
	m := &facts.Machine{
		Address: old.Address, State: facts.Configured, Config: config, Hostname: cmp.Or(config.Hostname(), old.Name), NodeName: old.Name,
		System: facts.System{
			Talos: old.Talos, Schematic: old.Image.SchematicID, Extensions: old.Image.Extensions, Overlay: old.Image.Overlay,
			Platform: old.Image.Platform, SecureBoot: old.Image.SecureBoot,
		},
	}
	if old.Container {
		m.System.Platform = "container"
	}
	return &node{Node: next, declared: true, owned: true, machine: m, record: journal.Machine{Joined: true, Applied: config.Hash()}}
}

func (b *builder) compareNode(change *NodeChange, n *node, old cluster.Node, base *cluster.Cluster) {
	if !n.managed() {
		return
	}
	has, wants := b.running(n), b.wanted(n)
	desired, blocker := b.render(n, wants)
	if b.block(blocker); blocker != nil {
		return
	}
	change.Diff = machineconfig.Diff(n.machine.Config, desired)

	s, blocker := b.change(Step{Cost: CostNone}, n, has)
	t := &track{node: n, versions: has, config: n.machine.Config}
	r := &rollout{builder: b}
	// An upgrade in the same edit comes first.
	if blocker != nil && (blocker.Reason != ReasonConfigTooNew || tooNew(n, desired, n.Talos) != nil) {
		b.block(blocker.showing(nil))
	}
	if s.Reason != "" || blocker != nil {
		change.costs(s.Cost, "%s", cmp.Or(s.Reason, "The spec has changed."))
	}

	b.block(r.talosBlocker(t))
	if from, to := systemOf(n.machine), (journal.System{Talos: wants.Talos, Schematic: wants.SchematicID}); !matches(from, wants) && n.reboots() {
		change.costs(CostReboot, "It goes from %s to %s.", describe(from), describe(to))
		_, loss := r.extensionLoss(t, wants)
		b.block(loss)
	}
	if base.Kubernetes != b.cluster.Kubernetes {
		change.costs(CostRestart, "Kubernetes goes from %s to %s.", base.Kubernetes, b.cluster.Kubernetes)
	}
	if !slices.Equal(old.Unread(), n.Unread()) {
		change.costs(CostNone, "An encrypted patch has changed, or a template that needs a secret value. Without the keys, all that it costs is not known.")
	}
	if len(change.Reasons) == 0 && len(change.Diff) > 0 {
		change.costs(CostNone, "Nothing is applied for this alone. The node gets it with its next change.")
	}
}
