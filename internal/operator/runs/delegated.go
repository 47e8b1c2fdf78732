package runs

import (
	"context"
	"errors"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/run"
	"lemnos.dev/lemnos/internal/executor"
	"lemnos.dev/lemnos/internal/operator/capi"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/delegate"
)

// DelegatedSpec returns as much of a run as follows from a plan for Cluster API.
func DelegatedSpec(tc *v1alpha1.TalosCluster, target *delegate.Target, p *delegate.Plan) v1alpha1.RunnerConfigSpec {
	return v1alpha1.RunnerConfigSpec{
		Cluster: tc.Name, Summary: Summary(&p.Plan), TalosVersion: target.Cluster().Talos.String(), Digest: target.Digest,
		Delegated: true, Exact: true, ApprovalReason: p.Approval, StepCount: int32(len(p.Steps)), Steps: executor.Describe(&p.Plan),
	}
}

// awaitRollout keeps the engine from machines that Cluster API is at.
func (t *turn) awaitRollout(ctx context.Context) (*condition.State, error) {
	if t.run.Spec.Delegated {
		return nil, nil
	}
	state, err := capi.Await(ctx, t.Client, t.tc, t.run.Spec.Operation, t.run.CreationTimestamp.Time)
	if state != nil {
		t.again = whileQueued
	}
	return state, err
}

// delegate takes the place of an executor, for a run whose steps Cluster API takes.
func (t *turn) delegate(ctx context.Context) (*condition.State, error) {
	status := &t.run.Status
	// The cluster's own reconciler sees the machine through that is half way.
	if state, err := t.awaitWindow(ctx); state != nil || err != nil {
		if state != nil {
			status.Phase = v1alpha1.RunPending
		}
		return state, err
	}
	target, err := delegate.Gather(ctx, t.Env, t.tc, t.request)
	switch fault, faulty := errors.AsType[*condition.State](err); {
	case faulty:
		return t.end(v1alpha1.RunCancelled, v1alpha1.ReasonCancelled, fault.Message), nil
	case err != nil:
		return nil, err
	case target.Digest != t.run.Spec.Digest:
		return t.end(v1alpha1.RunCancelled, v1alpha1.ReasonCancelled, "The spec has changed."), nil
	}

	t.again = min(t.Poll(status.ProgressedAt.Time), 10*time.Second)
	steps, awaited, err := target.Advance(ctx, t.run.Spec.Steps)
	// Cluster API writes the same objects.
	if apierrors.IsConflict(err) {
		t.again = whileStopping
		return condition.Of(status.Conditions), nil
	} else if err != nil {
		return nil, err
	}
	if !slices.Equal(steps, status.Steps) {
		status.ProgressedAt, t.again = new(metav1.Now()), whileQueued
	}
	status.Steps = steps
	status.Done = int32(len(slices.DeleteFunc(slices.Clone(steps), func(s v1alpha1.StepResult) bool { return s.State != string(run.Done) })))
	switch {
	case awaited == nil:
		return t.end(v1alpha1.RunSucceeded, v1alpha1.ReasonSucceeded, "Cluster API has taken every step."), nil
	case awaited.Reason == v1alpha1.ReasonCancelled:
		return t.end(v1alpha1.RunCancelled, awaited.Reason, awaited.Message), nil
	}
	return awaited, nil
}
