package desired

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/assemble"
	"lemnos.dev/lemnos/internal/operator/env"
	"lemnos.dev/lemnos/internal/request"
)

// layers returns those that have begun and not failed, but for one, and what remains of
// the failed, in the order in which they ended. A rebuilt management cluster has those times from the journal.
func layers(ctx context.Context, c client.Reader, tc *v1alpha1.TalosCluster, except v1alpha1.Request) ([]v1alpha1.Request, error) {
	all, err := env.RequestsOf(ctx, c, tc, assemble.Layered()...)
	if err != nil {
		return nil, err
	}
	// A request's status lags behind its run, and what that has changed must not be undone meanwhile.
	var runs v1alpha1.RunnerConfigList
	if slices.ContainsFunc(all, func(r v1alpha1.Request) bool { return r.RequestStatus().Phase == v1alpha1.RequestPending }) {
		if err := c.List(ctx, &runs, env.Of(tc)...); err != nil {
			return nil, fmt.Errorf("list the RunnerConfigs: %w", err)
		}
	}
	var remains []v1alpha1.Request
	all = slices.DeleteFunc(all, func(r v1alpha1.Request) bool {
		phase := r.RequestStatus().Phase
		if rest := request.Remains(r); phase == v1alpha1.RequestFailed && rest != nil {
			remains = append(remains, rest)
		}
		begun := phase == v1alpha1.RequestRunning || phase == v1alpha1.RequestSucceeded || phase == v1alpha1.RequestPending &&
			slices.ContainsFunc(runs.Items, func(run v1alpha1.RunnerConfig) bool {
				return metav1.IsControlledBy(&run, r) && run.Status.StartedAt != nil
			})
		return !begun || except != nil && r.GetUID() == except.GetUID()
	})
	all, now := append(all, remains...), new(metav1.Now())
	slices.SortFunc(all, func(a, b v1alpha1.Request) int {
		return cmp.Or(cmp.Or(a.RequestStatus().FinishedAt, now).Compare(cmp.Or(b.RequestStatus().FinishedAt, now).Time), cmp.Compare(request.Name(a), request.Name(b)))
	})
	return all, nil
}
