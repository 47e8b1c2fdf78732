package store

import (
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// IsFinished reports whether a pod's containers have ended for good.
func IsFinished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// IsReady reports whether a pod's Ready condition is true.
func IsReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// Readiness returns the status of a Node's Ready condition.
func Readiness(node *corev1.Node) corev1.ConditionStatus {
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			return condition.Status
		}
	}
	return corev1.ConditionUnknown
}

// SetCondition replaces the pod's condition of the same type.
func SetCondition(pod *corev1.Pod, condition corev1.PodCondition) {
	condition.LastTransitionTime = now()
	others := slices.DeleteFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == condition.Type })
	pod.Status.Conditions = slices.Insert(others, len(others), condition)
}

// Toleration returns the first of a pod's tolerations that covers taint, or nil.
func Toleration(pod *corev1.PodSpec, taint corev1.Taint) *corev1.Toleration {
	for i, t := range pod.Tolerations {
		if (t.Effect == "" || t.Effect == taint.Effect) && (t.Key == "" || t.Key == taint.Key) &&
			(t.Operator == corev1.TolerationOpExists || t.Value == taint.Value) {
			return &pod.Tolerations[i]
		}
	}
	return nil
}

// Covers returns a test of whether a pod falls under budget.
func Covers(budget *policyv1.PodDisruptionBudget) func(*corev1.Pod) bool {
	selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
	return func(pod *corev1.Pod) bool {
		return err == nil && pod.Namespace == budget.Namespace && selector.Matches(labels.Set(pod.Labels))
	}
}

// Disrupt deletes a pod, and says on it that this is no plain delete.
func Disrupt(tx Tx, pod *corev1.Pod, reason string, grace *int64) {
	if pod.DeletionTimestamp == nil {
		pod = Edit(tx, pod, func(p *corev1.Pod) {
			SetCondition(p, corev1.PodCondition{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, Reason: reason})
		})
	}
	tx.s.delete(KindOf[*corev1.Pod](), pod, grace)
}

// Evict deletes a pod if its disruption budget allows that.
func (s *Store) Evict(req Request, options *metav1.DeleteOptions) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	tx := Tx{s}
	pod := Find[*corev1.Pod](tx, req.Namespace, req.Name)
	if pod == nil {
		return apierrors.NewNotFound(req.Kind.GroupResource(), req.Name)
	}
	if options == nil {
		options = &metav1.DeleteOptions{}
	}
	charged, err := budgetToCharge(tx, pod)
	if err == nil {
		err = req.check(options.Preconditions, pod)
	}
	if err != nil || req.DryRun || len(options.DryRun) > 0 {
		return err
	}
	if err := s.checkSpace(); err != nil {
		return err
	}
	if charged != nil {
		Edit(tx, charged, func(b *policyv1.PodDisruptionBudget) { b.Status.DisruptionsAllowed-- })
	}
	Disrupt(tx, pod, "EvictionByEvictionAPI", options.GracePeriodSeconds)
	return nil
}

// budgetToCharge returns the budget that evicting pod uses up, if any, or the refusal.
func budgetToCharge(tx Tx, pod *corev1.Pod) (*policyv1.PodDisruptionBudget, error) {
	budgets := slices.DeleteFunc(All[*policyv1.PodDisruptionBudget](tx), func(b *policyv1.PodDisruptionBudget) bool { return !Covers(b)(pod) })
	if len(budgets) == 0 || IsFinished(pod) || pod.Status.Phase == corev1.PodPending || pod.DeletionTimestamp != nil {
		return nil, nil
	}
	if len(budgets) > 1 {
		return nil, apierrors.NewInternalError(errors.New("This pod has more than one PodDisruptionBudget, which the eviction subresource does not support."))
	}

	budget, status := budgets[0], budgets[0].Status
	policy := budget.Spec.UnhealthyPodEvictionPolicy
	switch {
	case !IsReady(pod) && (policy != nil && *policy == policyv1.AlwaysAllow || status.CurrentHealthy >= status.DesiredHealthy && status.DesiredHealthy > 0):
		return nil, nil
	case status.ObservedGeneration < budget.Generation:
		return nil, refuseEviction(10, "The disruption budget %s is still being processed by the server.", budget.Name)
	case status.DisruptionsAllowed <= 0:
		return nil, refuseEviction(0, "The disruption budget %s needs %d healthy pods and has %d currently", budget.Name, status.DesiredHealthy, status.CurrentHealthy)
	}
	return budget, nil
}

func refuseEviction(retryAfter int, format string, args ...any) error {
	err := apierrors.NewTooManyRequests("Cannot evict pod as it would violate the pod's disruption budget.", retryAfter)
	err.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: policyv1.DisruptionBudgetCause, Message: fmt.Sprintf(format, args...)}}
	return err
}
