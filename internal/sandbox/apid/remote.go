package apid

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"strconv"

	"github.com/siderolabs/grpc-proxy/proxy"
	"github.com/siderolabs/talos/pkg/machinery/api/common"
	"github.com/siderolabs/talos/pkg/machinery/constants"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"lemnos.dev/lemnos/internal/sandbox/lan"
	"lemnos.dev/lemnos/internal/sandbox/pace"
)

type route struct {
	target   string
	identity *Identity
}

// Reach returns this host's connection to the apid of target, and a context
// that carries the roles of the call being served.
func (s *Server) Reach(ctx context.Context, target string) (context.Context, *grpc.ClientConn, error) {
	conn, err := s.connection(target)
	return metadata.NewOutgoingContext(ctx, metadata.MD{roleKey: roles(ctx)}), conn, err
}

// connection is kept between calls. That is why a node that is back can still be
// reported as refusing, and why one that fell silent makes calls hang.
func (s *Server) connection(target string) (*grpc.ClientConn, error) {
	key := route{target, s.config.Identity()}
	s.mu.Lock()
	defer s.mu.Unlock()
	if conn := s.remote[key]; conn != nil {
		return conn, nil
	}
	if key.identity.Client == nil || s.remote == nil {
		return nil, errors.New("no request forwarding")
	}
	creds := credentials.NewTLS(&tls.Config{Certificates: []tls.Certificate{*key.identity.Client}, RootCAs: key.identity.Roots, MinVersion: tls.VersionTLS13})
	conn, err := connect(net.JoinHostPort(target, strconv.Itoa(constants.ApidPort)), s.config.Dial, creds)
	if err == nil {
		s.remote[key] = conn
	}
	return conn, err
}

// connect hands address to dial untouched: gRPC would otherwise resolve it.
func connect(address string, dial lan.DialFunc, creds credentials.TransportCredentials) (*grpc.ClientConn, error) {
	retry := backoff.DefaultConfig
	retry.BaseDelay, retry.MaxDelay = pace.Retry, pace.ProxyBackoff
	return grpc.NewClient("passthrough:///"+address,
		grpc.WithContextDialer(dial),
		grpc.WithTransportCredentials(creds),
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: retry, MinConnectTimeout: pace.ProxyConnect}),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(constants.GRPCMaxMessageSize), grpc.ForceCodecV2(proxy.Codec())),
	)
}

// remote is another host as a proxy backend.
type remote struct {
	server *Server
	target string
}

func (r remote) String() string { return r.target }

func (r remote) GetConnection(ctx context.Context, _ string) (context.Context, *grpc.ClientConn, error) {
	conn, err := r.server.connection(r.target)
	return onward(ctx), conn, err
}

// AppendInfo names the target in a reply. Every Talos message starts like
// common.Empty, so decoding it as one keeps the rest as unknown fields.
func (r remote) AppendInfo(streaming bool, reply []byte) ([]byte, error) {
	single := &common.Empty{}
	list := &common.EmptyResponse{Messages: []*common.Empty{single}}
	var envelope proto.Message = list
	if streaming {
		envelope = single
	}
	if err := proto.Unmarshal(reply, envelope); err != nil {
		return nil, err
	}
	for _, message := range list.GetMessages() {
		if message.GetMetadata() == nil {
			message.Metadata = &common.Metadata{}
		}
		message.Metadata.Hostname = r.target
	}
	return proto.Marshal(envelope)
}

// BuildError turns one target's failure into a message of a successful reply.
func (r remote) BuildError(streaming bool, err error) ([]byte, error) {
	failure := &common.Empty{Metadata: &common.Metadata{Hostname: r.target, Error: err.Error(), Status: status.Convert(err).Proto()}}
	if streaming {
		return proto.Marshal(failure)
	}
	return proto.Marshal(&common.EmptyResponse{Messages: []*common.Empty{failure}})
}
