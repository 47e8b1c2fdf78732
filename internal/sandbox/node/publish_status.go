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

// statusResources builds each type that changes as services come and go.
var statusResources = map[resource.Type]func(state) []resource.Resource{
	runtime.MachineStatusType: func(s state) []resource.Resource {
		return []resource.Resource{with(runtime.NewMachineStatus(), s.status)}
	},
	v1alpha1.ServiceType:    serviceResources,
	etcd.MemberType:         etcdMemberResources,
	cluster.MemberType:      memberResources,
	k8s.EndpointType:        endpointResources,
	k8s.NodeStatusType:      nodeResources,
	k8s.StaticPodType:       staticPodResources,
	k8s.StaticPodStatusType: staticPodStatusResources,
}

func serviceResources(s state) (out []resource.Resource) {
	for id, svc := range s.services {
		if svc.state == running {
			out = append(out, with(v1alpha1.NewService(id), v1alpha1.ServiceSpec{Running: true, Healthy: svc.healthy, Unknown: svc.checked.IsZero()}))
		}
	}
	return out
}

func etcdMemberResources(s state) []resource.Resource {
	if s.etcd.healthyID == 0 {
		return nil
	}
	return []resource.Resource{with(etcd.NewMember(etcd.NamespaceName, etcd.LocalMemberID), etcd.MemberSpec{MemberID: etcd.FormatMemberID(s.etcd.healthyID)})}
}

func memberResources(s state) (out []resource.Resource) {
	for _, member := range s.neighbors.members {
		id, _, _ := strings.Cut(member.Hostname, ".")
		out = append(out, with(cluster.NewMember(cluster.NamespaceName, id), *member))
	}
	return out
}

func endpointResources(s state) (out []resource.Resource) {
	if !s.configured() {
		return nil
	}
	for id, addrs := range map[string][]netip.Addr{
		k8s.ControlPlaneKubernetesEndpointsID: s.clusterEndpoint(),
		k8s.ControlPlaneDiscoveredEndpointsID: s.discoveredControlPlanes(),
		k8s.ControlPlaneAPIServerEndpointsID:  s.apiServers(),
	} {
		if len(addrs) > 0 {
			out = append(out, with(k8s.NewEndpoint(k8s.ControlPlaneNamespaceName, id), k8s.EndpointSpec{Addresses: addrs}))
		}
	}
	return out
}

func nodeResources(s state) []resource.Resource {
	node := s.node()
	if node == nil {
		return nil
	}
	return []resource.Resource{with(k8s.NewNodeStatus(k8s.NamespaceName, node.Name), k8s.NodeStatusSpec{
		Nodename: node.Name, NodeReady: kubelet.NodeReady(node), Unschedulable: node.Spec.Unschedulable,
		Labels: node.Labels, Annotations: node.Annotations,
	})}
}

func staticPodResources(s state) (out []resource.Resource) {
	for _, pod := range s.staticPods {
		pod.Status = corev1.PodStatus{}
		out = append(out, with(k8s.NewStaticPod(k8s.NamespaceName, pod.Name), k8s.StaticPodSpec{Pod: asMap(&pod)}))
	}
	return out
}

func staticPodStatusResources(s state) (out []resource.Resource) {
	for _, pod := range s.staticPods {
		out = append(out, with(k8s.NewStaticPodStatus(k8s.NamespaceName, s.staticPodID(pod)), k8s.StaticPodStatusSpec{PodStatus: asMap(&pod.Status)}))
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
	for _, pod := range s.staticPods {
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

func statusEvent(spec runtime.MachineStatusSpec) *machine.MachineStatusEvent {
	status := &machine.MachineStatusEvent_MachineStatus{Ready: spec.Status.Ready}
	for _, condition := range spec.Status.UnmetConditions {
		status.UnmetConditions = append(status.UnmetConditions,
			&machine.MachineStatusEvent_MachineStatus_UnmetCondition{Name: condition.Name, Reason: condition.Reason})
	}
	return &machine.MachineStatusEvent{Stage: machine.MachineStatusEvent_MachineStage(spec.Stage), Status: status}
}
