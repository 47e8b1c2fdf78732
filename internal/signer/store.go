package signer

import (
	"context"
	"crypto/tls"
	"sync/atomic"
	"time"
)

const (
	// The directory is polled, which also finds one that is created or replaced later.
	pollInterval = 500 * time.Millisecond
	// ownLifetime is that of a certificate that the signer issues to itself.
	ownLifetime = 7 * 24 * time.Hour
)

// The parts of the state, as logs and metrics name them.
const (
	partCA          = "ca"
	partCertificate = "certificate"
	partGrants      = "grants"
)

// A store keeps the last good state of each part. Any goroutine may call state,
// and one at a time reload.
type store struct {
	Options
	metrics *metrics
	current atomic.Pointer[state]
	// loaded is the reading of the directory that was last acted on.
	loaded files
	// renewal is when to replace the certificate, if the signer issued it.
	renewal time.Time
}

func newStore(o Options, m *metrics) *store {
	s := &store{Options: o, metrics: m}
	s.current.Store(&state{})
	return s
}

func (s *store) state() *state { return s.current.Load() }

// watch reloads until ctx ends.
func (s *store) watch(ctx context.Context) {
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			s.reload(time.Now())
		}
	}
}

func (s *store) reload(now time.Time) {
	f := readFiles(s.Dir)
	due := !s.renewal.IsZero() && now.After(s.renewal)
	// Files that differ between two readings are being replaced, and may not belong together.
	if (due || f != s.loaded) && f == readFiles(s.Dir) {
		s.load(f, due, now)
	}
	s.metrics.ready.Set(oneIf(s.state().ready(now) == nil))
}

// load takes up the parts that have changed.
func (s *store) load(f files, renew bool, now time.Time) {
	next, old := *s.state(), s.loaded
	first := old == files{}
	if first || f.caCert != old.caCert || f.caKey != old.caKey || f.accepted != old.accepted {
		if a, err := parseAuthority(f, now); s.report(partCA, err) {
			next.authority, renew = a, renew || f.cert.absent
			s.metrics.expiry.WithLabelValues(partCA).Set(float64(a.Certificate.NotAfter.Unix()))
		}
	}
	if first || renew || f.cert != old.cert || f.key != old.key {
		if c, err := s.certificate(f, next.authority, now); s.report(partCertificate, err) {
			next.certificate = c
			s.metrics.expiry.WithLabelValues(partCertificate).Set(float64(c.Leaf.NotAfter.Unix()))
		}
	}
	if first || f.grants != old.grants {
		if g, err := parseGrants(f.grants); s.report(partGrants, err) {
			next.grants = g
		}
	}
	s.loaded = f
	s.current.Store(&next)
}

// certificate reads the signer's certificate, or issues one if there is no file.
func (s *store) certificate(f files, a *authority, now time.Time) (*tls.Certificate, error) {
	s.renewal = time.Time{}
	if !f.cert.absent || a == nil || len(s.Names)+len(s.Addresses) == 0 {
		if err := unreadable(f.cert, f.key); err != nil {
			return nil, err
		}
		return parseCertificate([]byte(f.cert.data), []byte(f.key.data), now)
	}
	s.renewal = now.Add(ownLifetime / 2)
	cert, key, err := a.Issue(s.Names, s.Addresses, now, ownLifetime)
	if err != nil {
		return nil, err
	}
	return parseCertificate(cert, key, now)
}

// report tells of an attempt to load a part, and returns whether it succeeded.
func (s *store) report(part string, err error) bool {
	s.metrics.failing.WithLabelValues(part).Set(oneIf(err != nil))
	if err != nil {
		s.Log.Warn("not loaded; the last good state, if any, stays in use", "part", part, "error", err.Error())
		return false
	}
	s.Log.Info("loaded", "part", part)
	return true
}
