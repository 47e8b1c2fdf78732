package health

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"

	cosi "github.com/cosi-project/runtime/api/v1alpha1"
	"github.com/cosi-project/runtime/pkg/safe"
	"github.com/cosi-project/runtime/pkg/state/protobuf/client"
	"github.com/siderolabs/talos/pkg/machinery/api/machine"
	"github.com/siderolabs/talos/pkg/machinery/resources/k8s"
	"github.com/siderolabs/talos/pkg/machinery/resources/runtime"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/emptypb"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"lemnos.dev/lemnos/internal/sandbox/kubelet"
)

type machineCheck func(context.Context, *grpc.ClientConn) error

func (c *Cluster) onEach(addresses []string, check machineCheck) func(context.Context) error {
	return func(ctx context.Context) error {
		for _, address := range addresses {
			ctx, conn, err := c.Reach(ctx, address)
			if err == nil {
				err = check(ctx, conn)
			}
			if err != nil {
				return fmt.Errorf("%s: %w", address, err)
			}
		}
		return nil
	}
}

func answers(ctx context.Context, conn *grpc.ClientConn) error {
	_, err := machine.NewMachineServiceClient(conn).Version(ctx, &emptypb.Empty{})
	return err
}

func serviceHealthy(id string) machineCheck {
	return func(ctx context.Context, conn *grpc.ClientConn) error {
		resp, err := machine.NewMachineServiceClient(conn).ServiceList(ctx, &emptypb.Empty{})
		if err != nil {
			return err
		}
		for _, service := range resp.GetMessages()[0].GetServices() {
			if service.GetId() == id && service.GetState() == "Running" && service.GetHealth().GetHealthy() {
				return nil
			}
		}
		return fmt.Errorf("service %q is not healthy", id)
	}
}

func booted(ctx context.Context, conn *grpc.ClientConn) error {
	status, err := safe.StateGetByID[*runtime.MachineStatus](ctx, client.NewAdapter(cosi.NewStateClient(conn)), runtime.MachineStatusID)
	if err == nil && status.TypedSpec().Stage != runtime.MachineStageRunning {
		err = fmt.Errorf("stage is %s", status.TypedSpec().Stage)
	}
	return err
}

func memberHosts(ctx context.Context, conn *grpc.ClientConn) (hosts []string, err error) {
	resp, err := machine.NewMachineServiceClient(conn).EtcdMemberList(ctx, &machine.EtcdMemberListRequest{QueryLocal: true})
	if err != nil {
		return nil, err
	}
	for _, member := range resp.GetMessages()[0].GetMembers() {
		peer, err := url.Parse(member.GetPeerUrls()[0])
		if err != nil {
			return nil, err
		}
		hosts = append(hosts, peer.Hostname())
	}
	slices.Sort(hosts)
	return hosts, nil
}

func (c *Cluster) membersAgree(ctx context.Context) error {
	var first []string
	return c.onEach(c.ControlPlanes, func(ctx context.Context, conn *grpc.ClientConn) error {
		hosts, err := memberHosts(ctx, conn)
		if first == nil {
			first = hosts
		}
		if err == nil && !slices.Equal(hosts, first) {
			err = fmt.Errorf("etcd members are %q here and %q elsewhere", hosts, first)
		}
		return err
	})(ctx)
}

func (c *Cluster) membersAreControlPlanes(ctx context.Context, conn *grpc.ClientConn) error {
	hosts, err := memberHosts(ctx, conn)
	if err == nil && slices.ContainsFunc(hosts, func(h string) bool { return !slices.Contains(c.ControlPlanes, h) }) {
		err = fmt.Errorf("etcd member ips %q are not subset of control plane node ips %q", hosts, c.ControlPlanes)
	}
	return err
}

func (c *Cluster) nodesReport(ctx context.Context) error {
	found := Cluster{Kubernetes: c.Kubernetes}
	if err := found.Discover(ctx); err != nil {
		return err
	}
	if !slices.Equal(slices.Sorted(slices.Values(found.all())), slices.Sorted(slices.Values(c.all()))) {
		return fmt.Errorf("expected nodes with IPs %q, found %q", c.all(), found.all())
	}
	return nil
}

func (c *Cluster) nodesReady(ctx context.Context) error {
	return c.noNode(ctx, "not ready", func(n *corev1.Node) bool { return !kubelet.NodeReady(n) })
}

func (c *Cluster) nodesSchedulable(ctx context.Context) error {
	return c.noNode(ctx, "not schedulable", func(n *corev1.Node) bool { return n.Spec.Unschedulable })
}

func (c *Cluster) noNode(ctx context.Context, problem string, has func(*corev1.Node) bool) error {
	nodes, err := c.Kubernetes.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	var names []string
	for i := range nodes.Items {
		if has(&nodes.Items[i]) {
			names = append(names, nodes.Items[i].Name)
		}
	}
	if len(names) > 0 {
		return fmt.Errorf("some nodes are %s: %v", problem, names)
	}
	return nil
}

func (c *Cluster) componentsReady(ctx context.Context) error {
	n := len(c.ControlPlanes)
	return errors.Join(c.podsReady(ctx, k8s.APIServerID, n), c.podsReady(ctx, k8s.ControllerManagerID, n), c.podsReady(ctx, k8s.SchedulerID, n))
}

func (c *Cluster) proxyReady(ctx context.Context) error {
	if _, err := c.Kubernetes.AppsV1().DaemonSets(metav1.NamespaceSystem).Get(ctx, "kube-proxy", metav1.GetOptions{}); apierrors.IsNotFound(err) {
		return nil
	}
	return c.podsReady(ctx, "kube-proxy", 1)
}

func (c *Cluster) dnsReady(ctx context.Context) error {
	if _, err := c.Kubernetes.AppsV1().Deployments(metav1.NamespaceSystem).Get(ctx, "coredns", metav1.GetOptions{}); apierrors.IsNotFound(err) {
		return nil
	}
	return c.podsReady(ctx, "kube-dns", 1)
}

func (c *Cluster) podsReady(ctx context.Context, app string, want int) error {
	pods, err := c.Kubernetes.CoreV1().Pods(metav1.NamespaceSystem).List(ctx, metav1.ListOptions{LabelSelector: "k8s-app=" + app})
	if err != nil {
		return err
	}
	if ready := len(slices.DeleteFunc(pods.Items, func(p corev1.Pod) bool { return !kubelet.IsReady(&p) })); ready < want {
		return fmt.Errorf("%d of %d %s pods are ready", ready, want, app)
	}
	return nil
}
