package plan

import (
	"maps"
	"net/netip"
	"slices"
	"strings"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/gate"
	"lemnos.dev/lemnos/internal/engine/journal"
)

// Scope says what Make, Status and Adopt need observed.
func (p *Planner) Scope(j journal.Journal) facts.Scope {
	scope := facts.Scope{Addresses: p.addresses(j, p.names(j, false)), Kubernetes: &facts.KubernetesScope{}}
	// Without the secrets nothing is planned, and the credentials may not reach further.
	if p.HasSecrets() && !p.ReadsOnly() {
		scope.Manifests, scope.Synced = true, j.Manifests
		scope.Kubernetes = &facts.KubernetesScope{Budgets: true, Upgrade: p.cluster.Kubernetes, Gates: selectors(p.gates()), Pack: p.packName()}
	}
	scope.Kubernetes.Provided, scope.Kubernetes.Labels = p.cluster.IsProvided(), len(p.cluster.Migrations) > 0
	return scope
}

// StepScope says what Next needs observed for the next move of a step.
func (p *Planner) StepScope(s Step, j journal.Journal, a Attempt) facts.Scope {
	l := a.covers()
	k := &facts.KubernetesScope{Provided: p.cluster.IsProvided() && (s.Node == "" || s.Action == UpgradeKubernetes)}
	scope := facts.Scope{Addresses: p.addresses(j, p.stepNames(s, j, l)), Kubernetes: k}

	switch s.Action {
	case PullImages, UpgradeControlPlane:
		k.Upgrade = s.Versions.APIServer
		return scope
	case Migrate:
		if k.Labels, k.Drain, k.Budgets = true, s.NodeName, true; l&lookGates != 0 {
			k.Gates = selectors(p.cluster.RolloutOf(s.Pool).Gates)
		}
	case SyncManifests:
		scope.Manifests, scope.Synced = true, j.Manifests
		return scope
	case InstallPack:
		k.Pack = p.packName()
	case Tidy:
		if id := j.Restore.OldToken; id != "" {
			k.Tokens = []string{id}
		}
	case RevokeToken:
		k.Tokens = []string{p.rotation.From.BootstrapTokenID(), p.rotation.To.BootstrapTokenID()}
	case Recover, EndStage, Backup:
		k.Origin = true
	case EndRestore:
		scope.Probe = &facts.Probe{Endpoint: p.cluster.Endpoint.String()}
	case Rejoin:
		k.Heartbeats = true
	case RestartPods:
		k.Clients, k.Budgets = s.NodeName, true
	default:
	}
	if s.Node != "" {
		p.scopeNode(&scope, s, j, l)
	}
	return scope
}

// scopeNode adds what a step about one node needs.
func (p *Planner) scopeNode(scope *facts.Scope, s Step, j journal.Journal, l look) {
	n, k := p.lookUp(s.Node, j), scope.Kubernetes
	if l&lookProof != 0 {
		scope.Probe = p.probe(s, n)
	}
	if l&lookDrain != 0 && s.Drain {
		k.Drain, k.Budgets = s.NodeName, true
	}
	allNodes := l&lookNodes != 0 || l&lookPeers != 0 && n.Role == cluster.ControlPlane
	if gates := p.cluster.RolloutOf(n.Pool).Gates; l&lookGates != 0 {
		k.Gates = selectors(gates)
		allNodes = allNodes || len(k.Gates) < len(gates)
	}
	// Talos may or may not cut a name at its first dot.
	if !allNodes && !strings.Contains(s.Node, ".") && (s.NodeName == "" || s.NodeName == s.Node) && !s.Rename && j.Machines[s.Node].Pending.OldNode == "" {
		k.Node, k.Worker = s.Node, n.Role != cluster.ControlPlane
	}
}

// stepNames lists the nodes whose state decides a step.
func (p *Planner) stepNames(s Step, j journal.Journal, l look) []string {
	switch forming := s.Action == Configure || s.Action == Bootstrap; {
	case slices.Contains([]Action{SyncManifests, InstallPack, Disarm, AwaitMachines, ClearEtcd, EndRestore, SaveKeys, PromoteKeys, DropKeys, RevokeToken, UpgradeControlPlane}, s.Action):
		return p.names(j, true)
	case s.Action == Migrate:
		return slices.DeleteFunc(p.names(j, false), func(name string) bool { return l&lookPeers == 0 || p.lookUp(name, j).Pool != s.Pool })
	case s.Node == "" || forming && l&lookPeers != 0:
		return p.names(j, false)
	case l&lookPeers == 0:
		return []string{s.Node}
	}
	names := p.names(j, true)
	if !slices.Contains(names, s.Node) {
		names = append(names, s.Node)
	}
	return names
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
		if _, declared := p.declared[name]; !declared && (record.ControlPlane || !controlPlanesOnly) && !p.counted(name, record) {
			gone = append(gone, name)
		}
	}
	slices.Sort(gone)
	return append(names, gone...)
}

// counted reports whether a machine that the spec does not name is one that it
// counts, and so has not left. Only a reset takes those along, unless they are VMs.
func (p *Planner) counted(name string, record journal.Machine) bool {
	if p.delegates() {
		return true
	}
	if record.VM {
		return record.Retired || p.operator == nil || !slices.Contains(p.operator.Leaving, name)
	}
	if p.operator != nil {
		return slices.Contains(p.operator.Awaited, name)
	}
	return slices.Contains(p.cluster.CountedPools, record.Pool) && p.options.Request.Action != Reset
}

// lookUp returns a node from the spec, or else as the journal remembers it.
func (p *Planner) lookUp(name string, j journal.Journal) cluster.Node {
	if n, declared := p.declared[name]; declared {
		return n
	}
	record := j.Machines[name]
	n := cluster.Node{Name: name, Role: cluster.Worker, Pool: record.Pool, Address: record.Address, InitialAddress: record.Initial}
	if record.ControlPlane {
		n.Role = cluster.ControlPlane
	}
	if record.ConfigOnly {
		n.Manage = v1alpha1.ManageConfig
	}
	return n
}

// addresses lists everywhere that the named nodes might answer.
func (p *Planner) addresses(j journal.Journal, names []string) []netip.Addr {
	var addresses []netip.Addr
	for _, name := range names {
		n := p.lookUp(name, j)
		addresses = append(addresses, n.Address, j.Machines[name].Address, n.InitialAddress)
	}
	slices.SortFunc(addresses, netip.Addr.Compare)
	return slices.DeleteFunc(slices.Compact(addresses), func(a netip.Addr) bool { return !a.IsValid() })
}

// gates lists the gates of the cluster and of all its pools.
func (p *Planner) gates() []*gate.Gate {
	gates := slices.Clone(p.cluster.Rollout.Gates)
	for _, pool := range slices.Sorted(maps.Keys(p.cluster.PoolRollouts)) {
		for _, g := range p.cluster.PoolRollouts[pool].Gates {
			if !slices.Contains(gates, g) {
				gates = append(gates, g)
			}
		}
	}
	return gates
}

func selectors(gates []*gate.Gate) []gate.Selector {
	var selectors []gate.Selector
	for _, g := range gates {
		if g.Condition == "" {
			selectors = append(selectors, g.Objects)
		}
	}
	return selectors
}
