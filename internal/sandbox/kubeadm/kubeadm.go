// Package kubeadm stands in for a cluster that kubeadm has made: one control plane with real
// programs, a CNI, and workers that do not run Talos. Its kubelets are simulated.
package kubeadm

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/siderolabs/talos/pkg/machinery/constants"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"lemnos.dev/lemnos/internal/sandbox/live"
	"lemnos.dev/lemnos/internal/sandbox/node"
	"lemnos.dev/lemnos/internal/sandbox/plane"
	"lemnos.dev/lemnos/internal/sandbox/realkube"
)

// What the cluster is made with.
const (
	ControlPlaneName = "kubeadm-control-plane"
	// WorkerLabel has the value WorkerPool on each worker.
	WorkerLabel = "example.com/pool"
	WorkerPool  = "old"
	PodCIDR     = "10.244.0.0/16"
	ServiceCIDR = "10.96.0.0/12"
	MaxWorkers  = plane.MaxOthers

	osImage = "Ubuntu 24.04.3 LTS"
	domain  = "cluster.local"
)

// startTimeout leaves room for a busy computer. An idle one needs a few seconds.
const startTimeout = 3 * time.Minute

// Options describe the cluster.
type Options struct {
	Workers int
	// Dir gets the cluster's data and logs. Start empties it.
	Dir      string
	Programs realkube.Programs
	// Lemnosd is the program of the pods that really run.
	Lemnosd string
	Site    *node.Site
	Log     *slog.Logger
}

// Cluster is a running cluster.
type Cluster struct {
	*plane.Plane
	// KubeconfigPath is the absolute path of its admin.conf.
	KubeconfigPath string
	Version        *version.Version
	// Workers are called old-0, old-1 and so on.
	Workers []*plane.Node
}

// Start returns once every Node is Ready. ctx bounds only the start.
func Start(ctx context.Context, o Options) (*Cluster, error) {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	p, err := plane.Open(ctx, plane.Options{Name: "kubeadm", Dir: o.Dir, Programs: o.Programs, Lemnosd: o.Lemnosd, Site: o.Site, Log: o.Log})
	if err != nil {
		return nil, fmt.Errorf("start the kubeadm cluster: %w", err)
	}
	c := &Cluster{Plane: p}
	if err := c.start(ctx, o.Workers); err != nil {
		c.Close()
		return nil, fmt.Errorf("start the kubeadm cluster, whose logs are in %s: %w", o.Dir, err)
	}
	return c, nil
}

func (c *Cluster) start(ctx context.Context, workers int) (err error) {
	pods, services := []string{PodCIDR}, []string{ServiceCIDR}
	if err := c.Start(ctx, plane.Spec{
		Names: []string{ControlPlaneName}, Domain: domain, PodCIDRs: pods, ServiceCIDRs: services,
		Plugins: []string{"NodeRestriction"}, APIServerArgs: map[string]string{"anonymous-auth": "true"},
	}, nil); err != nil {
		return err
	}
	if c.Version, err = c.Build(); err != nil {
		return err
	}
	if err := c.startControlPlaneNode(ctx); err != nil {
		return err
	}
	for i := range workers {
		worker, err := c.StartNode(plane.NodeSpec{
			Name: fmt.Sprint("old-", i), Address: c.Other(i), OSImage: osImage, Version: c.Version, Labels: map[string]string{WorkerLabel: WorkerPool},
		})
		if err != nil {
			return err
		}
		c.Workers = append(c.Workers, worker)
	}
	if err := live.Await(ctx, func() error {
		return c.InstallKubeadm(ctx, plane.Kubeadm{
			Version: "v" + c.Version.String(), Domain: domain, PodCIDRs: pods, ServiceCIDRs: services, Endpoint: c.Endpoint(),
			Addons: []plane.Addon{plane.CoreDNS, plane.KubeProxy, plane.Calico},
		})
	}); err != nil {
		return err
	}
	c.KubeconfigPath, err = c.WriteKubeconfig("kubernetes", plane.KubeadmAdmin)
	return errors.Join(err, c.AwaitUsable(ctx, 1+workers))
}

// startControlPlaneNode marks the Node as an administrator, since a kubelet may not.
func (c *Cluster) startControlPlaneNode(ctx context.Context) error {
	if _, err := c.StartNode(plane.NodeSpec{Name: ControlPlaneName, Address: c.Address(), OSImage: osImage, Version: c.Version, StaticPods: c.staticPods()}); err != nil {
		return err
	}
	api, err := c.Admin()
	if err != nil {
		return err
	}
	defer api.Close()
	return live.Await(ctx, func() error {
		n, err := api.CoreV1().Nodes().Get(ctx, ControlPlaneName, metav1.GetOptions{})
		if err != nil {
			return err
		}
		n.Labels[constants.LabelNodeRoleControlPlane], n.Labels[corev1.LabelNodeExcludeBalancers] = "", ""
		if taint := (corev1.Taint{Key: constants.LabelNodeRoleControlPlane, Effect: corev1.TaintEffectNoSchedule}); !slices.Contains(n.Spec.Taints, taint) {
			n.Spec.Taints = append(n.Spec.Taints, taint)
		}
		_, err = api.CoreV1().Nodes().Update(ctx, n, metav1.UpdateOptions{})
		return err
	})
}

func (c *Cluster) staticPods() (pods []corev1.Pod) {
	for _, name := range []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler"} {
		pods = append(pods, corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: metav1.NamespaceSystem, Labels: map[string]string{"component": name, "tier": "control-plane"}},
			Spec:       corev1.PodSpec{HostNetwork: true, Containers: []corev1.Container{{Name: name, Image: "registry.k8s.io/" + name + ":v" + c.Version.String()}}},
			Status:     corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}},
		})
	}
	return pods
}
