package e2e

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/siderolabs/talos/pkg/machinery/config"
	"github.com/siderolabs/talos/pkg/machinery/config/generate/secrets"
	talosyaml "go.yaml.in/yaml/v4"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
)

// Each cluster of a fleet has so many machines, and the first few are its control planes.
const fleetMachines, fleetControlPlanes = 10, 3

// fleet is many clusters of light hosts under one manager. They are known by their numbers.
type fleet struct {
	sandbox *sandboxtest.Sandbox
	m       *management
	// seen follows the TalosClusters, since polling them would load the API server.
	seen client.Reader
	// accounts are the secrets of the first cluster.
	accounts *secrets.Bundle
	// size counts the clusters that there are, and edits the edits so far.
	size, edits int
}

// newFleet has the hosts for some clusters, a manager with the chart's defaults, and no cluster yet.
func newFleet(t testing.TB, clusters int, boot time.Duration) *fleet {
	t.Helper()
	f := &fleet{sandbox: sandboxtest.Start(t, sandboxtest.Options{Hosts: clusters * fleetMachines, Light: true, Management: true, Lemnosd: daemon, RebootTime: boot})}
	f.m = install(t, f.sandbox.Kubeconfig)
	f.m.patience = 2 * patience

	for i := range clusters {
		f.seed(t, i)
	}

	unbounded := rest.CopyConfig(f.m.config)
	unbounded.Timeout = 0
	seen, err := cache.New(unbounded, cache.Options{Scheme: f.m.Scheme(), DefaultUnsafeDisableDeepCopy: new(true)})
	check(t, err)
	go func() { _ = seen.Start(t.Context()) }() // If it fails, so does every wait.
	f.seen = seen
	return f
}

func fleetName(cluster int) string { return fmt.Sprintf("c%03d", cluster) }

func (f *fleet) hosts(cluster int) []sandboxtest.Host {
	return f.sandbox.Hosts[cluster*fleetMachines:][:fleetMachines]
}

// clusters returns the numbers of them all.
func (f *fleet) clusters() []int {
	all := make([]int, f.size)
	for i := range all {
		all[i] = i
	}
	return all
}

// seed creates the Secret with a cluster's secrets, as GitOps would. The clusters share the key
// of their service accounts, since making one takes a second of a core.
func (f *fleet) seed(t testing.TB, cluster int) {
	t.Helper()
	contract := config.TalosVersion1_6 // Its key is quick to make.
	if f.accounts == nil {
		contract = config.TalosVersion1_12
	}
	bundle, err := secrets.NewBundle(secrets.NewFixedClock(time.Now().Add(-time.Minute)), contract)
	check(t, err)
	f.accounts = cmp.Or(f.accounts, bundle)
	bundle.Certs.K8sServiceAccount = f.accounts.Certs.K8sServiceAccount
	text, err := talosyaml.Marshal(bundle)
	check(t, err)
	check(t, f.m.Create(t.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: team, Name: fleetName(cluster)}, Data: map[string][]byte{"secrets.yaml": text}}))
}

// add creates the next cluster.
func (f *fleet) add(t testing.TB) {
	t.Helper()
	name, hosts := fleetName(f.size), f.hosts(f.size)
	var nodes []string
	for i, host := range hosts {
		nodes = append(nodes, fmt.Sprintf("{name: %s-%d, address: %s}", name, i, host.Address))
	}
	tc := &v1alpha1.TalosCluster{ObjectMeta: metav1.ObjectMeta{Namespace: team, Name: name}}
	check(t, yaml.UnmarshalStrict(fmt.Appendf(nil, `{
		talosVersion: v1.12.6, kubernetesVersion: v1.34.3, configContract: v1.12, clusterEndpoint: "https://%s:6443",
		secrets: {secretRef: {name: %s}}, install: {disk: /dev/sda}, controlPlane: {nodes: [%s]}, workers: [{name: general, nodes: [%s]}]}`,
		hosts[0].Address, name, strings.Join(nodes[:fleetControlPlanes], ","), strings.Join(nodes[fleetControlPlanes:], ",")), &tc.Spec))
	check(t, f.m.Create(t.Context(), tc))
	f.size++
}

// edit gives every cluster a new generation that needs no run.
func (f *fleet) edit(t testing.TB) {
	t.Helper()
	f.edits++
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec": {"rollout": {"drainTimeout": "%dm"}}}`, 60+f.edits))
	for i := range f.size {
		check(t, f.m.Patch(t.Context(), &v1alpha1.TalosCluster{ObjectMeta: metav1.ObjectMeta{Namespace: team, Name: fleetName(i)}}, patch))
	}
}

// await returns once the status of some clusters is of the last edit, and says that they are ready or are not.
func (f *fleet) await(t testing.TB, clusters []int, ready bool) {
	t.Helper()
	for deadline := time.Now().Add(f.m.patience); len(clusters) > 0; time.Sleep(50 * time.Millisecond) {
		if clusters = slices.DeleteFunc(slices.Clone(clusters), func(i int) bool { return f.isCurrent(t.Context(), i, ready) }); time.Now().After(deadline) {
			t.Fatalf("gave up waiting for the clusters %v", clusters)
		}
	}
}

func (f *fleet) isCurrent(ctx context.Context, cluster int, ready bool) bool {
	var tc v1alpha1.TalosCluster
	return f.seen.Get(ctx, key(fleetName(cluster)), &tc) == nil && tc.Status.ObservedGeneration > int64(f.edits) && holds(&tc, v1alpha1.ConditionReady) == ready
}

// rest returns once the manager has made no pass for a few seconds.
func (f *fleet) rest(t testing.TB) {
	t.Helper()
	f.m.until(t, "the manager to rest", func(context.Context) bool {
		before := f.passes(t)
		time.Sleep(2 * time.Second)
		return f.passes(t) == before
	})
}

// setInterval returns once a manager with that reconcileInterval has looked at every cluster.
func (f *fleet) setInterval(t testing.TB, interval time.Duration) {
	t.Helper()
	old := f.m.leader(t)
	if f.m.kubectl(t, 0, "-n", system, "set", "env", "deployment/lemnos-manager", "LEMNOS_RECONCILE_INTERVAL="+interval.String()) == "" {
		return
	}
	f.m.kubectl(t, 0, "-n", system, "rollout", "status", "deployment/lemnos-manager", "--timeout", "3m")
	f.m.until(t, "the new manager to lead", func(context.Context) bool { return f.m.leader(t) != old })
	f.m.until(t, "its first looks", func(context.Context) bool {
		time.Sleep(time.Second)
		return f.passes(t) >= float64(f.size)
	})
	f.rest(t)
}
