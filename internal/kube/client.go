// Package kube is the engine's way to a managed cluster's Kubernetes API, and
// keeps the journal and the lock there.
//
// It talks to whichever API server is ready, by node address, so it keeps
// working while a VIP or a load balancer is down. Every request has a deadline.
package kube

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

// Deadlines.
const (
	probeTimeout   = 3 * time.Second
	requestTimeout = 6 * time.Second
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

	mu      sync.Mutex
	current *server
}

type server struct {
	kubernetes.Interface

	dynamic dynamic.Interface
	host    string
	http    *http.Client
}

// New returns a client for API servers that chain to a CA. Certificate must
// return a client certificate that is valid now.
func New(hosts []string, ca []byte, certificate func() (*tls.Certificate, error), dial Dialer) (*Client, error) {
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(ca) {
		return nil, errors.New("the Kubernetes CA is not a PEM certificate")
	}
	c := &Client{}
	for _, host := range hosts {
		if err := c.add(&rest.Config{Host: host, Transport: &http.Transport{
			// A dial outlives the request that began it.
			DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
				ctx, cancel := context.WithTimeout(ctx, probeTimeout)
				defer cancel()
				return dial(ctx, network, address)
			},
			ForceAttemptHTTP2: true,
			// A connection that has gone silent is dropped rather than reused.
			HTTP2: &http.HTTP2Config{SendPingTimeout: probeTimeout, PingTimeout: probeTimeout},
			TLSClientConfig: &tls.Config{
				MinVersion:           tls.VersionTLS12,
				RootCAs:              roots,
				GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return certificate() },
			},
			TLSHandshakeTimeout: probeTimeout,
		}}); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// FromConfig returns a client that uses a kubeconfig's server and credentials.
func FromConfig(config *rest.Config) (*Client, error) {
	c := &Client{}
	return c, c.add(rest.CopyConfig(config))
}

func (c *Client) add(config *rest.Config) error {
	// The engine bounds its own concurrency, and the server has its fairness.
	config.QPS = -1
	config.UserAgent = "lemnos"
	config.WarningHandler = rest.NoWarnings{}

	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return fmt.Errorf("set up a client for %s: %w", config.Host, err)
	}
	clientset, err := kubernetes.NewForConfigAndClient(config, httpClient)
	if err != nil {
		return fmt.Errorf("set up a client for %s: %w", config.Host, err)
	}
	untyped, err := dynamic.NewForConfigAndClient(config, httpClient)
	if err != nil {
		return fmt.Errorf("set up a client for %s: %w", config.Host, err)
	}
	c.servers = append(c.servers, &server{Interface: clientset, dynamic: untyped, host: config.Host, http: httpClient})
	return nil
}

// Close drops the client's connections.
func (c *Client) Close() {
	for _, s := range c.servers {
		s.http.CloseIdleConnections()
	}
}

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
		s.http.CloseIdleConnections()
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
