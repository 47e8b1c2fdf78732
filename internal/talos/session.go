package talos

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"sync/atomic"
	"time"

	cosiapi "github.com/cosi-project/runtime/api/v1alpha1"
	machineapi "github.com/siderolabs/talos/pkg/machinery/api/machine"
	"github.com/siderolabs/talos/pkg/machinery/constants"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	"lemnos.dev/lemnos/internal/authority"
	"lemnos.dev/lemnos/internal/engine/facts"
)

// clockSkew is how far a machine's clock may run ahead of ours. Talos does not
// backdate its certificates, and reissues them often.
const clockSkew = 5 * time.Minute

var errForeign = errors.New("its certificate is from another cluster's CA")

// session is one connection to one machine.
type session struct {
	// state is Maintenance or Configured.
	state facts.State
	// issuer is the authority of the certificate that a configured host showed.
	issuer *authority.Authority
	// address is set if the connection goes straight to that machine, and so
	// ends with the boot.
	address netip.Addr
	// steady is an earlier look, for what a running machine does not change.
	steady      *facts.Machine
	steadyUntil time.Time
	pods        map[string]knownPod

	transport net.Conn
	conn      *grpc.ClientConn
	machine   machineapi.MachineServiceClient
	resources cosiapi.StateClient
}

func (s *session) close() {
	_ = s.conn.Close()
	_ = s.transport.Close()
}

// open reaches the machine at an address, through an endpoint if one can.
func (c *Client) open(ctx context.Context, address netip.Addr) (*session, error) {
	var viaEndpoint error
	for _, endpoint := range c.options.Endpoints {
		s, err := c.connect(ctx, endpoint, address)
		if err != nil {
			continue
		}
		if viaEndpoint = s.ping(ctx); viaEndpoint == nil {
			return s, nil
		}
		s.close()
		break
	}

	s, err := c.connect(ctx, address.String(), netip.Addr{})
	if err != nil && viaEndpoint != nil && !errors.Is(err, errForeign) {
		return nil, viaEndpoint
	}
	if err == nil {
		s.address = address
	}
	return s, err
}

func (s *session) ping(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	// A role that may not ask has still been answered.
	if _, err := s.machine.Version(ctx, &emptypb.Empty{}); status.Convert(err).Message() != "not authorized" {
		return err
	}
	return nil
}

// connect dials a host and classifies it by its certificate. With a valid
// node, the host must be one of ours, and forwards every call to that node.
func (c *Client) connect(ctx context.Context, host string, node netip.Addr) (*session, error) {
	return c.connectAs(ctx, nil, host, node)
}

// connectAs is connect as a client of one authority, rather than of the host's own.
func (c *Client) connectAs(ctx context.Context, client *authority.Authority, host string, node netip.Addr) (*session, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()

	if _, _, err := net.SplitHostPort(host); err != nil {
		host = net.JoinHostPort(host, strconv.Itoa(constants.ApidPort))
	}
	raw, err := c.options.Dial(ctx, "tcp", host)
	if err != nil {
		return nil, err
	}

	s := &session{transport: raw, pods: map[string]knownPod{}}
	secured := tls.Client(raw, &tls.Config{
		MinVersion: tls.VersionTLS12,
		NextProtos: []string{"h2"},
		// Maintenance mode has no CA to check, so VerifyConnection does the
		// checking, before our own certificate is sent.
		InsecureSkipVerify: true, //nolint:gosec // see above
		VerifyConnection: func(cs tls.ConnectionState) (err error) {
			if s.state, err = c.classify(cs.PeerCertificates); err == nil && node.IsValid() && s.state != facts.Configured {
				return errors.New("a machine in maintenance mode forwards no calls")
			}
			if s.state == facts.Configured {
				s.issuer = c.trusted.IssuerOf(cs.PeerCertificates[0])
			}
			return err
		},
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			if s.state != facts.Configured {
				return &tls.Certificate{}, nil
			}
			return cmp.Or(client, s.issuer).Certificate()
		},
	})
	if err = secured.HandshakeContext(ctx); err == nil {
		s.conn, err = overConn(secured, node)
	}
	if err != nil {
		_ = raw.Close()
		return nil, err
	}
	s.machine, s.resources = machineapi.NewMachineServiceClient(s.conn), cosiapi.NewStateClient(s.conn)
	return s, nil
}

// classify tells a member of the cluster from a machine in maintenance mode
// and from a stranger. The name is not checked: a machine behind NAT does not
// list the address we dial, and the planner goes by identity in any case.
func (c *Client) classify(chain []*x509.Certificate) (facts.State, error) {
	leaf := chain[0]
	_, err := leaf.Verify(x509.VerifyOptions{Roots: c.trusted.Roots(), CurrentTime: leaf.NotBefore})
	if _, unknown := errors.AsType[x509.UnknownAuthorityError](err); unknown {
		if leaf.Subject.CommonName == constants.MaintenanceServiceCommonName {
			return facts.Maintenance, nil
		}
		return "", errForeign
	} else if err != nil {
		return "", fmt.Errorf("check its certificate: %w", err)
	}

	if now := c.options.Now(); now.Add(clockSkew).Before(leaf.NotBefore) || now.After(leaf.NotAfter) {
		return "", fmt.Errorf("its certificate is valid only from %s to %s; check its clock and this one",
			leaf.NotBefore.Format(time.RFC3339), leaf.NotAfter.Format(time.RFC3339))
	}
	return facts.Configured, nil
}

// overConn speaks gRPC on a connection that is already secured, and on no other.
func overConn(conn net.Conn, node netip.Addr) (*grpc.ClientConn, error) {
	var used atomic.Bool
	forward := func(ctx context.Context) context.Context {
		if !node.IsValid() {
			return ctx
		}
		return metadata.AppendToOutgoingContext(ctx, "node", node.String())
	}
	return grpc.NewClient("passthrough:///talos",
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(context.Context, string) (net.Conn, error) {
			if used.Swap(true) {
				return nil, errors.New("the machine closed the connection")
			}
			return conn, nil
		}),
		grpc.WithDisableRetry(),
		grpc.WithReadBufferSize(4<<10),
		grpc.WithWriteBufferSize(4<<10),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(constants.GRPCMaxMessageSize)),
		grpc.WithUnaryInterceptor(func(ctx context.Context, method string, in, out any, cc *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption) error {
			return invoke(forward(ctx), method, in, out, cc, opts...)
		}),
		grpc.WithStreamInterceptor(func(ctx context.Context, desc *grpc.StreamDesc, cc *grpc.ClientConn, method string, stream grpc.Streamer, opts ...grpc.CallOption) (grpc.ClientStream, error) {
			return stream(forward(ctx), desc, cc, method, opts...)
		}),
	)
}

// describe returns an error's text, short and safe to show.
func (c *Client) describe(err error) string {
	text := err.Error()
	if rpc, ok := errors.AsType[interface {
		error
		GRPCStatus() *status.Status
	}](err); ok {
		text = rpc.GRPCStatus().Message()
	} else if op, ok := errors.AsType[*net.OpError](err); ok {
		text = op.Err.Error()
	}
	if errors.Is(err, context.DeadlineExceeded) || text == context.DeadlineExceeded.Error() {
		return "no answer in time"
	}
	return c.options.Scrubber.Scrub(text)
}
