package e2e

import (
	"fmt"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
)

// BenchmarkDashboard times a fleet until all its rows are painted, in a browser that is open already:
// from the navigation to a `lemnos ui` that runs, and from the start of one. The target is a second.
func BenchmarkDashboard(b *testing.B) {
	m, dir := connect(b, sandboxtest.StartManagement(b, sandboxtest.ManagementOptions{}).Kubeconfig), b.TempDir()
	crds, err := filepath.Abs("../../charts/lemnos/crds")
	check(b, err)
	m.kubectl(b, 0, "create", "-f", crds)
	m.kubectl(b, 0, "wait", "crd", "--all", "--for", "condition=Established")
	chromium, made := newBrowser(b), 0
	for _, clusters := range []int{5, 500} {
		for ; made < clusters; made++ {
			m.addReportedCluster(b, made)
		}
		b.Run(fmt.Sprint(clusters, "-clusters"), func(b *testing.B) {
			var fromStart, running time.Duration
			for b.Loop() {
				chromium.open(b, "about:blank")
				began := time.Now()
				d := startDashboard(b, dir, "--kubeconfig", m.kubeconfig)
				fromStart += chromium.paint(b, d.url, clusters).Sub(began)

				chromium.open(b, "about:blank")
				began = time.Now()
				running += chromium.paint(b, d.url, clusters).Sub(began)
				d.stop()
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(fromStart.Seconds()*1000/float64(b.N), "ms-from-start")
			b.ReportMetric(running.Seconds()*1000/float64(b.N), "ms-when-running")
		})
	}
}

// addReportedCluster makes a cluster with a status like the operator's. One in ten is unhealthy.
func (m *management) addReportedCluster(t testing.TB, n int) {
	t.Helper()
	var tc v1alpha1.TalosCluster
	check(t, yaml.UnmarshalStrict([]byte(unformable("default", "site-"+strconv.Itoa(n))), &tc))
	check(t, m.Create(t.Context(), &tc))
	tc.Status = v1alpha1.TalosClusterStatus{
		ObservedGeneration: tc.Generation, Phase: v1alpha1.ClusterRunning, MachineCount: 9, ReadyMachines: 9,
		TalosVersion: tc.Spec.TalosVersion, KubernetesVersion: tc.Spec.KubernetesVersion, Etcd: &v1alpha1.EtcdStatus{Voters: 3, Margin: 1},
	}
	for _, kind := range []string{v1alpha1.ConditionReady, v1alpha1.ConditionMachinesCreated, v1alpha1.ConditionSecretsInSync} {
		tc.Status.Conditions = append(tc.Status.Conditions, metav1.Condition{
			Type: kind, Status: metav1.ConditionTrue, Reason: v1alpha1.ReasonHealthy, Message: "All 9 machines match the spec.", LastTransitionTime: metav1.Now(),
		})
	}
	if ready := &tc.Status.Conditions[0]; n%10 == 0 {
		ready.Status, ready.Reason, ready.Message = metav1.ConditionFalse, v1alpha1.ReasonUnhealthy, tc.Name+"-general-3 does not answer."
		tc.Status.ReadyMachines--
	}
	check(t, m.Status().Update(t.Context(), &tc))
}

// paint returns the time by which so many rows were on screen, and no cell still waited for its kind.
func (b *browser) paint(t testing.TB, address string, rows int) time.Time {
	t.Helper()
	b.open(t, address)
	// A frame's callbacks come before its layout and paint, which are over when the next one begins.
	b.eval(t, `async (rows) => {
		const frame = () => new Promise(requestAnimationFrame);
		do await frame();
		while (document.querySelectorAll("tbody tr").length < rows || document.querySelector("tbody tr").textContent.includes("…"));
		await frame();
	}`, rows)
	return time.Now()
}
