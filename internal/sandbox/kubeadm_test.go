package sandbox_test

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"strings"
	"testing"

	"github.com/siderolabs/talos/pkg/machinery/client"
	"github.com/siderolabs/talos/pkg/machinery/resources/k8s"
	"github.com/siderolabs/talos/pkg/machinery/resources/runtime"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"lemnos.dev/lemnos/internal/sandbox/kubeadm"
	"lemnos.dev/lemnos/internal/sandbox/referee"
	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
)

const (
	signerSet = `{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: lemnos-signer, namespace: kube-system}, spec: {selector: {matchLabels: {app: signer}},
  template: {metadata: {labels: {app: signer}}, spec: {hostNetwork: true, nodeSelector: {node-role.kubernetes.io/control-plane: ""},
    tolerations: [{key: node-role.kubernetes.io/control-plane}], containers: [` + signerContainer + `], volumes: [` + signerVolume + `]}}}}`
	sliceReader = `
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: slices},
  rules: [{apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [get, list, watch]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: slices},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: slices}, subjects: [{kind: Group, name: "system:nodes"}]}
`
	webNodes = "jsonpath={.items[?(@.status.phase=='Running')].spec.nodeName}"
)

type kubeadmRig struct{ *hostedRig }

// The steps build on each other.
func TestKubeadm(t *testing.T) {
	t.Parallel()
	r := kubeadmRig{newHostedRig(t, sandboxtest.Options{Hosts: 1, KubeadmWorkers: 1})}
	r.serve(t, r.Kubeadm.Kubeconfig, r.Kubeadm.Client)
	wantEqual(t, r.kubectl(t, "get", "nodes", "-o", readiness), "True True")
	wantEqual(t, r.kubectl(t, "get", "nodes", "-l", kubeadm.WorkerLabel+"="+kubeadm.WorkerPool, "-o", "name"), "node/old-0\n")
	r.create(t, web)
	r.awaitOutput(t, "old-0 old-0", "kubectl", "get", "pods", "-o", webNodes)

	worker := r.checkJoin(t)
	r.checkEndpointSlice(t, worker)
	r.checkServingCertificate(t)
	r.checkMigration(t)
	r.checkUpgrade(t, worker)
}

// checkJoin has the worker find trustd by a name, while the signer's certificate has no address.
func (r kubeadmRig) checkJoin(t *testing.T) *client.Client {
	r.createToken(t)
	r.create(t, signerSet)
	resume := r.Kubeadm.StopDaemonSet(t, "kube-system", "lemnos-signer")
	must(r.api.CoreV1().Secrets("kube-system").Create(bounded(t), r.signerSecret(kubeadm.ControlPlaneName), metav1.CreateOptions{}))(t)
	r.endpoint = kubeadm.ControlPlaneName
	must(apply(t, insecure(t, r.at(0)), auto(r.worker(t, 0, "machine: {kubelet: {extraArgs: {rotate-server-certificates: 'true'}}}",
		fmt.Sprintf("machine: {network: {extraHostEntries: [{ip: %s, aliases: [%s]}]}}", r.Kubeadm.Address, r.endpoint)))))(t)
	r.awaitNode(t, "node-0", corev1.ConditionTrue)
	ok(t, refuses(t, r.at(0)))

	resume()
	worker := r.admin(t, r.at(0))
	awaitStage(t, worker, runtime.MachineStageRunning)
	cert := must(serverCertificate(t, r.at(0)))(t)
	wantEqual(t, fmt.Sprint(cert.DNSNames, cert.IPAddresses), "[node-0] ["+r.at(0)+"]")
	return worker
}

func (r kubeadmRig) checkEndpointSlice(t *testing.T, worker *client.Client) {
	wantAbsent[*k8s.Endpoint](t, worker, k8s.ControlPlaneAPIServerEndpointsID)
	r.create(t, sliceReader)
	eventually(t, func() error {
		endpoint, err := get[*k8s.Endpoint](t, worker, k8s.ControlPlaneAPIServerEndpointsID)
		if err != nil {
			return err
		}
		return differs(endpoint.TypedSpec().Addresses[0].String(), r.Kubeadm.Address)
	})
}

func (r kubeadmRig) checkServingCertificate(t *testing.T) {
	eventually(t, func() error { return differs(len(r.servingRequests(t)), 1) })
	csr := r.servingRequests(t)[0]
	block, _ := pem.Decode(csr.Spec.Request)
	request := must(x509.ParseCertificateRequest(block.Bytes))(t)
	wantEqual(t, fmt.Sprintln(csr.Spec.Username, request.Subject, request.DNSNames, request.IPAddresses),
		"system:node:node-0 CN=system:node:node-0,O=system:nodes [node-0] ["+r.at(0)+"]\n")

	pod := r.kubectl(t, "get", "pods", "-n", "kube-system", "-l", "k8s-app=calico-node", "--field-selector", "spec.nodeName=node-0", "-o", "name")
	logs := []string{"logs", "-n", "kube-system", strings.TrimSpace(pod)}
	wantText(t, fmt.Sprint(errOf(r.run(t, "kubectl", logs...))), "tls: internal error")
	r.kubectl(t, "certificate", "approve", csr.Name)
	r.awaitOutput(t, "calico-node is simulated", "kubectl", logs...)
}

func (r kubeadmRig) checkMigration(t *testing.T) {
	r.kubectl(t, "drain", "old-0", "--ignore-daemonsets", "--pod-selector", "app=web")
	r.awaitOutput(t, "node-0 node-0", "kubectl", "get", "pods", "-o", webNodes)
	wantEqual(t, len(r.rules(t)), 0)

	old := r.Kubeadm.Workers[0]
	old.PowerOff()
	r.kubectl(t, "delete", "node", old.Name)
	old.PowerOn()
	r.awaitNode(t, old.Name, corev1.ConditionTrue)
}

// checkUpgrade has Talos drain the worker, and then stops it under its pods.
func (r kubeadmRig) checkUpgrade(t *testing.T, worker *client.Client) {
	r.useTalosctl(t)
	r.talosctl(t, "upgrade", "-n", r.at(0), "--image", "ghcr.io/siderolabs/installer:v1.12.7")
	r.awaitOutput(t, "Talos (v1.12.7)", "kubectl", "get", "node", "node-0", "-o", "jsonpath={.status.nodeInfo.osImage}{.spec.unschedulable}")
	r.awaitOutput(t, "old-0 old-0", "kubectl", "get", "pods", "-o", webNodes)
	wantEqual(t, len(r.rules(t)), 0)
	wantEqual(t, len(r.servingRequests(t)), 1)

	r.kubectl(t, "cordon", "old-0")
	r.kubectl(t, "delete", "pods", "-l", "app=web")
	r.awaitOutput(t, "node-0 node-0", "kubectl", "get", "pods", "-o", webNodes)
	r.awaitOutput(t, "2", "kubectl", "get", "pdb", "web", "-o", "jsonpath={.status.currentHealthy}")
	ok(t, worker.Reboot(bounded(t)))
	eventually(t, func() error {
		broken := map[referee.Rule]bool{}
		for _, rule := range r.rules(t) {
			broken[rule] = true
		}
		return differs(broken, map[referee.Rule]bool{referee.UndrainedReboot: true, referee.BudgetOverridden: true})
	})
}
