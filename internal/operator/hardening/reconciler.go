// Package hardening says in each HardeningProfile's status whether it gives valid configs.
//
// The verdict is advice. A cluster checks its profiles itself, with its own
// versions and patches, and does not read this status.
package hardening

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/render"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/env"
)

type reconciler struct{ *env.Env }

// Setup adds the reconciler of HardeningProfiles to a manager.
func Setup(m manager.Manager, e *env.Env) error {
	return builder.ControllerManagedBy(m).For(&v1alpha1.HardeningProfile{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		WithOptions(env.ControllerOptions(1)).
		Complete(e.Metrics.Measure("hardeningprofile", reconcile.AsReconciler(m.GetClient(), reconciler{e})))
}

// Reconcile checks a profile. Only an edit can change the verdict.
func (r reconciler) Reconcile(ctx context.Context, profile *v1alpha1.HardeningProfile) (reconcile.Result, error) {
	before := profile.DeepCopy()
	profile.Status.ObservedGeneration = profile.Generation
	r.Report(profile, &profile.Status.Conditions, judge(profile))
	return reconcile.Result{}, r.PatchStatus(ctx, before, profile)
}

func judge(profile *v1alpha1.HardeningProfile) *condition.State {
	const valid = "It gives a valid config on a sample control plane and worker."
	switch problems := render.CheckHardening(profile.Name, profile.Spec); {
	case problems.HasErrors():
		return condition.Stalled(v1alpha1.ReasonInvalidSpec, "%v", problems)
	case len(problems) > 0:
		return condition.Ready(v1alpha1.ReasonSucceeded, valid+"\n%v", problems)
	}
	return condition.Ready(v1alpha1.ReasonSucceeded, valid)
}
