package autoscaler

import (
	"maps"
	"slices"
	"strings"

	"github.com/siderolabs/talos/pkg/machinery/constants"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"lemnos.dev/lemnos/api/v1alpha1"
)

// The kubelet's defaults: its most pods, and what it evicts them to keep free.
const (
	maxPods        = 110
	evictionMemory = "100Mi"
	evictionDisk   = 10 // One part in so many.
)

// templateNode returns what a pool's next Node would be, for scaling from zero.
func templateNode(pool string, t *v1alpha1.NodeTemplate) *corev1.Node {
	name := pool + "-template"
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{
		Name: name, Labels: map[string]string{corev1.LabelHostname: name, corev1.LabelOSStable: "linux", corev1.LabelArchStable: t.Arch},
	}}
	maps.Copy(node.Labels, t.Labels)
	for _, key := range slices.Sorted(maps.Keys(t.Taints)) {
		value, effect, hasValue := strings.Cut(t.Taints[key], ":")
		if !hasValue {
			value, effect = "", value
		}
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffect(effect)})
	}

	node.Status = corev1.NodeStatus{
		Capacity: corev1.ResourceList{}, Allocatable: corev1.ResourceList{},
		Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
	}
	offer := func(name corev1.ResourceName, amount *resource.Quantity, reserved ...resource.Quantity) {
		node.Status.Capacity[name] = amount.DeepCopy()
		for _, part := range reserved {
			amount.Sub(part)
		}
		if amount.Sign() < 0 {
			amount.Set(0)
		}
		node.Status.Allocatable[name] = *amount
	}
	disk := t.DiskGiB << 30
	offer(corev1.ResourcePods, resource.NewQuantity(maxPods, resource.DecimalSI))
	offer(corev1.ResourceCPU, resource.NewQuantity(int64(t.CPUs), resource.DecimalSI), resource.MustParse(constants.KubeletSystemReservedCPU))
	offer(corev1.ResourceMemory, resource.NewQuantity(t.MemoryMiB<<20, resource.BinarySI),
		resource.MustParse(constants.KubeletSystemReservedMemoryWorker), resource.MustParse(evictionMemory))
	offer(corev1.ResourceEphemeralStorage, resource.NewQuantity(disk, resource.BinarySI),
		resource.MustParse(constants.KubeletSystemReservedEphemeralStorage), *resource.NewQuantity(disk/evictionDisk, resource.BinarySI))
	return node
}
