package lan

import (
	"context"
	"fmt"
	"math/bits"
	"math/rand/v2"
	"net"
	"net/netip"
	"sync/atomic"
)

// Range is one or more adjacent /24 blocks of loopback addresses that no other
// sandbox uses.
type Range struct {
	prefix netip.Prefix
	// claims are the sockets whose existence holds each block, so the kernel
	// frees the range however the process ends.
	claims []net.Listener
	ports  atomic.Uint32
}

const (
	claimHost     = 1
	claimPort     = 20000
	backstageHost = 2
	backstagePort = 21000
)

// ClaimRange takes a free Range of at least so many blocks on wire, until it is
// closed. On a wire in memory, which nobody shares, it is always the same one.
func ClaimRange(ctx context.Context, wire Wire, blocks int) (*Range, error) {
	// The low ranges are left to resolvers and to people's own aliases.
	base := [4]byte{127, 16}
	var err error
	for range 32 {
		if _, private := wire.(*Memory); !private {
			base[1], base[2] = byte(16+rand.IntN(224)), byte(rand.IntN(256))
		}
		r := &Range{prefix: netip.PrefixFrom(netip.AddrFrom4(base), 24-bits.Len(uint(blocks-1))).Masked()}
		if err = r.claim(ctx, wire); err == nil {
			return r, nil
		}
		r.Close()
	}
	return nil, fmt.Errorf("claim a loopback range (all of 127.0.0.0/8 must be local, as on Linux): %w", err)
}

func (r *Range) claim(ctx context.Context, wire Wire) error {
	for block := range 1 << (24 - r.prefix.Bits()) {
		socket, err := wire.Listen(ctx, netip.AddrPortFrom(r.Addr(block, claimHost), claimPort))
		if err != nil {
			return err
		}
		r.claims = append(r.claims, socket)
	}
	return nil
}

// Close frees the range.
func (r *Range) Close() {
	for _, socket := range r.claims {
		_ = socket.Close()
	}
}

// Socket returns a socket that is open for as long as the range is held. The
// owner may serve on it.
func (r *Range) Socket() net.Listener { return r.claims[0] }

// Prefix returns the range's addresses.
func (r *Range) Prefix() netip.Prefix { return r.prefix }

// Addr returns the address of a block with the given last byte. The Range itself
// uses those below 10.
func (r *Range) Addr(block int, host byte) netip.Addr {
	addr := r.prefix.Addr().As4()
	addr[2], addr[3] = addr[2]+byte(block), host
	return netip.AddrFrom4(addr)
}

// Backstage returns a fresh port for a real program to bind. Hosts [Forward] to
// it, so the program follows their addresses and faults without knowing.
func (r *Range) Backstage() netip.AddrPort {
	return netip.AddrPortFrom(r.Addr(0, backstageHost), uint16(backstagePort+r.ports.Add(1)))
}
