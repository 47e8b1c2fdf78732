package runs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/desired"
	"lemnos.dev/lemnos/internal/operator/env"
)

// How soon a run is looked at again when no event would say.
const (
	whileStopping = time.Second
	whileQueued   = 2 * time.Second
	whileWaiting  = 30 * time.Second
)

type reconciler struct {
	*env.Env

	inline *inline
	// admitted holds the runs that were let in, which the cache may not show yet.
	admitted map[client.ObjectKey]*v1alpha1.RunnerConfig
	// words holds the last that each running run's executor has said.
	words map[client.ObjectKey]word
}

// Setup adds the reconciler of RunnerConfigs to a manager. It has one worker, which
// is what makes the cap exact, and never waits for a machine.
func Setup(m manager.Manager, e *env.Env) error {
	r := &reconciler{Env: e, inline: newInline(), admitted: map[client.ObjectKey]*v1alpha1.RunnerConfig{}, words: map[client.ObjectKey]word{}}
	toRun := handler.EnqueueRequestsFromMapFunc(func(_ context.Context, object client.Object) []reconcile.Request {
		labels := object.GetLabels()
		return []reconcile.Request{{NamespacedName: client.ObjectKey{Namespace: labels[v1alpha1.OwnerNamespaceLabel], Name: labels[v1alpha1.RunLabel]}}}
	})
	b := builder.ControllerManagedBy(m).WithOptions(env.ControllerOptions(1)).
		For(&v1alpha1.RunnerConfig{}).WatchesMetadata(&batchv1.Job{}, toRun).WatchesMetadata(&corev1.ConfigMap{}, toRun).
		Watches(&v1alpha1.ClusterMaintenance{}, handler.EnqueueRequestsFromMapFunc(r.unendedBeside))
	for _, kind := range v1alpha1.Requests() {
		b.Watches(kind, handler.EnqueueRequestsFromMapFunc(runOf), builder.WithPredicates(predicate.AnnotationChangedPredicate{}))
	}
	e.Shard.OnLeaving(r.inline.stopAll)
	gate := e.Shard.Gate(clusterOf, e.Metrics.Measure("runnerconfig", r))
	return errors.Join(m.Add(r.inline), b.WatchesRawSource(gate).Complete(gate))
}

func clusterOf(ctx context.Context, from client.Reader, key client.ObjectKey) (string, error) {
	var run v1alpha1.RunnerConfig
	err := from.Get(ctx, key, &run, client.UnsafeDisableDeepCopy)
	return run.Spec.Cluster, err
}

// clusterKey is that of a run's cluster.
func clusterKey(run *v1alpha1.RunnerConfig) client.ObjectKey {
	return client.ObjectKey{Namespace: run.Namespace, Name: run.Spec.Cluster}
}

func runOf(_ context.Context, object client.Object) []reconcile.Request {
	if origin, _ := object.(v1alpha1.Request); origin.RequestStatus().Run != "" && !origin.RequestStatus().Phase.Ended() {
		return []reconcile.Request{{NamespacedName: client.ObjectKey{Namespace: object.GetNamespace(), Name: origin.RequestStatus().Run}}}
	}
	return nil
}

func (r *reconciler) unendedBeside(ctx context.Context, object client.Object) (requests []reconcile.Request) {
	var all v1alpha1.RunnerConfigList
	// Each looks again by itself, too.
	_ = r.Cache.List(ctx, &all, client.InNamespace(object.GetNamespace()), client.UnsafeDisableDeepCopy)
	for i := range all.Items {
		if !all.Items[i].Status.Phase.Ended() {
			requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&all.Items[i])})
		}
	}
	return requests
}

// turn is one reconciliation of one run.
type turn struct {
	*reconciler

	run *v1alpha1.RunnerConfig
	// tc has only a name if the TalosCluster is gone.
	tc *v1alpha1.TalosCluster
	// tenant is empty unless the namespace exists and is this cluster's.
	tenant string
	// request is nil for a run of the cluster's own.
	request v1alpha1.Request
	// progress is the run's ConfigMap, which has no name if there is none.
	progress corev1.ConfigMap
	again    time.Duration
}

// Reconcile moves a run on by one phase at most, and writes its status once.
func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	t := &turn{reconciler: r, run: &v1alpha1.RunnerConfig{}}
	err := r.Client.Get(ctx, request.NamespacedName, t.run)
	if client.IgnoreNotFound(err) != nil {
		return reconcile.Result{}, err
	}
	if t.run.Status.Phase != v1alpha1.RunRunning {
		delete(r.admitted, request.NamespacedName)
		delete(r.words, request.NamespacedName)
	}
	if err != nil {
		return reconcile.Result{}, t.sweep(ctx, request.NamespacedName)
	}
	if t.run.Status.Phase.Ended() {
		return reconcile.Result{}, t.close(ctx)
	}
	t.request, err = r.requestOf(ctx, t.run)
	if err := errors.Join(err, t.readCluster(ctx), t.hold(ctx)); err != nil {
		return reconcile.Result{}, err
	}

	before := t.run.DeepCopy()
	state, err := t.advance(ctx)
	if err != nil {
		state = condition.Waiting(v1alpha1.ReasonError, "%v", err)
	}
	status := &t.run.Status
	status.ObservedGeneration, status.Phase = t.run.Generation, cmp.Or(status.Phase, v1alpha1.RunPending)
	r.Report(t.run, &status.Conditions, state)
	if err := errors.Join(err, r.PatchStatus(ctx, before, t.run)); err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: t.again}, nil
}

func (t *turn) hold(ctx context.Context) error {
	if t.run.DeletionTimestamp != nil {
		return nil
	}
	return t.Hold(ctx, t.run, true)
}

func (t *turn) readCluster(ctx context.Context) error {
	key := clusterKey(t.run)
	t.tc = &v1alpha1.TalosCluster{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}
	if err := t.Client.Get(ctx, key, t.tc); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("read the TalosCluster %s: %w", key.Name, err)
	}
	tenant, err := desired.Tenant(ctx, t.Client, t.tc)
	if tenant != nil {
		t.tenant = tenant.Name
	} else if _, refused := errors.AsType[*condition.State](err); !refused {
		return err
	}
	return nil
}

func (t *turn) advance(ctx context.Context) (*condition.State, error) {
	why := t.run.Annotations[v1alpha1.CancelAnnotation]
	switch {
	case why != "":
	case t.run.DeletionTimestamp != nil:
		why = "The RunnerConfig was deleted."
	case t.tc.UID == "" || t.tenant == "":
		why = fmt.Sprintf("There is no TalosCluster %s with a tenant namespace.", t.tc.Name)
	case t.request == nil && t.run.Spec.Operation != v1alpha1.OperationApply && t.run.Spec.Pack == nil:
		why = "Its request is gone."
	case t.request != nil && (IsCancelled(t.request) || t.request.GetDeletionTimestamp() != nil) && !GoesOn(t.request, t.run):
		why = "Its request was cancelled."
	case t.tc.Spec.Suspend && Suspends(t.run.Spec.Operation):
		why = "The cluster is suspended."
	case t.run.Status.Phase == v1alpha1.RunRunning && t.run.Spec.ApprovalReason != "" && t.approver() == "":
		why = "Its approval was withdrawn."
	case t.run.Status.Phase == v1alpha1.RunRunning && t.run.Spec.Delegated:
		return t.delegate(ctx)
	case t.run.Status.Phase == v1alpha1.RunRunning:
		return t.follow(ctx)
	default:
		return t.admit(ctx)
	}
	return t.cancel(ctx, why)
}

// cancel ends a run once its executor has stopped.
func (t *turn) cancel(ctx context.Context, why string) (*condition.State, error) {
	// Once its executor has been told to stop, there is no way back.
	if err := t.noteCancel(ctx, why); err != nil {
		return nil, err
	}
	if stopped, err := t.stopExecutor(ctx); err != nil || !stopped {
		t.again = whileStopping
		return condition.Waiting(v1alpha1.ReasonCancelled, "It is stopping at a safe point. %s", why), err
	}
	progress, err := t.readProgress(ctx)
	if err != nil {
		return nil, err
	}
	// It may have ended by itself just before.
	if o := progress.Outcome; o != nil && o.Phase.Ended() {
		return t.endAs(o), nil
	}
	return t.end(v1alpha1.RunCancelled, v1alpha1.ReasonCancelled, why), nil
}

func (t *turn) noteCancel(ctx context.Context, why string) error {
	// A copy, since the reply would replace the status that is being worked on.
	return cancel(ctx, t.Client, t.run.DeepCopy(), why)
}
