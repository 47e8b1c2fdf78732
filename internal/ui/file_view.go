package ui

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/backup"
	"lemnos.dev/lemnos/internal/engine"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/executor"
	"lemnos.dev/lemnos/internal/pack/install"
	"lemnos.dev/lemnos/internal/version"
)

var verdicts = map[plan.Verdict]Health{plan.Healthy: Healthy, plan.AwaitingCNI: Busy, plan.Degraded: Attention, plan.Down: Down, plan.NotFormed: Idle, plan.Unknown: Attention}

func describeFile(spec *cluster.Cluster, o *engine.Overview) *Cluster {
	status := o.Status
	c := &Cluster{Summary: Summary{
		Key: Key{FileNamespace, spec.Name}, State: State{verdicts[status.Verdict], words(string(status.Verdict)), status.Summary},
		WantedTalos: spec.Talos.String(), WantedKubernetes: spec.Kubernetes.String(), Machines: len(status.Machines),
	}}
	if status.Verdict != plan.NotFormed && status.Verdict != plan.Unknown {
		c.Etcd = &v1alpha1.EtcdStatus{Voters: int32(status.Etcd.Voters), Margin: int32(status.Etcd.Margin)}
	}
	var talos, kubernetes []version.Version
	for _, m := range status.Machines {
		state := sickMachine(string(m.State), m.Stage, m.Problem)
		if m.Healthy {
			state = State{Health: Healthy, Label: "Healthy"}
			c.Working++
		}
		if m.Config == "drifted" {
			c.Drifted++
		}
		c.add(m.Pool, Machine{state, m.Name, m.Address.String(), lowest(m.Talos), lowest(m.Kubernetes), m.Config, m.Cordoned})
		talos, kubernetes = append(talos, m.Talos), append(kubernetes, m.Kubernetes)
	}
	c.Talos, c.Kubernetes = lowest(talos...), lowest(kubernetes...)
	for _, m := range o.Etcd.Members {
		member := Member{Node: m.Node, Role: m.Role, Problem: m.Problem}
		if m.Address.IsValid() {
			member.Address = m.Address.String()
		}
		if m.ID != 0 {
			member.ID, member.Size = m.ID.String(), m.Size.String()
		}
		if m.Role != "" {
			c.Members = append(c.Members, member)
		}
	}
	for _, note := range o.Plan.Notes {
		c.Notes = append(c.Notes, strings.TrimPrefix(note.Node+": "+note.Text, ": "))
	}
	for _, b := range o.Plan.Blockers {
		c.Blockers = append(c.Blockers, v1alpha1.Blocker{Reason: string(b.Reason), Node: b.Node, Detail: b.Detail, Fix: b.Fix, Allow: b.Allow})
		if len(b.Diff) > 0 {
			c.Drift = append(c.Drift, v1alpha1.DriftSignalSpec{Node: b.Node, Diff: executor.Lines(b.Diff), Message: "This change is held back."})
		}
	}
	return c
}

// lowest is empty if no version is known.
func lowest(all ...version.Version) string {
	if all = slices.DeleteFunc(all, version.Version.IsZero); len(all) == 0 {
		return ""
	}
	return slices.MinFunc(all, version.Version.Compare).String()
}

// timeline makes a run of what successive plans show. A plan has only what is left, so it remembers the steps that have gone.
// It holds for one version of the file.
type timeline struct {
	last, done []Step
	// moved is set once a step has been seen under way.
	moved bool
}

func (t *timeline) follow(o *engine.Overview) []Run {
	var steps []Step
	for _, s := range executor.Describe(o.Plan) {
		step := Step{RunStep: s}
		// Once its machine has all that it should, what is left of a step is planned under another name.
		if i := slices.IndexFunc(t.last, func(was Step) bool { return was.Node == s.Node }); i >= 0 && s.Action == string(plan.Finish) {
			step.RunStep = t.last[i].RunStep
		}
		if s.Resumed {
			step.State, step.Message = "running", o.Underway[s.ID]
		}
		steps = append(steps, step)
	}
	listed := func(s Step) bool { return slices.ContainsFunc(steps, func(now Step) bool { return now.ID == s.ID }) }
	if len(t.last) == 0 && len(steps) > 0 {
		*t = timeline{}
	}
	// A partial plan leaves steps out that are yet to come, and so does one with blockers.
	whole := !o.Plan.Partial && len(o.Plan.Blockers) == 0
	for _, s := range t.last {
		if whole && t.moved && !listed(s) {
			t.done = append(t.done, Step{RunStep: s.RunStep, State: "done"})
		} else if !whole && !listed(s) {
			steps = append(steps, Step{RunStep: s.RunStep})
		}
	}
	t.last, t.done, t.moved = steps, slices.DeleteFunc(t.done, listed), t.moved || len(o.Underway) > 0
	run := Run{Operation: v1alpha1.OperationApply, Steps: slices.Concat(t.done, steps), Done: len(t.done), Total: len(t.done) + max(len(steps), len(o.Plan.Steps))}
	switch {
	case run.Total == 0 || len(steps) == 0 && !whole:
		return nil
	case len(o.Underway) > 0:
		run.State = State{Busy, "Under way", "A run has begun these steps. If that has stopped, lemnos apply goes on from here."}
	case len(steps) > 0:
		run.State = State{Idle, "Planned", "To carry this out, run lemnos apply."}
	default:
		run.State = State{Healthy, "Done", "The machines match the file."}
	}
	return []Run{run}
}

func packsOf(ctx context.Context, e *engine.Engine) (packs []Pack, err error) {
	records, faults, err := install.Records(ctx, e.Packs())
	for _, name := range slices.Sorted(maps.Keys(records)) {
		r := records[name]
		p := Pack{State: State{Health: Healthy, Label: "Installed"}, Name: name, Objects: len(r.Inventory)}
		if len(r.Revisions) > 0 {
			p.Version = r.Revisions[0].Version
		}
		if fault := faults[name]; fault != nil {
			p.State = State{Attention, "Damaged", fault.Error()}
		} else if r.Unfinished != nil {
			p.State = State{Busy, "Unfinished", fmt.Sprintf("Revision %d has been begun.", r.Unfinished.Number)}
		}
		packs = append(packs, p)
	}
	return packs, err
}

func backupsIn(ctx context.Context, t *Target) (all []Backup, err error) {
	repository, err := t.Store()
	if err != nil {
		return nil, err
	}
	entries, err := repository.List(ctx)
	for _, e := range slices.Backward(entries) {
		b := Backup{ID: e.ID, Contents: etcdContents, At: e.Time, Store: repository.Store.String()}
		if e.Kind == backup.Configs {
			b.Contents = configContents
		}
		if e.State != backup.Complete {
			b.Problem = "It is " + cmp.Or(e.Problem, string(e.State)) + "."
		}
		all = append(all, b)
	}
	return all, err
}

func (c *Cluster) setBackups(all []Backup) {
	c.Backups = latest(all)
	if i := slices.IndexFunc(all, func(b Backup) bool { return b.Contents == etcdContents && b.Problem == "" }); i >= 0 {
		c.LastBackup = all[i].At
	}
}
