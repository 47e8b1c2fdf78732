package plan

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/journal"
)

// Migration is how far a pool has come in taking the place of other Nodes.
type Migration struct {
	Pool   string `json:"pool"`
	Paused bool   `json:"paused,omitempty"`
	// Remaining have yet to be drained, the next first.
	Remaining []string `json:"remaining,omitempty"`
	// Drained stay cordoned until their machines are gone.
	Drained []DrainedNode `json:"drained,omitempty"`
	// Spare counts the pool's working machines for which no Node has been drained.
	Spare int `json:"spare"`
}

// DrainedNode is one whose workloads have moved.
type DrainedNode struct {
	Name       string `json:"name"`
	ProviderID string `json:"providerID,omitempty"`
	// Machine is the Cluster API Machine that the Node says it is.
	Machine string `json:"machine,omitempty"`
}

// replaceable reports whether a Node is one of a migration's. One that two pools
// select is the first's, unless the other has begun on it.
func (v *view) replaceable(pool string, node facts.Node) bool {
	_, controlPlane := node.Labels["node-role.kubernetes.io/control-plane"]
	_, declared := v.declared[node.Name]
	if _, owned := v.journal.Machines[node.Name]; node.Talos || controlPlane || declared || owned {
		return false
	}
	first := ""
	for _, m := range slices.Backward(v.cluster.Migrations) {
		if !m.Selector.Matches(labels.Set(node.Labels)) {
			continue
		}
		if first = m.Pool; first == v.journal.Replaced[node.Name].Pool {
			break
		}
	}
	return first == pool
}

// spare counts the machines of a pool that could take a Node's workloads, less one for
// each Node that has gone or is going. A Ready Node alone is not enough: Talos
// reboots a worker whose API stays shut.
func (v *view) spare(pool string) int {
	spare := len(v.where(func(n *node) bool {
		node := v.facts.Kubernetes.Nodes[n.nodeName()]
		return n.declared && n.Pool == pool && v.joined(n) && v.lacks(n) == "" && node.Ready && !node.Cordoned
	}))
	for _, replaced := range v.journal.Replaced {
		if replaced.Pool == pool {
			spare--
		}
	}
	return spare
}

func (v *view) migrations() (all []Migration) {
	for _, spec := range v.cluster.Migrations {
		m := Migration{Pool: spec.Pool, Paused: spec.Paused, Spare: max(v.spare(spec.Pool), 0)}
		var begun, down, up []string
		for _, node := range sortedNodes(v.facts.Kubernetes.Nodes) {
			switch record := v.journal.Replaced[node.Name]; {
			case !v.replaceable(m.Pool, node):
			case record.Pool == m.Pool && record.Drained && node.Cordoned:
				m.Drained = append(m.Drained, DrainedNode{node.Name, node.ProviderID, node.Machine})
			case record.Pool == m.Pool:
				begun = append(begun, node.Name)
			// Those cost no capacity.
			case !node.Ready || node.Cordoned:
				down = append(down, node.Name)
			default:
				up = append(up, node.Name)
			}
		}
		m.Remaining = slices.Concat(begun, down, up)
		all = append(all, m)
	}
	return all
}

// planMigrations drains one Node at a time, and no more than there are machines to take their places.
func (b *builder) planMigrations() (steps []Step) {
	for _, m := range b.migrations() {
		if m.Paused || !b.options.selects(cluster.Node{Role: cluster.Worker, Pool: m.Pool}) {
			continue
		}
		spare := b.spare(m.Pool)
		for _, name := range m.Remaining {
			if b.journal.Replaced[name].Pool != m.Pool {
				spare--
			}
			if spare < 0 {
				break
			}
			s := clusterStep(Migrate, fmt.Sprintf("The pool %s takes the place of the Node %s, which is drained and stays cordoned.", m.Pool, name))
			s.ID, s.NodeName, s.Pool, s.Cost, s.Drain = stepID(Migrate, name), name, m.Pool, CostRestart, true
			if machine := b.facts.Kubernetes.Nodes[name].Machine; machine != "" && b.operator != nil {
				s.warn("Its Cluster API Machine %s is then scaled away.", machine)
			}
			steps = append(steps, b.warnOfBudgets(s))
		}
	}
	return steps
}

func (v *view) migrate(s Step) Move {
	k := v.facts.Kubernetes
	switch old, exists := k.Nodes[s.NodeName]; {
	case !k.Reachable:
		return wait("%s, to drain %s", lacksKubernetes, s.NodeName)
	case !exists:
		return Move{Done: true, Text: fmt.Sprintf("the Node %s is gone", s.NodeName)}
	case !v.replaceable(s.Pool, old):
		return stop(stale(s, "the pool %s has stopped selecting the Node %s", s.Pool, s.NodeName))
	}

	n := &node{Node: cluster.Node{Name: s.NodeName, Pool: s.Pool}}
	record := func(drained bool) func(*journal.Journal) {
		return func(j *journal.Journal) { j.Replace(s.NodeName, journal.Replaced{Pool: s.Pool, Drained: drained}) }
	}
	known := v.journal.Replaced[s.NodeName]
	// One that has been counted needs its replacement too: it may have been let back in to rescue a workload.
	if v.need(lookPeers); v.spare(s.Pool) < 0 || v.spare(s.Pool) == 0 && known.Pool != s.Pool {
		return v.endure(block(ReasonNodeNotReady, "", "No working machine of the pool %s is left to take the place of %s.", s.Pool, s.NodeName).
			fix("Repair the pool's machines, or add one."), etcdPatience)
	}
	if known.Pool != s.Pool || !k.Nodes[s.NodeName].Cordoned {
		if b := v.shutGate(s, n); b != nil {
			return v.endure(b, 0)
		}
	}
	move, drained := v.drain(s, n, facts.ForMigration)
	switch {
	case drained:
		return Move{Done: true, Text: fmt.Sprintf("the Node %s is drained, and stays cordoned", s.NodeName), Record: record(true)}
	case known != journal.Replaced{Pool: s.Pool} && move.Blocker == nil:
		return move.also(record(false))
	}
	return move
}

// forgetMigrations drops the count of each pool that the spec has, and that no longer replaces any Node.
func (v *view) forgetMigrations(j *journal.Journal) {
	maps.DeleteFunc(j.Replaced, func(_ string, r journal.Replaced) bool {
		return slices.Contains(v.cluster.Pools, r.Pool) && !slices.ContainsFunc(v.cluster.Migrations, func(m cluster.Migration) bool { return m.Pool == r.Pool })
	})
}
