package delegate

import (
	"context"
	"errors"
	"fmt"
	"maps"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "lemnos.dev/lemnos/api/infrastructure/v1alpha1"
	"lemnos.dev/lemnos/internal/operator/capi"
)

// PausedAnnotation is on a Cluster that Lemnos has paused, and says why. No other pause is ever lifted.
const PausedAnnotation = "lemnos.dev/paused-for"

// Pause stops Cluster API for some reason, or with none lets it go on. Unless that is to be at once, it first
// keeps the next machine from being begun, and waits for those that have been. It returns what it waits for.
func Pause(ctx context.Context, c client.Client, s *capi.State, why string, atOnce bool) (awaited string, err error) {
	if s.Cluster == nil {
		return "", nil
	}
	if s.Cluster.DeletionTimestamp != nil {
		why = ""
	}
	braked, err := brake(ctx, c, s, why != "")
	switch {
	case err != nil:
		return "", err
	// What has been asked for since the pause waits for its end.
	case why == "" || atOnce || s.IsPaused():
	case s.HalfWay() != "":
		awaited, why = s.HalfWay(), ""
	// What was read is from before the brakes were on.
	case !braked:
		awaited, why = "its last step", ""
	}
	return awaited, edit(ctx, c, s.Cluster, func(cluster *clusterv1.Cluster) {
		switch _, ours := cluster.Annotations[PausedAnnotation]; {
		case why != "" && (ours || !s.IsPaused()):
			metav1.SetMetaDataAnnotation(&cluster.ObjectMeta, PausedAnnotation, why)
			cluster.Spec.Paused = new(true)
		case why == "" && ours:
			delete(cluster.Annotations, PausedAnnotation)
			cluster.Spec.Paused = nil
		}
	})
}

// brake keeps each pool from taking a Host beyond its size, and from draining a machine that has no
// replacement yet. It reports whether that was so already.
func brake(ctx context.Context, c client.Client, s *capi.State, on bool) (were bool, err error) {
	var limits map[string]int32
	if were = true; on {
		limits = map[string]int32{}
	}
	for _, g := range s.Groups {
		if on {
			limits[g.Pool] = g.Size
		}
		for _, m := range g.Machines {
			_, held := m.Annotations[capi.HoldAnnotation]
			if hold := on && (held || g.MayDip() && g.IsOutdated(m) && m.HasJoined() && !m.IsLeaving()); hold != held {
				were, err = false, errors.Join(err, edit(ctx, c, m.Machine, func(m *clusterv1.Machine) {
					if delete(m.Annotations, capi.HoldAnnotation); hold {
						metav1.SetMetaDataAnnotation(&m.ObjectMeta, capi.HoldAnnotation, "The cluster is being paused.")
					}
				}))
			}
		}
	}
	if s.Infra == nil || maps.Equal(s.Infra.Spec.HostLimits, limits) {
		return were, err
	}
	return false, errors.Join(err, edit(ctx, c, s.Infra, func(lc *infrav1.LemnosCluster) { lc.Spec.HostLimits = limits }))
}

// Remove deletes the Cluster, and with it all the other objects. The provider wipes no Host of a Cluster that is being deleted.
func Remove(ctx context.Context, c client.Client, s *capi.State) error {
	if s.Cluster == nil {
		return nil
	}
	// It is lifted only afterwards, or a rollout could go on.
	key := client.ObjectKeyFromObject(s.Cluster)
	err := c.Delete(ctx, s.Cluster)
	if err == nil {
		err = c.Get(ctx, key, s.Cluster)
	}
	if err == nil {
		_, err = Pause(ctx, c, s, "", false)
	}
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("delete the Cluster %s: %w", key, err)
	}
	return nil
}
