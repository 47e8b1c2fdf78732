package e2e

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
	"lemnos.dev/lemnos/internal/secrets"
	"lemnos.dev/lemnos/internal/testtool"
)

// seed is how talosctl makes one node's config.
type seed struct {
	role, contract, patch string
	// tail holds documents that this talosctl cannot read.
	tail string
}

// byHand runs the real talosctl with the credentials that it made itself.
func (p *project) byHand(t *testing.T, args ...string) string {
	t.Helper()
	return p.startWith(t, []string{"HOME=" + p.dir, "TALOSCONFIG=admin"}, testtool.Path(t, "talosctl"), args...).wait(t, 0)
}

func (p *project) byHandOn(t *testing.T, i int, args ...string) string {
	t.Helper()
	return p.byHand(t, append(args, "--endpoints", p.host(i), "--nodes", p.host(i))...)
}

// formByHand forms a cluster without Lemnos, and gives its talosconfig the VIP
// as the only endpoint.
func (p *project) formByHand(t *testing.T, seeds []seed) {
	t.Helper()
	p.byHand(t, "gen", "secrets", "-o", "made.yaml")
	generate := []string{
		"gen", "config", "test", "https://" + p.sandbox.VIP + ":6443", "--with-secrets", "made.yaml", "--force", "--with-docs=false", "--with-examples=false",
		"--kubernetes-version", "1.34.3", "--install-image", "ghcr.io/siderolabs/installer:v1.12.6",
	}
	p.byHand(t, append(generate, "-t", "talosconfig", "-o", "admin")...)
	p.byHand(t, "config", "endpoint", p.sandbox.VIP)
	for i, s := range seeds {
		p.write(t, "patch.yaml", s.patch)
		p.byHand(t, append(generate, "--talos-version", s.contract, "-t", strings.Replace(s.role, "init", "controlplane", 1), "-o", "node.yaml", "--config-patch", "@patch.yaml")...)
		p.write(t, "node.yaml", strings.Replace(p.read(t, "node.yaml"), "type: controlplane", "type: "+s.role, 1)+s.tail)
		p.byHandOn(t, i, "apply-config", "--insecure", "--file", "node.yaml")
	}
	p.awaitNodes(t, len(seeds))
}

func (p *project) awaitNodes(t *testing.T, count int) {
	t.Helper()
	eventually(t, "every node to be ready", func() bool {
		var hosts []string
		for i := range count {
			hosts = append(hosts, p.host(i))
		}
		r := p.start(t, testtool.Path(t, "talosctl"), "--talosconfig", "admin", "get", "machinestatus", "--nodes", strings.Join(hosts, ","))
		lines := strings.Split(r.wait(t, 0, 1), "\n")
		return len(slices.DeleteFunc(lines, func(line string) bool { return !strings.Contains(line, "running") || !strings.Contains(line, "true") })) == count
	})
}

func TestImportLive(t *testing.T) {
	t.Parallel()
	p := &project{sandbox: sandboxtest.Start(t, sandboxtest.Options{Hosts: 5, Light: true}), dir: t.TempDir()}
	const (
		shared   = "machine:\n  sysctls: {vm.swappiness: '1'}\n  files: [{path: /var/key, op: create, permissions: 0o600, content: hunter2hunter2}]\n"
		document = "---\napiVersion: v1alpha1\nkind: "
	)
	legacy := shared + "  network:\n    hostname: %s\n    interfaces: [{deviceSelector: {physical: true}, dhcp: true, vip: {ip: " + p.sandbox.VIP + "}}]\n"
	p.formByHand(t, []seed{
		{role: "init", contract: "v1.7", patch: fmt.Sprintf(legacy, "legacy")},
		{role: "controlplane", contract: "v1.11", patch: fmt.Sprintf(legacy, "mixed") + document + "ResolverConfig\nnameservers: [{address: 192.0.2.53}]\n"},
		{role: "controlplane", contract: "v1.12", patch: shared + document + "HostnameConfig\nauto: 'off'\nhostname: documents\n" +
			document + "LinkAliasConfig\nname: net0\nselector: {match: 'true'}\n" + document + "DHCPv4Config\nname: net0\n" +
			document + "Layer2VIPConfig\nname: " + p.sandbox.VIP + "\nlink: net0\n"},
		{role: "worker", contract: "v1.7", patch: shared},
		{role: "worker", contract: "v1.12", patch: shared},
	})

	// The upgrade leaves the stock installer of the old version in the config.
	const iscsi = "factory.talos.dev/metal-installer/c9078f9419961640c712a8bf2bb9174933dfcf1da383fd8ea2b7dc21493f8bac"
	p.byHandOn(t, 4, "upgrade", "--image", iscsi+":v1.14.0", "--wait")
	p.write(t, "node.yaml", p.read(t, "node.yaml")+document+"SysfsConfig\nparams: {kernel.mm.ksm.run: '1'}\n")
	p.byHandOn(t, 4, "apply-config", "--file", "node.yaml")
	p.awaitNodes(t, 5)

	p.goThrough(t, []stage{
		{"a reader's credentials are refused", refusesAReader},
		{"nodes behind an endpoint are found", findsRelayedNodes},
		{"the import writes to no node, and the plan is empty", importsWithoutWrites},
		{"the adopted cluster takes a change", changesAfterImport},
		{"without discovery, etcd and Kubernetes know the nodes", importsWithoutDiscovery},
		{"a node that is down must be left out", needsEveryNode},
	})
}

func refusesAReader(t *testing.T, p *project) {
	p.byHandOn(t, 0, "config", "new", "reader", "--roles", "os:reader")
	contains(t, p.lemnos(t, 1, "import", "live", "--talosconfig", "reader"), "needs the role os:admin")
}

func findsRelayedNodes(t *testing.T, p *project) {
	bundle, err := secrets.Parse([]byte(p.read(t, "made.yaml")))
	check(t, err)
	credential, err := bundle.TalosClient(time.Now(), time.Hour, "os:admin")
	check(t, err)
	pair, err := tls.X509KeyPair(credential.Cert, credential.Key)
	check(t, err)

	through := func(endpoint string) *engine.Survey {
		survey, err := engine.TakeSurvey(t.Context(), engine.SurveyOptions{
			Access: &engine.TalosAccess{CA: bundle.TalosCA(), Client: pair}, Endpoints: []string{endpoint},
			Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
				if !strings.HasPrefix(address, endpoint+":") {
					return nil, errors.New("no route")
				}
				return new(net.Dialer).DialContext(ctx, network, address)
			},
		})
		check(t, err)
		return survey
	}
	if survey := through(p.host(1)); len(survey.Machines) != 5 || len(survey.Missing) > 0 || !slices.Equal(survey.Endpoints, []string{p.host(1)}) {
		t.Errorf("through a control plane: %d machines by way of %v, and missing %v", len(survey.Machines), survey.Endpoints, survey.Missing)
	}
	if survey := through(p.sandbox.VIP); len(survey.Missing) != 5 || len(survey.Endpoints) > 0 {
		t.Errorf("through the VIP: the endpoints %v, and missing %v", survey.Endpoints, survey.Missing)
	}
}

func importsWithoutWrites(t *testing.T, p *project) {
	p.withoutWrites(t, func() {
		out := p.lemnos(t, 0, "import", "live", "--talosconfig", "admin", "--dir", ".", "--no-encrypt")
		contains(t, out, "type init", "SysfsConfig")
		text := p.read(t, "cluster.yaml")
		contains(t, text, "vip: "+p.sandbox.VIP, "name: legacy", "name: mixed", "name: documents", "setHostname: false", "siderolabs/iscsi-tools", "talosVersion: v1.14.0")
		for i := range 5 {
			contains(t, text, "address: "+p.host(i))
		}
		if strings.Contains(out+text+p.read(t, "patches/all.yaml"), "hunter2") || strings.Contains(text, "talosEndpoints") {
			t.Error("a secret is in plain sight, or the nodes are reached through an endpoint")
		}

		if result := p.plan(t, 0); len(result.Steps)+len(result.Blockers)+len(result.Notes) > 0 {
			t.Errorf("the first plan is %+v", result)
		}
		if status := p.status(t); status.Verdict != plan.Healthy {
			t.Errorf("the status is %+v", status)
		}
		p.lemnos(t, 0, "apply", "--yes")
	})
}

func changesAfterImport(t *testing.T, p *project) {
	p.edit(t, func(spec *v1alpha1.TalosClusterSpec) { spec.Labels = map[string]string{"adopted": "yes"} })
	for _, step := range p.plan(t, 2).Steps {
		if step.Cost != plan.CostNone {
			t.Errorf("a label costs %s on %s", step.Cost, step.Node)
		}
	}
	p.lemnos(t, 0, "apply", "--yes")
	contains(t, p.byHandOn(t, 0, "get", "machineconfig", "v1alpha1", "-o", "yaml"), "adopted", "type: init")
	p.plan(t, 0)
	if violations := p.sandbox.Report(t).Violations; len(violations) > 0 {
		t.Errorf("the referee reports %+v", violations)
	}
}

func importsWithoutDiscovery(t *testing.T, p *project) {
	for i := range 4 {
		p.byHandOn(t, i, "patch", "machineconfig", "--mode", "no-reboot", "--patch", "cluster: {discovery: {enabled: false}}")
	}
	eventually(t, "discovery to end", func() bool { return !strings.Contains(p.byHandOn(t, 1, "get", "members"), "Member") })
	p.withoutWrites(t, func() {
		p.lemnos(t, 0, "import", "live", "--talosconfig", "admin", "--endpoint", p.host(1), "--dir", "blind", "--no-encrypt")
		for i := range 5 {
			contains(t, p.read(t, "blind/cluster.yaml"), "address: "+p.host(i))
		}
		p.plan(t, 0, "-f", "blind/cluster.yaml")
	})
}

func needsEveryNode(t *testing.T, p *project) {
	args := []string{"import", "live", "--talosconfig", "admin", "--no-encrypt", "--dir"}
	p.write(t, "node.yaml", strings.Replace(p.read(t, "node.yaml"), "hunter2hunter2", "staged", 1))
	p.byHandOn(t, 4, "apply-config", "--mode", "staged", "--file", "node.yaml")
	contains(t, p.lemnos(t, 1, append(args, "second")...), "staged or being tried")

	p.sandbox.Fault(t, p.host(4), "power-off")
	contains(t, p.lemnos(t, 1, append(args, "second")...), "cannot be read", "--leave-out")
	p.lemnos(t, 0, append(args, "keys", "--secrets-only")...)
	if p.read(t, "keys/secrets.yaml") != p.read(t, "secrets.yaml") {
		t.Error("the secrets alone are other secrets")
	}
	p.lemnos(t, 0, append(args, "second", "--leave-out", p.host(4))...)
	if text := p.read(t, "second/cluster.yaml"); strings.Contains(text, p.host(4)) || !strings.Contains(text, p.host(3)) {
		t.Errorf("the wrong nodes were left out of:\n%s", text)
	}
}
