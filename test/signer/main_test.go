// Package signer_test runs the real lemnosd signer on loopback, and calls it as Talos workers do.
package signer_test

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// lemnosd is the path of the program that was built for this run.
var lemnosd string

func TestMain(m *testing.M) { os.Exit(buildAndRun(m)) }

func buildAndRun(m *testing.M) int {
	bin, err := os.MkdirTemp("", "lemnos-signer")
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	defer os.RemoveAll(bin)
	lemnosd = filepath.Join(bin, "lemnosd")
	if out, err := exec.Command("go", "build", "-o", lemnosd, "lemnos.dev/lemnos/cmd/lemnosd").CombinedOutput(); err != nil {
		fmt.Fprintf(os.Stderr, "build lemnosd: %v\n%s", err, out)
		return 1
	}
	return m.Run()
}

// watchSources makes a change to the signer run the tests again, which the test
// cache does only for files that a test has touched.
func watchSources(tb testing.TB) {
	for _, root := range []string{"go.mod", "cmd/lemnosd", "internal/signer"} {
		check(tb, filepath.WalkDir(filepath.Join("../..", root), func(path string, _ fs.DirEntry, err error) error {
			if err == nil {
				_, err = os.Stat(path)
			}
			return err
		}))
	}
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// eventually waits for attempt to succeed. Its deadline only ends a test that hangs.
func eventually(tb testing.TB, attempt func() error) {
	tb.Helper()
	deadline := time.Now().Add(2 * time.Minute)
	for err := attempt(); err != nil; err = attempt() {
		if time.Now().After(deadline) {
			tb.Fatal(err)
		}
		time.Sleep(20 * time.Millisecond)
	}
}
