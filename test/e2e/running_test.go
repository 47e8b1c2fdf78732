package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
	"lemnos.dev/lemnos/internal/secrets"
	"lemnos.dev/lemnos/internal/version"
)

// stage is one part of a test whose parts share a cluster.
type stage struct {
	name string
	test func(*testing.T, *project)
}

func (p *project) goThrough(t *testing.T, stages []stage) {
	for _, s := range stages {
		if !t.Run(s.name, func(t *testing.T) { s.test(t, p) }) {
			return
		}
	}
}

func TestAClustersLife(t *testing.T) {
	t.Parallel()
	p := newProject(t, sandboxtest.Options{Hosts: 6, Talos: "v1.11.6"}, 3, 2, "--talos", "v1.11.6", "--kubernetes", "v1.33.4")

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

	p.goThrough(t, []stage{
		{"nothing happens without consent", needsConsent},
		{"apply forms it", forms},
		{"applying again and again writes nothing", staysQuiet},
		{"a change without a reboot takes effect and shows no secret", changesLive},
		{"drift is shown and kept until allowed", keepsDrift},
		{"a rename is blocked", refusesRename},
		{"missing or other secrets write nothing", refusesOtherSecrets},
		{"lesser credentials do what they can", worksWithoutSecrets},
		{"a saved plan is refused once the cluster has changed", refusesAStalePlan},
		{"Talos and Kubernetes are upgraded under a budget", upgrades},
		{"a budget holds a drain, and a worker is removed", removesAWorker},
		{"a control plane that lost its disk is replaced", replacesAControlPlane},
	})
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
	p.expectHealthy(t, 3, 2)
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
	contains(t, shown, `+ machine.nodeLabels."example.com/rack": a`, "password: (redacted)", "rejected: failed to process the config")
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
