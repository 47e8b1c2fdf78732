package controllers

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/labels"

	"lemnos.dev/lemnos/internal/sandbox/modelkube/store"
)

func (m *manager) syncDaemonSets() {
	owned, nodes := byController[*corev1.Pod](m.tx), store.All[*corev1.Node](m.tx)
	for _, set := range store.All[*appsv1.DaemonSet](m.tx) {
		if set.DeletionTimestamp == nil {
			m.syncDaemonSet(set, nodes, owned[set.UID])
		}
	}
}

// daemonTemplate adds the revision, and the tolerations that every daemon has.
func daemonTemplate(set *appsv1.DaemonSet) (template *corev1.PodTemplateSpec, hash string) {
	template, hash = set.Spec.Template.DeepCopy(), hashOf(&set.Spec.Template)
	template.Labels = labels.Merge(template.Labels, labels.Set{appsv1.ControllerRevisionHashLabelKey: hash})
	template.Spec.Tolerations = append(template.Spec.Tolerations,
		corev1.Toleration{Key: corev1.TaintNodeNotReady, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute},
		corev1.Toleration{Key: corev1.TaintNodeUnreachable, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute},
		corev1.Toleration{Key: corev1.TaintNodeUnschedulable, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule},
	)
	return template, hash
}

func (m *manager) syncDaemonSet(set *appsv1.DaemonSet, nodes []*corev1.Node, pods []*corev1.Pod) {
	template, hash := daemonTemplate(set)
	podOn := make(map[string]*corev1.Pod, len(pods))
	for _, pod := range pods {
		podOn[pod.Spec.NodeName] = pod
	}

	status := appsv1.DaemonSetStatus{ObservedGeneration: set.Generation}
	var outdated []*corev1.Pod
	for _, node := range nodes {
		pod, selected := podOn[node.Name], selects(&template.Spec, node)
		switch {
		case pod != nil && !selected:
			store.Delete(m.tx, pod)
			continue
		case !selected || !tolerates(&template.Spec, node):
			continue
		case pod == nil:
			pod = newPod(set, template)
			pod.Spec.NodeName = node.Name
			store.Add(m.tx, pod)
		}
		status.DesiredNumberScheduled++
		if isHealthy(pod) {
			status.NumberReady++
		}
		if pod.Labels[appsv1.ControllerRevisionHashLabelKey] != hash {
			outdated = append(outdated, pod)
		}
	}
	status.CurrentNumberScheduled, status.NumberAvailable = status.DesiredNumberScheduled, status.NumberReady
	status.UpdatedNumberScheduled = status.DesiredNumberScheduled - int32(len(outdated))
	status.NumberUnavailable = status.DesiredNumberScheduled - status.NumberReady

	if rolling := set.Spec.UpdateStrategy.RollingUpdate; rolling != nil {
		spare := max(1, share(rolling.MaxUnavailable, status.DesiredNumberScheduled, true)) - status.NumberUnavailable
		m.replace(outdated, spare)
	}
	if !equality.Semantic.DeepEqual(status, set.Status) {
		store.Edit(m.tx, set, func(set *appsv1.DaemonSet) { set.Status = status })
	}
}

// replace deletes every outdated pod that does not work, and spare of those that do.
func (m *manager) replace(outdated []*corev1.Pod, spare int32) {
	for _, pod := range outdated {
		if isHealthy(pod) {
			if spare--; spare < 0 {
				continue
			}
		}
		store.Delete(m.tx, pod)
	}
}
