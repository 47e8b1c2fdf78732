package ui

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"lemnos.dev/lemnos/api/v1alpha1"
)

// What a backup holds.
const etcdContents, configContents = "etcd", "machine configs"

// backups are those that a request or a schedule still remembers, the newest first. The store is not read.
func (o *objects) backups() (all []Backup) {
	add := func(contents string, set *v1alpha1.BackupStatus, at *metav1.Time) {
		if set == nil || set.ID == "" || at == nil || slices.ContainsFunc(all, func(b Backup) bool { return b.ID == set.ID && b.Store == set.Store }) {
			return
		}
		b := Backup{ID: set.ID, Contents: contents, At: at.Time, Store: set.Store}
		if !set.Durable {
			b.Problem = "It is lost with the management cluster."
		}
		all = append(all, b)
	}
	for _, r := range o.requests {
		switch {
		case r.Status.Phase != v1alpha1.RequestSucceeded:
		case r.Spec.Operation == string(v1alpha1.EtcdBackup):
			add(etcdContents, r.Status.Backup, r.Status.FinishedAt)
		case r.Kind == v1alpha1.KindOf(&v1alpha1.TalosMachineConfigBackup{}):
			add(configContents, r.Status.Backup, r.Status.FinishedAt)
		}
	}
	for _, s := range o.etcdPlans {
		add(etcdContents, s.Status.LastBackup, s.Status.LastSuccessTime)
	}
	for _, s := range o.configPlans {
		add(configContents, s.Status.LastBackup, s.Status.LastSuccessTime)
	}
	slices.SortStableFunc(all, func(a, b Backup) int { return b.At.Compare(a.At) })
	return all
}

func (o *objects) schedules() (all []Schedule) {
	add := func(name, contents string, spec *v1alpha1.Schedule, status *v1alpha1.ScheduleStatus) {
		when := spec.Cron + " " + spec.TimeZone
		if spec.Interval != "" {
			when = "every " + spec.Interval
		}
		all = append(all, Schedule{stateOf(status.Conditions), name, contents, when, timeOf(status.LastSuccessTime), timeOf(status.NextScheduleTime)})
	}
	for _, s := range o.etcdPlans {
		add(s.Name, etcdContents, &s.Spec.Schedule, &s.Status)
	}
	for _, s := range o.configPlans {
		add(s.Name, configContents, &s.Spec.Schedule, &s.Status)
	}
	return all
}
