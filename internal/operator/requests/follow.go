package requests

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"lemnos.dev/lemnos/api/v1alpha1"
	engine "lemnos.dev/lemnos/internal/engine/run"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/runs"
)

// maxAttempts bounds how often a request that has begun is planned again.
const maxAttempts = 20

// readRun returns the request's run, also one that its status has missed, or nil.
func (t *turn) readRun(ctx context.Context) (*v1alpha1.RunnerConfig, error) {
	run, name := &v1alpha1.RunnerConfig{}, cmp.Or(t.status.Run, t.runName(t.status.Attempts))
	if err := t.Client.Get(ctx, client.ObjectKey{Namespace: t.tc.Namespace, Name: name}, run); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("read the RunnerConfig %s: %w", name, err)
	} else if !metav1.IsControlledBy(run, t.request) {
		return nil, nil
	}
	return run, nil
}

// follow mirrors a run, and ends the request with it.
func (t *turn) follow(ctx context.Context, run *v1alpha1.RunnerConfig) (*condition.State, error) {
	status, state := t.status, condition.Of(run.Status.Conditions)
	status.Run, status.Attempts, status.Summary = run.Name, run.Spec.Attempt+1, run.Spec.Summary
	status.ApprovedBy, status.StartedAt = run.Status.ApprovedBy, cmp.Or(status.StartedAt, run.Status.StartedAt)
	noteNodes(status, run)

	switch phase := run.Status.Phase; {
	case phase == v1alpha1.RunSucceeded:
		return t.conclude(ctx, run)
	case phase == v1alpha1.RunFailed:
		return t.endWith(ctx, run, state)
	case phase == v1alpha1.RunCancelled:
		return t.overtaken(ctx, run)
	case t.cancellation() != "" && runs.GoesOn(t.request, run):
		state.Message = fmt.Sprintf("It goes on, since half of it is worse. To stop it all the same, cancel its run %s too. %s", run.Name, state.Message)
	case t.cancellation() != "":
		return condition.Waiting(v1alpha1.ReasonCancelled, "It is stopping at a safe point."), runs.Cancel(ctx, t.Client, run, t.cancellation())
	case state.Reason == "":
		return condition.Waiting(v1alpha1.ReasonQueued, "It is planned, as the run %s.", run.Name), nil
	case state.Reason == v1alpha1.ReasonAwaitingApproval:
		return state, t.keepPlanCurrent(ctx, run)
	}
	return state, nil
}

// keepPlanCurrent replaces a plan that waits for approval once the spec behind it has changed.
func (t *turn) keepPlanCurrent(ctx context.Context, run *v1alpha1.RunnerConfig) error {
	p := &planning{turn: t}
	if t.again = t.Poll(run.CreationTimestamp.Time); run.Spec.Digest == "" || p.gather(ctx) == nil && p.desired.Digest == run.Spec.Digest {
		return nil
	}
	return runs.Cancel(ctx, t.Client, run, "The spec has changed.")
}

// overtaken has the request planned again, unless it was what was cancelled.
func (t *turn) overtaken(ctx context.Context, run *v1alpha1.RunnerConfig) (*condition.State, error) {
	why := condition.Of(run.Status.Conditions).Message
	switch {
	case t.cancellation() != "":
		return t.endWith(ctx, run, condition.Stalled(v1alpha1.ReasonCancelled, "%s", t.cancellation()))
	case run.DeletionTimestamp != nil:
		return t.endWith(ctx, run, condition.Stalled(v1alpha1.ReasonCancelled, "Its run %s was deleted.", run.Name))
	case run.Status.StartedAt != nil && t.status.Attempts >= maxAttempts:
		return t.fail(ctx, v1alpha1.ReasonRunFailed, fmt.Sprintf("It was planned %d times, and overtaken each time. %s", t.status.Attempts, why))
	}
	// That its status no longer asks for approval is written before the next plan is made.
	t.status.Run, t.status.ApprovedBy, t.again = "", "", whileQueued
	return condition.Waiting(v1alpha1.ReasonQueued, "It is planned again. %s", why), nil
}

// noteNodes lists the nodes by how far a run has come with them. What earlier runs have done stays.
func noteNodes(status *v1alpha1.RequestStatus, run *v1alpha1.RunnerConfig) {
	left, done := map[string]bool{}, map[string]bool{}
	var current, failed []string
	for _, s := range run.Status.Steps {
		switch done[s.ID] = s.State == string(engine.Done); {
		case s.Node == "":
		case done[s.ID]:
			status.DoneNodes = append(status.DoneNodes, s.Node)
		case s.State == string(engine.Failed):
			failed = append(failed, s.Node)
		default:
			current = append(current, s.Node)
		}
	}
	for _, s := range run.Spec.Steps {
		left[s.Node] = left[s.Node] || !done[s.ID] && run.Status.Phase != v1alpha1.RunSucceeded
	}
	status.DoneNodes = sorted(slices.DeleteFunc(status.DoneNodes, func(node string) bool { return left[node] || slices.Contains(failed, node) }))
	status.CurrentNodes, status.FailedNodes = sorted(current), sorted(failed)
}

func sorted(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }
