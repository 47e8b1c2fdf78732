package metrics

import (
	"cmp"
	"context"

	"github.com/prometheus/client_golang/prometheus"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/operator/kinds"
)

var requestsDesc = prometheus.NewDesc("lemnos_requests", "Requests by kind and phase.", []string{"kind", "phase"}, nil)

func (s scrape) requests(ctx context.Context) error {
	for _, kind := range v1alpha1.Requests() {
		requests, err := kinds.List(ctx, s.cache, kind)
		if err != nil {
			return err
		}
		phases := map[v1alpha1.RequestPhase]int64{}
		for _, r := range requests {
			phases[cmp.Or(r.RequestStatus().Phase, v1alpha1.RequestPending)]++
		}
		for _, phase := range []v1alpha1.RequestPhase{v1alpha1.RequestPending, v1alpha1.RequestRunning, v1alpha1.RequestSucceeded, v1alpha1.RequestFailed} {
			s.gauge(requestsDesc, phases[phase], v1alpha1.KindOf(kind), string(phase))
		}
	}
	return nil
}
