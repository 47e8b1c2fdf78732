// Package sandboxtest runs a sandbox for the length of a test.
package sandboxtest

import (
	"cmp"
	"context"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync"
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
	// VMs is how many virtual machines there is room for. With any, the clouds run, and
	// KubeVirt too if there is a management cluster.
	VMs int
	// VMBootTime is how long a new VM takes to start. The default is half a second.
	VMBootTime time.Duration
	// Talos is the version that hosts boot. The default is v1.12.6.
	Talos string
	// RebootTime is how long a rebooting host is away. The default is half a second.
	RebootTime time.Duration
	// Light puts models in place of etcd and Kubernetes.
	Light bool
	// Virtual implies Light, and opens no socket. Start must then be called in a
	// testing/synctest bubble, and the hosts are reached through Dial.
	Virtual bool
	// Seed decides every identifier and latency of a virtual sandbox.
	Seed uint64
	// Management adds a management cluster. It cannot go with Virtual.
	Management bool
	// Kamaji installs a stand-in for it in the management cluster.
	Kamaji bool
	// KubeadmWorkers, if above zero, adds a kubeadm cluster with so many workers. It cannot go with Virtual.
	KubeadmWorkers int
	// Lemnosd is the path of the program that a container runs if its command is
	// /lemnosd, in the management and kubeadm clusters and on hosts that are not light.
	Lemnosd string
}

// Sandbox is a running sandbox.
type Sandbox struct {
	// Hosts start in maintenance mode.
	Hosts []Host
	// VIP is an address that no host has.
	VIP string
	// Subnet holds every address of the sandbox.
	Subnet netip.Prefix
	// Dial connects to a host, in any tier.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	// Management is nil, and the path of its Kubeconfig empty, unless the options ask for it.
	Management *Management
	Kubeconfig string
	// Kubeadm is nil unless the options ask for its workers.
	Kubeadm *Kubeadm
	// Locations is the path of the clouds' Locations and their Secrets, if there is room for VMs.
	Locations string

	running *sandbox.Sandbox
}

// Start returns once every host answers. The sandbox stops when the test ends,
// and its log is shown if the test failed.
func Start(t testing.TB, options Options) *Sandbox {
	t.Helper()
	log := newJournal(t, "the sandbox's log")
	config := sandbox.Options{
		Hosts: options.Hosts, Containers: options.Containers, Talos: options.Talos, RebootTime: cmp.Or(options.RebootTime, 500*time.Millisecond),
		Light: options.Light, Virtual: options.Virtual, Seed: options.Seed, Log: slog.New(slog.NewTextHandler(log, nil)),
		Management: options.Management, Kamaji: options.Kamaji, KubeadmWorkers: options.KubeadmWorkers, Lemnosd: options.Lemnosd,
		VMs: options.VMs, VMBootTime: cmp.Or(options.VMBootTime, 500*time.Millisecond), CRDs: os.Getenv(sandbox.CRDsVariable),
	}
	if options.Management || options.KubeadmWorkers > 0 || !options.Light && !options.Virtual {
		config.Dir, config.Programs = preparePrograms(t)
	} else if options.VMs > 0 {
		config.Dir = t.TempDir()
	}

	running, err := sandbox.Start(t.Context(), config)
	if err != nil {
		t.Fatalf("start a sandbox: %v", err)
	}
	t.Cleanup(func() {
		running.Close()
		// Time stops with the bubble, and clients have yet to hear their connections close.
		if options.Virtual {
			time.Sleep(time.Minute)
		}
	})
	s := &Sandbox{Hosts: running.Hosts, VIP: running.VIP, Subnet: running.Subnet(), Dial: running.Dial, Locations: running.Locations, running: running}
	if m := running.Management; m != nil {
		s.Management, s.Kubeconfig = &Management{Kubeconfig: m.Kubeconfig, running: m}, m.Kubeconfig
	}
	if running.Kubeadm != nil {
		s.Kubeadm = newKubeadm(t, running.Kubeadm)
	}
	return s
}

// preparePrograms finds the programs, and a directory whose logs are shown if the
// test fails.
func preparePrograms(t testing.TB) (dir string, programs realkube.Programs) {
	t.Helper()
	programs, err := realkube.FindPrograms(filepath.Dir(testtool.Path(t, "kube-apiserver")))
	if err != nil {
		t.Fatal(err)
	}
	dir = t.TempDir()
	t.Cleanup(func() {
		if !t.Failed() {
			return
		}
		showPodLogs(t, dir)
		logs, _ := filepath.Glob(filepath.Join(dir, "*", "*", "*.log"))                      // the pattern is well formed
		tenants, _ := filepath.Glob(filepath.Join(dir, "sandbox-kamaji", "*", "*", "*.log")) // so is this one
		for _, path := range append(logs, tenants...) {
			if text, err := os.ReadFile(path); err == nil && !strings.Contains(path, "/sandbox-pods/") {
				showLog(t, path, string(text), 3)
			}
		}
	})
	return dir, programs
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

// journal collects the log.
type journal struct {
	mu   sync.Mutex
	text strings.Builder
}

// newJournal returns one that is shown if the test fails.
func newJournal(t testing.TB, name string) *journal {
	j := &journal{}
	t.Cleanup(func() {
		if t.Failed() {
			showLog(t, name, j.String(), 300)
		}
	})
	return j
}

func (j *journal) Write(line []byte) (int, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.text.Write(line)
}

func (j *journal) String() string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.text.String()
}

func showLog(t testing.TB, name, text string, tail int) {
	t.Helper()
	lines := strings.Split(strings.TrimSpace(text), "\n")
	t.Logf("end of %s:\n%s", name, strings.Join(lines[max(0, len(lines)-tail):], "\n"))
}
