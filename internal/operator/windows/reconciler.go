package windows

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/calendar"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/env"
)

// The reasons of a ClusterMaintenance that is Ready.
const (
	reasonOpen   = "Open"
	reasonClosed = "Closed"
	reasonFrozen = "Frozen"
)

// longestSleep catches a clock that was set, and a closing that was too far to be seen.
const longestSleep = time.Hour

type reconciler struct{ *env.Env }

// Setup adds the reconciler of ClusterMaintenances to a manager.
func Setup(m manager.Manager, e *env.Env) error {
	r := reconciler{e}
	comesOrGoes := predicate.Funcs{UpdateFunc: func(event.UpdateEvent) bool { return false }}
	return builder.ControllerManagedBy(m).For(&v1alpha1.ClusterMaintenance{}).
		Watches(&v1alpha1.TalosCluster{}, handler.EnqueueRequestsFromMapFunc(r.ofCluster), builder.WithPredicates(comesOrGoes)).
		WithOptions(env.ControllerOptions(1)).Complete(e.Metrics.Measure("clustermaintenance", reconcile.AsReconciler(m.GetClient(), r)))
}

func (r reconciler) ofCluster(ctx context.Context, tc client.Object) (requests []reconcile.Request) {
	// Each also wakes by itself, in time.
	all, _ := of(ctx, r.Cache, tc.GetNamespace(), tc.GetName())
	for i := range all {
		requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&all[i])})
	}
	return requests
}

// Reconcile says where the clock stands in the windows, and sleeps until that changes.
func (r reconciler) Reconcile(ctx context.Context, m *v1alpha1.ClusterMaintenance) (reconcile.Result, error) {
	err := r.Cache.Get(ctx, client.ObjectKey{Namespace: m.Namespace, Name: m.Spec.Cluster}, &v1alpha1.TalosCluster{})
	if client.IgnoreNotFound(err) != nil {
		return reconcile.Result{}, fmt.Errorf("read the TalosCluster %s: %w", m.Spec.Cluster, err)
	}
	before, now := m.DeepCopy(), time.Now()
	state := measure(m, now)
	if apierrors.IsNotFound(err) && state.IsReady() {
		state = condition.Stalled(v1alpha1.ReasonReferenceMissing, "The namespace has no TalosCluster %s. Create it, or correct spec.cluster.", m.Spec.Cluster)
	}
	r.Report(m, &m.Status.Conditions, state)

	sleep := longestSleep
	for _, boundary := range []*metav1.Time{m.Status.ClosesAt, m.Status.NextOpening} {
		if boundary != nil {
			sleep = min(sleep, boundary.Sub(now))
		}
	}
	if err := r.PatchStatus(ctx, before, m); err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: sleep}, nil
}

// measure sets all of the status but its conditions.
func measure(m *v1alpha1.ClusterMaintenance, now time.Time) *condition.State {
	m.Status = v1alpha1.ClusterMaintenanceStatus{ObservedGeneration: m.Generation, Conditions: m.Status.Conditions}
	effect := "It blocks nothing without blockOutsideWindows."
	if m.Spec.BlockOutsideWindows {
		effect = "Changes wait."
	}
	ws, err := calendar.ParseWindows(m.Spec.Windows)
	switch {
	case err != nil:
		return condition.Stalled(v1alpha1.ReasonInvalidSpec, "It is not valid, and so counts as closed: %v. %s", err, effect)
	case len(ws) == 0 && m.Spec.BlockOutsideWindows:
		return condition.Ready(reasonFrozen, "It has no window, and so is a freeze. %s", effect)
	}

	closing := ws.Closing(now)
	if m.Status.Open = !closing.Equal(now); closing.IsZero() {
		return condition.Ready(reasonOpen, "It is open, with no closing in sight.")
	}
	next := ws.Opening(closing)
	if !next.IsZero() {
		m.Status.NextOpening = &metav1.Time{Time: next}
	}
	switch {
	case m.Status.Open:
		// The API keeps whole seconds, and anything finer would be written again and again.
		m.Status.ClosesAt = &metav1.Time{Time: closing.Add(time.Second - 1).Truncate(time.Second)}
		return condition.Ready(reasonOpen, "It is open until %s.", stamp(m.Status.ClosesAt.Time))
	case next.IsZero():
		return condition.Ready(reasonClosed, "It is closed, with no opening in sight. %s", effect)
	}
	return condition.Ready(reasonClosed, "It is closed until %s. %s", stamp(next), effect)
}
