package backup_test

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"lemnos.dev/lemnos/internal/backup"
)

func TestASetOfConfigsHasNoDatabase(t *testing.T) {
	r := newRepository()
	r.Series = "hourly"
	m := write(t, r, noon, configsOnly)
	if got := keys(t, r.Store); !strings.HasSuffix(m.ID, "-configs") || !slices.Equal(got, []string{keyOf(m, archive), keyOf(m, manifest)}) {
		t.Fatalf("stored %v", got)
	}
	if e := must(r.List(t.Context()))[0]; e.State != backup.Complete || e.Kind != backup.Configs || e.Manifest.Series != "hourly" {
		t.Errorf("listed %+v", e)
	}

	_, err := r.Open(t.Context(), "")
	expectError(t, err, backup.ErrNoSet, "no backup with an etcd snapshot")
	set := must(r.Open(t.Context(), m.ID))
	_, err = set.Stage(t.Context(), ours())
	expectError(t, err, backup.ErrNoDatabase, m.ID)

	files := must(set.Extract(t.Context(), t.TempDir()))
	if config := must(os.ReadFile(files.Configs["worker-0"])); files.Database != "" || files.Secrets == "" || string(config) != "machine: {type: worker}\n" {
		t.Errorf("extracted %+v", files)
	}

	empty := contents(noon, nil)
	configsOnly(&empty)
	noConfigs(&empty)
	_, err = r.Write(t.Context(), empty)
	expectError(t, err, nil, "neither a database nor a machine config")
}

func TestTheLatestConfigsAreInTheNewestSetThatHasAny(t *testing.T) {
	r, at := newRepository(), noon
	next := func(changes ...func(*backup.Contents)) *backup.Manifest {
		at = at.Add(time.Hour)
		return write(t, r, at, changes...)
	}
	expect := func(want *backup.Manifest) {
		t.Helper()
		if got := must(r.OpenConfigs(t.Context(), backup.Latest)).Manifest.ID; got != want.ID {
			t.Errorf("opened %s, want %s", got, want.ID)
		}
	}

	next(noConfigs)
	_, err := r.OpenConfigs(t.Context(), "")
	expectError(t, err, backup.ErrNoSet, "no backup with machine configs")
	expect(next())
	configs := next(configsOnly)
	next(salvage)
	last := next(noConfigs)
	expect(configs)

	put(t, r.Store, keyOf(last, manifest), nil)
	_, err = r.OpenConfigs(t.Context(), "")
	expectError(t, err, backup.ErrDamaged, last.ID)
}
