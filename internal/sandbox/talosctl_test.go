package sandbox_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"lemnos.dev/lemnos/internal/sandbox/referee"
	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
)

const (
	schematic = "376567988ad370138ad8b2698212367b8edcb69b5fd68c80be1f2ec7d603b4ba"
	readiness = `jsonpath={.items[*].status.conditions[?(@.type=="Ready")].status}`
)

func installer(version string) string {
	return "example.invalid/metal-installer/" + schematic + ":" + version
}

// guarded is a pod on one node that a disruption budget does not let go.
func guarded(node string) string {
	return fmt.Sprintf(`
apiVersion: apps/v1
kind: Deployment
metadata: {name: guarded}
spec:
  selector: {matchLabels: {app: guarded}}
  template:
    metadata: {labels: {app: guarded}}
    spec:
      nodeSelector: {kubernetes.io/hostname: %s}
      containers: [{name: app, image: example.invalid/app}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: guarded}
spec: {minAvailable: 1, selector: {matchLabels: {app: guarded}}}
`, node)
}

// TestTalosctlAlone uses nothing but talosctl and kubectl.
func TestTalosctlAlone(t *testing.T) { inBothTiers(t, testTalosctlAlone) }

func testTalosctlAlone(t *testing.T, light bool) {
	r := newRig(t, sandboxtest.Options{Hosts: 5, Light: light})
	r.talosctl(t, "gen", "config", "demo", "https://"+r.VIP+":6443", "--kubernetes-version", "1.34.3", "--config-patch-control-plane", vipPatch(r.VIP))
	r.talosctl(t, "config", "endpoint", r.at(0))
	r.talosctl(t, "config", "node", r.at(0))
	for i, file := range []string{"controlplane.yaml", "controlplane.yaml", "controlplane.yaml", "worker.yaml", "worker.yaml"} {
		r.talosctl(t, "apply-config", "--insecure", "-e", r.at(i), "-n", r.at(i), "-f", file, "--config-patch", hostname(fmt.Sprint("node-", i)))
	}
	eventually(t, func() error { return errOf(r.run(t, "talosctl", "bootstrap")) })
	// The checks cover only the machines that have been discovered when they begin.
	r.awaitOutput(t, "node-0\nnode-1\nnode-2\nnode-3\nnode-4", "talosctl", "get", "members", "-o", "jsonpath={.metadata.id}")
	wantText(t, r.talosctl(t, "health", "--wait-timeout", "150s"), "all k8s nodes to report schedulable: OK")
	r.talosctl(t, "kubeconfig", "kubeconfig")

	t.Run("every Node is Ready", func(t *testing.T) {
		wantEqual(t, r.kubectl(t, "get", "nodes", "-o", readiness), "True True True True True")
		wantEqual(t, r.rules(t), nil)
	})
	t.Run("the checks also pass on the client", func(t *testing.T) {
		wantText(t, r.talosctl(t, "health", "--server=false", "--wait-timeout", "60s"), "all k8s nodes to report schedulable: OK")
	})
	t.Run("every type of resource prints", func(t *testing.T) {
		for kind := range strings.FieldsSeq(r.talosctl(t, "get", "rd", "-o", "jsonpath={.metadata.id}")) {
			out := r.talosctl(t, "get", kind, "-o", "yaml")
			if kind != "diagnostics.runtime.talos.dev" && kind != "extensionstatuses.runtime.talos.dev" {
				wantText(t, out, "spec:")
			}
		}
	})
	t.Run("etcd answers", func(t *testing.T) {
		wantText(t, r.talosctl(t, "etcd", "members"), "node-0", "node-1", "node-2")
		wantText(t, r.talosctl(t, "etcd", "status", "-n", r.at(1)+","+r.at(2)), r.at(1), r.at(2), "3.6.8")
		wantText(t, r.talosctl(t, "etcd", "snapshot", "etcd.db"), "total keys")
	})
	t.Run("a patch reaches the Node", func(t *testing.T) {
		r.talosctl(t, "patch", "mc", "-n", r.at(1), "-p", "machine: {nodeLabels: {rack: b}, nodeAnnotations: {note: c}, nodeTaints: {slow: 'd:PreferNoSchedule'}}")
		r.awaitOutput(t, "b c d", "kubectl", "get", "node", "node-1", "-o", `jsonpath={.metadata.labels.rack} {.metadata.annotations.note} {.spec.taints[?(@.key=="slow")].value}`)
	})
	t.Run("the Kubernetes API moves with the VIP", func(t *testing.T) {
		holder := must(r.vipHolder(t))(t)
		r.talosctl(t, "service", "kubelet", "restart", "-n", r.at(holder))
		eventually(t, func() error {
			now, err := r.vipHolder(t)
			return errors.Join(err, differs(now != holder, true))
		})
		r.awaitOutput(t, "ok", "kubectl", "get", "--raw", "/readyz")
	})
	t.Run("an upgrade drains, installs and uncordons", func(t *testing.T) {
		r.talosctl(t, "upgrade", "-n", r.at(3), "--image", installer("v1.12.7"), "--timeout", "60s")
		wantText(t, r.talosctl(t, "version", "-n", r.at(3)), "v1.12.7")
		wantText(t, r.talosctl(t, "get", "extensions", "-n", r.at(3)), schematic)
		r.awaitOutput(t, "Talos (v1.12.7)", "kubectl", "get", "node", "node-3", "-o", "jsonpath={.status.nodeInfo.osImage}{.spec.unschedulable}")
		wantEqual(t, r.rules(t), nil)
	})
	t.Run("a reboot over a budget breaks two rules", func(t *testing.T) {
		r.kubectl(t, "apply", "-f", r.write(t, "guarded.yaml", guarded("node-4")))
		r.awaitOutput(t, "1", "kubectl", "get", "pdb", "guarded", "-o", "jsonpath={.status.currentHealthy}")
		out, _ := r.run(t, "kubectl", "drain", "node-4", "--ignore-daemonsets", "--timeout", "1s")
		wantText(t, out, "would violate the pod's disruption budget")
		r.talosctl(t, "reboot", "-n", r.at(4), "--timeout", "60s")
		wantEqual(t, r.rules(t), []referee.Rule{referee.UndrainedReboot, referee.BudgetOverridden})
	})
	t.Run("deleting a pod to get round its budget is a violation", func(t *testing.T) {
		r.kubectl(t, "drain", "node-4", "--ignore-daemonsets", "--disable-eviction", "--timeout", "30s")
		wantEqual(t, r.rules(t)[2:], []referee.Rule{referee.BudgetOverridden})
	})
	t.Run("a graceful reset leaves etcd and returns to maintenance mode", func(t *testing.T) {
		r.talosctl(t, "reset", "-n", r.at(2), "--reboot", "--system-labels-to-wipe", "STATE,EPHEMERAL", "--wait=false")
		r.awaitOutput(t, "maintenance", "talosctl", "get", "machinestatus", "--insecure", "-e", r.at(2), "-n", r.at(2), "-o", "jsonpath={.spec.stage}")
		wantEqual(t, strings.Contains(r.talosctl(t, "etcd", "members"), "node-2"), false)
		wantEqual(t, len(r.rules(t)), 3)
	})
}
