package scaffold

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"filippo.io/age"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/compiler/schema"
	"lemnos.dev/lemnos/internal/compiler/sops"
	"lemnos.dev/lemnos/internal/secrets"
	"lemnos.dev/lemnos/internal/version"
)

var now = time.Now()

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path ...string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	check(t, err)
	return data
}

func write(t *testing.T, dir, name, text string) {
	t.Helper()
	check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
}

func listing(t *testing.T, dir string) string {
	var names []string
	check(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, _ fs.DirEntry, err error) error {
		names = append(names, path)
		return err
	}))
	return strings.Join(names[1:], " ")
}

func recipient(t *testing.T) string {
	identity, err := age.GenerateX25519Identity()
	check(t, err)
	return identity.Recipient().String()
}

func newDraft(t *testing.T, extra ...File) *Draft {
	bundle, err := secrets.Generate(now, version.MustParse("1.6.0"))
	check(t, err)
	o := Options{Name: "prod", Endpoint: "192.0.2.11", ControlPlanes: []string{"192.0.2.11"}}
	return &Draft{Dir: t.TempDir(), Cluster: o.spec(), Secrets: bundle, Files: extra}
}

func TestADraftLoadsWithoutTheDisk(t *testing.T) {
	d := newDraft(t, File{Path: "patches/a.yaml", Data: []byte("machine: {sysctls: {a: b}}"), Secret: true})
	d.Cluster.Spec.Patches = []v1alpha1.Patch{{File: "patches/a.yaml"}}
	p, err := d.Load()
	check(t, err)
	if p.Cluster.CAFingerprint != d.Secrets.Fingerprint() || len(p.Cluster.Patches) != 1 || listing(t, d.Dir) != "" {
		t.Errorf("loaded %+v, and left %q", p.Cluster, listing(t, d.Dir))
	}
}

func TestEveryFileIsWrittenOrNone(t *testing.T) {
	for name, extra := range map[string][]File{
		"a file in the way":     {{Path: "a"}, {Path: "mine"}},
		"a path outside":        {{Path: "../a"}},
		"the same path twice":   {{Path: "a"}, {Path: "./a"}},
		"a failure half way":    {{Path: "new/deep/a"}, {Path: "mine/b"}},
		"a list for SOPS":       {{Path: "a.yaml", Data: []byte("- hunter2\n"), Secret: true}},
		"a model that is plain": {{Path: "a.yaml", Data: []byte("a: hunter2\n"), Like: []byte("a: b\n")}},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDraft(t, extra...)
			d.AgeRecipients = []string{recipient(t)}
			write(t, d.Dir, "mine", "mine")
			if _, err := d.Write(now); err == nil || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("got %v", err)
			}
			if got := listing(t, d.Dir); got != "mine" || string(read(t, d.Dir, "mine")) != "mine" {
				t.Errorf("left %q", got)
			}
		})
	}
}

func TestAnExistingSchemaIsLeft(t *testing.T) {
	d := newDraft(t)
	write(t, d.Dir, schema.FileName, "{}")
	r, err := d.Write(now)
	check(t, err)
	if len(r.Files) != 2 || string(read(t, d.Dir, schema.FileName)) != "{}" {
		t.Errorf("wrote %v", r.Files)
	}
}

func TestSecretFilesWithoutRecipientsArePrivateAndNamed(t *testing.T) {
	d := newDraft(t, File{Path: "a.yaml", Data: []byte("a: b\n"), Secret: true})
	d.Cluster = nil
	r, err := d.Write(now)
	check(t, err)
	info, err := os.Stat(filepath.Join(d.Dir, "a.yaml"))
	check(t, err)
	if got := listing(t, d.Dir); got != "a.yaml secrets.yaml" || len(r.Warnings) != 2 || info.Mode().Perm() != 0o600 {
		t.Errorf("wrote %s with mode %v, and warned: %v", got, info.Mode(), r.Warnings)
	}
}

func TestEachFileKeepsItsRecipientsAndRules(t *testing.T) {
	ada, bob, cy, flag := recipient(t), recipient(t), recipient(t), recipient(t)
	elsewhere := t.TempDir()
	write(t, elsewhere, ".sops.yaml", "creation_rules: [{encrypted_regex: ^password$, age: '"+ada+"'}]")
	policy, err := sops.PolicyFor(filepath.Join(elsewhere, "old.yaml"))
	check(t, err)
	old, err := policy.Encrypt([]byte("password: old\n"), now)
	check(t, err)

	data := []byte("user: readable\npassword: hunter2\n")
	d := newDraft(t,
		File{Path: "like.yaml", Data: data, Like: old},
		File{Path: "ruled-like.yaml", Data: data, Like: old, Secret: true},
		File{Path: "ruled.yaml", Data: data, Secret: true},
		File{Path: "key.pem", Data: data, Secret: true})
	d.AgeRecipients = []string{flag}
	write(t, d.Dir, ".sops.yaml", "creation_rules:\n- {path_regex: ^ruled, encrypted_regex: ^data$, age: "+bob+"}\n- {path_regex: ^secrets, age: "+cy+"}")
	_, err = d.Write(now)
	check(t, err)

	for name, want := range map[string][]string{
		"like.yaml":         {ada, flag, "readable"},
		"ruled-like.yaml":   {ada, bob, flag},
		"ruled.yaml":        {bob, flag},
		"key.pem":           {cy, flag},
		"secrets.sops.yaml": {cy, flag},
	} {
		var got []string
		for _, text := range []string{ada, bob, cy, flag, "readable", "hunter2"} {
			if bytes.Contains(read(t, d.Dir, name), []byte(text)) {
				got = append(got, text)
			}
		}
		if strings.Join(got, " ") != strings.Join(want, " ") {
			t.Errorf("%s shows %v, want %v", name, got, want)
		}
	}
}

func TestSecretFilesFollowSecretsThatAreUsedInPlace(t *testing.T) {
	first, ada := newDraft(t), recipient(t)
	first.AgeRecipients = []string{ada}
	r, err := first.Write(now)
	check(t, err)

	d := newDraft(t, File{Path: "a.yaml", Data: []byte("a: hunter2\n"), Secret: true})
	d.Secrets, d.Cluster.Spec.Secrets = nil, &v1alpha1.SecretsSource{File: r.SecretsFile}
	_, err = d.Write(now)
	check(t, err)
	if got := read(t, d.Dir, "a.yaml"); !bytes.Contains(got, []byte(ada)) || bytes.Contains(got, []byte("hunter2")) {
		t.Errorf("wrote:\n%s", got)
	}
}
