package requests

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/journal"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/env"
	"lemnos.dev/lemnos/internal/operator/runs"
	"lemnos.dev/lemnos/internal/request"
)

// begin takes a request that has no run as far towards one as it can.
func (t *turn) begin(ctx context.Context) (*condition.State, error) {
	if t.tc.UID == "" || t.tc.DeletionTimestamp != nil {
		// The rest would otherwise strike whenever the cluster is applied again.
		if t.status.StartedAt != nil {
			return t.fail(ctx, v1alpha1.ReasonCancelled, "Its TalosCluster was deleted.")
		}
		return nil, condition.Waiting(v1alpha1.ReasonReferenceMissing, "spec.cluster: there is no TalosCluster %s in the namespace %s.", t.tc.Name, t.tc.Namespace)
	}
	obstacle, err := t.awaitTurn(ctx)
	// The journal is asked once before the queue too, so that old requests from Git hold up nothing.
	if err != nil || obstacle != nil && condition.Of(t.status.Conditions).Reason == obstacle.Reason {
		return obstacle, err
	}
	record, err := t.recall(ctx)
	switch {
	case err != nil:
		return nil, err
	case record.Ended || record.Parts > 0 && record.Parts >= len(t.intent.Parts):
		return t.endAsRecorded(ctx, record)
	case obstacle != nil:
		return obstacle, nil
	case len(t.intent.Parts) == 0:
		return t.reissue(ctx)
	case t.tc.Spec.UsesCAPI():
		return t.planWithCAPI(ctx, t.intent.Parts[record.Parts:])
	}
	return t.plan(ctx, t.intent.Parts[record.Parts:])
}

// awaitTurn says what the request waits for before it can be planned.
func (t *turn) awaitTurn(ctx context.Context) (*condition.State, error) {
	queued := func(format string, args ...any) (*condition.State, error) {
		t.again = whileQueued
		return condition.Waiting(v1alpha1.ReasonQueued, format, args...), nil
	}
	in, status := t.intent, t.tc.Status
	if in.Bundle != nil && in.Bundle.NotBefore != nil && time.Until(in.Bundle.NotBefore.Time) > 0 {
		t.again = time.Until(in.Bundle.NotBefore.Time)
		return condition.Waiting(v1alpha1.ReasonOutsideWindow, "It waits until %s.", in.Bundle.NotBefore.UTC().Format(time.RFC3339)), nil
	}
	switch begun := t.status.StartedAt != nil; {
	case in.Operation.TakesOver():
		return nil, nil
	case !begun && (status.Phase == "" || status.Phase == v1alpha1.ClusterPending || status.Phase == v1alpha1.ClusterProvisioning):
		t.again = t.Poll(t.request.GetCreationTimestamp().Time)
		return condition.Waiting(string(plan.ReasonNotFormed), "It waits for the cluster to be formed."), nil
	case !request.Disrupts(t.request):
		return nil, nil
	case t.tc.Spec.Suspend:
		t.again = t.Poll(t.request.GetCreationTimestamp().Time)
		return condition.Waiting(v1alpha1.ReasonSuspended, "The cluster is suspended."), nil
	// An edit that came with the request goes first.
	case !begun && status.ObservedGeneration != t.tc.Generation:
		return queued("It waits for the cluster's latest spec to be planned.")
	}
	switch other, err := t.ahead(ctx); {
	case err != nil || other == "":
		return nil, err
	default:
		return queued("It waits for %s.", other)
	}
}

// ahead names a run or a request that goes first. One that waits for a person, a
// window or something that is missing holds up no other.
func (t *turn) ahead(ctx context.Context) (string, error) {
	var all v1alpha1.RunnerConfigList
	others, err := env.RequestsOf(ctx, t.Cache, t.tc, v1alpha1.Requests()...)
	if err := errors.Join(err, t.Cache.List(ctx, &all, append(env.Of(t.tc), client.UnsafeDisableDeepCopy)...)); err != nil {
		return "", fmt.Errorf("list what is ahead: %w", err)
	}
	inLine := func(state *condition.State) bool {
		return slices.Contains([]string{"", v1alpha1.ReasonQueued, v1alpha1.ReasonRunning, v1alpha1.ReasonCancelled}, state.Reason)
	}
	for i := range all.Items {
		if run := &all.Items[i]; run.Spec.Operation.Disrupts() && !run.Status.Phase.Ended() && (run.Status.Phase == v1alpha1.RunRunning || inLine(condition.Of(run.Status.Conditions))) {
			return "the cluster's run " + run.Name, nil
		}
	}
	for _, other := range others {
		status := other.RequestStatus()
		waits := inLine(condition.Of(status.Conditions)) || status.BlockedSince != nil
		if waits && !status.Phase.Ended() && order(other, t.request) < 0 && request.Disrupts(other) {
			return request.Name(other), nil
		}
	}
	return "", nil
}

// order puts those that have begun first, and then the oldest. Those of one second go by name.
func order(a, b v1alpha1.Request) int {
	waiting := func(r v1alpha1.Request) int {
		if r.RequestStatus().StartedAt == nil {
			return 1
		}
		return 0
	}
	return cmp.Or(
		cmp.Compare(waiting(a), waiting(b)), a.GetCreationTimestamp().Compare(b.GetCreationTimestamp().Time),
		cmp.Compare(a.GetName(), b.GetName()), cmp.Compare(v1alpha1.KindOf(a), v1alpha1.KindOf(b)),
	)
}

// recall returns what the cluster's journal says of the request.
func (t *turn) recall(ctx context.Context) (journal.Request, error) {
	if !runs.IsJournalled(t.request, t.intent.Operation) {
		return journal.Request{}, nil
	}
	j, err := t.record(ctx, nil)
	switch {
	case !errors.Is(err, journal.ErrNotShared):
	// A restore is for a cluster that does not answer, and a person approves it.
	case j.Cluster != "" || t.intent.Operation.TakesOver():
		err = nil
	default:
		err = condition.Waiting(string(plan.ReasonKubernetesUnavailable), "It waits for the cluster to answer, since only its journal can tell whether this has run before.")
	}
	return j.Requests[request.Key(t.request)], err
}
