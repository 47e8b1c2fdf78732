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

// binary and daemon are the paths of the lemnos and lemnosd that were built for this run.
var binary, daemon string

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

	binary, daemon = filepath.Join(dir, "lemnos"), filepath.Join(dir, "lemnosd")
	if out, err := exec.Command("go", "build", "-o", dir, "lemnos.dev/lemnos/cmd/lemnos", "lemnos.dev/lemnos/cmd/lemnosd").CombinedOutput(); err != nil { //nolint:noctx // there is no test yet to give one
		fmt.Fprintf(os.Stderr, "build lemnos: %v\n%s", err, out)
		return 1
	}
	return m.Run()
}
