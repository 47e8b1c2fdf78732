// Package install_test holds the chart and its bundles to the real Helm, Kustomize,
// kubectl and API server.
package install_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/util/yaml"

	"lemnos.dev/lemnos/internal/cli"
	"lemnos.dev/lemnos/internal/testtool"
)

const chart = "../../charts/lemnos"

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func compile(t *testing.T, args ...string) string {
	t.Helper()
	var out bytes.Buffer
	if code := cli.Main(t.Context(), append([]string{"compile"}, args...), cli.Streams{Out: &out, Err: t.Output()}); code != 0 {
		t.Fatalf("lemnos compile %s: exit code %d", args, code)
	}
	return out.String()
}

// shell runs programs that know of no cluster but the one in kubeconfig, if any.
type shell struct{ kubeconfig, home string }

func newShell(t *testing.T, kubeconfig string) shell { return shell{kubeconfig, t.TempDir()} }

// run fails the test if the program does, or if it warns.
func (s shell) run(t *testing.T, stdin, program string, args ...string) string {
	t.Helper()
	if !filepath.IsAbs(program) {
		program = testtool.Path(t, program)
	}
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	cmd.Env = []string{
		"HOME=" + s.home, "KUBECONFIG=" + s.kubeconfig, "TIMEOUT=1m",
		"PATH=" + filepath.Dir(testtool.Path(t, "kubectl")) + ":" + os.Getenv("PATH"),
	}
	out, err := cmd.Output()
	if err != nil || strings.Contains(strings.ToLower(stderr.String()), "warning") {
		t.Fatalf("%s %s: %v\n%s%s", filepath.Base(program), args, err, out, &stderr)
	}
	return string(out)
}

// objects indexes a YAML stream by kind and name.
func objects(t *testing.T, stream string) map[string]*unstructured.Unstructured {
	t.Helper()
	found := map[string]*unstructured.Unstructured{}
	for decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(stream)); ; {
		o := &unstructured.Unstructured{}
		err := decoder.Decode(&o.Object)
		if errors.Is(err, io.EOF) {
			return found
		}
		check(t, err)
		if o.Object != nil {
			found[o.GetKind()+"/"+o.GetName()] = o
		}
	}
}

// eventually retries what waits on a controller, or on the API server's caches.
func eventually(t *testing.T, try func() error) {
	t.Helper()
	var last error
	err := wait.PollUntilContextTimeout(t.Context(), 100*time.Millisecond, 30*time.Second, true, func(context.Context) (bool, error) {
		last = try()
		return last == nil, nil
	})
	if err != nil {
		t.Fatal(last)
	}
}
