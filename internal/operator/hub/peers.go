package hub

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"k8s.io/apimachinery/pkg/types"

	"lemnos.dev/lemnos/internal/agent/wire"
)

const (
	// A cluster may send messageRate messages a second, in bursts of messageBurst. Opening a stream counts as one.
	messageRate, messageBurst = 2, 20
	// Each batch of events rewrites an AgentLog in management's etcd, so those have a slower limit too.
	storeEvery, storeBurst = 5 * time.Second, 60
	// An agent counts as connected for redialTime after a stream, and for restartTime after
	// the hub has started, so that neither a renewal nor a restart writes any status.
	redialTime, restartTime = 5 * time.Second, 30 * time.Second
)

// peer outlasts a cluster's streams, so that a new one brings no new allowance.
type peer struct {
	limiter, stores *rate.Limiter
	session         *session
	left            time.Time
}

// session is one stream.
type session struct {
	caller

	end    context.CancelCauseFunc
	hello  atomic.Pointer[wire.Hello]
	report atomic.Pointer[wire.Report]
	// outbox has room for all that can be due at once, unless the agent has stopped reading.
	outbox chan *wire.Down
	// sent is by kind of document, and only the reconciler uses it.
	sent map[string]sent
}

func (s *session) post(down *wire.Down) {
	select {
	case s.outbox <- down:
	default:
		s.end(status.Error(codes.ResourceExhausted, "the agent does not read what it is sent"))
	}
}

// join makes a session its cluster's only one.
func (h *hub) join(s *session) (*peer, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	p := h.peers[s.cluster]
	if p == nil {
		p = &peer{limiter: rate.NewLimiter(messageRate, messageBurst), stores: rate.NewLimiter(rate.Every(storeEvery), storeBurst)}
		h.peers[s.cluster] = p
	}
	if !p.limiter.Allow() {
		return nil, status.Errorf(codes.ResourceExhausted, "the cluster sends more than %d messages a second", messageRate)
	}
	if p.session != nil {
		p.session.end(status.Error(codes.Aborted, "another agent of this cluster has connected"))
	}
	p.session = s
	return p, nil
}

func (h *hub) leave(s *session) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if p := h.peers[s.cluster]; p != nil && p.session == s {
		p.session, p.left = nil, time.Now()
	}
}

// sessionOf returns a cluster's session or, if it has none, how long one may yet be expected.
func (h *hub) sessionOf(cluster types.NamespacedName) (*session, time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch p := h.peers[cluster]; {
	case p != nil:
		return p.session, time.Until(p.left.Add(redialTime))
	case h.serving.IsZero():
		return nil, restartTime
	}
	return nil, time.Until(h.serving.Add(restartTime))
}

// forget is for a cluster that is gone, once its stream is.
func (h *hub) forget(cluster types.NamespacedName) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if p := h.peers[cluster]; p != nil && p.session == nil {
		delete(h.peers, cluster)
	}
}
