package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/plan"
)

// fetch reads a page of the leader, at its loopback address in the sandbox.
func (m *management) fetch(t *testing.T, port, path string) string {
	t.Helper()
	var pod corev1.Pod
	check(t, m.Get(t.Context(), client.ObjectKey{Namespace: system, Name: m.leader(t)}, &pod))
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+net.JoinHostPort(pod.Status.PodIP, port)+path, nil)
	check(t, err)
	reply, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	check(t, err)
	defer reply.Body.Close()
	page, err := io.ReadAll(reply.Body)
	if err != nil || reply.StatusCode != http.StatusOK {
		t.Fatalf("%s: %s, %v: %s", path, reply.Status, err, page)
	}
	return string(page)
}

func (l *life) isObservable(t *testing.T) {
	contains(t, l.m.fetch(t, "8081", "/healthz")+l.m.fetch(t, "8081", "/readyz"), "okok")
	contains(t, l.m.fetch(t, "8080", "/metrics"),
		`lemnos_clusters{phase="Running"} 1`, `lemnos_machines{cluster="test",cluster_namespace="lemnos-e2e",ready="true"} 4`,
		`lemnos_steps_total{action="update-config",result="done"} 4`, `lemnos_file_writes_total{result="error"} 0`,
		`lemnos_reconcile_duration_seconds_count{controller="taloscluster"}`, `lemnos_reconcile_errors_total{controller="runnerconfig"}`,
	)

	leader := l.m.leader(t)
	manifest, err := os.ReadFile(fmt.Sprintf("/proc/%d/root/results/%s/test/test-cp-0.yaml", l.sandbox.PodPID(t, system, leader), team))
	check(t, err)
	contains(t, string(manifest), "kind: TalosMachine", l.To)

	logs := l.m.kubectl(t, 0, "-n", system, "logs", leader)
	for line := range strings.Lines(logs) {
		if !json.Valid([]byte(line)) {
			t.Fatalf("not JSON: %s", line)
		}
	}
	shown := logs + string(manifest) + l.m.kubectl(t, 0, "-n", team, "get", "lemnos,events", "-o", "json")
	for line := range strings.Lines(l.read(t, "secrets.yaml")) {
		if name, value, _ := strings.Cut(strings.TrimSpace(line), ": "); len(value) > 16 && name != "id" && strings.Contains(shown, value) {
			t.Errorf("the secret %s is shown", name)
		}
	}
}

func (l *life) isWatched(t *testing.T) {
	versions := func() string {
		return l.m.kubectl(t, 0, "-n", team, "get", "lemnos", "-o", "jsonpath={.items[*].metadata.resourceVersion}")
	}
	passes := func() string {
		_, rest, _ := strings.Cut(l.m.fetch(t, "8080", "/metrics"), `lemnos_reconcile_duration_seconds_count{controller="taloscluster"}`)
		return strings.Fields(rest)[0]
	}
	// A pass over a cluster that is as it should be writes nothing.
	time.Sleep(3 * time.Second)
	l.m.await(t, "test", v1alpha1.ReasonHealthy)
	before, counted := versions(), passes()
	l.withoutWrites(t, func() {
		l.m.until(t, "a routine pass", func(context.Context) bool { return passes() != counted })
	})
	if after := versions(); after != before {
		t.Errorf("the versions have gone from %s to %s", before, after)
	}

	// The next routine pass is half a minute away.
	patient := l.m.patience
	l.m.patience = 25 * time.Second
	l.sandbox.Fault(t, l.host(3), "power-off")
	tc := l.m.await(t, "test", string(plan.ReasonUnreachable))
	if l.m.patience = patient; tc.Status.WorkersReady || !tc.Status.ControlPlaneReady || tc.Status.ReadyMachines != 3 || tc.Status.Phase != v1alpha1.ClusterRunning {
		t.Errorf("status: %+v", tc.Status)
	}
	l.sandbox.Fault(t, l.host(3), "power-on")
	l.m.await(t, "test", v1alpha1.ReasonHealthy)
}
