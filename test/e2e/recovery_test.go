package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"filippo.io/age"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
	"lemnos.dev/lemnos/internal/store/storetest"
)

func TestAClustersDisasters(t *testing.T) {
	t.Parallel()
	s3 := storetest.StartSeaweed(t)
	p := newProject(t, sandboxtest.Options{Hosts: 4}, 3, 1)
	p.environment = s3.Env()
	recipient := p.ageKey(t)
	p.edit(t, func(spec *v1alpha1.TalosClusterSpec) {
		spec.Backup = &v1alpha1.Backup{Store: "s3://" + storetest.Bucket + "/disasters", AgeRecipients: []string{recipient}}
	})
	p.lemnos(t, 0, "apply", "--yes")

	p.goThrough(t, []stage{
		{"etcd over its quota is defragmented", defragments},
		{"the cluster file, the key and the store bring it back", restoresFromNothing},
		{"a corrupt etcd is restored from the best of its members", restoresFromSurvivors},
		{"a reset returns every machine to maintenance mode", resets},
	})
}

// ageKey puts a new key where sops and Lemnos look for one.
func (p *project) ageKey(t *testing.T) (recipient string) {
	t.Helper()
	key, err := age.GenerateX25519Identity()
	check(t, err)
	p.environment = append(p.environment, "SOPS_AGE_KEY="+key.String())
	return key.Recipient().String()
}

func (p *project) remove(t *testing.T, names ...string) {
	t.Helper()
	for _, name := range names {
		check(t, os.RemoveAll(filepath.Join(p.dir, name)))
	}
}

func (p *project) etcd(t *testing.T) (report plan.EtcdReport) {
	t.Helper()
	check(t, json.Unmarshal([]byte(p.start(t, binary, "etcd", "status", "-o", "json").wait(t, 0)), &report))
	return report
}

func (p *project) storeSecret(t *testing.T, name string) {
	t.Helper()
	p.kubectl(t, "create", "secret", "generic", name, "--from-literal", "key=value")
}

func (p *project) expectSecrets(t *testing.T, names string) {
	t.Helper()
	if got := p.kubectl(t, "get", "secrets", "-o", `jsonpath={range .items[?(@.data.key=="dmFsdWU=")]}{.metadata.name} {end}`); got != names+" " {
		t.Errorf("the Secrets that read back are %q, want %q", got, names)
	}
}

func (p *project) awaitMaintenance(t *testing.T, hosts ...int) {
	t.Helper()
	eventually(t, "maintenance mode", func() bool {
		machines := p.status(t).Machines
		for _, i := range hosts {
			if machines[i].Stage != "maintenance" {
				return false
			}
		}
		return true
	})
}

func defragments(t *testing.T, p *project) {
	p.sandbox.Fault(t, p.host(0), "etcd-nospace")
	eventually(t, "the alarm", func() bool { return len(p.etcd(t).Alarms) > 0 })
	before := p.etcd(t)
	contains(t, p.lemnos(t, 0, "etcd", "status"), "NOSPACE", "lemnos etcd defrag")
	p.blocked(t, plan.ReasonEtcdAlarm, "")

	p.lemnos(t, 0, "etcd", "defrag", "--yes")
	p.storeSecret(t, "before")
	after, order := p.etcd(t), p.callsOf(t, "EtcdDefragment")
	for i, m := range after.Members {
		if m.Size >= before.Members[i].Size || len(order) != 3 || (m.Node == before.Leader) != (order[2] == p.host(i)) {
			t.Errorf("%s went from %s to %s, in the order %v", m.Node, before.Members[i].Size, m.Size, order)
		}
	}
}

func restoresFromNothing(t *testing.T, p *project) {
	p.lemnos(t, 0, "node", "drain", "test-general-0", "--yes")
	p.lemnos(t, 0, "backup", "create")
	contains(t, p.lemnos(t, 0, "backup", "verify"), "Secret")
	p.storeSecret(t, "after")
	p.withoutWrites(t, func() { contains(t, p.lemnos(t, 3, "restore", "--yes", "--allow", "wipe"), "--allow rewind") })

	for i := range 3 {
		p.sandbox.Fault(t, p.host(i), "lose-disk")
	}
	p.awaitMaintenance(t, 0, 1, 2)
	p.remove(t, "secrets.yaml", ".lemnos")

	killed := p.start(t, binary, "restore", "--yes")
	killed.await(t, "waiting for it to install")
	check(t, killed.cmd.Process.Kill())
	killed.wait(t, -1)
	contains(t, p.read(t, "secrets.sops.yaml"), "ENC[")
	p.withoutWrites(t, func() { contains(t, p.lemnos(t, 3, "apply", "--yes"), "RestoreUnfinished") })

	killed = p.start(t, binary, "restore", "--yes")
	killed.await(t, "Kubernetes serves the snapshot's data")
	check(t, killed.cmd.Process.Kill())
	killed.wait(t, -1)
	// From here on it needs no store.
	contains(t, p.lemnos(t, 0, "restore", "--yes", "--store", "gone"), "Going on with the restore from", "warning")
	p.expectSecrets(t, "before")
	p.expectHealthy(t, 3, 1)
}

func restoresFromSurvivors(t *testing.T, p *project) {
	p.sandbox.Fault(t, p.host(0), "stop-etcd")
	eventually(t, "the other members to go on", func() bool {
		s := p.status(t)
		return s.Verdict == plan.Degraded && s.Etcd.Healthy == 2
	})
	p.kubectl(t, "--server", "https://"+p.host(1)+":6443", "create", "secret", "generic", "latest", "--from-literal", "key=value")
	p.sandbox.Fault(t, p.host(1), "etcd-corrupt")
	p.sandbox.Fault(t, p.host(0), "heal")
	eventually(t, "the alarm", func() bool { return len(p.etcd(t).Alarms) > 0 })

	contains(t, p.lemnos(t, 0, "restore", "--from-survivors", "--yes", "--allow", "wipe"), "The data of test-cp-2 is at revision", "is kept as the set")
	p.expectSecrets(t, "before latest")
	p.expectOneCluster(t, 3)
}

func resets(t *testing.T, p *project) {
	p.withoutWrites(t, func() {
		contains(t, p.lemnos(t, 3, "reset", "--yes"), "lemnos reset --yes --allow wipe")
		contains(t, p.lemnos(t, 1, "reset"), "pass --yes --allow wipe")
		p.input = "yes\n"
		contains(t, p.lemnos(t, 1, "reset"), "type its name")
	})
	p.input = "test\n"
	p.lemnos(t, 0, "reset")
	for i := range 4 {
		contains(t, p.talosctl(t, p.host(i), "get", "machinestatus", "--insecure"), "maintenance")
	}
	p.expectFairPlay(t)
	if steps := p.plan(t, 2).Steps; !strings.HasPrefix(steps[1].ID, "bootstrap/") {
		t.Errorf("the next plan is %+v", steps)
	}
}
