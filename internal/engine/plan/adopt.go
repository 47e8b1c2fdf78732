package plan

import (
	"maps"
	"reflect"

	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/journal"
	"lemnos.dev/lemnos/internal/engine/machineconfig"
)

// Adopt returns the record of what needs no step: that the cluster exists, and
// that a machine which already matches the spec is owned. It rebuilds a lost
// journal, and changes nothing in one that is current. It may be nil.
func (p *Planner) Adopt(f *facts.Facts, j journal.Journal) func(*journal.Journal) {
	v := p.view(f, j, p.names(j, false))
	// What a restore finds is about to be replaced.
	if p.ReadsOnly() || p.restores() || !v.etcd.exists || !v.HasSecrets() || len(v.standstill()) > 0 {
		return nil
	}

	matching := v.where(v.adoptable)
	return func(latest *journal.Journal) {
		latest.Cluster, latest.Formed = v.digest, true
		if v.abandonsRestore() && latest.Restore == j.Restore {
			latest.Restore = journal.Restore{}
		}
		if maps.Equal(latest.Manifests, j.Manifests) {
			v.adoptManifests(latest)
		}
		v.forgetMigrations(latest)
		maps.DeleteFunc(latest.Machines, func(name string, _ journal.Machine) bool { return v.delegates() && v.node(name) == nil })
		// What the spec says to leave alone is not Lemnos's to remove later.
		for _, n := range v.where(func(n *node) bool { return n.declared && !n.managed() }) {
			delete(latest.Machines, n.Name)
		}
		for _, n := range matching {
			// Another run has been at this machine since it was observed.
			if !reflect.DeepEqual(latest.Machines[n.Name], n.record) {
				continue
			}
			latest.Edit(n.Name, func(record *journal.Machine) {
				v.remember(n, record)
				record.Joined = v.joined(n)
			})
		}
	}
}

func (v *view) adoptable(n *node) bool {
	if !n.declared || !n.managed() || !n.configured() || n.stranger != nil || n.record.Pending.Open() {
		return false
	}
	if v.delegates() {
		return v.facts.Kubernetes.Reachable && v.joined(n)
	}
	// Its record is all that shows who lowered the version.
	if _, strayed := v.strayed(n); strayed && v.operator != nil {
		if behind, _ := v.kubernetesOf(n); behind {
			return false
		}
	}
	// Without Kubernetes, the cluster's journal may know better.
	s, b := v.change(Step{}, n, v.running(n))
	return v.facts.Kubernetes.Reachable && b == nil && s.Reason == "" && n.former == ""
}

// makesDo reports whether a node's config, though not the desired one, serves
// as well. A stale installer does, since upgrades go by what the node runs. Only
// one from outside an Image Factory counts: nothing else says which a node has.
func (v *view) makesDo(n *node, desired *machineconfig.Config) bool {
	live := n.machine.Config
	if live == nil || live.Hash() == desired.Hash() {
		return false
	}
	sameSource := n.container() || repository(live) == repository(desired) || v.wanted(n).SchematicID != ""
	return sameSource && machineconfig.Equivalent(live, desired)
}
