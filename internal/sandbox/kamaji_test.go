package sandbox_test

import (
	"encoding/base64"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/siderolabs/talos/pkg/machinery/client"
	"github.com/siderolabs/talos/pkg/machinery/resources/runtime"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"lemnos.dev/lemnos/internal/sandbox/cloud"
	"lemnos.dev/lemnos/internal/sandbox/referee"
	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
)

const (
	tenantControlPlane = `
apiVersion: kamaji.clastix.io/v1alpha1
kind: TenantControlPlane
metadata: {name: blue}
spec:
  controlPlane:
    deployment:
      additionalContainers: [` + signerContainer + `]
      additionalVolumes: [` + signerVolume + `]
    service: {serviceType: LoadBalancer, additionalPorts: [{name: trustd, port: 50001, targetPort: trustd}]}
  kubernetes: {version: v1.33.4, kubelet: {}}
  networkProfile: {certSANs: [blue.example.invalid], podCidr: 10.243.0.0/16, serviceCidr: 10.95.0.0/16}
  addons: {coreDNS: {}, kubeProxy: {}}
`
	sleeper = `{apiVersion: kamaji.clastix.io/v1alpha1, kind: TenantControlPlane, metadata: {name: green}, spec: {networkProfile: {address: %s},
  controlPlane: {deployment: {replicas: 0}, service: {serviceType: LoadBalancer}}, kubernetes: {version: v1.34.3, kubelet: {}}}}`
	flannel = `{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: kube-flannel, namespace: kube-system}, spec: {selector: {matchLabels: {app: flannel}},
  template: {metadata: {labels: {app: flannel}}, spec: {hostNetwork: true, tolerations: [{operator: Exists}], containers: [{name: flannel, image: flannel}]}}}}`
	workerVM = `
{apiVersion: v1, kind: Secret, metadata: {name: w}, data: {userData: %s}}
---
{apiVersion: kubevirt.io/v1, kind: VirtualMachine, metadata: {name: w}, spec: {runStrategy: Always, instancetype: {name: u1.medium},
  dataVolumeTemplates: [{metadata: {name: w}, spec: {storage: {}, source: {http: {url: "https://factory.invalid/image/%s/v1.12.6/openstack-amd64.raw.xz"}}}}],
  template: {spec: {domain: {devices: {disks: [{name: system, disk: {bus: virtio}}]}},
    volumes: [{name: system, dataVolume: {name: w}}, {name: config, cloudInitConfigDrive: {secretRef: {name: w}}}]}}}}
`
	versionStatus = "jsonpath={.status.kubernetesResources.version.status} {.status.kubernetesResources.version.version}"
)

type kamajiRig struct {
	*hostedRig
	management kubernetes.Interface
	tenant     *sandboxtest.Tenant
}

// The steps build on each other.
func TestKamaji(t *testing.T) {
	t.Parallel()
	r := &kamajiRig{hostedRig: newHostedRig(t, sandboxtest.Options{Hosts: 1, VMs: 1, Light: true, Management: true})}
	r.management = connect(t, r.Kubeconfig)
	r.checkProvisioning(t)
	r.checkPinnedAddress(t)
	r.checkJoin(t)
	host := r.checkSigning(t)
	r.checkSidecarOutage(t, host)
	r.checkUpgrade(t)
	r.checkDeletion(t)
}

func (r *kamajiRig) manage(t *testing.T, args ...string) string {
	t.Helper()
	return r.kubectl(t, append([]string{"--kubeconfig", r.Kubeconfig}, args...)...)
}

func (r *kamajiRig) awaitVersion(t *testing.T, want string) {
	t.Helper()
	r.awaitOutput(t, want, "kubectl", "--kubeconfig", r.Kubeconfig, "get", "tenantcontrolplane", "blue", "-o", versionStatus)
}

func (r *kamajiRig) checkProvisioning(t *testing.T) {
	wantEqual(t, strings.Contains(r.manage(t, "get", "crd", "-o", "name"), "kamaji"), false)
	r.InstallKamaji(t)
	r.manage(t, "apply", "--server-side", "-f", r.write(t, "blue.yaml", tenantControlPlane))
	r.tenant = r.Tenant(t, "default", "blue")
	r.serve(t, r.tenant.Kubeconfig, r.tenant.Client)
	r.awaitVersion(t, "Ready v1.33.4")

	address := r.manage(t, "get", "service", "blue", "-o", "jsonpath={.status.loadBalancer.ingress[0].ip}")
	wantEqual(t, r.endpoint, address)
	wantEqual(t, r.manage(t, "get", "tenantcontrolplane", "blue", "-o",
		"jsonpath={.status.controlPlaneEndpoint} {.status.certificates.ca.secretName} {.status.kubeconfig.admin.secretName} {.spec.networkProfile.dnsServiceIPs[0]}"),
		address+":6443 blue-ca blue-admin-kubeconfig 10.95.0.10")
	secrets := r.management.CoreV1().Secrets("default")
	wantEqual(t, must(secrets.Get(bounded(t), "blue-ca", metav1.GetOptions{}))(t).Data["ca.crt"], r.secrets.Certs.K8s.Crt)
	kubeconfigs := must(secrets.Get(bounded(t), "blue-admin-kubeconfig", metav1.GetOptions{}))(t).Data
	wantEqual(t, slices.Sorted(maps.Keys(kubeconfigs)), []string{"admin.conf", "admin.svc", "super-admin.conf", "super-admin.svc"})

	wantEqual(t, must(r.api.Discovery().ServerVersion())(t).Minor, "33")
	wantEqual(t, r.kubectl(t, "--tls-server-name", "blue.example.invalid", "get", "service", "kubernetes", "-o", "jsonpath={.spec.clusterIP}"), "10.95.0.1")
	wantEqual(t, r.kubectl(t, "get", "endpointslice", "kubernetes", "-o", "jsonpath={.endpoints[0].addresses[0]}"), address)
	wantEqual(t, r.kubectl(t, "get", "secrets", "--all-namespaces", "-o", "name"), "")
}

// checkPinnedAddress uses a second tenant, which sleeps to save the cost of an API server.
func (r *kamajiRig) checkPinnedAddress(t *testing.T) {
	address := r.Spare(t)
	r.manage(t, "create", "-f", r.write(t, "green.yaml", fmt.Sprintf(sleeper, address)))
	r.awaitOutput(t, "Sleeping v1.34.3 "+address+":6443", "kubectl", "--kubeconfig", r.Kubeconfig, "get", "tenantcontrolplane", "green", "-o",
		versionStatus+" {.status.controlPlaneEndpoint}")
	wantEqual(t, r.manage(t, "get", "service", "green", "-o", "jsonpath={.status.loadBalancer.ingress[0].ip}"), address)
	r.manage(t, "delete", "tenantcontrolplane", "green")
}

// checkJoin brings up a host and a VM before the signer has its Secret.
func (r *kamajiRig) checkJoin(t *testing.T) {
	r.createToken(t)
	// Only NodeRestriction, which Kamaji leaves off, would refuse this label.
	const restricted = "machine: {nodeLabels: {node-role.kubernetes.io/worker: 'yes'}}"
	must(apply(t, insecure(t, r.at(0)), auto(r.worker(t, 0, kubeletImage("v1.33.4"), restricted))))(t)
	userData := base64.StdEncoding.EncodeToString(r.worker(t, 1, kubeletImage("v1.33.4")))
	r.manage(t, "create", "-f", r.write(t, "vm.yaml", fmt.Sprintf(workerVM, userData, cloud.PlainSchematic)))
	r.awaitNode(t, "node-0", corev1.ConditionFalse)
	r.awaitNode(t, "node-1", corev1.ConditionFalse)
	r.create(t, flannel)
	r.awaitOutput(t, "True True", "kubectl", "get", "nodes", "-o", readiness)
	wantEqual(t, r.kubectl(t, "get", "nodes", "-l", "node-role.kubernetes.io/worker", "-o", "name"), "node/node-0\n")
	wantText(t, r.kubectl(t, "get", "node", "node-0", "-o", "jsonpath={.spec.podCIDR}"), "10.243.")
	wantEqual(t, len(r.servingRequests(t)), 0)
	ok(t, refuses(t, r.at(0)))
}

// checkSigning gives the running sidecars a Secret that is for another name, and then corrects it.
func (r *kamajiRig) checkSigning(t *testing.T) *client.Client {
	secrets := r.management.CoreV1().Secrets("default")
	must(secrets.Create(bounded(t), r.signerSecret("other.example.invalid"), metav1.CreateOptions{}))(t)
	eventually(t, func() error {
		cert, err := certificateAt(t, net.JoinHostPort(r.endpoint, "50001"))
		if err != nil {
			return err
		}
		return cert.VerifyHostname("other.example.invalid")
	})
	wantClosed(t, r.at(0))

	must(secrets.Update(bounded(t), r.signerSecret(r.endpoint), metav1.UpdateOptions{}))(t)
	host, vm := r.admin(t, r.at(0)), r.VMs(t)[0].Address
	awaitStage(t, host, runtime.MachineStageRunning)
	awaitStage(t, r.admin(t, vm), runtime.MachineStageRunning)
	wantEqual(t, r.manage(t, "get", "pods", "-o", "jsonpath={.items[*].status.containerStatuses[?(@.name=='signer')].restartCount}"), "0 0")
	r.useTalosctl(t)
	wantText(t, r.talosctl(t, "version", "-n", r.at(0)), "v1.12.6")
	wantText(t, fmt.Sprint(errOf(r.run(t, "talosctl", "version", "-n", vm))), "no request forwarding")
	return host
}

func (r *kamajiRig) checkSidecarOutage(t *testing.T, host *client.Client) {
	resume := r.tenant.StopSidecars()
	r.awaitVersion(t, "NotReady v1.33.4")
	if _, err := connect(t, r.tenant.Kubeconfig).Discovery().RESTClient().Get().AbsPath("/version").MaxRetries(0).DoRaw(bounded(t)); err == nil {
		t.Error("the Service answers with no pod ready")
	}
	unblock := r.tenant.BlockPort(50001)
	ok(t, host.Reboot(bounded(t)))
	awaitClosed(t, r.at(0))
	resume()
	r.awaitVersion(t, "Ready v1.33.4")
	r.kubectl(t, "get", "nodes")
	wantClosed(t, r.at(0))
	unblock()
	awaitStage(t, host, runtime.MachineStageRunning)
	wantEqual(t, r.rules(t), []referee.Rule{referee.UndrainedReboot})
}

func (r *kamajiRig) checkUpgrade(t *testing.T) {
	setVersion := func(version string) error {
		return errOf(r.run(t, "kubectl", "--kubeconfig", r.Kubeconfig, "patch", "tenantcontrolplane", "blue", "--type=merge",
			"-p", fmt.Sprintf(`{"spec": {"kubernetes": {"version": %q}}}`, version)))
	}
	setKubelet := func(address string, i int) {
		must(apply(t, r.admin(t, address), withoutReboot(r.worker(t, i))))(t)
		r.awaitOutput(t, "v1.34.3", "kubectl", "get", "node", fmt.Sprint("node-", i), "-o", "jsonpath={.status.nodeInfo.kubeletVersion}")
	}
	wantText(t, fmt.Sprint(setVersion("v1.35.0")), "skips a minor")
	setKubelet(r.at(0), 0)
	want := []referee.Rule{referee.UndrainedReboot, referee.KubeletTooNew}
	wantEqual(t, r.rules(t), want)

	ok(t, setVersion("v1.34.3"))
	r.awaitVersion(t, "Upgrading v1.33.4")
	r.awaitVersion(t, "Ready v1.34.3")
	wantText(t, r.kubectl(t, "get", "--raw", "/version"), "v1.34.")
	setKubelet(r.VMs(t)[0].Address, 1)
	wantEqual(t, r.rules(t), want)
}

// checkDeletion takes a VM away undrained, which the end of the whole cluster excuses.
func (r *kamajiRig) checkDeletion(t *testing.T) {
	earlier := r.rules(t)
	r.awaitNode(t, "node-1", corev1.ConditionTrue)
	r.manage(t, "delete", "virtualmachine", "w")
	eventually(t, func() error { return differs(r.rules(t), append(slices.Clip(earlier), referee.UndrainedReboot)) })

	r.manage(t, "delete", "tenantcontrolplane", "blue")
	wantEqual(t, r.rules(t), earlier)
	if _, err := r.api.Discovery().ServerVersion(); err == nil {
		t.Error("the API server outlives its TenantControlPlane")
	}
}
