package requests

import (
	"context"
	"errors"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/executor"
	"lemnos.dev/lemnos/internal/operator/capi"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/delegate"
	"lemnos.dev/lemnos/internal/operator/runs"
)

// planWithCAPI gives a request to Cluster API or, once that is between machines, to the engine.
func (t *turn) planWithCAPI(ctx context.Context, parts []plan.Options) (*condition.State, error) {
	if why := delegate.Refusal(t.request, t.intent); why != "" {
		return t.fail(ctx, v1alpha1.ReasonRefused, why)
	}
	if delegate.Takes(t.intent) {
		return t.planDelegated(ctx)
	}
	if state, err := capi.Await(ctx, t.Client, t.tc, t.intent.Operation, t.request.GetCreationTimestamp().Time); state != nil || err != nil {
		t.again = t.Poll(t.request.GetCreationTimestamp().Time)
		return state, err
	}
	return t.plan(ctx, parts)
}

func (t *turn) planDelegated(ctx context.Context) (*condition.State, error) {
	begun := t.status.StartedAt != nil
	// Its templates would carry that edit too.
	if !begun && t.tc.Status.Run != "" {
		return nil, condition.Waiting(v1alpha1.ReasonEditPending, "An edit of the spec waits in the run %s. Let that run go first, or take the edit back.", t.tc.Status.Run)
	}
	target, err := delegate.Gather(ctx, t.Env, t.tc, t.request)
	if fault, ok := errors.AsType[*condition.State](err); ok && fault.IsStalled() {
		if _, err := delegate.Gather(ctx, t.Env, t.tc, nil); err != nil {
			return nil, condition.Waiting(fault.Reason, "It waits for the cluster's spec to be put right. %v", err)
		}
		return t.fail(ctx, fault.Reason, fault.Message)
	} else if err != nil {
		return nil, err
	}
	if what := target.Missing(); what != "" && !begun {
		return t.fail(ctx, v1alpha1.ReasonReferenceMissing, "It names what is not there: "+what+".")
	}

	switch p, err := target.Plan(ctx); {
	case err != nil:
		return nil, err
	case len(p.Blockers) > 0:
		return t.fail(ctx, string(p.Blockers[0].Reason), executor.Explain(p.Blockers[0]))
	case len(p.Steps) > 0:
		spec := runs.DelegatedSpec(t.tc, target, p)
		if upgrade, ok := t.request.(*v1alpha1.UpgradePolicy); ok {
			spec.TalosVersion = upgrade.Spec.TalosVersion
		}
		return t.start(ctx, spec)
	// An earlier run has asked for it all.
	case target.Assignment().Unsettled() != nil && begun:
		return nil, condition.Waiting(v1alpha1.ReasonRollingOut, "%s", target.Assignment().Unsettled().Message)
	case begun:
		return t.succeed(ctx, "Cluster API has taken every step.")
	}
	return t.succeed(ctx, "There was nothing to do.")
}
