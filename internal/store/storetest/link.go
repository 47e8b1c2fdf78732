package storetest

import (
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// Outage is what becomes of a Link.
type Outage int

// The outages.
const (
	// Gone drops every connection and refuses new ones, as a dead server does.
	Gone Outage = iota
	// Silent keeps connections open and carries nothing.
	Silent
	// Blip drops the connections that are open, once.
	Blip
)

// Link returns another endpoint for the server, which has an outage once it has
// carried some bytes in either direction. The server itself stays up, so that a
// test can see what was left.
func (s *Seaweed) Link(t testing.TB, after int64, outage Outage) (endpoint string) {
	t.Helper()
	listener, err := net.Listen("tcp", net.JoinHostPort(loopback, "0"))
	check(t, err)
	l := &link{listener: listener, outage: outage}
	l.left.Store(after)
	go l.serve(strings.TrimPrefix(s.Endpoint, "http://"))
	t.Cleanup(func() {
		_ = listener.Close()
		l.drop()
	})
	return "http://" + listener.Addr().String()
}

type link struct {
	listener net.Listener
	outage   Outage
	left     atomic.Int64
	strike   sync.Once

	mu   sync.Mutex
	open []net.Conn
}

func (l *link) serve(server string) {
	for {
		near, err := l.listener.Accept()
		if err != nil {
			return
		}
		far, err := net.Dial("tcp", server)
		if err != nil {
			_ = near.Close()
			continue
		}
		l.mu.Lock()
		l.open = append(l.open, near, far)
		l.mu.Unlock()
		go l.carry(near, far)
		go l.carry(far, near)
	}
}

func (l *link) carry(to io.WriteCloser, from io.Reader) {
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		if l.left.Add(-int64(n)) < 0 {
			if l.outage == Silent {
				return
			}
			if l.strike.Do(l.fail); l.outage == Gone {
				break
			}
		}
		if _, writeErr := to.Write(buffer[:n]); err != nil || writeErr != nil {
			break
		}
	}
	_ = to.Close()
}

func (l *link) fail() {
	if l.outage == Gone {
		_ = l.listener.Close()
	}
	l.drop()
}

func (l *link) drop() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, conn := range l.open {
		_ = conn.Close()
	}
}
