// Package hosts keeps the inventory of servers, and lends them to clusters.
//
// A claim is written to a Host's status under its resource version, so no Host is
// claimed twice. Only a blank server is claimed for a new machine, and a claim
// ends only when its machine has left the cluster.
package hosts

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	infrav1 "lemnos.dev/lemnos/api/infrastructure/v1alpha1"
	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine"
	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/env"
)

type reconciler struct{ *env.Env }

// Setup adds the reconciler of Hosts to a manager.
func Setup(m manager.Manager, e *env.Env) error {
	// Its own writes wake it only where a claim has ended.
	released := predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		was, _ := e.ObjectOld.(*v1alpha1.Host)
		is, _ := e.ObjectNew.(*v1alpha1.Host)
		return was.Status.Claim != nil && is.Status.Claim == nil
	}}
	edited := predicate.Or[client.Object](predicate.GenerationChangedPredicate{}, predicate.AnnotationChangedPredicate{}, released)
	orphans := handler.Funcs{DeleteFunc: reconciler{e}.orphaned}
	b := builder.ControllerManagedBy(m).For(&v1alpha1.Host{}, builder.WithPredicates(edited)).Watches(&infrav1.LemnosMachine{}, orphans)
	if !e.ProviderOnly {
		b.Watches(&v1alpha1.TalosCluster{}, orphans)
	}
	return b.WithOptions(env.ControllerOptions(2 * e.Concurrency)).Complete(e.Metrics.Measure("host", reconcile.AsReconciler(m.GetClient(), reconciler{e})))
}

// orphaned wakes the Hosts of a cluster or a LemnosMachine that is gone, which nothing else looks at any more.
func (r reconciler) orphaned(ctx context.Context, e event.DeleteEvent, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) {
	var all v1alpha1.HostList
	// Each also wakes by itself, in time.
	_ = r.Cache.List(ctx, &all, client.UnsafeDisableDeepCopy)
	for i := range all.Items {
		if c := all.Items[i].Status.Claim; c != nil && c.Namespace == e.Object.GetNamespace() && (c.Cluster == e.Object.GetName() || c.Machine == e.Object.GetName()) {
			queue.Add(reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&all.Items[i])})
		}
	}
}

// Reconcile looks at a server, unless a cluster has it and so does that itself.
func (r reconciler) Reconcile(ctx context.Context, host *v1alpha1.Host) (reconcile.Result, error) {
	lent, err := r.isLent(ctx, host)
	if err == nil && (host.DeletionTimestamp == nil || !lent) {
		err = r.Hold(ctx, host, host.DeletionTimestamp == nil)
	}
	if err != nil || host.DeletionTimestamp != nil && !lent {
		return afterConflict(err)
	}

	before := host.DeepCopy()
	state := claimed(host)
	if !lent {
		if state, err = r.discover(ctx, host); err != nil {
			return reconcile.Result{}, err
		}
	}
	host.Status.ObservedGeneration = host.Generation
	r.Report(host, &host.Status.Conditions, state)
	// An update, and no patch, so that it cannot cross a claim.
	if !equality.Semantic.DeepEqual(before.Status, host.Status) {
		if err := r.Client.Status().Update(ctx, host); err != nil {
			return afterConflict(err)
		}
	}
	if state.IsReady() && (lent || host.Status.Claim == nil) && host.DeletionTimestamp == nil {
		return reconcile.Result{RequeueAfter: r.Interval}, nil
	}
	return reconcile.Result{RequeueAfter: r.Poll(meta.FindStatusCondition(host.Status.Conditions, v1alpha1.ConditionReady).LastTransitionTime.Time)}, nil
}

// afterConflict looks again if another write has crossed ours, which is no failure.
func afterConflict(err error) (reconcile.Result, error) {
	if apierrors.IsConflict(err) {
		return reconcile.Result{RequeueAfter: time.Second}, nil
	}
	return reconcile.Result{}, client.IgnoreNotFound(err)
}

// isLent reports whether a Host is claimed by a TalosCluster or a LemnosMachine that exists, or is kept for one.
func (r reconciler) isLent(ctx context.Context, host *v1alpha1.Host) (bool, error) {
	claim := host.Status.Claim
	switch {
	case claim == nil:
		return false, nil
	case claim.CAPI && claim.Machine == "":
		return claim.KeptUntil != nil && time.Now().Before(claim.KeptUntil.Time), nil
	case claim.CAPI:
		err := r.Cache.Get(ctx, client.ObjectKey{Namespace: claim.Namespace, Name: claim.Machine}, &infrav1.LemnosMachine{})
		return err == nil, client.IgnoreNotFound(err)
	case r.ProviderOnly:
		return false, nil
	}
	err := r.Cache.Get(ctx, client.ObjectKey{Namespace: claim.Namespace, Name: claim.Cluster}, &v1alpha1.TalosCluster{})
	return err == nil, client.IgnoreNotFound(err)
}

func claimed(host *v1alpha1.Host) *condition.State {
	c := host.Status.Claim
	if c == nil {
		return nil
	}
	if host.Status.Phase = v1alpha1.HostClaimed; c.Machine == "" {
		return condition.Ready(string(v1alpha1.HostClaimed), "It is kept for the pool %s of the cluster %s/%s.", c.Pool, c.Namespace, c.Cluster)
	}
	return condition.Ready(string(v1alpha1.HostClaimed), "It is the machine %s of the cluster %s/%s.", c.Machine, c.Namespace, c.Cluster)
}

func (r reconciler) discover(ctx context.Context, host *v1alpha1.Host) (*condition.State, error) {
	sight, err := engine.NewSight(nil)
	if err != nil {
		return nil, err
	}
	m := sight.Look(ctx, addressOf(host))[0]
	// A released cluster keeps its Hosts until they have been reset.
	if c := host.Status.Claim; c != nil && !isBlank(m) {
		state := claimed(host)
		if c.CAPI && c.Machine != "" {
			state.Message += " That machine was deleted without a wipe, so the Host stays claimed until it is reset."
		}
		return state, nil
	}
	if host.Status.Claim = nil; m.State == facts.Maintenance {
		host.Status.Hardware = hardwareOf(m, sight.Capacity(ctx, m.Address))
	}

	var all v1alpha1.HostList
	if err := r.Cache.List(ctx, &all, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("list the Hosts: %w", err)
	}
	first := slices.IndexFunc(all.Items, func(other v1alpha1.Host) bool {
		older := cmp.Or(other.CreationTimestamp.Compare(host.CreationTimestamp.Time), cmp.Compare(other.Name, host.Name)) < 0
		return twins(host, &other) && (other.Status.Claim != nil || older)
	})

	phase := func(p v1alpha1.HostPhase) string {
		host.Status.Phase = p
		return string(p)
	}
	switch {
	case first >= 0:
		return condition.Stalled(phase(v1alpha1.HostDuplicate), "It is the same server as the Host %s. Delete one of the two.", all.Items[first].Name), nil
	case m.State == facts.Unreachable:
		return condition.Waiting(phase(v1alpha1.HostUnreachable), "It does not answer on the Talos API: %s.", m.Problem), nil
	case m.State != facts.Maintenance:
		return condition.Idle(phase(v1alpha1.HostInUse), "It has a config, so only the cluster that it belongs to can claim it."), nil
	case !isBlank(m):
		return condition.Idle(phase(v1alpha1.HostInUse), "It is in maintenance mode, and still has an EPHEMERAL partition. Wipe that to have it claimed."), nil
	}
	return condition.Ready(phase(v1alpha1.HostAvailable), "It is in maintenance mode."), nil
}
