package backup_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	clientv3 "go.etcd.io/etcd/client/v3"

	"lemnos.dev/lemnos/internal/backup"
	"lemnos.dev/lemnos/internal/secrets"
)

func stageFile(t *testing.T, data []byte, current *secrets.Bundle) (backup.Report, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	check(t, os.WriteFile(path, data, 0o600))
	snapshot, err := backup.StageFile(t.Context(), path, current)
	if err != nil {
		return backup.Report{}, err
	}
	return snapshot.Report, snapshot.Close()
}

func TestTheDrillReportsWhatEtcdHolds(t *testing.T) {
	etcd := startEtcd(t)
	etcd.putCluster(ours())
	for i := range 600 {
		etcd.put(fmt.Sprintf("/registry/pods/default/%d", i%500), noise(i*20))
	}
	for _, key := range []string{"minions/cp-0", "services/specs/default/a", "services/endpoints/default/a", "ceph.rook.io/cephclusters/rook/a"} {
		etcd.put("/registry/"+key, nil)
	}
	etcd.put("compact_rev_key", nil)
	etcd.put("/registry/secrets/default/deleted", inSecretbox(theirs()))
	etcd.delete("/registry/secrets/default/deleted")
	revision := etcd.delete("/registry/pods/default/7")

	scratch := t.TempDir()
	expect := func(data []byte, raw bool) {
		t.Helper()
		want := backup.Report{
			SHA256: fmt.Sprintf("%x", sha256.Sum256(data)), Size: int64(len(data)), Raw: raw, Revision: revision, Keys: 506, Objects: 505, ClusterUID: clusterUID,
			Resources: map[string]int{"pods": 499, "namespaces": 1, "secrets": 1, "nodes": 1, "services": 1, "endpoints": 1, "cephclusters.ceph.rook.io": 1},
			Secrets:   backup.SecretsCheck{Checked: true, Total: 1, Decrypted: 1},
		}
		r, c := newRepository(), contents(noon, data)
		c.Raw = raw
		must(r.Write(t.Context(), c))
		t.Setenv("TMPDIR", scratch)
		snapshot := must(must(r.Open(t.Context(), "")).Stage(t.Context(), ours()))
		defer snapshot.Close()
		if diff := cmp.Diff([]backup.Report{want, want}, []backup.Report{snapshot.Report, must(stageFile(t, data, ours()))}); diff != "" {
			t.Error(diff)
		}
		for range 2 {
			if !bytes.Equal(must(io.ReadAll(snapshot.Reader())), data) {
				t.Error("the bytes to upload are not the database")
			}
		}
		if named := must(os.ReadDir(scratch)); len(named) > 0 {
			t.Errorf("the plain database has a name: %v", named)
		}
	}
	expect(etcd.snapshot(), false)
	expect(etcd.rawCopy(), true)

	must(etcd.client.Compact(t.Context(), revision, clientv3.WithCompactPhysical()))
	expect(etcd.snapshot(), false)
	check(t, etcd.server.Server.Defragment())
	expect(etcd.rawCopy(), true)
}

func TestTheDrillDecryptsSecrets(t *testing.T) {
	etcd, old := startEtcd(t), asAESCBC(ours())
	for name, c := range map[string]struct {
		stored  [][]byte
		current *secrets.Bundle
		want    backup.SecretsCheck
		failure string
	}{
		"aescbc":           {[][]byte{inAESCBC(old)}, old, backup.SecretsCheck{Checked: true, Total: 1, Decrypted: 1}, ""},
		"a stray old one":  {[][]byte{inSecretbox(ours()), inAESCBC(old), aSecret()}, ours(), backup.SecretsCheck{Checked: true, Total: 3, Decrypted: 1, Unreadable: 1}, ""},
		"no secrets":       {[][]byte{inSecretbox(ours())}, nil, backup.SecretsCheck{Total: 1, Skipped: "the cluster's secrets are not at hand"}, ""},
		"no Secret":        {nil, ours(), backup.SecretsCheck{Skipped: "the database holds no Secret"}, ""},
		"plain text":       {[][]byte{aSecret()}, ours(), backup.SecretsCheck{Total: 1, Skipped: "the Secrets are not encrypted"}, ""},
		"KMS":              {[][]byte{[]byte("k8s:enc:kms:v2:vault:x")}, ours(), backup.SecretsCheck{Total: 1, Skipped: "the Secrets are encrypted by other means than Talos's keys"}, ""},
		"wrong secretbox":  {stored: [][]byte{inSecretbox(ours()), aSecret()}, current: theirs(), failure: "another secretboxencryptionsecret"},
		"wrong aescbc":     {stored: [][]byte{inAESCBC(old)}, current: asAESCBC(theirs()), failure: "another aescbcencryptionsecret"},
		"no aescbc at all": {stored: [][]byte{inAESCBC(old)}, current: ours(), failure: "another aescbcencryptionsecret"},
		"cut values":       {stored: [][]byte{inSecretbox(ours())[:30], inAESCBC(old)[:40]}, current: old, failure: "another secretbox"},
	} {
		t.Run(name, func(t *testing.T) {
			must(etcd.client.Delete(t.Context(), "/", clientv3.WithPrefix()))
			for i, value := range c.stored {
				etcd.put(fmt.Sprintf("/registry/secrets/default/%d", i), value)
			}
			report, err := stageFile(t, etcd.snapshot(), c.current)
			if c.failure != "" {
				expectError(t, err, backup.ErrWrongSecrets, c.failure)
			} else if err != nil || report.Secrets != c.want {
				t.Errorf("got %+v and %v", report.Secrets, err)
			}
		})
	}
}

func TestABrokenFileFailsTheDrill(t *testing.T) {
	etcd := startEtcd(t)
	etcd.putCluster(ours())
	etcd.put("/registry/pods/default/a", noise(64<<10))
	snapshot, raw := etcd.snapshot(), etcd.rawCopy()
	pages := snapshot[:len(snapshot)-sha256.Size]
	blanked := slices.Concat(pages[:2*os.Getpagesize()], make([]byte, len(pages)-2*os.Getpagesize()))

	for name, c := range map[string]struct {
		data []byte
		want string
	}{
		"nothing":                    {nil, "neither an etcd snapshot"},
		"another kind of file":       {signed(noise(8192)), "neither an etcd snapshot"},
		"altered":                    {flip(snapshot), "does not match the SHA-256"},
		"short of a byte":            {snapshot[:len(snapshot)-1], "truncated"},
		"short of just its checksum": {pages, "truncated"},
		"short of a page":            {pages[:len(pages)-4096], "truncated"},
		"a short raw copy":           {raw[:32<<10], "truncated"},
		"broken before it was taken": {signed(blanked), "the etcd database is damaged"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := stageFile(t, c.data, ours())
			expectError(t, err, backup.ErrDamaged, c.want)
		})
	}

	short := contents(noon, raw[:32<<10])
	short.Raw = true
	_, err := newRepository().Write(t.Context(), short)
	expectError(t, err, backup.ErrSnapshot, "truncated")
}

func TestTheDrillSaysWhereItNeedsRoom(t *testing.T) {
	r := newRepository()
	write(t, r, noon)
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "absent"))
	_, err := must(r.Open(t.Context(), "")).Stage(t.Context(), nil)
	expectError(t, err, os.ErrNotExist, "set TMPDIR")
}
