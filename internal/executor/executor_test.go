package executor

import (
	"testing"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/plan"
)

func TestAnExecutorChecksTheApprovalItself(t *testing.T) {
	part := func(action plan.Action) []plan.Options {
		return []plan.Options{{Request: plan.Request{Action: action}}}
	}
	// The work has no spec, so whatever is let through fails on that.
	for name, c := range map[string]struct {
		work Work
		want string
	}{
		"a reset that asks for none":   {Work{Parts: part(plan.Reset)}, v1alpha1.ReasonRefused},
		"a restore that asks for none": {Work{Parts: part(plan.Restore)}, v1alpha1.ReasonRefused},
		"a run that lacks one":         {Work{Parts: part(plan.Reboot), Approval: "manual"}, v1alpha1.ReasonRefused},
		"an approved reset":            {Work{Parts: part(plan.Reset), Approval: "it wipes", ApprovedBy: "approver"}, v1alpha1.ReasonRunFailed},
	} {
		c.work.Format = Format
		configMaps := fake.NewClientset(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "tenant", Name: "run"}}).CoreV1().ConfigMaps("tenant")
		x := &Executor{Run: "run", ConfigMaps: configMaps, Log: logr.Discard(), Files: func(string) ([]byte, error) { return c.work.Encode() }}
		if err := x.Execute(t.Context()); err != nil {
			t.Fatal(err)
		}
		stored, _ := configMaps.Get(t.Context(), "run", metav1.GetOptions{})
		if progress, err := ReadProgress(stored); err != nil || progress.Outcome.Reason != c.want {
			t.Errorf("%s: %+v, %v", name, progress.Outcome, err)
		}
	}
}
