package delegate

import (
	"context"
	"fmt"
	"slices"
	"strings"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/operator/capi"
	"lemnos.dev/lemnos/internal/version"
)

// The actions that only Cluster API takes. It also takes plan.Bootstrap, and plan.Remove for a node.
const (
	Adopt       plan.Action = "adopt"
	AddPool     plan.Action = "add-pool"
	Scale       plan.Action = "scale"
	ReplacePool plan.Action = "replace-machines"
	RemovePool  plan.Action = "remove-pool"
)

// change is a step that has yet to be asked for.
type change struct {
	plan.Step

	// approval says why it needs one, whatever the rollout's setting.
	approval string
	ask      func(context.Context) error
}

// Plan is what Cluster API has yet to be asked for.
type Plan struct {
	plan.Plan

	// Approval says why it must not run unasked, if it must not.
	Approval string
}

// step names its pool in its ID, since that is all that a RunnerConfig keeps.
func step(action plan.Action, pool, detail string, cost plan.Cost, format string, args ...any) plan.Step {
	return plan.Step{ID: strings.TrimSuffix(fmt.Sprintf("%s/%s/%s", action, pool, detail), "/"), Action: action, Pool: pool, Cost: cost, Reason: fmt.Sprintf(format, args...)}
}

func poolOf(s v1alpha1.RunStep) string { return strings.Split(s.ID+"/", "/")[1] }

// Plan looks at the Hosts only if the cluster has no control plane.
func (t *Target) Plan(ctx context.Context) (*Plan, error) {
	adopts := false
	if !t.pools[0].live.Exists() {
		shelf, err := t.shelf(ctx)
		if err != nil {
			return nil, err
		}
		all, err := t.search(ctx, shelf)
		if adopts = len(all) > 0; err != nil {
			return nil, err
		}
	}
	changes, blockers := t.changes(adopts)
	p := &Plan{Plan: plan.Plan{Blockers: blockers}}
	for _, c := range changes {
		if p.Steps = append(p.Steps, c.Step); p.Approval == "" {
			p.Approval = c.approval
		}
		if p.Approval == "" && c.Cost == plan.CostDataLoss && t.Cluster().RolloutOf(c.Pool).Manual {
			p.Approval = "It replaces or removes machines, and their rollout's approval is manual."
		}
	}
	return p, nil
}

// changes has the control planes first, then the sizes, and then one pool's replacement after another.
func (t *Target) changes(adopts bool) (all []change, blockers []plan.Blocker) {
	if operation, ok := t.request.(*v1alpha1.NodeOperation); ok {
		return t.resizes(operation)
	}
	var later []change
	blockers = slices.Clone(t.behind)
	for i, p := range t.pools {
		switch b := t.unfit(p); {
		case !p.live.Exists() && t.request != nil, !p.live.Exists() && p.live != nil:
		case b != nil:
			if blockers = append(blockers, *b); i == 0 {
				return all, blockers
			}
		case !p.live.Exists():
			all = append(all, t.creation(p, adopts))
		case p.live.Template != p.template || p.live.Kubernetes != p.kubernetes.String():
			if all = append(all, t.scaling(p)...); i == 0 {
				all = append(all, t.replacement(p))
			} else {
				later = append(later, t.replacement(p))
			}
		default:
			all = append(all, t.scaling(p)...)
		}
	}
	return slices.Concat(all, t.removals(), later), blockers
}

// unfit returns why a pool cannot go to its versions.
func (t *Target) unfit(p *pool) *plan.Blocker {
	block := func(reason plan.Reason, fix, format string, args ...any) *plan.Blocker {
		return &plan.Blocker{Reason: reason, Detail: fmt.Sprintf(format, args...), Fix: fix}
	}
	release, known := version.TalosRelease(p.talos)
	switch cp := t.pools[0]; {
	case !known || !release.Supports(p.kubernetes):
		return block(plan.ReasonUnsupportedVersion, "Choose versions that go together.", "The pool %s would run Kubernetes %s on Talos %s, which is not known to support that.", p.Name, p.kubernetes, p.talos)
	case p.kubernetes.Compare(cp.kubernetes) > 0:
		return block(plan.ReasonVersionSkew, "Upgrade the whole cluster.", "The kubelets of the pool %s would be newer than the control planes' %s.", p.Name, cp.kubernetes)
	case p != cp || !p.live.Exists():
		return nil
	}
	return t.unfitControlPlane(p)
}

// unfitControlPlane goes by what its machines run, since a rollout may have been stopped half way.
func (t *Target) unfitControlPlane(cp *pool) *plan.Blocker {
	block := func(reason plan.Reason, format string, args ...any) *plan.Blocker {
		return &plan.Blocker{Reason: reason, Detail: fmt.Sprintf(format, args...), Fix: "Move one minor at a time, and only forwards."}
	}
	for _, has := range runningTalos(cp.live) {
		if cp.talos.Minor > has.Minor+1 || cp.talos.Minor < has.Minor {
			return block(plan.ReasonUnsupportedVersion, "The control planes have Talos %s, whose etcd may not work with that of %s.", has, cp.talos)
		}
	}
	for _, g := range t.Groups {
		for _, m := range g.Machines {
			has, err := version.Parse(m.Spec.Version)
			behind := 1
			if g != cp.live {
				behind = version.KubeletSkew(cp.kubernetes)
			}
			if err == nil && cp.live.Kubernetes != cp.kubernetes.String() && m.HasHost() && (cp.kubernetes.Minor > has.Minor+behind || cp.kubernetes.Minor < has.Minor) {
				return block(plan.ReasonVersionSkew, "%s has Kubernetes %s, which is too far from %s.", m.NodeName(), has, cp.kubernetes)
			}
		}
	}
	return nil
}

// runningTalos returns the versions that a group's Nodes report or, if none does, the one that it was given.
func runningTalos(g *capi.Group) (all []version.Version) {
	for _, m := range g.Machines {
		if info := m.Status.NodeInfo; info != nil {
			if has, err := version.Parse(strings.TrimSuffix(strings.TrimPrefix(info.OSImage, "Talos ("), ")")); err == nil {
				all = append(all, has)
			}
		}
	}
	if given, err := version.Parse(g.Annotations[talosAnnotation]); err == nil && len(all) == 0 {
		return []version.Version{given}
	}
	return all
}

func (t *Target) creation(p *pool, adopts bool) change {
	form := func(ctx context.Context) error { return t.form(ctx, adopts) }
	switch {
	case p.Name != plan.ControlPlanePool:
		return change{Step: step(AddPool, p.Name, "", plan.CostNone, "The pool %s gets a MachineDeployment.", p.Name), ask: func(ctx context.Context) error { return t.add(ctx, p) }}
	case adopts:
		return change{Step: step(Adopt, p.Name, "", plan.CostNone, "The running machines get a new Cluster, and stay as they are."), ask: form}
	}
	return change{Step: step(plan.Bootstrap, p.Name, "", plan.CostNone, "Cluster API forms the cluster, with %d control planes.", p.size()), ask: form}
}

func (t *Target) scaling(p *pool) []change {
	has, size := p.live.Size, p.size()
	if t.request != nil || p.isAutoscaled() || size == has {
		return nil
	}
	c := change{
		Step: step(Scale, p.Name, fmt.Sprint(size), plan.CostNone, "The pool %s goes from %d machines to %d.", p.Name, has, size),
		ask:  func(ctx context.Context) error { return t.write(ctx, p, wish{size: &size}) },
	}
	if size < has {
		if c.Cost = plan.CostDataLoss; p.Name == plan.ControlPlanePool {
			c.approval = fmt.Sprintf("It wipes %d of the control planes.", has-size)
		}
	}
	return []change{c}
}

func (t *Target) replacement(p *pool) change {
	s := step(ReplacePool, p.Name, capi.Revision(p.template), plan.CostDataLoss, "Each machine of the pool %s is replaced by one with Talos %s, Kubernetes %s and the spec's config.", p.Name, p.talos, p.kubernetes)
	s.Warnings = []string{"The Host of each old machine is wiped."}
	return change{Step: s, ask: func(ctx context.Context) error { return t.write(ctx, p, wish{replace: true}) }}
}

// removals leaves alone a pool whose NodePool is at fault.
func (t *Target) removals() (all []change) {
	for _, g := range t.Groups {
		if t.request != nil || !g.Exists() || t.pool(g.Pool) != nil || t.declared.IsFrozen(g.Pool) {
			continue
		}
		c := change{Step: step(RemovePool, g.Pool, "", plan.CostNone, "The pool %s has left the spec.", g.Pool), ask: func(ctx context.Context) error {
			if err := t.env.Client.Delete(ctx, &clusterv1.MachineHealthCheck{ObjectMeta: t.meta(g.Name)}); client.IgnoreNotFound(err) != nil {
				return err
			}
			return client.IgnoreNotFound(t.env.Client.Delete(ctx, g.Deployment))
		}}
		if len(g.Machines) > 0 || g.Size > 0 {
			c.Cost, c.approval = plan.CostDataLoss, fmt.Sprintf("It wipes the machines of the pool %s.", g.Pool)
		}
		all = append(all, c)
	}
	return all
}
