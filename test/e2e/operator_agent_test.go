package e2e

import (
	"context"
	"net"
	"path/filepath"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	packsv1 "lemnos.dev/lemnos/api/packs/v1alpha1"
	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/pack/registrytest"
	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
)

func TestTheOperatorEnrolsAnAgentInItsOwnCluster(t *testing.T) {
	t.Parallel()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	check(t, err)
	p := newProject(t, sandboxtest.Options{Hosts: 1}, 1, 0)
	p.lemnos(t, 0, "apply", "--yes")
	p.kubectl(t, "version")
	// The sandbox has no Services, so the hub listens where it is dialled.
	address := listener.Addr().String()
	check(t, listener.Close())
	m := install(t, filepath.Join(p.dir, "kubeconfig"), "--set", "agent.address="+address)
	m.kubectl(t, 0, "-n", system, "set", "env", "deployment/lemnos-manager", "LEMNOS_AGENT_BIND_ADDRESS="+address)
	m.submit(t, p, "--mode", "import", "--role", "management")

	m.until(t, "the agent to report", func(ctx context.Context) bool {
		var tc v1alpha1.TalosCluster
		return m.Get(ctx, key("test"), &tc) == nil && tc.Status.Agent != nil && tc.Status.Agent.Connected && len(tc.Status.Agent.NodeVersions) > 0
	})
	contains(t, m.kubectl(t, 0, "-n", team, "get", "taloscluster/test", "-o", "jsonpath={.status.agent}"), `"Enrolled"`, "1 with kubelet v1.", "on Talos", `"NoKey"`)
	m.until(t, "its first event", func(ctx context.Context) bool { return m.Get(ctx, key("test"), &v1alpha1.AgentLog{}) == nil })
	contains(t, m.kubectl(t, 0, "-n", team, "get", "agentlog/test", "-o", "yaml"), "leads in a management cluster")
	m.await(t, "test", v1alpha1.ReasonHealthy)

	k := &packed{asked: &asked{project: p, m: m, git: map[string]string{}}, registry: registrytest.Start(t)}
	t.Run("it watches a pack, whose drift is reported and then corrected", k.isWatched)
}

func (k *packed) isWatched(t *testing.T) {
	signal := func() (s v1alpha1.DriftSignal) {
		check(t, client.IgnoreNotFound(k.m.Get(t.Context(), key(packsv1.PackInstalledName("test", "app")), &s)))
		return s
	}
	k.pack(t, 0, "key", "rotate")
	k.publish(t, "app", "1", "app", namespaceNamed("app"), configMap("settings", "one"), configMap("other", "x"), deployment("app", ""))
	k.deliver(t, "app", "pack: app-1, clusters: [test]")
	k.awaitDelivery(t, "app", packsv1.ReasonInstalled)
	k.m.until(t, "the receipt", func(context.Context) bool {
		return k.kubectl(t, "-n", "lemnos-agent", "get", "packreceipts", "-o", `jsonpath={.items[*].status.conditions[?(@.type=="Ready")].status}`) == "True"
	})

	k.kubectl(t, "-n", "app", "patch", "configmap/settings", "-p", `{"data": {"value": "by hand"}}`)
	k.kubectl(t, "-n", "app", "delete", "configmap/other")
	k.m.until(t, "the signal", func(context.Context) bool { return len(signal().Spec.Aspects) == 2 })
	if s := signal().Spec; s.State != v1alpha1.DriftReported || len(s.Diff) != 2 || k.setting(t) != "by hand" {
		t.Errorf("the signal is %+v, and the setting %s", s, k.setting(t))
	}

	k.m.patch(t, "test", `{"drift": "correct"}`)
	k.m.until(t, "the correction", func(context.Context) bool { return k.setting(t) == "one" && signal().Name == "" })
	k.expectObjects(t, true, "app configmap/other")
	if tries := k.awaitInstalled(t, "app", packsv1.ReasonInstalled).Status.Corrections; len(tries) != 1 {
		t.Errorf("it was corrected at %v", tries)
	}
}
