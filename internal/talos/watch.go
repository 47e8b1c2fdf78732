package talos

import (
	"context"
	"net/netip"
	"sync"
	"time"

	cosiapi "github.com/cosi-project/runtime/api/v1alpha1"
	"github.com/siderolabs/talos/pkg/machinery/resources/config"
	"github.com/siderolabs/talos/pkg/machinery/resources/runtime"
	"google.golang.org/grpc/metadata"

	"lemnos.dev/lemnos/internal/engine/facts"
)

const (
	// A watch has no deadline, so a call that has one shows that its connection
	// lives. apid closes a connection that sends keepalive pings this often.
	checkEvery = 30 * time.Second
	// The bounds of the pause before a watch or a connection is opened again.
	leastPause, mostPause = time.Second, 30 * time.Second
)

// watched are the resources whose changes show most others.
var watched = []struct{ namespace, kind, id string }{
	{runtime.NamespaceName, runtime.MachineStatusType, runtime.MachineStatusID},
	{config.NamespaceName, config.MachineConfigType, config.ActiveID},
}

// Watch calls changed, from several goroutines, whenever a node may have
// changed, until ctx ends. One of the hosts at a time forwards all the watches.
// A worker that falls silent without closing its connections goes unnoticed.
func (c *Client) Watch(ctx context.Context, hosts []string, nodes []netip.Addr, changed func()) {
	for i, wait := 0, leastPause; len(hosts) > 0; i++ {
		s, err := c.connect(ctx, hosts[i%len(hosts)], netip.Addr{})
		if err == nil {
			if s.state == facts.Configured && s.ping(ctx) == nil {
				s.watchAll(ctx, nodes, changed)
				wait = leastPause
			}
			s.close()
		}
		if !pause(ctx, &wait) {
			return
		}
	}
}

// WatchEach is Watch for workers that nothing forwards to, with a connection to each.
func (c *Client) WatchEach(ctx context.Context, nodes []netip.Addr, changed func()) {
	var watches sync.WaitGroup
	for _, node := range nodes {
		watches.Go(func() { c.Watch(ctx, []string{node.String()}, []netip.Addr{{}}, changed) })
	}
	watches.Wait()
}

// watchAll returns when the connection has died.
func (s *session) watchAll(ctx context.Context, nodes []netip.Addr, changed func()) {
	var watches sync.WaitGroup
	defer watches.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	broken := make(chan struct{}, 1)
	for _, node := range nodes {
		ctx := ctx
		if node.IsValid() {
			ctx = metadata.AppendToOutgoingContext(ctx, "node", node.String())
		}
		for _, w := range watched {
			request := &cosiapi.WatchRequest{Namespace: w.namespace, Type: w.kind, Id: &w.id, Options: &cosiapi.WatchOptions{}, ApiVersion: 1}
			f := &follower{session: s, request: request, changed: changed, broken: broken, wait: leastPause}
			// A fleet has thousands of these. A goroutine that has decoded a message keeps a
			// stack of twice the size that waiting takes, so each turn gets a new one.
			var turn func()
			turn = func() {
				if f.advance(ctx) {
					watches.Go(turn)
				}
			}
			watches.Go(turn)
		}
	}
	for {
		select {
		case <-ctx.Done():
			return
		case <-broken:
		case <-time.After(checkEvery):
		}
		if s.ping(ctx) != nil && ctx.Err() == nil {
			changed()
			return
		}
	}
}

// follower follows one resource. Its first state counts as a change, since nobody has watched until then.
type follower struct {
	session *session
	request *cosiapi.WatchRequest
	changed func()
	// broken is told when a stream ends that has answered.
	broken chan<- struct{}

	stream   cosiapi.State_WatchClient
	answered bool
	wait     time.Duration
}

// advance opens the stream or takes its next message, and reports whether ctx lives.
// However the stream ends, it is opened again.
func (f *follower) advance(ctx context.Context) bool {
	var err error
	if f.stream == nil {
		f.stream, err = f.session.resources.Watch(ctx, f.request)
	} else if _, err = f.stream.Recv(); err == nil {
		f.answered = true
		f.changed()
	}
	if err == nil {
		return true
	}
	if f.answered && ctx.Err() == nil {
		f.wait = leastPause
		f.changed()
		select {
		case f.broken <- struct{}{}:
		default:
		}
	}
	f.stream, f.answered = nil, false
	return pause(ctx, &f.wait)
}

// pause waits, doubles the wait, and reports whether ctx lives.
func pause(ctx context.Context, wait *time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(*wait):
		*wait = min(*wait*2, mostPause)
		return true
	}
}
