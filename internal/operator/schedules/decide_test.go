package schedules

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/operator/condition"
)

// at is a time on the day on which synctest's clock starts.
func at(clock string) time.Time {
	d, err := time.ParseDuration(clock)
	if err != nil {
		panic(err)
	}
	return time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC).Add(d)
}

// clock is the reverse of at, without units that are zero.
func clock(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return strings.Replace(strings.Replace(t.Sub(at("0s")).String(), "m0s", "m", 1), "h0m", "h", 1)
}

// hourly was created at midnight.
func hourly() *v1alpha1.TalosEtcdBackupSchedule {
	s := &v1alpha1.TalosEtcdBackupSchedule{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "etcd", UID: "ours", CreationTimestamp: metav1.NewTime(at("0s"))}}
	s.Spec.Cluster, s.Spec.Cron = "prod", "0 * * * *"
	return s
}

// A stage brings a request to some point in its life.
type stage func(v1alpha1.Request)

func waits(state *condition.State) stage {
	return func(r v1alpha1.Request) { state.Apply(&r.RequestStatus().Conditions, 1) }
}

func runs(r v1alpha1.Request) {
	r.RequestStatus().Phase, r.RequestStatus().StartedAt = v1alpha1.RequestRunning, new(r.GetCreationTimestamp())
	waits(condition.Waiting(v1alpha1.ReasonRunning, "It runs."))(r)
}

func succeeds(r v1alpha1.Request) {
	status := r.RequestStatus()
	status.Phase, status.FinishedAt = v1alpha1.RequestSucceeded, &metav1.Time{Time: r.GetCreationTimestamp().Add(time.Minute)}
	status.Backup = &v1alpha1.BackupStatus{ID: "set of " + clock(dueTime(r))}
}

func fails(r v1alpha1.Request) {
	r.RequestStatus().Phase = v1alpha1.RequestFailed
	waits(condition.Stalled(v1alpha1.ReasonRunFailed, "The store is full."))(r)
}

func cancelled(why string) stage {
	return func(r v1alpha1.Request) { r.GetAnnotations()[v1alpha1.CancelAnnotation] = why }
}

// made is a request that hourly has made on time.
func made(due string, stages ...stage) v1alpha1.Request {
	r := newRequest(hourly(), at(due), nil)
	r.SetCreationTimestamp(metav1.NewTime(at(due)))
	for _, s := range stages {
		s(r)
	}
	return r
}

// outcome is a decision, with each request shown by its due time.
type outcome struct {
	Create, Withdraw, Prune             string
	Active, Last, Next, Success, Backup string
	Reason                              string
	Ready, Stalled                      bool
}

func outcomeOf(d decision) outcome {
	show := func(requests ...v1alpha1.Request) string {
		var times []string
		for _, r := range requests {
			if r != nil {
				times = append(times, clock(dueTime(r)))
			}
		}
		return strings.Join(times, " ")
	}
	o := outcome{
		Create: show(d.create), Withdraw: show(d.withdraw), Prune: show(d.prune...),
		Last: clock(timeOf(d.status.LastScheduleTime)), Next: clock(timeOf(d.status.NextScheduleTime)), Success: clock(timeOf(d.status.LastSuccessTime)),
		Reason: d.state.Reason, Ready: d.state.IsReady(), Stalled: d.state.IsStalled(),
	}
	if d.status.Active != "" {
		o.Active = show(&v1alpha1.EtcdMaintenance{ObjectMeta: metav1.ObjectMeta{Name: d.status.Active}})
	}
	if d.status.LastBackup != nil {
		o.Backup = d.status.LastBackup.ID
	}
	return o
}

func TestDecide(t *testing.T) {
	type (
		schedule = v1alpha1.TalosEtcdBackupSchedule
		requests = []v1alpha1.Request
	)
	every := func(interval string) func(*schedule) {
		return func(s *schedule) { s.Spec.Cron, s.Spec.Interval = "", interval }
	}
	corrected := func(s *schedule) { s.Spec.S3 = &v1alpha1.S3{SecretRef: &v1alpha1.Ref{Name: "right"}} }
	noSecret := waits(condition.Waiting(v1alpha1.ReasonReferenceMissing, "There is no Secret wrong."))
	ofAUser := func(r v1alpha1.Request) { r.SetOwnerReferences(nil) }
	ofANamesake := func(r v1alpha1.Request) { r.GetOwnerReferences()[0].UID = "theirs" }
	createdAt := func(clock string) stage {
		return func(r v1alpha1.Request) { r.SetCreationTimestamp(metav1.NewTime(at(clock))) }
	}
	invalid := outcome{Reason: v1alpha1.ReasonInvalidSpec, Stalled: true}

	for name, tt := range map[string]struct {
		edit     func(*schedule)
		requests requests
		now      string
		// Without a reason, it is Ready.
		want    outcome
		message string
	}{
		"a cron waits for its first time": {now: "59m59s", want: outcome{Next: "1h"}, message: "due at 2000-01-01T01:00:00Z"},
		"a cron is due":                   {now: "1h", want: outcome{Create: "1h", Next: "1h"}},
		"a cron keeps to its zone": {
			edit: func(s *schedule) { s.Spec.Cron, s.Spec.TimeZone = "0 3 * * *", "Europe/Berlin" }, now: "1h", want: outcome{Next: "2h"},
		},
		"an interval begins at once": {edit: every("5s"), now: "0s", want: outcome{Create: "0s", Next: "0s"}},
		"an interval counts from the last request": {
			edit: every("1d"), requests: requests{made("0s", createdAt("3h"), succeeds)}, now: "25h",
			want: outcome{Last: "3h", Next: "27h", Success: "3h1m", Backup: "set of 0s"},
		},
		"an interval is rounded up to a second": {
			edit: every("5.5s"), requests: requests{made("0s")}, now: "1s", want: outcome{Active: "0s", Last: "0s", Next: "6s"},
		},
		"the first missed time names the catch-up": {now: "1000h", want: outcome{Create: "1h", Next: "1h"}},
		"a catch-up stands for every missed time": {
			requests: requests{made("1h", createdAt("9h30m"), succeeds)}, now: "9h40m",
			want: outcome{Last: "9h30m", Next: "10h", Success: "9h31m", Backup: "set of 1h"},
		},
		"a slow clock in the API server repeats no time": {
			requests: requests{made("1h", createdAt("58m"), succeeds)}, now: "1h2m", want: outcome{Last: "1h", Next: "2h", Success: "59m", Backup: "set of 1h"},
		},
		"no overlap": {requests: requests{made("1h", runs)}, now: "5h", want: outcome{Active: "1h", Last: "1h", Next: "2h"}, message: "under way"},
		"the status outlasts its requests": {
			edit: func(s *schedule) {
				s.Status = v1alpha1.ScheduleStatus{
					Active: "etcd-1", LastScheduleTime: &metav1.Time{Time: at("4h")}, LastSuccessTime: &metav1.Time{Time: at("4h1m")}, LastBackup: &v1alpha1.BackupStatus{ID: "kept"},
				}
			},
			requests: requests{made("1h", succeeds)}, now: "4h30m", want: outcome{Last: "4h", Next: "5h", Success: "4h1m", Backup: "kept"},
		},
		"suspended, it only prunes": {
			edit: func(s *schedule) { s.Spec.Suspend, s.Spec.KeepRequests = true, 1 }, requests: requests{made("1h", succeeds), made("2h", fails)}, now: "9h",
			want: outcome{Prune: "1h", Last: "2h", Success: "1h1m", Backup: "set of 1h", Reason: v1alpha1.ReasonSuspended},
		},
		"three that have ended stay": {
			requests: requests{made("6h", runs), made("5h", succeeds), made("1h", fails), made("3h", fails), made("2h", succeeds), made("4h", succeeds)}, now: "6h",
			want: outcome{Prune: "1h 2h", Active: "6h", Last: "6h", Next: "7h", Success: "5h1m", Backup: "set of 5h"},
		},
		"other people's requests count for nothing": {
			edit:     func(s *schedule) { s.Spec.KeepRequests = 1 },
			requests: requests{made("2h", ofAUser, succeeds), made("3h", ofANamesake, succeeds), made("4h", ofANamesake, runs)}, now: "5h",
			want: outcome{Create: "1h", Next: "1h"},
		},
		"a name that is taken is passed over": {requests: requests{made("1h", ofAUser)}, now: "1h", want: outcome{Create: "1h1s", Next: "1h"}},
		"a failure shows while the next runs": {
			requests: requests{made("1h", fails), made("2h", runs)}, now: "2h", want: outcome{Active: "2h", Last: "2h", Next: "3h", Reason: reasonBackupFailed},
			message: "etcd-946688400 failed, with the reason RunFailed. The store is full.",
		},
		"what a request waits for shows": {
			requests: requests{made("1h", noSecret)}, now: "1h", want: outcome{Active: "1h", Last: "1h", Next: "2h", Reason: v1alpha1.ReasonReferenceMissing},
			message: "There is no Secret wrong.",
		},
		"a request that needs a person stalls it": {
			requests: requests{made("1h", waits(condition.Stalled(v1alpha1.ReasonExecutorTooOld, "Upgrade.")))}, now: "1h",
			want: outcome{Active: "1h", Last: "1h", Next: "2h", Reason: v1alpha1.ReasonExecutorTooOld, Stalled: true},
		},
		"an outdated request is withdrawn": {
			edit: corrected, requests: requests{made("1h", noSecret)}, now: "3h",
			want: outcome{Withdraw: "1h", Active: "1h", Last: "1h", Next: "2h", Reason: v1alpha1.ReasonReferenceMissing},
		},
		"its successor waits for its end": {
			edit: corrected, requests: requests{made("1h", cancelled(outdated))}, now: "3h", want: outcome{Active: "1h", Last: "1h", Next: "2h"},
		},
		"its successor does not wait for the next time": {
			edit: corrected, requests: requests{made("1h", cancelled(outdated), fails)}, now: "1h5m", want: outcome{Create: "1h1s", Last: "1h", Next: "1h1s"},
		},
		"one that a person cancels has no successor": {
			requests: requests{made("1h", cancelled("not now"), fails)}, now: "1h5m", want: outcome{Last: "1h", Next: "2h", Reason: reasonBackupFailed},
		},
		"one that has begun is not withdrawn": {edit: corrected, requests: requests{made("1h", runs)}, now: "1h", want: outcome{Active: "1h", Last: "1h", Next: "2h"}},
		"new times withdraw nothing":          {edit: every("2h"), requests: requests{made("1h")}, now: "1h", want: outcome{Active: "1h", Last: "1h", Next: "3h"}},
		"no cluster": {
			edit: func(s *schedule) { s.Spec.Cluster = "dev" }, now: "5h", want: outcome{Reason: v1alpha1.ReasonReferenceMissing, Stalled: true}, message: "no TalosCluster dev",
		},
		"a bad cron":       {edit: func(s *schedule) { s.Spec.Cron = "nightly" }, now: "5h", want: invalid, message: `the cron "nightly"`},
		"a bad zone":       {edit: func(s *schedule) { s.Spec.TimeZone = "Berlin" }, now: "5h", want: invalid, message: `the time zone "Berlin"`},
		"a bad interval":   {edit: every("6"), now: "5h", want: invalid, message: `the interval "6"`},
		"a short interval": {edit: every("4s"), now: "5h", want: invalid, message: "below 5s"},
	} {
		t.Run(name, func(t *testing.T) {
			s := hourly()
			if tt.edit != nil {
				tt.edit(s)
			}
			if tt.want.Reason == "" {
				tt.want.Reason, tt.want.Ready = reasonScheduled, true
			}
			d := decide(facts{s, tt.requests, s.Spec.Cluster == "prod"}, at(tt.now))
			if diff := cmp.Diff(tt.want, outcomeOf(d)); diff != "" || !strings.Contains(d.state.Message, tt.message) {
				t.Errorf("it says %q, -want +got:\n%s", d.state.Message, diff)
			}
		})
	}
}

func TestARequestGetsWhatItsScheduleAsksFor(t *testing.T) {
	ref := v1alpha1.ClusterRef{Cluster: "prod"}
	storage := v1alpha1.Storage{Backup: v1alpha1.Backup{
		Store: "s3://b/p", S3: &v1alpha1.S3{SecretRef: &v1alpha1.Ref{Name: "s3"}}, AgeRecipients: []string{"age1"}, Retention: &v1alpha1.Retention{Count: 7},
	}}
	etcd := hourly()
	etcd.Name, etcd.Spec.Storage, etcd.Spec.Contents = strings.Repeat("a", 52), storage, v1alpha1.BackupEverything
	configs := &v1alpha1.TalosMachineConfigBackupSchedule{ObjectMeta: etcd.ObjectMeta, Spec: v1alpha1.TalosMachineConfigBackupScheduleSpec{Schedule: etcd.Spec.Schedule}}

	for s, want := range map[v1alpha1.BackupSchedule]v1alpha1.Request{
		etcd:    &v1alpha1.EtcdMaintenance{Spec: v1alpha1.EtcdMaintenanceSpec{ClusterRef: ref, Operation: v1alpha1.EtcdBackup, Contents: v1alpha1.BackupEverything, Storage: storage}},
		configs: &v1alpha1.TalosMachineConfigBackup{Spec: v1alpha1.TalosMachineConfigBackupSpec{ClusterRef: ref, Storage: storage}},
	} {
		want.SetNamespace("team")
		want.SetName(etcd.Name + "-1800000000")
		want.SetLabels(map[string]string{v1alpha1.ManagedByLabel: v1alpha1.ManagedBy, v1alpha1.ScheduleLabel: etcd.Name, v1alpha1.ClusterLabel: "prod"})
		want.SetAnnotations(map[string]string{templateAnnotation: digest(s)})
		want.SetOwnerReferences([]metav1.OwnerReference{{
			APIVersion: v1alpha1.APIVersion, Kind: v1alpha1.KindOf(s), Name: etcd.Name, UID: "ours", Controller: new(true), BlockOwnerDeletion: new(true),
		}})
		if diff := cmp.Diff(want, newRequest(s, time.Unix(1800000000, 0), nil)); diff != "" {
			t.Errorf("-want +got:\n%s", diff)
		}
	}
}
