package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// backupDesk is a working directory whose "backups" has one set of the cluster
// prod, which "key" opens.
type backupDesk struct {
	t   *testing.T
	env map[string]string
	key string
}

func newBackupDesk(t *testing.T) *backupDesk {
	d, dir := &backupDesk{t: t, env: map[string]string{}}, t.TempDir()
	key, err := os.ReadFile("../backup/testdata/format1.key")
	d.check(err)
	d.check(os.CopyFS(filepath.Join(dir, "backups"), os.DirFS("../backup/testdata/format1")))
	t.Chdir(dir)
	d.key = string(key)
	d.write("key", d.key)
	return d
}

func (d *backupDesk) check(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}

func (d *backupDesk) write(path, text string) {
	d.t.Helper()
	d.check(os.MkdirAll(filepath.Dir(path), 0o700))
	d.check(os.WriteFile(path, []byte(text), 0o600))
}

// expect runs a command line, and looks for some parts in all that it prints.
func (d *backupDesk) expect(code int, line string, parts ...string) {
	d.t.Helper()
	var out strings.Builder
	got := Main(d.t.Context(), strings.Fields(line), Streams{Out: &out, Err: &out, Getenv: func(name string) string { return d.env[name] }})
	ok := got == code && !strings.Contains(out.String(), "AGE-SECRET-KEY")
	for _, part := range parts {
		ok = ok && strings.Contains(out.String(), part)
	}
	if !ok {
		d.t.Errorf("%.80s: exit code %d, want %d, %q and no key:\n%s", line, got, code, parts, &out)
	}
}

func TestBackupKeysAreFoundAsSopsFindsThem(t *testing.T) {
	const verify = "backup verify --store backups"
	d := newBackupDesk(t)
	d.expect(1, verify, "no age key at hand opens it; it is encrypted for age1", "--age-key-file")
	d.expect(0, verify+" --age-key-file key", "is good", "the backup's own secrets decrypt 1 of 1")
	_, private, _ := strings.Cut(d.key, "AGE-")
	d.expect(1, verify+" --age-key-file AGE-"+private, "not the name of a file")

	d.write("config/sops/age/keys.txt", "AGE-PLUGIN-YUBIKEY-1OTHER\n"+d.key)
	for name, value := range map[string]string{"SOPS_AGE_KEY": d.key, "SOPS_AGE_KEY_FILE": "key", "XDG_CONFIG_HOME": "config"} {
		d.env = map[string]string{name: value}
		d.expect(0, verify, "is good")
	}
	d.env = map[string]string{"SOPS_AGE_KEY_FILE": "absent"}
	d.expect(0, "backup list --store backups", "warning: SOPS_AGE_KEY_FILE", "complete")
}

func TestBackupCommandsFollowTheClusterFile(t *testing.T) {
	d := newBackupDesk(t)
	d.env["SOPS_AGE_KEY_FILE"] = "key"
	d.expect(0, "init prod --dir prod --no-encrypt --endpoint https://192.0.2.11:6443 --control-plane 192.0.2.11")
	spec, err := os.ReadFile("prod/cluster.yaml")
	d.check(err)
	d.write("prod/cluster.yaml", strings.Replace(string(spec), "\nspec:\n", "\nspec:\n  backup: {store: ../backups}\n", 1))

	// The project's secrets are new, and so are not those of the backup.
	d.expect(1, "backup verify -f prod/cluster.yaml", "cannot decrypt the Kubernetes Secrets")
	d.expect(0, "backup verify -f prod/cluster.yaml --no-secrets -o json", `"checkedAgainst": "backup"`, `"namespaces": 1`)

	// A disaster may have taken the secrets too.
	d.check(os.Remove("prod/secrets.yaml"))
	d.expect(0, "backup list -f prod/cluster.yaml", "prod ", "complete")
	d.expect(0, "backup extract -f prod/cluster.yaml --out out", "out/configs/cp-0.yaml", "--recover-from out/etcd.snapshot")
	d.expect(1, "backup extract -f prod/cluster.yaml --out out", "overwrites nothing")

	d.write("cluster.yaml", "not: [a cluster")
	d.expect(1, "backup list --store backups", "give --store and --cluster")
	d.expect(0, "backup list --store backups --cluster prod", "complete")
}

func TestAStoreOfSeveralClustersNeedsAName(t *testing.T) {
	d := newBackupDesk(t)
	d.env["SOPS_AGE_KEY_FILE"] = "key"
	d.check(os.CopyFS("backups/copy", os.DirFS("backups/prod")))
	d.expect(0, "backup list --store backups", "complete", "is damaged: manifest.json is that of another backup")
	d.expect(1, "backup verify --store backups", "several clusters: copy, prod", "--cluster")
	d.expect(0, "backup verify --store backups --cluster prod", "is good")
}

func TestAnOldUnfinishedRestoreDoesNotChooseTheBackup(t *testing.T) {
	d := newBackupDesk(t)
	d.expect(0, "init prod --dir . --no-encrypt --endpoint https://127.0.0.1:6443 --control-plane 127.0.0.1")
	d.write(".lemnos/prod/journal.json", `{"format": 1, "data": {"current": {"restore": {"began": "2020-01-01T00:00:00Z", "stage": "recovering", "backup": "old"}}}}`)
	d.expect(1, "restore --store backups --age-key-file key --yes", "a restore from old began here", "name the one that you mean")
}
