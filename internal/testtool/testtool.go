// Package testtool finds the pinned programs that tests run, such as talosctl
// and kubectl. A missing program fails the test, so that a broken set-up cannot
// pass as a green run.
package testtool

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
)

// Path returns the absolute path of the named program. It prefers the
// repository's .tools/bin to PATH.
func Path(t testing.TB, name string) string {
	t.Helper()

	for _, dir := range toolDirs() {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path
		}
	}
	path, err := exec.LookPath(name)
	if err != nil {
		t.Fatalf("%s is neither in .tools/bin nor on PATH; `make test` installs it", name)
	}
	return path
}

// toolDirs looks upwards from the working directory and from this source file.
// A test may have left its package's directory, and -trimpath hides the source.
func toolDirs() []string {
	var starts, dirs []string
	if wd, err := os.Getwd(); err == nil {
		starts = append(starts, wd)
	}
	if _, file, _, ok := runtime.Caller(0); ok && filepath.IsAbs(file) {
		starts = append(starts, filepath.Dir(file))
	}
	for _, dir := range starts {
		for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
				dirs = append(dirs, filepath.Join(dir, ".tools", "bin"))
				break
			}
		}
	}
	return dirs
}
