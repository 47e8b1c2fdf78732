package s3

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"os"
	"time"
)

// transport fails a request that makes no progress. A deadline for the whole would
// have to suit both a manifest and gigabytes over a slow link.
type transport struct {
	next  http.RoundTripper
	stall time.Duration
}

func newTransport(caFile string, ca []byte, stall time.Duration) (*transport, error) {
	roots, err := trusted(caFile, ca)
	if err != nil {
		return nil, err
	}
	return &transport{stall: stall, next: &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		TLSClientConfig:     &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12},
		TLSHandshakeTimeout: stall,
		MaxIdleConnsPerHost: 8,
		IdleConnTimeout:     time.Minute,
		DisableCompression:  true,
	}}, nil
}

// trusted returns nil for the system's authorities alone.
func trusted(caFile string, certificates []byte) (_ *x509.CertPool, err error) {
	if caFile == "" && len(certificates) == 0 {
		return nil, nil
	}
	if caFile != "" {
		if certificates, err = os.ReadFile(caFile); err != nil {
			return nil, fmt.Errorf("read the store's CA file: %w", err)
		}
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	if !roots.AppendCertsFromPEM(certificates) {
		return nil, fmt.Errorf("%s holds no PEM certificate", cmp.Or(caFile, "the store's CA"))
	}
	return roots, nil
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(request.Context())
	giveUp := func() { cancel(fmt.Errorf("no progress for %v", t.stall)) }

	unanswered := time.AfterFunc(t.stall, giveUp)
	request = request.WithContext(ctx)
	answered, markAnswered := context.WithCancel(ctx)
	if request.Body != nil && request.Body != http.NoBody {
		request.Body = &sending{ReadCloser: request.Body, progress: func() {
			if answered.Err() == nil {
				unanswered.Reset(t.stall)
			}
		}}
	}
	response, err := t.next.RoundTrip(request)
	markAnswered()
	unanswered.Stop()
	if err != nil {
		cancel(nil)
		return nil, err
	}
	response.Body = &receiving{body: response.Body, stall: t.stall, giveUp: giveUp, release: cancel}
	return response, nil
}

// sending is a request's body. Each read shows that the last has left.
type sending struct {
	io.ReadCloser

	progress func()
}

func (s *sending) Read(p []byte) (int, error) {
	s.progress()
	return s.ReadCloser.Read(p)
}

// receiving is a response's body. Only time spent in Read counts, since a slow
// reader is not the server's fault.
type receiving struct {
	body    io.ReadCloser
	stall   time.Duration
	giveUp  func()
	release context.CancelCauseFunc
}

func (r *receiving) Read(p []byte) (int, error) {
	defer time.AfterFunc(r.stall, r.giveUp).Stop()
	return r.body.Read(p)
}

func (r *receiving) Close() error {
	defer r.release(nil)
	return r.body.Close()
}
