// Package controllers is a model of the controller manager and the scheduler.
//
// All controllers run together, in a fixed order, over the whole store, shortly
// after it has changed. The same store therefore always leads to the same writes,
// and a cluster at rest costs nothing.
package controllers

import (
	"context"
	"encoding/json"
	"hash/fnv"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/rand"

	"lemnos.dev/lemnos/internal/sandbox/backend"
	"lemnos.dev/lemnos/internal/sandbox/live"
	"lemnos.dev/lemnos/internal/sandbox/modelkube/store"
)

// manager is one term of office. Like the real one, it starts without memory.
type manager struct {
	spec    backend.ControllersSpec
	started time.Time
	// orphaned says since when each pod has been bound to a Node that is not there.
	orphaned map[types.UID]time.Time

	// tx and due belong to the present pass. due is zero unless time alone will
	// call for another.
	tx  store.Tx
	due time.Time
}

// Run reconciles objects until ctx ends, always lag behind the latest change.
func Run(ctx context.Context, objects *store.Store, spec backend.ControllersSpec, lag time.Duration) {
	m := &manager{spec: spec, started: time.Now()}
	for live.Sleep(ctx, lag) == nil {
		m.due = time.Time{}
		changed := objects.Do(m.pass)
		var alarm <-chan time.Time
		if !m.due.IsZero() {
			alarm = time.After(time.Until(m.due))
		}
		select {
		case <-changed:
		case <-alarm:
		case <-ctx.Done():
		}
	}
}

func (m *manager) pass(tx store.Tx) {
	m.tx = tx
	if m.spec.Manager.Enabled {
		m.signRequests()
		m.monitorNodes()
		m.assignSubnets()
		m.evictFromNodes()
		collect[*appsv1.ReplicaSet](tx)
		collect[*coordinationv1.Lease](tx)
		collect[*corev1.Pod](tx)
		m.syncDeployments()
		m.syncReplicaSets()
		m.syncDaemonSets()
		m.syncBudgets()
	}
	if m.spec.Scheduler.Enabled {
		m.schedule()
	}
}

// reached reports whether t has come, and otherwise asks for a pass then.
func (m *manager) reached(t time.Time) bool {
	if !time.Now().Before(t) {
		return true
	}
	if m.due.IsZero() || t.Before(m.due) {
		m.due = t
	}
	return false
}

// collect deletes the objects whose owners are all gone.
func collect[T store.Object](tx store.Tx) {
	for _, object := range store.All[T](tx) {
		garbage := len(object.GetOwnerReferences()) > 0
		for _, owner := range object.GetOwnerReferences() {
			garbage = garbage && !tx.Exists(object.GetNamespace(), owner)
		}
		if garbage {
			store.Delete(tx, object)
		}
	}
}

// byController groups objects by the UID of their controller.
func byController[T store.Object](tx store.Tx) map[types.UID][]T {
	groups := map[types.UID][]T{}
	for _, object := range store.All[T](tx) {
		if owner := metav1.GetControllerOfNoCopy(object); owner != nil {
			groups[owner.UID] = append(groups[owner.UID], object)
		}
	}
	return groups
}

func controlledBy(owner store.Object) []metav1.OwnerReference {
	return []metav1.OwnerReference{*metav1.NewControllerRef(owner, owner.GetObjectKind().GroupVersionKind())}
}

func newPod(owner store.Object, template *corev1.PodTemplateSpec) *corev1.Pod {
	template = template.DeepCopy()
	return &corev1.Pod{Spec: template.Spec, ObjectMeta: metav1.ObjectMeta{
		Namespace: owner.GetNamespace(), GenerateName: owner.GetName() + "-", OwnerReferences: controlledBy(owner),
		Labels: template.Labels, Annotations: template.Annotations,
	}}
}

func hashOf(template *corev1.PodTemplateSpec) string {
	sum := fnv.New32a()
	_ = json.NewEncoder(sum).Encode(template) // a template always encodes
	return rand.SafeEncodeString(strconv.FormatUint(uint64(sum.Sum32()), 10))
}

func isActive(pod *corev1.Pod) bool { return pod.DeletionTimestamp == nil && !store.IsFinished(pod) }

func isHealthy(pod *corev1.Pod) bool { return isActive(pod) && store.IsReady(pod) }

func count(pods []*corev1.Pod, matches func(*corev1.Pod) bool) (n int32) {
	for _, pod := range pods {
		if matches(pod) {
			n++
		}
	}
	return n
}

// share resolves a number or a percentage of total.
func share(value *intstr.IntOrString, total int32, roundUp bool) int32 {
	n, _ := intstr.GetScaledValueFromIntOrPercent(value, int(total), roundUp) // what is malformed counts as none
	return int32(n)
}

func conditionStatus(holds bool) corev1.ConditionStatus {
	if holds {
		return corev1.ConditionTrue
	}
	return corev1.ConditionFalse
}
