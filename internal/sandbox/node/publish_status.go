package node

import (
	"cmp"
	"fmt"
	"net/netip"
	"strings"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/siderolabs/talos/pkg/machinery/api/machine"
	"github.com/siderolabs/talos/pkg/machinery/resources/cluster"
	"github.com/siderolabs/talos/pkg/machinery/resources/etcd"
	"github.com/siderolabs/talos/pkg/machinery/resources/k8s"
	"github.com/siderolabs/talos/pkg/machinery/resources/runtime"
	"github.com/siderolabs/talos/pkg/machinery/resources/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	kruntime "k8s.io/apimachinery/pkg/runtime"

	"lemnos.dev/lemnos/internal/sandbox/kubelet"
)

// statusResources are the resources that change as services come and go.
func (b *boot) statusResources(s state) []resource.Resource {
	unmet := b.unmetConditions(s)
	out := []resource.Resource{with(runtime.NewMachineStatus(), runtime.MachineStatusSpec{
		Stage: s.stage, Status: runtime.MachineStatusStatus{Ready: len(unmet) == 0, UnmetConditions: unmet},
	})}
	for id, svc := range s.services {
		if svc.state == running {
			out = append(out, with(v1alpha1.NewService(id), v1alpha1.ServiceSpec{Running: true, Healthy: svc.healthy, Unknown: svc.checked.IsZero()}))
		}
	}
	if !s.configured() {
		return out
	}

	if s.etcd.healthyID != 0 {
		out = append(out, with(etcd.NewMember(etcd.NamespaceName, etcd.LocalMemberID), etcd.MemberSpec{MemberID: etcd.FormatMemberID(s.etcd.healthyID)}))
	}
	for _, member := range s.neighbors.members {
		id, _, _ := strings.Cut(member.Hostname, ".")
		out = append(out, with(cluster.NewMember(cluster.NamespaceName, id), member))
	}
	for id, addrs := range map[string][]netip.Addr{
		k8s.ControlPlaneKubernetesEndpointsID: s.clusterEndpoint(),
		k8s.ControlPlaneDiscoveredEndpointsID: s.discoveredControlPlanes(),
		k8s.ControlPlaneAPIServerEndpointsID:  s.neighbors.apiServers,
	} {
		if len(addrs) > 0 {
			out = append(out, with(k8s.NewEndpoint(k8s.ControlPlaneNamespaceName, id), k8s.EndpointSpec{Addresses: addrs}))
		}
	}
	if node := s.node(); node != nil {
		out = append(out, with(k8s.NewNodeStatus(k8s.NamespaceName, node.Name), k8s.NodeStatusSpec{
			Nodename: node.Name, NodeReady: kubelet.NodeReady(node), Unschedulable: node.Spec.Unschedulable,
			Labels: node.Labels, Annotations: node.Annotations,
		}))
	}
	for _, pod := range b.staticPods(s) {
		status := pod.Status
		pod.Status = corev1.PodStatus{}
		out = append(out,
			with(k8s.NewStaticPod(k8s.NamespaceName, pod.Name), k8s.StaticPodSpec{Pod: asMap(&pod)}),
			with(k8s.NewStaticPodStatus(k8s.NamespaceName, s.staticPodID(pod)), k8s.StaticPodStatusSpec{PodStatus: asMap(&status)}),
		)
	}
	return out
}

// node returns the Node that has the machine's present name, or nil.
func (s state) node() *corev1.Node {
	if node := s.kubelet.node; node != nil && node.Name == s.nodename() {
		return node
	}
	return nil
}

func (s state) staticPodID(pod corev1.Pod) string {
	return cmp.Or(pod.Namespace, corev1.NamespaceDefault) + "/" + pod.Name + "-" + s.nodename()
}

func asMap[T corev1.Pod | corev1.PodStatus](object *T) map[string]any {
	fields, _ := kruntime.DefaultUnstructuredConverter.ToUnstructured(object) // both types always convert
	return fields
}

// unmetConditions are judged only while booting or running. In every other
// stage Talos calls the machine ready.
func (b *boot) unmetConditions(s state) (unmet []runtime.UnmetCondition) {
	if s.stage != runtime.MachineStageBooting && s.stage != runtime.MachineStageRunning {
		return nil
	}
	add := func(name string, problems ...string) {
		if len(problems) > 0 {
			unmet = append(unmet, runtime.UnmetCondition{Name: name, Reason: strings.Join(problems, ", ")})
		}
	}
	if b.site.Containers {
		add("network", "waiting on: connectivity")
	}
	add("services", s.serviceProblems()...)
	if !s.configured() {
		return unmet
	}

	var pods []string
	for _, pod := range b.staticPods(s) {
		if !kubelet.IsReady(&pod) {
			pods = append(pods, s.staticPodID(pod)+" not ready")
		}
	}
	add("staticPods", pods...)
	switch node := s.node(); {
	case s.config.Machine().Kubelet().SkipNodeRegistration():
	case node == nil:
		add("nodeReady", fmt.Sprintf("node %q status is not available yet", s.nodename()))
	case !kubelet.NodeReady(node):
		add("nodeReady", fmt.Sprintf("node %q is not ready", node.Name))
	}
	return unmet
}

func (b *boot) statusEvent(s state) *machine.MachineStatusEvent {
	status := &machine.MachineStatusEvent_MachineStatus{}
	for _, condition := range b.unmetConditions(s) {
		status.UnmetConditions = append(status.UnmetConditions,
			&machine.MachineStatusEvent_MachineStatus_UnmetCondition{Name: condition.Name, Reason: condition.Reason})
	}
	status.Ready = len(status.UnmetConditions) == 0
	return &machine.MachineStatusEvent{Stage: machine.MachineStatusEvent_MachineStage(s.stage), Status: status}
}
