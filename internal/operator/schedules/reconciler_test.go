package schedules

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/env"
	"lemnos.dev/lemnos/internal/operator/kinds"
)

// rig is the schedule hourly in an API server that notes what the reconciler writes.
type rig struct {
	t          *testing.T
	api        client.WithWatch
	reconciler reconciler
	writes     []string
	// refuse is a verb that fails.
	refuse string
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func newRig(t *testing.T, requests ...client.Object) *rig {
	r, scheme := &rig{t: t}, runtime.NewScheme()
	r.must(v1alpha1.AddToScheme(scheme))
	prod := &v1alpha1.TalosCluster{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "prod"}}
	r.api = fake.NewClientBuilder().WithScheme(scheme).WithObjects(append(requests, hourly(), prod)...).WithStatusSubresource(hourly()).Build()
	note := func(verb string, o client.Object, write func() error) error {
		if verb == r.refuse {
			return errors.New("not today")
		}
		if request, ok := o.(v1alpha1.Request); ok {
			verb += " " + clock(dueTime(request))
		}
		r.writes = append(r.writes, verb)
		return write()
	}
	noting := interceptor.NewClient(r.api, interceptor.Funcs{
		Create: func(ctx context.Context, c client.WithWatch, o client.Object, _ ...client.CreateOption) error {
			o.SetCreationTimestamp(metav1.Now())
			return note("create", o, func() error { return c.Create(ctx, o) })
		},
		Delete: func(ctx context.Context, c client.WithWatch, o client.Object, _ ...client.DeleteOption) error {
			return note("delete", o, func() error { return c.Delete(ctx, o) })
		},
		Patch: func(ctx context.Context, c client.WithWatch, o client.Object, p client.Patch, _ ...client.PatchOption) error {
			return note("patch", o, func() error { return c.Patch(ctx, o, p) })
		},
		SubResourcePatch: func(ctx context.Context, c client.Client, _ string, o client.Object, p client.Patch, _ ...client.SubResourcePatchOption) error {
			return note("status", o, func() error { return c.Status().Patch(ctx, o, p) })
		},
	})
	r.reconciler = reconciler{&env.Env{Client: noting, Cache: r.api, Events: &events.FakeRecorder{}}, &v1alpha1.TalosEtcdBackupSchedule{}}
	return r
}

// pass reconciles once, expects these writes, and returns the time until the next pass.
func (r *rig) pass(want ...string) time.Duration {
	r.t.Helper()
	r.writes = nil
	result, err := r.reconciler.Reconcile(r.t.Context(), reconcile.Request{NamespacedName: client.ObjectKeyFromObject(hourly())})
	if diff := cmp.Diff(want, r.writes); diff != "" || (err != nil) != (r.refuse != "") {
		r.t.Fatalf("at %s, with the error %v, -want +got:\n%s", clock(time.Now()), err, diff)
	}
	return result.RequeueAfter
}

func (r *rig) schedule() *v1alpha1.TalosEtcdBackupSchedule {
	s := hourly()
	r.must(r.api.Get(r.t.Context(), client.ObjectKeyFromObject(s), s))
	return s
}

func (r *rig) edit(change func(*v1alpha1.Schedule)) {
	s := r.schedule()
	change(&s.Spec.Schedule)
	r.must(r.api.Update(r.t.Context(), s))
}

// end takes the latest request to its end.
func (r *rig) end(how stage) {
	all, err := kinds.List(r.t.Context(), r.api, hourly().Template())
	r.must(err)
	how(all[len(all)-1])
	r.must(r.api.Update(r.t.Context(), all[len(all)-1]))
}

func TestAScheduleWritesOnlyWhenSomethingHappens(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.edit(func(s *v1alpha1.Schedule) { s.Cron, s.KeepRequests = "30 */2 * * *", 1 })
		time.Sleep(r.pass("status"))
		r.pass("create 30m", "status")
		r.pass()
		r.end(succeeds)
		time.Sleep(r.pass("status"))
		time.Sleep(r.pass())
		r.pass("create 2h30m", "status")
		r.end(fails)
		r.pass("status", "delete 30m")
		r.pass()
		if status := r.schedule().Status; status.LastBackup.ID != "set of 30m" || condition.Of(status.Conditions).Reason != reasonBackupFailed {
			t.Errorf("status: %+v", status)
		}
	})
}

func TestMissedTimesAreMadeUpForOnce(t *testing.T) {
	for name, miss := range map[string]func(*rig){
		"downtime": func(r *rig) {
			r.end(succeeds)
			time.Sleep(10*time.Hour + time.Minute)
		},
		"a long request": func(r *rig) {
			time.Sleep(10*time.Hour + time.Minute)
			r.pass()
			r.end(succeeds)
		},
		"suspension": func(r *rig) {
			r.end(succeeds)
			r.edit(func(s *v1alpha1.Schedule) { s.Suspend = true })
			r.pass("status")
			time.Sleep(10*time.Hour + time.Minute)
			r.pass()
			r.edit(func(s *v1alpha1.Schedule) { s.Suspend = false })
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := newRig(t)
				time.Sleep(r.pass("status"))
				r.pass("create 1h", "status")
				miss(r)
				r.pass("create 2h", "status")
				r.end(succeeds)
				time.Sleep(r.pass("status"))
				r.pass("create 12h", "status")
			})
		})
	}
}

func TestALostStatusAndALaggingCacheMakeNoSecondRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.reconciler.Cache = newRig(t).api
		time.Sleep(3 * time.Hour)
		r.refuse = "status"
		r.pass("create 1h")
		r.end(succeeds)
		r.refuse = ""
		r.pass("status")
		r.pass()
	})
}

func TestNothingIsPrunedBeforeTheStatusHoldsIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, made("1h", succeeds), made("2h", fails), made("3h", fails), made("4h", fails))
		time.Sleep(4 * time.Hour)
		r.refuse = "status"
		r.pass()
		r.refuse = ""
		r.pass("status", "delete 1h")
	})
}

func TestARefusedRequestIsReportedAndStaysDue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		time.Sleep(time.Hour)
		r.refuse = "create"
		r.pass("status")
		if state := condition.Of(r.schedule().Status.Conditions); state.IsReady() || !strings.Contains(state.Message, "not today") {
			t.Errorf("state: %+v", state)
		}
		r.refuse = ""
		r.pass("create 1h", "status")
	})
}

func TestACorrectedSpecReplacesTheRequestThatWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		time.Sleep(time.Hour)
		r.pass("create 1h", "status")
		time.Sleep(time.Minute)
		r.edit(func(s *v1alpha1.Schedule) { s.Volume = &v1alpha1.VolumeStore{ClaimName: "right"} })
		r.pass("patch 1h")
		r.pass()
		r.end(fails)
		r.pass("create 1h1s", "status")
		r.pass()
	})
}
