package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/sandbox/referee"
)

func contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

// blocked expects a plan to hold a blocker, and returns the plan.
func (p *project) blocked(t *testing.T, reason plan.Reason, node string) plan.Plan {
	t.Helper()
	result := p.plan(t, 3)
	if !slices.ContainsFunc(result.Blockers, func(b plan.Blocker) bool { return b.Reason == reason && b.Node == node }) {
		t.Errorf("no blocker %s for %q in %+v", reason, node, result.Blockers)
	}
	return result
}

// callsOf returns the host of each call of a method so far.
func (p *project) callsOf(t *testing.T, method string) []string {
	t.Helper()
	var hosts []string
	for _, call := range p.sandbox.Report(t).Calls {
		if call.Method == method {
			hosts = append(hosts, call.Host)
		}
	}
	return hosts
}

// withoutWrites expects no machine to get a write call while do runs.
func (p *project) withoutWrites(t *testing.T, do func()) {
	t.Helper()
	before := len(p.sandbox.Report(t).Writes())
	do()
	if writes := p.sandbox.Report(t).Writes()[before:]; len(writes) > 0 {
		t.Errorf("write calls: %+v", writes)
	}
}

// expectHealthy checks a full-tier cluster with talosctl, kubectl and the referee.
func (p *project) expectHealthy(t *testing.T, controlPlanes, workers int) {
	t.Helper()
	var addresses []string
	for i := range controlPlanes + workers {
		addresses = append(addresses, p.host(i))
	}

	ready := p.kubectl(t, "get", "nodes", "-o", `jsonpath={.items[*].status.conditions[?(@.type=="Ready")].status}`)
	if want := strings.TrimSpace(strings.Repeat("True ", len(addresses))); ready != want {
		t.Errorf("the Nodes' readiness is %q, want %q", ready, want)
	}
	health := []string{"health", "--wait-timeout", "2m", "--control-plane-nodes", strings.Join(addresses[:controlPlanes], ",")}
	if workers > 0 {
		health = append(health, "--worker-nodes", strings.Join(addresses[controlPlanes:], ","))
	}
	p.talosctl(t, addresses[0], health...)

	p.expectOneCluster(t, controlPlanes)
}

// expectOneCluster checks that the first hosts are all the voters of one etcd.
func (p *project) expectOneCluster(t *testing.T, controlPlanes int) {
	t.Helper()
	for i := range controlPlanes {
		members := p.talosctl(t, p.host(i), "etcd", "members")
		if strings.Count(members, "false\n") != controlPlanes || strings.Contains(members, "true\n") {
			t.Errorf("%s does not list %d voters:\n%s", p.host(i), controlPlanes, members)
		}
	}
	p.expectFairPlay(t)
	p.plan(t, 0)
}

// expectFairPlay expects that no safety rule was broken, and that only one host was ever bootstrapped.
// Each excuse is a rule and a host.
func (p *project) expectFairPlay(t *testing.T, excused ...string) {
	t.Helper()
	violations := slices.DeleteFunc(p.sandbox.Report(t).Violations, func(v referee.Violation) bool { return slices.Contains(excused, fmt.Sprint(v.Rule, " ", v.Host)) })
	if len(violations) > 0 {
		t.Errorf("the referee reports %+v", violations)
	}
	if hosts := slices.Compact(p.callsOf(t, "Bootstrap")); len(hosts) != 1 {
		t.Errorf("Bootstrap went to %v", hosts)
	}
}
