package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/backup"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
	"lemnos.dev/lemnos/internal/store/storetest"
	"lemnos.dev/lemnos/internal/testtool"
)

const defaultStore = "s3://" + storetest.Bucket + "/fleet"

func TestRequestsOfRecovery(t *testing.T) {
	t.Parallel()
	s3 := storetest.StartSeaweed(t)
	a := &asked{project: newProject(t, sandboxtest.Options{Hosts: 2, Management: true}, 1, 1), git: map[string]string{}}
	a.environment = s3.Env()
	a.m = install(t, a.sandbox.Kubeconfig, "--set", "backup.secretName=store")
	a.m.kubectl(t, 0, "-n", system, "create", "secret", "generic", "store", "--from-file", "ca.crt="+s3.CAFile,
		"--from-literal", "store="+defaultStore, "--from-literal", "endpoint="+s3.TLSEndpoint, "--from-literal", "ageRecipients="+a.newKey(t, "key"),
		"--from-literal", "AWS_ACCESS_KEY_ID="+storetest.AccessKeyID, "--from-literal", "AWS_SECRET_ACCESS_KEY="+storetest.SecretAccessKey)
	a.m.kubectl(t, 0, "-n", team, "create", "secret", "generic", "backup-key", "--from-file", v1alpha1.AgeKey+"="+a.dir+"/key")
	a.m.submit(t, a.project)
	a.m.await(t, "test", v1alpha1.ReasonHealthy)

	inStages(t, []namedStage{
		{"a restore takes over, and the data is back", a.restores},
		{"a node gets its config back, and keeps it", a.restoresConfigs},
		{"schedules back up during a freeze, and keep so many", a.keepsSchedules},
		{"the old certificate is refused, and Git's old secrets lock nobody out", a.rotates},
		{"only an approver has a cluster destroyed", a.resets},
	})
}

func (a *asked) restores(t *testing.T) {
	a.storeSecret(t, "before")
	set := a.succeeds(t, a.put(t, example(t, "requests/etcd-backup"))).Backup
	if set.Store != defaultStore+"/"+team+"/test" || !set.Durable {
		t.Errorf("the set: %+v", set)
	}
	contains(t, a.lemnos(t, 0, "backup", "verify", set.ID, "--store", set.Store, "--age-key-file", "key"), "is good")
	a.storeSecret(t, "after")
	a.failsWith(t, a.put(t, manifest("EtcdMaintenance", "bare", "operation: backup, encryption: none")), v1alpha1.ReasonRefused, "of the request's own")
	a.failsWith(t, a.put(t, manifest("EtcdMaintenance", "greedy", "operation: backup, retention: {count: 1}")), v1alpha1.ReasonRefused, "other people's backups")

	a.m.patch(t, "test", `{"rollout": {"gates": [{"name": "never", "nodeCondition": {"type": "Never"}}]}}`)
	stuck := a.put(t, manifest("NodeOperation", "stuck", "operation: reboot, nodes: [test-cp-0]"))
	a.awaitThat(t, stuck, "to wait at the gate", func(o outcome) bool { return strings.Contains(o.Message, "never") })
	a.failsWith(t, a.put(t, manifest("EtcdMaintenance", "careless", "operation: restore, ageKeyRef: {name: backup-key}")), string(plan.ReasonQuorumStands), `"rewind" in spec.allow`)

	name, shown := a.approve(t, example(t, "requests/etcd-restore"))
	contains(t, shown, set.ID, set.Store, "rewind", "clear-etcd", "test-cp-0")
	a.failsWith(t, stuck, v1alpha1.ReasonCancelled, "has taken over")
	// Half a restore would leave no cluster.
	a.awaitThat(t, name, "to begin", func(o outcome) bool { return o.StartedAt != nil })
	a.annotate(t, name, v1alpha1.CancelAnnotation+"=too late")
	a.succeeds(t, name)
	a.expectSecrets(t, "before")
	a.m.patch(t, "test", `{"rollout": null}`)
	a.m.await(t, "test", v1alpha1.ReasonHealthy)
	// The journal in the snapshot is from before these.
	if journal := a.kubectl(t, "-n", "kube-system", "get", "cm", "lemnos-journal", "-o", "yaml"); strings.Count(journal, `"ended":true`) != 6 {
		t.Errorf("the journal has lost requests:\n%s", journal)
	}
}

func (a *asked) restoresConfigs(t *testing.T) {
	patch := a.put(t, example(t, "requests/patch"))
	a.succeeds(t, patch)
	a.succeeds(t, a.put(t, example(t, "requests/config-backup")))
	a.drop(t, patch)
	a.settles(t)
	a.expectIn(t, "1048576", false, false)

	a.succeeds(t, a.put(t, example(t, "requests/config-restore")))
	a.withoutWrites(t, func() {
		a.m.signal(t, v1alpha1.DriftReported)
		contains(t, messageOf(a.m.await(t, "test", string(plan.ReasonDrift))), "restored from a backup")
	})
	a.expectIn(t, "1048576", false, true)
	// The spec takes the change in.
	a.withoutWrites(t, func() { a.settles(t, a.put(t, example(t, "requests/patch"))) })
	a.m.signal(t, "")
}

func (a *asked) keepsSchedules(t *testing.T) {
	dir, freeze := a.makeVolume(t), a.put(t, manifest("ClusterMaintenance", "freeze", "blockOutsideWindows: true"))
	for _, name := range []string{"etcd-backup-schedule", "config-backup-schedule"} {
		a.m.applyIn(t, 0, example(t, "requests/"+name), "--dry-run=server")
	}
	const spec = "interval: 5s, volume: {claimName: backups}, encryption: none, retention: {count: 1}, keepRequests: 1"
	etcd, configs := a.put(t, manifest("TalosEtcdBackupSchedule", "etcd", spec)), a.put(t, manifest("TalosMachineConfigBackupSchedule", "configs", spec))

	seen := map[string]bool{}
	a.m.until(t, "two backups of each", func(ctx context.Context) bool {
		var (
			one v1alpha1.TalosEtcdBackupSchedule
			two v1alpha1.TalosMachineConfigBackupSchedule
		)
		check(t, a.m.Get(ctx, key("etcd"), &one))
		check(t, a.m.Get(ctx, key("configs"), &two))
		for _, set := range []*v1alpha1.BackupStatus{one.Status.LastBackup, two.Status.LastBackup} {
			if set != nil && !set.Durable {
				seen[set.ID] = true
			}
		}
		ids := fmt.Sprint(seen)
		return strings.Count(ids, "-configs") >= 2 && len(seen)-strings.Count(ids, "-configs") >= 2
	})
	for _, name := range []string{etcd, configs} {
		a.m.kubectl(t, 0, "-n", team, "patch", name, "--type", "merge", "-p", `{"spec": {"suspend": true}}`)
		a.m.kubectl(t, 0, "-n", team, "wait", name, "--timeout", "1m", "--for", `jsonpath={.status.conditions[?(@.type=="Ready")].reason}=`+v1alpha1.ReasonSuspended)
	}
	// A new request has no phase yet, and must count.
	eventually(t, "one request of each to be left", func() bool {
		return a.m.kubectl(t, 0, "-n", team, "get", "em,mcb", "-l", v1alpha1.ScheduleLabel, "-o", "jsonpath={range .items[*]}{.status.phase},{end}") == "Succeeded,Succeeded,"
	})
	var listed struct{ Backups []backup.Entry }
	check(t, json.Unmarshal([]byte(a.start(t, binary, "backup", "list", "--store", dir, "-o", "json").wait(t, 0)), &listed))
	if len(listed.Backups) != 2 || listed.Backups[0].Kind == listed.Backups[1].Kind {
		t.Fatalf("the volume has %+v", listed.Backups)
	}
	a.drop(t, freeze)

	for _, set := range listed.Backups {
		if set.Kind == backup.Configs {
			a.withoutWrites(t, func() {
				a.succeeds(t, a.put(t, manifest("TalosMachineConfigRestore", "from-volume", "volume: {claimName: backups}, backupID: "+set.ID)))
			})
		}
	}
}

func (a *asked) rotates(t *testing.T) {
	works := func(file string, code int) string {
		r := a.start(t, testtool.Path(t, "talosctl"), "--talosconfig", file, "-e", a.host(0), "-n", a.host(1), "get", "hostname")
		r.wait(t, code)
		return r.progress()
	}
	a.write(t, "first", a.m.secret(t, "test-talosconfig", "talosconfig"))
	a.withoutWrites(t, func() { a.succeeds(t, a.put(t, manifest("PKIRotation", "clients", "rotate: client-certificates"))) })
	if a.write(t, "second", a.m.secret(t, "test-talosconfig", "talosconfig")); a.read(t, "first") == a.read(t, "second") {
		t.Error("the talosconfig is the same")
	}
	works("second", 0)

	a.sandbox.Fault(t, a.host(1), "hang", "ApplyConfiguration") // The rotation lasts until its executor is killed.
	name, _ := a.approve(t, example(t, "requests/rotate"))
	pod := a.m.executor(t, a.awaitThat(t, name, "to be half way", func(o outcome) bool { return len(o.CurrentNodes) > 0 }).Run)
	a.sandbox.KillPod(t, pod.Namespace, pod.Name)
	a.succeeds(t, name)
	a.write(t, "third", a.m.secret(t, "test-talosconfig", "talosconfig"))
	contains(t, works("second", 1), "unknown authority")
	works("third", 0)

	a.withoutWrites(t, func() {
		a.m.submit(t, a.project)
		a.annotate(t, "tc/test", "poke=1")
		if tc := a.m.await(t, "test", v1alpha1.ReasonHealthy); reasonOf(tc, v1alpha1.ConditionSecretsInSync) != v1alpha1.ReasonStaleCopy || tc.Status.CAFingerprint == tc.Spec.CAFingerprint {
			t.Errorf("status: %+v", tc.Status)
		}
	})
	a.write(t, "fourth", a.m.secret(t, "test-talosconfig", "talosconfig"))
	if works("fourth", 0); a.m.secret(t, v1alpha1.SecretsName("test"), v1alpha1.RotationKey) != "" {
		t.Error("the old keys are still kept")
	}
	a.write(t, "secrets.yaml", a.m.secret(t, v1alpha1.SecretsName("test"), v1alpha1.SecretsKey))
	a.edit(t, func(spec *v1alpha1.TalosClusterSpec) { spec.CAFingerprint = "" })
}

func (a *asked) resets(t *testing.T) {
	for _, role := range []string{"backup", "requester", "approver"} {
		a.m.kubectl(t, 0, "-n", team, "create", "rolebinding", role, "--clusterrole", "lemnos-"+role, "--user", role)
	}
	text, approval := example(t, "requests/reset"), v1alpha1.ApprovedAnnotation+"=true"
	const name = "ClusterReset/the-end"
	a.withoutWrites(t, func() {
		contains(t, a.m.applyIn(t, 1, text, "--as", "backup"), "Forbidden")
		contains(t, a.m.applyIn(t, 1, strings.Replace(text, "metadata:", "metadata:\n  annotations: {lemnos.dev/approved: 'true'}", 1)), "created with")
		a.m.applyIn(t, 0, text, "--as", "requester")
		run := a.await(t, name, v1alpha1.ReasonAwaitingApproval).Run
		contains(t, a.m.kubectl(t, 1, "--as", "requester", "-n", team, "annotate", name, approval), "approve")
		// The right to approve runs is not that to approve a reset.
		a.annotate(t, "run/"+run, approval)
		a.succeeds(t, a.put(t, manifest("PKIRotation", "meanwhile", "rotate: client-certificates")))
		a.await(t, name, v1alpha1.ReasonAwaitingApproval)
	})
	a.expectCalls(t, "Reset", []int{1, 0}, func() {
		a.m.kubectl(t, 0, "--as", "approver", "-n", team, "annotate", name, approval, v1alpha1.ApprovedByAnnotation+"=approver")
		a.succeeds(t, name)
	})
	a.withoutWrites(t, func() {
		a.awaitMaintenance(t, 0, 1)
		if !a.m.await(t, "test", v1alpha1.ReasonSuspended).Spec.Suspend {
			t.Error("the cluster is not suspended")
		}
		// Nor does a suspend: false in Git form it anew.
		a.m.patch(t, "test", `{"suspend": false}`)
		contains(t, messageOf(a.m.await(t, "test", v1alpha1.ReasonSuspended)), name)
	})
	contains(t, a.m.lemnos(t, "log", "test"), "reset", "Approved by: approver")
}
