package controllers

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"lemnos.dev/lemnos/internal/sandbox/modelkube/store"
)

func (m *manager) syncBudgets() {
	for _, budget := range store.All[*policyv1.PodDisruptionBudget](m.tx) {
		covers := store.Covers(budget)
		pods := slices.DeleteFunc(store.All[*corev1.Pod](m.tx), func(p *corev1.Pod) bool { return !covers(p) })
		status := policyv1.PodDisruptionBudgetStatus{
			ObservedGeneration: budget.Generation, CurrentHealthy: count(pods, isHealthy), Conditions: slices.Clone(budget.Status.Conditions),
		}
		switch spec := budget.Spec; {
		case spec.MaxUnavailable != nil:
			status.ExpectedPods = m.scaleBehind(pods)
			status.DesiredHealthy = max(0, status.ExpectedPods-share(spec.MaxUnavailable, status.ExpectedPods, true))
		case spec.MinAvailable == nil:
		case spec.MinAvailable.Type == intstr.Int:
			status.ExpectedPods, status.DesiredHealthy = int32(len(pods)), spec.MinAvailable.IntVal
		default:
			status.ExpectedPods = m.scaleBehind(pods)
			status.DesiredHealthy = share(spec.MinAvailable, status.ExpectedPods, true)
		}

		allowed := metav1.Condition{
			Type: policyv1.DisruptionAllowedCondition, Status: metav1.ConditionFalse, Reason: policyv1.InsufficientPodsReason, ObservedGeneration: budget.Generation,
		}
		if status.ExpectedPods > 0 && status.CurrentHealthy > status.DesiredHealthy {
			status.DisruptionsAllowed = status.CurrentHealthy - status.DesiredHealthy
			allowed.Status, allowed.Reason = metav1.ConditionTrue, policyv1.SufficientPodsReason
		}
		meta.SetStatusCondition(&status.Conditions, allowed)
		if !equality.Semantic.DeepEqual(status, budget.Status) {
			store.Edit(m.tx, budget, func(budget *policyv1.PodDisruptionBudget) { budget.Status = status })
		}
	}
}

// scaleBehind adds up the replicas that the controllers of pods want.
func (m *manager) scaleBehind(pods []*corev1.Pod) (total int32) {
	wanted := map[types.UID]int32{}
	for _, pod := range pods {
		set := controllerOf[*appsv1.ReplicaSet](m.tx, pod)
		if set == nil {
			continue
		}
		if d := controllerOf[*appsv1.Deployment](m.tx, set); d != nil {
			wanted[d.UID] = *d.Spec.Replicas
		} else {
			wanted[set.UID] = *set.Spec.Replicas
		}
	}
	for _, replicas := range wanted {
		total += replicas
	}
	return total
}

// controllerOf returns object's controller if that is a T, or else nil.
func controllerOf[T store.Object](tx store.Tx, object store.Object) (controller T) {
	if owner := metav1.GetControllerOfNoCopy(object); owner != nil && owner.Kind == store.KindOf[T]().Kind {
		return store.Find[T](tx, object.GetNamespace(), owner.Name)
	}
	return controller
}
