package sandbox_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/siderolabs/talos/pkg/machinery/client"
	"github.com/siderolabs/talos/pkg/machinery/resources/runtime"

	"lemnos.dev/lemnos/internal/sandbox/referee"
	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
)

// TestTalosctlUpgradesACluster takes a control plane and a worker through
// talosctl's own procedures.
func TestTalosctlUpgradesACluster(t *testing.T) { inBothTiers(t, testTalosctlUpgradesACluster) }

func testTalosctlUpgradesACluster(t *testing.T, light bool) {
	r := newRig(t, sandboxtest.Options{Hosts: 2, Light: light})
	worker := r.at(1)
	r.talosctl(t, "gen", "config", "demo", "https://"+r.at(0)+":6443", "--kubernetes-version", "1.33.4")
	r.talosctl(t, "config", "endpoint", r.at(0))
	r.talosctl(t, "config", "node", r.at(0))
	for i, file := range []string{"controlplane.yaml", "worker.yaml"} {
		r.talosctl(t, "apply-config", "--insecure", "-e", r.at(i), "-n", r.at(i), "-f", file, "--config-patch", hostname(fmt.Sprint("node-", i)))
	}
	eventually(t, func() error { return errOf(r.run(t, "talosctl", "bootstrap")) })
	r.talosctl(t, "kubeconfig", "kubeconfig")
	r.awaitOutput(t, "True True", "kubectl", "get", "nodes", "-o", readiness)
	awaitWorker := func(t *testing.T, want, path string) {
		t.Helper()
		r.awaitOutput(t, want, "kubectl", "get", "node", "node-1", "-o", "jsonpath="+path)
	}

	t.Run("upgrade-k8s swaps the programs", func(t *testing.T) {
		wantText(t, r.kubectl(t, "get", "--raw", "/version"), `"minor": "33"`)
		r.talosctl(t, "upgrade-k8s", "--to", "1.34.3")
		wantText(t, r.kubectl(t, "get", "--raw", "/version"), `"minor": "34"`)
		wantEqual(t, r.kubectl(t, "get", "nodes", "-o", "jsonpath={.items[*].status.nodeInfo.kubeletVersion}"), "v1.34.3 v1.34.3")
		wantText(t, r.kubectl(t, "get", "daemonset", "kube-proxy", "-n", "kube-system", "-o", "jsonpath={..image}"), "kube-proxy:v1.34.3")
		wantEqual(t, r.rules(t), nil)
	})
	t.Run("an upgrade cures a version that is never Ready", func(t *testing.T) {
		const iscsi = "c9078f9419961640c712a8bf2bb9174933dfcf1da383fd8ea2b7dc21493f8bac"
		r.Fault(t, worker, "unready-on", "1.12.6")
		r.awaitOutput(t, "True False", "kubectl", "get", "nodes", "-o", readiness)
		r.talosctl(t, "upgrade", "-n", worker, "--image", strings.Replace(installer("v1.13.4"), schematic, iscsi, 1), "--timeout", "60s")
		r.awaitOutput(t, "True True", "kubectl", "get", "nodes", "-o", readiness)
		awaitWorker(t, "Talos (v1.13.4) v1.0.0", `{.status.nodeInfo.osImage} {.metadata.labels.extensions\.talos\.dev/iscsi-tools}`)
	})
	t.Run("once ready, a failed upgrade stays on the new version", func(t *testing.T) {
		out, _ := r.run(t, "talosctl", "upgrade", "-n", worker, "--image", installer("v1.10.0"), "--timeout", "60s")
		wantText(t, out, "too new to downgrade")
		awaitClosed(t, worker)
		r.awaitOutput(t, "v1.13.4", "talosctl", "get", "version", "-n", worker, "-o", "jsonpath={.spec.version}")
		awaitWorker(t, "", "{.spec.unschedulable}")
	})
	t.Run("a reboot after a drain breaks no rule", func(t *testing.T) {
		r.kubectl(t, "drain", "node-1", "--ignore-daemonsets", "--timeout", "60s")
		r.talosctl(t, "reboot", "-n", worker, "--timeout", "60s")
		r.kubectl(t, "uncordon", "node-1")
		wantEqual(t, r.rules(t), nil)
	})
	t.Run("a staged upgrade does not drain", func(t *testing.T) {
		r.talosctl(t, "upgrade", "-n", worker, "--image", installer("v1.13.5"), "--stage", "--timeout", "60s")
		awaitWorker(t, "Talos (v1.13.5)", "{.status.nodeInfo.osImage}")
		wantEqual(t, r.rules(t), []referee.Rule{referee.UndrainedReboot})
	})
	t.Run("a kubelet can be patched ahead of the API server", func(t *testing.T) {
		r.talosctl(t, "patch", "mc", "-n", worker, "-p", "machine: {kubelet: {image: 'example.invalid/kubelet:v1.35.0'}}")
		awaitWorker(t, "v1.35.0", "{.status.nodeInfo.kubeletVersion}")
		wantEqual(t, slices.Compact(r.rules(t)), []referee.Rule{referee.UndrainedReboot, referee.KubeletTooNew})
	})
	t.Run("a reset waits for maintenance mode", func(t *testing.T) {
		r.talosctl(t, "reset", "-e", worker, "-n", worker, "--reboot", "--system-labels-to-wipe", "STATE,EPHEMERAL", "--timeout", "60s")
		awaitStage(t, insecure(t, worker), runtime.MachineStageMaintenance)
	})
}

func TestEtcdAcrossAMinor(t *testing.T) { inBothTiers(t, testEtcdAcrossAMinor) }

func testEtcdAcrossAMinor(t *testing.T, light bool) {
	r := newRig(t, sandboxtest.Options{Hosts: 3, Talos: "v1.13.4", Light: light}).withoutKubernetes(t)
	r.useTalosctl(t)
	var nodes []*client.Client
	for i := range 3 {
		nodes = append(nodes, r.configure(t, i, r.controlPlane(t, i)))
	}
	bootstrap(t, nodes[0])
	awaitHealthy(t, nodes...)

	on := func(t *testing.T, i int, args ...string) {
		t.Helper()
		r.talosctl(t, append(args, "-e", r.at(i), "-n", r.at(i))...)
	}
	upgrade := func(t *testing.T, i int) {
		t.Helper()
		on(t, i, "upgrade", "--image", installer("v1.14.0"), "--wait=false")
		awaitVersion(t, nodes[i], "v1.14.0")
		awaitHealthy(t, nodes[i])
	}
	wantVersions := func(t *testing.T, i int, program, storage string) {
		t.Helper()
		status := etcdStatus(t, nodes[i])
		ok(t, errors.Join(differs(status.GetProtocolVersion(), program), differs(status.GetStorageVersion(), storage)))
	}

	t.Run("a member can go back while another is still old", func(t *testing.T) {
		upgrade(t, 0)
		wantVersions(t, 0, "3.7.1", "3.6.0")
		on(t, 0, "rollback")
		awaitVersion(t, nodes[0], "v1.13.4")
		awaitHealthy(t, nodes[0])
	})
	t.Run("once all are new, the old etcd refuses the data", func(t *testing.T) {
		for i := range nodes {
			upgrade(t, i)
		}
		wantVersions(t, 0, "3.7.1", "3.7.0")
		on(t, 2, "rollback")
		awaitVersion(t, nodes[2], "v1.13.4")
		wantText(t, awaitService(t, nodes[2], "etcd", "Waiting", false), "going to restart forever")
		wantEqual(t, r.rules(t), nil)
	})
	t.Run("rebooting a second member then loses quorum", func(t *testing.T) {
		on(t, 1, "reboot", "--wait=false")
		awaitClosed(t, r.at(1))
		wantEqual(t, r.rules(t), []referee.Rule{referee.QuorumLost})
	})
	t.Run("a member that is back on the new etcd can be removed alive", func(t *testing.T) {
		on(t, 2, "rollback")
		awaitVersion(t, nodes[2], "v1.14.0")
		awaitHealthy(t, nodes...)
		id := fmt.Sprintf("%x", etcdStatus(t, nodes[2]).GetMemberId())
		eventually(t, func() error { return errOf(r.run(t, "talosctl", "etcd", "remove-member", id, "-n", r.at(0))) })
		wantEqual(t, r.rules(t)[1:], []referee.Rule{referee.LiveMemberRemoved})
	})
	t.Run("a wiped member that is alone can be bootstrapped again", func(t *testing.T) {
		r.Fault(t, r.at(0), "power-off")
		r.Fault(t, r.at(1), "power-off")
		r.Fault(t, r.at(2), "lose-disk")
		r.configure(t, 2, r.controlPlane(t, 2))
		on(t, 2, "bootstrap")
		awaitHealthy(t, nodes[2])
		wantVersions(t, 2, "3.6.12", "3.6.0")
		wantEqual(t, r.rules(t)[2:], []referee.Rule{referee.SecondCluster})
	})
}
