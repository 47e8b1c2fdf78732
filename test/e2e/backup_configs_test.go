package e2e

import (
	"strings"
	"testing"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
)

func TestASetOfConfigsAlone(t *testing.T) {
	t.Parallel()
	p := newProject(t, sandboxtest.Options{Hosts: 1, Light: true}, 1, 0)
	p.edit(t, func(spec *v1alpha1.TalosClusterSpec) { spec.Backup = &v1alpha1.Backup{Store: "backups"} })
	p.lemnos(t, 0, "apply", "--yes")
	create := []string{"backup", "create", "--no-encrypt", "--keep", "1"}
	p.lemnos(t, 0, create...)
	contains(t, p.lemnos(t, 0, append(create, "--configs")...), "the configs of 1 node")

	undo := p.edit(t, func(spec *v1alpha1.TalosClusterSpec) { spec.Labels = map[string]string{"tier": "saved"} })
	p.lemnos(t, 0, "apply", "--yes")
	contains(t, p.lemnos(t, 0, append(create, "--configs")...), "Removed, by retention")
	listed := strings.Split(strings.TrimSpace(p.lemnos(t, 0, "backup", "list")), "\n")
	if len(listed) != 3 || strings.Fields(listed[1])[2] != "backup" || strings.Fields(listed[2])[2] != "configs" {
		t.Fatalf("want a set of each kind:\n%s", strings.Join(listed, "\n"))
	}
	id := strings.Fields(listed[2])[1]

	contains(t, p.lemnos(t, 0, "backup", "verify", "--configs"), id+" of test is good", "1 of 1 node")
	contains(t, p.lemnos(t, 0, "backup", "extract", id, "--out", "out"), "no etcd snapshot")
	contains(t, p.read(t, "out/configs/test-cp-0.yaml"), "tier: saved")
	contains(t, p.lemnos(t, 1, "restore", id, "--yes"), "holds only machine configs")

	undo()
	p.lemnos(t, 0, "apply", "--yes")
	contains(t, p.lemnos(t, 0, "restore", "--configs", "--yes"), "Restored: test-cp-0.")
	contains(t, p.talosctl(t, p.host(0), "get", "machineconfig", "-o", "yaml"), "tier: saved")
}
