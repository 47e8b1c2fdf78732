//go:build release

package release_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/validate"

	"lemnos.dev/lemnos/internal/testtool"
)

const tag = "v9.8.7"

var trimPath = flag.Bool("dist-trimpath", true, "build as a release is built; without it, the everyday build cache serves")

// TestARelease takes HEAD as a stranger would: from a clone, and with no network.
func TestARelease(t *testing.T) {
	t.Setenv("GOPROXY", "off")
	t.Setenv("CGO_ENABLED", "0")
	source := clone(t)

	t.Run("go install forms a cluster", func(t *testing.T) {
		bin := t.TempDir()
		run(t, source, "env", "GOBIN="+bin, "go", "install", "./cmd/...")
		formCluster(t, bin, filepath.Join(bin, "lemnos"))
	})

	dist, sums := makeDist(t, source)
	t.Run("the checksums hold", func(t *testing.T) {
		contains(t, run(t, dist, "sha256sum", "--check", "--strict", "SHA256SUMS"),
			".tar.gz: OK", ".oci.tar: OK", "lemnos-9.8.7.tgz: OK", "-launch.yaml: OK", "-enable.yaml: OK", "infrastructure-components.yaml: OK")
	})
	t.Run("the archive forms a cluster, through kubectl", func(t *testing.T) {
		dir, name := t.TempDir(), strings.Join([]string{"lemnos", tag, runtime.GOOS, runtime.GOARCH}, "-")
		run(t, dir, "tar", "-xzf", filepath.Join(dist, name+".tar.gz"))
		bin, kubectl := filepath.Join(dir, name), testtool.Path(t, "kubectl")
		t.Setenv("PATH", bin)
		contains(t, run(t, dir, kubectl, "lemnos", "version"), "lemnos "+tag+",")
		contains(t, run(t, dir, kubectl, "__complete", "lemnos", "val"), "validate")
		contains(t, run(t, dir, "lemnosd", "capabilities"), `"version":"`+tag+`"`)
		same(t, string(read(t, filepath.Join(bin, "LICENSE"))), string(read(t, "../../LICENSE")))
		formCluster(t, bin, kubectl, "lemnos")
	})
	t.Run("the image is whole, and the bundle names it", func(t *testing.T) {
		dir := t.TempDir()
		run(t, dir, "tar", "-xf", filepath.Join(dist, "lemnosd-"+tag+".oci.tar"))
		index, err := layout.ImageIndexFromPath(dir)
		check(t, err)
		check(t, validate.Index(index))
		contains(t, string(read(t, filepath.Join(dist, "lemnos-"+tag+"-enable.yaml"))), "registry.example.com/ops/lemnosd:"+tag)
	})
	t.Run("a second build has the same bytes", func(t *testing.T) {
		again := source
		if *trimPath {
			again = clone(t)
		}
		_, second := makeDist(t, again)
		same(t, second, sums)
	})
}

func clone(t *testing.T) string {
	root, err := filepath.Abs("../..")
	check(t, err)
	dir := t.TempDir()
	run(t, dir, "git", "clone", "--quiet", "--depth", "1", "file://"+root, ".")
	return dir
}

func makeDist(t *testing.T, source string) (dist, sums string) {
	dist = filepath.Join(source, "dist")
	check(t, os.RemoveAll(dist))
	run(t, source, "make", "dist", "DIST_PLATFORMS="+runtime.GOOS+"/"+runtime.GOARCH, fmt.Sprintf("DIST_TRIMPATH=%t", *trimPath),
		"IMAGE_TAG="+tag, "IMAGE_REGISTRY=registry.example.com/ops")
	return dist, string(read(t, filepath.Join(dist, "SHA256SUMS")))
}

// formCluster uses the sandbox in bin, and a command that stands for lemnos.
func formCluster(t *testing.T, bin string, command ...string) {
	dir, sandbox := t.TempDir(), filepath.Join(bin, "lemnos-sandbox")
	t.Setenv("HOME", t.TempDir())
	lemnos := func(args ...string) string { return run(t, dir, command[0], append(command[1:], args...)...) }

	hosts := startSandbox(t, sandbox, dir)
	lemnos("init", "fresh", "--dir", ".", "--no-encrypt", "--endpoint", "https://"+hosts[0]+":6443", "--control-plane", hosts[0], "--workers", hosts[1])
	lemnos("apply", "--yes", "--timeout", "5m")
	lemnos("plan") // It exits with 0 only if nothing is left to do.
	check(t, os.WriteFile(filepath.Join(dir, "kubeconfig"), []byte(lemnos("kubeconfig")), 0o600))
	contains(t, run(t, dir, testtool.Path(t, "kubectl"), "--kubeconfig", "kubeconfig", "get", "nodes", "-o", "name"), "node/fresh-cp-0", "node/fresh-general-0")

	var report struct{ Violations, Calls []any }
	check(t, json.Unmarshal([]byte(run(t, dir, sandbox, "report", "--dir", "sandbox")), &report))
	if len(report.Violations) > 0 || len(report.Calls) == 0 {
		t.Errorf("after %d calls, the referee has %v", len(report.Calls), report.Violations)
	}
}

func startSandbox(t *testing.T, program, dir string) (addresses []string) {
	up := exec.Command(program, "up", "--dir", "sandbox", "--light", "--hosts", "2", "--reboot-time", "200ms")
	up.Dir, up.Stderr = dir, t.Output()
	check(t, up.Start())
	t.Cleanup(func() {
		check(t, up.Process.Signal(syscall.SIGTERM))
		check(t, up.Wait())
	})
	var manifest struct{ Hosts []struct{ Address string } }
	for deadline := time.Now().Add(time.Minute); len(manifest.Hosts) == 0; time.Sleep(100 * time.Millisecond) {
		text, err := os.ReadFile(filepath.Join(dir, "sandbox", "sandbox.json"))
		if err == nil {
			err = json.Unmarshal(text, &manifest)
		}
		if time.Now().After(deadline) {
			t.Fatalf("the sandbox is not ready: %v", err)
		}
	}
	for _, host := range manifest.Hosts {
		addresses = append(addresses, host.Address)
	}
	return addresses
}

func run(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, out, &stderr)
	}
	return string(out)
}
