package lan

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"

	"lemnos.dev/lemnos/internal/sandbox/live"
)

// Link is one host's place on a Network.
type Link struct {
	network *Network
	status  live.Value[Status]

	addresses []netip.Addr
	listeners map[uint16]*listener
	conns     map[*conn]struct{}
}

// Status is what a model needs to know of a Link in place of sending packets.
type Status struct {
	Cut bool
	// Owned holds the addresses whose traffic arrives at this Link.
	Owned []netip.Addr
}

// Answers reports whether traffic to addr gets through.
func (s Status) Answers(addr netip.Addr) bool { return !s.Cut && slices.Contains(s.Owned, addr) }

// Status returns the Link's status, and a channel that its next change closes.
func (l *Link) Status() (Status, <-chan struct{}) { return l.status.Watch() }

// SetAddresses moves the host's listeners to addresses. Those that are not
// [Reachable] are left out, and connections to a lost address are closed.
func (l *Link) SetAddresses(addresses []netip.Addr) error {
	addresses = slices.DeleteFunc(slices.Clone(addresses), func(a netip.Addr) bool { return !Reachable(a) })

	l.network.mu.Lock()
	defer l.network.mu.Unlock()
	var errs []error
	for _, addr := range l.addresses {
		if !slices.Contains(addresses, addr) {
			errs = append(errs, l.network.claim(l, addr, false))
		}
	}
	for _, addr := range addresses {
		if !slices.Contains(l.addresses, addr) {
			errs = append(errs, l.network.claim(l, addr, true))
		}
	}
	l.addresses = addresses
	return errors.Join(errs...)
}

// Listen accepts connections to port on every address the host has, now or
// later. Closing the listener also closes them, as the end of a process would.
func (l *Link) Listen(port uint16) (net.Listener, error) {
	l.network.mu.Lock()
	defer l.network.mu.Unlock()
	if l.listeners[port] != nil {
		return nil, fmt.Errorf("listen on port %d: already in use", port)
	}
	ln := &listener{link: l, port: port, sockets: map[netip.Addr]net.Listener{}, accepted: make(chan net.Conn), closed: make(chan struct{})}
	l.listeners[port] = ln
	for _, addr := range l.addresses {
		if l.network.owner(addr) != l {
			continue
		}
		if err := ln.bind(addr); err != nil {
			ln.shut()
			return nil, err
		}
	}
	return ln, nil
}

// Dial connects from this host, under the rules of [Network.Dial].
func (l *Link) Dial(ctx context.Context, address string) (net.Conn, error) {
	if err := l.awaitCarrier(ctx); err != nil {
		return nil, err
	}
	raw, err := l.network.Dial(ctx, address)
	if err != nil {
		return nil, err
	}
	l.network.mu.Lock()
	defer l.network.mu.Unlock()
	return l.adopt(raw, netip.AddrPort{}), nil
}

// SetCut pulls or restores the cable. While it is out no byte passes and no
// connection is seen to close.
func (l *Link) SetCut(cut bool) {
	l.network.mu.Lock()
	defer l.network.mu.Unlock()
	l.status.Update(func(s *Status) { s.Cut = cut })
	for c := range l.conns {
		if cut {
			c.freeze(false)
		} else if gone := c.thaw(); gone {
			delete(l.conns, c)
		}
	}
}

// Strand silences, for good, the connections now open to addr. Their clients
// see neither data nor a close.
func (l *Link) Strand(addr netip.Addr) {
	l.network.mu.Lock()
	defer l.network.mu.Unlock()
	for c := range l.conns {
		if c.acceptedAt.Addr() == addr {
			c.freeze(true)
		}
	}
}

func (l *Link) awaitCarrier(ctx context.Context) error {
	_, err := l.status.Wait(ctx, func(s Status) bool { return !s.Cut })
	return err
}

func (l *Link) adopt(raw net.Conn, acceptedAt netip.AddrPort) *conn {
	c := &conn{Conn: raw, link: l, acceptedAt: acceptedAt, closed: make(chan struct{})}
	if l.status.Get().Cut {
		c.freeze(false)
	}
	l.conns[c] = struct{}{}
	return c
}

func (l *Link) bind(addr netip.Addr) error {
	l.status.Update(func(s *Status) { s.Owned = append(slices.Clip(s.Owned), addr) })
	var errs []error
	for _, ln := range l.listeners {
		errs = append(errs, ln.bind(addr))
	}
	return errors.Join(errs...)
}

func (l *Link) unbind(addr netip.Addr) {
	l.status.Update(func(s *Status) {
		s.Owned = slices.DeleteFunc(slices.Clone(s.Owned), func(a netip.Addr) bool { return a == addr })
	})
	for _, ln := range l.listeners {
		ln.unbind(addr)
	}
}

// listener merges one socket per address of a Link.
type listener struct {
	link     *Link
	port     uint16
	sockets  map[netip.Addr]net.Listener
	accepted chan net.Conn
	closed   chan struct{}
}

func (ln *listener) Accept() (net.Conn, error) {
	select {
	case c := <-ln.accepted:
		return c, nil
	case <-ln.closed:
		return nil, net.ErrClosed
	}
}

func (ln *listener) Addr() net.Addr { return &net.TCPAddr{Port: int(ln.port)} }

func (ln *listener) Close() error {
	ln.link.network.mu.Lock()
	defer ln.link.network.mu.Unlock()
	ln.shut()
	return nil
}

func (ln *listener) shut() {
	if ln.link.listeners[ln.port] != ln {
		return
	}
	delete(ln.link.listeners, ln.port)
	close(ln.closed)
	for addr := range ln.sockets {
		ln.unbind(addr)
	}
}

func (ln *listener) bind(addr netip.Addr) error {
	at := netip.AddrPortFrom(addr, ln.port)
	socket, err := ln.link.network.wire.Listen(context.Background(), at)
	if err != nil {
		return err
	}
	ln.sockets[addr] = socket
	go ln.serve(socket, at)
	return nil
}

func (ln *listener) unbind(addr netip.Addr) {
	if socket := ln.sockets[addr]; socket != nil {
		_ = socket.Close()
		delete(ln.sockets, addr)
	}
	for c := range ln.link.conns {
		if c.acceptedAt == netip.AddrPortFrom(addr, ln.port) && c.hangUp() {
			delete(ln.link.conns, c)
		}
	}
}

func (ln *listener) serve(socket net.Listener, at netip.AddrPort) {
	for {
		raw, err := socket.Accept()
		if err != nil {
			return
		}
		ln.link.network.mu.Lock()
		c, current := ln.link.adopt(raw, at), ln.sockets[at.Addr()] == socket
		ln.link.network.mu.Unlock()
		if !current {
			_ = c.Close()
			return
		}
		select {
		case ln.accepted <- c:
		case <-ln.closed:
		}
	}
}
