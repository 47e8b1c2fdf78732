// Package signer answers Talos workers in the place of trustd, for clusters whose
// control plane is not Talos.
//
// It issues only server certificates, as package policy decides, from the files
// that package dir defines. Nothing in those files, and no lack of them, stops it.
// It writes nothing to disk, and no token to a log, an error or a metric.
package signer

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"time"

	"golang.org/x/sync/errgroup"
)

// Options configure a Signer.
type Options struct {
	// Dir is the directory of files. It need not exist yet.
	Dir string
	// Names and Addresses, if there are any, go into a certificate that the signer
	// issues to itself for as long as Dir has none.
	Names     []string
	Addresses []netip.Addr
	Log       *slog.Logger
}

// A Signer serves the certificates of one cluster.
type Signer struct {
	store   *store
	service *service
	metrics *metrics
}

// New reads the directory for the first time.
func New(o Options) *Signer {
	m := newMetrics()
	s := newStore(o, m)
	s.reload(time.Now())
	return &Signer{store: s, service: newService(s, m, o.Log), metrics: m}
}

// Serve answers workers on one listener, and probes and scrapes on the other,
// until ctx ends. It closes both.
func (s *Signer) Serve(ctx context.Context, workers, probes net.Listener) error {
	api := s.service.server()
	web := &http.Server{Handler: s.probes(), ReadTimeout: 10 * time.Second, WriteTimeout: 10 * time.Second, MaxHeaderBytes: 8 << 10}

	group, running := errgroup.WithContext(ctx)
	group.Go(func() error {
		return api.Serve(newGate(workers, workerRoom, s.metrics.dropped.WithLabelValues("workers")))
	})
	group.Go(func() error {
		return web.Serve(newGate(probes, probeRoom, s.metrics.dropped.WithLabelValues("metrics")))
	})
	group.Go(func() error {
		s.store.watch(running)
		// A worker asks again, so a request that is cut off here is only delayed.
		api.Stop()
		return web.Close()
	})
	if err := group.Wait(); ctx.Err() == nil {
		return fmt.Errorf("serve: %w", err)
	}
	return nil
}
