package clusters

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/executor"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/env"
	"lemnos.dev/lemnos/internal/operator/history"
	"lemnos.dev/lemnos/internal/operator/runs"
	"lemnos.dev/lemnos/internal/request"
)

// keptRuns is how many of a cluster's own runs stay when they have ended. The ClusterLog has the rest.
const keptRuns = 5

// readRuns asks the API server, since a run that a cache has missed would be made twice.
func (p *pass) readRuns(ctx context.Context) error {
	var list v1alpha1.RunnerConfigList
	if err := p.Client.List(ctx, &list, env.Of(p.tc)...); err != nil {
		return fmt.Errorf("list the RunnerConfigs: %w", err)
	}
	p.runs = list.Items
	slices.SortFunc(p.runs, func(a, b v1alpha1.RunnerConfig) int { return runs.Compare(&b, &a) })

	ended := 0
	for i := range p.runs {
		run := &p.runs[i]
		own := run.Spec.Operation == v1alpha1.OperationApply && metav1.IsControlledBy(run, p.tc)
		var err error
		switch {
		case !run.Status.Phase.Ended():
			if own {
				p.active, p.tc.Status.Run = run, run.Name
			} else if run.Spec.Operation.Disrupts() && run.Status.StartedAt != nil {
				p.guest = run.Spec.Origin.Kind + "/" + run.Spec.Origin.Name
			}
			if p.tc.Spec.Suspend && runs.Suspends(run.Spec.Operation) {
				err = runs.Cancel(ctx, p.Client, run, "The cluster was suspended.")
			}
		case own && ended >= keptRuns:
			err = client.IgnoreNotFound(p.Client.Delete(ctx, run))
		case own:
			p.latest, ended = cmp.Or(p.latest, run), ended+1
		}
		if err != nil {
			return err
		}
	}
	if p.active == nil {
		p.tc.Status.Run = ""
	}
	return p.readGuest(ctx)
}

// readGuest also finds one that is between two runs. The cluster's own run would
// finish its step for it, and it would then take that step again.
func (p *pass) readGuest(ctx context.Context) error {
	all, err := env.RequestsOf(ctx, p.Cache, p.tc, v1alpha1.Requests()...)
	for _, r := range all {
		if r.RequestStatus().Phase == v1alpha1.RequestRunning && request.Disrupts(r) {
			p.guest = request.Name(r)
		}
	}
	return err
}

// hasEnded reports whether a run had ended before this pass looked, or is gone.
func (p *pass) hasEnded(ctx context.Context, name string) bool {
	if i := slices.IndexFunc(p.runs, func(run v1alpha1.RunnerConfig) bool { return run.Name == name }); i >= 0 {
		return p.runs[i].Status.Phase.Ended()
	}
	return apierrors.IsNotFound(p.Client.Get(ctx, client.ObjectKey{Namespace: p.tc.Namespace, Name: name}, &v1alpha1.RunnerConfig{}))
}

// unspent returns the consents that hold for one run, and have not had it or are
// having it now. One that leaves the spec can be given anew.
func (p *pass) unspent() []plan.Allowance {
	status := &p.tc.Status
	status.Spent = slices.DeleteFunc(status.Spent, func(entry string) bool { return !slices.Contains(p.declared.Cluster.Allow, entry) })
	_, once := plan.Standing(p.declared.Cluster.Allow)
	return slices.DeleteFunc(once, func(a plan.Allowance) bool {
		inUse := p.active != nil && slices.Contains(p.active.Spec.Allow, a.String())
		return slices.Contains(status.Spent, a.String()) && !inUse
	})
}

// spend notes which of those the active run has. One that never begins gives them back.
func (p *pass) spend(spent bool) {
	_, once := plan.Standing(p.active.Spec.Allow)
	for _, a := range once {
		if p.tc.Status.Spent = slices.DeleteFunc(p.tc.Status.Spent, func(entry string) bool { return entry == a.String() }); spent {
			p.tc.Status.Spent = append(p.tc.Status.Spent, a.String())
		}
	}
}

// decide starts, stops or waits for a run, and returns the cluster's state.
func (p *pass) decide(ctx context.Context) (*condition.State, error) {
	steps := executor.Describe(p.review.Plan)
	forms := slices.ContainsFunc(steps, executor.Forms)
	switch {
	case p.active != nil:
		return p.follow(ctx)
	case p.guest != "":
		return p.behindGuest(), nil
	case len(steps) == 0:
		return p.standing(), nil
	case p.suspension(p.review.Plan) != nil:
		return p.suspension(p.review.Plan), nil
	case forms && p.tc.Spec.Mode == v1alpha1.ModeImport:
		return condition.Stalled(v1alpha1.ReasonNothingToImport, "No control plane holds etcd data, and the mode import forms no cluster. Check the nodes' addresses, or set spec.mode to bootstrap."), nil
	case forms && p.holdForming() != nil:
		return p.holdForming(), nil
	case p.again > 0:
		return condition.Waiting(v1alpha1.ReasonQueued, "The cluster's machines have changed, so it is planned again."), nil
	}

	spec := runs.SpecOf(p.tc, p.desired.Cluster, p.review.Plan, p.review.Status.Machines)
	spec.Digest, spec.ApprovalReason = p.desired.Digest, p.approval(spec.Steps)
	return p.start(ctx, spec, p.follow)
}

func (p *pass) behindGuest() *condition.State {
	return condition.Waiting(v1alpha1.ReasonRunning, "The request %s has begun, and changes to the spec wait for it to end. For one that cannot wait, cancel it.", p.guest)
}

// suspension returns why a plan gets no run, or nil.
func (p *pass) suspension(left *plan.Plan) *condition.State {
	switch {
	case p.declared.Reset != "":
		return condition.Idle(v1alpha1.ReasonSuspended, "The cluster was destroyed by %s. To go on, delete that and turn spec.suspend off.", p.declared.Reset)
	case p.tc.Spec.Suspend:
		return condition.Idle(v1alpha1.ReasonSuspended, "The cluster is suspended, with this left to do: %s.", runs.Summary(left))
	}
	return nil
}

// start makes the run that applies the spec, and returns what follow says of it.
func (p *pass) start(ctx context.Context, spec v1alpha1.RunnerConfigSpec, follow func(context.Context) (*condition.State, error)) (*condition.State, error) {
	spec.Operation, spec.Origin, spec.Allow = v1alpha1.OperationApply, history.OriginOf(p.tc), p.allow
	run := &v1alpha1.RunnerConfig{ObjectMeta: env.OwnedMeta(p.tc, ""), Spec: spec}
	run.GenerateName, run.Finalizers = p.tc.Name+"-", []string{v1alpha1.Finalizer}
	if state := p.backOff(run); state != nil {
		return state, nil
	}
	if err := p.bind(ctx); err != nil {
		return nil, err
	}
	if err := p.Client.Create(ctx, run); err != nil {
		return nil, fmt.Errorf("create a RunnerConfig: %w", err)
	}
	p.active, p.tc.Status.Run = run, run.Name
	return follow(ctx)
}

// backOff holds back a run whose like has just left the same work undone.
func (p *pass) backOff(run *v1alpha1.RunnerConfig) *condition.State {
	last := p.latest
	if last == nil || last.Spec.Digest != run.Spec.Digest || last.Status.StartedAt == nil {
		return nil
	}
	// VMs come and go without a change of the digest.
	if last.Status.Phase == v1alpha1.RunSucceeded && !slices.ContainsFunc(run.Spec.Steps, func(s v1alpha1.RunStep) bool {
		return slices.ContainsFunc(last.Spec.Steps, func(earlier v1alpha1.RunStep) bool { return earlier.ID == s.ID && earlier.UUID == s.UUID })
	}) {
		return nil
	}
	ended := condition.Of(last.Status.Conditions)
	if ended.Reason == v1alpha1.ReasonConfigRefused {
		return condition.Stalled(ended.Reason, "%s. Correct the spec or, to try it again, delete the RunnerConfig %s.", ended.Message, last.Name)
	}
	if time.Since(last.Status.FinishedAt.Time) < 2*executor.MostBackoff {
		run.Spec.Attempt = last.Spec.Attempt + 1
	}
	if p.again = time.Until(last.Status.FinishedAt.Add(executor.Backoff(int(run.Spec.Attempt)))); p.again <= 0 {
		return nil
	}
	return condition.Waiting(v1alpha1.ReasonRunFailed, "The run %s has left steps to do, which are tried again. %s", last.Name, ended.Message)
}

// approval says why some steps must not run unasked, if they must not.
func (p *pass) approval(steps []v1alpha1.RunStep) string {
	switch destruction, forms := runs.Destruction(slices.DeleteFunc(slices.Clone(steps), p.scalesDown)), slices.ContainsFunc(steps, executor.Forms); {
	case destruction != "":
		return destruction
	case forms && slices.Contains(p.allow, string(plan.AllowNewCluster)):
		return "It forms an empty cluster, in place of any that was there."
	case runs.Imports(p.tc):
		return "The running cluster differs from the spec, and an import changes nothing unasked."
	case forms:
		return ""
	}
	return runs.Manual(p.desired.Cluster, p.review.Plan, p.review.Status.Machines)
}

// follow stops the active run if it has been overtaken, and reports on it.
func (p *pass) follow(ctx context.Context) (*condition.State, error) {
	run, why := p.active, ""
	switch waiting := run.Status.StartedAt == nil; {
	case run.Spec.Digest != p.desired.Digest:
		why = "The spec has changed."
	case p.keepsVM(run):
		why = "A VM that it would remove is to stay."
	// What a request is in the middle of says nothing about this plan.
	case p.guest != "":
	case waiting && len(p.review.Plan.Steps) == 0 && !runs.IsApproved(run):
		why = "Its steps are no longer planned."
	case waiting && !(executor.Listed{Steps: run.Spec.Steps, Exact: run.Spec.Exact}).Covers(p.review.Plan):
		why = "The plan has a step that it does not list."
	}
	return p.reportRun(ctx, why)
}

// reportRun returns the state of a cluster with an active run, which it stops if it is told why.
func (p *pass) reportRun(ctx context.Context, why string) (*condition.State, error) {
	run := p.active
	p.spend(run.Status.StartedAt != nil || why == "" && !runs.IsCancelled(run))
	if why != "" {
		return condition.Waiting(v1alpha1.ReasonCancelled, "The run %s is stopping. %s", run.Name, why), runs.Cancel(ctx, p.Client, run, why)
	}

	switch state := condition.Of(run.Status.Conditions); {
	case state.IsStalled():
		return condition.Stalled(state.Reason, "The run %s waits. %s", run.Name, state.Message), nil
	case state.Reason == v1alpha1.ReasonOutsideWindow || state.Reason == v1alpha1.ReasonWaitingForHosts:
		return condition.Waiting(state.Reason, "The run %s waits. %s", run.Name, state.Message), nil
	case run.Status.Phase == v1alpha1.RunRunning:
		return condition.Waiting(v1alpha1.ReasonRunning, "The run %s is at work: %s.", run.Name, run.Spec.Summary), nil
	}
	return condition.Waiting(v1alpha1.ReasonQueued, "The run %s waits for its turn: %s.", run.Name, run.Spec.Summary), nil
}
