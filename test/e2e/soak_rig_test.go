//go:build soak

package e2e

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
)

const (
	soakShard = "east"
	// soakPatch is that of the Talos 1.12 which the hosts boot.
	soakPatch = 6
)

// soak is a few small clusters under two managers, and what has been done to them.
type soak struct {
	sandbox  *sandboxtest.Sandbox
	m        *management
	random   *rand.Rand
	clusters []*soakCluster

	// done counts acts by name, and requestEnds requests by their last reason.
	done, requestEnds map[string]int
	// runs has each as it was last seen, since only five of a cluster are kept.
	runs              map[types.UID]v1alpha1.RunnerConfig
	requests, retries int
}

type soakCluster struct {
	name string
	// hosts are addresses, and the first few are control planes.
	hosts         []string
	controlPlanes int
	// home is its shard whenever the manager is weighed.
	home, shard string

	// These are what its spec asks for.
	patch, label, sysctl int
	suspended, retrying  bool

	// faulty is the one host with a fault, until healAt.
	faulty string
	healAt time.Time
}

func newSoak(t *testing.T, seed uint64) *soak {
	shapes := []struct{ controlPlanes, workers int }{{3, 1}, {3, 1}, {1, 2}, {1, 1}, {3, 1}, {1, 1}}
	var hosts int
	for _, shape := range shapes {
		hosts += shape.controlPlanes + shape.workers
	}
	s := &soak{
		sandbox: sandboxtest.Start(t, sandboxtest.Options{Hosts: hosts, Light: true, Management: true, Lemnosd: daemon}),
		random:  rand.New(rand.NewPCG(seed, 0)), done: map[string]int{}, requestEnds: map[string]int{}, runs: map[types.UID]v1alpha1.RunnerConfig{},
	}
	s.m = install(t, s.sandbox.Kubeconfig, "--set", "shards={"+soakShard+"}", "--set", "reconcileInterval=1m")

	free := s.sandbox.Hosts
	for i, shape := range shapes {
		c := &soakCluster{name: fmt.Sprint("soak", i), controlPlanes: shape.controlPlanes, patch: soakPatch, home: []string{"", soakShard}[i%2]}
		for range shape.controlPlanes + shape.workers {
			c.hosts, free = append(c.hosts, free[0].Address), free[1:]
		}
		s.create(t, c)
	}
	return s
}

func (s *soak) create(t *testing.T, c *soakCluster) {
	var nodes []string
	for i, address := range c.hosts {
		nodes = append(nodes, fmt.Sprintf("{name: %s, address: %s}", c.node(i), address))
	}
	tc := c.object()
	check(t, yaml.UnmarshalStrict(fmt.Appendf(nil, `{
		talosVersion: %s, kubernetesVersion: v1.34.3, configContract: v1.12, clusterEndpoint: "https://%s:6443", secrets: {generate: true},
		install: {disk: /dev/sda}, controlPlane: {vip: %[2]s, nodes: [%s]}, workers: [{name: general, nodes: [%s]}]}`,
		c.talos(), s.sandbox.Spare(t), strings.Join(nodes[:c.controlPlanes], ","), strings.Join(nodes[c.controlPlanes:], ",")), &tc.Spec))
	check(t, s.m.Create(t.Context(), tc))
	s.clusters = append(s.clusters, c)
}

func (c *soakCluster) node(i int) string { return fmt.Sprint(c.name, "-", i) }

func (c *soakCluster) talos() string { return fmt.Sprint("v1.12.", c.patch) }

func (c *soakCluster) object() *v1alpha1.TalosCluster {
	return &v1alpha1.TalosCluster{ObjectMeta: metav1.ObjectMeta{Namespace: team, Name: c.name}}
}

// insist repeats a call while the API server is coming back.
func (s *soak) insist(t *testing.T, what string, call func(context.Context) error) {
	t.Helper()
	s.m.until(t, what, func(ctx context.Context) bool {
		err := call(ctx)
		if apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) {
			t.Fatalf("%s: %v", what, err)
		}
		return err == nil
	})
}

func (s *soak) list(t *testing.T, list client.ObjectList, options ...client.ListOption) {
	t.Helper()
	s.insist(t, fmt.Sprintf("a %T", list), func(ctx context.Context) error { return s.m.List(ctx, list, options...) })
}

// merge patches a cluster with some JSON.
func (s *soak) merge(t *testing.T, c *soakCluster, format string, args ...any) {
	t.Helper()
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...))
	s.insist(t, "an edit of "+c.name, func(ctx context.Context) error { return s.m.Patch(ctx, c.object(), patch) })
}

func (s *soak) between(least, most time.Duration) time.Duration {
	return least + time.Duration(s.random.Int64N(int64(most-least)))
}

// note logs with the time of day, which the pods' logs have too.
func (s *soak) note(t *testing.T, format string, args ...any) {
	t.Helper()
	t.Log(time.Now().Format(time.TimeOnly), fmt.Sprintf(format, args...))
}
