package oci

import (
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
)

// Transport returns a transport for the server at host, and for whatever that
// redirects to. It refuses plain HTTP unless both are on loopback. Left alone,
// the registry library would fall back to it for any private address.
func Transport(host string) http.RoundTripper {
	return encrypted{next: http.DefaultTransport, local: isLoopback(host)}
}

type encrypted struct {
	next  http.RoundTripper
	local bool
}

func (e encrypted) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.URL.Scheme == "https" || e.local && isLoopback(r.URL.Host) {
		return e.next.RoundTrip(r)
	}
	if r.Body != nil {
		_ = r.Body.Close() // A RoundTripper must, and the refusal says more.
	}
	return nil, fmt.Errorf("plain HTTP to %s is refused: it is only for a server on loopback", r.URL.Host)
}

func isLoopback(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	address, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && address.IsLoopback()
}
