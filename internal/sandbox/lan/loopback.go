package lan

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"sync"
	"syscall"
	"time"
)

// Loopback is the Wire of real TCP sockets. It refuses addresses off loopback.
type Loopback struct{}

// Listen implements Wire.
func (Loopback) Listen(ctx context.Context, addr netip.AddrPort) (net.Listener, error) {
	if !Reachable(addr.Addr()) {
		return nil, fmt.Errorf("listen on %s: not a loopback address", addr)
	}
	// A child that is being started holds a copy of every socket until it runs its
	// program, and so keeps a port that was just closed for a moment longer.
	for deadline := time.Now().Add(2 * time.Second); ; time.Sleep(10 * time.Millisecond) {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp4", addr.String())
		if !errors.Is(err, syscall.EADDRINUSE) || time.Now().After(deadline) {
			return listener, err
		}
	}
}

// Dial implements Wire.
func (Loopback) Dial(ctx context.Context, addr netip.AddrPort) (net.Conn, error) {
	if !Reachable(addr.Addr()) {
		return nil, dialError(addr, syscall.ENETUNREACH)
	}
	return new(net.Dialer).DialContext(ctx, "tcp", addr.String())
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
