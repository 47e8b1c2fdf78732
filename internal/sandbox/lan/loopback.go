package lan

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"syscall"
)

// Loopback is the Wire of real TCP sockets. It refuses addresses off loopback.
type Loopback struct{}

// Listen implements Wire.
func (Loopback) Listen(ctx context.Context, addr netip.AddrPort) (net.Listener, error) {
	if !Reachable(addr.Addr()) {
		return nil, fmt.Errorf("listen on %s: not a loopback address", addr)
	}
	return new(net.ListenConfig).Listen(ctx, "tcp4", addr.String())
}

// Dial implements Wire.
func (Loopback) Dial(ctx context.Context, addr netip.AddrPort) (net.Conn, error) {
	if !Reachable(addr.Addr()) {
		return nil, dialError(addr, syscall.ENETUNREACH)
	}
	return new(net.Dialer).DialContext(ctx, "tcp", addr.String())
}

// Range is a /24 of loopback addresses that no other sandbox uses.
type Range struct {
	// Claim is the socket whose existence holds the range, so the kernel frees
	// the range however the process ends. The owner may serve on it.
	Claim net.Listener

	base  [4]byte
	ports atomic.Uint32
}

const (
	claimHost     = 1
	claimPort     = 20000
	backstageHost = 2
	backstagePort = 21000
)

// ClaimRange takes a free Range, until its Claim is closed.
func ClaimRange(ctx context.Context) (*Range, error) {
	var err error
	for range 32 {
		// The low ranges are left to resolvers and to people's own aliases.
		r := &Range{base: [4]byte{127, byte(16 + rand.IntN(224)), byte(rand.IntN(256))}}
		if r.Claim, err = (Loopback{}).Listen(ctx, netip.AddrPortFrom(r.Addr(claimHost), claimPort)); err == nil {
			return r, nil
		}
	}
	return nil, fmt.Errorf("claim a loopback range (all of 127.0.0.0/8 must be local, as on Linux): %w", err)
}

// Prefix returns the range's addresses.
func (r *Range) Prefix() netip.Prefix { return netip.PrefixFrom(r.Addr(0), 24) }

// Addr returns the address with the given last byte. The Range itself uses
// those below 10.
func (r *Range) Addr(host byte) netip.Addr {
	addr := r.base
	addr[3] = host
	return netip.AddrFrom4(addr)
}

// Backstage returns a fresh port for a real program to bind. Hosts [Forward] to
// it, so the program follows their addresses and faults without knowing.
func (r *Range) Backstage() netip.AddrPort {
	return netip.AddrPortFrom(r.Addr(backstageHost), uint16(backstagePort+r.ports.Add(1)))
}

// Forward relays a port of link to a program that listens on backstage. stop
// closes the port and its connections.
func Forward(link *Link, port uint16, backstage netip.AddrPort) (stop func(), err error) {
	ln, err := link.Listen(port)
	if err != nil {
		return nil, err
	}
	var relays sync.WaitGroup
	relays.Go(func() {
		for {
			front, err := ln.Accept()
			if err != nil {
				return
			}
			relays.Go(func() {
				back, err := Loopback{}.Dial(context.Background(), backstage)
				if err != nil {
					_ = front.Close()
					return
				}
				Splice(front, back)
			})
		}
	})
	return func() {
		_ = ln.Close()
		relays.Wait()
	}, nil
}

// Splice copies both ways until either side ends, then closes both.
func Splice(a, b net.Conn) {
	relay := func(to, from net.Conn) {
		_, _ = io.Copy(to, from) // either end may hang up at any time
		_ = to.Close()
		_ = from.Close()
	}
	var back sync.WaitGroup
	back.Go(func() { relay(a, b) })
	relay(b, a)
	back.Wait()
}
