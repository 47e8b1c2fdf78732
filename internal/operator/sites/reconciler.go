package sites

import (
	"context"
	"errors"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/backend"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/env"
)

type reconciler struct{ *env.Env }

// Setup adds the reconciler of Locations to a manager.
func Setup(m manager.Manager, e *env.Env) error {
	return builder.ControllerManagedBy(m).For(&v1alpha1.Location{}).Watches(&v1alpha1.Roster{}, handler.EnqueueRequestsFromMapFunc(locationsOf)).
		WithOptions(env.ControllerOptions(1)).Complete(e.Metrics.Measure("location", reconcile.AsReconciler(m.GetClient(), reconciler{e})))
}

func locationsOf(_ context.Context, object client.Object) (requests []reconcile.Request) {
	r, _ := object.(*v1alpha1.Roster)
	for _, site := range r.Sites {
		if name := site.Source.Location(); name != "" {
			requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKey{Name: name}})
		}
	}
	return requests
}

// Reconcile counts a Location's machines and checks its form. It asks no cloud: each
// pool says what that makes of the credentials.
func (r reconciler) Reconcile(ctx context.Context, l *v1alpha1.Location) (reconcile.Result, error) {
	var rosters v1alpha1.RosterList
	if err := r.Cache.List(ctx, &rosters, client.UnsafeDisableDeepCopy); err != nil {
		return reconcile.Result{}, fmt.Errorf("list the Rosters: %w", err)
	}
	state, again := condition.Ready(v1alpha1.ReasonSucceeded, "Pools can use it."), r.Interval
	if err := r.check(ctx, l); err != nil {
		var known bool
		if state, known = errors.AsType[*condition.State](err); !known {
			return reconcile.Result{}, err
		}
		again = r.Poll(l.CreationTimestamp.Time)
	}
	before := l.DeepCopy()
	l.Status.ObservedGeneration, l.Status.Backend, l.Status.Machines = l.Generation, l.Spec.Backend(), int32(used(rosters.Items, l.Name, ""))
	r.Report(l, &l.Status.Conditions, state)
	if err := r.PatchStatus(ctx, before, l); err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: again}, nil
}

func (r reconciler) check(ctx context.Context, l *v1alpha1.Location) error {
	source := accountOf(l.Spec)
	if source.Account() == nil {
		return nil
	}
	secret, err := credentials(ctx, r.Client, r.Namespace, source.Account())
	if err != nil {
		return err
	}
	if _, err := connect(backend.Owner{}, l.Spec, source, secret); err != nil {
		return condition.Stalled(ReasonOf(err), "It cannot be used: %v.", err)
	}
	return nil
}
