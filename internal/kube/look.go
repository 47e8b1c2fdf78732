package kube

import (
	"context"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/version"
)

// Look reads the Nodes, or only the one named, with their control plane pods.
// It never fails: an API that cannot be read is a fact.
func (c *Client) Look(ctx context.Context, only string) facts.Kubernetes {
	nodeOptions := metav1.ListOptions{}
	podOptions := metav1.ListOptions{LabelSelector: "k8s-app in (kube-apiserver,kube-controller-manager,kube-scheduler)"}
	if only != "" {
		nodeOptions.FieldSelector = fields.OneTermEqualSelector("metadata.name", only).String()
	}

	var (
		nodes *corev1.NodeList
		pods  *corev1.PodList
	)
	err := c.use(ctx, func(ctx context.Context, s *server) (err error) {
		if nodes, err = s.CoreV1().Nodes().List(ctx, nodeOptions); err == nil {
			pods, err = s.CoreV1().Pods(namespace).List(ctx, podOptions)
		}
		return err
	})
	if err != nil {
		return facts.Kubernetes{Problem: err.Error()}
	}

	k := facts.Kubernetes{Reachable: true, Nodes: make(map[string]facts.Node, len(nodes.Items))}
	for i := range nodes.Items {
		k.Nodes[nodes.Items[i].Name] = nodeFacts(&nodes.Items[i])
	}
	for i := range pods.Items {
		pod := &pods.Items[i]
		if node, ok := k.Nodes[pod.Spec.NodeName]; ok && podReady(pod) {
			node.StaticPods = append(node.StaticPods, facts.StaticPod{
				Name: pod.Labels["k8s-app"], Image: pod.Spec.Containers[0].Image, Revision: facts.PodRevision(pod.Annotations),
			})
			k.Nodes[node.Name] = node
		}
	}
	return k
}

func nodeFacts(node *corev1.Node) facts.Node {
	n := facts.Node{Name: node.Name, Cordoned: node.Spec.Unschedulable}
	if kubelet, err := version.Parse(node.Status.NodeInfo.KubeletVersion); err == nil {
		n.Kubelet = kubelet
	}
	for _, entry := range node.Status.Addresses {
		if address, err := netip.ParseAddr(entry.Address); err == nil {
			n.Addresses = append(n.Addresses, address)
		}
	}
	for _, condition := range node.Status.Conditions {
		if condition.Type != corev1.NodeReady {
			continue
		}
		n.Ready, n.Heartbeat = condition.Status == corev1.ConditionTrue, condition.LastHeartbeatTime.Time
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
