package e2e

import (
	"context"
	"net"
	"path/filepath"
	"testing"

	"lemnos.dev/lemnos/api/v1alpha1"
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
}
