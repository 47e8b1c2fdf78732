package metrics

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/operator/kinds"
)

var (
	runsDesc     = prometheus.NewDesc("lemnos_runs", "RunnerConfigs that have not ended, by phase.", []string{"phase"}, nil)
	progressDesc = perCluster("lemnos_run_last_progress_timestamp_seconds", "When a running run last left the queue, or completed a step.", "run", "operation")
)

func (s scrape) runs(ctx context.Context) error {
	runs, err := kinds.List(ctx, s.cache, &v1alpha1.RunnerConfig{})
	if err != nil {
		return err
	}
	phases := map[v1alpha1.RunPhase]int64{}
	for _, run := range runs {
		phases[run.Status.Phase]++
		if at := run.Status.ProgressedAt; at != nil && run.Status.Phase == v1alpha1.RunRunning {
			s.gauge(progressDesc, at.Unix(), run.Namespace, run.Spec.Cluster, run.Name, string(run.Spec.Operation))
		}
	}
	for _, phase := range []v1alpha1.RunPhase{v1alpha1.RunPending, v1alpha1.RunRunning} {
		s.gauge(runsDesc, phases[phase], string(phase))
	}
	return nil
}
