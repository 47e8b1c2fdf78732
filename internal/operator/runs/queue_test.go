package runs

import (
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/operator/condition"
)

func TestTheQueue(t *testing.T) {
	// A run is its cluster's letter, and then r(unning), q(ueued), w(aiting for
	// approval), e(nded) or u(nseen: admitted, and still queued in the cache).
	// An "s" makes it a snapshot, and an "x" a reset. They are oldest first, "*" asks, and the cap is 2.
	for runs, want := range map[string]string{
		"aq*":          "",
		"ar bq*":       "",
		"ar br cq*":    "a place",
		"ar bu cq*":    "a place",
		"ae be cq*":    "",
		"aw bw cq*":    "",
		"ar bq cq*":    "a place",
		"ar cq* bq":    "",
		"ar aq cq*":    "",
		"ar aq*":       "the cluster's run ar",
		"au aq*":       "the cluster's run au",
		"ar aqs*":      "",
		"ars aq*":      "",
		"ars br aqs*":  "a place",
		"aq aqx*":      "",
		"aq* aqx":      "the cluster's run aqx",
		"ar aqx*":      "the cluster's run ar",
		"aq aq* be ce": "the cluster's run aq",
	} {
		var (
			all      []v1alpha1.RunnerConfig
			asking   v1alpha1.RunnerConfig
			admitted = map[client.ObjectKey]*v1alpha1.RunnerConfig{}
		)
		for i, word := range strings.Fields(runs) {
			run := v1alpha1.RunnerConfig{
				ObjectMeta: metav1.ObjectMeta{Name: word, CreationTimestamp: metav1.NewTime(time.Unix(int64(i), 0))},
				Spec:       v1alpha1.RunnerConfigSpec{Cluster: word[:1], Operation: v1alpha1.OperationApply},
				Status:     v1alpha1.RunnerConfigStatus{Phase: map[byte]v1alpha1.RunPhase{'r': v1alpha1.RunRunning, 'e': v1alpha1.RunSucceeded}[word[1]]},
			}
			if strings.Contains(word, "s") {
				run.Spec.Operation = v1alpha1.OperationSnapshot
			}
			if strings.Contains(word, "x") {
				run.Spec.Operation = v1alpha1.OperationReset
			}
			if word[1] == 'q' || word[1] == 'u' {
				condition.Waiting(v1alpha1.ReasonQueued, "").Apply(&run.Status.Conditions, 1)
			}
			if word[1] == 'u' {
				admitted[client.ObjectKeyFromObject(&run)] = &run
			}
			if all = append(all, run); strings.HasSuffix(word, "*") {
				asking = run
			}
		}
		if got := ahead(&asking, all, admitted, 2); !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("%s: got %q, want %q", runs, got, want)
		}
	}
}

func TestARunFarBackInTheQueueIsLookedAtLessOften(t *testing.T) {
	all := make([]v1alpha1.RunnerConfig, 100)
	for i := range all {
		all[i].CreationTimestamp = metav1.NewTime(time.Unix(int64(i), 0))
		condition.Waiting(v1alpha1.ReasonQueued, "").Apply(&all[i].Status.Conditions, 1)
	}
	for place, want := range map[int]time.Duration{0: whileQueued, 9: whileQueued, 10: 4 * whileQueued, 99: whileWaiting} {
		if got := untilTurn(&all[place], all, 10); got != want {
			t.Errorf("behind %d others: after %s, want %s", place, got, want)
		}
	}
}
