package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"lemnos.dev/lemnos/api/v1alpha1"
)

// asked is a cluster under the operator that requests are made of.
type asked struct {
	*project

	m *management
	// git holds all that was applied, by kind and name, and has not been deleted.
	git map[string]string
}

type namedStage struct {
	name string
	run  func(*testing.T)
}

func inStages(t *testing.T, stages []namedStage) {
	for _, s := range stages {
		if !t.Run(s.name, s.run) {
			return
		}
	}
}

// example returns a file of the examples, for the tests' cluster.
func example(t *testing.T, name string, replacements ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("..", "..", "examples", name+".yaml"))
	check(t, err)
	return strings.NewReplacer(append(replacements, "prod", "test")...).Replace(string(text))
}

func manifest(kind, name, spec string) string {
	return fmt.Sprintf("{apiVersion: lemnos.dev/v1alpha1, kind: %s, metadata: {name: %s}, spec: {cluster: test, %s}}", kind, name, spec)
}

// put applies a manifest, and returns its KIND/NAME.
func (a *asked) put(t *testing.T, text string) string {
	t.Helper()
	var object metav1.PartialObjectMetadata
	check(t, yaml.Unmarshal([]byte(text), &object))
	a.m.applyIn(t, 0, text)
	name := object.Kind + "/" + object.Name
	a.git[name] = text
	return name
}

func (a *asked) drop(t *testing.T, name string) {
	t.Helper()
	a.m.kubectl(t, 0, "-n", team, "delete", name)
	delete(a.git, name)
}

func (a *asked) annotate(t *testing.T, name, annotation string) {
	t.Helper()
	a.m.kubectl(t, 0, "-n", team, "annotate", "--overwrite", name, annotation)
}

// outcome is a request's status, with its condition Ready.
type outcome struct {
	v1alpha1.RequestStatus
	metav1.Condition `json:"ready"`
}

func (a *asked) awaitThat(t *testing.T, name, what string, test func(outcome) bool) (o outcome) {
	t.Helper()
	kind, short, _ := strings.Cut(name, "/")
	a.m.until(t, name+" "+what, func(ctx context.Context) bool {
		r := v1alpha1.NewRequest(kind)
		if a.m.Get(ctx, key(short), r) != nil || len(r.RequestStatus().Conditions) == 0 {
			return false
		}
		o = outcome{*r.RequestStatus(), *meta.FindStatusCondition(r.RequestStatus().Conditions, v1alpha1.ConditionReady)}
		if o.Phase.Ended() && !test(o) {
			t.Fatalf("%s was %s, and has ended: %s: %s", name, what, o.Reason, o.Message)
		}
		return test(o)
	})
	return o
}

// await returns a request's status once it has come to a reason.
func (a *asked) await(t *testing.T, name, reason string) outcome {
	t.Helper()
	return a.awaitThat(t, name, "to be "+reason, func(o outcome) bool { return o.Reason == reason })
}

func (a *asked) succeeds(t *testing.T, name string) outcome {
	t.Helper()
	return a.awaitThat(t, name, "to succeed", func(o outcome) bool { return o.Phase == v1alpha1.RequestSucceeded && o.Status == metav1.ConditionTrue })
}

func (a *asked) failsWith(t *testing.T, name, reason string, parts ...string) {
	t.Helper()
	o := a.awaitThat(t, name, "to fail with "+reason, func(o outcome) bool { return o.Phase == v1alpha1.RequestFailed && o.Reason == reason })
	contains(t, o.Message, parts...)
}

// approve expects a request to wait for approval and to touch nothing until then, and returns the plan that was shown.
func (a *asked) approve(t *testing.T, text string) (name, shown string) {
	t.Helper()
	a.withoutWrites(t, func() {
		name = a.put(t, text)
		a.await(t, name, v1alpha1.ReasonAwaitingApproval)
	})
	return name, a.m.lemnos(t, "approve", name, "--yes")
}

// expectCalls expects a method to go to just some hosts, in order, while do runs.
func (a *asked) expectCalls(t *testing.T, method string, hosts []int, do func()) {
	t.Helper()
	before, want := len(a.callsOf(t, method)), []string{}
	for _, i := range hosts {
		want = append(want, a.host(i))
	}
	if do(); !slices.Equal(a.callsOf(t, method)[before:], want) {
		t.Errorf("%s went to %v, want %v", method, a.callsOf(t, method)[before:], want)
	}
}

// expectIn expects some text in the configs of just some of the first hosts.
func (a *asked) expectIn(t *testing.T, text string, want ...bool) {
	t.Helper()
	for i, has := range want {
		if strings.Contains(a.talosctl(t, a.host(i), "get", "mc", "v1alpha1", "-o", "yaml"), text) != has {
			t.Errorf("whether the config of host %d has %s is not %t", i, text, has)
		}
	}
}

// settles waits until the cluster is healthy and has just some layers.
func (a *asked) settles(t *testing.T, layers ...string) {
	t.Helper()
	a.m.until(t, fmt.Sprint("the layers ", layers), func(context.Context) bool {
		return slices.Equal(a.m.await(t, "test", v1alpha1.ReasonHealthy).Status.Layers, layers)
	})
}

// makeVolume gives the cluster the claim "backups", and returns its directory.
func (a *asked) makeVolume(t *testing.T) string {
	t.Helper()
	a.m.apply(t, `{apiVersion: v1, kind: PersistentVolume, metadata: {name: backups}, spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], hostPath: {path: /backups}}}`)
	a.m.apply(t, `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: backups, namespace: lemnos-tenant-test}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`)
	return a.sandbox.Management.HostPath("/backups")
}
