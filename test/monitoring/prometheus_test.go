// Package monitoring_test holds the chart's alerts and dashboard to a real Prometheus,
// which scrapes the manager's real metrics of made-up objects.
package monitoring_test

import (
	"context"
	"fmt"
	"net"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/prometheus/client_golang/api"
	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/prometheus/common/model"
	"k8s.io/apimachinery/pkg/util/wait"

	"lemnos.dev/lemnos/internal/testtool"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// startPrometheus runs a server on loopback until the test ends.
func startPrometheus(t *testing.T, source prometheus.Gatherer, rules []byte) promv1.API {
	target := httptest.NewServer(promhttp.HandlerFor(source, promhttp.HandlerOpts{}))
	t.Cleanup(target.Close)
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "rules.yaml"), rules, 0o600))
	check(t, os.WriteFile(filepath.Join(dir, "prometheus.yml"), fmt.Appendf(nil, `
global: {scrape_interval: 1s, evaluation_interval: 1s}
rule_files: [rules.yaml]
scrape_configs: [{job_name: lemnos, static_configs: [{targets: [%q]}]}]`, target.Listener.Addr()), 0o600))

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	address := listener.Addr().String()
	check(t, listener.Close())
	cmd := exec.CommandContext(t.Context(), testtool.Path(t, "prometheus"), "--web.listen-address", address, "--log.level", "warn")
	cmd.Dir, cmd.Stderr = dir, t.Output()
	check(t, cmd.Start())
	// The context has killed it.
	t.Cleanup(func() { _ = cmd.Wait() })

	client, err := api.NewClient(api.Config{Address: "http://" + address})
	check(t, err)
	return promv1.NewAPI(client)
}

func query(t *testing.T, server promv1.API, expr string, at time.Time) (model.Vector, error) {
	value, _, err := server.Query(t.Context(), expr, at)
	vector, _ := value.(model.Vector)
	return vector, err
}

// eventually retries what waits for a scrape or an evaluation.
func eventually(t *testing.T, try func() error) {
	t.Helper()
	var last error
	err := wait.PollUntilContextTimeout(t.Context(), 200*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		last = try()
		return last == nil, nil
	})
	if err != nil {
		t.Fatal(last)
	}
}
