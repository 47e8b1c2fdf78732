package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"lemnos.dev/lemnos/internal/testtool"
)

const asMain = "LEMNOS_SANDBOX_TEST_AS_MAIN"

// TestMain lets the test binary stand in for the real one.
func TestMain(m *testing.M) {
	if os.Getenv(asMain) != "" {
		main()
	}
	os.Exit(m.Run())
}

func command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, os.Args[0], args...)
	cmd.Env = append(os.Environ(), asMain+"=1")
	return cmd
}

func output(cmd *exec.Cmd) (string, error) {
	out, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", cmd.Args[1:], err, out)
	}
	return string(out), err
}

func eventually(t *testing.T, check func() error) {
	t.Helper()
	for deadline := time.Now().Add(90 * time.Second); ; time.Sleep(100 * time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
}

// running is a sandbox of one host, on which a cluster has been bootstrapped.
type running struct {
	process      *exec.Cmd
	dir, address string
}

func start(t *testing.T) running {
	t.Helper()
	s := running{dir: t.TempDir()}
	s.process = command(t.Context(), "up", "--dir", s.dir, "--hosts", "1", "--reboot-time", "100ms", "--talos", "v1.12.1")
	if err := s.process.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.process.Wait() })

	// These names are the contract, so the test spells them out.
	var manifest struct {
		Hosts []map[string]string `json:"hosts"`
		VIP   string              `json:"vip"`
	}
	eventually(t, func() error {
		text, err := os.ReadFile(filepath.Join(s.dir, "sandbox.json"))
		return errors.Join(err, json.Unmarshal(text, &manifest))
	})
	if host := manifest.Hosts[0]; host["uuid"] == "" || host["mac"] == "" || manifest.VIP == "" {
		t.Fatalf("sandbox.json is incomplete: %+v", manifest)
	}
	s.address = manifest.Hosts[0]["address"]

	for _, args := range []string{
		"gen config demo https://" + s.address + ":6443 --kubernetes-version 1.34.3 --talos-version v1.6",
		"apply-config --insecure -f controlplane.yaml -e " + s.address + " -n " + s.address,
		"bootstrap --talosconfig talosconfig -e " + s.address + " -n " + s.address,
	} {
		eventually(t, func() error {
			cmd := exec.CommandContext(t.Context(), testtool.Path(t, "talosctl"), strings.Fields(args)...)
			cmd.Dir, cmd.Env = s.dir, []string{"HOME=" + s.dir}
			_, err := output(cmd)
			return err
		})
	}
	eventually(t, func() error { return s.wantChildren(true) })
	return s
}

// wantChildren looks for the Kubernetes programs, whose flags name the sandbox's files.
func (s running) wantChildren(want bool) error {
	paths, err := filepath.Glob("/proc/[0-9]*/cmdline")
	found := false
	for _, path := range paths {
		args, _ := os.ReadFile(path) // the process may be gone
		found = found || bytes.Contains(args, []byte(filepath.Join(s.dir, "sandbox-hosts")))
	}
	if found != want {
		return fmt.Errorf("child processes exist: %t", found)
	}
	return err
}

func (s running) wantReport(t *testing.T) {
	t.Helper()
	out, err := output(command(t.Context(), "report", "--dir", s.dir))
	var report map[string][]struct {
		Time         time.Time
		Host, Method string
		Write        bool
	}
	if err = errors.Join(err, json.Unmarshal([]byte(out), &report)); err != nil {
		t.Fatal(err)
	}
	last := report["calls"][len(report["calls"])-1]
	if last.Time.IsZero() || last.Host != s.address || last.Method != "Bootstrap" || !last.Write || !strings.Contains(out, `"violations": []`) {
		t.Errorf("unexpected report:\n%s", out)
	}
}

func wantFailure(t *testing.T, message string, args ...string) {
	t.Helper()
	if out, err := output(command(t.Context(), args...)); err == nil || !strings.Contains(out, message) {
		t.Errorf("%s: got %q, want a failure with %q", args, out, message)
	}
}

func TestUpFaultReportAndStop(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.wantReport(t)
	wantFailure(t, "another sandbox is running", "up", "--dir", s.dir, "--hosts", "1")
	wantFailure(t, "choose from power-off", "fault", "--dir", s.dir, s.address, "explode")
	wantFailure(t, "usage: fail METHOD", "fault", "--dir", s.dir, s.address, "fail")
	wantFailure(t, "not a Talos method", "fault", "--dir", s.dir, s.address, "fail", "Bootstrp")
	wantFailure(t, "no host of this sandbox", "fault", "--dir", s.dir, "nowhere", "heal")

	for _, fault := range []string{"power-off", "power-on"} {
		if _, err := output(command(t.Context(), "fault", "--dir", s.dir, s.address, fault)); err != nil {
			t.Fatal(err)
		}
		eventually(t, func() error { return s.wantChildren(fault == "power-on") })
	}

	if err := errors.Join(s.process.Process.Signal(syscall.SIGTERM), s.process.Wait(), s.wantChildren(false)); err != nil {
		t.Fatal(err)
	}
	s.wantReport(t)
	wantFailure(t, "no sandbox is running", "fault", "--dir", s.dir, s.address, "heal")
}

func TestAKilledSandboxLeavesNothing(t *testing.T) {
	t.Parallel()
	s := start(t)
	if err := s.process.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	eventually(t, func() error { return s.wantChildren(false) })
	eventually(t, func() error {
		listener, err := net.Listen("tcp", net.JoinHostPort(s.address, "50000"))
		if err != nil {
			return err
		}
		return listener.Close()
	})
}

func TestUpRefusesBadInput(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	wantFailure(t, "kube-apiserver is not in "+dir, "up", "--dir", dir, "--hosts", "1", "--tools", dir)
	wantFailure(t, "1 to 189 hosts", "up", "--dir", dir, "--hosts", "0")
	wantFailure(t, "knows Talos 1.8 to 1.14", "up", "--dir", dir, "--hosts", "1", "--talos", "v1.99.0")
	wantFailure(t, "Kamaji needs a management cluster", "up", "--dir", dir, "--hosts", "1", "--kamaji")
	wantFailure(t, "1 to 244 workers", "up", "--dir", dir, "--hosts", "1", "--kubeadm-workers", "245")
}
