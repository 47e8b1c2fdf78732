package packbuild_test

import (
	"bytes"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"lemnos.dev/lemnos/internal/compiler/packbuild"
	"lemnos.dev/lemnos/internal/pack/artifact"
	"lemnos.dev/lemnos/internal/testtool"
)

// head leaves a spec to go on from line 7.
const head = `apiVersion: packs.lemnos.dev/v1alpha1
kind: PackBuild
metadata: {name: web}
spec:
  version: 1.10
  repository: registry.example.com/packs/web
`

// tree maps paths to their content.
type tree map[string]string

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// project writes testdata, a PackBuild file and more files to a new folder, and returns the file's path.
func project(t *testing.T, file string, more tree) string {
	t.Helper()
	dir := t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS("testdata")))
	write := func(name, text string) {
		check(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	write(packbuild.DefaultFile, file)
	for name, text := range more {
		write(name, text)
	}
	return filepath.Join(dir, packbuild.DefaultFile)
}

func build(t *testing.T, path string) *packbuild.Result {
	t.Helper()
	result, err := packbuild.Build(t.Context(), path)
	check(t, err)
	return result
}

// unpack reads a result back as a cluster would.
func unpack(t *testing.T, result *packbuild.Result) artifact.Pack {
	t.Helper()
	dir := t.TempDir()
	_, err := result.Write(dir)
	check(t, err)
	p, err := artifact.Read(filepath.Join(dir, "artifact"), result.ClusterPack.Spec.Digest)
	check(t, err)
	return p
}

// refusal returns the message of a build that must fail with each of wants.
func refusal(t *testing.T, path string, wants ...string) string {
	t.Helper()
	_, err := packbuild.Build(t.Context(), path)
	if err == nil {
		t.Fatal("it was built")
	}
	got := strings.ReplaceAll(err.Error(), filepath.Dir(path)+"/", "")
	for _, want := range wants {
		if !strings.Contains(got, want) {
			t.Errorf("want %q in:\n%s", want, got)
		}
	}
	return got
}

// run runs a real program, away from the user's own settings.
func run(t *testing.T, dir, program string, args ...string) []byte {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), testtool.Path(t, program), args...)
	cmd.Dir, cmd.Stderr, cmd.Env = dir, t.Output(), []string{"HOME=" + t.TempDir()}
	out, err := cmd.Output()
	check(t, err)
	return out
}

// decode reads what a program printed as kubectl would, with none of our code.
func decode(t *testing.T, text []byte) (objects []*unstructured.Unstructured) {
	t.Helper()
	for decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(text)); ; {
		var object *unstructured.Unstructured
		err := decoder.Decode(&object)
		if errors.Is(err, io.EOF) {
			return objects
		}
		check(t, err)
		if object != nil {
			objects = append(objects, object)
		}
	}
}

func names(p artifact.Pack) string {
	var all []string
	for _, object := range p.Objects {
		all = append(all, artifact.Describe(object))
	}
	return strings.Join(all, ", ")
}

func object(kind, name, metadata string) string {
	return "---\n{apiVersion: v1, kind: " + kind + ", metadata: {name: " + name + ", " + metadata + "}}\n"
}
