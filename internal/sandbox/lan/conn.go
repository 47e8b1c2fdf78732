package lan

import (
	"net"
	"net/netip"
	"sync"
	"time"
)

// conn is a connection that can fall silent. While it is frozen, reads block,
// writes pile up as in a kernel's send buffer, and a close is kept from the peer.
type conn struct {
	net.Conn
	link       *Link
	acceptedAt netip.AddrPort // zero if this side dialed
	closed     chan struct{}

	writing sync.Mutex // keeps held bytes ahead of new ones

	mu       sync.Mutex
	thawed   chan struct{} // nil unless frozen
	stranded bool
	hungUp   bool
	held     []byte
}

func (c *conn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.mu.Lock()
	thawed := c.thawed
	c.mu.Unlock()
	if thawed != nil {
		select {
		case <-thawed:
		case <-c.closed:
			return 0, net.ErrClosed
		}
	}
	return n, err
}

func (c *conn) Write(p []byte) (int, error) {
	c.writing.Lock()
	defer c.writing.Unlock()

	c.mu.Lock()
	if c.hungUp {
		c.mu.Unlock()
		return 0, net.ErrClosed
	}
	if c.thawed != nil {
		c.held = append(c.held, p...)
		c.mu.Unlock()
		return len(p), nil
	}
	held := c.held
	c.held = nil
	c.mu.Unlock()

	if len(held) > 0 {
		if _, err := c.Conn.Write(held); err != nil {
			return 0, err
		}
	}
	if len(p) == 0 {
		return 0, nil
	}
	return c.Conn.Write(p)
}

func (c *conn) Close() error {
	c.link.network.mu.Lock()
	defer c.link.network.mu.Unlock()
	if c.hangUp() {
		delete(c.link.conns, c)
	}
	return nil
}

// hangUp closes the local side, and reports whether the peer was told.
func (c *conn) hangUp() (gone bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.hungUp {
		c.hungUp = true
		close(c.closed)
	}
	if c.thawed != nil {
		_ = c.SetDeadline(time.Now()) // wakes a blocked reader
		return false
	}
	_ = c.Conn.Close()
	return true
}

func (c *conn) destroy() {
	c.hangUp()
	_ = c.Conn.Close()
}

func (c *conn) freeze(forGood bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stranded = c.stranded || forGood
	if c.thawed == nil {
		c.thawed = make(chan struct{})
	}
}

// thaw lets traffic flow again, and reports whether a withheld close went out.
func (c *conn) thaw() (gone bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.thawed == nil || c.stranded {
		return false
	}
	close(c.thawed)
	c.thawed = nil
	if c.hungUp {
		_ = c.Conn.Close()
		return true
	}
	go func() { _, _ = c.Write(nil) }() // flushes what was held; the next write reports a failure
	return false
}
