package ui

import (
	"context"
	"errors"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	packsv1 "lemnos.dev/lemnos/api/packs/v1alpha1"
	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/fleet"
)

// Management is the clusters of a management cluster, as far as the user may see them.
// What the fleet's page needs is watched from the start, and the rest while a cluster's page is open.
type Management struct {
	client *fleet.Client
	pages  pages
	watches

	clusters     *fleet.Watched[v1alpha1.TalosCluster]
	drift        *fleet.Watched[v1alpha1.DriftSignal]
	maintenances *fleet.Watched[v1alpha1.ClusterMaintenance]
	etcdPlans    *fleet.Watched[v1alpha1.TalosEtcdBackupSchedule]
	configPlans  *fleet.Watched[v1alpha1.TalosMachineConfigBackupSchedule]
	requests     []*fleet.Watched[fleet.Request]
}

// NewManagement watches until ctx ends. Unless it is to keep to the client's namespace, it does so only where the user may not see all.
func NewManagement(ctx context.Context, client *fleet.Client, oneNamespace bool) *Management {
	m, where := &Management{client: client}, fleet.Selection{Namespaces: []string{"", client.Namespace}}
	if oneNamespace {
		where.Namespaces = where.Namespaces[1:]
	}
	m.watches = watches{client: client, changed: m.pages.changed}
	m.clusters = watch[v1alpha1.TalosCluster](ctx, &m.watches, v1alpha1.TalosClusterKind, where)
	m.drift = watch[v1alpha1.DriftSignal](ctx, &m.watches, "DriftSignal", where)
	m.maintenances = watch[v1alpha1.ClusterMaintenance](ctx, &m.watches, "ClusterMaintenance", where)
	m.etcdPlans = watch[v1alpha1.TalosEtcdBackupSchedule](ctx, &m.watches, "TalosEtcdBackupSchedule", where)
	m.configPlans = watch[v1alpha1.TalosMachineConfigBackupSchedule](ctx, &m.watches, "TalosMachineConfigBackupSchedule", where)
	for _, kind := range v1alpha1.Requests() {
		m.requests = append(m.requests, watch[fleet.Request](ctx, &m.watches, v1alpha1.KindOf(kind), where))
	}
	return m
}

// Follow implements Source.
func (m *Management) Follow(ctx context.Context, cluster Key, changed func()) func() Page {
	m.pages.add(ctx, changed)
	var own *clusterWatches
	if cluster != (Key{}) {
		own = m.watchCluster(ctx, cluster, changed)
	}
	return func() Page {
		page := Page{Source: m.client.Context, Gaps: m.gaps()}
		page.Namespace, _ = m.clusters.State()
		if all := m.gather(); own == nil {
			page.Fleet = summarizeAll(all)
		} else if page.Gaps = append(page.Gaps, own.gaps()...); all[cluster] != nil {
			page.Cluster = own.describe(all[cluster])
		}
		return page
	}
}

// Explain implements Source.
func (m *Management) Explain(ctx context.Context, cluster Key, node string) (o Origins, err error) {
	o.Fields, o.Notes, err = m.client.In(cluster.Namespace).Explain(ctx, cluster.Name, node)
	return o, err
}

// clusterWatches are what only one cluster's page needs.
type clusterWatches struct {
	watches

	machines *fleet.Watched[v1alpha1.TalosMachine]
	pools    *fleet.Watched[v1alpha1.NodePool]
	runs     *fleet.Watched[v1alpha1.RunnerConfig]
	log      *fleet.Watched[v1alpha1.ClusterLog]
	packs    *fleet.Watched[packsv1.PackInstalled]
}

func (m *Management) watchCluster(ctx context.Context, cluster Key, changed func()) *clusterWatches {
	w, beside := &clusterWatches{watches: watches{client: m.client, changed: changed}}, []string{cluster.Namespace}
	labelled := fleet.Selection{Namespaces: beside, Labels: v1alpha1.ClusterLabel + "=" + cluster.Name}
	w.machines = watch[v1alpha1.TalosMachine](ctx, &w.watches, v1alpha1.TalosMachineKind, labelled)
	w.runs = watch[v1alpha1.RunnerConfig](ctx, &w.watches, v1alpha1.RunnerConfigKind, labelled)
	w.packs = watch[packsv1.PackInstalled](ctx, &w.watches, packsv1.PackInstalledKind, labelled)
	w.pools = watch[v1alpha1.NodePool](ctx, &w.watches, v1alpha1.NodePoolKind, fleet.Selection{Namespaces: beside})
	w.log = watch[v1alpha1.ClusterLog](ctx, &w.watches, v1alpha1.ClusterLogKind, fleet.Selection{Namespaces: beside, Fields: "metadata.name=" + cluster.Name})
	return w
}

// watches are some that end together.
type watches struct {
	client  *fleet.Client
	changed func()
	kinds   []string
	states  []func() (string, error)
}

func watch[T any](ctx context.Context, into *watches, kind string, where fleet.Selection) *fleet.Watched[T] {
	where.Kind = kind
	w := fleet.Watch[T](ctx, into.client, where, into.changed)
	into.kinds, into.states = append(into.kinds, kind), append(into.states, w.State)
	return w
}

// gaps has one too for a kind that is seen in fewer namespaces than the first.
func (w *watches) gaps() (gaps []Gap) {
	scope, _ := w.states[0]()
	for i, kind := range w.kinds {
		switch namespace, problem := w.states[i](); {
		case errors.Is(problem, fleet.ErrLoading):
			gaps = append(gaps, Gap{kind, Loading, problem.Error()})
		case apierrors.IsUnauthorized(problem):
			gaps = append(gaps, Gap{kind, Unauthorized, problem.Error()})
		case apierrors.IsForbidden(problem):
			gaps = append(gaps, Gap{kind, Forbidden, problem.Error()})
		case apierrors.IsNotFound(problem):
			gaps = append(gaps, Gap{kind, Missing, problem.Error()})
		case problem != nil:
			gaps = append(gaps, Gap{kind, Disconnected, problem.Error()})
		case scope == "" && namespace != "":
			gaps = append(gaps, Gap{kind, Forbidden, "it may be listed only in the namespace " + namespace})
		}
	}
	return gaps
}

// pages are those that are open.
type pages struct{ open sync.Map }

func (p *pages) add(ctx context.Context, changed func()) {
	p.open.Store(&changed, changed)
	context.AfterFunc(ctx, func() { p.open.Delete(&changed) })
}

func (p *pages) changed() {
	for _, page := range p.open.Range {
		if changed, ok := page.(func()); ok {
			changed()
		}
	}
}

func (p *pages) someOpen() bool {
	for range p.open.Range {
		return true
	}
	return false
}
