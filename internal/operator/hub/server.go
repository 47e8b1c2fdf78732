package hub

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

	"lemnos.dev/lemnos/internal/agent/protocol"
	"lemnos.dev/lemnos/internal/agent/wire"
)

const (
	// greetingTime bounds a handshake, and the wait for a Hello.
	greetingTime = 10 * time.Second
	// bufferSize is an eighth of gRPC's own, since streams are many and quiet.
	bufferSize = 4 << 10
	// window is what a peer can have waiting. Setting it keeps gRPC from growing it.
	window = 64 << 10
)

// serve listens only while this replica leads, so that the others refuse at once.
// Trouble with the keys keeps agents out, and does not stop the manager.
func (h *hub) serve(ctx context.Context) error {
	load := func() {
		if err := h.loadKeys(ctx); err != nil && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "cannot load the keys for agents")
		}
	}
	poll := time.NewTicker(keyPoll)
	defer poll.Stop()
	for load(); h.keys.Load() == nil; load() {
		select {
		case <-ctx.Done():
			return nil
		case <-poll.C:
		}
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", h.AgentBindAddress)
	if err != nil {
		return fmt.Errorf("listen for agents: %w", err)
	}
	g := grpc.NewServer(
		grpc.Creds(credentials.NewTLS(&tls.Config{
			MinVersion: tls.VersionTLS13, GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) { return h.keys.Load().serving, nil },
		})),
		grpc.ConnectionTimeout(greetingTime), grpc.MaxRecvMsgSize(protocol.MaxUp), grpc.MaxHeaderListSize(8<<10), grpc.MaxConcurrentStreams(1),
		grpc.ForceServerCodec(codec{}), grpc.ReadBufferSize(bufferSize), grpc.WriteBufferSize(bufferSize), grpc.StaticStreamWindowSize(window), grpc.StaticConnWindowSize(window),
		grpc.KeepaliveParams(keepalive.ServerParameters{MaxConnectionIdle: greetingTime}),
	)
	wire.RegisterHubServer(g, &service{hub: h, stopping: ctx.Done()})
	defer g.Stop()

	h.mu.Lock()
	h.serving = time.Now()
	h.mu.Unlock()
	failed := make(chan error, 1)
	go func() { failed <- g.Serve(listener) }()
	for {
		select {
		case <-ctx.Done():
			return nil
		case err := <-failed:
			return fmt.Errorf("serve agents: %w", err)
		case <-poll.C:
			load()
		}
	}
}
