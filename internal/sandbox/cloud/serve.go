package cloud

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"time"

	sidero "github.com/siderolabs/crypto/x509"

	"lemnos.dev/lemnos/internal/sandbox/lan"
	"lemnos.dev/lemnos/internal/sandbox/pki"
)

// NewCA returns an authority for one cloud's endpoints.
func NewCA(name Name) (*pki.Pair, error) {
	ca, err := sidero.NewSelfSignedCertificateAuthority(sidero.ECDSA(true), sidero.Organization("sandbox "+string(name)), sidero.NotAfter(time.Now().Add(pki.Year)))
	if err != nil {
		return nil, err
	}
	return sidero.NewCertificateAndKeyFromCertificateAuthority(ca), nil
}

// Serve answers HTTPS at a loopback address until the hypervisor closes.
func (h *Hypervisor) Serve(ctx context.Context, at netip.AddrPort, ca *pki.Pair, handler http.Handler) error {
	pair, err := pki.Issue(ca, pki.Request{CommonName: at.Addr().String(), Names: []string{at.Addr().String()}, Server: true, Lifetime: pki.Year})
	if err != nil {
		return err
	}
	certificate, err := pki.TLS(pair)
	if err != nil {
		return err
	}
	listener, err := lan.Loopback{}.Listen(ctx, at)
	if err != nil {
		return err
	}
	server := &http.Server{
		Handler: handler, ErrorLog: slog.NewLogLogger(slog.DiscardHandler, slog.LevelError), ReadHeaderTimeout: time.Minute,
		TLSConfig:   &tls.Config{MinVersion: tls.VersionTLS12, Certificates: []tls.Certificate{certificate}},
		BaseContext: func(net.Listener) context.Context { return h.ctx },
	}
	h.Go(func(context.Context) { _ = server.ServeTLS(listener, "", "") }) // it fails only once closed
	h.Go(func(ctx context.Context) {
		<-ctx.Done()
		_ = server.Close()
	})
	return nil
}

// Reply is an answer of a cloud's API.
type Reply struct {
	Status int
	// Body is sent as JSON, unless it is nil.
	Body any
	// Lost drops the request in place of the answer.
	Lost bool
}

// Send counts the request and answers it.
func (g *Gate) Send(w http.ResponseWriter, reply Reply) {
	g.Count(reply.Status == http.StatusTooManyRequests)
	reply.Write(w)
}

// Write answers a request that does not count.
func (r Reply) Write(w http.ResponseWriter) {
	if r.Lost {
		panic(http.ErrAbortHandler)
	}
	if r.Body == nil {
		w.WriteHeader(r.Status)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(r.Status)
	_ = json.NewEncoder(w).Encode(r.Body) // the caller sees a cut-off answer
}
