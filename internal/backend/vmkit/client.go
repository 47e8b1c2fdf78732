package vmkit

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"lemnos.dev/lemnos/internal/backend"
)

// RequestTimeout bounds each request to a site.
const RequestTimeout = 30 * time.Second

// Client returns one that sends to the endpoint's host and port and nowhere else, whatever
// a redirect or a link says. It trusts the PEM certificates in ca, or else the system's.
func Client(endpoint, ca string) (*http.Client, error) {
	home, err := url.Parse(endpoint)
	if err != nil || home.Scheme != "https" || home.Hostname() == "" || home.User != nil || strings.ContainsAny(endpoint, "?#") {
		return nil, fmt.Errorf("%w: an endpoint of the Location is not a plain https URL", backend.ErrInvalid)
	}
	trust := &tls.Config{MinVersion: tls.VersionTLS12}
	if ca != "" {
		if trust.RootCAs = x509.NewCertPool(); !trust.RootCAs.AppendCertsFromPEM([]byte(ca)) {
			return nil, fmt.Errorf("%w: the Location's ca has no PEM certificate", backend.ErrInvalid)
		}
	}
	return &http.Client{
		Timeout:       RequestTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return errors.New("redirects are not followed") },
		Transport: pinned{origin(home), &http.Transport{
			Proxy: http.ProxyFromEnvironment, TLSClientConfig: trust, ForceAttemptHTTP2: true, MaxIdleConnsPerHost: 8,
			// Nobody closes a Backend, so its connections have to end by themselves.
			IdleConnTimeout: 90 * time.Second,
			// Without pings, every later request would wait on a connection that has died.
			HTTP2: &http.HTTP2Config{SendPingTimeout: RequestTimeout / 2},
		}},
	}, nil
}

type pinned struct {
	origin string
	next   http.RoundTripper
}

func (p pinned) RoundTrip(request *http.Request) (*http.Response, error) {
	if origin(request.URL) == p.origin {
		return p.next.RoundTrip(request)
	}
	if request.Body != nil {
		_ = request.Body.Close()
	}
	return nil, fmt.Errorf("requests go only to %s", p.origin)
}

func origin(u *url.URL) string {
	return u.Scheme + "://" + net.JoinHostPort(strings.ToLower(u.Hostname()), cmp.Or(u.Port(), "443"))
}
