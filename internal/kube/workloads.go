package kube

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"lemnos.dev/lemnos/internal/engine/facts"
)

// stays reports whether a pod remains on its Node through a drain.
func stays(pod *corev1.Pod) bool {
	_, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]
	owner := metav1.GetControllerOf(pod)
	return mirror || owner != nil && owner.Kind == "DaemonSet" || pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func toleratesCordon(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Spec.Tolerations, func(t corev1.Toleration) bool {
		return (t.Key == "" || t.Key == corev1.TaintNodeUnschedulable) && (t.Effect == "" || t.Effect == corev1.TaintEffectNoSchedule)
	})
}

// workloads returns what must leave a Node. Volumes are read once the pods are gone.
func (s *server) workloads(ctx context.Context, node string) (pods []facts.Pod, volumes []string, err error) {
	list, err := s.podsOn(ctx, node)
	if err != nil {
		return nil, nil, err
	}

	var remaining []*corev1.Pod
	leaving := false
	for i := range list {
		pod := &list[i]
		if pod.Status.Phase == corev1.PodRunning && (stays(pod) || toleratesCordon(pod)) {
			remaining = append(remaining, pod)
		}
		if !stays(pod) {
			leaving = leaving || !toleratesCordon(pod)
			pods = append(pods, facts.Pod{
				Namespace: pod.Namespace, Name: pod.Name, UID: string(pod.UID), Terminating: pod.DeletionTimestamp != nil, Returns: toleratesCordon(pod),
			})
		}
	}
	if !leaving {
		volumes, err = s.attached(ctx, node, remaining)
	}
	return pods, volumes, err
}

// attached lists the volumes on a Node other than those of the pods that remain.
func (s *server) attached(ctx context.Context, node string, remaining []*corev1.Pod) ([]string, error) {
	var kept []string
	for _, pod := range remaining {
		for _, volume := range pod.Spec.Volumes {
			if volume.PersistentVolumeClaim == nil {
				continue
			}
			claim, err := s.CoreV1().PersistentVolumeClaims(pod.Namespace).Get(ctx, volume.PersistentVolumeClaim.ClaimName, metav1.GetOptions{})
			if err == nil {
				kept = append(kept, claim.Spec.VolumeName)
			} else if !apierrors.IsNotFound(err) {
				return nil, err
			}
		}
	}

	attachments, err := s.StorageV1().VolumeAttachments().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	var volumes []string
	for _, a := range attachments.Items {
		if name := a.Spec.Source.PersistentVolumeName; a.Spec.NodeName == node && name != nil && !slices.Contains(kept, *name) {
			volumes = append(volumes, *name)
		}
	}
	if len(volumes) > 0 || len(kept) > 0 {
		return volumes, nil
	}

	// The Node's own list has names that cannot be traced to a pod, so it
	// counts only when no pod that remains has a volume.
	object, err := s.CoreV1().Nodes().Get(ctx, node, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	for _, volume := range object.Status.VolumesAttached {
		volumes = append(volumes, string(volume.Name))
	}
	return volumes, nil
}

// budgets returns the disruption budgets that would refuse an eviction now.
func (c *Client) budgets(ctx context.Context) (budgets []facts.Budget, err error) {
	err = c.use(ctx, func(ctx context.Context, s *server) error {
		list, err := s.PolicyV1().PodDisruptionBudgets(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		budgets = nil
		for _, b := range list.Items {
			selector, err := metav1.LabelSelectorAsSelector(b.Spec.Selector)
			if b.Status.DisruptionsAllowed > 0 || b.Spec.Selector == nil || err != nil {
				continue
			}
			pods, err := s.CoreV1().Pods(b.Namespace).List(ctx, metav1.ListOptions{LabelSelector: selector.String()})
			if err != nil {
				return err
			}
			budget := facts.Budget{Name: b.Namespace + "/" + b.Name, Pods: map[string][]string{}}
			for i := range pods.Items {
				if pod := &pods.Items[i]; !stays(pod) && pod.DeletionTimestamp == nil {
					budget.Pods[pod.Spec.NodeName] = append(budget.Pods[pod.Spec.NodeName], pod.Namespace+"/"+pod.Name)
				}
			}
			budgets = append(budgets, budget)
		}
		return nil
	})
	return budgets, err
}
