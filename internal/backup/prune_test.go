package backup_test

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"lemnos.dev/lemnos/internal/backup"
	"lemnos.dev/lemnos/internal/store"
)

const day = 24 * time.Hour

// writeKind makes the set that a letter stands for.
func writeKind(t *testing.T, r *backup.Repository, letter rune) *backup.Manifest {
	t.Helper()
	at := time.Now()
	if letter == 'f' { // from a clock that is far ahead
		at = at.AddDate(1, 0, 0)
	}
	if letter == 'n' { // of another series
		r.Series = "nightly"
		defer func() { r.Series = "" }()
	}
	m := write(t, r, at, func(c *backup.Contents) {
		switch letter {
		case 's':
			salvage(c)
		case 'l': // made with lesser credentials
			c.Secrets, c.Nodes[0].Config, c.Nodes[1].Config = nil, nil, nil
		case 'p': // partial, with a node off
			c.Nodes[1].Config = nil
		case 'c', 'I':
			configsOnly(c)
		case 'r':
			c.Raw = true
		case 'o': // of another cluster with this name
			c.Secrets = theirs()
		case 'u', 'v': // of two clusters that were formed with the same secrets
			c.ClusterUID = string(letter)
		case 'L': // made with lesser credentials, of an etcd that had come further
			c.Secrets, c.Nodes[0].Config, c.Nodes[1].Config, c.RaftIndex = nil, nil, nil, 1000
		}
	})
	switch letter {
	case 'a': // altered, which a listing does not show
		put(t, r.Store, keyOf(m, database), flip(get(t, r.Store, keyOf(m, database))))
	case 'd':
		put(t, r.Store, keyOf(m, database), nil)
	case 'i', 'I':
		check(t, r.Store.Delete(t.Context(), keyOf(m, manifest)))
	case '2':
		put(t, r.Store, keyOf(m, manifest), []byte(`{"format": 2}`))
	}
	return m
}

func TestPrune(t *testing.T) {
	one := backup.Retention{Count: 1}
	// The sets are a day apart, oldest first, and the last is an hour old. "g" is a good one, and "-" one that is gone.
	for name, c := range map[string]struct {
		before string
		keep   backup.Retention
		after  string
	}{
		"no limit":                            {"iggg", backup.Retention{}, "iggg"},
		"by count":                            {"gggg", backup.Retention{Count: 2}, "--gg"},
		"a backup leaves the sets of configs": {"Icgcg", one, "Ic-cg"},
		"configs leave the backups":           {"iIgcgc", one, "i-g-gc"},
		"a backup leaves another series":      {"ngng", one, "n-ng"},
		"a series leaves the others":          {"gngn", one, "g-gn"},
		"by age":                              {"gggg", backup.Retention{MaxAge: 3 * day}, "-ggg"},
		"the stricter limit decides":          {"gggg", backup.Retention{Count: 3, MaxAge: 2 * day}, "--gg"},
		"the last stays however old":          {"gg", backup.Retention{MaxAge: time.Minute}, "-g"},
		"an altered set is not the last good": {"ggaa", one, "-gaa"},
		"nor is a damaged one":                {"ggd", one, "-gd"},
		"nor a salvaged one":                  {"sgsg", one, "s-sg"},
		"a salvage removes nothing":           {"sggs", one, "sggs"},
		"nor a raw copy":                      {"ggrr", one, "-g-r"},
		"nor one from the future":             {"fgg", one, "f-g"},
		"a lesser role removes only its like": {"ggll", one, "gg-l"},
		"and not from before a reset":         {"LLll", one, "LL-l"},
		"the last with every config stays":    {"ggpp", one, "-g-p"},
		"sets from before a reset stay":       {"uuvv", one, "uu-v"},
		"also while Kubernetes is down":       {"uug", one, "uug"},
		"a set from such a time goes later":   {"guu", one, "--u"},
		"what is not understood stays":        {"d2gg", one, "d2-g"},
		"a namesake's sets stay":              {"oogg", one, "oo-g"},
		"failed sets go after a day":          {"igi", one, "-gi"},
		"but not if nothing newer is good":    {"giii", one, "giii"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := newRepository()
				var ids, want []string
				var latest *backup.Manifest
				for _, letter := range c.before {
					time.Sleep(day)
					latest = writeKind(t, r, letter)
					ids = append(ids, latest.ID)
				}
				time.Sleep(time.Hour)
				removed := must(r.Prune(t.Context(), latest, c.keep, time.Now()))

				after, left := []byte(c.before), strings.Join(keys(t, r.Store), " ")
				for i, id := range ids {
					if !strings.Contains(left, id) {
						after[i], want = '-', append(want, id)
					}
				}
				if string(after) != c.after || !slices.Equal(removed, want) {
					t.Errorf("got %s, want %s; reported %q", after, c.after, removed)
				}
			})
		})
	}
}

func TestPruneTouchesOnlyItsOwn(t *testing.T) {
	r, dir := newRepository(), t.TempDir()
	r.Store, r.Cluster = store.Dir(dir), "prod-2"
	write(t, r, noon)
	write(t, r, noon.Add(time.Minute))
	r.Cluster = "prod"
	old, now := write(t, r, noon), time.Now().Add(2*day)
	for _, key := range []string{"notes.txt", "prod/etcd.zst", "prod/2020/manifest.json", keyOf(old, "notes.txt"), keyOf(old, "copy/manifest.json")} {
		put(t, r.Store, key, nil)
	}
	latest := write(t, r, now)
	leftovers := map[string]bool{keyOf(old, ".etcd.zst.partial-1"): false, keyOf(old, ".notes.txt.partial-1"): true, keyOf(latest, ".etcd.zst.partial-1"): true}
	for name := range leftovers {
		check(t, os.WriteFile(filepath.Join(dir, name), nil, 0o600))
	}
	want := slices.DeleteFunc(keys(t, r.Store), func(key string) bool {
		return key == keyOf(old, manifest) || key == keyOf(old, archive) || key == keyOf(old, database)
	})

	must(r.Prune(t.Context(), latest, backup.Retention{Count: 1}, now))
	if got := keys(t, r.Store); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	for name, stays := range leftovers {
		if _, err := os.Stat(filepath.Join(dir, name)); (err == nil) != stays {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestPruneFailsSafe(t *testing.T) {
	r := newRepository()
	old, memory := write(t, r, noon), r.Store
	latest := write(t, r, noon.Add(time.Hour))
	prune := func() error {
		_, err := r.Prune(t.Context(), latest, backup.Retention{Count: 1}, noon.Add(day))
		return err
	}

	r.Store = faulty{Store: memory, get: func(key string, body io.Reader) io.Reader {
		if strings.HasSuffix(key, database) {
			return iotest.ErrReader(syscall.EIO)
		}
		return body
	}}
	if expectError(t, prune(), syscall.EIO, "prune"); len(keys(t, memory)) != 6 {
		t.Error("a set went although the newest could not be checked")
	}

	r.Store = faulty{Store: memory, delete: func(key string) error {
		if strings.HasSuffix(key, archive) {
			return syscall.EIO
		}
		return memory.Delete(t.Context(), key)
	}}
	expectError(t, prune(), syscall.EIO, old.ID)
	if state := must(r.List(t.Context()))[0].State; state != backup.Incomplete {
		t.Errorf("a half-removed set is %s", state)
	}
}
