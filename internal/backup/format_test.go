package backup_test

import (
	"io"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"

	"lemnos.dev/lemnos/internal/backup"
	"lemnos.dev/lemnos/internal/store"
)

// The fixture is never written again: it stands for the backups that people have.
// Its key and its secrets belong to no cluster.
func openFixture(t testing.TB) *backup.Set {
	t.Helper()
	r := &backup.Repository{Store: store.Dir("testdata/format1"), Identities: backup.ParseIdentities(string(must(os.ReadFile("testdata/format1.key"))))}
	set, err := r.Open(t.Context(), backup.Latest)
	check(t, err)
	return set
}

func fixtureSnapshot(t testing.TB) []byte {
	t.Helper()
	snapshot := must(openFixture(t).Stage(t.Context(), nil))
	defer snapshot.Close()
	return must(io.ReadAll(snapshot.Reader()))
}

func TestASetOfFormat1OpensWhole(t *testing.T) {
	set := openFixture(t)
	m, snapshot := set.Manifest, must(set.Stage(t.Context(), must(set.Secrets(t.Context()))))
	defer snapshot.Close()

	if diff := cmp.Diff(
		[]any{1, "prod", noon, "cp-0", "v1.12.6", "machine: {type: worker}\n", int64(3), 2, clusterUID, true},
		[]any{
			m.Format, m.Cluster, m.Time, m.Member, m.Nodes[1].Talos.String(), string(must(set.Configs(t.Context()))["worker-0"]),
			snapshot.Revision, snapshot.Objects, snapshot.ClusterUID, snapshot.Secrets.Checked,
		},
	); diff != "" {
		t.Error(diff)
	}
	// No field has been renamed or dropped.
	written := must(os.ReadFile(must(set.Extract(t.Context(), t.TempDir())).Manifest))
	if diff := cmp.Diff(string(get(t, store.Dir("testdata/format1"), keyOf(m, manifest))), string(written)); diff != "" {
		t.Error(diff)
	}
}
