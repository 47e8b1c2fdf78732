package clusters

import (
	"context"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine"
	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/journal"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/operator/history"
	"lemnos.dev/lemnos/internal/operator/runs"
)

// look has the engine review the cluster, and keeps its machines watched.
func (p *pass) look(ctx context.Context) error {
	e, err := p.engine(ctx)
	if err != nil {
		return err
	}
	defer e.Close()
	review, err := e.Review(ctx, p.idle && !p.tc.Spec.Suspend)
	if err != nil {
		return err
	}
	p.review = &review

	// The cluster's journal may know more than the copy did, which changes the plan.
	news := !slices.Equal(p.departed(review.Journal), p.departed(p.copy.Current))
	if news && p.idle && !p.tc.Spec.Suspend {
		p.again = time.Second
	}
	return p.watches.ensure(reconcile.Request{NamespacedName: client.ObjectKeyFromObject(p.tc)}, p.desired)
}

func (p *pass) engine(ctx context.Context) (*engine.Engine, error) {
	manager := runs.ManagerOf(p.tc)
	config, err := p.desired.Config(p.local, plan.Operator{Manager: manager, Fresh: manager.ID != p.tc.Status.Manager, Insists: p.tc.Annotations[v1alpha1.TakeOverAnnotation] != ""})
	if err != nil {
		return nil, err
	}
	config.Dial, config.Configs = p.place.dial, &p.configs
	config.Options.Allow = slices.Concat(p.unspent(), p.corrections(ctx))
	// Leaving the spec asks for the removal, and its approval is the consent.
	for _, name := range p.departed(p.copy.Current) {
		config.Options.Allow = append(config.Options.Allow, plan.Allowance{What: plan.AllowWipe, Node: name})
	}
	for _, a := range config.Options.Allow {
		p.allow = append(p.allow, a.String())
	}
	return engine.New(ctx, config)
}

// departed lists the machines that Lemnos owns and the spec no longer has.
func (p *pass) departed(j journal.Journal) []string {
	if p.tc.Spec.UsesCAPI() {
		return nil
	}
	owned := maps.Clone(j.Machines)
	for _, n := range p.desired.Cluster.Nodes {
		delete(owned, n.Name)
	}
	maps.DeleteFunc(owned, func(name string, record journal.Machine) bool {
		return slices.Contains(p.assigned.Awaited, name) || record.VM && (record.Retired || !slices.Contains(p.assigned.Leaving, name))
	})
	return slices.Sorted(maps.Keys(owned))
}

// settle records what the look has proved.
func (p *pass) settle(ctx context.Context) error {
	status, review := &p.tc.Status, p.review
	if slices.ContainsFunc(review.Status.Machines, func(m plan.MachineStatus) bool { return m.State == facts.Configured }) && !p.blockedBy(plan.ReasonOtherSecrets) {
		if err := p.bind(ctx); err != nil {
			return err
		}
	}
	if manager := runs.ManagerOf(p.tc); status.Manager != manager.ID {
		if stored, err := p.local.Read(); err == nil && stored.Synced.Manager == manager {
			status.Manager = manager.ID
		}
	}
	if review.Shared {
		if err := p.keys.Abandon(ctx, p.Client, func(run string) bool { return p.hasEnded(ctx, run) }, review.Journal.Rotation); err != nil {
			return err
		}
	}
	if !p.idle || p.tc.Spec.Suspend || p.blockedBy(plan.ReasonOtherSecrets) {
		return nil
	}
	return p.adopt(ctx)
}

// adopt notes the first time that the running cluster matches the spec.
func (p *pass) adopt(ctx context.Context) error {
	status, review := &p.tc.Status, p.review
	if status.Adopted || !review.Shared || len(review.Plan.Steps)+len(review.Plan.Blockers) > 0 || p.assigned.Lacking(false) != nil || p.again > 0 {
		return nil
	}
	if p.latest == nil {
		entry := v1alpha1.LogEntry{
			ID: "adopt/" + string(p.tc.UID), Operation: "adopt", Summary: "The running cluster matches the spec, and nothing was changed.",
			Origin: history.OriginOf(p.tc), FinishedAt: metav1.Now(), Result: v1alpha1.RunSucceeded,
		}
		if err := history.Append(ctx, p.Client, p.tc, p.desired.Cluster.Talos.String(), entry); err != nil {
			return err
		}
	}
	status.Adopted = true
	return nil
}

func (p *pass) blockedBy(reason plan.Reason) bool {
	return slices.ContainsFunc(p.review.Plan.Blockers, func(b plan.Blocker) bool { return b.Reason == reason })
}
