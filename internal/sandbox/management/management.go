// Package management runs a Kubernetes cluster for the operator to live on: real
// etcd, API server, controller manager and scheduler, and Nodes whose kubelets run
// its pods. No Talos is under it, and no referee watches it.
//
// It has a loopback range of its own, and its pods reach every sandbox on this computer.
package management

import (
	"context"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/siderolabs/talos/pkg/machinery/constants"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"lemnos.dev/lemnos/internal/sandbox/backend"
	"lemnos.dev/lemnos/internal/sandbox/plane"
	"lemnos.dev/lemnos/internal/sandbox/podrun"
	"lemnos.dev/lemnos/internal/sandbox/realkube"
)

// startTimeout leaves room for a busy computer. An idle one needs a few seconds.
const startTimeout = 3 * time.Minute

const (
	name      = "management"
	nodeCount = 2
)

// podSecurity enforces what Talos does by default.
var podSecurity = backend.AdmissionPlugin{Name: "PodSecurity", Configuration: map[string]any{
	"apiVersion": "pod-security.admission.config.k8s.io/v1", "kind": "PodSecurityConfiguration",
	"defaults":   map[string]string{"enforce": "baseline"},
	"exemptions": map[string][]string{"namespaces": {metav1.NamespaceSystem}},
}}

// Options describe a management cluster.
type Options struct {
	// Dir gets the cluster's data and logs. Start empties it.
	Dir      string
	Programs realkube.Programs
	// Lemnosd is the program that pods run, as for [podrun.NewRuntime].
	Lemnosd string
	// Prepare may be nil.
	Prepare plane.Prepare
	Log     *slog.Logger
}

// Cluster is a running management cluster.
type Cluster struct {
	// Kubeconfig is the absolute path of an administrator's kubeconfig.
	Kubeconfig string
	// Pods has the processes of the cluster's pods.
	Pods *podrun.Runtime

	plane  *plane.Plane
	closed atomic.Bool
}

// Start returns once a pod could be scheduled and run. ctx bounds only the start.
func Start(ctx context.Context, options Options) (*Cluster, error) {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	p, err := plane.Open(ctx, plane.Options{Name: name, Dir: options.Dir, Programs: options.Programs, Lemnosd: options.Lemnosd, Log: options.Log})
	if err != nil {
		return nil, fmt.Errorf("start the management cluster: %w", err)
	}
	c := &Cluster{Pods: p.Pods, plane: p}
	if err := c.start(ctx, options.Prepare); err != nil {
		c.Close()
		return nil, fmt.Errorf("start the management cluster, whose logs are in %s: %w", options.Dir, err)
	}
	return c, nil
}

func (c *Cluster) start(ctx context.Context, prepare plane.Prepare) error {
	if err := c.plane.Start(ctx, plane.Spec{
		PodCIDRs: []string{constants.DefaultIPv4PodNet}, ServiceCIDRs: []string{constants.DefaultIPv4ServiceNet},
		Plugins: []string{"NodeRestriction"}, Admission: []backend.AdmissionPlugin{podSecurity},
	}, prepare); err != nil {
		return err
	}
	version, err := c.plane.Build()
	if err != nil {
		return err
	}
	for i := range nodeCount {
		spec := plane.NodeSpec{Name: fmt.Sprint(name, "-", i), Address: c.plane.Other(i), OSImage: "Lemnos sandbox", Version: version, Networked: true}
		if _, err := c.plane.StartNode(spec); err != nil {
			return err
		}
	}
	if c.Kubeconfig, err = c.plane.WriteKubeconfig(name, plane.User{Name: "admin", Group: "system:masters"}); err != nil {
		return err
	}
	return c.plane.AwaitUsable(ctx, nodeCount)
}

// AdminConfig reaches the cluster as an administrator.
func (c *Cluster) AdminConfig() *rest.Config { return c.plane.AdminConfig() }

// RestartAPIServer kills it, with the controller manager and the scheduler, and after a
// time away returns once it is ready again. etcd and the pods keep running.
func (c *Cluster) RestartAPIServer(ctx context.Context, away time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, away+startTimeout)
	defer cancel()
	if err := c.plane.Restart(ctx, away); err != nil {
		return fmt.Errorf("restart the management cluster's API server: %w", err)
	}
	return nil
}

// Close kills every pod and program, and frees the range. The files stay. It may be
// called again.
func (c *Cluster) Close() {
	c.closed.Store(true)
	c.plane.Close()
}

// Closed reports whether Close has been called.
func (c *Cluster) Closed() bool { return c.closed.Load() }
