package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	accessv1 "lemnos.dev/lemnos/api/access/v1alpha1"
	infrav1 "lemnos.dev/lemnos/api/infrastructure/v1alpha1"
	packsv1 "lemnos.dev/lemnos/api/packs/v1alpha1"
	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/testtool"
)

const (
	system = "lemnos-system"
	// team is the namespace of the tests' clusters.
	team = "lemnos-e2e"
)

// management is a cluster with the operator on it, as its administrator sees it.
type management struct {
	client.Client

	kubeconfig string
	config     *rest.Config
	// patience bounds each wait.
	patience time.Duration
}

func connect(t testing.TB, kubeconfig string) *management {
	t.Helper()
	log.SetLogger(logr.Discard())
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	check(t, err)
	config.QPS, config.Timeout = -1, 10*time.Second
	m := &management{kubeconfig: kubeconfig, config: config, patience: patience / 2}
	m.Client = m.as(t, "")
	t.Cleanup(func() {
		if t.Failed() {
			m.dump(t)
		}
	})
	return m
}

// install applies the compiled bundles, and returns once the manager runs.
func install(t testing.TB, kubeconfig string, flags ...string) *management {
	t.Helper()
	m, here := connect(t, kubeconfig), &project{dir: t.TempDir()}
	m.apply(t, here.start(t, binary, "compile", "launch").wait(t, 0))
	m.apply(t, here.start(t, binary, append([]string{"compile", "enable"}, flags...)...).wait(t, 0))
	m.apply(t, "{apiVersion: v1, kind: Namespace, metadata: {name: "+team+"}}")
	m.kubectl(t, 0, "-n", system, "rollout", "status", "deployment/lemnos-manager", "--timeout", "3m")
	return m
}

// as returns a client that acts as a user, or as the administrator.
func (m *management) as(t testing.TB, user string) client.Client {
	t.Helper()
	kinds, config := runtime.NewScheme(), rest.CopyConfig(m.config)
	check(t, errors.Join(scheme.AddToScheme(kinds), v1alpha1.AddToScheme(kinds), infrav1.AddToScheme(kinds), packsv1.AddToScheme(kinds),
		accessv1.AddToScheme(kinds), clusterv1.AddToScheme(kinds)))
	config.Impersonate.UserName = user
	c, err := client.New(config, client.Options{Scheme: kinds})
	check(t, err)
	return c
}

func (m *management) run(t testing.TB, input string, code int, program string, args ...string) string {
	t.Helper()
	r := (&project{dir: t.TempDir(), input: input}).startWith(t, append(os.Environ(), "KUBECONFIG="+m.kubeconfig), program, args...)
	out := r.wait(t, code)
	return r.progress() + out
}

func (m *management) kubectl(t testing.TB, code int, args ...string) string {
	t.Helper()
	return m.run(t, "", code, testtool.Path(t, "kubectl"), args...)
}

func (m *management) lemnos(t testing.TB, args ...string) string {
	t.Helper()
	return m.run(t, "", 0, binary, append(args, "-n", team)...)
}

func (m *management) apply(t testing.TB, manifests string) {
	t.Helper()
	m.run(t, manifests, 0, testtool.Path(t, "kubectl"), "apply", "-f", "-")
}

// applyIn applies manifests in the tests' namespace.
func (m *management) applyIn(t testing.TB, code int, manifests string, flags ...string) string {
	t.Helper()
	return m.run(t, manifests, code, testtool.Path(t, "kubectl"), append(flags, "-n", team, "apply", "-f", "-")...)
}

// submit compiles a project and applies it, as a user without Flux does.
func (m *management) submit(t testing.TB, p *project, flags ...string) {
	t.Helper()
	m.apply(t, p.start(t, binary, append([]string{"compile", "bootstrap", "--no-encrypt", "--namespace", team}, flags...)...).wait(t, 0))
}

func (m *management) patch(t testing.TB, name, spec string) {
	t.Helper()
	m.kubectl(t, 0, "-n", team, "patch", "tc", name, "--type", "merge", "-p", `{"spec": `+spec+`}`)
}

// until waits for something, through any outage of the management cluster.
func (m *management) until(t testing.TB, what string, holds func(context.Context) bool) {
	t.Helper()
	for deadline := time.Now().Add(m.patience); !holds(t.Context()); time.Sleep(250 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func key(name string) client.ObjectKey { return client.ObjectKey{Namespace: team, Name: name} }

// await returns a cluster once its current spec has come to a reason.
func (m *management) await(t testing.TB, name, reason string) (tc *v1alpha1.TalosCluster) {
	t.Helper()
	m.until(t, name+" to be "+reason, func(ctx context.Context) bool {
		tc = &v1alpha1.TalosCluster{}
		return m.Get(ctx, key(name), tc) == nil && tc.Status.ObservedGeneration == tc.Generation && reasonOf(tc, v1alpha1.ConditionReady) == reason
	})
	ready, busy, stalled := holds(tc, v1alpha1.ConditionReady), holds(tc, v1alpha1.ConditionReconciling), holds(tc, v1alpha1.ConditionStalled)
	if ready != (reason == v1alpha1.ReasonHealthy) || ready && (busy || stalled) || busy && stalled {
		t.Errorf("the conditions contradict each other: %+v", tc.Status.Conditions)
	}
	return tc
}

func holds(tc *v1alpha1.TalosCluster, kind string) bool {
	return meta.IsStatusConditionTrue(tc.Status.Conditions, kind)
}

func reasonOf(tc *v1alpha1.TalosCluster, kind string) string {
	if c := meta.FindStatusCondition(tc.Status.Conditions, kind); c != nil {
		return c.Reason
	}
	return ""
}

func messageOf(tc *v1alpha1.TalosCluster) string {
	return meta.FindStatusCondition(tc.Status.Conditions, v1alpha1.ConditionReady).Message
}

func (m *management) runs(t testing.TB, cluster string) []v1alpha1.RunnerConfig {
	t.Helper()
	var list v1alpha1.RunnerConfigList
	check(t, m.List(t.Context(), &list, client.InNamespace(team), client.MatchingLabels{v1alpha1.ClusterLabel: cluster}))
	return list.Items
}

// awaitRun returns a run once it passes a test.
func (m *management) awaitRun(t testing.TB, name, what string, test func(*v1alpha1.RunnerConfig) bool) (run *v1alpha1.RunnerConfig) {
	t.Helper()
	m.until(t, "the run "+name+" "+what, func(ctx context.Context) bool {
		run = &v1alpha1.RunnerConfig{}
		return m.Get(ctx, key(name), run) == nil && test(run)
	})
	return run
}

// awaitStep returns once the nth step of a run has begun.
func (m *management) awaitStep(t testing.TB, name string, n int) {
	t.Helper()
	run := m.awaitRun(t, name, fmt.Sprint("to begin its step ", n), func(run *v1alpha1.RunnerConfig) bool { return len(run.Status.Steps) >= n })
	if run.Status.Phase != v1alpha1.RunRunning {
		t.Fatalf("the run is %s already", run.Status.Phase)
	}
}

// holdJobs keeps the cluster's new Jobs from getting a pod.
func (m *management) holdJobs(t testing.TB) (release func()) {
	t.Helper()
	m.apply(t, `{apiVersion: v1, kind: ResourceQuota, metadata: {name: hold, namespace: `+tenantNamespace+`}, spec: {hard: {pods: "0"}}}`)
	m.kubectl(t, 0, "-n", tenantNamespace, "wait", "resourcequota/hold", "--for", "jsonpath={.status.hard.pods}=0")
	return func() { m.kubectl(t, 0, "-n", tenantNamespace, "delete", "resourcequota/hold") }
}

// lease returns the terms of the manager's Lease, once there is one.
func (m *management) lease(t testing.TB) coordinationv1.LeaseSpec {
	t.Helper()
	var lease coordinationv1.Lease
	check(t, m.Get(t.Context(), client.ObjectKey{Namespace: system, Name: "lemnos-manager"}, &lease))
	return lease.Spec
}

// leader returns the pod that holds the manager's Lease.
func (m *management) leader(t testing.TB) (pod string) {
	t.Helper()
	m.until(t, "a leader", func(ctx context.Context) bool {
		var lease coordinationv1.Lease
		if m.Get(ctx, client.ObjectKey{Namespace: system, Name: "lemnos-manager"}, &lease) == nil && lease.Spec.HolderIdentity != nil {
			pod, _, _ = strings.Cut(*lease.Spec.HolderIdentity, "_")
		}
		return pod != ""
	})
	return pod
}

// executor returns the running pod of a run.
func (m *management) executor(t testing.TB, run string) (pod corev1.Pod) {
	t.Helper()
	m.until(t, "the pod of "+run, func(ctx context.Context) bool {
		var pods corev1.PodList
		_ = m.List(ctx, &pods, client.InNamespace(v1alpha1.TenantNamespace("test")), client.MatchingLabels{v1alpha1.RunLabel: run})
		i := slices.IndexFunc(pods.Items, func(p corev1.Pod) bool { return p.Status.Phase == corev1.PodRunning && p.DeletionTimestamp == nil })
		if i >= 0 {
			pod = pods.Items[i]
		}
		return i >= 0
	})
	return pod
}

func (m *management) secret(t testing.TB, name, entry string) string {
	t.Helper()
	var s corev1.Secret
	check(t, m.Get(t.Context(), key(name), &s))
	return string(s.Data[entry])
}

// awaitNoRunObjects waits until the tenant namespaces hold nothing of any run.
func (m *management) awaitNoRunObjects(t testing.TB) {
	t.Helper()
	m.until(t, "the runs' credentials to be deleted", func(context.Context) bool {
		return m.kubectl(t, 0, "get", "-A", "jobs,pods,secrets,serviceaccounts,roles,rolebindings,configmaps", "-l", v1alpha1.RunLabel+","+v1alpha1.OwnerNamespaceLabel+"="+team, "-o", "name") == ""
	})
}

func (m *management) dump(t testing.TB) {
	var (
		clusters v1alpha1.TalosClusterList
		runs     v1alpha1.RunnerConfigList
		hosts    v1alpha1.HostList
		rosters  v1alpha1.RosterList
		pools    v1alpha1.NodePoolList
		infras   infrav1.LemnosMachineList
		packs    packsv1.PackInstalledList
	)
	// The test's own context has ended.
	for _, list := range []client.ObjectList{&clusters, &runs, &hosts, &rosters, &pools, &infras, &packs} {
		_ = m.List(context.WithoutCancel(t.Context()), list)
	}
	for _, tc := range clusters.Items {
		t.Logf("cluster %s: %+v", tc.Name, tc.Status)
	}
	for _, run := range runs.Items {
		t.Logf("run %s (%s): %s %+v %+v", run.Name, run.Spec.Summary, run.Status.Phase, run.Status.Conditions, run.Status.Steps)
	}
	var kinds []schema.GroupVersionKind
	for _, kind := range v1alpha1.Requests() {
		kinds = append(kinds, v1alpha1.GroupVersion.WithKind(v1alpha1.KindOf(kind)+"List"))
	}
	for _, kind := range []string{"RBACProfile", "PermissionSnapshot", "PermissionSnapshotReceipt"} {
		kinds = append(kinds, accessv1.GroupVersion.WithKind(kind+"List"))
	}
	for _, kind := range kinds {
		all := &unstructured.UnstructuredList{}
		all.SetGroupVersionKind(kind)
		_ = m.List(context.WithoutCancel(t.Context()), all)
		for _, r := range all.Items {
			t.Logf("%s %s: %v", r.GetKind(), r.GetName(), r.Object["status"])
		}
	}
	for _, pi := range packs.Items {
		t.Logf("pack %s: %+v", pi.Name, pi.Status)
	}
	for _, np := range pools.Items {
		t.Logf("pool %s: %+v", np.Name, np.Status)
	}
	for _, r := range rosters.Items {
		text, _ := json.Marshal([]any{r.Sites, r.Pools, r.Machines})
		t.Logf("roster %s: %s", r.Name, text)
	}
	for _, lm := range infras.Items {
		t.Logf("LemnosMachine %s: %s %+v %+v", lm.Name, lm.Spec.Host, lm.Spec.Record, lm.Status)
	}
	for _, host := range hosts.Items {
		t.Logf("host %s: %s %+v", host.Name, host.Status.Phase, host.Status.Claim)
	}
}
