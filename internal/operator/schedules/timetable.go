package schedules

import (
	"fmt"
	"time"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/calendar"
	"lemnos.dev/lemnos/internal/engine/cluster"
)

const leastInterval = 5 * time.Second

// firstDue returns the first time that a backup is due after the last request, in
// whole seconds, as the API keeps them. It is zero if none is in sight.
func firstDue(s v1alpha1.BackupSchedule, last time.Time) (time.Time, error) {
	spec, created := s.ScheduleSpec(), s.GetCreationTimestamp().Time
	if spec.Cron != "" {
		cron, err := calendar.ParseCron(spec.Cron, spec.TimeZone)
		if err != nil {
			return time.Time{}, err
		}
		return cron.Next(latest(last, created)), nil
	}
	switch interval, err := cluster.ParseAge(spec.Interval); {
	case err != nil:
		return time.Time{}, fmt.Errorf("the interval %q is no length of time, such as 30m, 6h or 7d", spec.Interval)
	case interval < leastInterval:
		return time.Time{}, fmt.Errorf("the interval %q is below %s", spec.Interval, leastInterval)
	case last.IsZero():
		return created, nil
	default:
		return last.Add(interval).Add(time.Second - 1).Truncate(time.Second), nil
	}
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
