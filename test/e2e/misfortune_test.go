package e2e

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/sandbox/referee"
	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
)

func TestAClustersMisfortunes(t *testing.T) {
	t.Parallel()
	p := newProject(t, sandboxtest.Options{Hosts: 6, Light: true}, 3, 2)
	p.lemnos(t, 0, "apply", "--yes")
	p.goThrough(t, []stage{
		{"a partial cluster is planned and shown", answersWhenPartial},
		{"a new node moves to its address and a stranger gets nothing", followsTheMachine},
		{"lost control planes are not replaced by an empty cluster", refusesToFormAgain},
	})
}

func answersWhenPartial(t *testing.T, p *project) {
	defer p.edit(t, func(spec *v1alpha1.TalosClusterSpec) {
		spec.Workers[0].Nodes = append(spec.Workers[0].Nodes, v1alpha1.Node{Name: "blank", Address: p.host(5)})
	})()
	p.write(t, "stale.json", `{"apiVersion": "v1", "kind": "Node", "metadata": {"name": "stale"}}`)
	p.kubectl(t, "create", "--validate=false", "-f", "stale.json")

	// The first control plane holds the VIP, so that goes silent too.
	p.sandbox.Fault(t, p.host(0), "blackhole")
	eventually(t, "a new leader", func() bool { return p.status(t).Verdict == plan.Degraded })
	contains(t, p.lemnos(t, 3, "plan"), "join blank", "test-cp-0: Unreachable", "stale: This Node is not in the spec")
	contains(t, p.lemnos(t, 0, "status"), "2 of 3 members vote", "unreachable", "waiting for a config")

	p.sandbox.Fault(t, p.host(1), "stop-etcd")
	eventually(t, "the loss of quorum", func() bool { return strings.Contains(p.status(t).Summary, "no quorum") })
	p.withoutWrites(t, func() { p.lemnos(t, 3, "apply", "--yes") })

	p.sandbox.Fault(t, p.host(0), "heal")
	p.sandbox.Fault(t, p.host(1), "heal")
	eventually(t, "three voters", func() bool { s := p.status(t); return s.Etcd.Healthy == 3 && s.Verdict == plan.Degraded })
	if slices.ContainsFunc(p.sandbox.Report(t).Calls, func(c referee.Call) bool { return c.Host == p.sandbox.VIP }) {
		t.Error("Talos was dialled through the VIP")
	}
}

func followsTheMachine(t *testing.T, p *project) {
	initial, final := p.host(5), p.sandbox.Spare(t)
	p.edit(t, func(spec *v1alpha1.TalosClusterSpec) {
		node := v1alpha1.Node{Name: "mover", Address: final, InitialAddress: initial}
		node.Network = &v1alpha1.Network{Interfaces: []v1alpha1.Interface{{MAC: p.sandbox.Hosts[5].MAC, Addressing: v1alpha1.Addressing{Addresses: []string{final + "/24"}}}}}
		spec.Workers[0].Nodes = append(spec.Workers[0].Nodes, node)
	})
	p.sandbox.Fault(t, initial, "lose-reply", "ApplyConfiguration")
	p.sandbox.Fault(t, initial, "stranger")

	before := len(p.sandbox.Report(t).Writes())
	var result struct{ Steps []plan.Step }
	check(t, json.Unmarshal([]byte(p.start(t, binary, "apply", "--yes", "-o", "json").wait(t, 0)), &result))
	if writes := p.sandbox.Report(t).Writes()[before:]; len(writes) != 1 || writes[0].Machine != p.sandbox.Hosts[5].MAC || len(result.Steps) != 1 {
		t.Errorf("steps %+v made the writes %+v", result.Steps, writes)
	}
	contains(t, p.kubectl(t, "get", "node", "mover", "-o", "jsonpath={.status.addresses[*].address}"), final)
	contains(t, p.talosctl(t, initial, "get", "machinestatus", "--insecure"), "maintenance")
	p.plan(t, 0)
	p.expectFairPlay(t)
}

func refusesToFormAgain(t *testing.T, p *project) {
	for i := range 3 {
		p.sandbox.Fault(t, p.host(i), "lose-disk")
	}
	eventually(t, "maintenance mode", func() bool { return strings.Contains(p.status(t).Summary, "bootstrapped before") })
	p.withoutWrites(t, func() {
		contains(t, p.lemnos(t, 3, "apply", "--yes"), "restore from a backup", "--allow new-cluster")
		contains(t, p.elsewhere(t).lemnos(t, 3, "apply", "--yes"), "workers already belong to this cluster")
	})

	p.lemnos(t, 0, "apply", "--yes", "--allow", "new-cluster")
	if nodes := p.kubectl(t, "get", "nodes", "-o", "name"); strings.Count(nodes, "node/") != 6 {
		t.Errorf("the new cluster:\n%s", nodes)
	}
}
