package signer

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// No label takes its value from a caller, so callers cannot add series.
type metrics struct {
	registry                 *prometheus.Registry
	issued, refused, dropped *prometheus.CounterVec
	ready                    prometheus.Gauge
	failing, expiry          *prometheus.GaugeVec
}

func newMetrics() *metrics {
	registry := prometheus.NewRegistry()
	with := promauto.With(registry)
	counter := func(name, label, help string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{label})
	}
	gauge := func(name, help string) *prometheus.GaugeVec {
		return with.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, []string{"part"})
	}
	return &metrics{
		registry: registry,
		issued:   counter("lemnos_signer_issued_total", "pool", "Certificates issued to workers."),
		refused:  counter("lemnos_signer_refused_total", "reason", "Requests that got no certificate."),
		dropped:  counter("lemnos_signer_dropped_connections_total", "listener", "Connections closed for lack of room."),
		ready:    with.NewGauge(prometheus.GaugeOpts{Name: "lemnos_signer_ready", Help: "1 if the signer can issue certificates."}),
		failing:  gauge("lemnos_signer_load_failing", "1 while the files of a part are missing or bad."),
		expiry:   gauge("lemnos_signer_expiry_timestamp_seconds", "When the CA and the certificate in use expire."),
	}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
