package kubelet

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/siderolabs/talos/pkg/machinery/constants"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"lemnos.dev/lemnos/internal/sandbox/pace"
)

// NodeReady reports whether node's Ready condition is true.
func NodeReady(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}

// register returns the Node. Like a real kubelet it creates one only once in a
// process, so a deleted Node stays away until a restart.
func (k *kubelet) register(ctx context.Context) (*corev1.Node, error) {
	node, err := k.api.CoreV1().Nodes().Get(ctx, k.Name, metav1.GetOptions{})
	if !apierrors.IsNotFound(err) || k.registered {
		return node, err
	}
	node = &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: k.Name, Labels: map[string]string{
			corev1.LabelHostname: k.Name, corev1.LabelOSStable: k.Info.OperatingSystem, corev1.LabelArchStable: k.Info.Architecture,
		}},
		Spec: corev1.NodeSpec{Taints: k.Taints},
	}
	maps.Copy(node.Labels, k.Labels)
	k.describe(&node.Status, false)
	return k.api.CoreV1().Nodes().Create(ctx, node, metav1.CreateOptions{})
}

func (k *kubelet) renewLease(ctx context.Context, node *corev1.Node) error {
	if time.Since(k.renewed) < pace.Heartbeat {
		return nil
	}
	leases := k.api.CoordinationV1().Leases(corev1.NamespaceNodeLease)
	spec := coordinationv1.LeaseSpec{HolderIdentity: &k.Name, LeaseDurationSeconds: new(int32(40)), RenewTime: new(metav1.NowMicro())}
	lease, err := leases.Get(ctx, k.Name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		meta := metav1.ObjectMeta{Name: k.Name, OwnerReferences: ownedBy(node)}
		_, err = leases.Create(ctx, &coordinationv1.Lease{ObjectMeta: meta, Spec: spec}, metav1.CreateOptions{})
	case err == nil:
		lease.Spec = spec
		_, err = leases.Update(ctx, lease, metav1.UpdateOptions{})
	}
	if err == nil {
		k.renewed = time.Now()
	}
	return err
}

func ownedBy(node *corev1.Node) []metav1.OwnerReference {
	return []metav1.OwnerReference{{APIVersion: "v1", Kind: "Node", Name: node.Name, UID: node.UID, Controller: new(true)}}
}

// reportStatus updates node in place if the API server accepts the change.
func (k *kubelet) reportStatus(ctx context.Context, node *corev1.Node, networkReady bool) error {
	next := node.DeepCopy()
	k.describe(&next.Status, networkReady)
	if equality.Semantic.DeepEqual(next.Status, node.Status) {
		return nil
	}
	next, err := k.api.CoreV1().Nodes().UpdateStatus(ctx, next, metav1.UpdateOptions{})
	if err == nil {
		*node = *next
	}
	return err
}

func (k *kubelet) describe(status *corev1.NodeStatus, networkReady bool) {
	status.NodeInfo, status.DaemonEndpoints.KubeletEndpoint.Port = k.Info, constants.KubeletPort
	status.Addresses = []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: k.Address.String()}, {Type: corev1.NodeHostName, Address: k.Name}}
	status.Capacity = corev1.ResourceList{
		corev1.ResourceCPU: resource.MustParse("4"), corev1.ResourceMemory: resource.MustParse("8Gi"),
		corev1.ResourceEphemeralStorage: resource.MustParse("60Gi"), corev1.ResourcePods: resource.MustParse("110"),
	}
	status.Allocatable = status.Capacity

	ready := corev1.NodeCondition{Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady", Message: "kubelet is posting ready status"}
	if !networkReady {
		ready.Status, ready.Reason = corev1.ConditionFalse, "KubeletNotReady"
		ready.Message = "container runtime network not ready: NetworkReady=false reason:NetworkPluginNotReady message:Network plugin returns error: cni plugin not initialized"
	}
	for _, want := range []corev1.NodeCondition{
		{Type: corev1.NodeMemoryPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasSufficientMemory"},
		{Type: corev1.NodeDiskPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasNoDiskPressure"},
		{Type: corev1.NodePIDPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasSufficientPID"},
		ready,
	} {
		want.LastHeartbeatTime, want.LastTransitionTime = metav1.Now(), metav1.Now()
		switch i := slices.IndexFunc(status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == want.Type }); {
		case i < 0:
			status.Conditions = append(status.Conditions, want)
		case status.Conditions[i].Status != want.Status:
			status.Conditions[i] = want
		}
	}
}

// decorate is Talos's single update of labels, annotations, taints and cordon.
// On a worker the API server refuses all of it if one label is restricted or a
// taint changes.
func (k *kubelet) decorate(ctx context.Context, node *corev1.Node, desired Desired) error {
	next := node.DeepCopy()
	next.Labels, next.Annotations = orEmpty(next.Labels), orEmpty(next.Annotations)
	own(next, constants.AnnotationOwnedLabels, next.Labels, desired.Labels)
	own(next, constants.AnnotationOwnedAnnotations, next.Annotations, desired.Annotations)
	ownTaints(next, desired.Taints)

	_, ours := next.Annotations[constants.AnnotationCordonedKey]
	switch {
	case desired.Cordon && !next.Spec.Unschedulable:
		next.Spec.Unschedulable = true
		next.Annotations[constants.AnnotationCordonedKey] = constants.AnnotationCordonedValue
	case !desired.Cordon && ours:
		next.Spec.Unschedulable = false
		delete(next.Annotations, constants.AnnotationCordonedKey)
	}
	if equality.Semantic.DeepEqual(next, node) {
		return nil
	}
	next, err := k.talos.CoreV1().Nodes().Update(ctx, next, metav1.UpdateOptions{})
	if err == nil {
		*node = *next
	}
	return err
}

// own makes current hold wanted, and drops what Talos set earlier. A value that
// someone else set is left alone. The annotation called ledger lists Talos's keys.
func own(node *corev1.Node, ledger string, current, wanted map[string]string) {
	before := readLedger(node, ledger)
	for _, key := range before {
		delete(current, key)
	}
	var owned []string
	for key, value := range wanted {
		if existing, taken := current[key]; !taken || existing == value {
			current[key] = value
			owned = append(owned, key)
		}
	}
	writeLedger(node, ledger, owned)
}

func ownTaints(node *corev1.Node, wanted []corev1.Taint) {
	before := readLedger(node, constants.AnnotationOwnedTaints)
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool {
		return slices.Contains(before, t.Key) && !slices.Contains(wanted, t)
	})
	var owned []string
	for _, taint := range wanted {
		if !slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == taint.Key }) {
			node.Spec.Taints = append(node.Spec.Taints, taint)
		}
		if slices.Contains(node.Spec.Taints, taint) {
			owned = append(owned, taint.Key)
		}
	}
	writeLedger(node, constants.AnnotationOwnedTaints, owned)
}

func readLedger(node *corev1.Node, ledger string) (keys []string) {
	_ = json.Unmarshal([]byte(node.Annotations[ledger]), &keys) // without a ledger Talos owns nothing
	return keys
}

func writeLedger(node *corev1.Node, ledger string, keys []string) {
	delete(node.Annotations, ledger)
	slices.Sort(keys)
	if encoded, err := json.Marshal(keys); err == nil && len(keys) > 0 {
		node.Annotations[ledger] = string(encoded)
	}
}

func orEmpty(m map[string]string) map[string]string {
	if m == nil {
		return map[string]string{}
	}
	return m
}
