// Package windows says whether a cluster may be changed now, and keeps the status
// of each ClusterMaintenance. A verdict comes from the specs and the time, never
// from that status, which may lag.
package windows

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/calendar"
)

// Verdict says whether a cluster may be changed.
type Verdict = calendar.Verdict

// Check judges a cluster's ClusterMaintenances.
func Check(ctx context.Context, from client.Reader, namespace, cluster string, now time.Time) (Verdict, error) {
	all, err := of(ctx, from, namespace, cluster)
	if err != nil {
		return Verdict{}, err
	}
	return calendar.Judge(all, now), nil
}

// of returns a cluster's ClusterMaintenances, by name.
func of(ctx context.Context, from client.Reader, namespace, cluster string) ([]v1alpha1.ClusterMaintenance, error) {
	var all v1alpha1.ClusterMaintenanceList
	if err := from.List(ctx, &all, client.InNamespace(namespace)); err != nil {
		return nil, fmt.Errorf("list the ClusterMaintenances: %w", err)
	}
	found := slices.DeleteFunc(all.Items, func(m v1alpha1.ClusterMaintenance) bool { return m.Spec.Cluster != cluster })
	slices.SortFunc(found, func(a, b v1alpha1.ClusterMaintenance) int { return cmp.Compare(a.Name, b.Name) })
	return found, nil
}

func stamp(at time.Time) string { return at.UTC().Format(time.RFC3339) }
