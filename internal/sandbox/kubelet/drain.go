package kubelet

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"lemnos.dev/lemnos/internal/sandbox/live"
	"lemnos.dev/lemnos/internal/sandbox/pace"
)

// Drain is Talos's best effort to empty a cordoned node. It skips pods that
// have no owner, and gives up on a disruption budget without an error. It fails
// only if the pods cannot be listed at the start.
func Drain(ctx context.Context, api kubernetes.Interface, node string) error {
	listCtx, cancel := context.WithTimeout(ctx, pace.KubeRequest)
	defer cancel()
	if _, err := Workloads(listCtx, api, node); err != nil {
		return err
	}

	patience, cancel := context.WithTimeout(ctx, pace.DrainTimeout)
	defer cancel()
	_ = live.Retry(patience, pace.DrainRetry, func() error { return evict(patience, api, node) })
	return ctx.Err()
}

// evict returns nil once there is nothing left to evict.
func evict(ctx context.Context, api kubernetes.Interface, node string) error {
	pods, err := Workloads(ctx, api, node)
	pods = slices.DeleteFunc(pods, func(p corev1.Pod) bool { return metav1.GetControllerOf(&p) == nil })
	for _, pod := range pods {
		eviction := &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}}
		err = errors.Join(err, fmt.Errorf("pod %s is still there", pod.Name), api.CoreV1().Pods(pod.Namespace).EvictV1(ctx, eviction))
	}
	return err
}
