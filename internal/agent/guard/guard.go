// Package guard is what an agent serves under an RBACPolicy: the admission webhook for
// RBAC, and the PermissionService. Both go by the last good snapshot, and need no management.
//
// With no snapshot the service denies, and the webhook admits: a wrong answer must
// grant nothing, and a fault here must lock nobody out.
package guard

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/net/netutil"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"
	"k8s.io/client-go/kubernetes"

	permissionv1 "lemnos.dev/lemnos/api/permission/v1"
	"lemnos.dev/lemnos/internal/access"
	"lemnos.dev/lemnos/internal/agent/protocol"
)

// The limits of each of the two servers.
const (
	maxConnections, maxStreams = 512, 32
	maxQuestion, maxHeaders    = 64 << 10, 16 << 10
	readTime, idleTime         = 5 * time.Second, 5 * time.Minute
)

// Guard is safe for concurrent use.
type Guard struct {
	callers *callers
	audit   *auditor

	keys     atomic.Pointer[keys]
	snapshot atomic.Pointer[snapshot]
}

type keys struct {
	certificate tls.Certificate
	path        string
}

type snapshot struct {
	access.Snapshot

	version int64
	index   *access.Index
}

// New returns one that has neither a certificate nor a snapshot. It asks the cluster who its callers are.
func New(cluster kubernetes.Interface, audit func(reason, subject, message string)) *Guard {
	return &Guard{callers: newCallers(cluster), audit: newAuditor(audit)}
}

// SetKeys takes PEM. Without a usable pair, no connection is accepted.
func (g *Guard) SetKeys(cert, key []byte) error {
	pair, err := tls.X509KeyPair(cert, key)
	if err != nil {
		g.keys.Store(nil)
		return errors.New("tls.crt and tls.key are not a certificate and its key")
	}
	g.keys.Store(&keys{pair, protocol.WebhookPath(key)})
	return nil
}

// SetSnapshot takes one that has been verified, or nil.
func (g *Guard) SetSnapshot(version int64, s *access.Snapshot) {
	if s == nil {
		g.snapshot.Store(nil)
		return
	}
	g.snapshot.Store(&snapshot{*s, version, access.NewIndex(s.Profiles)})
}

func (g *Guard) tlsConfig() *tls.Config {
	return &tls.Config{MinVersion: tls.VersionTLS13, GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		if k := g.keys.Load(); k != nil {
			return &k.certificate, nil
		}
		return nil, errors.New("the cluster has no RBACPolicy")
	}}
}

// Serve returns when ctx ends, or a listener fails. It closes both.
func (g *Guard) Serve(ctx context.Context, webhook, permissions net.Listener, log *slog.Logger) error {
	web := &http.Server{
		Handler: http.HandlerFunc(g.review), TLSConfig: g.tlsConfig(), ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelDebug),
		ReadTimeout: readTime, WriteTimeout: 2 * readTime, IdleTimeout: idleTime, MaxHeaderBytes: maxHeaders,
	}
	defer web.Close()
	rpc := grpc.NewServer(
		grpc.Creds(credentials.NewTLS(g.tlsConfig())), grpc.ConnectionTimeout(readTime), grpc.KeepaliveParams(keepalive.ServerParameters{MaxConnectionIdle: idleTime}),
		grpc.MaxRecvMsgSize(maxQuestion), grpc.MaxHeaderListSize(maxHeaders), grpc.MaxConcurrentStreams(maxStreams),
	)
	defer rpc.Stop()
	permissionv1.RegisterPermissionServiceServer(rpc, service{Guard: g})

	failed := make(chan error, 2)
	go func() { failed <- web.ServeTLS(netutil.LimitListener(webhook, maxConnections), "", "") }()
	go func() { failed <- rpc.Serve(netutil.LimitListener(permissions, maxConnections)) }()
	select {
	case <-ctx.Done():
		return nil
	case err := <-failed:
		return fmt.Errorf("serve the webhook and the PermissionService: %w", err)
	}
}
