package kubelet

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"lemnos.dev/lemnos/internal/sandbox/podrun"
)

// runs reports whether pod has a process here, or will have.
func (k *kubelet) runs(pod *corev1.Pod) bool {
	return k.real != nil && podrun.Runs(pod) && !isMirror(pod) && !isFinished(pod)
}

// syncReal reports what has become of a pod that really runs. One that is being
// deleted stays until its processes are gone.
func (k *kubelet) syncReal(ctx context.Context, node *corev1.Node, pod *corev1.Pod) error {
	if pod.DeletionTimestamp == nil && !k.networked && !pod.Spec.HostNetwork {
		return nil
	}
	next := pod.DeepCopy()
	if k.real.Sync(next) {
		k.noteDeletion(ctx, node, pod)
	}
	if equality.Semantic.DeepEqual(next.Status, pod.Status) {
		return nil
	}
	return k.report(ctx, next)
}

// realChanged never fires on a host that runs nothing.
func (k *kubelet) realChanged() <-chan struct{} {
	if k.real == nil {
		return nil
	}
	return k.real.Changed()
}
