package e2e

import (
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"filippo.io/age"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/backup"
	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
	"lemnos.dev/lemnos/internal/store"
	"lemnos.dev/lemnos/internal/store/storetest"
	"lemnos.dev/lemnos/internal/testtool"
)

const backupStore = "s3://" + storetest.Bucket + "/talos"

// backedUp is a formed cluster whose spec.backup names a real S3 server. The file
// "key" opens its backups, and "wrong-key" does not.
type backedUp struct {
	*project

	server *storetest.Seaweed
	bucket store.Store
}

func TestBackupsInS3(t *testing.T) {
	t.Parallel()
	b := &backedUp{server: storetest.StartSeaweed(t), project: newProject(t, sandboxtest.Options{Hosts: 2}, 1, 1)}
	b.bucket = b.server.Store(t, "talos")
	b.newKey(t, "wrong-key")
	b.edit(t, func(spec *v1alpha1.TalosClusterSpec) {
		spec.Backup = &v1alpha1.Backup{
			Store: backupStore, S3: &v1alpha1.S3{Endpoint: b.server.TLSEndpoint, CAFile: b.server.CAFile},
			AgeRecipients: []string{b.newKey(t, "key")}, Retention: &v1alpha1.Retention{Count: 2},
		}
	})
	b.lemnos(t, 0, "apply", "--yes")
	b.putSecret(t, "before")

	for _, stage := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"retention keeps the newest and what is not ours", b.keepsTheNewest},
		{"the store and the key are enough", b.needsOnlyTheStore},
		{"the role os:etcd:backup is enough for a snapshot", b.needsOnlyTheBackupRole},
		{"one node gets its config back", b.restoresAConfig},
		{"a bad set wipes nothing", b.refusesBadSets},
		{"a full disk harms nothing", b.survivesAFullDisk},
		{"nor does a store that goes away", b.survivesALostStore},
		{"talosctl recovers from extracted files", b.recoversByHand},
	} {
		if !t.Run(stage.name, stage.run) {
			return
		}
	}
}

func (p *project) newKey(t testing.TB, file string) (recipient string) {
	t.Helper()
	key, err := age.GenerateX25519Identity()
	check(t, err)
	p.write(t, file, key.String())
	return key.Recipient().String()
}

// putSecret makes a Secret that is large and does not compress.
func (b *backedUp) putSecret(t *testing.T, name string) {
	t.Helper()
	value := make([]byte, 256<<10)
	rand.Read(value)
	b.write(t, name, string(value))
	b.kubectl(t, "create", "secret", "generic", name, "--from-file", "value="+name)
}

func (b *backedUp) env() []string {
	return append(b.server.Env(), "HOME="+b.dir, "USER=tester", "SOPS_AGE_KEY_FILE="+filepath.Join(b.dir, "key"))
}

// run is project.lemnos with access to the store.
func (b *backedUp) run(t *testing.T, code int, args ...string) string {
	t.Helper()
	return b.outcome(t, b.startWith(t, b.env(), binary, args...), code)
}

func (b *backedUp) outcome(t *testing.T, r *process, code int) string {
	t.Helper()
	out := r.wait(t, code)
	if out = r.progress() + out; strings.Contains(out, storetest.SecretAccessKey) || strings.Contains(out, "AGE-SECRET-KEY") {
		t.Errorf("a secret shows in:\n%s", out)
	}
	return out
}

func (b *backedUp) decode(t *testing.T, result any, args ...string) {
	t.Helper()
	check(t, json.Unmarshal([]byte(b.startWith(t, b.env(), binary, append(args, "-o", "json")...).wait(t, 0)), result))
}

// expectSets returns the IDs of the sets that are listed, which must be so many and complete.
func (b *backedUp) expectSets(t *testing.T, n int, flags ...string) (ids []string) {
	t.Helper()
	var listed struct{ Backups []backup.Entry }
	b.decode(t, &listed, append([]string{"backup", "list"}, flags...)...)
	for _, e := range listed.Backups {
		if e.State == backup.Complete {
			ids = append(ids, e.ID)
		}
	}
	if len(ids) != n || len(listed.Backups) != n {
		t.Fatalf("want %d complete sets, got %+v", n, listed.Backups)
	}
	return ids
}

func (b *backedUp) object(t *testing.T, key string) []byte {
	t.Helper()
	body, err := b.bucket.Get(t.Context(), key)
	check(t, err)
	defer body.Close()
	data, err := io.ReadAll(body)
	check(t, err)
	return data
}

func (b *backedUp) keepsTheNewest(t *testing.T) {
	check(t, b.bucket.Put(t.Context(), "test/notes.txt", strings.NewReader("mine")))
	var made [3]struct {
		ID      string
		Removed []string
	}
	b.withoutWrites(t, func() {
		for i := range made {
			b.decode(t, &made[i], "backup", "create")
		}
	})
	if ids := b.expectSets(t, 2); !slices.Equal(ids, []string{made[1].ID, made[2].ID}) || !slices.Equal(made[2].Removed, []string{made[0].ID}) {
		t.Errorf("made %+v, and %q are left", made, ids)
	}
	contains(t, string(b.object(t, "test/notes.txt")), "mine")
	contains(t, b.run(t, 0, "backup", "verify"), made[2].ID+" of test is good", "2 of 2 nodes", "the cluster's current secrets decrypt")
}

func (b *backedUp) needsOnlyTheStore(t *testing.T) {
	bare := &backedUp{project: &project{dir: t.TempDir()}, server: b.server}
	ids := bare.expectSets(t, 2, "--store", backupStore)

	bare.write(t, "key", b.read(t, "key"))
	var verified struct {
		Database       backup.Report
		CheckedAgainst string
	}
	bare.decode(t, &verified, "backup", "verify", ids[0], "--store", backupStore)
	db, uid := verified.Database, b.kubectl(t, "get", "namespace", "kube-system", "-o", "jsonpath={.metadata.uid}")
	if verified.CheckedAgainst != "backup" || !db.Secrets.Checked || db.Resources["nodes"] != 2 || db.ClusterUID != uid {
		t.Errorf("got %+v, want the UID %s", verified, uid)
	}
}

func (b *backedUp) needsOnlyTheBackupRole(t *testing.T) {
	b.write(t, "backup-role", b.start(t, binary, "talosconfig", "--role", "os:etcd:backup").wait(t, 0))
	b.withoutWrites(t, func() {
		contains(t, b.run(t, 0, "backup", "create", "--talosconfig", "backup-role", "--store", "lesser"), "holds only the snapshot")
		contains(t, b.run(t, 0, "status", "--talosconfig", "backup-role"), "Unknown", "may read only etcd")
	})
	contains(t, b.run(t, 0, "backup", "verify", "--store", "lesser"), "is good", "the cluster's current secrets decrypt")
}

func (b *backedUp) restoresAConfig(t *testing.T) {
	undo := b.edit(t, func(spec *v1alpha1.TalosClusterSpec) { spec.Labels = map[string]string{"tier": "new"} })
	b.lemnos(t, 0, "apply", "--yes")
	contains(t, b.run(t, 0, "restore", "--configs", "--node", "test-general-0", "--yes"), "tier", "Restored: test-general-0.")
	eventually(t, "the label to go from the worker alone", func() bool {
		return b.kubectl(t, "get", "nodes", "-l", "tier=new", "-o", "name") == "node/test-cp-0\n"
	})
	undo()
	b.lemnos(t, 0, "apply", "--yes")
}

func (b *backedUp) refusesBadSets(t *testing.T) {
	refused := func(cause string, flags ...string) {
		t.Helper()
		b.withoutWrites(t, func() {
			contains(t, b.run(t, 1, append([]string{"backup", "verify"}, flags...)...), cause)
			contains(t, b.run(t, 1, append([]string{"restore", "--store", backupStore, "--yes", "--allow", "wipe", "--allow", "rewind"}, flags...)...), cause)
		})
	}
	refused("no age key at hand opens it", "--age-key-file", "wrong-key")

	ids := b.expectSets(t, 2)
	key := "test/" + ids[1] + "/etcd.zst.age"
	whole := b.object(t, key)
	altered := bytes.Clone(whole)
	altered[len(whole)/2] ^= 1
	for cause, data := range map[string][]byte{"etcd.zst.age is truncated": whole[:len(whole)/2], "etcd.zst.age was altered": altered} {
		check(t, b.bucket.Put(t.Context(), key, bytes.NewReader(data)))
		refused(cause)
	}
	b.run(t, 0, "backup", "verify", ids[0])

	check(t, b.bucket.Put(t.Context(), key, bytes.NewReader(whole)))
	if resets := b.callsOf(t, "Reset"); len(resets) > 0 {
		t.Errorf("%q were reset", resets)
	}
}

// A limit on the size of files fails writes as a full disk does, and takes no privileges.
func (b *backedUp) survivesAFullDisk(t *testing.T) {
	cramped := func(args ...string) string {
		t.Helper()
		return b.outcome(t, b.startWith(t, b.env(), "/bin/sh", append([]string{"-c", `ulimit -f 64; exec "$0" "$@"`, binary}, args...)...), 1)
	}
	b.run(t, 0, "backup", "create", "--store", "local")
	b.withoutWrites(t, func() {
		contains(t, cramped("backup", "create", "--store", "local", "--keep", "1"), "etcd.zst.age: file too large")
		contains(t, cramped("restore", "--store", "local", "--yes", "--allow", "wipe", "--allow", "rewind"), "file too large", "TMPDIR")
		contains(t, cramped("backup", "extract", "--out", "local/extracted"), "file too large")
	})

	b.run(t, 0, "backup", "verify", b.expectSets(t, 1, "--store", "local")[0], "--store", "local")
	if left, err := fs.Glob(os.DirFS(b.dir), "local/*/*"); err != nil || len(left) != 1 {
		t.Errorf("got %q and %v, want the one set", left, err)
	}
}

func (b *backedUp) survivesALostStore(t *testing.T) {
	before := b.expectSets(t, 2)
	contains(t, b.run(t, 1, "backup", "create", "--keep", "1", "--s3-endpoint", b.server.Link(t, 100<<10, storetest.Gone)), "etcd.zst.age", "does not answer")
	for i, id := range b.expectSets(t, 2) {
		contains(t, b.run(t, 0, "backup", "verify", id), before[i])
	}
}

// recoversByHand loses the control plane's disk, and uses nothing but the extracted files.
func (b *backedUp) recoversByHand(t *testing.T) {
	b.putSecret(t, "after")
	b.run(t, 0, "backup", "extract", "--out", "recovered")
	b.sandbox.Fault(t, b.host(0), "lose-disk")

	talosctl := func(args ...string) bool {
		r := b.start(t, testtool.Path(t, "talosctl"), args...)
		if r.wait(t, 0, 1); !r.cmd.ProcessState.Success() {
			t.Log(r.progress())
		}
		return r.cmd.ProcessState.Success()
	}
	for _, args := range [][]string{
		{"gen", "config", "test", "https://" + b.sandbox.VIP + ":6443", "--with-secrets", "recovered/secrets.yaml", "--output-types", "talosconfig", "--output", "by-hand"},
		{"apply-config", "--insecure", "--nodes", b.host(0), "--file", "recovered/configs/test-cp-0.yaml"},
		{"bootstrap", "--talosconfig", "by-hand", "--endpoints", b.host(0), "--nodes", b.host(0), "--recover-from", "recovered/etcd.snapshot"},
	} {
		eventually(t, "talosctl "+args[0], func() bool { return talosctl(args...) })
	}

	var names string
	eventually(t, "Kubernetes", func() bool {
		names = b.start(t, testtool.Path(t, "kubectl"), "--kubeconfig", "kubeconfig", "--request-timeout", "2s", "get", "secrets", "-o", "name").wait(t, 0, 1)
		return names != ""
	})
	value := b.kubectl(t, "get", "secret", "before", "-o", "jsonpath={.data.value}")
	if strings.Contains(names, "after") || value != base64.StdEncoding.EncodeToString([]byte(b.read(t, "before"))) {
		t.Errorf("the Secrets are not those of the backup:\n%s", names)
	}
}
