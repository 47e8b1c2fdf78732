package hub

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	packsv1 "lemnos.dev/lemnos/api/packs/v1alpha1"
	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/agent/wire"
	"lemnos.dev/lemnos/internal/operator/env"
)

// keepSignals keeps a DriftSignal for each installed pack that has drifted. Without a
// report, or a verdict in it, a signal stays as it is.
func (h *hub) keepSignals(ctx context.Context, tc *v1alpha1.TalosCluster, installed []packsv1.PackInstalled, report *wire.Report) error {
	var all v1alpha1.DriftSignalList
	if err := h.Cache.List(ctx, &all, env.Of(tc)...); err != nil {
		return fmt.Errorf("list the DriftSignals: %w", err)
	}
	stale := map[string]*v1alpha1.DriftSignal{}
	for i, s := range all.Items {
		if s.Spec.Pack != "" {
			stale[s.Spec.Pack] = &all.Items[i]
		}
	}
	for i := range installed {
		name := installed[i].Spec.Name
		var found *wire.PackDrift
		if i := slices.IndexFunc(report.GetPacks(), func(p *wire.PackDrift) bool { return p.GetName() == name }); i >= 0 {
			found = report.GetPacks()[i]
		}
		switch aspects, diff := differences(found); {
		case report == nil || found != nil && !found.GetJudged():
		case len(aspects) == 0:
			continue
		default:
			if err := h.signal(ctx, tc, stale[name], name, aspects, diff); err != nil {
				return err
			}
		}
		delete(stale, name)
	}
	for _, s := range stale {
		if err := h.Client.Delete(ctx, s); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("delete the DriftSignal %s: %w", s.Name, err)
		}
	}
	return nil
}

func differences(d *wire.PackDrift) (aspects, diff []string) {
	add := func(aspect string, objects []string) {
		if len(objects) > 0 {
			aspects = append(aspects, aspect)
		}
		for _, object := range objects {
			diff = append(diff, aspect+": "+object)
		}
	}
	add("changed", d.GetChanged())
	add("deleted", d.GetDeleted())
	if d.GetMore() > 0 {
		diff = append(diff, fmt.Sprintf("and %d more", d.GetMore()))
	}
	return aspects, diff
}

// signal leaves the state and the message of one that exists to whoever corrects it.
func (h *hub) signal(ctx context.Context, tc *v1alpha1.TalosCluster, s *v1alpha1.DriftSignal, pack string, aspects, diff []string) (err error) {
	name := packsv1.PackInstalledName(tc.Name, pack)
	switch {
	case s == nil:
		s = &v1alpha1.DriftSignal{ObjectMeta: env.OwnedMeta(tc, name), Spec: v1alpha1.DriftSignalSpec{
			ClusterRef: v1alpha1.ClusterRef{Cluster: tc.Name}, Pack: pack, Aspects: aspects, Diff: diff, State: v1alpha1.DriftReported,
			Message: fmt.Sprintf("To apply the pack again, annotate the PackInstalled %s with %s and a new value.", name, packsv1.ReapplyAnnotation),
		}}
		if err = h.Client.Create(ctx, s); err == nil {
			h.Events.Eventf(tc, s, corev1.EventTypeWarning, "Drift", "Reconcile", "The objects of the pack %s differ from what was applied.", pack)
		}
		// The cache is behind, and brings another pass when it has caught up.
		err = client.IgnoreAlreadyExists(err)
	case !slices.Equal(s.Spec.Aspects, aspects) || !slices.Equal(s.Spec.Diff, diff):
		before := s.DeepCopy()
		s.Spec.Aspects, s.Spec.Diff = aspects, diff
		err = client.IgnoreNotFound(h.Client.Patch(ctx, s, client.MergeFrom(before)))
	}
	if err != nil {
		return fmt.Errorf("write the DriftSignal %s: %w", name, err)
	}
	return nil
}
