package controllers

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"lemnos.dev/lemnos/internal/sandbox/modelkube/store"
)

func (m *manager) syncDeployments() {
	sets := byController[*appsv1.ReplicaSet](m.tx)
	for _, d := range store.All[*appsv1.Deployment](m.tx) {
		if d.DeletionTimestamp != nil {
			continue
		}
		hash := hashOf(&d.Spec.Template)
		current := store.Find[*appsv1.ReplicaSet](m.tx, d.Namespace, d.Name+"-"+hash)
		if current == nil {
			current = newReplicaSet(d, hash)
			store.Add(m.tx, current)
		}
		old := slices.DeleteFunc(sets[d.UID], func(set *appsv1.ReplicaSet) bool { return set == current })
		m.reportDeployment(d, current, old)
		if !d.Spec.Paused {
			m.roll(d, current, old)
		}
	}
}

func newReplicaSet(d *appsv1.Deployment, hash string) *appsv1.ReplicaSet {
	mark := labels.Set{appsv1.DefaultDeploymentUniqueLabelKey: hash}
	template, selector := d.Spec.Template.DeepCopy(), d.Spec.Selector.DeepCopy()
	template.Labels, selector.MatchLabels = labels.Merge(template.Labels, mark), labels.Merge(selector.MatchLabels, mark)
	return &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: d.Namespace, Name: d.Name + "-" + hash, Labels: template.Labels, OwnerReferences: controlledBy(d)},
		Spec:       appsv1.ReplicaSetSpec{Replicas: new(int32(0)), Selector: selector, Template: *template},
	}
}

// leeway returns how far a rollout may go above and below the wanted replicas.
func leeway(d *appsv1.Deployment) (surge, unavailable int32) {
	rolling := d.Spec.Strategy.RollingUpdate
	if rolling == nil {
		return 0, 0
	}
	surge, unavailable = share(rolling.MaxSurge, *d.Spec.Replicas, true), share(rolling.MaxUnavailable, *d.Spec.Replicas, false)
	if surge == 0 {
		unavailable = max(1, unavailable)
	}
	return surge, unavailable
}

// roll takes one step from the old ReplicaSets to the current one.
func (m *manager) roll(d *appsv1.Deployment, current *appsv1.ReplicaSet, old []*appsv1.ReplicaSet) {
	wanted := *d.Spec.Replicas
	surge, unavailable := leeway(d)
	oldReplicas, available := int32(0), min(current.Status.AvailableReplicas, *current.Spec.Replicas)
	for _, set := range old {
		oldReplicas += *set.Spec.Replicas
		available += min(set.Status.AvailableReplicas, *set.Spec.Replicas)
	}

	spare, room := max(0, available-(wanted-unavailable)), wanted+surge-oldReplicas
	if d.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType && oldReplicas > 0 {
		spare, room = available, 0
	}
	m.scale(current, min(wanted, max(room, *current.Spec.Replicas)))
	for _, set := range old {
		working := min(set.Status.AvailableReplicas, *set.Spec.Replicas)
		taken := min(spare, working)
		spare -= taken
		m.scale(set, working-taken)
	}
}

func (m *manager) scale(set *appsv1.ReplicaSet, replicas int32) {
	if *set.Spec.Replicas != replicas {
		store.Edit(m.tx, set, func(set *appsv1.ReplicaSet) {
			set.Spec.Replicas = &replicas
			set.Generation++
		})
	}
}

func (m *manager) reportDeployment(d *appsv1.Deployment, current *appsv1.ReplicaSet, old []*appsv1.ReplicaSet) {
	status := appsv1.DeploymentStatus{ObservedGeneration: d.Generation, UpdatedReplicas: current.Status.Replicas}
	for _, set := range append(slices.Clip(old), current) {
		status.Replicas += set.Status.Replicas
		status.ReadyReplicas += set.Status.ReadyReplicas
		status.AvailableReplicas += set.Status.AvailableReplicas
	}
	wanted := *d.Spec.Replicas
	status.UnavailableReplicas = max(0, wanted-status.AvailableReplicas)

	_, unavailable := leeway(d)
	status.Conditions = []appsv1.DeploymentCondition{
		{Type: appsv1.DeploymentAvailable, Status: corev1.ConditionTrue, Reason: "MinimumReplicasAvailable"},
		{Type: appsv1.DeploymentProgressing, Status: corev1.ConditionTrue, Reason: "NewReplicaSetAvailable"},
	}
	if status.AvailableReplicas < wanted-unavailable {
		status.Conditions[0].Status, status.Conditions[0].Reason = corev1.ConditionFalse, "MinimumReplicasUnavailable"
	}
	if status.Replicas != wanted || current.Status.AvailableReplicas != wanted {
		status.Conditions[1].Reason = "ReplicaSetUpdated"
	}
	if !equality.Semantic.DeepEqual(status, d.Status) {
		store.Edit(m.tx, d, func(d *appsv1.Deployment) { d.Status = status })
	}
}

func (m *manager) syncReplicaSets() {
	owned := byController[*corev1.Pod](m.tx)
	for _, set := range store.All[*appsv1.ReplicaSet](m.tx) {
		pods := slices.DeleteFunc(owned[set.UID], func(p *corev1.Pod) bool { return !isActive(p) })
		have, ready := int32(len(pods)), count(pods, store.IsReady)
		for range *set.Spec.Replicas - have {
			store.Add(m.tx, newPod(set, &set.Spec.Template))
		}
		slices.SortStableFunc(pods, func(a, b *corev1.Pod) int { return cmp.Compare(worth(a), worth(b)) })
		for _, pod := range pods[:max(0, have-*set.Spec.Replicas)] {
			store.Delete(m.tx, pod)
		}

		status := appsv1.ReplicaSetStatus{
			ObservedGeneration: set.Generation, Replicas: have, FullyLabeledReplicas: have, ReadyReplicas: ready, AvailableReplicas: ready,
		}
		if !equality.Semantic.DeepEqual(status, set.Status) {
			store.Edit(m.tx, set, func(set *appsv1.ReplicaSet) { set.Status = status })
		}
	}
}

// worth ranks pods for scaling down, which takes the least useful first.
func worth(pod *corev1.Pod) int {
	switch {
	case pod.Spec.NodeName == "":
		return 0
	case !store.IsReady(pod):
		return 1
	}
	return 2
}
