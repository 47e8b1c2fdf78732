package plan

import (
	"fmt"
	"maps"
	"slices"

	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/engine/facts"
)

// notes lists what Lemnos leaves alone or could not compare.
func (v *view) notes() []Note {
	notes := []Note{}
	note := func(node, format string, args ...any) {
		notes = append(notes, Note{Node: node, Text: fmt.Sprintf(format, args...)})
	}

	if !v.HasSecrets() {
		note("", "Configs were not compared: that takes the secrets, or a talosconfig with the admin role.")
		if k := v.facts.Kubernetes; !k.Reachable {
			note("", "Nodes and the journal were not read: %s.", k.Problem)
		}
	}
	// No error, or the command that removed a node could not be run again.
	for _, a := range v.options.Allow {
		if a.Node != "" && v.node(a.Node) == nil {
			note("", "The consent %s names no node that the cluster has.", a)
		}
	}
	for _, skip := range v.options.Skip {
		if skip.Node != "" && v.node(skip.Node) == nil {
			note("", "The check %s is skipped for %s, which is no node of the cluster.", skip.Check, skip.Node)
		}
	}
	v.noteOperator(note)
	for _, n := range v.where(func(n *node) bool { return n.declared && v.options.selects(n.Node) }) {
		if !n.managed() {
			note(n.Name, "It has `manage: none`, so it is only observed.")
		} else if lack := v.lacks(n); lack != "" && n.configured() && v.joined(n) && v.facts.Kubernetes.Reachable {
			note(n.Name, "It is not healthy: waiting for %s.", lack)
		}
	}
	for _, node := range v.unmanagedNodes() {
		replaced := slices.ContainsFunc(v.cluster.Migrations, func(m cluster.Migration) bool { return v.replaceable(m.Pool, node) })
		if !replaced && !v.counted(node.Name, v.journal.Machines[node.Name]) {
			note(node.Name, "This Node is not in the spec and Lemnos does not own it, so it is left alone as unmanaged.")
		}
	}
	for _, m := range v.unmanagedMembers() {
		note("", "etcd lists %s, which is no known machine, so it is left alone as unmanaged.", v.describe(m))
	}
	return notes
}

// noteOperator says what is the operator's to do.
func (v *view) noteOperator(note func(node, format string, args ...any)) {
	if name := v.journal.Manager.Name; name != "" && v.operator == nil && v.options.Request.Action == "" && !v.options.TakeOver {
		note("", "The operator manages this cluster, as the TalosCluster %s, so apply takes --take-over.", name)
	}
	for _, pool := range v.cluster.CountedPools {
		note("", "Pool %s has replicas rather than named nodes, so it is left to the operator.", pool)
	}
}

func (v *view) unmanagedNodes() []facts.Node {
	unmanaged := maps.Clone(v.facts.Kubernetes.Nodes)
	for _, n := range v.nodes {
		delete(unmanaged, n.nodeName())
		delete(unmanaged, n.Name)
	}
	return sortedNodes(unmanaged)
}

func (v *view) unmanagedMembers() []facts.Member {
	return slices.DeleteFunc(slices.Clone(v.etcd.members), func(m facts.Member) bool {
		return slices.ContainsFunc(v.nodes, func(n *node) bool {
			return n.machine.Etcd.ID == m.ID || n.record.Member == m.ID || slices.Contains(m.Peers, n.Address)
		})
	})
}
