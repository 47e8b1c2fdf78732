package e2e

import (
	"fmt"
	"net/url"
	"testing"

	"github.com/go-rod/rod/lib/input"
	"github.com/go-rod/rod/lib/proto"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"lemnos.dev/lemnos/api/v1alpha1"
)

// unformable is a cluster whose Secret is missing, so that the operator leaves it alone.
func unformable(namespace, name string) string {
	return fmt.Sprintf(`{apiVersion: lemnos.dev/v1alpha1, kind: TalosCluster, metadata: {namespace: %s, name: %s}, spec: {
  talosVersion: v1.12.6, kubernetesVersion: v1.34.3, configContract: v1.12, clusterEndpoint: "https://127.0.0.1:1", install: {disk: /dev/sda},
  secrets: {secretRef: {name: missing}}, controlPlane: {replicas: 1, machineTemplate: {spec: {hosts: {selector: {matchLabels: {rack: none}}}}}}}}`, namespace, name)
}

func (w *watched) showsMarkup(t *testing.T) {
	const (
		node    = `<img src=x onerror="throw 1">`
		message = `</td><script>throw 2</script><a href="javascript:throw 3">here</a>`
	)
	w.m.apply(t, unformable("default", "wayward"))
	manager := w.m.as(t, "system:serviceaccount:"+system+":"+managerName)
	machine := &v1alpha1.TalosMachine{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "marked-up", Labels: map[string]string{v1alpha1.ClusterLabel: "wayward"}},
		Spec:       v1alpha1.TalosMachineSpec{Cluster: "wayward", Node: node, Role: "worker", Pool: "<i>pool</i>"},
	}
	check(t, manager.Create(t.Context(), machine))
	machine.Status.Conditions = []metav1.Condition{{
		Type: v1alpha1.ConditionReady, Status: metav1.ConditionFalse, Reason: v1alpha1.ReasonUnhealthy, Message: message, LastTransitionTime: metav1.Now(),
	}}
	check(t, manager.Status().Update(t.Context(), machine))

	w.b.click(t, "a", "Fleet")
	w.b.click(t, "tbody a", "wayward")
	w.b.see(t, "tbody tr", node, message)
	w.b.see(t, "h3", "<i>pool</i>")
	if n := w.b.eval(t, `() => document.querySelectorAll("main :is(img[src=x], script, h3 i, [href^=javascript])").length`); n != "0" {
		t.Errorf("%s elements were made from markup", n)
	}
}

func (w *watched) searches(t *testing.T) {
	w.b.click(t, "a", "Fleet")
	w.b.see(t, "tbody tr:nth-child(1)", "wayward")
	w.b.see(t, "tbody tr:nth-child(2)", "test", "Healthy")

	w.b.typeText(t, "/"+team)
	w.b.see(t, "tbody tr:only-child", "test")
	if typed := w.b.eval(t, `() => document.activeElement.value`); typed != team {
		t.Errorf("the focused field holds %q", typed)
	}
	w.b.typeText(t, " x1")
	w.b.see(t, "main", "No cluster matches")
	w.b.press(t, input.Escape)
	w.b.see(t, "tbody tr", "wayward")
}

func (w *watched) followsRights(t *testing.T) {
	w.m.kubectl(t, 0, "-n", team, "create", "rolebinding", "tenant", "--clusterrole", "lemnos-view", "--user", "tenant")
	tenant := w.m.dashboardOf(t, "tenant").url
	w.b.open(t, tenant)
	w.b.see(t, "main", "1 cluster in the namespace "+team)
	w.b.click(t, "tbody tr:only-child a", "test")
	w.b.see(t, "tbody tr", "test-cp-0", "Healthy")
	w.b.open(t, tenant+"#/default/wayward/")
	w.b.see(t, "main", "shows only the namespace "+team)
	w.b.seeNo(t, "main", "onerror")

	w.b.open(t, w.m.dashboardOf(t, "stranger").url)
	w.b.see(t, "main", "You may not see TalosClusters", "stranger", "lemnos-view")
	w.b.seeNo(t, "tbody tr")
}

func (w *watched) fitsAPhone(t *testing.T) {
	w.b.resize(t, 390, 844)
	defer w.b.resize(t, 1280, 900)
	w.b.open(t, w.admin.url)
	w.b.see(t, "tbody tr", "wayward")
	w.b.expectFit(t, "the fleet")
	w.b.click(t, "tbody a", "test")
	for _, view := range [][2]string{
		{"Plan", "ol li"}, {"History", "tbody tr"}, {"Backups", "section"}, {"Packs", "section"}, {"Config", "tbody tr"}, {"Overview", "tbody tr"},
	} {
		w.b.goToTab(t, view[0])
		w.b.see(t, view[1])
		w.b.expectFit(t, view[0])
	}
	for _, form := range []string{"New pool", "New request"} {
		w.b.openDialog(t, "button", form)
		w.b.expectFit(t, form)
		w.b.cancel(t)
	}
}

func (w *watched) hasThemes(t *testing.T) {
	colours := func() string {
		return w.b.eval(t, `() => { const style = getComputedStyle(document.body); return style.color + " on " + style.backgroundColor }`)
	}
	prefer := func(scheme string) string {
		check(t, proto.EmulationSetEmulatedMedia{Features: []*proto.EmulationMediaFeature{{Name: "prefers-color-scheme", Value: scheme}}}.Call(w.b.tab))
		return colours()
	}
	dark, light := prefer("dark"), prefer("light")
	if dark == light {
		t.Errorf("both themes are %s", dark)
	}
	w.b.choose(t, "#theme", "Dark")
	chosen := colours()
	if w.b.open(t, w.admin.url); chosen != dark || colours() != dark {
		t.Errorf("the dark theme is %s, but %s when it is chosen, and %s after a reload", dark, chosen, colours())
	}
}

func (w *watched) outlastsAnOutage(t *testing.T) {
	var link *relay
	w.b.open(t, startDashboard(t, t.TempDir(), "--kubeconfig", w.m.editedKubeconfig(t, func(_ *clientcmdapi.Context, c *clientcmdapi.Cluster, _ *clientcmdapi.AuthInfo) {
		server, err := url.Parse(c.Server)
		check(t, err)
		link = newRelay(t, server.Host)
		c.Server, c.TLSServerName = "https://"+link.address, server.Hostname()
	})).url)
	w.b.see(t, "tbody tr", "wayward")

	link.setCut(true)
	w.b.see(t, "[role=alert]", "The management cluster does not answer", "out of date")
	w.b.see(t, "header [role=status]", "Disconnected")
	w.m.kubectl(t, 0, "-n", "default", "delete", "tc", "wayward")
	w.b.see(t, "tbody tr", "wayward")

	link.setCut(false)
	w.b.see(t, "header [role=status]", "Live")
	w.b.see(t, "tbody tr:only-child", "test")
	w.b.seeNo(t, "[role=alert]")
}
