package metrics

import (
	"context"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/operator/kinds"
)

var (
	successDesc   = perCluster("lemnos_schedule_last_success_timestamp_seconds", "When a schedule's backup last succeeded. Absent until one has.", "kind", "schedule")
	createdDesc   = perCluster("lemnos_schedule_created_timestamp_seconds", "When a schedule was created.", "kind", "schedule")
	suspendedDesc = perCluster("lemnos_schedule_suspended", "Whether a schedule is suspended.", "kind", "schedule")
)

func (s scrape) schedules(ctx context.Context) error {
	for _, kind := range v1alpha1.BackupSchedules() {
		schedules, err := kinds.List(ctx, s.cache, kind)
		if err != nil {
			return err
		}
		for _, one := range schedules {
			labels := []string{one.GetNamespace(), one.ScheduleSpec().Cluster, v1alpha1.KindOf(kind), one.GetName()}
			s.gauge(createdDesc, one.GetCreationTimestamp().Unix(), labels...)
			s.flag(suspendedDesc, one.ScheduleSpec().Suspend, labels...)
			if at := one.ScheduleStatus().LastSuccessTime; at != nil {
				s.gauge(successDesc, at.Unix(), labels...)
			}
		}
	}
	return nil
}
