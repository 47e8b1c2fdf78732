package trust

import (
	"context"
	"errors"

	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	packsv1 "lemnos.dev/lemnos/api/packs/v1alpha1"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/env"
)

type reconciler struct{ *env.Env }

// Setup adds the reconciler that signs ClusterPacks to a manager.
func Setup(m manager.Manager, e *env.Env) error {
	r := &reconciler{e}
	return builder.ControllerManagedBy(m).WithOptions(env.ControllerOptions(1)).For(&packsv1.ClusterPack{}).
		Watches(&packsv1.ClusterPack{}, handler.EnqueueRequestsFromMapFunc(r.copies), builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		WatchesRawSource(KeyChanges(e, func(ctx context.Context) []reconcile.Request { return r.copies(ctx, nil) })).Complete(e.Metrics.Measure("clusterpack", r))
}

// copies returns the packs with the digest of one, or all for nil.
func (r *reconciler) copies(ctx context.Context, object client.Object) (requests []reconcile.Request) {
	var all packsv1.ClusterPackList
	_ = r.Cache.List(ctx, &all, client.UnsafeDisableDeepCopy) // It fails only while the manager starts or stops.
	original, _ := object.(*packsv1.ClusterPack)
	for i := range all.Items {
		if original == nil || all.Items[i].Spec.Digest == original.Spec.Digest {
			requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&all.Items[i])})
		}
	}
	return requests
}

// Reconcile signs a pack that is new, or whose signature is good and that of an earlier key. One
// that is not trusted is never signed anew, or distrusting a key would bless all that it has signed.
func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	p := &packsv1.ClusterPack{}
	if err := r.Client.Get(ctx, request.NamespacedName, p); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	before := p.DeepCopy()
	judge, err := NewJudge(ctx, r.Env, r.Cache)
	state, damaged := errors.AsType[*condition.State](err)
	if !damaged && err != nil {
		return reconcile.Result{}, err
	}
	if !damaged {
		judge.Packs = append(judge.Packs, *p)
		state = judge.sign(p)
	}
	p.Status.ObservedGeneration = p.Generation
	r.Report(p, &p.Status.Conditions, state)
	return reconcile.Result{}, r.PatchStatus(ctx, before, p)
}

func (j Judge) sign(p *packsv1.ClusterPack) *condition.State {
	if refusal := j.Check(p); refusal != nil && refusal.IsStalled() {
		return refusal
	}
	// Without a signer, one that an earlier key has signed stays as it is.
	if signature, err := j.Ring.Sign(statementOf(p)); err == nil {
		p.Status.Signature = new(packsv1.Signature(signature))
	}
	return condition.Ready(packsv1.ReasonSigned, "It is signed by the key %s.", p.Status.Signature.KeyID)
}
