package signer

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"time"

	"github.com/siderolabs/talos/pkg/machinery/api/security"
	"golang.org/x/time/rate"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/tap"

	"lemnos.dev/lemnos/internal/signer/policy"
)

// lifetime is that of a worker's certificate. Talos renews at half of it.
const lifetime = 24 * time.Hour

// service is trustd's gRPC service.
type service struct {
	security.UnimplementedSecurityServiceServer
	store        *store
	metrics      *metrics
	log          *slog.Logger
	right, wrong *limiter
	// These two keep refusals from flooding the log, and strangers from crowding out workers there.
	rightLog, wrongLog *rate.Limiter
}

func newService(s *store, m *metrics, log *slog.Logger) *service {
	return &service{
		store: s, metrics: m, log: log,
		right: newLimiter(rightPerSource, rightOverall), wrong: newLimiter(wrongPerSource, wrongOverall),
		rightLog: rate.NewLimiter(5, 100), wrongLog: rate.NewLimiter(1, 20),
	}
}

func (s *service) server() *grpc.Server {
	server := grpc.NewServer(
		grpc.Creds(credentials.NewTLS(&tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: s.ownCertificate, SessionTicketsDisabled: true})),
		grpc.InTapHandle(s.admit),
		grpc.ConnectionTimeout(10*time.Second),
		grpc.KeepaliveParams(keepalive.ServerParameters{MaxConnectionAge: time.Minute, MaxConnectionAgeGrace: 10 * time.Second}),
		// A worker makes one small call at a time. TLS already buffers what is read.
		grpc.MaxConcurrentStreams(2), grpc.MaxRecvMsgSize(2*policy.MaxRequestBytes), grpc.MaxHeaderListSize(8<<10),
		grpc.StaticStreamWindowSize(64<<10), grpc.ReadBufferSize(0), grpc.WriteBufferSize(4<<10),
	)
	security.RegisterSecurityServiceServer(server, s)
	return server
}

func (s *service) ownCertificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	if certificate := s.store.state().certificate; certificate != nil {
		return certificate, nil
	}
	return nil, errors.New("the signer has no certificate yet")
}

// admit judges a call by its headers, before its message is read.
func (s *service) admit(ctx context.Context, call *tap.Info) (context.Context, error) {
	from, now := peerOf(ctx), time.Now()
	pool, refusal := authenticate(s.store.state(), call.Header, now)
	switch {
	case refusal == nil:
		from.connection.trusted.Store(true)
		if limit, over := s.right.exceeded(caller{source: from.connection.source, pool: pool.Name}, now); over {
			refusal = policy.Refuse(policy.ReasonRateLimited, "too many requests %s; try again shortly", limit)
		}
	case refusal.Reason != policy.ReasonNotReady:
		if limit, over := s.wrong.exceeded(caller{source: from.connection.source}, now); over {
			refusal = policy.Refuse(policy.ReasonRateLimited, "too many wrong tokens %s, this one included", limit)
		}
	}
	if refusal != nil {
		return ctx, s.refuse(from, pool, refusal)
	}
	return ctx, nil
}

// Certificate signs a worker's request.
func (s *service) Certificate(ctx context.Context, in *security.CertificateRequest) (*security.CertificateResponse, error) {
	from, current, now := peerOf(ctx), s.store.state(), time.Now()
	// The message may come long after the headers, and the token be revoked in between.
	headers, _ := metadata.FromIncomingContext(ctx)
	pool, refusal := authenticate(current, headers, now)
	if refusal != nil {
		return nil, s.refuse(from, pool, refusal)
	}
	request, refusal := policy.Parse(in.GetCsr())
	if refusal != nil {
		return nil, s.refuse(from, pool, refusal)
	}
	subject, refusal := pool.Decide(request, current.certificate.Leaf)
	if refusal != nil {
		return nil, s.refuse(from, pool, refusal)
	}
	cert, err := current.authority.Sign(request.Key, subject, now, lifetime)
	if err != nil {
		return nil, s.refuse(from, pool, policy.Refuse(policy.ReasonNotReady, "%v", err))
	}
	s.metrics.issued.WithLabelValues(pool.Name).Inc()
	s.log.Info("issued", "source", from.String(), "pool", pool.Name, "names", subject.Names, "addresses", subject.Addresses)
	return &security.CertificateResponse{Ca: current.authority.bundle, Crt: cert}, nil
}

func authenticate(current *state, headers metadata.MD, now time.Time) (*policy.Pool, *policy.Refusal) {
	if err := current.ready(now); err != nil {
		return nil, policy.Refuse(policy.ReasonNotReady, "%v", err)
	}
	tokens := headers.Get("token")
	if len(tokens) != 1 {
		return nil, policy.Refuse(policy.ReasonWrongToken, "a request carries exactly one token")
	}
	return current.grants.Authenticate(tokens[0], now)
}

// peerOf returns the caller, who has always come through a gate.
func peerOf(ctx context.Context) remote {
	p, _ := peer.FromContext(ctx)
	return p.Addr.(remote)
}

// refuse records a refusal and returns its error. The pool is nil for a stranger.
func (s *service) refuse(from remote, pool *policy.Pool, r *policy.Refusal) error {
	s.metrics.refused.WithLabelValues(string(r.Reason)).Inc()
	name, budget := "", s.wrongLog
	if pool != nil {
		name, budget = pool.Name, s.rightLog
	}
	if budget.Allow() {
		s.log.Warn("refused", "source", from.String(), "pool", name, "reason", r.Reason, "detail", r.Detail)
	}
	return status.Error(codeOf(r.Reason), r.String())
}

func codeOf(reason policy.Reason) codes.Code {
	switch reason {
	case policy.ReasonNotReady, policy.ReasonNoAddressYet:
		return codes.Unavailable
	case policy.ReasonWrongToken, policy.ReasonExpiredToken:
		return codes.Unauthenticated
	case policy.ReasonRateLimited, policy.ReasonTooLarge:
		return codes.ResourceExhausted
	case policy.ReasonMalformed, policy.ReasonUnsupportedKey:
		return codes.InvalidArgument
	default:
		return codes.PermissionDenied
	}
}
