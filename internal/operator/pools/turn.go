package pools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/backend"
	"lemnos.dev/lemnos/internal/engine"
	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/journal"
	"lemnos.dev/lemnos/internal/executor"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/desired"
	"lemnos.dev/lemnos/internal/operator/env"
	"lemnos.dev/lemnos/internal/operator/keys"
	"lemnos.dev/lemnos/internal/operator/runs"
	"lemnos.dev/lemnos/internal/operator/sites"
	"lemnos.dev/lemnos/internal/roster"
)

// errOvertaken means that the spec has changed while it was read.
var errOvertaken = errors.New("the spec has changed")

// turn is one reconciliation of one cluster's roster. Each stage fills in its fields.
type turn struct {
	*reconciler

	tc   *v1alpha1.TalosCluster
	now  time.Time
	pace *pace

	declared *desired.Declared
	keys     *keys.Kept
	// first is the roster as it was read, and saved as it is stored.
	roster, first, saved *v1alpha1.Roster
	// busy is set while a run is at work on the machines.
	busy bool

	inside  *engine.Inside
	journal journal.Journal
	// live is set if the journal is the cluster's own, and nodes are all its Nodes.
	live  bool
	nodes map[string]facts.Node

	// open holds the sites that can be used, by ID.
	open  map[string]*sites.Site
	hosts *sites.Site
	// moved is set if a machine was made or forgotten, after which there may be more to do at once.
	moved bool
	// orders are the machines to ask for once the roster is stored.
	orders []order
}

func (t *turn) run(ctx context.Context) error {
	if err := t.read(ctx); err != nil {
		return err
	}
	defer t.inside.Close()
	for _, stage := range []func(context.Context) error{t.register, t.survey, t.recall, t.tend, t.resize, t.release, t.request, t.act, t.tidy} {
		if err := stage(ctx); err != nil {
			return err
		}
	}
	return t.save(ctx)
}

// read takes the roster, then the runs, then the journal. So if no run is at work, none
// will be on a machine that the roster has as leaving, and the journal has all that one did.
func (t *turn) read(ctx context.Context) (err error) {
	if err := t.readSpec(ctx); err != nil {
		return err
	}
	if t.roster, err = desired.Roster(ctx, t.Client, t.tc); err != nil {
		return err
	}
	t.first = t.roster.DeepCopy()
	t.saved = t.first

	var all v1alpha1.RunnerConfigList
	if err := t.Client.List(ctx, &all, env.Of(t.tc)...); err != nil {
		return fmt.Errorf("list the RunnerConfigs: %w", err)
	}
	t.busy = slices.ContainsFunc(all.Items, func(run v1alpha1.RunnerConfig) bool {
		return run.Status.Phase == v1alpha1.RunRunning && run.Spec.Operation.Disrupts()
	})
	return t.enter(ctx)
}

func (t *turn) readSpec(ctx context.Context) (err error) {
	key, again := client.ObjectKeyFromObject(t.tc), &v1alpha1.TalosCluster{}
	if t.tc = new(v1alpha1.TalosCluster); t.Client.Get(ctx, key, t.tc) != nil || t.tc.DeletionTimestamp != nil {
		return errOvertaken
	}
	if tenant, err := desired.Tenant(ctx, t.Client, t.tc); err != nil || tenant == nil || !t.hasSecrets() {
		return cmp.Or(err, error(condition.Waiting(v1alpha1.ReasonSecretsMissing, "The cluster has no secrets that it accepts.")))
	}
	if t.keys, err = keys.Require(ctx, t.Client, t.tc); err != nil {
		return err
	}
	if t.declared, err = desired.Read(ctx, t.Env, t.tc, nil); err != nil {
		return err
	}
	// A pool that moves between the spec and a NodePool could otherwise be missed in both.
	if err := t.Client.Get(ctx, key, again); err != nil || again.Generation != t.tc.Generation {
		return errOvertaken
	}
	return nil
}

// hasSecrets goes by the cluster's own reconciler, which is the judge of those.
func (t *turn) hasSecrets() bool {
	reason := condition.Of(t.tc.Status.Conditions).Reason
	return reason != "" && reason != v1alpha1.ReasonSecretsMissing && reason != v1alpha1.ReasonSecretsRefused
}

func (t *turn) enter(ctx context.Context) (err error) {
	var controlPlanes []netip.Addr
	for _, m := range t.roster.MachinesOf(roster.ControlPlane) {
		controlPlanes = append(controlPlanes, addressOf(m))
	}
	// Writes to the journal's copy would fail those of an executor at work.
	local := &executor.Journal{ConfigMaps: t.Core.ConfigMaps(v1alpha1.TenantNamespace(t.tc.Name)), ReadOnly: true}
	if t.inside, err = t.declared.Link.Enter(t.declared.Cluster, t.keys.Bundle, local, controlPlanes...); err != nil {
		return err
	}
	if err = t.inside.Journal.Load(ctx, true); err == nil {
		k := t.inside.Nodes(ctx)
		t.live, t.nodes = k.Reachable, k.Nodes
	} else if !errors.Is(err, journal.ErrNotShared) {
		t.inside.Close()
		return fmt.Errorf("read the cluster's journal: %w", err)
	}
	t.journal = t.inside.Journal.Current()
	return nil
}

func addressOf(m *v1alpha1.RosterMachine) netip.Addr {
	address, _ := netip.ParseAddr(m.Address) // It is that of a backend, or empty.
	return address
}

// mayAct reports whether machines may be made and given up. Until the cluster has a
// manager, that is only those which it is formed from.
func (t *turn) mayAct() bool {
	manager := t.journal.Manager
	return !t.tc.Spec.Suspend && t.declared.Reset == "" && (manager == runs.ManagerOf(t.tc) || manager.ID == "" && !t.journal.Formed)
}

// isSteady reports whether the cluster answers, is ours, and is in no change that
// would leave a new machine with the wrong keys or a sound one looking dead.
func (t *turn) isSteady() bool {
	return t.live && t.journal.Formed && t.mayAct() && t.keys.Rotation == nil && !t.journal.Restore.Open()
}

func (t *turn) groupOf(m *v1alpha1.RosterMachine) *roster.Group {
	return roster.Find(t.declared.Groups, m.Pool)
}

// machines returns all that are not frozen, to be changed in place.
func (t *turn) machines() (all []*v1alpha1.RosterMachine) {
	for i := range t.roster.Machines {
		if m := &t.roster.Machines[i]; !t.declared.IsFrozen(m.Pool) {
			all = append(all, m)
		}
	}
	return all
}

// register gives each group its site and its size.
func (t *turn) register(ctx context.Context) error {
	r := t.roster
	for _, source := range t.formerSources(ctx) {
		if id := roster.SiteOf(source); r.Site(id) == nil {
			r.Sites = append(r.Sites, v1alpha1.Site{ID: id, Source: source})
		}
	}
	for i := range t.declared.Groups {
		g := &t.declared.Groups[i]
		id, size := roster.SiteOf(g.Source), int32(g.Size(r))
		if r.Site(id) == nil {
			r.Sites = append(r.Sites, v1alpha1.Site{ID: id})
		}
		if r.Pool(g.Name) == nil {
			r.Pools = append(r.Pools, v1alpha1.RosterPool{Name: g.Name})
		}
		pool := r.Pool(g.Name)
		r.Site(id).Source, pool.Size, pool.Autoscaling = g.Source, size, g.Autoscaling
	}
	return nil
}

// formerSources lead to the sites where the cluster has machines, whatever its spec says now.
func (t *turn) formerSources(ctx context.Context) (sources []v1alpha1.MachineSource) {
	for _, name := range slices.Sorted(maps.Keys(t.journal.Machines)) {
		if source := sourceOf(t.journal.Machines[name]); backend.IsVM(source) {
			sources = append(sources, source)
		}
	}
	if t.hasClaims(ctx) {
		sources = append(sources, v1alpha1.MachineSource{Hosts: &v1alpha1.HostSource{}})
	}
	return sources
}

func (t *turn) hasClaims(ctx context.Context) bool {
	var all v1alpha1.HostList
	// A cache that has synced does not fail.
	_ = t.Cache.List(ctx, &all, client.UnsafeDisableDeepCopy)
	return slices.ContainsFunc(all.Items, func(host v1alpha1.Host) bool {
		return host.Status.Claim != nil && !host.Status.Claim.CAPI && host.Status.Claim.Namespace == t.tc.Namespace && host.Status.Claim.Cluster == t.tc.Name
	})
}

// tidy forgets the pools and the sites that neither the spec nor a machine has.
func (t *turn) tidy(ctx context.Context) error {
	r, former := t.roster, t.formerSources(ctx)
	r.Pools = slices.DeleteFunc(r.Pools, func(p v1alpha1.RosterPool) bool {
		return roster.Find(t.declared.Groups, p.Name) == nil && !t.declared.IsFrozen(p.Name) && len(r.MachinesOf(p.Name)) == 0
	})
	r.Sites = slices.DeleteFunc(r.Sites, func(s v1alpha1.Site) bool {
		return !slices.ContainsFunc(t.declared.Groups, func(g roster.Group) bool { return roster.SiteOf(g.Source) == s.ID }) &&
			!slices.ContainsFunc(former, func(source v1alpha1.MachineSource) bool { return roster.SiteOf(source) == s.ID }) &&
			!slices.ContainsFunc(r.Machines, func(m v1alpha1.RosterMachine) bool { return m.Site == s.ID })
	})
	return nil
}
