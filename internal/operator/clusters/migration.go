package clusters

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/operator/capi"
	"lemnos.dev/lemnos/internal/operator/runs"
	"lemnos.dev/lemnos/internal/operator/windows"
)

// followMigrations scales away the Cluster API Machines of drained Nodes. No watch
// tells of Nodes that do not run Talos, so it also keeps the passes coming.
func (p *pass) followMigrations(ctx context.Context) error {
	p.provided.obstacles = map[string]string{}
	for _, m := range p.review.Status.Migrations {
		if len(m.Remaining)+len(m.Drained) > 0 {
			p.within(time.Minute)
		}
		for _, node := range m.Drained {
			if node.Machine == "" || m.Paused || p.tc.Spec.Suspend || p.review.Journal.Manager != runs.ManagerOf(p.tc) {
				continue
			}
			if err := p.scaleAway(ctx, m.Pool, node); err != nil {
				return fmt.Errorf("scale away the Machine of %s: %w", node.Name, err)
			}
		}
	}
	return nil
}

func (p *pass) scaleAway(ctx context.Context, pool string, node plan.DrainedNode) error {
	verdict, err := windows.Check(ctx, p.Cache, p.tc.Namespace, p.tc.Name, time.Now())
	if !verdict.Open {
		p.provided.obstacles[node.Name] = "no window is open"
		return err
	}
	outcome, err := capi.Scaler{Client: p.Client, Namespace: p.tc.Namespace, CA: p.desired.Cluster.Provided.CA}.ScaleAway(ctx, node)
	if err != nil {
		return err
	}
	if p.provided.obstacles[node.Name] = outcome.Obstacle; outcome.Going {
		p.within(5 * time.Second)
	}
	if outcome.Asked {
		p.Events.Eventf(p.tc, nil, corev1.EventTypeNormal, "MachineScaledAway", "Reconcile", "The Machine %s is scaled away, since the pool %s has taken the place of %s.", node.Machine, pool, node.Name)
	}
	return nil
}

func (p *pass) migrationOf(pool string) *v1alpha1.Migration {
	i := slices.IndexFunc(p.review.Status.Migrations, func(m plan.Migration) bool { return m.Pool == pool })
	if i < 0 {
		return nil
	}
	m := p.review.Status.Migrations[i]
	out := &v1alpha1.Migration{Remaining: int32(len(m.Remaining)), Drained: int32(len(m.Drained))}
	planned := slices.ContainsFunc(p.review.Plan.Steps, func(s plan.Step) bool { return s.Action == plan.Migrate && s.Pool == pool })
	switch stuck := slices.IndexFunc(m.Drained, func(n plan.DrainedNode) bool { return p.provided.obstacles[n.Name] != "" }); {
	case m.Paused:
		out.Message = "It is paused."
	case len(m.Remaining) > 0 && (planned || m.Spare > 0):
		out.Message = fmt.Sprintf("%s is next to be drained.", m.Remaining[0])
	case stuck >= 0:
		out.Message = fmt.Sprintf("%s is drained, and is not scaled away: %s.", m.Drained[stuck].Name, p.provided.obstacles[m.Drained[stuck].Name])
	case len(m.Remaining) > 0:
		out.Message = fmt.Sprintf("%s is drained once the pool has one more machine that works.", m.Remaining[0])
	case len(m.Drained) > 0:
		out.Message = "Every Node is drained. Each stays cordoned until its machine is gone and the Node is deleted."
	default:
		out.Message = "No Node is left to replace."
	}
	return out
}
