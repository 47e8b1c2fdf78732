package e2e

import (
	"fmt"
	"strings"
	"testing"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
)

// watched is a cluster under the operator, and a browser on its administrator's dashboard.
type watched struct {
	*pooled

	b     *browser
	admin *dashboard
}

const clusterPage = "#/" + team + "/test/"

func TestTheDashboardOfAFleet(t *testing.T) {
	t.Parallel()
	w := &watched{b: newBrowser(t)}
	w.pooled = newPooled(t, projectOn(t, startClouds(t, sandboxtest.Options{Hosts: 2, VMs: 2, Light: true}), 1, 0), 1, "--executor", "inline")
	w.admin = w.m.dashboardOf(t, "").tapped(t)
	inStages(t, []namedStage{
		{"a cluster appears in an empty fleet", w.appears},
		{"an upgrade is watched without a reload", w.upgrades},
		{"a plan is redacted, and approved by no reader", w.approvesAPlan},
		{"a field is traced to its patch", w.tracesAField},
		{"it is suspended and resumed by keyboard", w.suspends},
		{"pools are made on two backends", w.createsPools},
		{"a pool grows, and shrinks after a question", w.scales},
		{"a request is made from its form", w.requests},
		{"markup stays text", w.showsMarkup},
		{"problems come first, and search finds the rest", w.searches},
		{"each user sees what their rights allow", w.followsRights},
		{"it fits a phone", w.fitsAPhone},
		{"it has a dark theme", w.hasThemes},
		{"it outlasts an outage of the management cluster", w.outlastsAnOutage},
		{"a reset needs the cluster's name", w.resets},
		{"the page says when lemnos ui has stopped", w.stops},
	})
	w.admin.expectNoSecrets(t, w.project)
	w.expectFairPlay(t)
}

func (w *watched) cluster(t *testing.T) (tc v1alpha1.TalosCluster) {
	t.Helper()
	check(t, w.m.Get(t.Context(), key("test"), &tc))
	return tc
}

func (w *watched) appears(t *testing.T) {
	w.b.open(t, w.admin.url)
	w.b.see(t, "main", "No clusters yet")
	w.b.eval(t, `() => { window.neverReloaded = true }`)
	w.m.submit(t, w.project)
	w.b.see(t, "tbody tr", "test", team, "Healthy", "1 of 1", "v1.12.6")

	w.b.click(t, "tbody a", "test")
	w.b.see(t, "section", "Machines", "test-cp-0", w.host(0), "Healthy")
	w.b.see(t, "section", "etcd", "test-cp-0", "Leader")
}

func (w *watched) upgrades(t *testing.T) {
	w.kubectl(t, "-n", "kube-system", "create", "configmap", "light", "--from-literal", "colour=red")
	w.m.patch(t, "test", fmt.Sprintf(`{"talosVersion": "v1.12.7", "rollout": {"gates": [{"name": "green-light", "expression": %q,
		"object": {"apiVersion": "v1", "kind": "ConfigMap", "namespace": "kube-system", "name": "light"}}]}}`, `object.data.colour == "green"`))
	w.b.see(t, "li.running", "upgrade", "test-cp-0", "green-light")
	w.b.see(t, "dl", "v1.12.6", "→ v1.12.7")

	w.kubectl(t, "-n", "kube-system", "patch", "configmap", "light", "--type", "merge", "-p", `{"data": {"colour": "green"}}`)
	w.b.see(t, "tbody tr", "test-cp-0", "Healthy", "v1.12.7")
	w.b.seeNo(t, "li.running")
	w.m.await(t, "test", v1alpha1.ReasonHealthy)
	w.b.goToTab(t, "History")
	w.b.see(t, "tbody tr", "upgrade", "Succeeded")
	if w.b.eval(t, `() => window.neverReloaded`) != "true" {
		t.Error("the page has been reloaded")
	}
}

func (w *watched) approvesAPlan(t *testing.T) {
	w.m.kubectl(t, 0, "create", "clusterrolebinding", "reader", "--clusterrole", "lemnos-view", "--user", "reader")
	reader := w.m.dashboardOf(t, "reader").tapped(t)
	w.withoutWrites(t, func() {
		// Applying it leaves a copy of the spec in an annotation too.
		w.edit(t, func(spec *v1alpha1.TalosClusterSpec) {
			spec.TalosVersion, spec.Patches = "v1.12.7", []v1alpha1.Patch{{Inline: registryPatch}}
			spec.Rollout = &v1alpha1.Rollout{Approval: v1alpha1.ApprovalManual}
		})
		w.m.submit(t, w.project)
		run := w.m.await(t, "test", v1alpha1.ReasonAwaitingApproval).Status.Run

		w.b.open(t, reader.url+clusterPage+"config")
		w.b.see(t, "tbody tr", "vm.swappiness")
		w.b.goToTab(t, "Plan")
		w.b.see(t, "pre", "vm.swappiness", "password: (redacted)")
		for button, verb := range map[string]string{"Review the plan": "Approve", "Suspend": "Suspend"} {
			w.b.openDialog(t, "button", button)
			w.b.submitInVain(t, verb, "You may not do this", "reader")
			w.b.cancel(t)
		}
		if w.cluster(t).Spec.Suspend || strings.Contains(w.m.kubectl(t, 0, "-n", team, "get", "run", run, "-o", "jsonpath={.metadata.annotations}"), v1alpha1.ApprovedAnnotation) {
			t.Error("a reader has suspended the cluster, or approved its plan")
		}
	})
	reader.expectNoSecrets(t, w.project)

	w.b.open(t, w.admin.url+clusterPage)
	w.b.openDialog(t, "button", "Review the plan")
	w.b.see(t, "dialog li", "test-cp-0", "password: (redacted)")
	w.b.submit(t, "Approve")
	w.m.await(t, "test", v1alpha1.ReasonHealthy)
	contains(t, w.talosctl(t, w.host(0), "get", "mc", "v1alpha1", "-o", "yaml"), registryPassword)
	w.m.patch(t, "test", `{"rollout": null}`)
}

func (w *watched) tracesAField(t *testing.T) {
	w.b.goToTab(t, "Config")
	w.b.see(t, "tbody tr", "vm.swappiness", "7", "spec.patches[0]")
	w.b.see(t, "tbody tr", "auth.password", "(redacted)", "spec.patches[0]")
	w.b.click(t, "input[type=checkbox]")
	w.b.see(t, "tbody tr", "machine.token", "The cluster's secrets")
}

func (w *watched) stops(t *testing.T) {
	w.b.see(t, "header [role=status]", "Live")
	w.admin.stop()
	w.b.see(t, "header [role=status]", "Disconnected")
	w.b.see(t, "[role=alert]", "lemnos ui does not answer", "out of date")
	w.b.see(t, "h1", "test")
}
