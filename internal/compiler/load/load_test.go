package load_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"lemnos.dev/lemnos/internal/compiler/load"
	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/engine/render"
	"lemnos.dev/lemnos/internal/yamldoc"
)

const clean = `apiVersion: lemnos.dev/v1alpha1
kind: TalosCluster
metadata:
  name: prod
spec:
  talosVersion: v1.10.5
  kubernetesVersion: v1.33.4
  configContract: v1.10
  clusterEndpoint: https://192.0.2.10:6443
  install: {disk: /dev/sda}
  image: {secureBoot: true}
  labels: {tier: "1.10", "on": "yes"}
  patches:
    - file: patch.yaml
    - inline: |
        machine:
          env: {A: b}
  controlPlane:
    nodes:
      - name: cp
        address: 192.0.2.11
        network:
          interfaces: [{mac: "02:00:00:00:00:ab", mtu: 9000}]
`

const cleanPatch = "machine:\n  files:\n    - op: create\n      path: /var/a\n      content: |\n        one\n        two\n"

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// loadText loads a cluster file that sits beside patch.yaml in dir.
func loadText(t *testing.T, dir, cluster, patch string) (*load.Project, error) {
	t.Helper()
	file := filepath.Join(dir, "cluster.yaml")
	check(t, os.WriteFile(file, []byte(cluster), 0o600))
	check(t, os.WriteFile(filepath.Join(dir, "patch.yaml"), []byte(patch), 0o600))
	return load.Load(load.Options{Files: []string{file}, NoSecrets: true})
}

// configs returns every node's config, in the model's order.
func configs(t *testing.T, dir, cluster, patch string) string {
	t.Helper()
	p, err := loadText(t, dir, cluster, patch)
	check(t, err)
	var b strings.Builder
	for _, n := range p.Cluster.Nodes {
		cfg, err := p.Renderer.Node(n.Name, render.Declared(p.Cluster, n))
		check(t, err)
		b.Write(cfg.Bytes)
	}
	return b.String()
}

func replace(pairs ...string) func(string) string { return strings.NewReplacer(pairs...).Replace }

func TestFilesAsPeopleWriteThemGiveTheSameConfigs(t *testing.T) {
	want := configs(t, t.TempDir(), clean, cleanPatch)
	for name, vary := range map[string]func(string) string{
		"CRLF":               replace("\n", "\r\n"),
		"byte order mark":    func(s string) string { return "\ufeff" + s },
		"document markers":   func(s string) string { return "---\n" + s + "---\n" },
		"versions without v": replace(": v1.", ": 1."),
		"no quotes":          replace(`"`, ""),
		"more quotes":        replace("9000", `"9000"`, "true", `"true"`),
		"yes for true":       replace("true", "yes"),
		"upper-case MAC":     replace("02:00:00:00:00:ab", "02-00-00-00-00-AB"),
		"bare endpoint":      replace("https://192.0.2.10:6443", "192.0.2.10"),
		"blank fields":       replace("  controlPlane:", "  workers:\n  dnsDomain:\n  controlPlane:"),
		"server metadata":    replace("  name: prod", "  name: prod\n  namespace: a\n  creationTimestamp: 2026-01-01T00:00:00Z"),
		"anchors and merges": replace("install: {", "install: &disk {", "        address:", "        <<: [{name: other, install: *disk}]\n        address:"),
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(want, configs(t, t.TempDir(), vary(clean), vary(cleanPatch))); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestEachMistakeIsOneProblemAtItsLine(t *testing.T) {
	for name, tt := range map[string]struct{ old, new, want string }{
		"misspelt field":        {"talosVersion", "talosVerison", `cluster.yaml:6: error: spec.talosVerison: unknown field fix: Did you mean "talosVersion"?`},
		"another tool's name":   {"address:", "ipAddress:", `cluster.yaml:21: error: spec.controlPlane.nodes[0].ipAddress: unknown field fix: Did you mean "address"?`},
		"misplaced field":       {"  controlPlane:", "  vip: 192.0.2.10\n  controlPlane:", "cluster.yaml:18: error: spec.vip: unknown field fix: Check its place"},
		"field set twice":       {"  controlPlane:", "  image: {}\n  controlPlane:", "cluster.yaml:18: error: spec.image: set twice, first on line 11"},
		"missing field":         {"        address: 192.0.2.11\n", "", "cluster.yaml:20: error: spec.controlPlane.nodes[0].address: required"},
		"list for text":         {"v1.33.4", "[v1.33.4]", "cluster.yaml:7: error: spec.kubernetesVersion: expected text, found a list"},
		"text for a mapping":    {"{disk: /dev/sda}", "/dev/sda", "cluster.yaml:10: error: spec.install: expected a mapping"},
		"fraction":              {"9000", "9000.5", "cluster.yaml:23: error: spec.controlPlane.nodes[0].network.interfaces[0].mtu: expected a whole number"},
		"not a boolean":         {"true", "maybe", "cluster.yaml:11: error: spec.image.secureBoot: expected true or false"},
		"empty list item":       {"    nodes:", "    certSANs:\n      -\n    nodes:", "cluster.yaml:20: error: spec.controlPlane.certSANs[0]: expected a list item"},
		"no disk":               {"  install: {disk: /dev/sda}\n", "", "cluster.yaml:5: error: spec.install: no install disk is set"},
		"bad label":             {`tier: "1.10"`, "example.com/tier: a b", "cluster.yaml:12: error: spec.labels[example.com/tier]:"},
		"missing patch":         {"file: patch.yaml", "file: nope.yaml", "cluster.yaml:14: error: spec.patches[0].file: nope.yaml does not exist"},
		"directory as a patch":  {"file: patch.yaml", "file: /", "cluster.yaml:14: error: spec.patches[0].file: cannot read /"},
		"bare patch path":       {"file: patch.yaml", "patch.yaml", "cluster.yaml:14: error: spec.patches[0]: expected a mapping"},
		"patch as a mapping":    {"inline: |", "inline:", "cluster.yaml:15: error: spec.patches[1].inline: expected text, found a mapping"},
		"in an inline patch":    {"env:", "evn:", "cluster.yaml:17: error: spec.patches[1]: Talos has no field machine.evn"},
		"in a patch file":       {"path:", "paht:", "patch.yaml:4: error: spec.patches[0]: Talos has no field machine.files.paht"},
		"wrong API version":     {"v1alpha1", "v1", `cluster.yaml:1: error: apiVersion: unknown value "lemnos.dev/v1"`},
		"another kind":          {"TalosCluster", "Secret", "cluster.yaml:1: error: kind: a cluster file cannot hold a Secret"},
		"two clusters":          {clean, clean + "---\n" + clean, "cluster.yaml:25: error: a second TalosCluster; the first is at cluster.yaml:1"},
		"empty file":            {clean, "# nothing\n", "cluster.yaml:1: error: the file is empty"},
		"syntax":                {"  controlPlane:", " controlPlane:", "cluster.yaml:18: error: invalid YAML"},
		"oversized patch":       {cleanPatch, strings.Repeat("#", yamldoc.MaxSize+1), "cluster.yaml:14: error: spec.patches[0].file: patch.yaml is larger than"},
		"1.10 is not Talos 1.1": {"v1.10.5", "1.10", `cluster.yaml:6: error: spec.talosVersion: "1.10" has no patch number`},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			_, err := loadText(t, dir, strings.Replace(clean, tt.old, tt.new, 1), strings.Replace(cleanPatch, tt.old, tt.new, 1))
			problems, _ := errors.AsType[diag.List](err)
			got := strings.Join(strings.Fields(strings.ReplaceAll(fmt.Sprint(err), dir+"/", "")), " ")
			if len(problems) != 1 || !strings.HasPrefix(got, tt.want) || problems[0].Fix == "" {
				t.Errorf("got:\n%v\nwant one problem that starts:\n%s", err, tt.want)
			}
		})
	}
}

func TestExamplesAreValid(t *testing.T) {
	examples, err := filepath.Glob("../../../examples/*/cluster.yaml")
	if err != nil || len(examples) == 0 {
		t.Fatalf("no examples: %v", err)
	}
	for _, file := range examples {
		p, err := load.Load(load.Options{Files: []string{file}, NoSecrets: true})
		if err != nil {
			t.Error(err)
		} else if len(p.Warnings) > 0 {
			t.Error(p.Warnings)
		}
	}
}
