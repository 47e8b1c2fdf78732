package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/plan"
)

// fetch reads a page of the leader, at its loopback address in the sandbox.
func (m *management) fetch(t testing.TB, port, path string) string {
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

// proc returns a path under the leader's process.
func (l *life) proc(t *testing.T, path string) string {
	t.Helper()
	return fmt.Sprintf("/proc/%d/%s", l.sandbox.PodPID(t, system, l.m.leader(t)), path)
}

func (l *life) results(t *testing.T) string {
	t.Helper()
	return l.proc(t, "root/results/"+team+"/test")
}

// connections counts the leader's that are established with the cluster's machines.
func (l *life) connections(t *testing.T) (n int) {
	t.Helper()
	table, err := os.ReadFile(l.proc(t, "net/tcp"))
	check(t, err)
	files, err := filepath.Glob(l.proc(t, "fd/*"))
	check(t, err)
	open := map[string]bool{}
	for _, file := range files {
		target, _ := os.Readlink(file) // It may have been closed since.
		open[target] = true
	}
	for line := range strings.Lines(string(table)) {
		// The ports are 50000 and 6443, and the state 01 is established.
		if f := strings.Fields(line); f[3] == "01" && open["socket:["+f[9]+"]"] && (strings.HasSuffix(f[2], ":C350") || strings.HasSuffix(f[2], ":192B")) {
			n++
		}
	}
	return n
}

func (l *life) isObservable(t *testing.T) {
	contains(t, l.m.fetch(t, "8081", "/healthz")+l.m.fetch(t, "8081", "/readyz"), "okok")
	contains(t, l.m.fetch(t, "8080", "/metrics"),
		`lemnos_clusters{phase="Running"} 1`, `lemnos_machines{cluster="test",cluster_namespace="lemnos-e2e",ready="true"} 4`,
		`lemnos_steps_total{action="update-config",result="done"} 4`, `lemnos_file_writes_total{result="error"} 0`,
		`lemnos_reconcile_duration_seconds_count{controller="taloscluster"}`, `lemnos_reconcile_errors_total{controller="runnerconfig"}`,
	)

	leader := l.m.leader(t)
	manifest, err := os.ReadFile(l.results(t) + "/test-cp-0.yaml")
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
	before, counted, talosconfig := versions(), passes(), l.m.secret(t, "test-talosconfig", "talosconfig")
	l.withoutWrites(t, func() {
		l.m.until(t, "a routine pass", func(context.Context) bool { return passes() != counted })
	})
	if after := versions(); after != before {
		t.Errorf("the versions have gone from %s to %s", before, after)
	}
	l.m.until(t, "it to hold only the connection of its watch", func(context.Context) bool { return l.connections(t) == 1 })

	// The next routine pass is 20 seconds away.
	patient := l.m.patience
	l.m.patience = 15 * time.Second
	l.sandbox.Fault(t, l.host(3), "power-off")
	tc := l.m.await(t, "test", string(plan.ReasonUnreachable))
	if l.m.patience = patient; tc.Status.WorkersReady || !tc.Status.ControlPlaneReady || tc.Status.ReadyMachines != 3 || tc.Status.Phase != v1alpha1.ClusterRunning {
		t.Errorf("status: %+v", tc.Status)
	}
	l.sandbox.Fault(t, l.host(3), "power-on")
	l.m.await(t, "test", v1alpha1.ReasonHealthy)
	l.m.until(t, "the talosconfig to renew itself", func(context.Context) bool { return l.m.secret(t, "test-talosconfig", "talosconfig") != talosconfig })
}
