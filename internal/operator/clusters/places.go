package clusters

import (
	"context"
	"net"
	"sync"
	"time"
)

const (
	// workersPerPlace bounds the passes that wait, which take memory but no processor.
	workersPerPlace = 8
	// silence is how long a pass keeps its place while a machine says nothing at all.
	silence = 300 * time.Millisecond
)

// places bounds the passes that are at work. One that waits for a silent machine
// gives up its place, so that the clusters which answer do not wait with it.
type places chan struct{}

// place is one pass's. It may be left more than once.
type place struct{ leave func() }

func (all places) take(ctx context.Context) (place, error) {
	select {
	case all <- struct{}{}:
		return place{sync.OnceFunc(func() { <-all })}, nil
	case <-ctx.Done():
		return place{}, context.Cause(ctx)
	}
}

// dial leaves the place unless the peer soon refuses the connection, or sends something.
func (p place) dial(ctx context.Context, network, address string) (net.Conn, error) {
	waiting := time.AfterFunc(silence, p.leave)
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		waiting.Stop()
		return nil, err
	}
	return awaited{conn, waiting}, nil
}

// awaited is a connection whose first read stops a timer.
type awaited struct {
	net.Conn

	waiting *time.Timer
}

func (c awaited) Read(into []byte) (int, error) {
	defer c.waiting.Stop()
	return c.Conn.Read(into)
}
