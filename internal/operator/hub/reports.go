package hub

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	accessv1 "lemnos.dev/lemnos/api/access/v1alpha1"
	packsv1 "lemnos.dev/lemnos/api/packs/v1alpha1"
	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/agent/wire"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/env"
)

// agentConditions are those that an agent may report.
var agentConditions = []string{packsv1.ConditionDocumentAccepted, packsv1.ConditionPacksVerified, packsv1.ConditionPacksWatched, accessv1.ConditionSnapshotCurrent}

// byCluster is an index of PackInstalleds, without which each report would copy those of a whole namespace.
const byCluster = "hub.cluster"

func (h *hub) setupReports(m manager.Manager) error {
	if err := m.GetFieldIndexer().IndexField(context.Background(), &packsv1.PackInstalled{}, byCluster, func(object client.Object) []string {
		installed, _ := object.(*packsv1.PackInstalled)
		return []string{installed.Spec.Cluster}
	}); err != nil {
		return fmt.Errorf("index the PackInstalleds: %w", err)
	}
	return builder.ControllerManagedBy(m).Named("agent").WithOptions(env.ControllerOptions(h.Concurrency)).
		For(&v1alpha1.TalosCluster{}).Owns(&v1alpha1.DriftSignal{}).Owns(&accessv1.PermissionSnapshot{}).
		Watches(&packsv1.PackInstalled{}, handler.EnqueueRequestsFromMapFunc(clusterOfPack)).
		Watches(&packsv1.ClusterPack{}, handler.EnqueueRequestsFromMapFunc(h.everyCluster)).
		WatchesRawSource(&h.reports).Complete(h.Metrics.Measure("agent", reconcile.Func(h.follow)))
}

// follow brings a cluster's stream and its objects on management into line. It reaches no cluster, so a slow one holds up no other.
func (h *hub) follow(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	tc := &v1alpha1.TalosCluster{}
	if err := h.Cache.Get(ctx, request.NamespacedName, tc); client.IgnoreNotFound(err) != nil {
		return reconcile.Result{}, err
	}
	s, expected := h.sessionOf(request.NamespacedName)
	if s != nil {
		if err := s.admit(tc, h.keys.Load()); err != nil {
			s.end(err)
			return reconcile.Result{}, nil
		} else if s.hello.Load() == nil {
			return reconcile.Result{}, nil
		}
	}
	if tc.UID == "" {
		h.forget(request.NamespacedName)
	}
	if tc.Status.Agent == nil || tc.DeletionTimestamp != nil {
		return reconcile.Result{}, nil
	}
	installed, err := h.installedOn(ctx, tc)
	if err != nil {
		return reconcile.Result{}, err
	}

	var (
		before = tc.DeepCopy()
		report *wire.Report
		again  time.Duration
	)
	switch {
	case s != nil:
		report, err = s.report.Load(), errors.Join(h.sendPacks(ctx, s, installed), h.sendSnapshot(ctx, s))
		describe(tc, s.hello.Load(), report)
	case expected > 0 && tc.Status.Agent.Connected:
		again = expected
	default:
		tc.Status.Agent.Connected = false
	}
	if err := errors.Join(err, h.keepSignals(ctx, tc, installed, report), h.PatchStatus(ctx, before, tc)); err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: again}, nil
}

// installedOn returns the cache's own objects, by name.
func (h *hub) installedOn(ctx context.Context, tc *v1alpha1.TalosCluster) ([]packsv1.PackInstalled, error) {
	var all packsv1.PackInstalledList
	if err := h.Cache.List(ctx, &all, client.InNamespace(tc.Namespace), client.MatchingFields{byCluster: tc.Name}, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("list the PackInstalleds: %w", err)
	}
	slices.SortFunc(all.Items, func(a, b packsv1.PackInstalled) int { return strings.Compare(a.Name, b.Name) })
	return all.Items, nil
}

// describe keeps the last report in the status until a new stream has brought one.
func describe(tc *v1alpha1.TalosCluster, hello *wire.Hello, report *wire.Report) {
	agent := tc.Status.Agent
	agent.Connected, agent.Version, agent.Capabilities = true, hello.GetVersion(), slices.Clone(hello.GetCapabilities())
	if report == nil {
		return
	}
	agent.NodeVersions, agent.Snapshot = slices.Clone(report.GetNodeVersions()), report.GetSnapshot()
	for _, kind := range agentConditions {
		if i := slices.IndexFunc(report.GetConditions(), func(c *wire.Condition) bool { return c.GetType() == kind }); i >= 0 {
			c := report.GetConditions()[i]
			condition.Set(&agent.Conditions, 0, kind, c.GetHolds(), c.GetReason(), c.GetMessage())
		} else {
			meta.RemoveStatusCondition(&agent.Conditions, kind)
		}
	}
}
