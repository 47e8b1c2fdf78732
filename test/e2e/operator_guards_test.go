package e2e

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
)

// guarded is a small cluster that is asked for all that it must refuse.
type guarded struct {
	*project

	m *management
}

func TestTheOperatorsGuards(t *testing.T) {
	t.Parallel()
	g := &guarded{project: newProject(t, sandboxtest.Options{Hosts: 2, Light: true, Management: true}, 1, 1)}
	g.write(t, "values.yaml", "{runCredentialTTL: 12s, image: {pullSecrets: [registry]}}")
	g.m = install(t, g.sandbox.Kubeconfig, "--values", g.dir+"/values.yaml")
	g.m.kubectl(t, 0, "-n", system, "create", "secret", "docker-registry", "registry", "--docker-username", "a", "--docker-password", "b")
	for _, stage := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"a bad spec is refused when it is applied", g.refusesBadSpecs},
		{"nothing begins before all is there", g.waitsToBegin},
		{"a name serves one namespace", g.keepsItsNamespace},
		{"a change in Git replaces no secrets", g.keepsItsSecrets},
		{"a secret patch is applied and never shown", g.hidesPatches},
		{"drift is reported and left", g.reportsDrift},
		{"drift is corrected, but not for ever", g.correctsDrift},
		{"a run that needs more of its executor waits", g.waitsForAnExecutor},
		{"a snapshot and a defragmentation get lesser roles", g.givesLesserRoles},
		{"a named node is wiped only when that is approved", g.asksBeforeWiping},
		{"a cluster that has lost its data is not formed anew", g.formsNoEmptyCluster},
	} {
		if !t.Run(stage.name, stage.run) {
			return
		}
	}
	g.expectFairPlay(t)
	t.Run("a cluster that never formed can be deleted and applied again, and waits for its CNI", g.startsAgain)
}

func (g *guarded) object(t *testing.T, namespace string) *v1alpha1.TalosCluster {
	t.Helper()
	tc := &v1alpha1.TalosCluster{}
	check(t, yaml.Unmarshal([]byte(g.read(t, "cluster.yaml")), tc))
	tc.Namespace, tc.Spec.Secrets = namespace, &v1alpha1.SecretsSource{SecretRef: &v1alpha1.KeyRef{Name: "test-secrets"}}
	return tc
}

func (g *guarded) refusesBadSpecs(t *testing.T) {
	type spec = v1alpha1.TalosClusterSpec
	check(t, g.m.Create(t.Context(), g.object(t, team), client.DryRunAll))
	examples, err := filepath.Abs("../../examples/operator")
	check(t, err)
	g.m.kubectl(t, 0, "apply", "--dry-run=server", "-f", examples)
	for want, spoil := range map[string]func(*spec){
		"talosVersion is required":                    func(s *spec) { s.TalosVersion = "" },
		"talosVersion must be a full version":         func(s *spec) { s.TalosVersion = "1.12" },
		"spec.kubernetesVersion":                      func(s *spec) { s.KubernetesVersion = "latest" },
		"spec.configContract":                         func(s *spec) { s.ConfigContract = "new" },
		"spec.clusterEndpoint":                        func(s *spec) { s.ClusterEndpoint = "http://192.0.2.1" },
		"spec.podSubnets":                             func(s *spec) { s.PodSubnets = []string{"10.0.0.0"} },
		"spec.serviceSubnets":                         func(s *spec) { s.ServiceSubnets = []string{"ten"} },
		"set secrets.secretRef":                       func(s *spec) { s.Secrets = nil },
		"set secretRef or generate, not both":         func(s *spec) { s.Secrets.Generate = true },
		"mode import takes":                           func(s *spec) { s.Mode, s.Secrets = v1alpha1.ModeImport, &v1alpha1.SecretsSource{Generate: true} },
		"spec.secrets.file":                           func(s *spec) { s.Secrets.File = "secrets.yaml" },
		"spec.patches[0].file":                        func(s *spec) { s.Patches = []v1alpha1.Patch{{File: "patch.yaml"}} },
		"spec.workers[0].nodes[0].patches[0].file":    func(s *spec) { s.Workers[0].Nodes[0].Patches = []v1alpha1.Patch{{File: "patch.yaml"}} },
		"set file, inline, secretRef or configMapRef": func(s *spec) { s.Patches = []v1alpha1.Patch{{Late: true}} },
		"spec.valuesFrom[0].file":                     func(s *spec) { s.ValuesFrom = []v1alpha1.ValuesSource{{File: "values.yaml"}} },
		"the operator writes to no directory":         func(s *spec) { s.Backup = &v1alpha1.Backup{Store: "backups"} },
		"spec.backup.s3.caFile":                       func(s *spec) { s.Backup = &v1alpha1.Backup{S3: &v1alpha1.S3{CAFile: "ca.crt"}} },
		"spec.workers[0].nodes[0].address":            func(s *spec) { s.Workers[0].Nodes[0].Address = "worker" },
		"spec.workers[0].name":                        func(s *spec) { s.Workers[0].Name = "controlplane" },
		"set nodes or replicas":                       func(s *spec) { s.ControlPlane.Replicas = new(int32(3)) },
		"replicas and machineTemplate go together":    func(s *spec) { s.Workers[0] = v1alpha1.Pool{Name: "a", Replicas: new(int32(1))} },
		"vip must be an IP address":                   func(s *spec) { s.ControlPlane.VIP = "vip" },
		"vip must not be the address of a node":       func(s *spec) { s.ControlPlane.VIP = g.host(0) },
		"spec.allow[0]":                               func(s *spec) { s.Allow = []string{"everything"} },
		"two of the nodes have the same address": func(s *spec) {
			s.ControlPlane.Nodes = append(s.ControlPlane.Nodes, v1alpha1.Node{Name: "again", Address: g.host(0)})
		},
	} {
		tc := g.object(t, team)
		spoil(&tc.Spec)
		contains(t, fmt.Sprint(g.m.Create(t.Context(), tc, client.DryRunAll)), want)
	}
	dotted := g.object(t, team)
	dotted.Name = "a.b"
	contains(t, fmt.Sprint(g.m.Create(t.Context(), dotted, client.DryRunAll)), "metadata.name")
}

func (g *guarded) waitsToBegin(t *testing.T) {
	g.withoutWrites(t, func() {
		// The Secret is there, but in another namespace.
		g.m.kubectl(t, 0, "-n", "default", "create", "secret", "generic", "test-secrets", "--from-file", g.dir+"/secrets.yaml")
		tc := g.object(t, team)
		tc.Spec.Mode, tc.Spec.Patches = v1alpha1.ModeImport, []v1alpha1.Patch{{Inline: "machine: {sysctl: {}}"}}
		check(t, g.m.Create(t.Context(), tc))
		tc = g.m.await(t, "test", v1alpha1.ReasonInvalidSpec)
		if contains(t, messageOf(tc), "spec.patches[0]", "sysctl"); holds(tc, v1alpha1.ConditionTopologyValid) || tc.Status.Phase != v1alpha1.ClusterFailed {
			t.Errorf("status: %+v", tc.Status)
		}
		g.m.patch(t, "test", `{"patches": null}`)
		if tc = g.m.await(t, "test", v1alpha1.ReasonReferenceMissing); tc.Status.Phase != v1alpha1.ClusterPending {
			t.Errorf("status: %+v", tc.Status)
		}
		g.m.patch(t, "test", `{"secrets": {"secretRef": {"name": "../../default/secrets/test-secrets"}}}`)
		g.m.await(t, "test", v1alpha1.ReasonInvalidSpec)

		g.reseed(t, "test-secrets", g.project)
		g.m.patch(t, "test", `{"secrets": {"secretRef": {"name": "test-secrets"}}}`)
		g.m.await(t, "test", v1alpha1.ReasonNothingToImport)
		g.m.apply(t, fmt.Sprintf("{apiVersion: lemnos.dev/v1alpha1, kind: Host, metadata: {name: reserved}, spec: {address: %s, namespaces: [default]}}", g.host(1)))
		g.m.kubectl(t, 0, "wait", "host/reserved", "--for", "condition=Ready")
		g.m.patch(t, "test", `{"mode": "bootstrap"}`)
		contains(t, messageOf(g.m.await(t, "test", v1alpha1.ReasonNameTaken)), "spec.workers[0].nodes[0]", "reserved")
		g.m.patch(t, "test", `{"suspend": true}`)
		g.m.kubectl(t, 0, "delete", "host", "reserved")
		g.m.await(t, "test", v1alpha1.ReasonSuspended)

		// A run whose image does not exist is overtaken by the edit that puts it right.
		g.m.patch(t, "test", `{"suspend": false, "executor": {"image": "registry.lemnos.dev/missing"}}`)
		g.m.await(t, "test", v1alpha1.ReasonRunning)
	})
	// No run can finish before it is stopped.
	g.sandbox.Fault(t, g.host(1), "unready-on", "v1.12.6")
	g.m.patch(t, "test", `{"executor": {"image": "registry.lemnos.dev/own"}}`)
	run := g.m.await(t, "test", v1alpha1.ReasonRunning).Status.Run
	// A suspension stops it half way, and the run after it goes on from there.
	g.m.awaitStep(t, run, 1)
	pod := g.m.executor(t, run)
	g.m.kubectl(t, 0, "-n", pod.Namespace, "get", "secret", pod.Spec.ImagePullSecrets[0].Name)
	g.m.patch(t, "test", `{"suspend": true}`)
	g.m.awaitRun(t, run, "to stop", func(run *v1alpha1.RunnerConfig) bool { return run.Status.Phase == v1alpha1.RunCancelled })
	g.withoutWrites(t, func() { g.m.await(t, "test", v1alpha1.ReasonSuspended) })
	// So does an edit that cannot be read.
	g.m.patch(t, "test", `{"suspend": false}`)
	run = g.m.await(t, "test", v1alpha1.ReasonRunning).Status.Run
	g.m.awaitStep(t, run, 1)
	g.m.patch(t, "test", `{"dnsDomain": "not a domain"}`)
	g.m.awaitRun(t, run, "to stop", func(run *v1alpha1.RunnerConfig) bool { return run.Status.Phase == v1alpha1.RunCancelled })
	g.sandbox.Fault(t, g.host(1), "heal")
	g.m.patch(t, "test", `{"dnsDomain": null}`)
	g.m.await(t, "test", v1alpha1.ReasonHealthy)
	var ends []string
	for _, run := range g.m.runs(t, "test") {
		ends = append(ends, fmt.Sprint(run.Status.Phase, " ", cmp.Or(run.Status.Executor, &v1alpha1.ExecutorStatus{}).Image))
	}
	if slices.Sort(ends); !slices.Equal(slices.Compact(ends), []string{"Cancelled ", "Cancelled registry.lemnos.dev/own", "Succeeded registry.lemnos.dev/own"}) {
		t.Errorf("the runs: %q", ends)
	}
}

func (g *guarded) keepsItsNamespace(t *testing.T) {
	namesake := g.object(t, "default")
	check(t, g.m.Create(t.Context(), namesake))
	g.m.until(t, "the namesake to be refused", func(ctx context.Context) bool {
		return g.m.Get(ctx, client.ObjectKeyFromObject(namesake), namesake) == nil && reasonOf(namesake, v1alpha1.ConditionStalled) == v1alpha1.ReasonNameTaken
	})
	g.m.kubectl(t, 0, "-n", "default", "delete", "tc", "test")
	contains(t, g.lemnos(t, 3, "apply", "--yes"), team+"/test")

	// Under another name it gets no secrets for machines that have some, and with theirs no say.
	g.withoutWrites(t, func() {
		other := g.object(t, team)
		other.Name, other.Spec.ClusterName, other.Spec.CAFingerprint, other.Spec.Secrets = "other", "test", "", &v1alpha1.SecretsSource{Generate: true}
		other.Spec.Labels = map[string]string{"mine": "now"}
		check(t, g.m.Create(t.Context(), other))
		g.m.await(t, "other", v1alpha1.ReasonSecretsRefused)
		g.m.patch(t, "other", `{"secrets": {"generate": null, "secretRef": {"name": "test-secrets"}}}`)
		g.m.await(t, "other", string(plan.ReasonManagedElsewhere))
		g.m.kubectl(t, 0, "-n", team, "delete", "tc", "other")
	})
	g.lemnos(t, 3, "apply", "--yes")
}

// reseed puts a project's secrets in the Secret that the cluster refers to.
func (g *guarded) reseed(t *testing.T, name string, from *project) {
	t.Helper()
	g.m.apply(t, g.m.kubectl(t, 0, "-n", team, "create", "secret", "generic", name, "--from-file", from.dir+"/secrets.yaml", "--dry-run=client", "-o", "yaml"))
}

func (g *guarded) keepsItsSecrets(t *testing.T) {
	inUse := g.m.secret(t, v1alpha1.SecretsName("test"), v1alpha1.SecretsKey)
	for from, want := range map[*project]string{projectOn(t, g.sandbox, 1, 0): v1alpha1.ReasonStaleCopy, g.project: v1alpha1.ReasonSucceeded} {
		g.reseed(t, "test-secrets", from)
		g.m.kubectl(t, 0, "-n", team, "annotate", "--overwrite", "tc", "test", "poke="+want)
		g.m.until(t, want, func(context.Context) bool {
			return reasonOf(g.m.await(t, "test", v1alpha1.ReasonHealthy), v1alpha1.ConditionSecretsInSync) == want
		})
		if g.m.secret(t, v1alpha1.SecretsName("test"), v1alpha1.SecretsKey) != inUse {
			t.Fatal("the secrets in use have changed")
		}
	}
}

func (g *guarded) startsAgain(t *testing.T) {
	g.reseed(t, "bare", projectOn(t, g.sandbox, 1, 0))
	create := func(address string) {
		tc := g.object(t, team)
		tc.Name, tc.Spec.CAFingerprint, tc.Spec.Secrets.SecretRef.Name, tc.Spec.CNI = "bare", "", "bare", v1alpha1.CNINone
		tc.Spec.ClusterEndpoint, tc.Spec.Workers, tc.Spec.ControlPlane = address, nil, v1alpha1.ControlPlane{Nodes: []v1alpha1.Node{{Name: "only", Address: address}}}
		check(t, g.m.Create(t.Context(), tc))
	}
	create(g.sandbox.Spare(t))
	g.m.until(t, "a look", func(ctx context.Context) bool {
		var tc v1alpha1.TalosCluster
		return g.m.Get(ctx, key("bare"), &tc) == nil && len(tc.Status.Blockers) > 0
	})
	g.m.kubectl(t, 0, "-n", team, "delete", "tc", "bare")

	create(g.host(1))
	if tc := g.m.await(t, "bare", v1alpha1.ReasonCNIPending); !holds(tc, v1alpha1.ConditionCNIPending) || holds(tc, v1alpha1.ConditionStalled) || tc.Status.Phase != v1alpha1.ClusterRunning {
		t.Errorf("status: %+v", tc.Status)
	}
}

const hidden = "a-value-that-no-object-may-show"

func (g *guarded) hidesPatches(t *testing.T) {
	g.m.kubectl(t, 0, "-n", team, "create", "secret", "generic", "private", "--from-literal", "patch.yaml=machine: {nodeAnnotations: {first: "+hidden+"}}", "--from-literal", "second="+hidden+"-2")
	g.m.kubectl(t, 0, "-n", team, "create", "configmap", "public", "--from-literal", `labels=machine: {nodeAnnotations: {second: "{{ .Values.second }}"}}`)
	g.m.patch(t, "test", `{"valuesFrom": [{"secretRef": {"name": "private"}, "key": "second"}],
		"patches": [{"secretRef": {"name": "private"}}, {"configMapRef": {"name": "public", "key": "labels"}, "template": true}]}`)
	g.m.await(t, "test", v1alpha1.ReasonHealthy)
	contains(t, g.talosctl(t, g.host(1), "get", "mc", "-o", "yaml"), "first: "+hidden, "second: "+hidden+"-2")
	shown := g.m.kubectl(t, 0, "-n", team, "get", "lemnos,events", "-o", "yaml")
	if contains(t, shown, "+ machine.nodeAnnotations.first"); strings.Contains(shown, hidden) {
		t.Error("a secret value is shown")
	}
}

func (g *guarded) asksBeforeWiping(t *testing.T) {
	var run string
	g.withoutWrites(t, func() {
		g.m.patch(t, "test", `{"workers": null, "allow": ["wipe"]}`)
		first := g.m.await(t, "test", v1alpha1.ReasonAwaitingApproval).Status.Run
		// Another edit makes another plan, which is asked for anew.
		g.m.patch(t, "test", `{"allow": null}`)
		if run = g.m.await(t, "test", v1alpha1.ReasonAwaitingApproval).Status.Run; run == first {
			t.Errorf("%s has outlived its spec", run)
		}
		g.m.kubectl(t, 0, "-n", team, "annotate", "run", first, v1alpha1.ApprovedAnnotation+"=true")
		contains(t, g.m.kubectl(t, 0, "-n", team, "get", "run", run, "-o", "yaml"), "data-loss", g.sandbox.Hosts[1].UUID)
	})
	user := g.m.kubectl(t, 0, "auth", "whoami", "-o", "jsonpath={.status.userInfo.username}")
	g.m.kubectl(t, 0, "-n", team, "annotate", "run", run, v1alpha1.ApprovedAnnotation+"=true", v1alpha1.ApprovedByAnnotation+"="+user)
	if tc := g.m.await(t, "test", v1alpha1.ReasonHealthy); tc.Status.MachineCount != 1 || !slices.Equal(g.callsOf(t, "Reset"), []string{g.host(1)}) {
		t.Errorf("Reset went to %v, and the status is %+v", g.callsOf(t, "Reset"), tc.Status)
	}
	g.m.until(t, "the log to name the approver", func(context.Context) bool { return strings.Contains(g.m.lemnos(t, "log", "test"), user) })
	if left := g.m.kubectl(t, 0, "-n", team, "get", "tm,np", "-o", "name"); left != "talosmachine.lemnos.dev/test-cp-0\n" {
		t.Errorf("left: %s", left)
	}
}

func (g *guarded) formsNoEmptyCluster(t *testing.T) {
	g.withoutWrites(t, func() {
		g.sandbox.Fault(t, g.host(0), "lose-disk")
		if tc := g.m.await(t, "test", string(plan.ReasonClusterExisted)); tc.Status.Phase != v1alpha1.ClusterFailed || tc.Status.ControlPlaneReady {
			t.Errorf("status: %+v", tc.Status)
		}
		g.m.patch(t, "test", `{"allow": ["new-cluster"]}`)
		contains(t, messageOf(g.m.await(t, "test", v1alpha1.ReasonAwaitingApproval)), "forms an empty cluster")

		// The consent is for one run, and turning that down does not give it back.
		g.m.kubectl(t, 0, "-n", team, "delete", "run", g.m.await(t, "test", v1alpha1.ReasonAwaitingApproval).Status.Run)
		contains(t, messageOf(g.m.await(t, "test", string(plan.ReasonClusterExisted))), "has had its run")
		g.m.patch(t, "test", `{"allow": null}`)
		g.m.await(t, "test", string(plan.ReasonClusterExisted))
		g.m.patch(t, "test", `{"allow": ["new-cluster"]}`)
		g.m.await(t, "test", v1alpha1.ReasonAwaitingApproval)
	})
}
