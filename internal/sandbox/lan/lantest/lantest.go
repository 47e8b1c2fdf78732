// Package lantest has a wire in memory, on which no packet can leave and
// testing/synctest can run.
package lantest

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"sync"
	"syscall"

	"google.golang.org/grpc/test/bufconn"
)

// Wire implements [lan.Wire]. The zero Wire is ready for use.
type Wire struct {
	mu        sync.Mutex
	listeners map[netip.AddrPort]*bufconn.Listener
	dialed    []netip.AddrPort
}

// Listen takes addr over from any earlier listener.
func (w *Wire) Listen(_ context.Context, addr netip.AddrPort) (net.Listener, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.listeners == nil {
		w.listeners = map[netip.AddrPort]*bufconn.Listener{}
	}
	w.listeners[addr] = bufconn.Listen(64 << 10)
	return w.listeners[addr], nil
}

// Dial is refused unless something listens at addr.
func (w *Wire) Dial(ctx context.Context, addr netip.AddrPort) (net.Conn, error) {
	w.mu.Lock()
	w.dialed = append(w.dialed, addr)
	listener := w.listeners[addr]
	w.mu.Unlock()
	if listener != nil {
		if conn, err := listener.DialContext(ctx); err == nil {
			return conn, nil
		}
	}
	return nil, syscall.ECONNREFUSED
}

// Dialed returns every address that Dial was given.
func (w *Wire) Dialed() []netip.AddrPort {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.dialed)
}
