package clusters

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/executor"
	"lemnos.dev/lemnos/internal/operator/capi"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/delegate"
	"lemnos.dev/lemnos/internal/operator/env"
	"lemnos.dev/lemnos/internal/operator/runs"
	"lemnos.dev/lemnos/internal/operator/windows"
)

// delegated is what a pass knows of a cluster's objects in Cluster API.
type delegated struct {
	state  *capi.State
	target *delegate.Target
	plan   *delegate.Plan
	// closed says why Cluster API is to stand still, if it is.
	closed *condition.State
}

// ofTenant returns the cluster that an object in a tenant namespace is for.
func (r *reconciler) ofTenant(ctx context.Context, object client.Object) (requests []reconcile.Request) {
	name, tenant := strings.CutPrefix(object.GetNamespace(), v1alpha1.TenantNamespacePrefix)
	var all v1alpha1.TalosClusterList
	// Each looks again by itself, too.
	if !tenant || r.Cache.List(ctx, &all, client.UnsafeDisableDeepCopy) != nil {
		return nil
	}
	for i := range all.Items {
		if all.Items[i].Name == name {
			requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&all.Items[i])})
		}
	}
	return requests
}

func (p *pass) readCAPI(ctx context.Context) (err error) {
	if p.capi.state, err = capi.Read(ctx, p.Client, p.tc); err == nil {
		p.assigned = p.capi.state.Assignment()
	}
	return err
}

// running reports whether a disruptive run that passes a test is at work.
func (p *pass) running(test func(*v1alpha1.RunnerConfig) bool) bool {
	return slices.ContainsFunc(p.runs, func(run v1alpha1.RunnerConfig) bool {
		return run.Status.Phase == v1alpha1.RunRunning && run.Spec.Operation.Disrupts() && test(&run)
	})
}

// pause comes before the spec is read, since a mistake in that opens no window.
func (p *pass) pause(ctx context.Context) error {
	verdict, err := windows.Check(ctx, p.Client, p.tc.Namespace, p.tc.Name, time.Now())
	if err != nil {
		return err
	}
	if next := cmp.Or(verdict.Until, verdict.Next); !next.IsZero() {
		p.within(max(time.Until(next), time.Second))
	}
	// A health check would take a node that the engine has rebooted for dead.
	atOnce := p.running(func(run *v1alpha1.RunnerConfig) bool { return !run.Spec.Delegated })
	switch {
	case atOnce:
		p.capi.closed = condition.Waiting(v1alpha1.ReasonRunning, "A request is at work on the machines.")
	case p.tc.Spec.Suspend:
		p.capi.closed = condition.Idle(v1alpha1.ReasonSuspended, "The cluster is suspended.")
	// Only a run that needs no window stays at work outside one.
	case !verdict.Open && !p.running(func(run *v1alpha1.RunnerConfig) bool { return p.needsNoWindow(ctx, run) }):
		p.capi.closed = condition.Waiting(v1alpha1.ReasonOutsideWindow, "%s", verdict.Message)
	}
	awaited, err := delegate.Pause(ctx, p.Client, p.capi.state, cmp.Or(p.capi.closed, &condition.State{}).Reason, atOnce)
	if awaited != "" {
		p.capi.closed.Message += " The Cluster is paused after " + awaited + "."
		p.within(2 * time.Second)
	}
	return p.retried(err)
}

func (p *pass) needsNoWindow(ctx context.Context, run *v1alpha1.RunnerConfig) bool {
	var subject client.Object = run
	if origin := v1alpha1.NewRequest(run.Spec.Origin.Kind); origin != nil && p.Cache.Get(ctx, client.ObjectKey{Namespace: run.Namespace, Name: run.Spec.Origin.Name}, origin) == nil {
		subject = origin
	}
	return runs.Founds(run) || subject.GetAnnotations()[v1alpha1.EmergencyAnnotation] != ""
}

// retried takes no write that Cluster API's own has crossed for a failure.
func (p *pass) retried(err error) error {
	if apierrors.IsConflict(err) {
		p.within(time.Second)
		return nil
	}
	return err
}

func (p *pass) keepCAPI(ctx context.Context) (err error) {
	// After a reset, its machines are no more.
	if p.declared.ResetAt != nil {
		return cmp.Or(delegate.Remove(ctx, p.Client, p.capi.state), error(p.suspension(nil)))
	}
	if c := p.capi.state.Cluster; c != nil && c.DeletionTimestamp != nil {
		return condition.Waiting(v1alpha1.ReasonWaitingForMachines, "The Cluster %s/%s is being deleted, with no wipe. Its machines get a new one afterwards.", c.Namespace, c.Name)
	}
	began := time.Now()
	if p.capi.target, err = delegate.New(p.Env, p.tc, p.declared, p.keys, p.capi.state, nil); p.checked(err) != nil {
		return err
	}
	if err := p.retried(p.capi.target.Keep(ctx)); err != nil {
		return err
	}
	if p.idle {
		// A run that begins after the runs were read makes its templates later than that.
		if err := p.capi.target.Sweep(ctx, began.Add(-2*time.Second)); err != nil {
			return err
		}
	}
	// While the cluster is being formed, its Hosts would seem to be those of an earlier one.
	if p.active == nil || p.active.Status.StartedAt == nil {
		p.capi.plan, err = p.capi.target.Plan(ctx)
	}
	return err
}

// lookThroughCAPI has the engine judge the machines, once there are any.
func (p *pass) lookThroughCAPI(ctx context.Context) error {
	if len(p.assigned.Nodes[plan.ControlPlanePool]) == 0 {
		return p.mirrorPools(ctx)
	}
	for _, stage := range []func(context.Context) error{p.complete, p.ensureCredentials, p.look, p.ensureChildren, p.settle} {
		if err := stage(ctx); err != nil {
			return err
		}
	}
	if p.capi.plan != nil {
		p.review.Plan.Blockers = append(p.review.Plan.Blockers, p.capi.plan.Blockers...)
	}
	return nil
}

// decideWithCAPI is decide for such a cluster. The engine only finishes what a request has left half way.
func (p *pass) decideWithCAPI(ctx context.Context) (*condition.State, error) {
	wanted := cmp.Or(p.capi.plan, &delegate.Plan{})
	switch {
	case p.active != nil && p.active.Spec.Delegated:
		return p.followDelegated(ctx)
	case p.review != nil && (p.active != nil || len(p.review.Plan.Steps) > 0 || p.blockedBy(plan.ReasonManagedElsewhere) || p.blockedBy(plan.ReasonOtherSecrets)):
		return p.decide(ctx)
	case p.active != nil:
		return p.reportRun(ctx, "The cluster has no control plane.")
	case p.guest != "":
		return p.behindGuest(), nil
	case len(wanted.Steps) == 0:
		return p.standingWithCAPI(), nil
	case p.suspension(&wanted.Plan) != nil:
		return p.suspension(&wanted.Plan), nil
	}

	spec := runs.DelegatedSpec(p.tc, p.capi.target, wanted)
	if slices.ContainsFunc(spec.Steps, executor.Forms) {
		switch anew := slices.Contains(p.unspent(), plan.Allowance{What: plan.AllowNewCluster}); {
		case p.tc.Spec.Mode == v1alpha1.ModeImport:
			return condition.Stalled(v1alpha1.ReasonNothingToImport, "No Host is a machine of this cluster, and the mode import forms none. Add their Hosts, or set spec.mode to bootstrap."), nil
		case anew:
			p.allow, spec.ApprovalReason = []string{string(plan.AllowNewCluster)}, "It forms an empty cluster, in place of any that was there."
		case p.copy.Current.Formed:
			return condition.Stalled(string(plan.ReasonClusterExisted), "The cluster has existed, and no Host is one of its machines. To form an empty one, add %q to spec.allow.", plan.AllowNewCluster), nil
		}
	}
	return p.start(ctx, spec, p.followDelegated)
}

func (p *pass) followDelegated(ctx context.Context) (*condition.State, error) {
	run, why := p.active, ""
	isListed := func(s plan.Step) bool {
		return slices.ContainsFunc(run.Spec.Steps, func(listed v1alpha1.RunStep) bool { return listed.ID == s.ID })
	}
	switch wanted := p.capi.plan; {
	case run.Spec.Digest != p.capi.target.Digest:
		why = "The spec has changed."
	case wanted == nil || p.guest != "" || run.Status.StartedAt != nil:
	case len(wanted.Steps) != len(run.Spec.Steps) || slices.ContainsFunc(wanted.Steps, func(s plan.Step) bool { return !isListed(s) }):
		why = "The plan has changed."
	}
	return p.reportRun(ctx, why)
}

func (p *pass) standingWithCAPI() *condition.State {
	switch unsettled, cluster := p.assigned.Unsettled(), p.capi.state.Cluster; {
	case p.capi.state.IsPaused() && cluster.Annotations[delegate.PausedAnnotation] == "":
		return condition.Idle(v1alpha1.ReasonPaused, "Somebody has paused the Cluster %s/%s.", cluster.Namespace, cluster.Name)
	case unsettled != nil && p.capi.closed != nil && unsettled.Reason == v1alpha1.ReasonRollingOut:
		return p.capi.closed
	case p.review != nil:
		return p.standing()
	case unsettled != nil:
		return stateOf(unsettled)
	case p.capi.plan != nil && len(p.capi.plan.Blockers) > 0:
		return condition.Stalled(string(p.capi.plan.Blockers[0].Reason), "%s", p.explain(p.capi.plan.Blockers[0]))
	}
	return condition.Waiting(v1alpha1.ReasonWaitingForMachines, "The cluster has no control plane yet.")
}

// removeCAPI deletes the objects of a cluster that is released. It resets no machine.
func removeCAPI(ctx context.Context, e *env.Env, tc *v1alpha1.TalosCluster) error {
	if !tc.Spec.UsesCAPI() {
		return nil
	}
	state, err := capi.Read(ctx, e.Client, tc)
	// There are none, or they are not this cluster's.
	if errors.As(err, new(*condition.State)) {
		return nil
	} else if err != nil {
		return err
	}
	return delegate.Remove(ctx, e.Client, state)
}
