package sandboxtest

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"lemnos.dev/lemnos/internal/sandbox/kubeadm"
	"lemnos.dev/lemnos/internal/sandbox/plane"
)

// Kubeadm is a running cluster that does not run Talos.
type Kubeadm struct {
	// Kubeconfig is the absolute path of its admin.conf.
	Kubeconfig string
	Config     *rest.Config
	Client     kubernetes.Interface
	// Address is that of the API server, and of the control plane's Node.
	Address string
	// Version is that of the API server and the kubelets, such as v1.34.3.
	Version string
	// Workers have the label [kubeadm.WorkerLabel], and can be powered off and on.
	Workers []*plane.Node

	running *kubeadm.Cluster
}

func newKubeadm(t testing.TB, c *kubeadm.Cluster) *Kubeadm {
	t.Helper()
	return &Kubeadm{
		Kubeconfig: c.KubeconfigPath, Config: c.AdminConfig(), Client: clientFor(t, c.AdminConfig()),
		Address: c.Address().String(), Version: "v" + c.Version.String(), Workers: c.Workers, running: c,
	}
}

// StopDaemonSet kills the processes of a DaemonSet's pods on the cluster's own Nodes, and
// holds them down until resume is called.
func (k *Kubeadm) StopDaemonSet(t testing.TB, namespace, name string) (resume func()) {
	t.Helper()
	set, err := k.Client.AppsV1().DaemonSets(namespace).Get(t.Context(), name, metav1.GetOptions{})
	if err != nil {
		t.Fatal(err)
	}
	selector, err := metav1.LabelSelectorAsSelector(set.Spec.Selector)
	if err != nil {
		t.Fatal(err)
	}
	return k.running.Pods.Hold(namespace, selector)
}
