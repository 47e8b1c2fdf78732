// Package apid is the front door of a configured host: mutual TLS, roles, and
// the forwarding of calls that name a node or nodes.
//
// As on Talos, it relays frames to another host's apid without decoding them.
package apid

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"slices"
	"strings"
	"sync"

	"github.com/siderolabs/grpc-proxy/proxy"
	"github.com/siderolabs/talos/pkg/machinery/constants"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"lemnos.dev/lemnos/internal/sandbox/lan"
)

// Identity is a host's certificates. It does not change once in use.
type Identity struct {
	Server tls.Certificate
	// Client is nil on a worker, which therefore cannot forward.
	Client *tls.Certificate
	Roots  *x509.CertPool
}

// Config connects a Server to its host.
type Config struct {
	// Identity is asked at each handshake, so certificates change without a restart.
	Identity func() *Identity
	// IsSelf reports whether target is one of the host's addresses or names.
	IsSelf func(target string) bool
	Dial   lan.DialFunc
	// Intercept sees the calls that this host serves, before their roles are checked.
	Intercept Interceptor
}

// Server is one run of apid.
type Server struct {
	config Config
	// Machine is what the host serves itself. Register services on it before Serve.
	Machine Services

	mu     sync.Mutex
	remote map[route]*grpc.ClientConn
}

// New returns a Server that does not listen yet.
func New(config Config) *Server {
	return &Server{config: config, Machine: Services{}, remote: map[route]*grpc.ClientConn{}}
}

// NewGRPCServer returns a server with Talos's limits, whose Stop waits for its
// handlers.
func NewGRPCServer(options ...grpc.ServerOption) *grpc.Server {
	return grpc.NewServer(append(options,
		grpc.MaxRecvMsgSize(constants.GRPCMaxMessageSize), grpc.WaitForHandlers(true),
		// Most connections carry a few small calls. TLS buffers reads already, and a
		// fixed window saves the pings that would measure the path.
		grpc.ReadBufferSize(0), grpc.InitialWindowSize(1<<20), grpc.InitialConnWindowSize(1<<20),
	)...)
}

// Curves are the key exchanges that hosts offer. The post-quantum one is left out
// for its cost.
var Curves = []tls.CurveID{tls.X25519, tls.CurveP256}

// Serve runs server on listener until ctx ends, then drops every connection.
func Serve(ctx context.Context, server *grpc.Server, listener net.Listener) {
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(listener) }) // it fails only once stopped
	<-ctx.Done()
	_ = listener.Close()
	server.Stop()
	serving.Wait()
}

// Serve answers on listener until ctx ends.
func (s *Server) Serve(ctx context.Context, listener net.Listener) {
	relay := proxy.TransparentHandler(s.direct, proxy.WithStreamedDetector(streamsReplies))
	Serve(ctx, NewGRPCServer(
		grpc.Creds(credentials.NewTLS(&tls.Config{GetConfigForClient: s.handshake, MinVersion: tls.VersionTLS13})),
		grpc.ForceServerCodecV2(proxy.Codec()),
		grpc.NumStreamWorkers(4),
		grpc.UnknownServiceHandler(func(server any, stream grpc.ServerStream) error {
			if !s.isForHere(stream.Context()) {
				return relay(server, stream)
			}
			method, _ := grpc.MethodFromServerStream(stream)
			return s.serveHere(method, stream)
		}),
	), listener)

	s.mu.Lock()
	defer s.mu.Unlock()
	for _, conn := range s.remote {
		_ = conn.Close()
	}
	s.remote = nil
}

func (s *Server) handshake(*tls.ClientHelloInfo) (*tls.Config, error) {
	identity := s.config.Identity()
	return &tls.Config{
		Certificates:     []tls.Certificate{identity.Server},
		ClientAuth:       tls.RequireAndVerifyClientCert,
		ClientCAs:        identity.Roots,
		MinVersion:       tls.VersionTLS13,
		CurvePreferences: Curves,
		VerifyConnection: func(state tls.ConnectionState) error {
			if !slices.Equal(state.PeerCertificates[0].ExtKeyUsage, []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}) {
				return errors.New("a client certificate must be for client authentication alone")
			}
			return nil
		},
	}, nil
}

// isForHere reports whether this host serves a call itself. A control plane
// forwards even those that name it.
func (s *Server) isForHere(ctx context.Context) bool {
	named := func(key string) []string { return metadata.ValueFromIncomingContext(ctx, key) }
	targets := named("node")
	if len(named("nodes")) > 0 && len(targets) <= 1 {
		targets = named("nodes")
	}
	return len(targets) == 0 || len(named("proxyfrom")) > 0 ||
		len(targets) == 1 && s.config.Identity().Client == nil && s.config.IsSelf(targets[0])
}

// direct picks the machines that a call is forwarded to.
func (s *Server) direct(ctx context.Context, fullMethod string) (proxy.Mode, []proxy.Backend, error) {
	md, _ := metadata.FromIncomingContext(ctx)
	mode, targets := proxy.One2One, md["node"]
	if len(md["nodes"]) > 0 {
		mode, targets = proxy.One2Many, md["nodes"]
	}
	switch {
	case len(md["node"]) > 1:
		return mode, nil, status.Error(codes.InvalidArgument, "node metadata must be single-valued")
	case mode == proxy.One2Many && strings.HasPrefix(fullMethod, "/cosi."):
		return mode, nil, status.Error(codes.InvalidArgument, "one-2-many proxying is not supported for COSI methods")
	case s.config.Identity().Client == nil:
		return mode, nil, status.Error(codes.PermissionDenied, "no request forwarding")
	}

	var backends []proxy.Backend
	for _, target := range targets {
		if _, _, err := net.SplitHostPort(target); err == nil || target == "" {
			return mode, nil, status.Errorf(codes.Internal, "invalid target %q", target)
		}
		backends = append(backends, remote{server: s, target: target})
	}
	return mode, backends, nil
}

// onward returns the context in which a call continues: marked as forwarded,
// and with the roles of the certificate that made it.
func onward(ctx context.Context) context.Context {
	md, _ := metadata.FromIncomingContext(ctx)
	caller, _ := peer.FromContext(ctx)
	md[roleKey] = callerRoles(ctx)
	md["proxyfrom"] = []string{caller.LocalAddr.String()}
	for _, key := range []string{":authority", "node", "nodes"} {
		delete(md, key)
	}
	return metadata.NewOutgoingContext(ctx, md)
}
