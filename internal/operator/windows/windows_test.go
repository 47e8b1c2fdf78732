package windows

import (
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

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/env"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// hour counts from where synctest's clock starts.
func hour(n int) time.Time { return time.Date(2000, 1, 1, n, 0, 0, 0, time.UTC) }

// blocking takes each window as CRON|DURATION.
func blocking(name string, windows ...string) *v1alpha1.ClusterMaintenance {
	m := &v1alpha1.ClusterMaintenance{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: name}}
	m.Spec.Cluster, m.Spec.BlockOutsideWindows = "prod", true
	for _, text := range windows {
		cron, duration, _ := strings.Cut(text, "|")
		m.Spec.Windows = append(m.Spec.Windows, v1alpha1.Window{Cron: cron, Duration: duration})
	}
	return m
}

func newClient(t *testing.T, objects ...client.Object) client.Client {
	scheme := runtime.NewScheme()
	must(t, v1alpha1.AddToScheme(scheme))
	return fake.NewClientBuilder().WithScheme(scheme).WithObjects(objects...).WithStatusSubresource(&v1alpha1.ClusterMaintenance{}).Build()
}

func TestCheck(t *testing.T) {
	advisory, ofAnother, elsewhere := blocking("a", "bad|1h"), blocking("b"), blocking("c")
	advisory.Spec.BlockOutsideWindows, ofAnother.Spec.Cluster, elsewhere.Namespace = false, "dev", "other"
	for name, tt := range map[string]struct {
		objects []client.Object
		want    Verdict
	}{
		"nothing that counts": {[]client.Object{advisory, ofAnother, elsewhere}, Verdict{Open: true}},
		"the first closing ends it": {
			[]client.Object{blocking("a", "0 2 * * *|4h"), blocking("b", "0 3 * * *|1h"), blocking("c", "@hourly|1h")}, Verdict{Open: true, Until: hour(4)},
		},
		"closed": {
			[]client.Object{blocking("a", "0 5 * * *|1h")},
			Verdict{Next: hour(5), Message: "The ClusterMaintenance a is closed. Its next window opens at 2000-01-01T05:00:00Z."},
		},
		"all must be open": {
			[]client.Object{blocking("a", "0 2 * * *|2h"), blocking("b", "0 22 * * *|5h")},
			Verdict{Next: hour(26), Message: "The ClusterMaintenances a, b must all be open. They next are at 2000-01-02T02:00:00Z."},
		},
		"windows that never meet": {
			[]client.Object{blocking("a", "0 2 * * *|2h"), blocking("b", "0 4 * * *|1h")},
			Verdict{Message: "The ClusterMaintenances a, b must all be open, and their windows never meet."},
		},
		"a freeze": {
			[]client.Object{blocking("a", "0 5 * * *|1h"), blocking("b")},
			Verdict{Message: "The ClusterMaintenance b is a freeze: it blocks changes, and has no window."},
		},
		"not valid": {
			[]client.Object{blocking("a", "@hourly|1h", "@daily|0s")},
			Verdict{Message: `The ClusterMaintenance a is not valid, and so counts as closed: in spec.windows[1], the duration "0s" is not positive.`},
		},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := Check(t.Context(), newClient(t, tt.objects...), "team", "prod", hour(3))
			must(t, err)
			if diff := cmp.Diff(tt.want, got); diff != "" {
				t.Errorf("-want +got:\n%s", diff)
			}
		})
	}
}

// pass reconciles m as it is stored, and returns the time until the next pass.
func pass(t *testing.T, c client.Client, m *v1alpha1.ClusterMaintenance) time.Duration {
	must(t, c.Get(t.Context(), client.ObjectKeyFromObject(m), m))
	result, err := reconciler{&env.Env{Client: c, Cache: c, Events: &events.FakeRecorder{}}}.Reconcile(t.Context(), m.DeepCopy())
	must(t, err)
	must(t, c.Get(t.Context(), client.ObjectKeyFromObject(m), m))
	return result.RequeueAfter
}

func prod() *v1alpha1.TalosCluster {
	return &v1alpha1.TalosCluster{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "prod"}}
}

func TestTheStatusIsWrittenAtEachBoundaryAndNoOtherTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := blocking("a", "30 2 * * *|2h10m0.5s")
		c := newClient(t, m, prod())
		type write struct {
			At, Closes, Opens string
			Open              bool
		}
		show := func(at *metav1.Time) string {
			if at == nil {
				return ""
			}
			return at.UTC().Format("2 15:04:05")
		}
		var got []write
		for time.Now().Before(hour(24)) {
			version := m.ResourceVersion
			sleep := pass(t, c, m)
			if m.ResourceVersion != version {
				got = append(got, write{show(new(metav1.Now())), show(m.Status.ClosesAt), show(m.Status.NextOpening), m.Status.Open})
			}
			time.Sleep(sleep)
		}
		want := []write{{"1 00:00:00", "", "1 02:30:00", false}, {"1 02:30:00", "1 04:40:01", "2 02:30:00", true}, {"1 04:40:01", "", "2 02:30:00", false}}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("-want +got:\n%s", diff)
		}
	})
}

func TestTheStatusSaysWhatIsWrong(t *testing.T) {
	lost := blocking("a", "@hourly|1h")
	lost.Spec.Cluster = "dev"
	for m, want := range map[*v1alpha1.ClusterMaintenance]string{
		lost: v1alpha1.ReasonReferenceMissing, blocking("a", "soon|1h"): v1alpha1.ReasonInvalidSpec, blocking("a"): reasonFrozen,
	} {
		pass(t, newClient(t, m, prod()), m)
		if got := condition.Of(m.Status.Conditions); got.Reason != want || got.IsStalled() == (want == reasonFrozen) || m.Status.Open != (m == lost) {
			t.Errorf("want %s, got %+v", want, m.Status)
		}
	}
}
