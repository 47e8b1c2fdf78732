package sandbox_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/siderolabs/talos/pkg/machinery/resources/k8s"
	"github.com/siderolabs/talos/pkg/machinery/resources/runtime"
	"google.golang.org/grpc/codes"

	"lemnos.dev/lemnos/internal/sandbox/pki"
	"lemnos.dev/lemnos/internal/sandbox/referee"
	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
)

const (
	noCNI = `
cluster:
  network: {cni: {name: none}}
  inlineManifests:
    - name: note
      contents: |
        {apiVersion: v1, kind: ConfigMap, metadata: {name: note, namespace: notes}}
        ---
        {apiVersion: v1, kind: Namespace, metadata: {name: notes}}
`
	someCNI = `
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: plumbing, namespace: kube-system}
spec:
  selector: {matchLabels: {app: plumbing}}
  template:
    metadata: {labels: {app: plumbing}}
    spec:
      hostNetwork: true
      tolerations: [{operator: Exists}]
      containers: [{name: agent, image: example.invalid/agent}]
      volumes: [{name: plugins, hostPath: {path: /opt/cni/bin}}]
`
	webhook = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: probe}
webhooks:
  - name: probe.example.invalid
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: {url: "https://%s:8443"}
    rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [resourcequotas]}]
`
)

func TestKubernetesOnContainers(t *testing.T) { inBothTiers(t, testKubernetesOnContainers) }

func testKubernetesOnContainers(t *testing.T, light bool) {
	r := newRig(t, sandboxtest.Options{Hosts: 2, Containers: true, Light: light}, noDiscovery)
	c, worker := r.configure(t, 0, r.controlPlane(t, 0, noCNI)), r.configure(t, 1, r.worker(t, 1))
	bootstrap(t, c)
	r.useTalosctl(t)
	r.talosctl(t, "kubeconfig", "-n", r.at(0), "kubeconfig")
	pods := func(app, path string) []string {
		return []string{"get", "pods", "-n", "kube-system", "-l", "k8s-app=" + app, "-o", "jsonpath=" + path}
	}

	t.Run("without a CNI only host-network pods run", func(t *testing.T) {
		r.awaitOutput(t, "Running Running", "kubectl", pods("kube-proxy", "{.items[*].status.phase}")...)
		r.awaitOutput(t, "Pending Pending", "kubectl", pods("kube-dns", "{.items[*].status.phase}")...)
		wantEqual(t, r.kubectl(t, "get", "nodes", "-o", readiness), "False False")
		wantEqual(t, machineStatus(t, c).Status.UnmetConditions, []runtime.UnmetCondition{
			{Name: "network", Reason: "waiting on: connectivity"}, {Name: "nodeReady", Reason: `node "node-0" is not ready`},
		})
	})
	t.Run("kubelets joined by TLS bootstrap", func(t *testing.T) {
		wantText(t, r.kubectl(t, "get", "csr", "-o", "jsonpath={..username} {..conditions[*].type}"), "system:bootstrap:", "Approved")
	})
	t.Run("inline manifests are created", func(t *testing.T) {
		r.awaitOutput(t, "configmap/note", "kubectl", "get", "configmap", "note", "-n", "notes", "-o", "name")
	})
	t.Run("an update creates a role, and no ConfigMap", func(t *testing.T) {
		r.kubectl(t, "replace", "-f", r.write(t, "role.yaml", "{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: new}}"))
		wantText(t, r.kubectl(t, "get", "role", "new", "-o", "name"), "/new")
		out, _ := r.run(t, "kubectl", "replace", "-f", r.write(t, "map.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: new}}"))
		wantText(t, out, "not found")
	})
	t.Run("without discovery, control planes are learned through the endpoint", func(t *testing.T) {
		wantEqual(t, fmt.Sprint(must(get[*k8s.Endpoint](t, worker, "kube-apiserver"))(t).TypedSpec().Addresses), "["+r.at(0)+"]")
		wantAbsent[*k8s.Endpoint](t, worker, "discovery")
	})
	t.Run("with a CNI, health passes although no machine is ready", func(t *testing.T) {
		r.kubectl(t, "apply", "-f", r.write(t, "cni.yaml", someCNI))
		r.talosctl(t, "health", "-n", r.at(0), "--control-plane-nodes", r.at(0), "--worker-nodes", r.at(1), "--wait-timeout", "90s")
		wantEqual(t, machineStatus(t, c).Status.UnmetConditions, []runtime.UnmetCondition{{Name: "network", Reason: "waiting on: connectivity"}})
	})
	if !light { // the model calls no webhook
		t.Run("the API server dials only through the sandbox", func(t *testing.T) {
			r.kubectl(t, "apply", "-f", r.write(t, "webhook.yaml", fmt.Sprintf(webhook, r.Spare(t))))
			// Dialed directly, this address of the sandbox's own would refuse the connection.
			eventually(t, func() error {
				out, _ := r.run(t, "kubectl", "create", "quota", "probe", "--dry-run=server")
				return differs(strings.Contains(out, "502 Bad Gateway"), true)
			})
		})
	}
	t.Run("a new hostname is a new Node", func(t *testing.T) {
		must(apply(t, worker, auto(r.worker(t, 1, hostname("renamed"), label))))(t)
		// The old Node may get the label too, before its kubelet stops.
		r.awaitOutput(t, "b", "kubectl", "get", "node", "renamed", "-o", "jsonpath={.metadata.labels.rack}")
		r.kubectl(t, "delete", "node", "node-1")
	})
	t.Run("a mirror pod hides an API server's restart", func(t *testing.T) {
		look := pods("kube-apiserver", `{.items[0].metadata.annotations.talos\.dev/config-version} {.items[0].status.containerStatuses[0].ready}`)
		wantEqual(t, r.kubectl(t, look...), "1 true")
		must(apply(t, c, auto(r.controlPlane(t, 0, noCNI, "cluster: {apiServer: {extraArgs: {event-ttl: 2h}}}"))))(t)
		eventually(t, func() error { return differs(errOf(r.run(t, "kubectl", look...)) != nil, true) })
		var first string
		eventually(t, func() (err error) {
			first, err = r.run(t, "kubectl", look...)
			return err
		})
		wantEqual(t, first, "1 true")
		r.awaitOutput(t, "2 true", "kubectl", look...)
	})
	t.Run("a kubelet ahead of the API server is a violation", func(t *testing.T) {
		wantEqual(t, r.rules(t), nil)
		must(apply(t, worker, auto(r.worker(t, 1, hostname("renamed"), "machine: {kubelet: {image: 'example.invalid/kubelet:v1.35.0'}}"))))(t)
		r.awaitOutput(t, "v1.35.0", "kubectl", "get", "node", "renamed", "-o", "jsonpath={.status.nodeInfo.kubeletVersion}")
		wantEqual(t, slices.Compact(r.rules(t)), []referee.Rule{referee.KubeletTooNew})
	})
	t.Run("rotating both authorities locks the old credentials out", func(t *testing.T) {
		old := must(pki.Issue(r.secrets.Certs.K8s, pki.Request{CommonName: "admin", Organizations: []string{"system:masters"}, Client: true, Lifetime: pki.Year}))(t)
		nodes := []string{"rotate-ca", "-n", r.at(0), "--control-plane-nodes", r.at(0), "--worker-nodes", r.at(1), "--dry-run=false"}
		r.talosctl(t, append(nodes, "--talos=false")...)
		eventually(t, func() error {
			out, _ := r.run(t, "kubectl", "get", "nodes")
			return differs(strings.Contains(out, "unknown authority"), true)
		})
		api := r.kubernetes(t, c)
		eventually(t, func() error { return errors.Join(askKubelet(t, api, "node-0"), askKubelet(t, api, "renamed")) })
		r.write(t, "old.crt", string(old.Crt))
		r.write(t, "old.key", string(old.Key))
		out, _ := r.run(t, "kubectl", "get", "nodes", "--insecure-skip-tls-verify", "--kubeconfig", r.write(t, "none", ""),
			"--server", "https://"+r.at(0)+":6443", "--client-certificate", "old.crt", "--client-key", "old.key")
		wantText(t, out, "You must be logged in")
		r.talosctl(t, append(nodes, "--kubernetes=false", "--output", "rotated")...)
		wantStatus(t, send(t, r.admin(t, r.at(0)), "Version"), codes.Unavailable, unknownAuthority)
		wantText(t, r.talosctl(t, "--talosconfig", "rotated", "version", "-n", r.at(1)), "v1.12.6")
	})
}
