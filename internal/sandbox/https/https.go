// Package https serves HTTP over TLS as Kubernetes's programs do: the handshake
// takes any client certificate, and it is for the handler to turn a stranger away.
package https

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"log/slog"
	"net"
	"net/http"
	"sync"

	"lemnos.dev/lemnos/internal/sandbox/pki"
)

// Lazy returns a function that issues a certificate the first time it is needed.
func Lazy(issue func() (*pki.Pair, error)) func() (*tls.Certificate, error) {
	return sync.OnceValues(func() (*tls.Certificate, error) {
		pair, err := issue()
		if err != nil {
			return nil, err
		}
		cert, err := pki.TLS(pair)
		return &cert, err
	})
}

// Serve answers on listener until ctx ends, and then closes it. A request has
// VerifiedChains only if its client's certificate chains to roots.
func Serve(ctx context.Context, listener net.Listener, handler http.Handler, roots *x509.CertPool, certificate func() (*tls.Certificate, error)) {
	server := &http.Server{
		Handler: authenticate(handler, roots), ErrorLog: slog.NewLogLogger(slog.DiscardHandler, slog.LevelError),
		ConnContext: func(ctx context.Context, _ net.Conn) context.Context {
			return context.WithValue(ctx, verdictKey{}, &verdict{})
		},
		TLSConfig: &tls.Config{
			MinVersion: tls.VersionTLS12, ClientAuth: tls.RequestClientCert,
			GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return certificate() },
		},
	}
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.ServeTLS(listener, "", "") }) // it fails only once closed
	<-ctx.Done()
	_ = listener.Close()
	serving.Wait()
}

// verdict is what a connection's client certificate proves.
type verdict struct {
	once   sync.Once
	chains [][]*x509.Certificate
}

type verdictKey struct{}

func authenticate(next http.Handler, roots *x509.CertPool) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if v, ok := r.Context().Value(verdictKey{}).(*verdict); ok && len(r.TLS.PeerCertificates) > 0 {
			v.once.Do(func() {
				// A failure leaves no chain.
				v.chains, _ = r.TLS.PeerCertificates[0].Verify(x509.VerifyOptions{Roots: roots, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}})
			})
			r.TLS = new(*r.TLS)
			r.TLS.VerifiedChains = v.chains
		}
		next.ServeHTTP(w, r)
	}
}
