package backup_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"testing/iotest"
	"time"

	"filippo.io/age"

	"lemnos.dev/lemnos/internal/backup"
)

// scene is a store with two sets, of which a test spoils the newer.
type scene struct {
	*testing.T
	*backup.Repository

	older, newer *backup.Manifest
}

func (s scene) edit(name string, change func([]byte) []byte) {
	put(s.T, s.Store, keyOf(s.newer, name), change(get(s.T, s.Store, keyOf(s.newer, name))))
}

func (s scene) editManifest(change func(*backup.Manifest)) {
	edited := *s.newer
	change(&edited)
	put(s.T, s.Store, keyOf(s.newer, manifest), must(json.Marshal(edited)))
}

func (s scene) takeFromOlder(name string) {
	put(s.T, s.Store, keyOf(s.newer, name), get(s.T, s.Store, keyOf(s.older, name)))
}

func TestDamageIsNamedAndNeverPassedOver(t *testing.T) {
	half := func(data []byte) []byte { return data[:len(data)/2] }
	for name, c := range map[string]struct {
		spoil  func(scene)
		listed backup.State
		want   string
	}{
		"truncated database": {func(s scene) { s.edit(database, half) }, backup.Damaged, database + " is truncated"},
		"truncated archive":  {func(s scene) { s.edit(archive, half) }, backup.Damaged, archive + " is truncated"},
		"truncated manifest": {func(s scene) { s.edit(manifest, half) }, backup.Damaged, "is not a manifest"},
		"longer database":    {func(s scene) { s.edit(database, func(b []byte) []byte { return append(b, 0) }) }, backup.Damaged, "is longer"},
		"altered database":   {func(s scene) { s.edit(database, flip) }, backup.Complete, database + " was altered"},
		"altered archive":    {func(s scene) { s.edit(archive, flip) }, backup.Complete, archive + " was altered"},
		"altered age header": {func(s scene) { s.edit(archive, func(b []byte) []byte { b[33] ^= 1; return b }) }, backup.Complete, archive + " was altered"},
		"missing database":   {func(s scene) { check(s, s.Store.Delete(s.Context(), keyOf(s.newer, database))) }, backup.Damaged, "is missing"},
		"swapped database":   {func(s scene) { s.takeFromOlder(database) }, backup.Complete, database + " was altered"},
		"swapped manifest":   {func(s scene) { s.takeFromOlder(manifest) }, backup.Damaged, "that of another backup"},
		"swapped database, with its checksums": {func(s scene) {
			s.takeFromOlder(database)
			s.editManifest(func(m *backup.Manifest) { m.Database, m.Snapshot = s.older.Database, s.older.Snapshot })
		}, backup.Complete, "do not agree"},
		"swapped archive, with its checksum": {func(s scene) {
			s.takeFromOlder(archive)
			s.editManifest(func(m *backup.Manifest) { m.Archive = s.older.Archive })
		}, backup.Complete, "do not agree"},
		"altered archive, with its checksum": {func(s scene) {
			s.edit(archive, flip)
			sum := sha256.Sum256(get(s.T, s.Store, keyOf(s.newer, archive)))
			s.editManifest(func(m *backup.Manifest) { m.Archive.SHA256 = fmt.Sprintf("%x", sum) })
		}, backup.Complete, "does not decrypt"},
		"another CA":       {func(s scene) { s.editManifest(func(m *backup.Manifest) { m.CAs = backup.FingerprintsOf(theirs()) }) }, backup.Complete, "do not agree"},
		"said raw":         {func(s scene) { s.editManifest(func(m *backup.Manifest) { m.Raw = true }) }, backup.Complete, "do not agree"},
		"said salvage":     {func(s scene) { s.editManifest(func(m *backup.Manifest) { m.Kind = backup.Salvage }) }, backup.Damaged, "do not agree"},
		"said plain":       {func(s scene) { s.editManifest(func(m *backup.Manifest) { m.Recipients = nil }) }, backup.Damaged, "is missing"},
		"a path as a node": {func(s scene) { s.editManifest(func(m *backup.Manifest) { m.Nodes[0].Name = "../../x" }) }, backup.Damaged, "is invalid"},
		"an escape code":   {func(s scene) { s.editManifest(func(m *backup.Manifest) { m.Member = "\x1b[2J" }) }, backup.Damaged, "control characters"},
		"huge manifest":    {func(s scene) { s.edit(manifest, func([]byte) []byte { return make([]byte, 9<<20) }) }, backup.Damaged, "larger than 8 MiB"},
		"later format":     {func(s scene) { s.edit(manifest, func([]byte) []byte { return []byte(`{"format": 2, "nodes": 7}`) }) }, backup.LaterFormat, "in format 2"},
	} {
		t.Run(name, func(t *testing.T) {
			r, out := newRepository(), t.TempDir()
			// These do not compress, so that the sets' objects are alike in size.
			other := func(c *backup.Contents) { c.Database = bytes.NewReader(signed(flip(noise(4096)))) }
			s := scene{t, r, write(t, r, noon, other), write(t, r, noon.Add(time.Hour))}
			c.spoil(s)

			set, err := r.Open(t.Context(), "")
			if err == nil {
				_, err = set.Extract(t.Context(), out)
			}
			cause := backup.ErrDamaged
			if c.listed == backup.LaterFormat {
				cause = backup.ErrLaterFormat
			}
			expectError(t, err, cause, c.want)
			expectError(t, err, cause, s.newer.ID)

			if left := must(os.ReadDir(out)); len(left) > 0 {
				t.Errorf("extract left %v", left)
			}
			if listed := must(r.List(t.Context())); listed[0].State != backup.Complete || listed[1].State != c.listed {
				t.Errorf("listed as %+v", listed)
			}
			must(must(r.Open(t.Context(), s.older.ID)).Extract(t.Context(), out))
		})
	}
}

func TestAWrongKeyIsNotDamage(t *testing.T) {
	r := newRepository()
	write(t, r, noon)
	for _, r.Identities = range [][]age.Identity{nil, newRepository().Identities} {
		_, err := r.Open(t.Context(), "")
		if expectError(t, err, backup.ErrNoKey, r.Recipients[0]); errors.Is(err, backup.ErrDamaged) {
			t.Error(err)
		}
		if listed := must(r.List(t.Context())); listed[0].State != backup.Complete {
			t.Errorf("listed as %+v", listed)
		}
	}
}

func TestABrokenDownloadIsNotDamage(t *testing.T) {
	for _, object := range []string{manifest, archive, database} {
		r := newRepository()
		write(t, r, noon)
		r.Store = faulty{Store: r.Store, get: func(key string, body io.Reader) io.Reader {
			if path.Base(key) != object {
				return body
			}
			return io.MultiReader(io.LimitReader(body, 300), iotest.ErrReader(syscall.ECONNRESET))
		}}
		set, err := r.Open(t.Context(), "")
		if err == nil {
			_, err = set.Stage(t.Context(), nil)
		}
		if expectError(t, err, syscall.ECONNRESET, ""); errors.Is(err, backup.ErrDamaged) {
			t.Error(err)
		}
	}
}

func TestWhichSetOpens(t *testing.T) {
	r := newRepository()
	opens := func(id string, want *backup.Manifest) {
		t.Helper()
		if got := must(r.Open(t.Context(), id)).Manifest; got.ID != want.ID {
			t.Errorf("%q opens %s, want %s", id, got.ID, want.ID)
		}
	}
	saved := write(t, r, noon.Add(2*time.Hour), salvage, noSecrets)
	_, err := r.Open(t.Context(), "")
	expectError(t, err, backup.ErrNoSet, "no backup of prod in memory")

	good, unfinished := write(t, r, noon), write(t, r, noon.Add(time.Hour))
	check(t, r.Store.Delete(t.Context(), keyOf(unfinished, manifest)))
	opens("", good)
	opens(saved.ID, saved)
	if bundle := must(must(r.Open(t.Context(), saved.ID)).Secrets(t.Context())); bundle != nil {
		t.Errorf("got %v", bundle)
	}
	_, err = r.Open(t.Context(), unfinished.ID)
	expectError(t, err, backup.ErrNoSet, "still being written")
	_, err = r.Open(t.Context(), "../x")
	expectError(t, err, backup.ErrNoSet, `"../x"`)

	r.Cluster = ""
	opens("", good)
	r.Cluster = "prod-2"
	neighbour := write(t, r, noon.Add(3*time.Hour))
	r.Cluster = "prod"
	opens("", good)
	r.Cluster = ""
	opens(neighbour.ID, neighbour)
	_, err = r.Open(t.Context(), "")
	expectError(t, err, nil, "several clusters: prod, prod-2")
}

func TestExtractIsPrivateAndOverwritesNothing(t *testing.T) {
	r, out := newRepository(), filepath.Join(t.TempDir(), "out")
	write(t, r, noon)
	set := must(r.Open(t.Context(), ""))
	files := must(set.Extract(t.Context(), out))
	var got []string
	check(t, fs.WalkDir(os.DirFS(out), ".", func(name string, entry fs.DirEntry, err error) error {
		got = append(got, fmt.Sprintf("%s %o", name, must(entry.Info()).Mode().Perm()))
		return err
	}))
	want := []string{". 700", "configs 700", "configs/cp-0.yaml 600", "configs/worker-0.yaml 600", "etcd.snapshot 600", "manifest.json 600", "secrets.yaml 600"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}

	check(t, errors.Join(os.Remove(files.Database), os.WriteFile(files.Secrets, []byte("mine"), 0o600)))
	_, err := set.Extract(t.Context(), out)
	expectError(t, err, fs.ErrExist, "secrets.yaml")
	if _, err := os.Stat(files.Database); err == nil || string(must(os.ReadFile(files.Secrets))) != "mine" {
		t.Error("a refused extract wrote files")
	}
}
