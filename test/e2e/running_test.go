package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/sandbox/referee"
	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
	"lemnos.dev/lemnos/internal/secrets"
	"lemnos.dev/lemnos/internal/version"
)

// TestAClustersLife forms one cluster and takes it through each stage in turn.
func TestAClustersLife(t *testing.T) {
	t.Parallel()
	p := newProject(t, sandboxtest.Options{Hosts: 6}, 3, 2)

	// Secrets from two years ago: any client certificate of that time has expired.
	old, err := secrets.Generate(time.Now().AddDate(-2, 0, 0), version.NewestContract())
	check(t, err)
	text, err := old.Marshal()
	check(t, err)
	p.write(t, "secrets.yaml", string(text))
	p.edit(t, func(spec *v1alpha1.TalosClusterSpec) {
		spec.CAFingerprint = old.Fingerprint()
		spec.Patches = []v1alpha1.Patch{{Inline: "machine: {certSANs: [talos.example]}"}}
	})

	for _, stage := range []struct {
		name string
		test func(*testing.T, *project)
	}{
		{"nothing happens without consent", needsConsent},
		{"apply forms it", forms},
		{"applying again and again writes nothing", staysQuiet},
		{"a change without a reboot takes effect and shows no secret", changesLive},
		{"drift is shown and kept until allowed", keepsDrift},
		{"a rename is blocked", refusesRename},
		{"missing or other secrets write nothing", refusesOtherSecrets},
		{"lesser credentials do what they can", worksWithoutSecrets},
		{"a partial cluster is planned and shown", answersWhenPartial},
		{"a new node moves to its address and a stranger gets nothing", followsTheMachine},
		{"lost control planes are not replaced by an empty cluster", refusesToFormAgain},
	} {
		if !t.Run(stage.name, func(t *testing.T) { stage.test(t, p) }) {
			return
		}
	}
}

func needsConsent(t *testing.T, p *project) {
	p.withoutWrites(t, func() {
		contains(t, p.lemnos(t, 2, "plan"), "configure test-cp-0: REBOOT", "on /dev/sda (model ", "Total: 9 steps")
		contains(t, p.lemnos(t, 1, "apply"), "pass --yes")
		contains(t, p.lemnos(t, 1, "apply", "--yes", "--node", "typo"), `no node "typo"`)
		if verdict := p.status(t).Verdict; verdict != plan.NotFormed {
			t.Errorf("the verdict is %s", verdict)
		}
	})
}

func forms(t *testing.T, p *project) {
	contains(t, p.lemnos(t, 0, "apply", "--yes"), "waiting for it to install", "votes in etcd", "Applied: 9 steps")
	p.expectOneCluster(t, 3, 2)
	contains(t, p.kubectl(t, "get", "nodes", "-o", "name"), "node/test-cp-0", "node/test-general-1")
	if status := p.status(t); status.Verdict != plan.Healthy || status.Etcd.Margin != 1 {
		t.Errorf("status: %+v", status)
	}
}

func staysQuiet(t *testing.T, p *project) {
	stored := func() string {
		return p.kubectl(t, "-n", "kube-system", "get", "lease/lemnos", "configmap/lemnos-journal", "-o", "jsonpath={.items[*].metadata.resourceVersion}")
	}
	before := stored()
	p.withoutWrites(t, func() {
		for range 5 {
			contains(t, p.lemnos(t, 0, "apply"), "No changes")
		}
		p.elsewhere(t).lemnos(t, 0, "apply")
	})
	if after := stored(); after != before {
		t.Errorf("the lock and the journal went from versions %s to %s", before, after)
	}
}

func changesLive(t *testing.T, p *project) {
	const marker = "marker-hunter2-hunter2"
	bootID := p.talosctl(t, p.host(3), "read", "/proc/sys/kernel/random/boot_id")
	// Another laptop, so that the journal it goes by is the cluster's.
	other := p.elsewhere(t)
	for _, laptop := range []*project{p, other} {
		laptop.edit(t, func(spec *v1alpha1.TalosClusterSpec) {
			spec.Labels = map[string]string{"example.com/rack": "a"}
			spec.Workers[0].Patches = []v1alpha1.Patch{{Inline: "machine: {registries: {config: {r.example: {auth: {username: u, password: " + marker + "}}}}}"}}
		})
	}
	p.sandbox.Fault(t, p.host(4), "leak-secrets", "ApplyConfiguration")

	shown := other.lemnos(t, 2, "plan") + other.lemnos(t, 2, "plan", "-o", "json") + other.lemnos(t, 1, "apply", "--yes", "-o", "json")
	shown += other.lemnos(t, 0, "apply", "--yes")
	contains(t, shown, `+ machine.nodeLabels."example.com/rack": a`, "password: (redacted)", "was rejected: failed to process the config")
	shown += p.lemnos(t, 0, "status") + p.kubectl(t, "-n", "kube-system", "get", "configmap/lemnos-journal", "-o", "yaml") + other.read(t, ".lemnos/test/journal.json")
	bundle, err := secrets.Parse([]byte(p.read(t, "secrets.yaml")))
	check(t, err)
	for _, secret := range append(bundle.Values(), marker, sandboxtest.LeakMarker) {
		if strings.Contains(shown, secret) {
			t.Errorf("the secret %.6s… was shown", secret)
		}
	}

	eventually(t, "the label on five Nodes", func() bool {
		return strings.Count(p.kubectl(t, "get", "nodes", "-l", "example.com/rack=a", "-o", "name"), "node/") == 5
	})
	if p.talosctl(t, p.host(3), "read", "/proc/sys/kernel/random/boot_id") != bootID {
		t.Error("the node rebooted")
	}
	if config := p.talosctl(t, p.host(3), "get", "machineconfig", "v1alpha1", "-o", "yaml"); strings.Count(config, "talos.example") != 1 {
		t.Error("a list has grown")
	}
	p.plan(t, 0)
}

func keepsDrift(t *testing.T, p *project) {
	// talosctl re-encodes the whole config, which alone is no drift.
	p.talosctl(t, p.host(4), "patch", "mc", "--patch", `{"machine": {"nodeLabels": {"example.com/rack": "a"}}}`)
	p.talosctl(t, p.host(3), "patch", "mc", "--patch", `{"machine": {"sysctls": {"by.hand": "1"}}}`)
	if blockers := p.blocked(t, plan.ReasonDrift, "test-general-0").Blockers; len(blockers) != 1 {
		t.Errorf("blockers: %+v", blockers)
	}
	p.withoutWrites(t, func() { contains(t, p.lemnos(t, 3, "apply", "--yes"), `- machine.sysctls."by.hand": 1`) })

	p.lemnos(t, 0, "apply", "--yes", "--allow", "overwrite-drift=test-general-0")
	if strings.Contains(p.talosctl(t, p.host(3), "get", "machineconfig", "v1alpha1", "-o", "yaml"), "by.hand") {
		t.Error("the drift is still there")
	}
}

func refusesRename(t *testing.T, p *project) {
	defer p.edit(t, func(spec *v1alpha1.TalosClusterSpec) { spec.Workers[0].Nodes[0].Name = "renamed" })()
	p.blocked(t, plan.ReasonRename, "renamed")
	p.withoutWrites(t, func() { p.lemnos(t, 3, "apply", "--yes", "--allow", "overwrite-drift") })
}

func refusesOtherSecrets(t *testing.T, p *project) {
	other := p.elsewhere(t)
	p.withoutWrites(t, func() {
		check(t, os.Remove(filepath.Join(other.dir, "secrets.yaml")))
		other.lemnos(t, 1, "apply", "--yes")
		if entries, _ := os.ReadDir(other.dir); len(entries) != 1 {
			t.Errorf("without secrets, files were made: %v", entries)
		}

		other.lemnos(t, 0, "init", "second", "--dir", "second", "--no-encrypt", "--endpoint", "https://192.0.2.1:6443", "--control-plane", "192.0.2.1")
		other.write(t, "secrets.yaml", other.read(t, "second/secrets.yaml"))
		contains(t, other.lemnos(t, 1, "apply", "--yes"), "caFingerprint")

		other.edit(t, func(spec *v1alpha1.TalosClusterSpec) {
			spec.CAFingerprint = ""
			spec.Workers[0].Nodes = append(spec.Workers[0].Nodes, v1alpha1.Node{Name: "blank", Address: p.host(5)})
		})
		contains(t, other.lemnos(t, 3, "apply", "--yes", "--allow", "new-cluster", "--allow", "overwrite-drift"), "another CA")
	})
}

func worksWithoutSecrets(t *testing.T, p *project) {
	other := p.elsewhere(t)
	other.write(t, "reader", p.start(t, binary, "talosconfig", "--role", "os:reader").wait(t, 0))
	other.write(t, "admin", p.start(t, binary, "talosconfig").wait(t, 0))
	check(t, os.Remove(filepath.Join(other.dir, "secrets.yaml")))
	other.edit(t, func(spec *v1alpha1.TalosClusterSpec) { spec.Labels["more"] = "x" })

	contains(t, other.lemnos(t, 0, "status", "--talosconfig", "reader"), "3 of 3 members vote", "Configs were not compared", "Nodes and the journal were not read")
	contains(t, other.lemnos(t, 1, "apply", "--yes", "--talosconfig", "reader"), "takes its secrets")
	if steps := other.plan(t, 2, "--talosconfig", "admin").Steps; len(steps) != 5 || len(steps[0].Diff) != 1 {
		t.Errorf("an admin's plan: %+v", steps)
	}

	// Through one control plane, every node is seen.
	other = p.elsewhere(t)
	other.edit(t, func(spec *v1alpha1.TalosClusterSpec) { spec.TalosEndpoints = []string{p.host(1)} })
	if status := other.status(t); status.Verdict != plan.Healthy {
		t.Errorf("through an endpoint: %+v", status)
	}
}

func answersWhenPartial(t *testing.T, p *project) {
	defer p.edit(t, func(spec *v1alpha1.TalosClusterSpec) {
		spec.Workers[0].Nodes = append(spec.Workers[0].Nodes, v1alpha1.Node{Name: "blank", Address: p.host(5)})
	})()
	p.write(t, "stale.json", `{"apiVersion": "v1", "kind": "Node", "metadata": {"name": "stale"}}`)
	p.kubectl(t, "create", "-f", "stale.json")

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
		node.Network = &v1alpha1.Network{Interfaces: []v1alpha1.Interface{{MAC: p.sandbox.Hosts[5].MAC, Addresses: []string{final + "/24"}}}}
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
	contains(t, p.kubectl(t, "get", "node", "mover", "-o", "wide"), " Ready ", final)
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
	if nodes := p.kubectl(t, "get", "nodes"); strings.Count(nodes, " Ready ") != 6 {
		t.Errorf("the new cluster:\n%s", nodes)
	}
}
