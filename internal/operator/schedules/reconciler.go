// Package schedules creates and prunes the requests of both kinds of backup schedule.
//
// A schedule has at most one request that has not ended, and makes up for missed
// times with one backup. A request's name follows from the time that it was due, so
// no time gets two. Only what a schedule has made is ever cancelled or deleted.
package schedules

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/env"
	"lemnos.dev/lemnos/internal/operator/kinds"
)

// longestSleep catches a clock that was set, and a time that was too far to be seen.
const longestSleep = time.Hour

type reconciler struct {
	*env.Env

	// kind is an empty schedule.
	kind v1alpha1.BackupSchedule
}

// Setup adds the reconciler to a manager, once for each kind of schedule.
func Setup(m manager.Manager, e *env.Env) (err error) {
	comesOrGoes := predicate.Funcs{UpdateFunc: func(event.UpdateEvent) bool { return false }}
	for _, kind := range v1alpha1.BackupSchedules() {
		r := reconciler{e, kind}
		err = errors.Join(err, builder.ControllerManagedBy(m).For(kind).Owns(kind.Template()).
			Watches(&v1alpha1.TalosCluster{}, handler.EnqueueRequestsFromMapFunc(r.ofCluster), builder.WithPredicates(comesOrGoes)).
			WithOptions(env.ControllerOptions(1)).Complete(e.Metrics.Measure(strings.ToLower(v1alpha1.KindOf(kind)), r)))
	}
	return err
}

func (r reconciler) ofCluster(ctx context.Context, tc client.Object) (requests []reconcile.Request) {
	// Each also wakes by itself, in time.
	all, _ := kinds.List(ctx, r.Cache, r.kind, client.InNamespace(tc.GetNamespace()))
	for _, s := range all {
		if s.ScheduleSpec().Cluster == tc.GetName() {
			requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(s)})
		}
	}
	return requests
}

// Reconcile does what is due, and sleeps until more is. The cache can only show that
// there is nothing to do: whatever is written rests on the API server's word.
func (r reconciler) Reconcile(ctx context.Context, key reconcile.Request) (reconcile.Result, error) {
	var (
		f   facts
		d   decision
		err error
	)
	now := time.Now()
	for _, from := range []client.Reader{r.Cache, r.Client} {
		if f, err = r.read(ctx, from, key.NamespacedName); err != nil || f.schedule.GetDeletionTimestamp() != nil {
			return reconcile.Result{}, client.IgnoreNotFound(err)
		}
		if d = decide(f, now); isIdle(f.schedule, d) {
			return sleep(d, now), nil
		}
	}

	if err = r.act(ctx, d); err != nil {
		d.state = condition.Waiting(v1alpha1.ReasonError, "%v", err)
	} else if d.create != nil {
		f.requests = append(f.requests, d.create)
		d = decide(f, now)
	}
	if err := errors.Join(err, r.report(ctx, f.schedule, d)); err != nil {
		return reconcile.Result{}, err
	}
	// Only now does the status hold what these have achieved.
	for _, old := range d.prune {
		if err := r.Client.Delete(ctx, old, client.Preconditions{UID: new(old.GetUID())}); client.IgnoreNotFound(err) != nil {
			return reconcile.Result{}, fmt.Errorf("delete the %s %s: %w", v1alpha1.KindOf(old), old.GetName(), err)
		}
	}
	return sleep(d, now), nil
}

func (r reconciler) read(ctx context.Context, from client.Reader, key client.ObjectKey) (f facts, err error) {
	f.schedule, _ = r.kind.DeepCopyObject().(v1alpha1.BackupSchedule)
	if err := from.Get(ctx, key, f.schedule); err != nil {
		return f, fmt.Errorf("read the schedule: %w", err)
	}
	key.Name = f.schedule.ScheduleSpec().Cluster
	if err = from.Get(ctx, key, &v1alpha1.TalosCluster{}); client.IgnoreNotFound(err) != nil {
		return f, fmt.Errorf("read the TalosCluster %s: %w", key.Name, err)
	}
	f.hasCluster = err == nil
	f.requests, err = kinds.List(ctx, from, r.kind.Template(), client.InNamespace(key.Namespace))
	return f, err
}

func isIdle(s v1alpha1.BackupSchedule, d decision) bool {
	status := d.status.DeepCopy()
	d.state.Apply(&status.Conditions, s.GetGeneration())
	return d.create == nil && d.withdraw == nil && len(d.prune) == 0 && equality.Semantic.DeepEqual(status, s.ScheduleStatus())
}

func (r reconciler) act(ctx context.Context, d decision) error {
	switch {
	case d.create != nil:
		if err := r.Client.Create(ctx, d.create); err != nil {
			return fmt.Errorf("create the %s %s: %w", v1alpha1.KindOf(d.create), d.create.GetName(), err)
		}
	case d.withdraw != nil:
		// Should it begin this moment, it stops at a safe point, and is replaced all the same.
		patch := fmt.Appendf(nil, `{"metadata": {"annotations": {%q: %q}}}`, v1alpha1.CancelAnnotation, outdated)
		if err := r.Client.Patch(ctx, d.withdraw, client.RawPatch(types.MergePatchType, patch)); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("cancel the %s %s: %w", v1alpha1.KindOf(d.withdraw), d.withdraw.GetName(), err)
		}
	}
	return nil
}

func (r reconciler) report(ctx context.Context, before v1alpha1.BackupSchedule, d decision) error {
	s, _ := before.DeepCopyObject().(v1alpha1.BackupSchedule)
	*s.ScheduleStatus() = d.status
	r.Report(s, &s.ScheduleStatus().Conditions, d.state)
	return r.PatchStatus(ctx, before, s)
}

// sleep lasts until the next backup. One that is overdue waits for a request, whose end is an event.
func sleep(d decision, now time.Time) reconcile.Result {
	if next := timeOf(d.status.NextScheduleTime); next.After(now) {
		return reconcile.Result{RequeueAfter: min(next.Sub(now), longestSleep)}
	}
	return reconcile.Result{RequeueAfter: longestSleep}
}
