// Package sandboxtest runs a sandbox for the length of a test.
package sandboxtest

import (
	"cmp"
	"log/slog"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"lemnos.dev/lemnos/internal/sandbox"
	"lemnos.dev/lemnos/internal/sandbox/node"
	"lemnos.dev/lemnos/internal/sandbox/realkube"
	"lemnos.dev/lemnos/internal/sandbox/referee"
	"lemnos.dev/lemnos/internal/testtool"
)

// LeakMarker appears in every error that the fault leak-secrets makes.
const LeakMarker = node.LeakMarker

// Host is a machine as it first starts.
type Host = sandbox.Host

// Options describe a sandbox.
type Options struct {
	Hosts      int
	Containers bool
	// Talos is the version that hosts boot. The default is v1.12.6.
	Talos string
	// RebootTime is how long a rebooting host is away. The default is half a second.
	RebootTime time.Duration
}

// Sandbox is a running sandbox.
type Sandbox struct {
	// Hosts start in maintenance mode.
	Hosts []Host
	// VIP is an address that no host has.
	VIP string
	// Subnet holds every address of the sandbox.
	Subnet netip.Prefix

	running *sandbox.Sandbox
}

// Start returns once every host answers. The sandbox stops when the test ends,
// and its log is shown if the test failed.
func Start(t testing.TB, options Options) *Sandbox {
	t.Helper()
	programs, err := realkube.FindPrograms(filepath.Dir(testtool.Path(t, "kube-apiserver")))
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	log, err := os.CreateTemp(dir, "sandbox-*.log")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = log.Close()
		if t.Failed() {
			showLog(t, log.Name(), 300)
			logs, _ := filepath.Glob(filepath.Join(dir, "*", "*", "*.log")) // the pattern is well formed
			for _, path := range logs {
				showLog(t, path, 3)
			}
		}
	})

	running, err := sandbox.Start(t.Context(), sandbox.Options{
		Dir: dir, Hosts: options.Hosts, Containers: options.Containers, Talos: options.Talos,
		RebootTime: cmp.Or(options.RebootTime, 500*time.Millisecond), Programs: programs, Log: slog.New(slog.NewTextHandler(log, nil)),
	})
	if err != nil {
		t.Fatalf("start a sandbox: %v", err)
	}
	t.Cleanup(running.Close)
	return &Sandbox{Hosts: running.Hosts, VIP: running.VIP, Subnet: running.Subnet(), running: running}
}

// Spare returns an address of the sandbox that nothing uses, a new one each time.
func (s *Sandbox) Spare(t testing.TB) string {
	t.Helper()
	address, err := s.running.Spare()
	if err != nil {
		t.Fatal(err)
	}
	return address
}

// Fault does what `lemnos-sandbox fault` does.
func (s *Sandbox) Fault(t testing.TB, address, fault string, args ...string) {
	t.Helper()
	if err := s.running.Fault(address, fault, args...); err != nil {
		t.Fatal(err)
	}
}

// Report returns the calls and violations so far.
func (s *Sandbox) Report(testing.TB) referee.Report { return s.running.Report() }

func showLog(t testing.TB, path string, tail int) {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Log(err)
		return
	}
	lines := strings.Split(strings.TrimSpace(string(text)), "\n")
	t.Logf("end of %s:\n%s", path, strings.Join(lines[max(0, len(lines)-tail):], "\n"))
}
