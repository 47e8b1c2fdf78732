package packs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	packsv1 "lemnos.dev/lemnos/api/packs/v1alpha1"
	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine"
	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/executor"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/desired"
	"lemnos.dev/lemnos/internal/operator/env"
	"lemnos.dev/lemnos/internal/operator/runs"
	"lemnos.dev/lemnos/internal/operator/trust"
	"lemnos.dev/lemnos/internal/pack"
	"lemnos.dev/lemnos/internal/pack/install"
)

// pass is one reconciliation of one cluster's packs.
type pass struct {
	*env.Env

	tc         *v1alpha1.TalosCluster
	judge      trust.Judge
	deliveries []packsv1.PackDelivery
	wishes     []wish
	installed  []packsv1.PackInstalled
	// runs are the newest first.
	runs []v1alpha1.RunnerConfig

	// records is nil if the cluster has not been read, and obstacle then says why. With
	// records, it says why nothing is to be written.
	records  map[string]pack.Record
	faults   map[string]error
	obstacle *condition.State
	// dark is set if the cluster waits for a CNI, and no Node is Ready.
	dark bool
	// again is when the next pass is due.
	again time.Duration
}

func (p *pass) within(d time.Duration) { p.again = min(p.again, max(d, time.Second)) }

// Reconcile costs a cluster that has no packs only reads of the cache.
func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	p := &pass{Env: r.Env, tc: &v1alpha1.TalosCluster{}, again: r.Interval}
	if err := r.Cache.Get(ctx, request.NamespacedName, p.tc); err != nil || p.tc.DeletionTimestamp != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	var (
		deliveries packsv1.PackDeliveryList
		installed  packsv1.PackInstalledList
	)
	if err := errors.Join(r.Cache.List(ctx, &deliveries, client.InNamespace(p.tc.Namespace)), r.Cache.List(ctx, &installed, env.Of(p.tc)...)); err != nil {
		return reconcile.Result{}, err
	}
	if len(installed.Items)+len(wishesOf(p.tc, deliveries.Items, trust.Judge{})) == 0 {
		return reconcile.Result{}, nil
	}
	p.deliveries = deliveries.Items
	if err := p.read(ctx); err != nil {
		return reconcile.Result{}, err
	}
	var err error
	for i := range p.installed {
		err = errors.Join(err, p.keep(ctx, &p.installed[i]))
	}
	if err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: p.again}, nil
}

// read takes the runs before the records, so that those never miss what a run that has ended did.
func (p *pass) read(ctx context.Context) (err error) {
	// Each pack then says that nothing is trusted, and its ClusterPack why.
	if p.judge, err = trust.NewJudge(ctx, p.Env, p.Cache); err != nil && !errors.As(err, new(*condition.State)) {
		return err
	}
	var (
		installed packsv1.PackInstalledList
		all       v1alpha1.RunnerConfigList
	)
	if err := errors.Join(p.Client.List(ctx, &installed, env.Of(p.tc)...), p.Client.List(ctx, &all, env.Of(p.tc)...)); err != nil {
		return fmt.Errorf("list the cluster's packs and runs: %w", err)
	}
	p.wishes, p.installed, p.runs = wishesOf(p.tc, p.deliveries, p.judge), installed.Items, all.Items
	slices.SortFunc(p.runs, func(a, b v1alpha1.RunnerConfig) int { return runs.Compare(&b, &a) })
	if err := p.noteWishes(ctx); err != nil {
		return err
	}
	err = p.look(ctx)
	if state, ok := errors.AsType[*condition.State](err); ok {
		p.obstacle, err = state, nil
	}
	return err
}

// noteWishes gives each pack that is asked for its PackInstalled.
func (p *pass) noteWishes(ctx context.Context) error {
	for _, w := range p.wishes {
		if w.pack == nil || slices.ContainsFunc(p.installed, func(pi packsv1.PackInstalled) bool { return pi.Spec.Name == w.pack.Spec.Name }) {
			continue
		}
		pi := packsv1.PackInstalled{ObjectMeta: env.OwnedMeta(p.tc, packsv1.PackInstalledName(p.tc.Name, w.pack.Spec.Name)), Spec: p.specOf(&w)}
		if err := p.Client.Create(ctx, &pi); err != nil {
			return fmt.Errorf("create the PackInstalled %s: %w", pi.Name, err)
		}
		p.installed = append(p.installed, pi)
	}
	for i := range p.installed {
		pi := &p.installed[i]
		if spec := p.revised(pi.Spec); !equality.Semantic.DeepEqual(pi.Spec, spec) {
			pi.Spec = spec
			if err := p.Client.Update(ctx, pi); err != nil {
				return fmt.Errorf("update the PackInstalled %s: %w", pi.Name, err)
			}
		}
	}
	return nil
}

// revised follows a delivery's removal for as long as that exists, whatever else it has come to say.
func (p *pass) revised(spec packsv1.PackInstalledSpec) packsv1.PackInstalledSpec {
	if w := wishFor(p.wishes, &spec); w != nil && w.pack != nil {
		return p.specOf(w)
	}
	if i := slices.IndexFunc(p.deliveries, func(d packsv1.PackDelivery) bool { return d.Name == spec.Delivery }); i >= 0 {
		spec.Removal = cmp.Or(p.deliveries[i].Spec.Removal, packsv1.RemovalKeep)
	}
	return spec
}

func (p *pass) specOf(w *wish) packsv1.PackInstalledSpec {
	return packsv1.PackInstalledSpec{Cluster: p.tc.Name, Name: w.pack.Spec.Name, Pack: w.Pack, Delivery: w.delivery, DependsOn: w.DependsOn, Removal: cmp.Or(w.Removal, packsv1.RemovalKeep)}
}

func (p *pass) look(ctx context.Context) error {
	switch phase := p.tc.Status.Phase; {
	case phase == "" || phase == v1alpha1.ClusterPending || phase == v1alpha1.ClusterProvisioning && !awaitsCNI(p.tc):
		return condition.Waiting(packsv1.ReasonWaitingForCluster, "The cluster is not up yet.")
	case !isOurs(p.tc):
		return condition.Waiting(packsv1.ReasonWaitingForCluster, "The operator does not manage the cluster.")
	}
	access, err := desired.Access(ctx, p.Client, p.tc)
	if err != nil {
		p.within(15 * time.Second)
		return err
	}
	inside, err := engine.EnterProvided(access, &executor.Journal{ConfigMaps: p.Core.ConfigMaps(v1alpha1.TenantNamespace(p.tc.Name)), ReadOnly: true})
	if err == nil {
		defer inside.Close()
		p.records, p.faults, err = install.Records(ctx, inside.Packs())
	}
	if err == nil && awaitsCNI(p.tc) {
		k := inside.Nodes(ctx)
		p.dark = k.Reachable && !slices.ContainsFunc(slices.Collect(maps.Values(k.Nodes)), func(n facts.Node) bool { return n.Ready })
	}
	switch {
	case err != nil:
		p.within(15 * time.Second)
		return condition.Waiting(packsv1.ReasonWaitingForCluster, "The cluster cannot be read with its kubeconfig: %v.", err)
	case p.tc.Spec.Suspend:
		return condition.Idle(v1alpha1.ReasonSuspended, "The cluster is suspended.")
	}
	return nil
}
