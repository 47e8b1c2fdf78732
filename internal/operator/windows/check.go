// Package windows says whether a cluster may be changed now, and keeps the status
// of each ClusterMaintenance. A verdict comes from the specs and the time, never
// from that status, which may lag.
package windows

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/calendar"
)

// Verdict says whether a cluster may be changed.
type Verdict struct {
	Open bool
	// Until is when Open ends, and zero if it never does.
	Until time.Time
	// Next is when it next opens, if it is closed, and zero if it never does.
	Next time.Time
	// Message, if it is closed, names the ClusterMaintenance and the next opening or the freeze.
	Message string
}

// Check is open if all of a cluster's ClusterMaintenances that block are. One that
// is not valid is closed.
func Check(ctx context.Context, from client.Reader, namespace, cluster string, now time.Time) (Verdict, error) {
	all, err := of(ctx, from, namespace, cluster)
	if err != nil {
		return Verdict{}, err
	}
	var (
		sets   []calendar.Windows
		names  []string
		closed bool
	)
	for _, m := range all {
		if !m.Spec.BlockOutsideWindows {
			continue
		}
		ws, err := parse(m.Spec.Windows)
		if err != nil {
			return Verdict{Message: fmt.Sprintf("The ClusterMaintenance %s is not valid, and so counts as closed: %v.", m.Name, err)}, nil
		}
		if len(ws) == 0 {
			return Verdict{Message: fmt.Sprintf("The ClusterMaintenance %s is a freeze: it blocks changes, and has no window.", m.Name)}, nil
		}
		sets, names, closed = append(sets, ws), append(names, m.Name), closed || !ws.Open(now)
	}
	if closed {
		next := calendar.CommonOpening(now, sets...)
		return Verdict{Next: next, Message: closedText(names, next)}, nil
	}
	v := Verdict{Open: true}
	for _, ws := range sets {
		if closing := ws.Closing(now); v.Until.IsZero() || !closing.IsZero() && closing.Before(v.Until) {
			v.Until = closing
		}
	}
	return v, nil
}

func closedText(names []string, next time.Time) string {
	list := strings.Join(names, ", ")
	switch {
	case len(names) == 1 && next.IsZero():
		return fmt.Sprintf("The ClusterMaintenance %s is closed, and no window opens in the next five years.", list)
	case len(names) == 1:
		return fmt.Sprintf("The ClusterMaintenance %s is closed. Its next window opens at %s.", list, stamp(next))
	case next.IsZero():
		return fmt.Sprintf("The ClusterMaintenances %s must all be open, and their windows never meet.", list)
	}
	return fmt.Sprintf("The ClusterMaintenances %s must all be open. They next are at %s.", list, stamp(next))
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

func parse(specs []v1alpha1.Window) (ws calendar.Windows, err error) {
	ws = make(calendar.Windows, len(specs))
	for i, w := range specs {
		if ws[i], err = calendar.ParseWindow(w.Cron, w.TimeZone, w.Duration); err != nil {
			return nil, fmt.Errorf("in spec.windows[%d], %w", i, err)
		}
	}
	return ws, nil
}

func stamp(at time.Time) string { return at.UTC().Format(time.RFC3339) }
