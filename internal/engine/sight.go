package engine

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/siderolabs/talos/pkg/machinery/constants"

	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/machineconfig"
	"lemnos.dev/lemnos/internal/secrets"
	"lemnos.dev/lemnos/internal/talos"
)

// Sight looks at machines without planning for them. It only reads.
type Sight struct {
	machines *talos.Client
	scrubber *machineconfig.Scrubber
}

// NewSight returns a Sight that knows the machines of the cluster with some
// secrets. With nil, every configured machine is foreign. The endpoints are as a spec's talosEndpoints.
func NewSight(bundle *secrets.Bundle, endpoints ...string) (*Sight, error) {
	options := talos.Options{Endpoints: endpoints, Dial: new(net.Dialer).DialContext, Now: time.Now, Scrubber: &machineconfig.Scrubber{}}
	if bundle != nil {
		options.Scrubber.Learn(bundle.Values()...)
		options.Authorities = append(options.Authorities, talosAuthority(bundle, wallClock{}))
	}
	machines, err := talos.New(options)
	return &Sight{machines, options.Scrubber}, err
}

// Look returns what answers at each address.
func (s *Sight) Look(ctx context.Context, addresses ...netip.Addr) []*facts.Machine {
	defer s.machines.Close()
	seen := make([]*facts.Machine, len(addresses))
	each(len(addresses), func(i int) { seen[i] = s.machines.Look(ctx, addresses[i]) })
	return seen
}

// Capacity returns what a machine has, or zero where it does not say.
func (s *Sight) Capacity(ctx context.Context, address netip.Addr) facts.Capacity {
	return s.machines.Capacity(ctx, address)
}

// Addresses returns those that a machine of the cluster says it has.
func (s *Sight) Addresses(ctx context.Context, address netip.Addr) (addresses []netip.Addr, err error) {
	defer s.machines.Close()
	in, err := s.machines.Introduce(ctx, address.String(), netip.Addr{})
	if err != nil {
		return nil, err
	} else if in.State != facts.Configured {
		return nil, errors.New("it is no member of the cluster")
	}
	for _, prefix := range in.Addresses {
		addresses = append(addresses, prefix.Addr())
	}
	return addresses, nil
}

// Serves reports whether some server answers at a Kubernetes endpoint. A load
// balancer with nothing behind it takes a connection, but shows no certificate.
func Serves(ctx context.Context, endpoint *url.URL) (shown bool) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	dialer := tls.Dialer{Config: &tls.Config{
		InsecureSkipVerify: true, //nolint:gosec // nothing is sent
		VerifyConnection: func(tls.ConnectionState) error {
			shown = true
			return errors.ErrUnsupported
		},
	}}
	// The handshake never succeeds.
	_, _ = dialer.DialContext(ctx, "tcp", net.JoinHostPort(endpoint.Hostname(), cmp.Or(endpoint.Port(), "443")))
	return shown
}

// Signs returns why no host has a signer that a worker of the cluster would trust, or nil if one has.
func Signs(ctx context.Context, bundle *secrets.Bundle, hosts []string) error {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	dialer := tls.Dialer{Config: &tls.Config{RootCAs: x509.NewCertPool(), NextProtos: []string{"h2"}}}
	dialer.Config.RootCAs.AppendCertsFromPEM(bundle.TalosCA())
	failures := make([]error, len(hosts))
	each(len(hosts), func(i int) {
		var conn net.Conn
		if conn, failures[i] = dialer.DialContext(ctx, "tcp", net.JoinHostPort(hosts[i], strconv.Itoa(constants.TrustdPort))); failures[i] == nil {
			_ = conn.Close() // Nothing was sent.
		}
	})
	if slices.Contains(failures, nil) {
		return nil
	}
	return cmp.Or(failures...)
}

// Route is the little of a cluster that it takes to watch it.
type Route struct {
	// Through are the hosts that can forward calls to the Nodes.
	Through []string
	Nodes   []netip.Addr
}

// RouteOf returns a cluster's Route.
func RouteOf(c *cluster.Cluster) (r Route) {
	for _, n := range c.Nodes {
		if r.Nodes = append(r.Nodes, n.Address); n.Role == cluster.ControlPlane {
			r.Through = append(r.Through, n.Address.String())
		}
	}
	if len(c.TalosEndpoints) > 0 {
		r.Through = c.TalosEndpoints
	}
	return r
}

// Watch calls changed whenever a node's stage, readiness or config may have
// changed, until ctx ends. It holds one connection for the whole cluster, or
// one for each node if none of them forwards calls.
func (s *Sight) Watch(ctx context.Context, r Route, changed func()) {
	if len(r.Through) == 0 {
		s.machines.WatchEach(ctx, r.Nodes, changed)
		return
	}
	s.machines.Watch(ctx, r.Through, r.Nodes, changed)
}
