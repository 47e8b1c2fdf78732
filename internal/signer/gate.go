package signer

import (
	"errors"
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

const (
	maxConnections      = 256
	maxProbeConnections = 32
	// grace is how long a connection keeps its place against others from its source.
	grace = 5 * time.Second
	// strangerBytes is how much a connection may send without a right token. It
	// bounds what a TLS handshake can make the signer buffer.
	strangerBytes = 64 << 10
)

// A gate is a listener that bounds the open connections, and with them memory.
// It never stops accepting, for then one source could fill the kernel's queue.
type gate struct {
	net.Listener
	limit   int
	dropped prometheus.Counter
	mu      sync.Mutex
	open    []*connection // oldest first
}

func newGate(l net.Listener, limit int, dropped prometheus.Counter) *gate {
	return &gate{Listener: l, limit: limit, dropped: dropped}
}

func (g *gate) Accept() (net.Conn, error) {
	for {
		raw, err := g.Listener.Accept()
		if err != nil {
			return nil, err
		}
		c := &connection{Conn: raw, gate: g, source: sourceOf(raw.RemoteAddr()), opened: time.Now()}
		loser := g.admit(c)
		if loser != nil {
			g.dropped.Inc()
			_ = loser.Close()
		}
		if loser != c {
			return c, nil
		}
	}
}

// admit adds a connection, and returns the one to close if there is no room.
func (g *gate) admit(c *connection) *connection {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.open = append(g.open, c)
	if len(g.open) <= g.limit {
		return nil
	}
	held, most := map[netip.Prefix]int{}, 0
	for _, o := range g.open {
		if o.rejected.Load() {
			return o
		}
		held[o.source]++
		most = max(most, held[o.source])
	}
	switch {
	case c.opened.Sub(g.open[0].opened) > grace:
		return g.open[0]
	case held[c.source] == most:
		// Its client dials again, while those before it finish.
		return c
	}
	return g.open[slices.IndexFunc(g.open, func(o *connection) bool { return held[o.source] == most })]
}

// sourceOf returns an IPv4 address, or the /64 of an IPv6 one, which a single host may hold.
func sourceOf(remote net.Addr) netip.Prefix {
	tcp, _ := remote.(*net.TCPAddr)
	address := tcp.AddrPort().Addr().Unmap()
	return netip.PrefixFrom(address, min(64, address.BitLen())).Masked()
}

type connection struct {
	net.Conn
	gate   *gate
	source netip.Prefix
	opened time.Time
	read   atomic.Int64
	// trusted and rejected say that it has shown a right token, and a wrong one.
	trusted, rejected atomic.Bool
}

var errStranger = errors.New("too much data without a right token")

func (c *connection) Read(p []byte) (int, error) {
	if !c.trusted.Load() {
		left := strangerBytes - c.read.Load()
		if left <= 0 {
			return 0, errStranger
		}
		p = p[:min(int64(len(p)), left)]
	}
	n, err := c.Conn.Read(p)
	c.read.Add(int64(n))
	return n, err
}

func (c *connection) Close() error {
	c.gate.mu.Lock()
	c.gate.open = slices.DeleteFunc(c.gate.open, func(o *connection) bool { return o == c })
	c.gate.mu.Unlock()
	return c.Conn.Close()
}

// A remote is a peer's address. It is how a request finds its connection, of
// which gRPC passes on nothing else.
type remote struct {
	net.Addr
	connection *connection
}

func (c *connection) RemoteAddr() net.Addr { return remote{Addr: c.Conn.RemoteAddr(), connection: c} }
