package sandbox_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/siderolabs/crypto/x509"
	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
)

const (
	signerContainer = `{name: signer, image: "example.invalid/lemnos:1", command: [/lemnosd], args: ["[$(POD_IP)]:50001", /etc/signer],
      env: [{name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}], ports: [{name: trustd, containerPort: 50001}],
      securityContext: {runAsUser: 65532}, volumeMounts: [{name: signer, mountPath: /etc/signer}]}`
	signerVolume = "{name: signer, secret: {secretName: signer, optional: true}}"

	bootstrapToken = `{apiVersion: v1, kind: Secret, metadata: {name: bootstrap-token-%[1]s, namespace: kube-system}, type: bootstrap.kubernetes.io/token,
  stringData: {token-id: %[1]q, token-secret: %[2]q, usage-bootstrap-authentication: "true", auth-extra-groups: "system:bootstrappers:kubeadm:default-node-token"}}`

	noKubePrism = "machine: {features: {kubePrism: {enabled: false}}}"
)

// hostedRig makes workers for a control plane that does not run Talos.
type hostedRig struct {
	*rig
	api kubernetes.Interface
}

func newHostedRig(t *testing.T, options sandboxtest.Options) *hostedRig {
	t.Helper()
	options.Lemnosd = buildProgram(t, "signer")
	r := &hostedRig{rig: newRig(t, options, noDiscovery, noKubePrism)}
	r.secrets = must(newSecrets())(t)
	return r
}

// serve points kubectl and the workers' configs at the cluster of a kubeconfig.
func (r *hostedRig) serve(t *testing.T, kubeconfig string, api kubernetes.Interface) {
	t.Helper()
	file := must(clientcmd.LoadFromFile(kubeconfig))(t)
	r.write(t, "kubeconfig", string(must(clientcmd.Write(*file))(t)))
	cluster := file.Clusters[file.Contexts[file.CurrentContext].Cluster]
	r.api, r.secrets.Certs.K8s = api, &x509.PEMEncodedCertificateAndKey{Crt: cluster.CertificateAuthorityData}
	r.endpoint = strings.TrimSuffix(strings.TrimPrefix(cluster.Server, "https://"), ":6443")
}

func (r *hostedRig) create(t *testing.T, manifests string) {
	t.Helper()
	r.kubectl(t, "create", "-f", r.write(t, "manifests.yaml", manifests))
}

func (r *hostedRig) createToken(t *testing.T) {
	t.Helper()
	id, secret, _ := strings.Cut(r.secrets.Secrets.BootstrapToken, ".")
	r.create(t, fmt.Sprintf(bootstrapToken, id, secret))
}

// signerSecret has the signer answer under one name or address.
func (r *hostedRig) signerSecret(name string) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "signer"}, Data: map[string][]byte{
		"crt": r.secrets.Certs.OS.Crt, "key": r.secrets.Certs.OS.Key, "token": []byte(r.secrets.TrustdInfo.Token), "name": []byte(name),
	}}
}

func (r *hostedRig) awaitNode(t *testing.T, name string, ready corev1.ConditionStatus) {
	t.Helper()
	eventually(t, func() error {
		node, err := r.api.CoreV1().Nodes().Get(bounded(t), name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		for _, condition := range node.Status.Conditions {
			if condition.Type == corev1.NodeReady {
				return differs(condition.Status, ready)
			}
		}
		return fmt.Errorf("%s has no condition Ready", name)
	})
}

func (r *hostedRig) servingRequests(t *testing.T) []certificatesv1.CertificateSigningRequest {
	t.Helper()
	only := metav1.ListOptions{FieldSelector: "spec.signerName=" + certificatesv1.KubeletServingSignerName}
	return must(r.api.CertificatesV1().CertificateSigningRequests().List(bounded(t), only))(t).Items
}

func kubeletImage(version string) string {
	return "machine: {kubelet: {image: 'ghcr.io/siderolabs/kubelet:" + version + "'}}"
}
