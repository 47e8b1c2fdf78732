package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"lemnos.dev/lemnos/internal/testtool"
)

func TestAManagementClusterRunsPodsAndLeavesNone(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	run := func(cmd *exec.Cmd) {
		t.Helper()
		if _, err := output(cmd); err != nil {
			t.Fatal(err)
		}
	}
	program := filepath.Join(dir, "standin")
	run(exec.CommandContext(t.Context(), "go", "build", "-buildvcs=false", "-o", program, "../../internal/sandbox/testdata/standin"))
	up := command(t.Context(), "up", "--dir", dir, "--hosts", "1", "--light", "--management", "--kamaji", "--kubeadm-workers", "1", "--lemnosd", program)
	if err := up.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = up.Wait() })
	var manifest struct {
		Kubeconfig        string `json:"kubeconfig"`
		KubeadmKubeconfig string `json:"kubeadmKubeconfig"`
	}
	eventually(t, func() error {
		text, err := os.ReadFile(filepath.Join(dir, "sandbox.json"))
		return errors.Join(err, json.Unmarshal(text, &manifest))
	})
	kubectl := func(args ...string) {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), testtool.Path(t, "kubectl"), args...)
		cmd.Env = []string{"HOME=" + dir, "KUBECONFIG=" + manifest.Kubeconfig}
		run(cmd)
	}

	kubectl("get", "tenantcontrolplanes")
	kubectl("--kubeconfig", manifest.KubeadmKubeconfig, "get", "node", "old-0")

	// The last argument marks the pod's process as this test's.
	kubectl("run", "pod", "--image=example.invalid/lemnos", "--command", "--", "/lemnosd", "$(KUBERNETES_SERVICE_HOST):8080", "stubborn", dir)
	kubectl("wait", "pod/pod", "--timeout=90s", "--for=condition=Ready")
	wantFailure(t, "NAMESPACE/NAME", "fault", "--dir", dir, "pod", "kill-pod")
	run(command(t.Context(), "fault", "--dir", dir, "default/pod", "kill-pod"))
	kubectl("wait", "pod/pod", "--timeout=90s", "--for=jsonpath={.status.containerStatuses[0].restartCount}=1")

	if err := up.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	eventually(t, func() error {
		paths, err := filepath.Glob("/proc/[0-9]*/cmdline")
		for _, path := range paths {
			if args, _ := os.ReadFile(path); bytes.Contains(args, []byte(dir)) { // the process may be gone
				return fmt.Errorf("a process is left: %q", args)
			}
		}
		return err
	})
}
