package e2e

import (
	"slices"
	"testing"

	"github.com/go-rod/rod/lib/input"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"lemnos.dev/lemnos/api/v1alpha1"
)

// tabTo presses Tab until a button has the focus.
func (b *browser) tabTo(t *testing.T, label string) {
	t.Helper()
	b.until(t, "Tab to reach "+label, func() bool {
		b.press(t, input.Tab)
		return b.shows(t, "button:focus", label)
	})
}

func (w *watched) suspends(t *testing.T) {
	w.b.goToTab(t, "Overview")
	w.b.tabTo(t, "Suspend")
	w.b.press(t, input.Enter)
	w.b.see(t, "dialog :focus", "Cancel")
	w.b.press(t, input.Escape)
	w.b.seeNo(t, "dialog form")
	w.b.see(t, "main button:focus", "Suspend")
	if w.cluster(t).Spec.Suspend {
		t.Fatal("a dialog that was closed has suspended the cluster")
	}

	w.b.press(t, input.Enter)
	w.b.see(t, "dialog form")
	w.b.tabTo(t, "Suspend")
	w.b.press(t, input.Enter)
	w.b.see(t, ".title", "Suspended")
	if !w.cluster(t).Spec.Suspend {
		t.Fatal("the cluster is not suspended")
	}

	w.b.openDialog(t, "button", "Resume")
	w.b.submit(t, "Resume")
	w.b.see(t, ".title", "Healthy")
	if w.cluster(t).Spec.Suspend {
		t.Fatal("the cluster is still suspended")
	}
}

func (w *watched) createsPools(t *testing.T) {
	w.b.openDialog(t, "button", "New pool")
	w.b.fill(t, "spec.name", "hosts")
	w.b.fill(t, "spec.replicas", "1")
	w.b.see(t, "button", "Add selector")
	w.b.seeNo(t, named("hetzner.serverType"))
	w.b.submit(t, "Create")

	w.b.openDialog(t, "button", "New pool")
	w.b.fill(t, "spec.name", "hetzner")
	w.b.fill(t, "spec.replicas", "1")
	w.b.choose(t, named("backend"), "Hetzner")
	w.b.seeNo(t, "button", "Add selector")
	w.b.fill(t, "hetzner.location", "hetzner")
	w.b.fill(t, "hetzner.serverType", "cx23")
	text := w.b.showYAML(t)
	contains(t, text, "kind: NodePool", "serverType: cx23")
	contains(t, w.m.applyIn(t, 0, text, "--dry-run=server"), "test-hetzner created")
	if err := w.m.Get(t.Context(), key("test-hetzner"), &v1alpha1.NodePool{}); !apierrors.IsNotFound(err) {
		t.Fatalf("after only its YAML was shown, getting the pool gives: %v", err)
	}
	w.b.submit(t, "Create")

	for _, name := range []string{"hosts", "hetzner"} {
		w.b.see(t, "tbody tr", "test-"+name+"-0", "Healthy")
		w.expectPool(t, name, 1)
	}
}

func (w *watched) scales(t *testing.T) {
	const button = `button[aria-label="Scale hetzner"]`
	w.b.openDialog(t, button)
	w.b.fill(t, "replicas", "2")
	w.b.submit(t, "Scale")
	w.b.see(t, "tbody tr", "test-hetzner-1", "Healthy")
	w.expectPool(t, "hetzner", 2)

	w.b.openDialog(t, button)
	w.b.fill(t, "replicas", "1")
	w.b.submitInVain(t, "Scale", "from 2 to 1")
	w.expectPool(t, "hetzner", 2)
	w.b.submit(t, "Yes, remove machines")
	w.b.seeNo(t, "tbody tr", "test-hetzner-1")
	w.expectPool(t, "hetzner", 1)
}

func (w *watched) requests(t *testing.T) {
	w.b.goToTab(t, "History")
	w.b.openDialog(t, "button", "New request")
	w.b.choose(t, named("kind"), "NodeOperation")
	w.b.fill(t, "name", "from-the-form")
	w.b.choose(t, named("spec.operation"), "reboot")
	w.b.fill(t, "spec.nodes", "test-hosts-0")
	w.b.submit(t, "Create")
	w.b.see(t, "tbody tr", "from-the-form", "NodeOperation", "Succeeded")
	if reboots := w.callsOf(t, "Reboot"); !slices.Equal(reboots, []string{w.host(1)}) {
		t.Errorf("Reboot went to %v", reboots)
	}
}

func (w *watched) resets(t *testing.T) {
	a := &asked{project: w.project, m: w.m, git: map[string]string{}}
	w.b.open(t, w.admin.url)
	var name string
	w.withoutWrites(t, func() {
		name = a.put(t, example(t, "requests/reset"))
		w.b.see(t, "tbody tr", "ClusterReset the-end waits for approval")
		w.b.click(t, "tbody a", "test")
		w.b.openDialog(t, "button", "Review the plan")
		w.b.see(t, "dialog li", "test-cp-0", "Data loss")
		w.b.fill(t, "typed", "prod")
		w.b.submitInVain(t, "Approve", "nothing is approved")
		var reset v1alpha1.ClusterReset
		if check(t, w.m.Get(t.Context(), key("the-end"), &reset)); reset.Annotations[v1alpha1.ApprovedAnnotation] != "" {
			t.Fatal("the wrong name has approved it")
		}
	})
	w.b.fill(t, "typed", "test")
	w.b.submit(t, "Approve")
	if a.succeeds(t, name).ApprovedBy == "" {
		t.Error("nobody has approved it")
	}
	for i := range 2 {
		contains(t, w.talosctl(t, w.host(i), "get", "machinestatus", "--insecure"), "maintenance")
	}
	w.b.goToTab(t, "History")
	w.b.see(t, "tbody tr", "reset", "Succeeded", "Approved by")
}
