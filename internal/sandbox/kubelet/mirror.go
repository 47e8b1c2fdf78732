package kubelet

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"lemnos.dev/lemnos/internal/sandbox/pace"
)

// syncMirrors shows the static pods in the API. An outdated mirror pod stays
// Running and Ready for a while, as it does on a real node.
func (k *kubelet) syncMirrors(ctx context.Context, node *corev1.Node, pods, static []corev1.Pod) error {
	var errs []error
	wanted := make([]*corev1.Pod, len(static))
	for i := range static {
		wanted[i] = mirrorOf(&static[i], node)
		if !slices.ContainsFunc(pods, func(p corev1.Pod) bool { return p.Namespace == wanted[i].Namespace && p.Name == wanted[i].Name }) {
			_, err := k.api.CoreV1().Pods(wanted[i].Namespace).Create(ctx, wanted[i], metav1.CreateOptions{})
			errs = append(errs, err)
		}
	}

	before := k.staleSince
	k.staleSince = map[string]time.Time{}
	for i := range pods {
		pod := &pods[i]
		if !isMirror(pod) || pod.DeletionTimestamp != nil {
			continue
		}
		hash := pod.Annotations[corev1.MirrorPodAnnotationKey]
		source := slices.IndexFunc(wanted, func(w *corev1.Pod) bool { return w.Annotations[corev1.MirrorPodAnnotationKey] == hash })
		switch {
		case source >= 0:
			if ready := IsReady(&static[source]); ready != IsReady(pod) || pod.Status.HostIP != k.Address.String() {
				k.setStatus(pod, k.Address.String(), corev1.PodRunning, ready)
				errs = append(errs, k.report(ctx, pod))
			}
		case before[hash].IsZero():
			k.staleSince[hash] = time.Now()
		default:
			if k.staleSince[hash] = before[hash]; time.Since(before[hash]) >= pace.MirrorLag {
				errs = append(errs, k.remove(ctx, pod))
			}
		}
	}
	return errors.Join(errs...)
}

func mirrorOf(static *corev1.Pod, node *corev1.Node) *corev1.Pod {
	pod := static.DeepCopy()
	pod.Status = corev1.PodStatus{}
	pod.Name, pod.Namespace = pod.Name+"-"+node.Name, cmp.Or(pod.Namespace, metav1.NamespaceDefault)
	pod.Spec.NodeName = node.Name

	sum := sha256.New()
	_ = json.NewEncoder(sum).Encode(pod) // a Pod always encodes
	pod.Annotations = orEmpty(pod.Annotations)
	pod.Annotations[corev1.MirrorPodAnnotationKey] = hex.EncodeToString(sum.Sum(nil)[:16])
	pod.Annotations["kubernetes.io/config.source"] = "http"
	pod.OwnerReferences = ownedBy(node)
	return pod
}
