package sandbox_test

import (
	"context"
	"errors"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/kubernetes"

	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
)

const (
	web = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: app, image: "example.invalid/web:1"}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web}
spec: {maxUnavailable: 1, selector: {matchLabels: {app: web}}}
`
	poolDefinition = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: pools.example.invalid}
spec:
  group: example.invalid
  scope: Namespaced
  names: {kind: Pool, plural: pools}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
`
	pool = "{apiVersion: example.invalid/v1, kind: Pool, metadata: {name: fast}, spec: {size: 3}, status: {health: ignored}}"
)

func TestKubernetesAPI(t *testing.T) { inBothTiers(t, testKubernetesAPI) }

func testKubernetesAPI(t *testing.T, light bool) {
	r := newRig(t, sandboxtest.Options{Hosts: 2, Containers: true, Light: light})
	bootstrap(t, r.configure(t, 0, r.controlPlane(t, 0)))
	r.configure(t, 1, r.worker(t, 1))
	r.useTalosctl(t)
	r.talosctl(t, "kubeconfig", "-n", r.at(0), "kubeconfig")
	r.awaitOutput(t, "True True", "kubectl", "get", "nodes", "-o", readiness)
	api := r.kubernetes(t, r.admin(t, r.at(0)))

	checkObjects(t, r, api)
	checkCredentials(t, r, api)
	checkWorkloads(t, r, api)
}

func checkObjects(t *testing.T, r *rig, api kubernetes.Interface) {
	maps := api.CoreV1().ConfigMaps("default")
	create := func(t *testing.T, name string) *corev1.ConfigMap {
		t.Helper()
		meta := metav1.ObjectMeta{Name: name, Labels: map[string]string{"test": name[:1]}}
		return must(maps.Create(bounded(t), &corev1.ConfigMap{ObjectMeta: meta}, metav1.CreateOptions{FieldManager: "first"}))(t)
	}
	wantReason := func(t *testing.T, err error, reason metav1.StatusReason) {
		t.Helper()
		if apierrors.ReasonForError(err) != reason {
			t.Errorf("got %v, want %s", err, reason)
		}
	}

	t.Run("a write that is out of date conflicts", func(t *testing.T) {
		stale := create(t, "conflict")
		wantEqual(t, must(maps.Update(bounded(t), stale, metav1.UpdateOptions{}))(t).ResourceVersion, stale.ResourceVersion)
		must(maps.Patch(bounded(t), stale.Name, types.MergePatchType, []byte(`{"data":{"a":"b"}}`), metav1.PatchOptions{}))(t)

		wantReason(t, errOf(maps.Update(bounded(t), stale, metav1.UpdateOptions{})), metav1.StatusReasonConflict)
		patch := []byte(`{"metadata":{"resourceVersion":"` + stale.ResourceVersion + `"},"data":{"a":"c"}}`)
		wantReason(t, errOf(maps.Patch(bounded(t), stale.Name, types.MergePatchType, patch, metav1.PatchOptions{})), metav1.StatusReasonConflict)
		wantReason(t, maps.Delete(bounded(t), stale.Name, *metav1.NewRVDeletionPrecondition(stale.ResourceVersion)), metav1.StatusReasonConflict)
		wantReason(t, maps.Delete(bounded(t), stale.Name, *metav1.NewPreconditionDeleteOptions("other")), metav1.StatusReasonConflict)
		ok(t, maps.Delete(bounded(t), stale.Name, *metav1.NewPreconditionDeleteOptions(string(stale.UID))))
		wantEqual(t, create(t, stale.Name).UID != stale.UID, true)
	})
	t.Run("bad requests are refused", func(t *testing.T) {
		named := func(name string) *corev1.ConfigMap {
			return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}}
		}
		wantReason(t, errOf(maps.Create(bounded(t), named("conflict"), metav1.CreateOptions{})), metav1.StatusReasonAlreadyExists)
		wantReason(t, errOf(maps.Create(bounded(t), named("No_Name"), metav1.CreateOptions{})), metav1.StatusReasonInvalid)
		wantReason(t, errOf(api.CoreV1().ConfigMaps("nowhere").Create(bounded(t), named("a"), metav1.CreateOptions{})), metav1.StatusReasonNotFound)
		wantReason(t, errOf(maps.List(bounded(t), metav1.ListOptions{FieldSelector: "data.a=b"})), metav1.StatusReasonBadRequest)
	})
	t.Run("a list comes in pages, and a watch goes on from it", func(t *testing.T) {
		create(t, "p1")
		create(t, "p2")
		first := must(maps.List(bounded(t), metav1.ListOptions{LabelSelector: "test=p", Limit: 1}))(t)
		second := must(maps.List(bounded(t), metav1.ListOptions{LabelSelector: "test=p", Limit: 1, Continue: first.Continue}))(t)
		wantEqual(t, first.Items[0].Name+second.Items[0].Name+second.Continue, "p1p2")

		create(t, "p3")
		must(maps.Patch(bounded(t), "p1", types.MergePatchType, []byte(`{"metadata":{"labels":null}}`), metav1.PatchOptions{}))(t)
		events := must(maps.Watch(bounded(t), metav1.ListOptions{LabelSelector: "test=p", ResourceVersion: first.ResourceVersion}))(t)
		defer events.Stop()
		wantEqual(t, []watch.EventType{(<-events.ResultChan()).Type, (<-events.ResultChan()).Type}, []watch.EventType{watch.Added, watch.Deleted})
	})
	t.Run("apply takes another manager's field only by force", func(t *testing.T) {
		create(t, "shared")
		wanted := corev1apply.ConfigMap("shared", "default").WithLabels(map[string]string{"test": "other"})
		wantReason(t, errOf(maps.Apply(bounded(t), wanted, metav1.ApplyOptions{FieldManager: "second"})), metav1.StatusReasonConflict)
		applied := must(maps.Apply(bounded(t), wanted, metav1.ApplyOptions{FieldManager: "second", Force: true}))(t)
		wantEqual(t, applied.Labels["test"]+" "+applied.ManagedFields[0].Manager, "other second")
		wantEqual(t, len(must(maps.Apply(bounded(t), corev1apply.ConfigMap("shared", "default"), metav1.ApplyOptions{FieldManager: "second"}))(t).Labels), 0)
		wantEqual(t, r.kubectl(t, "get", "ds", "kube-proxy", "-n", "kube-system", "--show-managed-fields", "-o", "jsonpath={.metadata.managedFields[?(@.manager=='talos')].operation}"), "Update")
	})
	t.Run("a custom kind counts generations of all but its status", func(t *testing.T) {
		r.kubectl(t, "apply", "-f", r.write(t, "definition.yaml", poolDefinition))
		r.kubectl(t, "wait", "crd/pools.example.invalid", "--for", "condition=Established")
		r.kubectl(t, "apply", "--server-side", "-f", r.write(t, "pool.yaml", pool))
		look := []string{"get", "pool", "fast", "-o", "jsonpath={.metadata.generation} {.spec.size} {.status.health}"}
		wantEqual(t, r.kubectl(t, look...), "1 3 ")
		r.kubectl(t, "patch", "pool", "fast", "--subresource", "status", "--type", "merge", "-p", `{"spec":{"size":9},"status":{"health":"ok"}}`)
		r.kubectl(t, "patch", "pool", "fast", "--type", "merge", "-p", `{"spec":{"size":4}}`)
		wantEqual(t, r.kubectl(t, look...), "2 4 ok")
	})
}

func checkWorkloads(t *testing.T, r *rig, api kubernetes.Interface) {
	pods := api.CoreV1().Pods("default")
	awaitPods := func(t *testing.T, want, path string) {
		t.Helper()
		r.awaitOutput(t, want, "kubectl", "get", "pods", "-l", "app=web", "--sort-by", path, "-o", "jsonpath={.items[*]"+path+"}")
	}
	awaitAllowed := func(t *testing.T, want string) {
		t.Helper()
		r.awaitOutput(t, want, "kubectl", "get", "pdb", "web", "-o", "jsonpath={.status.disruptionsAllowed}")
	}
	evict := func(ctx context.Context, pod corev1.Pod) error {
		return pods.EvictV1(ctx, &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}})
	}

	t.Run("pods keep off a tainted Node, and roll to a new template", func(t *testing.T) {
		r.kubectl(t, "apply", "-f", r.write(t, "web.yaml", web))
		awaitPods(t, "node-1 node-1", ".spec.nodeName")
		r.kubectl(t, "set", "image", "deployment/web", "app=example.invalid/web:2")
		r.kubectl(t, "rollout", "status", "deployment/web", "--timeout", "60s")
		awaitPods(t, "example.invalid/web:2 example.invalid/web:2", ".spec.containers[0].image")
	})
	t.Run("a DaemonSet rolls to a new template", func(t *testing.T) {
		r.kubectl(t, "set", "image", "-n", "kube-system", "daemonset/kube-proxy", "kube-proxy=example.invalid/proxy:2")
		r.kubectl(t, "rollout", "status", "-n", "kube-system", "daemonset/kube-proxy", "--timeout", "60s")
		wantEqual(t, must(api.AppsV1().DaemonSets("kube-system").Get(bounded(t), "kube-proxy", metav1.GetOptions{}))(t).Status, appsv1.DaemonSetStatus{
			ObservedGeneration: 2, DesiredNumberScheduled: 2, CurrentNumberScheduled: 2, UpdatedNumberScheduled: 2, NumberReady: 2, NumberAvailable: 2,
		})
	})
	t.Run("a budget holds the second eviction until the first pod is replaced", func(t *testing.T) {
		r.kubectl(t, "cordon", "node-1")
		awaitAllowed(t, "1")
		both := must(pods.List(bounded(t), metav1.ListOptions{LabelSelector: "app=web"}))(t).Items
		ok(t, evict(bounded(t), both[0]))
		refusal := evict(bounded(t), both[1])
		ok(t, errors.Join(differs(apierrors.IsTooManyRequests(refusal), true), differs(apierrors.HasStatusCause(refusal, policyv1.DisruptionBudgetCause), true)))
		awaitPods(t, "Pending Running", ".status.phase")
		awaitAllowed(t, "0")

		r.kubectl(t, "uncordon", "node-1")
		awaitAllowed(t, "1")
		ok(t, evict(bounded(t), both[1]))
		wantEqual(t, r.rules(t), nil)
	})
	t.Run("a silent Node goes Unknown, and its pods cannot finish", func(t *testing.T) {
		awaitAllowed(t, "1")
		r.Fault(t, r.at(1), "blackhole")
		wantEqual(t, r.kubectl(t, "get", "nodes", "-o", readiness), "True True")
		r.awaitOutput(t, "True Unknown", "kubectl", "get", "nodes", "-o", readiness)
		wantText(t, r.kubectl(t, "get", "nodes"), "NotReady")
		awaitAllowed(t, "0")
		r.kubectl(t, "delete", "pods", "-l", "app=web", "--wait=false")
		awaitPods(t, "Pending Pending Running Running", ".status.phase")

		r.Fault(t, r.at(1), "heal")
		r.awaitOutput(t, "True True", "kubectl", "get", "nodes", "-o", readiness)
		awaitPods(t, "Running Running", ".status.phase")
	})
}
