package calendar

import (
	"fmt"
	"strings"
	"time"

	"lemnos.dev/lemnos/api/v1alpha1"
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

// Judge is open if all of a cluster's ClusterMaintenances that block are. One that is not valid is closed.
func Judge(all []v1alpha1.ClusterMaintenance, now time.Time) Verdict {
	var (
		sets   []Windows
		names  []string
		closed bool
	)
	for _, m := range all {
		if !m.Spec.BlockOutsideWindows {
			continue
		}
		ws, err := ParseWindows(m.Spec.Windows)
		if err != nil {
			return Verdict{Message: fmt.Sprintf("The ClusterMaintenance %s is not valid, and so counts as closed: %v.", m.Name, err)}
		}
		if len(ws) == 0 {
			return Verdict{Message: fmt.Sprintf("The ClusterMaintenance %s is a freeze: it blocks changes, and has no window.", m.Name)}
		}
		sets, names, closed = append(sets, ws), append(names, m.Name), closed || !ws.Open(now)
	}
	if closed {
		next := CommonOpening(now, sets...)
		return Verdict{Next: next, Message: closedText(names, next)}
	}
	v := Verdict{Open: true}
	for _, ws := range sets {
		if closing := ws.Closing(now); v.Until.IsZero() || !closing.IsZero() && closing.Before(v.Until) {
			v.Until = closing
		}
	}
	return v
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

// ParseWindows reads those of a ClusterMaintenance.
func ParseWindows(specs []v1alpha1.Window) (ws Windows, err error) {
	ws = make(Windows, len(specs))
	for i, w := range specs {
		if ws[i], err = ParseWindow(w.Cron, w.TimeZone, w.Duration); err != nil {
			return nil, fmt.Errorf("in spec.windows[%d], %w", i, err)
		}
	}
	return ws, nil
}

func stamp(at time.Time) string { return at.UTC().Format(time.RFC3339) }
