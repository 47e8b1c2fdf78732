package fleet_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/yaml"

	"lemnos.dev/lemnos/api/v1alpha1"
)

// moving is a cluster with one pool, of 2 machines, and a way to it that a test can disturb.
type moving struct {
	name, admin         string
	clusters, nodePools dynamic.ResourceInterface
}

func newMoving(t *testing.T, admin, name, verb string) *moving {
	config, err := clientcmd.BuildConfigFromFlags("", admin)
	check(t, err)
	in := func(resource string) dynamic.ResourceInterface {
		return dynamic.NewForConfigOrDie(config).Resource(v1alpha1.GroupVersion.WithResource(resource)).Namespace("default")
	}
	m, tc := &moving{name, admin, in("talosclusters"), in("nodepools")}, &unstructured.Unstructured{}
	check(t, yaml.Unmarshal([]byte(`{apiVersion: lemnos.dev/v1alpha1, kind: TalosCluster, metadata: {name: `+name+`}, spec: {
		talosVersion: v1.12.6, kubernetesVersion: v1.34.3, configContract: v1.12, clusterEndpoint: 192.0.2.1, secrets: {generate: true},
		controlPlane: {nodes: [{name: cp, address: 192.0.2.1}]}, workers: [{name: a, replicas: 2, machineTemplate: {spec: {hosts: {}}}}]}}`), tc))
	_, err = m.clusters.Create(t.Context(), tc, metav1.CreateOptions{})
	check(t, err)
	if verb == "merge" {
		m.run(t, admin, "split")
	}
	return m
}

func (m *moving) run(t *testing.T, kubeconfig, verb string, more ...string) (stderr string) {
	_, stderr = lemnos(t, append([]string{"pool", verb, "--kubeconfig", kubeconfig, "-n", "default", m.name, "a"}, more...)...)
	return stderr
}

// disturbed returns a kubeconfig whose nth write is preceded by a call, and fails unless that returns true.
func (m *moving) disturbed(t *testing.T, n int32, before func() bool) string {
	var writes atomic.Int32
	return m.guarded(t, func(r *http.Request) bool { return r.Method == http.MethodGet || writes.Add(1) != n || before() })
}

// guarded returns a kubeconfig whose requests fail unless admit returns true.
func (m *moving) guarded(t *testing.T, admit func(*http.Request) bool) string {
	proxy := proxyTo(t, m.admin)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !admit(r) {
			http.Error(w, "interrupted", http.StatusBadGateway)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return variant(t, m.admin, t.TempDir(), func(c *api.Config, current *api.Context) {
		c.Clusters[current.Cluster] = &api.Cluster{Server: server.URL}
	})
}

// sizes returns the replicas of the entry and of the NodePool, each 0 if there is none.
func (m *moving) sizes(t *testing.T) (inline, alone int64) {
	tc, err := m.clusters.Get(t.Context(), m.name, metav1.GetOptions{})
	check(t, err)
	if entries, _, _ := unstructured.NestedSlice(tc.Object, "spec", "workers"); len(entries) > 0 {
		entry, _ := entries[0].(map[string]any)
		inline, _, _ = unstructured.NestedInt64(entry, "replicas")
	}
	if np, err := m.nodePools.Get(t.Context(), m.name+"-a", metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		check(t, err)
		alone, _, _ = unstructured.NestedInt64(np.Object, "spec", "replicas")
	}
	return inline, alone
}

func (m *moving) hasMoved(t *testing.T, verb string, want int64) {
	t.Helper()
	to, from := m.sizes(t)
	if verb == "split" {
		to, from = from, to
	}
	if to != want || from != 0 {
		t.Errorf("%s: the pool has %d replicas where it went and %d where it was, want %d and none", m.name, to, from, want)
	}
}

func (m *moving) scaleNodePool(t *testing.T) {
	if _, err := m.nodePools.Patch(t.Context(), m.name+"-a", types.MergePatchType, []byte(`{"spec": {"replicas": 5}}`), metav1.PatchOptions{}, "scale"); err != nil {
		t.Error(err)
	}
}

func (m *moving) setFinalizers(t *testing.T, list string) {
	if _, err := m.nodePools.Patch(t.Context(), m.name+"-a", types.MergePatchType, []byte(`{"metadata": {"finalizers": `+list+`}}`), metav1.PatchOptions{}); err != nil {
		t.Error(err)
	}
}

// testMoves disturbs each of the three writes of a split and of a merge.
func testMoves(t *testing.T, admin string) {
	for _, verb := range []string{"split", "merge"} {
		for n := int32(1); n <= 3; n++ {
			m := newMoving(t, admin, fmt.Sprintf("%s-%d-stopped", verb, n), verb)
			if stderr := m.run(t, m.disturbed(t, n, func() bool { return false }), verb); stderr == "" {
				t.Errorf("%s: nothing has failed", m.name)
			}
			if inline, alone := m.sizes(t); max(inline, alone) != 2 {
				t.Errorf("%s: the pool is nowhere", m.name)
			}
			m.run(t, admin, verb)
			m.hasMoved(t, verb, 2)

			m = newMoving(t, admin, fmt.Sprintf("%s-%d-scaled", verb, n), verb)
			m.run(t, m.disturbed(t, n, func() bool { return m.run(t, admin, "scale", "5") == "" }), verb)
			m.hasMoved(t, verb, 5)

			if verb == "merge" || n > 1 {
				m = newMoving(t, admin, fmt.Sprintf("%s-%d-kubectl", verb, n), verb)
				m.run(t, m.disturbed(t, n, func() bool { m.scaleNodePool(t); return false }), verb)
				m.run(t, admin, verb)
				m.hasMoved(t, verb, 5)
			}
		}
	}

	m := newMoving(t, admin, "crossed", "split")
	var refusal string
	m.run(t, m.disturbed(t, 2, func() bool { refusal = m.run(t, admin, "merge"); return true }), "split")
	if m.hasMoved(t, "split", 2); !strings.Contains(refusal, "has not finished") {
		t.Errorf("a merge during a split says %q", refusal)
	}

	// No manager leads, so the merged NodePool stays for many looks.
	m = newMoving(t, admin, "held", "merge")
	m.setFinalizers(t, `["example.com/held"]`)
	m.run(t, admin, "merge")
	var looks atomic.Int32
	m.run(t, m.guarded(t, func(r *http.Request) bool {
		if strings.HasSuffix(r.URL.Path, "/held-a") && looks.Add(1) == 20 {
			m.setFinalizers(t, "null")
		}
		return true
	}), "split")
	m.hasMoved(t, "split", 2)

	m = newMoving(t, admin, "both", "merge")
	m.run(t, m.disturbed(t, 3, func() bool { m.scaleNodePool(t); return false }), "merge")
	m.run(t, admin, "scale", "7")
	if stderr := m.run(t, admin, "merge"); !strings.Contains(stderr, "changed both") {
		t.Errorf("a merge after two different edits says %q", stderr)
	}
}
