package signer

import (
	"net"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// A room is how many connections are served at once, and how many may wait. One
// that is served costs buffers and goroutines, and one that waits only its socket.
type room struct{ served, waiting int }

var (
	workerRoom = room{served: 128, waiting: 4096}
	probeRoom  = room{served: 32, waiting: 64}
)

// How long a connection keeps its place while others wait. The short grace is for
// a source with most of the places against one with none, and fits in a probe's timeout.
const (
	grace      = 5 * time.Second
	shortGrace = 500 * time.Millisecond
)

// A gate is a listener that bounds the open connections, and with them memory.
// It keeps its own queue, as one source could fill the kernel's for all others.
type gate struct {
	net.Listener
	room    room
	dropped prometheus.Counter
	// changed wakes Accept, and failed hands it the errors of the listener.
	changed chan struct{}
	failed  chan error
	closed  chan struct{}
	once    sync.Once

	mu              sync.Mutex
	served, waiting crowd
}

func newGate(l net.Listener, r room, dropped prometheus.Counter) *gate {
	g := &gate{Listener: l, room: r, dropped: dropped, changed: make(chan struct{}, 1), failed: make(chan error), closed: make(chan struct{})}
	go g.receive()
	return g
}

// receive moves connections from the kernel's queue to the gate's, until it is closed.
func (g *gate) receive() {
	for {
		raw, err := g.Listener.Accept()
		if err == nil {
			g.drop(g.enqueue(&connection{Conn: raw, gate: g, source: sourceOf(raw.RemoteAddr())}))
			g.wake()
			continue
		}
		// The server knows which errors pass, and how long to wait after them.
		select {
		case g.failed <- err:
		case <-g.closed:
			return
		}
	}
}

// enqueue lets c wait, and returns a connection to drop if there is no room.
func (g *gate) enqueue(c *connection) *connection {
	g.mu.Lock()
	defer g.mu.Unlock()
	select {
	case <-g.closed:
		return c
	default:
	}
	g.waiting.add(c)
	if len(g.waiting.members) <= g.room.waiting {
		return nil
	}
	loser := g.waiting.oldestOfLargest()
	g.waiting.remove(loser)
	return loser
}

// Accept returns a waiting connection as soon as there is a place for it.
func (g *gate) Accept() (net.Conn, error) {
	for {
		next, loser, retry := g.admit(time.Now())
		g.drop(loser)
		if next != nil {
			return next, nil
		}
		select {
		case <-g.changed:
		case <-retry:
		case err := <-g.failed:
			return nil, err
		case <-g.closed:
			return nil, net.ErrClosed
		}
	}
}

// admit gives a place, perhaps the loser's, to a connection of the source that
// has the fewest. If time alone will free a place, retry fires then.
func (g *gate) admit(now time.Time) (next, loser *connection, retry <-chan time.Time) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.waiting.members) == 0 {
		return nil, nil, nil
	}
	next = slices.MinFunc(g.waiting.members, func(a, b *connection) int { return g.served.of(a) - g.served.of(b) })
	if len(g.served.members) >= g.room.served {
		var due time.Time
		if loser, due = g.makesWayFor(next); now.Before(due) {
			return nil, nil, time.After(due.Sub(now))
		}
		g.served.remove(loser)
	}
	next.admitted = now
	g.waiting.remove(next)
	g.served.add(next)
	return next, loser, nil
}

// makesWayFor returns the connection whose place next will get, and when.
func (g *gate) makesWayFor(next *connection) (*connection, time.Time) {
	if greedy := g.served.oldestOfLargest(); g.served.of(next) == 0 && g.served.of(greedy) > g.room.served/2 {
		return greedy, greedy.admitted.Add(shortGrace)
	}
	oldest := g.served.members[0]
	return oldest, oldest.admitted.Add(grace)
}

func (g *gate) drop(c *connection) {
	if c != nil {
		g.dropped.Inc()
		_ = c.Conn.Close()
	}
}

func (g *gate) leave(c *connection) {
	g.mu.Lock()
	g.served.remove(c)
	g.mu.Unlock()
	g.wake()
}

func (g *gate) wake() {
	select {
	case g.changed <- struct{}{}:
	default:
	}
}

// Close also closes the connections: gRPC would wait for those in mid-handshake.
func (g *gate) Close() error {
	g.once.Do(func() { close(g.closed) })
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, c := range slices.Concat(g.served.members, g.waiting.members) {
		_ = c.Conn.Close()
	}
	return g.Listener.Close()
}
