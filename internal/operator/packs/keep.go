package packs

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	packsv1 "lemnos.dev/lemnos/api/packs/v1alpha1"
	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/pack"
)

// item is one pack in a pass.
type item struct {
	*pass

	pi *packsv1.PackInstalled
	// wish is nil for a pack that is to be removed.
	wish   *wish
	record pack.Record
	// active is its run that has not ended, and latest the last that has.
	active, latest *v1alpha1.RunnerConfig
}

// keep takes one pack a step further, and writes its status once.
func (p *pass) keep(ctx context.Context, pi *packsv1.PackInstalled) error {
	it, before := &item{pass: p, pi: pi, wish: wishFor(p.wishes, &pi.Spec), record: p.records[pi.Spec.Name]}, pi.DeepCopy()
	if err := it.sortRuns(ctx); err != nil {
		return err
	}
	if it.wish == nil && it.active == nil && it.isGone() {
		if err := p.Client.Delete(ctx, pi); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("delete the PackInstalled %s: %w", pi.Name, err)
		}
		return nil
	}
	it.mirror()
	decide := it.install
	if it.wish == nil {
		decide = it.remove
	}
	state, err := decide(ctx)
	if err != nil {
		return err
	}
	if pi.Status.ObservedGeneration, pi.Status.Run = pi.Generation, ""; it.active != nil {
		pi.Status.Run = it.active.Name
	}
	p.Report(pi, &pi.Status.Conditions, state)
	return p.PatchStatus(ctx, before, pi)
}

// isGone also holds for a pack that has never had a run, on a cluster that cannot be read.
func (it *item) isGone() bool {
	if it.records == nil {
		return it.latest == nil && len(it.pi.Status.Inventory) == 0
	}
	_, recorded := it.records[it.pi.Spec.Name]
	return !recorded
}

func (it *item) mirror() {
	if it.records == nil || it.faults[it.pi.Spec.Name] != nil {
		return
	}
	status := &it.pi.Status
	status.Revisions, status.Unfinished, status.Inventory = it.record.Revisions, it.record.Unfinished, nil
	for _, object := range it.record.Inventory {
		status.Inventory = append(status.Inventory, object.String())
	}
}

// refusal returns why the pack that is asked for must not be applied, if it must not.
func (it *item) refusal() *condition.State {
	switch w := it.wish; {
	case w.pack == nil && w.Pack == "":
		return condition.Stalled(v1alpha1.ReasonInvalidSpec, "The selector of the PackDelivery %s is not valid.", w.delivery)
	case w.pack == nil:
		return condition.Stalled(v1alpha1.ReasonReferenceMissing, "There is no ClusterPack %s.", w.Pack)
	}
	return it.judge.Check(it.wish.pack)
}

func (it *item) install(ctx context.Context) (*condition.State, error) {
	if refusal := it.refusal(); refusal != nil {
		return refusal, it.stop(ctx, refusal.Message)
	}
	w, reapply := it.wish, it.pi.Annotations[packsv1.ReapplyAnnotation]
	want := v1alpha1.PackRun{Name: w.pack.Spec.Name, ClusterPack: w.Pack, Digest: w.pack.Spec.Digest, Timeout: w.timeout(), Queue: w.Queue}
	spec := it.runSpec(v1alpha1.OperationInstallPack, want, fmt.Sprintf("install %s %s", want.Name, w.pack.Spec.Version), w.pack.Generation, reapply)
	if it.active != nil {
		return it.follow(ctx, spec)
	}
	if it.latest != nil && it.latest.Spec.Digest == spec.Digest && it.latest.Status.Phase == v1alpha1.RunSucceeded {
		it.pi.Status.Reapplied = reapply
	}
	if state := it.unreadable(); state != nil {
		return state, nil
	}

	if it.record.Has(want.Digest) && reapply == it.pi.Status.Reapplied {
		return it.standing(ctx, spec)
	}
	if state := cmp.Or(it.obstacle, it.awaited()); state != nil {
		return state, nil
	}
	spec.Pack.FirstCNI = w.delivery == "" && len(it.record.Revisions) == 0 && it.dark
	return it.apply(ctx, spec)
}

func (it *item) unreadable() *condition.State {
	if fault := it.faults[it.pi.Spec.Name]; fault != nil {
		return condition.Stalled(v1alpha1.ReasonRefused, "In the cluster, %v.", fault)
	} else if it.records == nil {
		return it.obstacle
	}
	return nil
}

// awaited returns the wait for a pack that must come first, or nil.
func (it *item) awaited() *condition.State {
	if first := it.wishes[0]; first.delivery == "" && it.wish.delivery != "" && (it.dark || first.pack != nil && len(it.records[first.pack.Spec.Name].Revisions) == 0) {
		return condition.Waiting(packsv1.ReasonWaitingForPack, "It waits for the cluster's cniPack.")
	}
	if it.dependsOn(it.pi.Spec.Name, it.pi.Spec.Name, map[string]bool{}) {
		return condition.Stalled(v1alpha1.ReasonInvalidSpec, "The pack depends on itself, by way of dependsOn.")
	}
	for _, name := range it.wish.DependsOn {
		switch w := wishFor(it.wishes, &packsv1.PackInstalledSpec{Name: name}); {
		case w == nil:
			return condition.Waiting(packsv1.ReasonWaitingForPack, "It waits for the pack %s, which nothing delivers to this cluster.", name)
		case !it.records[name].Has(w.pack.Spec.Digest):
			return condition.Waiting(packsv1.ReasonWaitingForPack, "It waits for the pack %s.", name)
		}
	}
	return nil
}

// dependsOn reports whether a pack needs another, however indirectly.
func (p *pass) dependsOn(name, other string, seen map[string]bool) bool {
	i := slices.IndexFunc(p.installed, func(pi packsv1.PackInstalled) bool { return pi.Spec.Name == name })
	if i < 0 || seen[name] {
		return false
	}
	seen[name] = true
	return slices.ContainsFunc(p.installed[i].Spec.DependsOn, func(next string) bool { return next == other || p.dependsOn(next, other, seen) })
}

func (it *item) remove(ctx context.Context) (*condition.State, error) {
	name := it.pi.Spec.Name
	want, summary := v1alpha1.PackRun{Name: name, Delete: it.pi.Spec.Removal == packsv1.RemovalDelete, Timeout: new(wish).timeout()}, "let go of "+name
	if want.Delete {
		summary = "delete " + name
	}
	spec := it.runSpec(v1alpha1.OperationRemovePack, want, summary, 0, "")
	if it.active != nil {
		return it.follow(ctx, spec)
	}
	if state := cmp.Or(it.unreadable(), it.obstacle); state != nil {
		return state, nil
	}
	for _, other := range it.installed {
		if _, there := it.records[other.Spec.Name]; want.Delete && there && slices.Contains(other.Spec.DependsOn, name) && !it.dependsOn(name, other.Spec.Name, map[string]bool{}) {
			return condition.Waiting(packsv1.ReasonWaitingForPack, "It is deleted once the pack %s no longer depends on it.", other.Spec.Name), nil
		}
	}
	return it.start(ctx, spec)
}
