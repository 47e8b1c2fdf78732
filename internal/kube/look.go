package kube

import (
	"context"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/gate"
	"lemnos.dev/lemnos/internal/pack/install"
	"lemnos.dev/lemnos/internal/version"
)

// Look reads the Nodes with their control plane pods, and whatever else is in
// scope. It never fails: an API that cannot be read is a fact.
func (c *Client) Look(ctx context.Context, scope facts.KubernetesScope) facts.Kubernetes {
	k := facts.Kubernetes{Reachable: true}
	err := c.use(ctx, func(ctx context.Context, s *server) (err error) {
		k.Nodes, k.Revision, err = s.nodes(ctx, scope)
		return err
	})
	if err == nil && scope.Drain != "" {
		err = c.use(ctx, func(ctx context.Context, s *server) (err error) {
			k.Pods, k.Volumes, err = s.workloads(ctx, scope.Drain)
			return err
		})
	}
	if err == nil {
		err = c.use(ctx, func(ctx context.Context, s *server) error { return s.credentials(ctx, scope, &k) })
	}
	if err == nil && scope.Budgets {
		k.Budgets, err = c.budgets(ctx)
	}
	if err == nil && scope.Pack != "" {
		k.Pack, err = install.Current(ctx, c.Packs(), scope.Pack)
	}
	if err == nil && scope.Provided {
		err = c.use(ctx, func(ctx context.Context, s *server) (err error) {
			k.APIServer, err = s.apiServer(ctx)
			return err
		})
	}
	if err == nil && (behind(k.Nodes, scope.Upgrade) || scope.Provided && k.APIServer.Minor < scope.Upgrade.Minor) {
		k.RemovedAPIs, err = c.removedAPIs(ctx)
	}
	if err != nil {
		return facts.Kubernetes{Problem: err.Error()}
	}

	k.Gates = map[gate.Selector]facts.Selection{}
	for _, selector := range scope.Gates {
		k.Gates[selector] = c.selection(ctx, selector)
	}
	return k
}

func (s *server) nodes(ctx context.Context, scope facts.KubernetesScope) (map[string]facts.Node, int64, error) {
	options := metav1.ListOptions{}
	if scope.Node != "" {
		options.FieldSelector = fields.OneTermEqualSelector("metadata.name", scope.Node).String()
	}
	list, err := s.CoreV1().Nodes().List(ctx, options)
	if err != nil {
		return nil, 0, err
	}
	nodes := make(map[string]facts.Node, len(list.Items))
	for i := range list.Items {
		object := &list.Items[i]
		node := nodeFacts(object)
		if scope.Labels {
			node.Labels, node.Talos, node.Machine = object.Labels, strings.HasPrefix(object.Status.NodeInfo.OSImage, "Talos"), object.Annotations["cluster.x-k8s.io/machine"]
		}
		nodes[node.Name] = node
	}
	revision, _ := strconv.ParseInt(list.ResourceVersion, 10, 64) // Zero says that it is unknown.
	if scope.Heartbeats {
		if err := s.heartbeats(ctx, options, nodes); err != nil {
			return nil, 0, err
		}
	}
	if scope.Worker {
		return nodes, revision, nil
	}

	pods, err := s.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{LabelSelector: "k8s-app in (kube-apiserver,kube-controller-manager,kube-scheduler)"})
	if err != nil {
		return nil, 0, err
	}
	for i := range pods.Items {
		pod := &pods.Items[i]
		if node, ok := nodes[pod.Spec.NodeName]; ok && podReady(pod) {
			node.StaticPods = append(node.StaticPods, facts.StaticPod{
				Name: pod.Labels["k8s-app"], Image: pod.Spec.Containers[0].Image, Revision: facts.PodRevision(pod.Annotations),
			})
			nodes[node.Name] = node
		}
	}
	return nodes, revision, nil
}

func (s *server) heartbeats(ctx context.Context, options metav1.ListOptions, nodes map[string]facts.Node) error {
	leases, err := s.CoordinationV1().Leases(corev1.NamespaceNodeLease).List(ctx, options)
	if err != nil {
		return err
	}
	for _, lease := range leases.Items {
		if node, ok := nodes[lease.Name]; ok && lease.Spec.RenewTime != nil {
			node.Heartbeat = lease.Spec.RenewTime.Time
			nodes[lease.Name] = node
		}
	}
	return nil
}

func nodeFacts(node *corev1.Node) facts.Node {
	n := facts.Node{Name: node.Name, Cordoned: node.Spec.Unschedulable, BootID: node.Status.NodeInfo.BootID}
	n.CordonedFor, n.ProviderID = facts.Purpose(node.Annotations[cordonAnnotation]), node.Spec.ProviderID
	for _, taint := range node.Spec.Taints {
		n.Uninitialized = n.Uninitialized || taint.Key == "node.cloudprovider.kubernetes.io/uninitialized"
		n.Condemned = n.Condemned || taint.Key == "ToBeDeletedByClusterAutoscaler"
	}
	if kubelet, err := version.Parse(node.Status.NodeInfo.KubeletVersion); err == nil {
		n.Kubelet = kubelet
	}
	for _, entry := range node.Status.Addresses {
		if address, err := netip.ParseAddr(entry.Address); err == nil {
			n.Addresses = append(n.Addresses, address)
		}
	}
	for _, condition := range node.Status.Conditions {
		if condition.Status == corev1.ConditionTrue {
			n.Conditions = append(n.Conditions, string(condition.Type))
		}
		if condition.Type != corev1.NodeReady {
			continue
		}
		n.Ready, n.Silent = condition.Status == corev1.ConditionTrue, condition.Status == corev1.ConditionUnknown
		if !n.Ready {
			n.Message = strings.Join(strings.Fields(condition.Message), " ")
			// The kubelet gives the cause only in its message.
			n.AwaitsCNI = condition.Status == corev1.ConditionFalse && strings.Contains(condition.Message, "NetworkReady=false")
		}
	}
	return n
}

func podReady(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}
