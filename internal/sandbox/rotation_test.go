package sandbox_test

import (
	"crypto"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/siderolabs/talos/pkg/machinery/client"
	"github.com/siderolabs/talos/pkg/machinery/resources/k8s"
	"google.golang.org/grpc/codes"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/keyutil"

	"lemnos.dev/lemnos/internal/sandbox/kubelet"
)

func podsOf(t *testing.T, api kubernetes.Interface, app string) ([]corev1.Pod, error) {
	t.Helper()
	list, err := api.CoreV1().Pods("kube-system").List(bounded(t), metav1.ListOptions{LabelSelector: "k8s-app=" + app})
	if err != nil {
		return nil, err
	}
	return list.Items, nil
}

// askKubelet reads a byte of the log of a Node's kube-proxy.
func askKubelet(t *testing.T, api kubernetes.Interface, node string) error {
	t.Helper()
	pods, err := podsOf(t, api, "kube-proxy")
	i := slices.IndexFunc(pods, func(p corev1.Pod) bool { return p.Spec.NodeName == node && kubelet.IsReady(&p) })
	if i < 0 {
		return errors.Join(err, fmt.Errorf("no kube-proxy runs on %s", node))
	}
	options := &corev1.PodLogOptions{Container: "kube-proxy", TailLines: new(int64(1)), LimitBytes: new(int64(1))}
	text, err := api.CoreV1().Pods("kube-system").GetLogs(pods[i].Name, options).DoRaw(bounded(t))
	if err != nil {
		return err
	}
	return differs(len(text), 1)
}

func awaitKubelets(t *testing.T, api kubernetes.Interface, n int) {
	t.Helper()
	for i := range n {
		name := fmt.Sprint("node-", i)
		eventually(t, func() error {
			node, err := api.CoreV1().Nodes().Get(bounded(t), name, metav1.GetOptions{})
			return errors.Join(err, differs(kubelet.NodeReady(node), true), askKubelet(t, api, name))
		})
	}
}

func wantKeyID(t *testing.T, api kubernetes.Interface, key []byte) {
	t.Helper()
	public := must(keyutil.ParsePrivateKeyPEM(key))(t).(crypto.Signer).Public()
	sum := sha256.Sum256(must(x509.MarshalPKIXPublicKey(public))(t))
	set := string(must(api.Discovery().RESTClient().Get().AbsPath("/openid/v1/jwks").DoRaw(bounded(t)))(t))
	wantText(t, set, `"kid":"`+base64.RawURLEncoding.EncodeToString(sum[:])+`"`)
	wantEqual(t, strings.Count(set, `"kid"`), 1)
}

func hasToken(pod corev1.Pod) bool {
	return slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool {
		return v.Projected != nil && v.Projected.Sources[0].ServiceAccountToken != nil
	})
}

// checkCredentials needs two Ready Nodes.
func checkCredentials(t *testing.T, r *rig, api kubernetes.Interface) {
	t.Run("the API server reaches each kubelet, unless that refuses", func(t *testing.T) {
		awaitKubelets(t, api, 2)
		r.Fault(t, r.at(1), "kubelet-refuses")
		wantEqual(t, apierrors.IsUnauthorized(askKubelet(t, api, "node-1")), true)
		ok(t, askKubelet(t, api, "node-0"))
		r.Fault(t, r.at(1), "heal")
		ok(t, askKubelet(t, api, "node-1"))
	})
	t.Run("the service account key is published", func(t *testing.T) { wantKeyID(t, api, r.secrets.Certs.K8sServiceAccount.Key) })
	t.Run("a pod gets a token unless it declines", func(t *testing.T) {
		for _, wanted := range []bool{true, false} {
			eventually(t, func() error {
				pod, err := api.CoreV1().Pods("kube-system").Create(bounded(t), &corev1.Pod{
					ObjectMeta: metav1.ObjectMeta{Name: "probe"},
					Spec:       corev1.PodSpec{AutomountServiceAccountToken: &wanted, Containers: []corev1.Container{{Name: "app", Image: "example.invalid/app"}}},
				}, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
				return errors.Join(err, differs(hasToken(*pod), wanted))
			})
		}
	})
	t.Run("an evicted daemon comes back", func(t *testing.T) {
		old := must(podsOf(t, api, "flannel"))(t)[0]
		ok(t, api.CoreV1().Pods(old.Namespace).EvictV1(bounded(t), &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: old.Namespace, Name: old.Name}}))
		eventually(t, func() error {
			pods, err := podsOf(t, api, "flannel")
			pods = slices.DeleteFunc(pods, func(p corev1.Pod) bool { return p.UID == old.UID || !kubelet.IsReady(&p) || !hasToken(p) })
			return errors.Join(err, differs(len(pods), 2))
		})
	})
}

func TestKeysAndTokensRotate(t *testing.T) { inVirtualCluster(t, testKeysAndTokensRotate) }

func testKeysAndTokensRotate(t *testing.T, r *rig, nodes []*client.Client) {
	api, next, oldWorker := r.kubernetes(t, nodes[0]), must(newSecrets())(t), r.worker(t, 3)
	tokens := api.CoreV1().Secrets("kube-system")
	oldToken, _, _ := strings.Cut(r.secrets.Secrets.BootstrapToken, ".")
	r.secrets.Certs.K8sServiceAccount, r.secrets.Secrets.BootstrapToken = next.Certs.K8sServiceAccount, next.Secrets.BootstrapToken
	for i, c := range nodes[:3] {
		must(apply(t, c, withoutReboot(r.controlPlane(t, i))))(t)
	}
	time.Sleep(time.Minute)
	wantKeyID(t, api, next.Certs.K8sServiceAccount.Key)
	wantEqual(t, must(get[*k8s.SecretsStatus](t, nodes[0], k8s.StaticPodSecretsStaticPodID))(t).TypedSpec().Version, "2")
	wantEqual(t, must(podsOf(t, api, "kube-apiserver"))(t)[0].Annotations["talos.dev/secrets-version"], "2")
	wantEqual(t, len(must(tokens.List(bounded(t), metav1.ListOptions{FieldSelector: "type=bootstrap.kubernetes.io/token"}))(t).Items), 2)

	// A kubelet that has lost its certificate needs a token that still exists.
	ok(t, tokens.Delete(bounded(t), "bootstrap-token-"+oldToken, metav1.DeleteOptions{}))
	r.Fault(t, r.at(3), "lose-disk")
	worker := r.configure(t, 3, oldWorker)
	time.Sleep(time.Minute)
	wantEqual(t, kubelet.NodeReady(must(api.CoreV1().Nodes().Get(bounded(t), "node-3", metav1.GetOptions{}))(t)), false)
	must(apply(t, worker, withoutReboot(r.worker(t, 3))))(t)
	awaitKubelets(t, api, 4)

	// A kubelet answers only an API server whose authority it trusts.
	issuing := r.secrets.Certs.K8s
	accept := func(crt []byte) string {
		return "cluster: {acceptedCAs: [{crt: " + base64.StdEncoding.EncodeToString(crt) + "}]}"
	}
	must(apply(t, nodes[1], withoutReboot(r.controlPlane(t, 1, accept(next.Certs.K8s.Crt)))))(t)
	r.secrets.Certs.K8s = next.Certs.K8s
	must(apply(t, nodes[0], withoutReboot(r.controlPlane(t, 0, accept(issuing.Crt)))))(t)
	time.Sleep(time.Minute)
	api = r.kubernetes(t, nodes[0])
	ok(t, askKubelet(t, api, "node-1"))
	wantEqual(t, apierrors.IsUnauthorized(askKubelet(t, api, "node-2")), true)

	r.secrets.TrustdInfo.Token = next.TrustdInfo.Token
	wantStatus(t, errOf(apply(t, worker, withoutReboot(r.worker(t, 3)))), codes.InvalidArgument, "can't be applied in immediate mode")
	must(apply(t, worker, auto(r.worker(t, 3))))(t)
	time.Sleep(time.Minute)
	wantStatus(t, send(t, worker, "Version"), codes.Unavailable, "connection refused")
}
