package sandboxtest

import (
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"lemnos.dev/lemnos/internal/sandbox/management"
	"lemnos.dev/lemnos/internal/sandbox/podrun"
)

// ManagementOptions describe a management cluster that stands alone.
type ManagementOptions struct {
	// Lemnosd is as in [Options].
	Lemnosd string
}

// Management is a running management cluster. Its pods reach the hosts of every
// sandbox that is not virtual.
type Management struct {
	// Kubeconfig is the absolute path of an administrator's kubeconfig.
	Kubeconfig string

	running *management.Cluster
}

// StartManagement returns an empty management cluster with no hosts, once it can run
// pods. It stops when the test ends, and its logs are shown if the test failed.
func StartManagement(t testing.TB, options ManagementOptions) *Management {
	t.Helper()
	log := newJournal(t, "the management cluster's log")
	dir, programs := preparePrograms(t)
	running, err := management.Start(t.Context(), management.Options{
		Dir: filepath.Join(dir, "management"), Programs: programs, Lemnosd: options.Lemnosd, Log: slog.New(slog.NewTextHandler(log, nil)),
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(running.Close)
	return &Management{Kubeconfig: running.Kubeconfig, running: running}
}

// Stop loses the cluster before the test ends. Its pods are killed without warning.
func (m *Management) Stop() { m.running.Close() }

// KillPod sends SIGKILL to a pod's process, and returns once that is gone.
func (m *Management) KillPod(t testing.TB, namespace, name string) {
	t.Helper()
	mustFind(t, m.pod, namespace, name).Kill()
}

// KillPodIfRunning is KillPod for a pod that may end at any moment, and reports whether it had a process.
func (m *Management) KillPodIfRunning(namespace, name string) bool {
	process, err := m.pod(namespace + "/" + name)
	if err == nil {
		process.Kill()
	}
	return err == nil
}

// RestartAPIServer is [management.Cluster.RestartAPIServer].
func (m *Management) RestartAPIServer(t testing.TB, away time.Duration) {
	t.Helper()
	if err := m.running.RestartAPIServer(t.Context(), away); err != nil {
		t.Fatal(err)
	}
}

// PodPID returns the ID of a pod's process, for looking it up in /proc.
func (m *Management) PodPID(t testing.TB, namespace, name string) int {
	t.Helper()
	return mustFind(t, m.pod, namespace, name).PID()
}

// HostPath returns where on this computer the hostPath of a PersistentVolume is.
func (m *Management) HostPath(path string) string { return m.running.Pods.HostPath(path) }

func (m *Management) pod(name string) (podrun.Process, error) {
	return podrun.Find(name, m.running.Pods)
}

// KillPod is [Management.KillPod] for a pod in any cluster of the sandbox.
func (s *Sandbox) KillPod(t testing.TB, namespace, name string) {
	t.Helper()
	s.Fault(t, namespace+"/"+name, "kill-pod")
}

// PodPID is [Management.PodPID] for a pod in any cluster of the sandbox.
func (s *Sandbox) PodPID(t testing.TB, namespace, name string) int {
	t.Helper()
	return mustFind(t, s.running.Pod, namespace, name).PID()
}

func mustFind(t testing.TB, find func(string) (podrun.Process, error), namespace, name string) podrun.Process {
	t.Helper()
	process, err := find(namespace + "/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return process
}

// showPodLogs shows the end of each run of each container, even of a deleted pod.
func showPodLogs(t testing.TB, dir string) {
	t.Helper()
	for _, pattern := range []string{"sandbox-pods/*/*.log", "*/pods/*/*.log"} {
		logs, _ := filepath.Glob(filepath.Join(dir, pattern)) // the pattern is well formed
		for _, path := range logs {
			if text, err := os.ReadFile(path); err == nil {
				showLog(t, path, string(text), 40)
			}
		}
	}
}
