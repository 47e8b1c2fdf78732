package lan

import (
	"context"
	"io"
	"net"
	"net/netip"
	"os"
	"sync"
	"syscall"
	"time"

	"lemnos.dev/lemnos/internal/sandbox/live"
	"lemnos.dev/lemnos/internal/sandbox/pace"
	"lemnos.dev/lemnos/internal/sandbox/seed"
)

// Memory is a Wire that opens no socket, and so runs under testing/synctest.
//
// Each address is a slightly different distance away. What callers send to
// several hosts at one instant therefore arrives in the same order in every run.
type Memory struct {
	seed seed.Seed

	mu      sync.Mutex
	sockets map[netip.AddrPort]*socket
}

// NewMemory returns a Memory whose latencies derive from s.
func NewMemory(s seed.Seed) *Memory { return &Memory{seed: s, sockets: map[netip.AddrPort]*socket{}} }

// Listen implements Wire.
func (m *Memory) Listen(_ context.Context, addr netip.AddrPort) (net.Listener, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.sockets[addr] != nil {
		return nil, &net.OpError{Op: "listen", Net: "tcp", Addr: net.TCPAddrFromAddrPort(addr), Err: syscall.EADDRINUSE}
	}
	m.sockets[addr] = &socket{wire: m, addr: addr, accepted: make(chan net.Conn), closed: make(chan struct{})}
	return m.sockets[addr], nil
}

// Dial implements Wire.
func (m *Memory) Dial(ctx context.Context, addr netip.AddrPort) (net.Conn, error) {
	latency := m.seed.For(addr).Jitter(pace.Latency)
	if err := live.Sleep(ctx, latency); err != nil {
		return nil, &net.OpError{Op: "dial", Net: "tcp", Addr: net.TCPAddrFromAddrPort(addr), Err: err}
	}
	m.mu.Lock()
	s := m.sockets[addr]
	m.mu.Unlock()
	if s == nil {
		return nil, dialError(addr, syscall.ECONNREFUSED)
	}

	there, back := newStream(latency), newStream(latency)
	client, server := &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}, s.Addr()
	select {
	case s.accepted <- &pipe{in: there, out: back, local: server, remote: client}:
		return &pipe{in: back, out: there, local: client, remote: server}, nil
	case <-s.closed:
		return nil, dialError(addr, syscall.ECONNREFUSED)
	}
}

type socket struct {
	wire     *Memory
	addr     netip.AddrPort
	accepted chan net.Conn
	closed   chan struct{}
}

func (s *socket) Addr() net.Addr { return net.TCPAddrFromAddrPort(s.addr) }

func (s *socket) Accept() (net.Conn, error) {
	select {
	case c := <-s.accepted:
		return c, nil
	case <-s.closed:
		return nil, net.ErrClosed
	}
}

func (s *socket) Close() error {
	s.wire.mu.Lock()
	defer s.wire.mu.Unlock()
	if s.wire.sockets[s.addr] == s {
		delete(s.wire.sockets, s.addr)
		close(s.closed)
	}
	return nil
}

// pipe is one end of a connection. Its writes never block, so no caller holds a
// lock while virtual time would have to pass.
type pipe struct {
	in, out       *stream
	local, remote net.Addr
}

func (p *pipe) Read(b []byte) (int, error)       { return p.in.read(b) }
func (p *pipe) Write(b []byte) (int, error)      { return p.out.write(b) }
func (p *pipe) LocalAddr() net.Addr              { return p.local }
func (p *pipe) RemoteAddr() net.Addr             { return p.remote }
func (p *pipe) SetDeadline(t time.Time) error    { return p.SetReadDeadline(t) }
func (p *pipe) SetWriteDeadline(time.Time) error { return nil }

func (p *pipe) SetReadDeadline(t time.Time) error {
	p.in.change(func(s *stream) { s.deadline = t })
	return nil
}

func (p *pipe) Close() error {
	p.in.change(func(s *stream) { s.abandoned, s.queue = true, nil })
	p.out.change(func(s *stream) {
		if !s.ended {
			s.ended, s.queue = true, append(s.queue, segment{due: time.Now().Add(s.latency)})
		}
	})
	return nil
}

// stream is one direction of a connection. It has one reader at a time.
type stream struct {
	latency time.Duration
	wake    chan struct{}

	mu               sync.Mutex
	queue            []segment
	deadline         time.Time
	ended, abandoned bool // by the writer, by the reader
}

// segment is what was written at one instant. One without data ends the stream.
type segment struct {
	data []byte
	due  time.Time
}

func newStream(latency time.Duration) *stream {
	return &stream{latency: latency, wake: make(chan struct{}, 1)}
}

func (s *stream) change(change func(*stream)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(s)
	s.signal()
}

func (s *stream) signal() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

func (s *stream) write(b []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	due, last := time.Now().Add(s.latency), len(s.queue)-1
	switch {
	case s.ended:
		return 0, net.ErrClosed
	case s.abandoned || len(b) == 0:
	case last >= 0 && s.queue[last].due.Equal(due):
		s.queue[last].data = append(s.queue[last].data, b...)
	default:
		s.queue = append(s.queue, segment{append([]byte(nil), b...), due})
		s.signal()
	}
	return len(b), nil
}

func (s *stream) read(b []byte) (int, error) {
	for {
		n, until, err := s.take(b)
		if n > 0 || err != nil || len(b) == 0 {
			return n, err
		}
		if until.IsZero() {
			<-s.wake
			continue
		}
		timer := time.NewTimer(time.Until(until))
		select {
		case <-s.wake:
			timer.Stop()
		case <-timer.C:
		}
	}
}

// take reads what has arrived, or else says when to look again.
func (s *stream) take(b []byte) (n int, until time.Time, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	switch {
	case s.abandoned:
		return 0, until, net.ErrClosed
	case !s.deadline.IsZero() && !now.Before(s.deadline):
		return 0, until, os.ErrDeadlineExceeded
	case len(s.queue) == 0:
		return 0, s.deadline, nil
	}
	switch head := &s.queue[0]; {
	case head.due.After(now):
		if !s.deadline.IsZero() && s.deadline.Before(head.due) {
			return 0, s.deadline, nil
		}
		return 0, head.due, nil
	case head.data == nil:
		return 0, until, io.EOF
	default:
		n = copy(b, head.data)
		if head.data = head.data[n:]; len(head.data) == 0 {
			s.queue = s.queue[1:]
		}
		return n, until, nil
	}
}
