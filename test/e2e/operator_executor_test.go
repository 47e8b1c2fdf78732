package e2e

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/executor"
	"lemnos.dev/lemnos/internal/store/storetest"
)

// request writes a run as only the manager may.
func (g *guarded) request(t *testing.T, name string, spec v1alpha1.RunnerConfigSpec) {
	t.Helper()
	spec.Cluster = "test"
	run := &v1alpha1.RunnerConfig{ObjectMeta: metav1.ObjectMeta{Namespace: team, Name: name, Labels: map[string]string{v1alpha1.ClusterLabel: "test"}}, Spec: spec}
	if err := g.m.Create(t.Context(), run.DeepCopy()); err == nil {
		t.Fatal("an administrator has written a run")
	}
	check(t, g.m.as(t, "system:serviceaccount:lemnos-system:lemnos-manager").Create(t.Context(), run))
}

func (g *guarded) waitsForAnExecutor(t *testing.T) {
	g.withoutWrites(t, func() {
		g.request(t, "future", v1alpha1.RunnerConfigSpec{Operation: v1alpha1.OperationApply, Needs: v1alpha1.Capabilities{Actions: []string{"teleport"}, TalosMinors: []string{"v1.99"}}})
		run := g.m.awaitRun(t, "future", "to wait", func(run *v1alpha1.RunnerConfig) bool {
			return len(run.Status.Conditions) > 0 && run.Status.Conditions[0].Reason == v1alpha1.ReasonExecutorTooOld
		})
		contains(t, run.Status.Conditions[0].Message, "teleport", "Talos v1.99", "registry.lemnos.dev/own")
		if run.Status.Phase != v1alpha1.RunPending || !slices.Contains(run.Status.Executor.TalosMinors, "v1.12") {
			t.Errorf("status: %+v", run.Status)
		}
		g.m.awaitNoRunObjects(t)
		g.m.kubectl(t, 0, "-n", team, "delete", "run", "future")
	})
}

// role returns the Talos certificate that a run's Job has now, and expects it to have no other secret of the cluster.
func (g *guarded) role(t *testing.T, run string) *x509.Certificate {
	t.Helper()
	var given corev1.Secret
	g.m.until(t, "the run's Secret", func(ctx context.Context) bool {
		return g.m.Get(ctx, client.ObjectKey{Namespace: v1alpha1.TenantNamespace("test"), Name: run}, &given) == nil
	})
	packed, err := gzip.NewReader(bytes.NewReader(given.Data[executor.WorkFile]))
	check(t, err)
	work, err := io.ReadAll(packed)
	if check(t, err); bytes.Contains(work, []byte(`"secrets":"`)) || bytes.Contains(work, []byte(hidden)) {
		t.Error("the Job has the cluster's secrets")
	}
	var credentials struct{ Talos struct{ Cert []byte } }
	check(t, json.Unmarshal(given.Data[executor.CredentialsFile], &credentials))
	block, _ := pem.Decode(credentials.Talos.Cert)
	certificate, err := x509.ParseCertificate(block.Bytes)
	check(t, err)
	return certificate
}

func (g *guarded) givesLesserRoles(t *testing.T) {
	succeeded := func(run *v1alpha1.RunnerConfig) bool { return run.Status.Phase == v1alpha1.RunSucceeded }
	s3 := storetest.StartSeaweed(t)
	g.m.kubectl(t, 0, "-n", team, "create", "secret", "generic", "store", "--from-file", "ca.crt="+s3.CAFile,
		"--from-literal", "AWS_ACCESS_KEY_ID="+storetest.AccessKeyID, "--from-literal", "AWS_SECRET_ACCESS_KEY="+storetest.SecretAccessKey)
	g.m.patch(t, "test", fmt.Sprintf(`{"backup": {"store": %q, "ageRecipients": [%q], "s3": {"endpoint": %q, "secretRef": {"name": "store"}}}}`, backupStore, g.ageKey(t), s3.TLSEndpoint))
	g.m.await(t, "test", v1alpha1.ReasonHealthy)

	// The first call hangs for longer than a certificate lives.
	g.sandbox.Fault(t, g.host(0), "hang", "EtcdSnapshot")
	a := &asked{project: g.project, m: g.m, git: map[string]string{}}
	runOf := func(operation string) string {
		return a.awaitThat(t, a.put(t, manifest("EtcdMaintenance", operation, "operation: "+operation)), "to be planned", func(o outcome) bool { return o.Run != "" }).Run
	}
	snapshot := runOf("backup")
	first := g.role(t, snapshot)
	account := "--as=system:serviceaccount:lemnos-tenant-test:" + snapshot
	g.m.executor(t, snapshot)
	g.m.kubectl(t, 0, account, "-n", "lemnos-tenant-test", "auth", "can-i", "get", "configmap/journal")
	g.m.kubectl(t, 1, account, "-n", "lemnos-tenant-test", "auth", "can-i", "update", "configmap/journal")
	g.m.kubectl(t, 1, account, "-n", team, "auth", "can-i", "get", "secret/test-lemnos-secrets")

	// A snapshot holds up nothing.
	release := g.m.holdJobs(t)
	defragment := runOf("defrag")
	second := g.role(t, defragment)
	release()
	if roles := slices.Concat(first.Subject.Organization, second.Subject.Organization); !slices.Equal(roles, []string{"os:etcd:backup", "os:operator"}) {
		t.Errorf("the roles are %v", roles)
	}
	g.m.awaitRun(t, defragment, "to succeed", succeeded)
	if done := g.m.awaitRun(t, snapshot, "to succeed", succeeded); done.Status.FinishedAt.Time.Before(first.NotAfter) || len(g.callsOf(t, "EtcdDefragment")) != 1 {
		t.Errorf("it ended at %s on a certificate that lasted until %s", done.Status.FinishedAt, first.NotAfter)
	}
	g.environment = append(g.environment, s3.Env()...)
	contains(t, g.lemnos(t, 0, "backup", "verify", "--store", backupStore), "is good")
	g.m.awaitNoRunObjects(t)
}
