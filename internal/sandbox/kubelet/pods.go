package kubelet

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

// IsReady reports whether pod's Ready condition is true.
func IsReady(pod *corev1.Pod) bool { return hasCondition(pod, corev1.PodReady) }

// WasEvicted reports whether pod is going away through an eviction or a
// controller's decision, rather than a plain delete.
func WasEvicted(pod *corev1.Pod) bool { return hasCondition(pod, corev1.DisruptionTarget) }

// Workloads returns the pods that a drain of the node would have to move.
func Workloads(ctx context.Context, api kubernetes.Interface, node string) ([]corev1.Pod, error) {
	pods, err := podsOn(ctx, api, node)
	return slices.DeleteFunc(pods, func(p corev1.Pod) bool { return !isWorkload(&p) }), err
}

func podsOn(ctx context.Context, api kubernetes.Interface, node string) ([]corev1.Pod, error) {
	list, err := api.CoreV1().Pods(metav1.NamespaceAll).List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=" + node})
	if err != nil {
		return nil, fmt.Errorf("list the pods on %s: %w", node, err)
	}
	return list.Items, nil
}

func hasCondition(pod *corev1.Pod, kind corev1.PodConditionType) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == kind && c.Status == corev1.ConditionTrue
	})
}

func controlledBy(pod *corev1.Pod, kind string) bool {
	owner := metav1.GetControllerOf(pod)
	return owner != nil && owner.Kind == kind
}

func isMirror(pod *corev1.Pod) bool { return pod.Annotations[corev1.MirrorPodAnnotationKey] != "" }

func isFinished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func isWorkload(pod *corev1.Pod) bool {
	return !isMirror(pod) && !controlledBy(pod, "DaemonSet") && !isFinished(pod)
}

// hasCNI looks for a host-network DaemonSet pod that either mounts a CNI
// directory or is named like a network plugin.
func hasCNI(pods []corev1.Pod) bool {
	return slices.ContainsFunc(pods, func(pod corev1.Pod) bool {
		mounts := slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool {
			return v.HostPath != nil && strings.Contains(v.HostPath.Path, "/cni")
		})
		named := slices.ContainsFunc([]string{"calico", "cilium", "cni", "flannel"}, func(s string) bool { return strings.Contains(pod.Name, s) })
		return pod.Spec.HostNetwork && controlledBy(&pod, "DaemonSet") && (mounts || named)
	})
}

// syncPods starts the pods that can start and finishes those being deleted.
func (k *kubelet) syncPods(ctx context.Context, node *corev1.Node, pods []corev1.Pod) error {
	var errs []error
	for i := range pods {
		pod := &pods[i]
		switch {
		case k.runs(pod):
			errs = append(errs, k.syncReal(ctx, node, pod))
		case pod.DeletionTimestamp != nil:
			errs = append(errs, k.finish(ctx, node, pod))
		case isMirror(pod) || isFinished(pod):
		case IsReady(pod) && controlledBy(pod, "Job"):
			k.setStatus(pod, pod.Status.PodIP, corev1.PodSucceeded, false)
			errs = append(errs, k.report(ctx, pod))
		case IsReady(pod):
		case pod.Spec.HostNetwork:
			k.setStatus(pod, k.Address.String(), corev1.PodRunning, true)
			errs = append(errs, k.report(ctx, pod))
		case k.networked:
			k.setStatus(pod, addressFor(pod, node, pods), corev1.PodRunning, true)
			errs = append(errs, k.report(ctx, pod))
		}
	}
	return errors.Join(errs...)
}

func (k *kubelet) finish(ctx context.Context, node *corev1.Node, pod *corev1.Pod) error {
	if !isFinished(pod) {
		k.noteDeletion(ctx, node, pod)
		// Controllers release their finalizers only once a pod has ended.
		k.setStatus(pod, pod.Status.PodIP, corev1.PodFailed, false)
		if err := k.report(ctx, pod); err != nil {
			return err
		}
	}
	return k.remove(ctx, pod)
}

func (k *kubelet) noteDeletion(ctx context.Context, node *corev1.Node, pod *corev1.Pod) {
	if node.Spec.Unschedulable && isWorkload(pod) && !WasEvicted(pod) {
		k.host.Deleted(ctx, pod)
	}
}

func (k *kubelet) remove(ctx context.Context, pod *corev1.Pod) error {
	options := metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(string(pod.UID))}
	return k.api.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, options)
}

func (k *kubelet) report(ctx context.Context, pod *corev1.Pod) error {
	_, err := k.api.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, pod, metav1.UpdateOptions{})
	return err
}

// addressFor returns pod's address, or a free one of the Node's pod subnet.
// Nothing listens there.
func addressFor(pod *corev1.Pod, node *corev1.Node, pods []corev1.Pod) string {
	subnet, err := netip.ParsePrefix(node.Spec.PodCIDR)
	if err != nil || pod.Status.PodIP != "" {
		return pod.Status.PodIP
	}
	for addr := subnet.Addr().Next().Next(); subnet.Contains(addr); addr = addr.Next() {
		if !slices.ContainsFunc(pods, func(p corev1.Pod) bool { return p.Status.PodIP == addr.String() }) {
			return addr.String()
		}
	}
	return ""
}

func (k *kubelet) setStatus(pod *corev1.Pod, address string, phase corev1.PodPhase, ready bool) {
	now, status := metav1.Now(), &pod.Status
	status.Phase = phase
	status.HostIP, status.HostIPs = k.Address.String(), []corev1.HostIP{{IP: k.Address.String()}}
	if address != "" {
		status.PodIP, status.PodIPs = address, []corev1.PodIP{{IP: address}}
	}
	if status.StartTime == nil {
		status.StartTime = &now
	}

	for _, kind := range []corev1.PodConditionType{corev1.PodInitialized, corev1.ContainersReady, corev1.PodReady} {
		condition := corev1.PodCondition{Type: kind, Status: corev1.ConditionFalse, LastTransitionTime: now}
		if ready || kind == corev1.PodInitialized {
			condition.Status = corev1.ConditionTrue
		}
		status.Conditions = append(slices.DeleteFunc(status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind }), condition)
	}

	state := corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: *status.StartTime}}
	if isFinished(pod) {
		state = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: "Completed", StartedAt: *status.StartTime, FinishedAt: now}}
	}
	status.ContainerStatuses = nil
	for _, container := range pod.Spec.Containers {
		status.ContainerStatuses = append(status.ContainerStatuses, corev1.ContainerStatus{
			Name: container.Name, Image: container.Image, Ready: ready, Started: new(state.Running != nil), State: state,
		})
	}
}
