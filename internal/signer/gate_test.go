package signer

import (
	"errors"
	"io"
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// A lobby is a gate in front of a listener in memory, whose callers have any address.
type lobby struct {
	arrivals chan net.Conn
	done     chan struct{}
	gate     *gate
	mu       sync.Mutex
	// accepted are the connections that the gate has let through, in order.
	accepted []net.Conn
}

func (l *lobby) Addr() net.Addr { return &net.TCPAddr{} }
func (l *lobby) Close() error   { close(l.done); return nil }

func (l *lobby) Accept() (net.Conn, error) {
	select {
	case c := <-l.arrivals:
		return c, nil
	case <-l.done:
		return nil, net.ErrClosed
	}
}

// A visitor sends zeros for ever.
type visitor struct {
	net.Conn
	address netip.Addr
	closed  atomic.Bool
}

func (v *visitor) RemoteAddr() net.Addr       { return &net.TCPAddr{IP: v.address.AsSlice()} }
func (v *visitor) Read(p []byte) (int, error) { clear(p); return len(p), nil }
func (v *visitor) Close() error               { v.closed.Store(true); return nil }

func inLobby(t *testing.T, r room, test func(*testing.T, *lobby)) {
	synctest.Test(t, func(t *testing.T) {
		l := &lobby{arrivals: make(chan net.Conn), done: make(chan struct{})}
		l.gate = newGate(l, r, prometheus.NewCounter(prometheus.CounterOpts{Name: "dropped"}))
		go func() {
			for c, err := l.gate.Accept(); err == nil; c, err = l.gate.Accept() {
				l.mu.Lock()
				l.accepted = append(l.accepted, c)
				l.mu.Unlock()
			}
		}()
		defer func() {
			check(t, l.gate.Close())
			if i := slices.IndexFunc(l.gate.waiting.members, func(c *connection) bool { return !c.Conn.(*visitor).closed.Load() }); i >= 0 {
				t.Errorf("waiting connection %d outlives the gate", i)
			}
		}()
		test(t, l)
	})
}

func (l *lobby) dial(address string, n int) []*visitor {
	var visitors []*visitor
	for range n {
		v := &visitor{address: netip.MustParseAddr(address)}
		l.arrivals <- v
		synctest.Wait()
		visitors = append(visitors, v)
	}
	return visitors
}

func (l *lobby) served() []net.Conn {
	synctest.Wait()
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.accepted)
}

func (l *lobby) hasServed(v *visitor) bool {
	return slices.ContainsFunc(l.served(), func(c net.Conn) bool { return c.(*connection).Conn == v })
}

func countClosed(visitors []*visitor) int {
	return len(slices.DeleteFunc(slices.Clone(visitors), func(v *visitor) bool { return !v.closed.Load() }))
}

func TestAThousandConnectionsOfOneSourceWaitTheirTurn(t *testing.T) {
	inLobby(t, workerRoom, func(t *testing.T, l *lobby) {
		visitors := l.dial("192.0.2.1", 1000)
		for i, v := range visitors {
			served := l.served()
			if len(served) != min(i+workerRoom.served, 1000) || served[i].(*connection).Conn != v || v.closed.Load() {
				t.Fatalf("after %d have left, %d were served, and the next is closed: %t", i, len(served), v.closed.Load())
			}
			check(t, served[i].Close())
		}
	})
}

func TestAnIdleConnectionLosesItsPlaceOnlyWhenAnotherWaits(t *testing.T) {
	inLobby(t, room{served: 2, waiting: 2}, func(t *testing.T, l *lobby) {
		idle := l.dial("192.0.2.1", 2)
		late := l.dial("192.0.2.1", 1)[0]
		time.Sleep(grace - 1)
		if l.hasServed(late) || countClosed(idle) != 0 {
			t.Fatal("a place was taken away within its grace")
		}
		time.Sleep(time.Hour)
		if !l.hasServed(late) || !idle[0].closed.Load() || idle[1].closed.Load() {
			t.Error("the oldest connection alone should have made way")
		}
	})
}

func TestOneSourceCannotShutOutAnother(t *testing.T) {
	for name, c := range map[string]struct{ greedy, sibling string }{
		"IPv4":                  {"192.0.2.1", "::ffff:192.0.2.1"},
		"a whole IPv6 /64 host": {"2001:db8::1", "2001:db8::2"},
	} {
		t.Run(name, func(t *testing.T) {
			inLobby(t, room{served: 4, waiting: 4}, func(t *testing.T, l *lobby) {
				greedy := l.dial(c.greedy, 8)
				other := l.dial("192.0.2.2", 1)[0]
				greedy = append(greedy, l.dial(c.sibling, 12)...)
				time.Sleep(shortGrace)
				if !l.hasServed(other) || other.closed.Load() {
					t.Error("the other source got no place")
				}
				if open := len(greedy) - countClosed(greedy); open != 6 {
					t.Errorf("the greedy source holds %d connections, want 3 served and 3 waiting", open)
				}
			})
		})
	}
}

func TestOnlyATrustedConnectionMaySendMuch(t *testing.T) {
	inLobby(t, workerRoom, func(t *testing.T, l *lobby) {
		l.dial("192.0.2.1", 1)
		c := l.served()[0].(*connection)
		if n, err := io.CopyN(io.Discard, c, 1<<20); n != strangerBytes || !errors.Is(err, errStranger) {
			t.Errorf("read %d bytes of a stranger, then %v", n, err)
		}
		c.trusted.Store(true)
		_, err := io.CopyN(io.Discard, c, 1<<20)
		check(t, err)
	})
}
