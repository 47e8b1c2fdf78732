package signer

import (
	"errors"
	"net"
	"net/netip"
	"sync/atomic"
	"time"
)

// strangerBytes is how much a connection may send without a right token. It
// bounds what a TLS handshake can make the signer buffer.
const strangerBytes = 64 << 10

var errStranger = errors.New("too much data without a right token")

// A connection is one that came through a gate.
type connection struct {
	net.Conn
	gate     *gate
	source   netip.Prefix
	admitted time.Time
	read     atomic.Int64
	// trusted says that it has shown a right token.
	trusted atomic.Bool
}

// sourceOf returns an IPv4 address, or the /64 of an IPv6 one, which a single host may hold.
func sourceOf(remote net.Addr) netip.Prefix {
	tcp, _ := remote.(*net.TCPAddr)
	address := tcp.AddrPort().Addr().Unmap()
	return netip.PrefixFrom(address, min(64, address.BitLen())).Masked()
}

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
	c.gate.leave(c)
	return c.Conn.Close()
}

// A remote is a peer's address. It is how a request finds its connection, of
// which gRPC passes on nothing else.
type remote struct {
	net.Addr
	connection *connection
}

func (c *connection) RemoteAddr() net.Addr { return remote{Addr: c.Conn.RemoteAddr(), connection: c} }
