// Package kube is the engine's way to a managed cluster's Kubernetes API, and
// keeps the journal and the lock there.
//
// It talks to whichever API server is ready, by node address, so it keeps
// working while a VIP or a load balancer is down. Every request has a deadline.
package kube

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"lemnos.dev/lemnos/internal/authority"
)

// Deadlines.
const (
	probeTimeout   = 3 * time.Second
	requestTimeout = 6 * time.Second
	idleTimeout    = 20 * time.Second
	// headStart is how long one server is asked alone before the next is too.
	headStart = 250 * time.Millisecond
)

// namespace holds the journal and the lock.
const namespace = "kube-system"

// Dialer opens a TCP connection.
type Dialer = func(ctx context.Context, network, address string) (net.Conn, error)

// Client reaches the API of one cluster. It is safe for concurrent use.
type Client struct {
	servers []*server
	// trusted and dial are nil with a kubeconfig.
	trusted *authority.Set
	dial    Dialer

	mu      sync.Mutex
	current *server
}

type server struct {
	kubernetes.Interface

	dynamic dynamic.Interface
	host    string
	http    *http.Client
	// issuer is the authority of the certificate that it last showed.
	issuer atomic.Pointer[authority.Authority]
}

// New returns a client for API servers that chain to some authorities, the
// oldest first.
func New(hosts []string, dial Dialer, authorities ...authority.Authority) (*Client, error) {
	trusted, err := authority.NewSet(authorities...)
	if err != nil {
		return nil, fmt.Errorf("the Kubernetes CA is %w", err)
	}
	c := &Client{trusted: trusted, dial: dial}
	for _, host := range hosts {
		s, err := c.connect(host, nil)
		if err != nil {
			return nil, err
		}
		c.servers = append(c.servers, s)
	}
	return c, nil
}

// connect returns a server that is reached as a client of one authority or,
// with nil, of the server's own.
func (c *Client) connect(host string, client *authority.Authority) (s *server, err error) {
	return newServer(&rest.Config{Host: host, Transport: &http.Transport{
		// A dial outlives the request that began it.
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			ctx, cancel := context.WithTimeout(ctx, probeTimeout)
			defer cancel()
			return c.dial(ctx, network, address)
		},
		ForceAttemptHTTP2: true,
		// A dial that ends after Close leaves a connection that nothing else would close.
		IdleConnTimeout: idleTimeout,
		// A connection that has gone silent is dropped rather than reused.
		HTTP2: &http.HTTP2Config{SendPingTimeout: probeTimeout, PingTimeout: probeTimeout},
		TLSClientConfig: &tls.Config{
			MinVersion: tls.VersionTLS12,
			RootCAs:    c.trusted.Roots(),
			// This runs before our own certificate is asked for.
			VerifyConnection: func(state tls.ConnectionState) error {
				s.issuer.Store(c.trusted.IssuerOf(state.PeerCertificates[0]))
				return nil
			},
			GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
				return cmp.Or(client, s.issuer.Load()).Certificate()
			},
		},
		TLSHandshakeTimeout: probeTimeout,
	}})
}

// FromConfig returns a client that uses a kubeconfig's server and credentials.
func FromConfig(config *rest.Config) (*Client, error) {
	s, err := newServer(rest.CopyConfig(config))
	if err != nil {
		return nil, err
	}
	return &Client{servers: []*server{s}}, nil
}

func newServer(config *rest.Config) (*server, error) {
	// The engine bounds its own concurrency, and the server has its fairness.
	config.QPS = -1
	config.UserAgent = "lemnos"
	config.WarningHandler = rest.NoWarnings{}

	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("set up a client for %s: %w", config.Host, err)
	}
	clientset, err := kubernetes.NewForConfigAndClient(config, httpClient)
	if err != nil {
		return nil, fmt.Errorf("set up a client for %s: %w", config.Host, err)
	}
	untyped, err := dynamic.NewForConfigAndClient(config, httpClient)
	if err != nil {
		return nil, fmt.Errorf("set up a client for %s: %w", config.Host, err)
	}
	return &server{Interface: clientset, dynamic: untyped, host: config.Host, http: httpClient}, nil
}

// Close drops the client's connections.
func (c *Client) Close() {
	for _, s := range c.servers {
		s.disconnect()
	}
}

// disconnect reaches the transport through client-go's wrappers, which an
// http.Client cannot.
func (s *server) disconnect() { utilnet.CloseIdleConnectionsFor(s.http.Transport) }

// use runs requests against a ready API server. If that server fails, the
// requests run once more against another, so they must be safe to repeat.
func (c *Client) use(ctx context.Context, requests func(context.Context, *server) error) (err error) {
	for range 2 {
		var s *server
		if s, err = c.pick(ctx); err != nil {
			return err
		}

		attempt, cancel := context.WithTimeout(ctx, requestTimeout)
		err = requests(attempt, s)
		cancel()
		if !serverFailed(err) || ctx.Err() != nil {
			return err
		}

		// A new connection also brings a new client certificate.
		s.disconnect()
		c.mu.Lock()
		if c.current == s {
			c.current = nil
		}
		c.mu.Unlock()
	}
	return err
}

// serverFailed tells a server that cannot answer from one that answered no.
func serverFailed(err error) bool {
	if refusal, ok := errors.AsType[*apierrors.StatusError](err); ok {
		code := refusal.Status().Code
		return code >= http.StatusInternalServerError || code == http.StatusUnauthorized
	}
	_, transport := errors.AsType[net.Error](err)
	return transport
}

// pick returns the server in use, or else the first to say that it is ready.
func (c *Client) pick(ctx context.Context) (*server, error) {
	c.mu.Lock()
	current := c.current
	c.mu.Unlock()
	if current != nil {
		return current, nil
	}
	if len(c.servers) == 0 {
		return nil, errors.New("no credentials for Kubernetes were given")
	}

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	problems := make([]error, len(c.servers))
	answered := make(chan int, len(c.servers))
	for asked, failed := 0, 0; failed < len(c.servers); {
		var next <-chan time.Time
		if i := asked; i < len(c.servers) {
			go func() {
				problems[i] = c.servers[i].probe(ctx)
				answered <- i
			}()
			asked, next = asked+1, time.After(headStart)
		}
		select {
		case <-next:
		case i := <-answered:
			if problems[i] != nil {
				failed++
				continue
			}
			c.mu.Lock()
			defer c.mu.Unlock()
			c.current = c.servers[i]
			return c.current, nil
		}
	}
	return nil, fmt.Errorf("no API server is ready (%s: %w)", c.servers[0].host, problems[0])
}

func (s *server) probe(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	err := s.CoreV1().RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error()
	if apierrors.IsInternalError(err) {
		return errors.New("it is starting, or cannot reach etcd")
	}
	if transport, ok := errors.AsType[*url.Error](err); ok {
		return transport.Err
	}
	return err
}
