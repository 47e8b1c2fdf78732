// Package apid is the front door of a configured host: mutual TLS, roles, and
// the forwarding of calls that name a node or nodes.
//
// As on Talos, it relays frames without decoding them, to the machine's own
// server behind it or to another host's apid.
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
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/test/bufconn"

	"lemnos.dev/lemnos/internal/sandbox/lan"
	"lemnos.dev/lemnos/internal/sandbox/live"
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
	// Machine is the server behind the proxy. Register services on it before Serve.
	Machine *grpc.Server
	local   *grpc.ClientConn

	mu     sync.Mutex
	remote map[route]*grpc.ClientConn
}

// New returns a Server that does not listen yet.
func New(config Config) *Server {
	options := slices.Concat(Intercept(config.Intercept), Intercept(authorize))
	return &Server{config: config, Machine: NewGRPCServer(options...), remote: map[route]*grpc.ClientConn{}}
}

// NewGRPCServer returns a server with Talos's limits, whose Stop waits for its
// handlers.
func NewGRPCServer(options ...grpc.ServerOption) *grpc.Server {
	return grpc.NewServer(append(options, grpc.MaxRecvMsgSize(constants.GRPCMaxMessageSize), grpc.WaitForHandlers(true))...)
}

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
func (s *Server) Serve(ctx context.Context, listener net.Listener) (err error) {
	pipe := bufconn.Listen(64 << 10)
	defer live.Go(context.WithoutCancel(ctx), func(ctx context.Context) { Serve(ctx, s.Machine, pipe) })()
	dial := func(ctx context.Context, _ string) (net.Conn, error) { return pipe.DialContext(ctx) }
	if s.local, err = connect("machined", dial, insecure.NewCredentials()); err != nil {
		return errors.Join(err, listener.Close())
	}

	Serve(ctx, NewGRPCServer(
		grpc.Creds(credentials.NewTLS(&tls.Config{GetConfigForClient: s.handshake, MinVersion: tls.VersionTLS13})),
		grpc.ForceServerCodecV2(proxy.Codec()),
		grpc.UnknownServiceHandler(proxy.TransparentHandler(s.direct, proxy.WithStreamedDetector(streamsReplies))),
	), listener)

	s.mu.Lock()
	defer s.mu.Unlock()
	for _, conn := range s.remote {
		_ = conn.Close()
	}
	s.remote = nil
	return s.local.Close()
}

func (s *Server) handshake(*tls.ClientHelloInfo) (*tls.Config, error) {
	identity := s.config.Identity()
	return &tls.Config{
		Certificates: []tls.Certificate{identity.Server},
		ClientAuth:   tls.RequireAndVerifyClientCert,
		ClientCAs:    identity.Roots,
		MinVersion:   tls.VersionTLS13,
		VerifyConnection: func(state tls.ConnectionState) error {
			if !slices.Equal(state.PeerCertificates[0].ExtKeyUsage, []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}) {
				return errors.New("a client certificate must be for client authentication alone")
			}
			return nil
		},
	}, nil
}

// direct picks the machines that a call goes to.
func (s *Server) direct(ctx context.Context, fullMethod string) (proxy.Mode, []proxy.Backend, error) {
	here := []proxy.Backend{&proxy.SingleBackend{GetConn: func(ctx context.Context) (context.Context, *grpc.ClientConn, error) {
		return onward(ctx), s.local, nil
	}}}
	md, _ := metadata.FromIncomingContext(ctx)
	mode, targets := proxy.One2One, md["node"]
	if len(md["proxyfrom"]) > 0 {
		return mode, here, nil
	}
	if len(targets) > 1 {
		return mode, nil, status.Error(codes.InvalidArgument, "node metadata must be single-valued")
	}
	if len(md["nodes"]) > 0 {
		mode, targets = proxy.One2Many, md["nodes"]
	}

	forwards := s.config.Identity().Client != nil
	switch {
	case len(targets) == 0, !forwards && len(targets) == 1 && s.config.IsSelf(targets[0]):
		return proxy.One2One, here, nil
	case mode == proxy.One2Many && strings.HasPrefix(fullMethod, "/cosi."):
		return mode, nil, status.Error(codes.InvalidArgument, "one-2-many proxying is not supported for COSI methods")
	case !forwards:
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
	if info, ok := caller.AuthInfo.(credentials.TLSInfo); ok {
		md[roleKey] = rolesOf(ctx, info.State.PeerCertificates[0])
	}
	md["proxyfrom"] = []string{caller.LocalAddr.String()}
	for _, key := range []string{":authority", "node", "nodes"} {
		delete(md, key)
	}
	return metadata.NewOutgoingContext(ctx, md)
}
