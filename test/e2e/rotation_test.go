package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
	"lemnos.dev/lemnos/internal/testtool"
)

func TestAClustersKeys(t *testing.T) {
	t.Parallel()
	p := newProject(t, sandboxtest.Options{Hosts: 2}, 1, 1)
	p.lemnos(t, 0, "apply", "--yes")
	p.kubectl(t, "create", "deployment", "web", "--image", "web")
	p.storeSecret(t, "before")

	p.goThrough(t, []stage{
		{"the encryption key stays, and plain text is a choice", refusesRotations},
		{"the Talos CA", rotatesTalosCA},
		{"the Kubernetes CA, through a kill", rotatesKubernetesCA},
		{"the service account key", rotatesServiceAccount},
		{"the tokens", rotatesTokens},
		{"a plain snapshot file is restored with the secrets alone", restoresAFile},
	})
}

func refusesRotations(t *testing.T, p *project) {
	p.withoutWrites(t, func() {
		contains(t, p.lemnos(t, 1, "rotate", "encryption-key", "--yes"), "Talos holds only one key")
		contains(t, p.lemnos(t, 1, "rotate", "talos-ca", "--yes"), "--age RECIPIENT", "--no-encrypt")
		contains(t, p.lemnos(t, 1, "rotate", "service-account", "--no-encrypt"), "every pod's token stops working", "pass --yes")
	})
	contains(t, p.lemnos(t, 0, "status"), "Expiry dates: talos-ca 20")
	p.expectNoStagedKeys(t)
}

func (p *project) expectNoStagedKeys(t *testing.T) {
	t.Helper()
	if left, _ := filepath.Glob(filepath.Join(p.dir, "rotating.*")); len(left) > 0 {
		t.Errorf("%v is left", left)
	}
}

// fails runs a tool, expects it to fail, and returns why.
func (p *project) fails(t *testing.T, tool string, args ...string) string {
	t.Helper()
	r := p.start(t, testtool.Path(t, tool), args...)
	r.wait(t, 1)
	return r.progress()
}

func rotatesTalosCA(t *testing.T, p *project) {
	p.write(t, "old-talosconfig", p.start(t, binary, "talosconfig").wait(t, 0))
	p.lemnos(t, 0, "backup", "create", "--store", "backups", "--no-encrypt")

	p.lemnos(t, 0, "rotate", "talos-ca", "--yes", "--age", p.ageKey(t))
	contains(t, p.start(t, testtool.Path(t, "sops"), "decrypt", "secrets.yaml").wait(t, 0), "bootstraptoken")
	for i := range 2 {
		contains(t, p.fails(t, "talosctl", "--talosconfig", "old-talosconfig", "-e", p.host(i), "-n", p.host(i), "get", "hostname"), "unknown authority")
		p.talosctl(t, p.host(i), "get", "hostname")
	}
	p.withoutWrites(t, func() {
		contains(t, p.lemnos(t, 3, "restore", "--configs", "--store", "backups", "--yes"), "before the rotation of talos-ca")
	})
}

func rotatesKubernetesCA(t *testing.T, p *project) {
	killed := p.start(t, binary, "rotate", "kubernetes-ca", "--yes")
	killed.await(t, "rekey (issue) test-cp-0: waiting")
	check(t, killed.cmd.Process.Kill())
	killed.wait(t, -1)
	if staged := p.read(t, "rotating.secrets.yaml"); !strings.Contains(staged, "ENC[") || strings.Contains(staged, "LS0tLS1") {
		t.Error("the new keys are not encrypted")
	}

	p.lemnos(t, 0, "rotate", "kubernetes-ca", "--yes")
	contains(t, p.fails(t, "kubectl", "--kubeconfig", "kubeconfig", "--insecure-skip-tls-verify", "get", "nodes"), "You must be logged in")
	p.remove(t, "kubeconfig")
	p.kubectl(t, "logs", "deployment/web")
}

func rotatesServiceAccount(t *testing.T, p *project) {
	pod := p.kubectl(t, "get", "pods", "-o", "name")
	asAccount := []string{
		"--server", "https://" + p.host(0) + ":6443", "--insecure-skip-tls-verify", "--token", strings.TrimSpace(p.kubectl(t, "create", "token", "default")),
		"get", "--raw", "/api",
	}
	p.start(t, testtool.Path(t, "kubectl"), asAccount...).wait(t, 0)

	p.lemnos(t, 0, "rotate", "service-account", "--yes")
	contains(t, p.fails(t, "kubectl", asAccount...), "You must be logged in")
	if pods := p.kubectl(t, "get", "pods", "-o", "name"); strings.Contains(pods, pod) {
		t.Errorf("%s still runs", pod)
	}
}

func rotatesTokens(t *testing.T, p *project) {
	list := []string{"-n", "kube-system", "get", "secrets", "--field-selector", "type=bootstrap.kubernetes.io/token", "-o", "name"}
	old := p.kubectl(t, list...)
	contains(t, p.lemnos(t, 0, "rotate", "tokens", "--yes"), "2 reboots")
	if now := p.kubectl(t, list...); strings.Count(now, "\n") != 1 || now == old {
		t.Errorf("the bootstrap tokens went from %q to %q", old, now)
	}
	p.expectNoStagedKeys(t)
	p.expectHealthy(t, 1, 1)
}

func restoresAFile(t *testing.T, p *project) {
	p.talosctl(t, p.host(0), "etcd", "snapshot", "db.snapshot")
	p.storeSecret(t, "after")
	p.sandbox.Fault(t, p.host(0), "stop-etcd")
	p.remove(t, ".lemnos")

	whole := p.read(t, "db.snapshot")
	p.write(t, "short.snapshot", whole[:len(whole)/2])
	p.withoutWrites(t, func() {
		contains(t, p.lemnos(t, 1, "restore", "--snapshot", "short.snapshot", "--yes", "--allow", "wipe"), "short.snapshot")
	})

	restore := p.start(t, binary, "restore", "--snapshot", "db.snapshot", "--yes", "--allow", "wipe")
	restore.await(t, "wiping them")
	p.sandbox.Fault(t, p.host(0), "heal")
	contains(t, restore.wait(t, 0), "db.snapshot.salvage")
	p.expectSecrets(t, "before")
	p.expectHealthy(t, 1, 1)
}
