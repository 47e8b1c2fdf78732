package e2e

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/intstr"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/plan"
)

func refusesAStalePlan(t *testing.T, p *project) {
	defer p.edit(t, func(spec *v1alpha1.TalosClusterSpec) { spec.TalosVersion = "v1.12.6" })()
	p.lemnos(t, 2, "plan", "--out", "plan.json")

	p.talosctl(t, p.host(4), "patch", "mc", "--patch", `{"machine": {"sysctls": {"by.hand": "1"}}}`)
	p.withoutWrites(t, func() {
		contains(t, p.lemnos(t, 3, "apply", "--yes", "--plan", "plan.json"), "has changed since the plan was saved")
	})
	p.talosctl(t, p.host(4), "patch", "mc", "--patch", `{"machine": {"sysctls": {"$patch": "delete"}}}`)
}

func upgrades(t *testing.T, p *project) {
	p.kubectl(t, "create", "deployment", "web", "--image", "web", "--replicas", "2")
	p.kubectl(t, "create", "pdb", "web", "--selector", "app=web", "--min-available", "1")
	contains(t, p.kubectl(t, "get", "--raw", "/version"), `"minor": "33"`)

	p.edit(t, func(spec *v1alpha1.TalosClusterSpec) {
		spec.TalosVersion, spec.KubernetesVersion = "v1.12.6", "v1.34.3"
		spec.Rollout = &v1alpha1.Rollout{MaxUnavailable: new(intstr.FromString("50%")), Gates: []v1alpha1.Gate{{
			Name: "web", Object: &v1alpha1.ObjectSelector{APIVersion: "apps/v1", Kind: "Deployment", Name: "web"}, Expression: "object.status.readyReplicas == 2",
		}}}
	})
	contains(t, p.lemnos(t, 2, "plan", "--out", "plan.json"), "quorum survives the loss of 1 more", "5 reboots")
	contains(t, p.lemnos(t, 0, "apply", "--yes", "--plan", "plan.json"), "synced DaemonSet kube-system/kube-proxy")

	contains(t, p.kubectl(t, "get", "--raw", "/version"), `"minor": "34"`)
	contains(t, p.kubectl(t, "-n", "kube-system", "get", "daemonset", "kube-proxy", "-o", "jsonpath={..image}"), ":v1.34.3")
	if nodes := p.kubectl(t, "get", "nodes", "-o", "wide"); strings.Count(nodes, "Talos (v1.12.6)") != 5 || strings.Count(nodes, " v1.34.3 ") != 5 {
		t.Errorf("the Nodes:\n%s", nodes)
	}
	p.expectHealthy(t, 3, 2)
}

func removesAWorker(t *testing.T, p *project) {
	p.lemnos(t, 0, "node", "drain", "test-general-0", "--yes")
	p.edit(t, func(spec *v1alpha1.TalosClusterSpec) { spec.Workers[0].Nodes = spec.Workers[0].Nodes[:1] })
	p.withoutWrites(t, func() {
		contains(t, p.lemnos(t, 3, "apply", "--yes"), "--allow wipe=test-general-1")
		// The pods have nowhere to go.
		contains(t, p.lemnos(t, 3, "apply", "--yes", "--allow", "wipe=test-general-1", "--timeout", "30s"), "disruption budget default/web")
	})

	p.lemnos(t, 0, "node", "uncordon", "test-general-0", "--yes")
	for range 2 {
		p.lemnos(t, 0, "apply", "--yes", "--allow", "wipe=test-general-1")
	}
	contains(t, p.talosctl(t, p.host(4), "get", "machinestatus", "--insecure"), "maintenance")
}

func replacesAControlPlane(t *testing.T, p *project) {
	p.sandbox.Fault(t, p.host(0), "lose-disk")
	eventually(t, "maintenance mode", func() bool {
		s := p.status(t)
		return s.Verdict == plan.Degraded && s.Machines[0].Stage == "maintenance"
	})
	contains(t, p.lemnos(t, 0, "apply", "--yes"), "removing member")
	p.expectHealthy(t, 3, 1)
}
