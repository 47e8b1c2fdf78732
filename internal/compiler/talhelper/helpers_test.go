package talhelper_test

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"

	"lemnos.dev/lemnos/internal/compiler/load"
	"lemnos.dev/lemnos/internal/compiler/scaffold"
	"lemnos.dev/lemnos/internal/compiler/talhelper"
	"lemnos.dev/lemnos/internal/engine/render"
	"lemnos.dev/lemnos/internal/secrets"
	"lemnos.dev/lemnos/internal/version"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readFile(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	return string(data)
}

var testSecrets = sync.OnceValues(func() ([]byte, error) {
	bundle, err := secrets.Generate(time.Now(), version.MustParse("1.5.0"))
	if err != nil {
		return nil, err
	}
	return bundle.Marshal()
})

func secretsFile(t testing.TB) string {
	t.Helper()
	data, err := testSecrets()
	check(t, err)
	path := filepath.Join(t.TempDir(), "talsecret.yaml")
	check(t, os.WriteFile(path, data, 0o600))
	return path
}

// write writes a draft, and returns the configs that render from the disk.
func write(t testing.TB, draft *scaffold.Draft) map[string]string {
	t.Helper()
	result, err := draft.Write(time.Now())
	check(t, err)
	project, err := load.Load(load.Options{Files: []string{result.ClusterFile}})
	check(t, err)
	configs := map[string]string{}
	for _, n := range project.Cluster.Nodes {
		config, err := project.Renderer.Node(n.Name, render.Declared(project.Cluster, n))
		check(t, err)
		configs[n.Name] = string(config.Bytes)
	}
	return configs
}

const head = `clusterName: lab
endpoint: https://192.0.2.10:6443
kubernetesVersion: v1.33.4
`

// project writes a talconfig.yaml that starts with head, and the further files
// of a txtar archive.
func project(t testing.TB, archive string) talhelper.Options {
	t.Helper()
	dir, files := t.TempDir(), txtar.Parse([]byte(archive))
	for _, f := range append(files.Files, txtar.File{Name: "talconfig.yaml", Data: append([]byte(head), files.Comment...)}) {
		path := filepath.Join(dir, f.Name)
		check(t, os.MkdirAll(filepath.Dir(path), 0o700))
		check(t, os.WriteFile(path, f.Data, 0o600))
	}
	return talhelper.Options{File: filepath.Join(dir, "talconfig.yaml"), Dir: dir, SecretsFile: secretsFile(t)}
}

// expect checks for runs of words in text, or with a leading ! for their absence.
func expect(t testing.TB, what, text string, runs ...string) {
	t.Helper()
	words := strings.Join(strings.Fields(text), " ")
	for _, run := range runs {
		if run, absent := strings.CutPrefix(run, "!"); strings.Contains(words, run) == absent {
			t.Errorf("%s: has %q is %t:\n%s", what, run, absent, text)
		}
	}
}
