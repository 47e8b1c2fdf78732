package autoscaler

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"lemnos.dev/lemnos/internal/operator/autoscaler/wire"
)

const (
	// maxMessage has room for the labels and annotations of the Nodes in a deletion, and
	// mostNodes for the largest pool while all of it is being replaced.
	maxMessage = 1 << 20
	mostNodes  = 2000
	// callTimeout bounds a call that has no deadline of its own, and a handshake.
	callTimeout = 15 * time.Second
	// reloadEvery is how soon a replica follows its Secret, and retryEvery how soon it tries again.
	reloadEvery, retryEvery = time.Minute, 2 * time.Second
)

// server listens on one replica.
type server struct {
	listener  net.Listener
	authority *authority
	provider  *provider
}

// NeedLeaderElection is false, since the Service leads to every replica.
func (*server) NeedLeaderElection() bool { return false }

// Start serves until ctx ends. Trouble with its Secret fails handshakes, and not the manager.
func (s *server) Start(ctx context.Context) error {
	g := grpc.NewServer(
		grpc.Creds(credentials.NewTLS(&tls.Config{MinVersion: tls.VersionTLS13, GetConfigForClient: s.authority.serverConfig})),
		grpc.ConnectionTimeout(callTimeout), grpc.MaxRecvMsgSize(maxMessage), grpc.MaxHeaderListSize(8<<10), grpc.MaxConcurrentStreams(16),
		// A certificate is checked only in the handshake.
		grpc.KeepaliveParams(keepalive.ServerParameters{MaxConnectionAge: 10 * time.Minute, MaxConnectionAgeGrace: callTimeout}),
		grpc.UnaryInterceptor(withDeadline),
	)
	wire.RegisterCloudProviderServer(g, s.provider)
	defer g.Stop()

	next, failed := s.tend(ctx), make(chan error, 1)
	go func() { failed <- g.Serve(s.listener) }()
	for {
		select {
		case <-ctx.Done():
			// A call that has been applied should get its answer.
			defer time.AfterFunc(callTimeout, g.Stop).Stop()
			g.GracefulStop()
			return nil
		case err := <-failed:
			return fmt.Errorf("serve autoscalers: %w", err)
		case <-time.After(next):
			next = s.tend(ctx)
		}
	}
}

// tend returns when it is due again.
func (s *server) tend(ctx context.Context) time.Duration {
	s.provider.forget(time.Now().Add(-reloadEvery))
	if _, err := s.authority.load(ctx); err != nil {
		log.FromContext(ctx).Error(err, "cannot load the certificates for autoscalers")
		return retryEvery
	}
	return reloadEvery
}

func withDeadline(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return handle(ctx, request)
}
