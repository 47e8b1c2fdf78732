package sops_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"filippo.io/age"
	"github.com/google/go-cmp/cmp"

	"lemnos.dev/lemnos/internal/compiler/load"
	"lemnos.dev/lemnos/internal/compiler/scaffold"
	"lemnos.dev/lemnos/internal/engine/machineconfig"
	"lemnos.dev/lemnos/internal/engine/render"
	"lemnos.dev/lemnos/internal/secrets"
	"lemnos.dev/lemnos/internal/testtool"
	"lemnos.dev/lemnos/internal/version"
)

const clusterFile = `apiVersion: lemnos.dev/v1alpha1
kind: TalosCluster
metadata: {name: prod}
spec:
  talosVersion: v1.12.6
  kubernetesVersion: v1.34.3
  configContract: v1.12
  clusterEndpoint: 192.0.2.11
  install: {disk: /dev/sda}
  valuesFrom: [{file: values.yaml}, {file: more.json}, {file: tunnel.conf, key: tunnel}, {file: data.yaml, key: data}, {file: data.json, key: json}]
  patches:
    - file: patch.yaml
    - template: true
      inline: |
        machine:
          env:
            A: "{{ .Values.password }} {{ .Values.port }} {{ .Values.blank }} {{ .Values.on }} {{ .Values.day }} {{ .Values.count }}"
            B: "{{ .Values.tunnel }}"
            C: "{{ .Values.data }}{{ .Values.json }}"
  controlPlane:
    nodes: [{name: cp, address: 192.0.2.11}]
`

// plainFiles returns the files of the cluster that can be encrypted.
func plainFiles(t *testing.T) map[string]string {
	bundle, err := secrets.Generate(time.Now(), version.MustParse("1.6.0"))
	check(t, err)
	text, err := bundle.Marshal()
	check(t, err)
	return map[string]string{
		"secrets.yaml": string(text),
		"values.yaml":  "# A comment.\npassword: 'hunter2: #$'\nport: 8443\nblank:\non: true\nday: 2026-01-02T03:04:05Z\n",
		"more.json":    `{"count": 3}`,
		"tunnel.conf":  "[Interface]\nPrivateKey = hunter2\n",
		"data.json":    "{\n\t\"data\": \"hunter2\"\n}\n",
		"data.yaml":    "data: hunter2\n",
		"patch.yaml": `---
# A comment on top.
machine:
  certSANs:
    # A comment in a list.
    - a.example.com
  files:
    - {op: create, path: /var/a, permissions: 0o640, content: "a\n\tb\n"}
  install: {wipe: true}
  features:
    kubePrism: {$patch: delete}
---
apiVersion: v1alpha1
kind: RegistryAuthConfig
name: registry.example.com
username: ada
password: hunter2
`,
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, dir, name, text string) {
	check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
}

// recipients returns two of them, and leaves only the second one's key at hand.
func recipients(t *testing.T) []string {
	var out []string
	t.Setenv("HOME", t.TempDir())
	for range 2 {
		identity, err := age.GenerateX25519Identity()
		check(t, err)
		t.Setenv("SOPS_AGE_KEY", identity.String())
		out = append(out, identity.Recipient().String())
	}
	return out
}

func program(t *testing.T, dir string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), testtool.Path(t, "sops"), args...)
	cmd.Dir, cmd.Stderr = dir, t.Output()
	out, err := cmd.Output()
	check(t, err)
	return string(out)
}

func config(t *testing.T, dir string) *machineconfig.Config {
	t.Helper()
	write(t, dir, load.DefaultFile, clusterFile)
	o := load.Options{Files: []string{filepath.Join(dir, load.DefaultFile)}, NoSecrets: true}
	_, err := load.Load(o)
	check(t, err)
	o.NoSecrets = false
	p, err := load.Load(o)
	check(t, err)
	rendered, err := p.Renderer.Node("cp", render.Versions{})
	check(t, err)
	c, err := machineconfig.Parse(rendered.Bytes)
	check(t, err)
	return c
}

func TestWeReadWhatTheProgramWrites(t *testing.T) {
	files, plain := plainFiles(t), t.TempDir()
	for name, text := range files {
		write(t, plain, name, text)
	}
	want := config(t, plain)

	for name, rule := range map[string]string{
		"everything":       "",
		"some values":      "encrypted_regex: ^(password|key|data|certSANs)$",
		"a partial MAC":    "unencrypted_regex: ^(apiVersion|kind|name)$, mac_only_encrypted: true",
		"saved by Windows": "",
		"an indent of two": "",
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			policy := "creation_rules: [{age: '" + strings.Join(recipients(t), ",") + "', " + rule + "}]\n"
			if name == "an indent of two" {
				policy += "stores: {yaml: {indent: 2}, json: {indent: 2}}\n"
			}
			write(t, dir, ".sops.yaml", policy)
			for file, text := range files {
				write(t, dir, file, text)
				if text = program(t, dir, "encrypt", file); name == "saved by Windows" {
					text = "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")
				}
				write(t, dir, file, text)
			}
			if got := config(t, dir); got.Hash() != want.Hash() {
				t.Error(cmp.Diff(string(want.Bytes()), string(got.Bytes())))
			}
		})
	}
}

func TestTheProgramReadsWhatWeWrite(t *testing.T) {
	files, plain, opened := plainFiles(t), t.TempDir(), t.TempDir()
	d := &scaffold.Draft{Dir: t.TempDir(), Encryption: scaffold.Encryption{AgeRecipients: recipients(t)}}
	for name, text := range files {
		write(t, plain, name, text)
		d.Files = append(d.Files, scaffold.File{Path: name, Data: []byte(text), Secret: true})
	}
	_, err := d.Write(time.Now())
	check(t, err)

	for name := range files {
		write(t, opened, name, program(t, d.Dir, "decrypt", name))
	}
	// The program can also edit our file, and we can read the result.
	program(t, d.Dir, "set", "values.yaml", `["unused"]`, `"a"`)
	want := config(t, plain)
	for _, dir := range []string{opened, d.Dir} {
		if got := config(t, dir); got.Hash() != want.Hash() {
			t.Error(cmp.Diff(string(want.Bytes()), string(got.Bytes())))
		}
	}
}

func TestAFileInAnUnfitFormatIsNamed(t *testing.T) {
	for _, c := range []struct{ replaces, name, text, want string }{
		{"tunnel.conf", "tunnel.env", "KEY=hunter2\n", "--input-type binary"},
		{"tunnel.conf", "tunnel.ini", "[a]\nkey = hunter2\n", "--input-type binary"},
		{"patch.yaml", "patch.enc", "machine: {}\n", "--input-type yaml"},
	} {
		dir := t.TempDir()
		write(t, dir, c.name, c.text)
		program(t, dir, "encrypt", "--in-place", "--age", recipients(t)[1], c.name)
		write(t, dir, load.DefaultFile, strings.Replace(clusterFile, c.replaces, c.name, 1))
		_, err := load.Load(load.Options{Files: []string{filepath.Join(dir, load.DefaultFile)}})
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v", c.name, err)
		}
	}
}
