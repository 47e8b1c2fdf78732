// Package requests takes every kind of request from its creation to its end.
//
// A request waits for its turn, is planned, and gets a RunnerConfig, whose progress
// it mirrors. If that plan is overtaken it is planned again, and asks anew for any
// approval. Once it has ended, the cluster's journal keeps it from running again.
package requests

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/env"
	"lemnos.dev/lemnos/internal/operator/runs"
	"lemnos.dev/lemnos/internal/request"
)

const (
	// turnTimeout bounds one turn. Every call in it has a far shorter deadline.
	turnTimeout = 5 * time.Minute
	// whileQueued is how soon a request looks again at those ahead of it.
	whileQueued = time.Second
)

type reconciler struct {
	*env.Env

	kind string
}

// Setup adds the reconciler to a manager, once for each kind of request.
func Setup(m manager.Manager, e *env.Env) (err error) {
	for _, kind := range v1alpha1.Requests() {
		r := &reconciler{Env: e, kind: v1alpha1.KindOf(kind)}
		gate := e.Shard.Gate(r.clusterOf, e.Metrics.Measure(strings.ToLower(r.kind), r))
		err = errors.Join(err, builder.ControllerManagedBy(m).WithOptions(env.ControllerOptions(e.Concurrency)).
			For(kind).Owns(&v1alpha1.RunnerConfig{}).WatchesRawSource(gate).Complete(gate))
	}
	return err
}

func (r *reconciler) clusterOf(ctx context.Context, from client.Reader, key client.ObjectKey) (string, error) {
	asked := v1alpha1.NewRequest(r.kind)
	err := from.Get(ctx, key, asked, client.UnsafeDisableDeepCopy)
	return asked.ClusterName(), err
}

// turn is one reconciliation of one request.
type turn struct {
	*reconciler

	request v1alpha1.Request
	status  *v1alpha1.RequestStatus
	// intent is nil if the spec cannot be read, and fault then says why.
	intent *request.Intent
	fault  error
	// tc has only a name if there is no such TalosCluster.
	tc    *v1alpha1.TalosCluster
	again time.Duration
}

// Reconcile moves a request on, and every way out of it goes through one write of the status.
func (r *reconciler) Reconcile(ctx context.Context, key reconcile.Request) (reconcile.Result, error) {
	ctx, cancel := context.WithTimeout(ctx, turnTimeout)
	defer cancel()
	t := &turn{reconciler: r}
	if due, err := t.read(ctx, key.NamespacedName); err != nil || !due {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	if t.request.GetDeletionTimestamp() == nil || t.status.Phase.Ended() {
		if err := r.Hold(ctx, t.request, !t.status.Phase.Ended()); err != nil {
			return reconcile.Result{}, err
		}
	}

	before, _ := t.request.DeepCopyObject().(v1alpha1.Request)
	var err error
	if t.status.Phase.Ended() {
		t.journal(ctx)
	} else {
		err = t.report(t.advance(ctx))
	}
	if err := errors.Join(err, r.PatchStatus(ctx, before, t.request)); err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: t.again}, nil
}

// read reports whether anything is left to do. Only then does it ask the API server,
// since the status remembers.
func (t *turn) read(ctx context.Context, key client.ObjectKey) (due bool, err error) {
	for _, from := range []client.Reader{t.Cache, t.Client} {
		t.request = v1alpha1.NewRequest(t.kind)
		if err := from.Get(ctx, key, t.request); err != nil {
			return false, err
		}
		t.status = t.request.RequestStatus()
		if t.intent, t.fault = request.Of(t.request); t.status.Phase.Ended() && len(t.request.GetFinalizers()) == 0 && !t.owesJournal() {
			return false, nil
		}
	}
	key.Name = t.request.ClusterName()
	t.tc = &v1alpha1.TalosCluster{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}
	if err := t.Client.Get(ctx, key, t.tc); client.IgnoreNotFound(err) != nil {
		return false, fmt.Errorf("read the TalosCluster %s: %w", key.Name, err)
	}
	return true, nil
}

// advance returns the request's state. Its error is one too, if a stage stopped short.
func (t *turn) advance(ctx context.Context) (*condition.State, error) {
	run, err := t.readRun(ctx)
	switch {
	case err != nil:
		return nil, err
	case run != nil:
		return t.follow(ctx, run)
	case t.status.Run != "":
		return t.fail(ctx, v1alpha1.ReasonCancelled, fmt.Sprintf("Its run %s was deleted.", t.status.Run))
	case t.cancellation() != "":
		return t.fail(ctx, v1alpha1.ReasonCancelled, t.cancellation())
	case t.fault != nil:
		return t.fail(ctx, v1alpha1.ReasonInvalidSpec, t.fault.Error()+".")
	}
	return t.begin(ctx)
}

// cancellation says why the request is to stop, if it is.
func (t *turn) cancellation() string {
	switch {
	case runs.IsCancelled(t.request):
		return "It was cancelled: " + t.request.GetAnnotations()[v1alpha1.CancelAnnotation]
	case t.request.GetDeletionTimestamp() != nil:
		return "It was deleted."
	}
	return ""
}

func (t *turn) report(state *condition.State, err error) error {
	if held, ok := errors.AsType[*condition.State](err); ok {
		state, err, t.again = held, nil, cmp.Or(t.again, t.Poll(t.request.GetCreationTimestamp().Time))
	} else if err != nil {
		state = condition.Waiting(v1alpha1.ReasonError, "%v", err)
	}
	if t.status.ObservedGeneration = t.request.GetGeneration(); !t.status.Phase.Ended() {
		if t.status.Phase = v1alpha1.RequestPending; t.status.StartedAt != nil {
			t.status.Phase = v1alpha1.RequestRunning
		}
	}
	t.Report(t.request, &t.status.Conditions, state)
	return err
}
