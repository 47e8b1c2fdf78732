package hub

import (
	"context"
	"errors"
	"io"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/agent/protocol"
	"lemnos.dev/lemnos/internal/agent/wire"
)

type service struct {
	wire.UnimplementedHubServer
	*hub

	stopping <-chan struct{}
}

var heartbeat = &wire.Down{Body: &wire.Down_Heartbeat{Heartbeat: &wire.Heartbeat{}}}

// Connect serves one stream, until it fails, expires, is revoked or is replaced.
func (h *service) Connect(stream wire.Hub_ConnectServer) error {
	c, err := callerOf(stream.Context())
	if err != nil {
		return err
	}
	ctx, cancel := context.WithDeadlineCause(stream.Context(), c.expires, status.Error(codes.Unauthenticated, "the certificate has expired"))
	defer cancel()
	tc := &v1alpha1.TalosCluster{}
	if err := h.Cache.Get(ctx, c.cluster, tc, client.UnsafeDisableDeepCopy); client.IgnoreNotFound(err) != nil {
		return status.Error(codes.Unavailable, "the hub cannot read its clusters")
	}
	if err := c.admit(tc, h.keys.Load()); err != nil {
		return err
	}
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	s := &session{caller: c, end: end, outbox: make(chan *wire.Down, 2*messageBurst), sent: map[string]sent{}}
	p, err := h.join(s)
	if err != nil {
		return err
	}
	// The reconciler admits it again, which catches a revocation since the check above.
	defer h.reports.wake(reconcile.Request{NamespacedName: c.cluster})
	defer h.leave(s)

	// Neither Recv nor Send returns before this function has, if the peer holds still.
	go func() { end(h.receive(ctx, s, stream, p)) }()
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case down := <-s.outbox:
				if err := stream.Send(down); err != nil {
					end(err)
				}
			}
		}
	}()
	select {
	case <-h.stopping:
		return status.Error(codes.Unavailable, "the manager is stopping")
	case <-ctx.Done():
	}
	if err = context.Cause(ctx); errors.Is(err, io.EOF) {
		return nil
	} else if code := status.Code(err); code != codes.Canceled && code != codes.Unknown {
		log.Log.Info("an agent's stream has ended", "cluster", c.cluster.String(), "why", protocol.OneLine(status.Convert(err).Message(), protocol.MaxText))
	}
	return err
}

// receive returns why the stream must end.
func (h *hub) receive(ctx context.Context, s *session, stream wire.Hub_ConnectServer, p *peer) error {
	silence := time.AfterFunc(greetingTime, func() { s.end(status.Error(codes.DeadlineExceeded, "the agent has fallen silent")) })
	defer silence.Stop()
	for {
		up, err := stream.Recv()
		if err != nil {
			return err
		}
		silence.Reset(protocol.Silence)
		if err := check(up, s.hello.Load() != nil); err != nil {
			return status.Error(codes.InvalidArgument, err.Error())
		}
		// A sender that is too fast is made to wait.
		delay := p.limiter.Reserve().Delay()
		if up.GetEvents() != nil {
			delay = max(delay, p.stores.Reserve().Delay())
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(delay):
		}
		switch body := up.GetBody().(type) {
		case *wire.Up_Hello:
			s.post(heartbeat)
			s.hello.Store(body.Hello)
			h.reports.wake(reconcile.Request{NamespacedName: s.cluster})
		case *wire.Up_Heartbeat:
			s.post(heartbeat)
		case *wire.Up_Report:
			s.report.Store(body.Report)
			h.reports.wake(reconcile.Request{NamespacedName: s.cluster})
		case *wire.Up_Events:
			stored, err := h.store(ctx, s.cluster, body.Events)
			if err != nil {
				log.Log.Error(err, "cannot store an agent's events", "cluster", s.cluster.String())
				return status.Error(codes.Unavailable, "the events could not be stored; send them again")
			}
			s.post(&wire.Down{Body: &wire.Down_Ack{Ack: &wire.Ack{Sequence: stored}}})
		}
	}
}
