package bootstrap_test

import (
	"bytes"
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"filippo.io/age"
	gocmp "github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/compiler/bootstrap"
	"lemnos.dev/lemnos/internal/compiler/load"
	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/engine/render"
	"lemnos.dev/lemnos/internal/secrets"
	"lemnos.dev/lemnos/internal/testtool"
	"lemnos.dev/lemnos/internal/version"
)

const clusterFile = `apiVersion: lemnos.dev/v1alpha1
kind: TalosCluster
metadata: {name: prod, resourceVersion: "7"}
spec:
  talosVersion: v1.12.6
  kubernetesVersion: v1.34.3
  configContract: v1.12
  template: true
  clusterEndpoint: https://k8s.{{ .Values.domain }}:6443
  install: {disk: /dev/sda}
  secrets: {secretRef: {name: mine, key: bundle}}
  labels: {"on": "yes", version: 1.10, day: 2026-01-02, octal: "0755"}
  certSANs: [outer.example.com]
  values: {data: public}
  valuesFrom:
    - file: values.sops.yaml
    - file: override.yaml
    - {file: tunnel.sops.conf, key: tunnel}
    - {file: override.yaml, key: whole}
  profiles:
    quiet: {patches: [{file: indented.yaml}, {file: empty.yaml}]}
  patches:
    - file: a/registry.sops.yaml
    - {file: template.yaml, template: true, late: true}
  controlPlane:
    profiles: [quiet]
    nodes: [{name: cp, address: 192.0.2.11, patches: [{file: b/registry.sops.yaml}]}]
  workers:
    - name: general
      certSANs: []
      setHostname: false
      hardeningProfiles: [strict]
      patches: [{file: ./b/registry.sops.yaml}]
      nodes: [{name: worker, address: 192.0.2.21}]
---
apiVersion: lemnos.dev/v1alpha1
kind: HardeningProfile
metadata: {name: strict, namespace: elsewhere}
spec: {sysctls: {a: 010, "on": yes}, patches: [{role: worker, inline: "machine: {env: {F: f}}"}]}
`

var projectFiles = map[string]string{
	"cluster.yaml":         clusterFile,
	"values.sops.yaml":     "domain: corp.example\npassword: 'hunter2: #$'\nport: 1\nblank:\n",
	"override.yaml":        "port: 08443\n",
	"tunnel.sops.conf":     "[Interface]\nPrivateKey = hunter2\n",
	"a/registry.sops.yaml": "machine: {env: {A: hunter2-a}}\n",
	"b/registry.sops.yaml": "machine: {env: {B: hunter2-b}}\n---\napiVersion: v1alpha1\nkind: KmsgLogConfig\nname: log\nurl: tcp://192.0.2.9:514\n",
	"indented.yaml":        "\n  # Trailing space. \n  machine:\n    env: {C: \"tab\there é\"}\n\n\n",
	"empty.yaml":           "",
	"template.yaml": `---
machine:
  env:
    D: "{{ .Values.password }} {{ .Values.port }} {{ .Values.blank }} {{ .Values.data }}"
    E: "{{ .Values.tunnel }}{{ .Values.whole }}"
`,
}

func TestTheOperatorRendersWhatTheFileDid(t *testing.T) {
	identity, err := age.GenerateX25519Identity()
	check(t, err)
	t.Setenv("SOPS_AGE_KEY", identity.String())
	t.Chdir(t.TempDir())
	bundle, err := secrets.Generate(time.Now(), version.MustParse("1.6.0"))
	check(t, err)
	text, err := bundle.Marshal()
	check(t, err)
	write(t, "secrets.sops.yaml", string(text), identity)
	for name, text := range projectFiles {
		write(t, name, text, identity)
	}
	project, err := load.Load(load.Options{})
	check(t, err)
	want := configs(t, project.Cluster, project.Secrets)

	compiled, err := bootstrap.Compile(bootstrap.Options{Now: time.Now()})
	check(t, err)
	if got := len(compiled.Secrets); got != 7 {
		t.Errorf("got %d Secrets, want the cluster's, four of values and two of patches", got)
	}

	t.Run("from a directory", func(t *testing.T) {
		changes, err := compiled.Plan("out")
		check(t, err)
		check(t, changes.Apply())
		var kustomization struct{ Resources []string }
		check(t, yaml.Unmarshal(read(t, "out/kustomization.yaml"), &kustomization))
		var documents []string
		for _, name := range kustomization.Resources {
			path := filepath.Join("out", name)
			text := read(t, path)
			if strings.HasSuffix(name, ".sops.yaml") {
				wantSealed(t, text)
				text = runSOPS(t, "decrypt", path)
			}
			documents = append(documents, string(text))
		}
		if diff := gocmp.Diff(want, asOperator(t, documents)); diff != "" {
			t.Error(diff)
		}
	})
	t.Run("from a stream", func(t *testing.T) {
		stream, err := compiled.Stream()
		check(t, err)
		wantSealed(t, stream)
		check(t, os.WriteFile("stream.yaml", stream, 0o600))
		documents := strings.Split(string(runSOPS(t, "decrypt", "stream.yaml")), "\n---\n")
		if diff := gocmp.Diff(want, asOperator(t, documents)); diff != "" {
			t.Error(diff)
		}
	})
}

// wantSealed checks the first Secret in a file as Flux sees it before decrypting.
func wantSealed(t *testing.T, text []byte) {
	t.Helper()
	var sealed struct {
		Kind     string
		Metadata struct{ Namespace string }
		Data     map[string]string
	}
	check(t, yaml.Unmarshal(text, &sealed))
	if sealed.Kind != "Secret" || sealed.Metadata.Namespace != "lemnos-system" || len(sealed.Data) == 0 {
		t.Errorf("not a readable Secret:\n%s", text)
	}
	for key, value := range sealed.Data {
		if value != "" && !strings.HasPrefix(value, "ENC[") {
			t.Errorf("%s is not encrypted", key)
		}
	}
}

// asOperator renders from nothing but the objects.
func asOperator(t *testing.T, documents []string) map[string]string {
	t.Helper()
	var tc v1alpha1.TalosCluster
	last := len(documents) - 1
	check(t, yaml.UnmarshalStrict([]byte(documents[last]), &tc))
	if text := documents[last]; strings.Contains(text, "hunter2") || strings.Contains(text, " file:") || tc.ResourceVersion != "" {
		t.Errorf("the TalosCluster has a secret, a file or the server's metadata:\n%s", text)
	}
	entries := map[string]map[string][]byte{}
	var profile v1alpha1.HardeningProfile
	check(t, yaml.UnmarshalStrict([]byte(documents[last-1]), &profile))
	if profile.Namespace != tc.Namespace {
		t.Errorf("the HardeningProfile is in the namespace %q", profile.Namespace)
	}
	for _, text := range documents[:last-1] {
		var s corev1.Secret
		check(t, yaml.UnmarshalStrict([]byte(text), &s))
		entries[s.Name] = s.Data
	}

	inputs := cluster.Inputs{Values: map[string]cluster.Value{}, Patches: map[diag.Path]cluster.Content{}}
	inputs.Hardening = map[string]v1alpha1.HardeningProfileSpec{profile.Name: profile.Spec}
	for _, from := range tc.Spec.ValuesFrom {
		for key, value := range entries[from.SecretRef.Name] {
			if from.Key == "" || from.Key == key {
				inputs.Values[key] = cluster.Value{Text: string(value), Secret: true}
			}
		}
	}
	tc.Spec.EachPatch(func(field string, p *v1alpha1.Patch) {
		if ref := p.SecretRef; ref != nil {
			inputs.Patches[diag.Path(field)] = cluster.Content{Text: string(entries[ref.Name][cmp.Or(ref.Key, v1alpha1.PatchKey)])}
		}
	})
	c, problems := cluster.Resolve(&tc, inputs)
	check(t, problems.Err())
	if ref := *tc.Spec.Secrets.SecretRef; ref != (v1alpha1.KeyRef{Name: "mine", Key: "bundle"}) {
		t.Errorf("secretRef has become %v", ref)
	}
	bundle, err := secrets.Parse(entries["mine"]["bundle"])
	check(t, err)
	return configs(t, c, bundle)
}

func configs(t *testing.T, c *cluster.Cluster, bundle *secrets.Bundle) map[string]string {
	t.Helper()
	r, err := render.New(c, bundle)
	check(t, err)
	out := map[string]string{}
	for _, n := range c.Nodes {
		config, err := r.Node(n.Name, render.Declared(c, n))
		check(t, err)
		out[n.Name] = string(config.Bytes)
	}
	return out
}

// write has the sops program encrypt a file whose name says so.
func write(t *testing.T, name, text string, identity *age.X25519Identity) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(name), 0o700))
	check(t, os.WriteFile(name, []byte(text), 0o600))
	if strings.Contains(name, ".sops.") {
		runSOPS(t, "encrypt", "--in-place", "--age", identity.Recipient().String(), name)
	}
}

func read(t *testing.T, name string) []byte {
	t.Helper()
	text, err := os.ReadFile(name)
	check(t, err)
	return text
}

func runSOPS(t *testing.T, args ...string) []byte {
	t.Helper()
	var out bytes.Buffer
	cmd := exec.CommandContext(t.Context(), testtool.Path(t, "sops"), args...)
	cmd.Stdout, cmd.Stderr = &out, t.Output()
	check(t, cmd.Run())
	return out.Bytes()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
