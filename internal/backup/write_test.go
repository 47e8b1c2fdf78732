package backup_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"syscall"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"filippo.io/age"
	"github.com/google/go-cmp/cmp"

	"lemnos.dev/lemnos/internal/backup"
)

func TestASetReadsBackAsItWasWritten(t *testing.T) {
	hybrid := must(age.GenerateHybridIdentity())
	for name, choose := range map[string]func(*backup.Repository){
		"encrypted":    func(*backup.Repository) {},
		"unencrypted":  func(r *backup.Repository) { r.Recipients, r.Identities, r.Unencrypted = nil, nil, true },
		"post-quantum": func(r *backup.Repository) { r.Recipients[0], r.Identities[0] = hybrid.Recipient().String(), hybrid },
		"odd name":     func(r *backup.Repository) { r.Cluster = "../a b/%ü" },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r, snapshot := newRepository(), signed(slices.Concat(noise(1<<20), make([]byte, 2<<20)))
				choose(r)
				c := contents(noon, snapshot)
				c.Nodes = append(c.Nodes, backup.Node{Name: "off"})
				m := must(r.Write(t.Context(), c))
				if m.Size() > 11<<17 || m.Snapshot.SHA256 != fmt.Sprintf("%x", sha256.Sum256(snapshot)) || m.CAs.Talos != ours().Fingerprint() {
					t.Errorf("got %+v", m)
				}

				set := must(r.Open(t.Context(), ""))
				configs := map[string][]byte{"cp-0": c.Nodes[0].Config, "worker-0": c.Nodes[1].Config}
				if diff := cmp.Diff(
					[]any{m, m, configs, []string{"off"}, ours().Values()},
					[]any{set.Manifest, must(r.List(t.Context()))[0].Manifest, must(set.Configs(t.Context())), m.MissingConfigs(), must(set.Secrets(t.Context())).Values()},
				); diff != "" {
					t.Error(diff)
				}
				if files := must(set.Extract(t.Context(), t.TempDir())); !bytes.Equal(must(os.ReadFile(files.Database)), snapshot) {
					t.Error("the snapshot reads back changed")
				}
				expectNoSecret(t, fmt.Sprintf("%s %+v", get(t, r.Store, keys(t, r.Store)[2]), set))
			})
		})
	}
}

func TestTheSizeOfReadsDoesNotMatter(t *testing.T) {
	snapshot := signed(noise(1024))
	for cut := len(snapshot) - 70; cut <= len(snapshot); cut++ {
		write(t, newRepository(), noon, func(c *backup.Contents) {
			c.Database = io.MultiReader(iotest.OneByteReader(bytes.NewReader(snapshot[:40])), bytes.NewReader(snapshot[40:cut]), iotest.DataErrReader(bytes.NewReader(snapshot[cut:])))
		})
	}
}

func TestWriteRefusesBeforeReading(t *testing.T) {
	for want, spoil := range map[string]func(*backup.Repository, *backup.Contents){
		"no age recipient": func(r *backup.Repository, _ *backup.Contents) { r.Recipients = nil },
		"cannot both":      func(r *backup.Repository, _ *backup.Contents) { r.Unencrypted = true },
		"not an age public key": func(r *backup.Repository, _ *backup.Contents) {
			r.Recipients[0] = must(age.GenerateX25519Identity()).String()
		},
		"has no name":       func(r *backup.Repository, _ *backup.Contents) { r.Cluster = "" },
		`"../x" is invalid`: func(_ *backup.Repository, c *backup.Contents) { c.Nodes[0].Name = "../x" },
		"repeated":          func(_ *backup.Repository, c *backup.Contents) { c.Nodes[0].Name = "worker-0" },
	} {
		r, c := newRepository(), contents(noon, nil)
		c.Database = nil
		spoil(r, &c)
		_, err := r.Write(t.Context(), c)
		expectError(t, err, nil, want)
	}
}

func TestABadSnapshotLeavesNothing(t *testing.T) {
	snapshot := signed(noise(300 << 10))
	for name, c := range map[string]struct {
		source io.Reader
		want   string
	}{
		"no bytes":       {bytes.NewReader(nil), "empty"},
		"cut anywhere":   {bytes.NewReader(snapshot[:200_000]), "truncated"},
		"cut at its sum": {bytes.NewReader(snapshot[:300<<10]), "truncated"},
		// This is all that talosctl checks.
		"cut at a plausible size": {bytes.NewReader(snapshot[:512*100+32]), "does not match the SHA-256"},
		"altered":                 {bytes.NewReader(flip(snapshot)), "does not match the SHA-256"},
		"a read error":            {io.MultiReader(bytes.NewReader(snapshot), iotest.ErrReader(io.ErrUnexpectedEOF)), "unexpected EOF"},
	} {
		t.Run(name, func(t *testing.T) {
			r, bad := newRepository(), contents(noon, nil)
			bad.Database = c.source
			_, err := r.Write(t.Context(), bad)
			expectError(t, err, backup.ErrSnapshot, c.want)
			if left := keys(t, r.Store); left != nil {
				t.Errorf("%q are left", left)
			}
		})
	}
}

func TestAFailingStoreLeavesEarlierSetsAndNoNewOne(t *testing.T) {
	for _, object := range []string{database, archive, manifest} {
		for _, fault := range []string{"full", "lost reply", "gone", "interrupted"} {
			t.Run(object+"/"+fault, func(t *testing.T) {
				r := newRepository()
				good, memory := write(t, r, noon), r.Store
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				failing, cause := faulty{Store: memory}, error(syscall.ENOSPC)
				failing.put = func(key string, content io.Reader) error {
					switch {
					case path.Base(key) != object:
						return memory.Put(ctx, key, content)
					case fault == "lost reply":
						check(t, memory.Put(ctx, key, content))
					case fault == "interrupted":
						cancel()
						cause = context.Canceled
					}
					return cause
				}
				if fault == "gone" {
					failing.delete = func(string) error { return cause }
				}

				r.Store = failing
				_, err := r.Write(ctx, contents(noon.Add(time.Hour), signed(noise(4096))))
				if expectError(t, err, cause, "store the backup"); errors.Is(err, backup.ErrSnapshot) {
					t.Error("the snapshot takes the blame")
				}
				if left := keys(t, memory); len(left) != 3 && fault != "gone" {
					t.Errorf("%q are left", left)
				}
				if latest := must(r.Open(t.Context(), backup.Latest)); latest.Manifest.ID != good.ID {
					t.Errorf("the latest is %s", latest.Manifest.ID)
				}
			})
		}
	}
}

func TestIDsSortByTimeAndDoNotCollide(t *testing.T) {
	r := newRepository()
	far := time.FixedZone("far", 11*3600)
	ids := []string{write(t, r, noon.In(far)).ID, write(t, r, noon.Add(time.Millisecond)).ID, write(t, r, noon.AddDate(0, 9, 0)).ID}
	if !slices.IsSorted(ids) || write(t, r, noon).ID == ids[0] {
		t.Errorf("got %q", ids)
	}
}

// BenchmarkTinySet is what a backup and its drill cost a simulation.
func BenchmarkTinySet(b *testing.B) {
	snapshot := fixtureSnapshot(b)
	for b.Loop() {
		r := newRepository()
		must(r.Write(b.Context(), contents(noon, snapshot)))
		check(b, must(must(r.Open(b.Context(), "")).Stage(b.Context(), nil)).Close())
	}
}
