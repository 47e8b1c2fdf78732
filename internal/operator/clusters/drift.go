package clusters

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/executor"
	"lemnos.dev/lemnos/internal/operator/env"
	"lemnos.dev/lemnos/internal/operator/runs"
)

const (
	// maxTries bounds the runs that set out to undo one node's drift. More would be a fight.
	maxTries = 3
	// triesLast is how long a try counts against a node that has no drift.
	triesLast = time.Hour
)

func (p *pass) signals(ctx context.Context) ([]v1alpha1.DriftSignal, error) {
	var all v1alpha1.DriftSignalList
	if err := p.Cache.List(ctx, &all, env.Of(p.tc)...); err != nil {
		return nil, fmt.Errorf("list the DriftSignals: %w", err)
	}
	return slices.DeleteFunc(all.Items, func(s v1alpha1.DriftSignal) bool { return s.Spec.Pack != "" }), nil
}

// corrections returns the consents of the policy correct. Each follows a signal, so
// that drift is on record before it is undone.
func (p *pass) corrections(ctx context.Context) (allow []plan.Allowance) {
	p.countTries(p.latest)
	p.countTries(p.active)
	// Without the signals nothing is corrected, and signalDrift says why.
	signals, _ := p.signals(ctx)
	for _, s := range signals {
		if p.tc.Spec.Drift == v1alpha1.DriftCorrect && s.Spec.State == v1alpha1.DriftCorrecting && !p.gaveUp(s.Spec.Node) {
			allow = append(allow, overwrite(s.Spec.Node))
		}
	}
	return allow
}

func overwrite(node string) plan.Allowance {
	return plan.Allowance{What: plan.AllowOverwriteDrift, Node: node}
}

func (p *pass) correctionOf(node string) int {
	return slices.IndexFunc(p.tc.Status.Corrections, func(c v1alpha1.Correction) bool { return c.Node == node })
}

func (p *pass) gaveUp(node string) bool {
	i := p.correctionOf(node)
	return i >= 0 && p.tc.Status.Corrections[i].Attempts >= maxTries && (p.active == nil || p.active.Name != p.tc.Status.Corrections[i].Run)
}

// countTries counts a run against each node that it has begun to correct, once.
func (p *pass) countTries(run *v1alpha1.RunnerConfig) {
	if run == nil || run.Status.StartedAt == nil {
		return
	}
	for i, c := range p.tc.Status.Corrections {
		if slices.Contains(run.Spec.Allow, overwrite(c.Node).String()) && run.Name != c.Run && !run.Status.StartedAt.Before(&c.LastAttemptAt) {
			p.tc.Status.Corrections[i] = v1alpha1.Correction{Node: c.Node, Attempts: c.Attempts + 1, LastAttemptAt: *run.Status.StartedAt, Run: run.Name}
		}
	}
}

// signalDrift keeps a DriftSignal for each node that has drifted. That of a node
// which cannot be judged now stays as it is.
func (p *pass) signalDrift(ctx context.Context) error {
	signals, err := p.signals(ctx)
	if err != nil {
		return err
	}
	clean := map[string]bool{}
	for _, d := range p.review.Drifts {
		before, after := p.copy.Current.Machines[d.Node], p.review.Journal.Machines[d.Node]
		switch {
		case len(d.Aspects) == 0:
			clean[d.Node] = true
		// A step has ended while the machine was looked at, or an upgrade is ahead of the spec on request.
		case !p.idle && (before.Applied != after.Applied || before.System != after.System), p.guest != "" && !d.Correctable:
		default:
			if err := p.signal(ctx, d); err != nil {
				return err
			}
		}
	}

	gone := func(node string) bool {
		_, declared := p.desired.Cluster.Node(node)
		return clean[node] || !declared
	}
	for i := range signals {
		if node := signals[i].Spec.Node; gone(node) {
			if err := p.Client.Delete(ctx, &signals[i]); client.IgnoreNotFound(err) != nil {
				return fmt.Errorf("delete the DriftSignal %s: %w", signals[i].Name, err)
			}
			// A person has put it right, so the count starts over.
			if n := p.correctionOf(node); n >= 0 && signals[i].Spec.State == v1alpha1.DriftNeedsPerson {
				p.tc.Status.Corrections = slices.Delete(p.tc.Status.Corrections, n, n+1)
			}
		}
	}
	p.tc.Status.Corrections = slices.DeleteFunc(p.tc.Status.Corrections, func(c v1alpha1.Correction) bool { return gone(c.Node) && time.Since(c.LastAttemptAt.Time) > triesLast })
	return nil
}

func (p *pass) signal(ctx context.Context, d plan.Drift) error {
	spec := v1alpha1.DriftSignalSpec{ClusterRef: v1alpha1.ClusterRef{Cluster: p.tc.Name}, Node: d.Node, Aspects: d.Aspects, Diff: executor.Lines(d.Diff)}
	spec.State, spec.Message = p.judge(d)
	if spec.State == v1alpha1.DriftCorrecting {
		if p.correctionOf(d.Node) < 0 {
			p.tc.Status.Corrections = append(p.tc.Status.Corrections, v1alpha1.Correction{Node: d.Node, LastAttemptAt: metav1.NewTime(time.Now().Truncate(time.Second))})
		}
		if p.idle && !slices.Contains(p.allow, overwrite(d.Node).String()) {
			p.again = time.Second
		}
	}

	signal, news := &v1alpha1.DriftSignal{}, false
	err := p.ensure(ctx, signal, &signal.ObjectMeta, env.OwnedMeta(p.tc, v1alpha1.ChildName(p.tc.Name, d.Node)), func() { news, signal.Spec = signal.Spec.State != spec.State, spec })
	if news && err == nil {
		p.Events.Eventf(p.tc, signal, corev1.EventTypeWarning, string(plan.ReasonDrift), "Reconcile", "%s differs from the spec. %s", d.Node, spec.Message)
	}
	return err
}

// judge says what is done about drift.
func (p *pass) judge(d plan.Drift) (v1alpha1.DriftState, string) {
	byHand := fmt.Sprintf("Bring the change into the spec or, to undo it, add %q to spec.allow.", overwrite(d.Node))
	if !d.Correctable {
		byHand = "It is ahead of the spec, and nothing is downgraded. Put its version in the spec."
	}
	blocker := slices.IndexFunc(p.review.Plan.Blockers, func(b plan.Blocker) bool {
		return b.Node == d.Node && runs.Lasts(b) && b.Reason != plan.ReasonSpecBehind && b.Reason != plan.ReasonDrift
	})
	switch {
	case p.tc.Spec.Drift != v1alpha1.DriftCorrect:
		return v1alpha1.DriftReported, byHand
	case !d.Correctable:
		return v1alpha1.DriftNeedsPerson, byHand
	case p.gaveUp(d.Node):
		return v1alpha1.DriftNeedsPerson, fmt.Sprintf("It has been corrected %d times, and differs again. Find what changes it. %s", maxTries, byHand)
	case blocker >= 0:
		return v1alpha1.DriftCorrecting, executor.Clip("Its correction is blocked. " + p.explain(p.review.Plan.Blockers[blocker]))
	}
	return v1alpha1.DriftCorrecting, "The next run undoes it."
}
