package schedules

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/operator/condition"
)

const (
	reasonScheduled    = "Scheduled"
	reasonBackupFailed = "BackupFailed"

	defaultKeep = 3
)

// facts are all that a decision rests on, besides the time.
type facts struct {
	schedule v1alpha1.BackupSchedule
	// requests are all of its kind of request in its namespace, whoever made them.
	requests   []v1alpha1.Request
	hasCluster bool
}

// decision is what a schedule does next, and what it shows until it has.
type decision struct {
	// status has the conditions as they were, and state is what they become.
	status v1alpha1.ScheduleStatus
	state  *condition.State

	create, withdraw v1alpha1.Request
	prune            []v1alpha1.Request
}

// decide reads no clock, and changes nothing that it is given.
func decide(f facts, now time.Time) (d decision) {
	s, spec := f.schedule, f.schedule.ScheduleSpec()
	own := ownRequests(s, f.requests)
	d.status = recall(s, own)

	var active v1alpha1.Request
	var ended []v1alpha1.Request
	for _, r := range own {
		if !r.RequestStatus().Phase.Ended() {
			active, d.status.Active = r, r.GetName()
		} else if r.GetDeletionTimestamp() == nil {
			ended = append(ended, r)
		}
	}
	d.prune = ended[:max(len(ended)-int(cmp.Or(spec.KeepRequests, defaultKeep)), 0)]
	if active != nil && isOutdated(s, active) {
		d.withdraw = active
	}

	due, err := firstDue(s, timeOf(d.status.LastScheduleTime))
	switch {
	case err != nil:
		d.state = condition.Stalled(v1alpha1.ReasonInvalidSpec, "It is not valid, and makes no backups: %v.", err)
		return d
	case spec.Suspend:
		d.state = condition.Idle(v1alpha1.ReasonSuspended, "It is suspended, and starts no backups.")
		return d
	case !f.hasCluster:
		d.state = condition.Stalled(v1alpha1.ReasonReferenceMissing, "The namespace has no TalosCluster %s. Create it, or correct spec.cluster.", spec.Cluster)
		return d
	case len(own) > 0 && wasWithdrawn(own[len(own)-1]):
		due = dueTime(own[len(own)-1]).Add(time.Second)
	}
	if !due.IsZero() {
		d.status.NextScheduleTime = &metav1.Time{Time: due}
		// However many times were missed, the first gives the name, so it does not depend on now.
		if active == nil && !due.After(now) {
			d.create = newRequest(s, due, f.requests)
		}
	}
	d.state = standing(active, ended, due)
	return d
}

// recall adds what the requests show to what the status remembers. So a write of
// the status may be lost, and a request may go once that is written.
func recall(s v1alpha1.BackupSchedule, own []v1alpha1.Request) v1alpha1.ScheduleStatus {
	status := *s.ScheduleStatus().DeepCopy()
	status.ObservedGeneration, status.Active, status.NextScheduleTime = s.GetGeneration(), "", nil
	for _, r := range own {
		// The API server's clock may be behind, which must not make a time due twice.
		if made := latest(r.GetCreationTimestamp().Time, dueTime(r)); made.After(timeOf(status.LastScheduleTime)) {
			status.LastScheduleTime = &metav1.Time{Time: made}
		}
		if result := r.RequestStatus(); result.Phase == v1alpha1.RequestSucceeded && !timeOf(result.FinishedAt).Before(timeOf(status.LastSuccessTime)) {
			status.LastSuccessTime, status.LastBackup = result.FinishedAt.DeepCopy(), result.Backup.DeepCopy()
		}
	}
	return status
}

// standing is the state of a schedule that is in force. A failure shows until a backup succeeds.
func standing(active v1alpha1.Request, ended []v1alpha1.Request, due time.Time) *condition.State {
	if active != nil {
		switch state := condition.Of(active.RequestStatus().Conditions); {
		case slices.Contains([]string{"", v1alpha1.ReasonQueued, v1alpha1.ReasonRunning, v1alpha1.ReasonCancelled}, state.Reason):
		case state.IsStalled():
			return condition.Stalled(state.Reason, "Its request %s waits. %s", active.GetName(), state.Message)
		default:
			return condition.Waiting(state.Reason, "Its request %s waits. %s", active.GetName(), state.Message)
		}
	}
	counted := slices.DeleteFunc(slices.Clone(ended), wasWithdrawn)
	if n := len(counted); n > 0 && counted[n-1].RequestStatus().Phase == v1alpha1.RequestFailed {
		cause := condition.Of(counted[n-1].RequestStatus().Conditions)
		return condition.Waiting(reasonBackupFailed, "Its request %s failed, with the reason %s. %s", counted[n-1].GetName(), cause.Reason, cause.Message)
	}
	switch {
	case active != nil:
		return condition.Ready(reasonScheduled, "Its request %s is under way.", active.GetName())
	case due.IsZero():
		return condition.Ready(reasonScheduled, "No backup is due in the next five years.")
	}
	return condition.Ready(reasonScheduled, "The next backup is due at %s.", due.UTC().Format(time.RFC3339))
}

func timeOf(t *metav1.Time) time.Time { return cmp.Or(t, &metav1.Time{}).Time }
