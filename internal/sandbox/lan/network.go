// Package lan is the network that simulated hosts share.
//
// Every connection a host opens goes through [Network.Dial], which accepts
// only literal loopback addresses. It never resolves a name, and it refuses
// any other address before the [Wire] underneath sees it.
package lan

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"sync"
	"syscall"

	"lemnos.dev/lemnos/internal/sandbox/live"
	"lemnos.dev/lemnos/internal/sandbox/pace"
)

// Wire carries the connections of a Network: TCP, or pipes in memory.
type Wire interface {
	Listen(ctx context.Context, addr netip.AddrPort) (net.Listener, error)
	Dial(ctx context.Context, addr netip.AddrPort) (net.Conn, error)
}

// DialFunc opens a connection to "host:port".
type DialFunc func(ctx context.Context, address string) (net.Conn, error)

// Network joins Links. When two claim one address, the later claim wins.
type Network struct {
	wire Wire

	mu     sync.Mutex // also guards the fields of every Link and listener
	links  []*Link
	claims map[netip.Addr][]*Link
}

// New returns a Network on wire.
func New(wire Wire) *Network {
	return &Network{wire: wire, claims: map[netip.Addr][]*Link{}}
}

// NewLink plugs in a host. The Link has no address yet.
func (n *Network) NewLink() *Link {
	link := &Link{network: n, listeners: map[uint16]*listener{}, conns: map[*conn]struct{}{}}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.links = append(n.links, link)
	return link
}

// Reachable reports whether a Network can carry traffic to addr.
func Reachable(addr netip.Addr) bool {
	return addr.Is4() && addr.IsLoopback()
}

// Dial connects to address. A host whose link is cut never answers.
func (n *Network) Dial(ctx context.Context, address string) (net.Conn, error) {
	target, err := netip.ParseAddrPort(address)
	if err != nil {
		host, _, _ := net.SplitHostPort(address)
		return nil, &net.OpError{Op: "dial", Net: "tcp", Err: &net.DNSError{Err: "no such host", Name: host, IsNotFound: true}}
	}
	if !Reachable(target.Addr()) {
		return nil, dialError(target, syscall.ENETUNREACH)
	}

	n.mu.Lock()
	owner := n.owner(target.Addr())
	n.mu.Unlock()
	if owner != nil {
		if err := owner.awaitCarrier(ctx); err != nil {
			return nil, err
		}
		return n.wire.Dial(ctx, target)
	}

	// The user may run something of their own there, such as a load balancer.
	if conn, err := n.wire.Dial(ctx, target); err == nil {
		return conn, nil
	}
	if err := live.Sleep(ctx, pace.NoRoute); err != nil {
		return nil, fmt.Errorf("dial %s: %w", target, err)
	}
	return nil, dialError(target, syscall.EHOSTUNREACH)
}

// Close ends every connection, including those left hanging on purpose.
func (n *Network) Close() {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, link := range n.links {
		for c := range link.conns {
			c.destroy()
		}
		clear(link.conns)
	}
}

func (n *Network) owner(addr netip.Addr) *Link {
	claims := n.claims[addr]
	if len(claims) == 0 {
		return nil
	}
	return claims[len(claims)-1]
}

// claim adds or withdraws link's claim to addr, and moves the sockets if that
// changes the owner.
func (n *Network) claim(link *Link, addr netip.Addr, held bool) error {
	before := n.owner(addr)
	n.claims[addr] = slices.DeleteFunc(n.claims[addr], func(l *Link) bool { return l == link })
	if held {
		n.claims[addr] = append(n.claims[addr], link)
	}
	after := n.owner(addr)
	if before == after {
		return nil
	}
	if before != nil {
		before.unbind(addr)
	}
	if after != nil {
		return after.bind(addr)
	}
	return nil
}

func dialError(target netip.AddrPort, errno syscall.Errno) error {
	return &net.OpError{Op: "dial", Net: "tcp", Addr: net.TCPAddrFromAddrPort(target), Err: os.NewSyscallError("connect", errno)}
}
