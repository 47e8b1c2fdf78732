package metrics

import (
	"context"
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// fleet counts objects when it is asked, so no count outlives its object.
type fleet struct {
	cache   client.Reader
	elected <-chan struct{}
}

func (fleet) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{
		clustersDesc, machinesDesc, stalledDesc, votersDesc, marginDesc, expiryDesc, driftDesc,
		runsDesc, progressDesc, requestsDesc, successDesc, createdDesc, suspendedDesc,
	} {
		out <- desc
	}
}

func (f fleet) Collect(out chan<- prometheus.Metric) {
	select {
	case <-f.elected:
	default:
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	s := scrape{f.cache, out}
	if err := errors.Join(s.clusters(ctx), s.runs(ctx), s.requests(ctx), s.schedules(ctx)); err != nil {
		out <- prometheus.NewInvalidMetric(clustersDesc, err)
	}
}

// scrape is one reading of the cache.
type scrape struct {
	cache client.Reader
	out   chan<- prometheus.Metric
}

func (s scrape) gauge(desc *prometheus.Desc, value int64, labels ...string) {
	s.out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
}

func (s scrape) flag(desc *prometheus.Desc, holds bool, labels ...string) {
	if holds {
		s.gauge(desc, 1, labels...)
	} else {
		s.gauge(desc, 0, labels...)
	}
}

// perCluster describes a metric whose first two labels name a cluster. Prometheus
// gives the label namespace to the manager's own.
func perCluster(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, append([]string{"cluster_namespace", "cluster"}, labels...), nil)
}
