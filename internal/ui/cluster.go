package ui

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/fleet"
)

// maxHistory bounds the entries, the requests and the backups on a page.
const maxHistory = 200

func (w *clusterWatches) describe(o *objects) *Cluster {
	c := &Cluster{
		Summary: o.summary(), Suspended: o.tc.Spec.Suspend, Blockers: o.tc.Status.Blockers, Drift: o.drift,
		Runs: runsOf(w.runs.Items()), Schedules: o.schedules(), Backups: latest(o.backups()),
	}
	w.addMachines(c, o.tc)
	for _, r := range o.requests {
		c.Requests = append(c.Requests, Request{stateOf(r.Status.Conditions), r.Kind, r.Name, cmp.Or(r.Status.Summary, r.Spec.Operation), r.CreationTimestamp.Time})
	}
	slices.SortStableFunc(c.Requests, func(a, b Request) int { return b.CreatedAt.Compare(a.CreatedAt) })
	for _, log := range w.log.Items() {
		for _, revision := range log.Revisions {
			c.History = append(c.History, revision.Entries...)
		}
	}
	slices.Reverse(c.History)
	c.Requests, c.History = latest(c.Requests), latest(c.History)
	for _, p := range w.packs.Items() {
		pack := Pack{State: stateOf(p.Status.Conditions), Name: p.Spec.Name, Delivery: p.Spec.Delivery, Objects: len(p.Status.Inventory)}
		if len(p.Status.Revisions) > 0 {
			pack.Version = p.Status.Revisions[0].Version
		}
		c.Packs = append(c.Packs, pack)
	}
	return c
}

func latest[T any](newestFirst []T) []T { return newestFirst[:min(len(newestFirst), maxHistory)] }

func timeOf(t *metav1.Time) time.Time { return cmp.Or(t, &metav1.Time{}).Time }

func (w *clusterWatches) addMachines(c *Cluster, tc *v1alpha1.TalosCluster) {
	var own []v1alpha1.NodePool
	for _, np := range w.pools.Items() {
		if np.Spec.Cluster == tc.Name {
			own = append(own, *np)
		}
	}
	for _, p := range fleet.PoolsOf([]v1alpha1.TalosCluster{*tc}, own) {
		c.Pools = append(c.Pools, Pool{Pool: p})
	}
	for _, m := range w.machines.Items() {
		s := &m.Status
		state := stateOf(m.Status.Conditions)
		if state.Health != Healthy {
			state = sickMachine(s.State, s.Stage, state.Message)
		}
		c.add(m.Spec.Pool, Machine{state, m.Spec.Node, m.Spec.Address, s.TalosVersion, s.KubernetesVersion, s.Config, s.Cordoned})
		if s.Etcd != "" {
			c.Members = append(c.Members, Member{Node: m.Spec.Node, Address: m.Spec.Address, Role: s.Etcd})
		}
	}
}

// sickMachine is in Talos's own word, where it has said one.
func sickMachine(state, stage, problem string) State {
	switch {
	case state == "unreachable":
		return State{Down, "Unreachable", problem}
	case stage == "running":
		return State{Attention, "Not ready", problem}
	case state == "foreign":
		return State{Attention, "Foreign", problem}
	}
	return State{Busy, cmp.Or(stage, state, "unknown"), problem}
}

// add puts a machine into its pool. The control plane's comes first.
func (c *Cluster) add(pool string, m Machine) {
	i := slices.IndexFunc(c.Pools, func(p Pool) bool { return p.Name == pool })
	if i < 0 {
		if pool != plan.ControlPlanePool {
			i = len(c.Pools)
		}
		i = max(i, 0)
		c.Pools = slices.Insert(c.Pools, i, Pool{Pool: fleet.Pool{Cluster: c.Name, Name: pool}})
	}
	c.Pools[i].Nodes = append(c.Pools[i].Nodes, m)
}

func runsOf(all []*v1alpha1.RunnerConfig) (runs []Run) {
	ended := func(r *v1alpha1.RunnerConfig) bool { return r.Status.Phase.Ended() }
	slices.SortStableFunc(all, func(a, b *v1alpha1.RunnerConfig) int {
		return cmp.Or(timeOf(a.Status.FinishedAt).Compare(timeOf(b.Status.FinishedAt)), a.CreationTimestamp.Compare(b.CreationTimestamp.Time))
	})
	shown := slices.DeleteFunc(slices.Clone(all), ended)
	// No backup takes the place of a rollout that has failed.
	rollouts := slices.DeleteFunc(slices.Clone(all), func(r *v1alpha1.RunnerConfig) bool { return !r.Spec.Operation.Disrupts() })
	if len(rollouts) > 0 && ended(rollouts[0]) {
		shown = append(shown, rollouts[len(rollouts)-1])
	}
	for _, r := range shown {
		runs = append(runs, runOf(r))
	}
	return runs
}

func runOf(r *v1alpha1.RunnerConfig) Run {
	run := Run{
		State: stateOf(r.Status.Conditions), Name: r.Name, UID: string(r.UID), Operation: r.Spec.Operation, Summary: r.Spec.Summary, Origin: r.Spec.Origin,
		StartedAt: timeOf(r.Status.StartedAt), FinishedAt: timeOf(r.Status.FinishedAt), Allow: r.Spec.Allow, BackupID: r.Spec.BackupID, Store: r.Spec.Store, Done: int(r.Status.Done),
	}
	if awaitsApproval(r.Status.Conditions) {
		run.Approval = cmp.Or(r.Spec.ApprovalReason, run.Message)
	}
	at := map[string]int{}
	for i, s := range r.Spec.Steps {
		at[s.ID], run.Steps = i, append(run.Steps, Step{RunStep: s})
	}
	// A run may come upon steps that its plan did not list.
	for _, result := range r.Status.Steps {
		if _, listed := at[result.ID]; !listed {
			at[result.ID], run.Steps = len(run.Steps), append(run.Steps, Step{RunStep: v1alpha1.RunStep{ID: result.ID, Action: result.Action, Node: result.Node}})
		}
		run.Steps[at[result.ID]].State, run.Steps[at[result.ID]].Message = result.State, result.Message
	}
	run.Total = max(int(r.Spec.StepCount), len(run.Steps), run.Done)
	return run
}
