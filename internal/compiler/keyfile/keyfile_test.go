package keyfile_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"filippo.io/age"

	"lemnos.dev/lemnos/internal/compiler/keyfile"
	"lemnos.dev/lemnos/internal/compiler/load"
	"lemnos.dev/lemnos/internal/compiler/sops"
	"lemnos.dev/lemnos/internal/secrets"
	"lemnos.dev/lemnos/internal/version"
)

const clusterFile = `apiVersion: lemnos.dev/v1alpha1
kind: TalosCluster
metadata: {name: test}
spec:
  # A comment that must stay.
  caFingerprint: PIN
  talosVersion: v1.12.6
  kubernetesVersion: v1.34.3
  configContract: v1.12
  clusterEndpoint: https://192.0.2.11:6443
  install: {disk: /dev/sda}
  controlPlane:
    nodes: [{name: cp, address: 192.0.2.11}]
`

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newProject enters a project whose secrets are behind a link, and encrypted for
// a key at hand and for a colleague.
func newProject(t *testing.T) (colleague string) {
	t.Helper()
	t.Chdir(t.TempDir())
	ours, colleague := must(age.GenerateX25519Identity()), must(age.GenerateX25519Identity()).Recipient().String()
	t.Setenv("SOPS_AGE_KEY", ours.String())

	var policy sops.Policy
	check(t, policy.AddAge(ours.Recipient().String()))
	check(t, policy.AddAge(colleague))
	bundle := must(secrets.Generate(time.Now(), version.MustParse("1.6.0")))
	check(t, os.WriteFile("real.yaml", must(policy.Encrypt(must(bundle.Marshal()), time.Now())), 0o600))
	check(t, os.Symlink("real.yaml", "secrets.sops.yaml"))
	check(t, os.WriteFile("cluster.yaml", []byte(strings.Replace(clusterFile, "PIN", bundle.Fingerprint(), 1)), 0o640))
	return colleague
}

func TestAProjectLoadsAfterEachWriteOfARotation(t *testing.T) {
	colleague := newProject(t)
	newcomer := must(age.GenerateX25519Identity()).Recipient().String()
	check(t, os.WriteFile(".sops.yaml", []byte("creation_rules:\n- path_regex: ^secrets\\.sops\\.yaml$\n  age: "+newcomer+"\n"), 0o600))
	project := must(load.Load(load.Options{}))
	files := must(keyfile.Open(project, keyfile.Options{Now: time.Now}))
	r := must(project.Secrets.Rotate(secrets.TalosCA, time.Now()))

	expect := func(current *secrets.Bundle, staged bool, written string) {
		t.Helper()
		p := must(load.Load(load.Options{}))
		if !p.Secrets.Equal(current) || (p.Rotation != nil) != staged || p.Cluster.CAFingerprint != current.Fingerprint() {
			t.Errorf("the project has %v and %v, pinned to %s", p.Secrets, p.Rotation, p.Cluster.CAFingerprint)
		}
		text := string(must(os.ReadFile(written)))
		if !strings.Contains(text, colleague) || !strings.Contains(text, newcomer) || strings.Contains(text, r.To.Values()[0]) {
			t.Errorf("%s is not encrypted for everybody", written)
		}
	}
	check(t, files.Stage(r))
	expect(r.From, true, "rotating.secrets.sops.yaml")
	for range 2 {
		check(t, files.Promote(r))
		expect(r.To, true, "real.yaml")
	}
	// A checkout puts other secrets, and then the old ones, in the file.
	check(t, os.WriteFile("real.yaml", must(must(r.From.Rotate(secrets.Tokens, time.Now())).To.Marshal()), 0o600))
	if err := files.Drop(r); err == nil || len(must(filepath.Glob("rotating.*"))) != 1 {
		t.Errorf("the only copy of the new keys was dropped: %v", err)
	}
	check(t, os.WriteFile("real.yaml", must(r.From.Marshal()), 0o600))
	for range 2 {
		check(t, files.Drop(r))
		expect(r.To, false, "real.yaml")
	}
	if text := must(os.ReadFile("cluster.yaml")); string(text) != strings.Replace(clusterFile, "PIN", r.To.Fingerprint(), 1) {
		t.Errorf("the cluster file is now:\n%s", text)
	}

	// What is left of a rotation of other secrets must not be resumed.
	check(t, files.Stage(must(r.From.Rotate(secrets.Tokens, time.Now()))))
	if _, err := load.Load(load.Options{}); err == nil || !strings.Contains(err.Error(), "neither begins nor ends") {
		t.Errorf("got %v", err)
	}
}

func TestKeysAreNeverWrittenSoThatTheyLeakOrCannotBeRead(t *testing.T) {
	colleague := newProject(t)
	project := must(load.Load(load.Options{}))
	refused := func(want string, o keyfile.Options) {
		t.Helper()
		o.Now = time.Now
		if _, err := keyfile.Open(project, o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
	refused("is encrypted and stays so", keyfile.Options{NoEncrypt: true})

	check(t, os.WriteFile("real.yaml", must(project.Secrets.Marshal()), 0o600))
	refused("plain text", keyfile.Options{})
	refused("could not be read back", keyfile.Options{AgeRecipients: []string{colleague}})
	check(t, os.WriteFile(".sops.yaml", []byte("creation_rules:\n- encrypted_regex: ^data$\n  age: "+colleague+"\n"), 0o600))
	refused("would leave secrets in plain text", keyfile.Options{})

	if left := must(filepath.Glob("rotating.*")); len(left) > 0 {
		t.Errorf("%v was written", left)
	}
}

func TestLostFilesAreWrittenAnewInTheMiddleOfARotation(t *testing.T) {
	newProject(t)
	r := must(must(load.Load(load.Options{})).Secrets.Rotate(secrets.Tokens, time.Now()))
	check(t, os.Remove("secrets.sops.yaml"))

	project := must(load.Load(load.Options{Fallback: r.To, FallbackRotation: r}))
	must(must(keyfile.Open(project, keyfile.Options{NoEncrypt: true, Now: time.Now})).Create())
	if p := must(load.Load(load.Options{})); !p.Secrets.Equal(r.To) || p.Rotation == nil || p.Rotation.ID() != r.ID() {
		t.Errorf("the project has %v and %v", p.Secrets, p.Rotation)
	}
}
