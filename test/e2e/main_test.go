// Package e2e runs the lemnos binary against the sandbox, and judges it by what
// the real talosctl and kubectl then see. Tests that are about processes and
// signals rather than etcd or Kubernetes use the light tier.
package e2e

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// binary is the path of the lemnos that was built for this run.
var binary string

func TestMain(m *testing.M) {
	flag.Parse()
	os.Exit(buildAndRun(m))
}

func buildAndRun(m *testing.M) int {
	dir, err := os.MkdirTemp("", "lemnos-e2e")
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	defer os.RemoveAll(dir)

	binary = filepath.Join(dir, "lemnos")
	if out, err := exec.Command("go", "build", "-o", binary, "lemnos.dev/lemnos/cmd/lemnos").CombinedOutput(); err != nil { //nolint:noctx // there is no test yet to give one
		fmt.Fprintf(os.Stderr, "build lemnos: %v\n%s", err, out)
		return 1
	}
	return m.Run()
}
