// Package health is the cluster check that a control plane runs for
// `talosctl health`. It sees the cluster only through the Talos and Kubernetes
// APIs. The checks of memory, disk size and diagnostics are left out, since a
// simulated host cannot fail them.
package health

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/siderolabs/talos/pkg/machinery/constants"
	"google.golang.org/grpc"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"lemnos.dev/lemnos/internal/sandbox/live"
	"lemnos.dev/lemnos/internal/sandbox/pace"
)

// Cluster is the machines to check, by address, and the ways to reach them.
type Cluster struct {
	ControlPlanes, Workers []string
	// Reach returns a connection to a machine's Talos API, and the context to use on it.
	Reach      func(ctx context.Context, address string) (context.Context, *grpc.ClientConn, error)
	Kubernetes kubernetes.Interface
}

// Discover takes the machines from the cluster's Nodes.
func (c *Cluster) Discover(ctx context.Context) error {
	nodes, err := c.Kubernetes.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return fmt.Errorf("error discovering nodes: %w", err)
	}
	for _, node := range nodes.Items {
		if _, ok := node.Labels[constants.LabelNodeRoleControlPlane]; ok {
			c.ControlPlanes = append(c.ControlPlanes, internalIP(node))
		} else {
			c.Workers = append(c.Workers, internalIP(node))
		}
	}
	return nil
}

// Wait repeats each check in turn until it passes, or fails with ctx.
func (c *Cluster) Wait(ctx context.Context, progress func(line string)) error {
	progress(fmt.Sprintf("discovered nodes: %q", c.all()))
	for _, check := range []struct {
		name string
		run  func(context.Context) error
	}{
		{"etcd to be healthy", c.onEach(c.ControlPlanes, serviceHealthy("etcd"))},
		{"etcd members to be consistent across nodes", c.membersAgree},
		{"etcd members to be control plane nodes", c.onEach(c.ControlPlanes, c.membersAreControlPlanes)},
		{"apid to be ready", c.onEach(c.all(), answers)},
		{"kubelet to be healthy", c.onEach(c.ControlPlanes, serviceHealthy("kubelet"))},
		{"all nodes to finish boot sequence", c.onEach(c.all(), booted)},
		{"all k8s nodes to report", c.nodesReport},
		{"all control plane components to be ready", c.componentsReady},
		{"all k8s nodes to report ready", c.nodesReady},
		{"kube-proxy to report ready", c.proxyReady},
		{"coredns to report ready", c.dnsReady},
		{"all k8s nodes to report schedulable", c.nodesSchedulable},
	} {
		var last error
		err := live.Retry(ctx, pace.Retry, func() error {
			ctx, cancel := context.WithTimeout(ctx, pace.KubeRequest)
			defer cancel()
			err := check.run(ctx)
			if err != nil && (last == nil || err.Error() != last.Error()) {
				progress(fmt.Sprintf("waiting for %s: %s", check.name, err))
				last = err
			}
			return err
		})
		if err != nil {
			return errors.Join(err, last)
		}
		progress(fmt.Sprintf("waiting for %s: OK", check.name))
	}
	return nil
}

func (c *Cluster) all() []string { return slices.Concat(c.ControlPlanes, c.Workers) }

func internalIP(node corev1.Node) string {
	for _, address := range node.Status.Addresses {
		if address.Type == corev1.NodeInternalIP {
			return address.Address
		}
	}
	return ""
}
