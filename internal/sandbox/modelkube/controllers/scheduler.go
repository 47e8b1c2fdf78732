package controllers

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"lemnos.dev/lemnos/internal/sandbox/modelkube/store"
)

// schedule binds each waiting pod to the Node that has the fewest of its
// siblings, and then the fewest pods.
func (m *manager) schedule() {
	pods := store.All[*corev1.Pod](m.tx)
	waits := func(p *corev1.Pod) bool { return p.Spec.NodeName == "" && isActive(p) }
	if !slices.ContainsFunc(pods, waits) {
		return
	}
	placed := map[string][]*corev1.Pod{}
	for _, pod := range pods {
		if !store.IsFinished(pod) {
			placed[pod.Spec.NodeName] = append(placed[pod.Spec.NodeName], pod)
		}
	}

	for _, pod := range pods {
		if !waits(pod) {
			continue
		}
		nodes := slices.DeleteFunc(store.All[*corev1.Node](m.tx), func(n *corev1.Node) bool { return !fits(pod, n, placed[n.Name]) })
		scheduled := corev1.PodCondition{Type: corev1.PodScheduled, Status: conditionStatus(len(nodes) > 0)}
		if len(nodes) == 0 {
			if scheduled.Reason = corev1.PodReasonUnschedulable; len(pod.Status.Conditions) == 0 {
				store.Edit(m.tx, pod, func(pod *corev1.Pod) { store.SetCondition(pod, scheduled) })
			}
			continue
		}
		sibling := func(p *corev1.Pod) bool { return p.GenerateName == pod.GenerateName }
		best := slices.MinFunc(nodes, func(a, b *corev1.Node) int {
			return cmp.Or(cmp.Compare(count(placed[a.Name], sibling), count(placed[b.Name], sibling)), cmp.Compare(len(placed[a.Name]), len(placed[b.Name])))
		}).Name
		placed[best] = append(placed[best], store.Edit(m.tx, pod, func(pod *corev1.Pod) {
			pod.Spec.NodeName = best
			store.SetCondition(pod, scheduled)
		}))
	}
}

func fits(pod *corev1.Pod, node *corev1.Node, neighbors []*corev1.Pod) bool {
	cordon := corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}
	return (!node.Spec.Unschedulable || store.Toleration(&pod.Spec, cordon) != nil) &&
		int64(len(neighbors)) < node.Status.Allocatable.Pods().Value() &&
		tolerates(&pod.Spec, node) && selects(&pod.Spec, node) &&
		!slices.ContainsFunc(neighbors, func(other *corev1.Pod) bool { return shuns(pod, other) || shuns(other, pod) })
}

func tolerates(pod *corev1.PodSpec, node *corev1.Node) bool {
	return !slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool {
		return t.Effect != corev1.TaintEffectPreferNoSchedule && store.Toleration(pod, t) == nil
	})
}

// selects checks the node selector and the required node affinity.
func selects(pod *corev1.PodSpec, node *corev1.Node) bool {
	if !labels.ValidatedSetSelector(pod.NodeSelector).Matches(labels.Set(node.Labels)) {
		return false
	}
	if pod.Affinity == nil || pod.Affinity.NodeAffinity == nil || pod.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return true
	}
	return slices.ContainsFunc(pod.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms, func(term corev1.NodeSelectorTerm) bool {
		return meets(term.MatchExpressions, node.Labels) && meets(term.MatchFields, labels.Set{metav1.ObjectNameField: node.Name})
	})
}

func meets(requirements []corev1.NodeSelectorRequirement, values labels.Set) bool {
	selector := &metav1.LabelSelector{}
	for _, r := range requirements {
		selector.MatchExpressions = append(selector.MatchExpressions,
			metav1.LabelSelectorRequirement{Key: r.Key, Operator: metav1.LabelSelectorOperator(r.Operator), Values: r.Values})
	}
	return matches(selector, values)
}

// shuns reports whether pod may not share a Node with other.
func shuns(pod, other *corev1.Pod) bool {
	if pod.Spec.Affinity == nil || pod.Spec.Affinity.PodAntiAffinity == nil || pod.Namespace != other.Namespace {
		return false
	}
	return slices.ContainsFunc(pod.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution, func(term corev1.PodAffinityTerm) bool {
		return matches(term.LabelSelector, other.Labels)
	})
}

func matches(selector *metav1.LabelSelector, values labels.Set) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && parsed.Matches(values)
}
