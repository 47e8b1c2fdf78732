package talos

import (
	"net/netip"
	"slices"
	"sync"

	"lemnos.dev/lemnos/internal/engine/facts"
)

// maxIdle bounds the connections that are kept. It is above the number of
// machines that a run waits for at once, and far below the size of a fleet.
const maxIdle = 128

// pool keeps the connections of recent looks, since a step looks at the same
// few machines again and again.
type pool struct {
	mu sync.Mutex
	// idle is oldest first.
	idle []*session
}

// take returns an idle session for the caller's sole use, or nil.
func (p *pool) take(address netip.Addr) *session {
	p.mu.Lock()
	defer p.mu.Unlock()
	i := slices.IndexFunc(p.idle, func(s *session) bool { return s.address == address })
	if i < 0 {
		return nil
	}
	s := p.idle[i]
	p.idle = slices.Delete(p.idle, i, i+1)
	return s
}

func (p *pool) put(s *session) {
	p.mu.Lock()
	p.idle = append(p.idle, s)
	p.mu.Unlock()
	p.trim(maxIdle)
}

// release keeps a session that has worked and is worth keeping, and closes any other.
func (c *Client) release(s *session, worked bool) {
	if worked && s.state == facts.Configured && s.address.IsValid() {
		c.pool.put(s)
	} else {
		s.close()
	}
}

// trim closes the oldest sessions until some are left.
func (p *pool) trim(keep int) {
	p.mu.Lock()
	n := max(len(p.idle)-keep, 0)
	surplus := slices.Clone(p.idle[:n])
	p.idle = slices.Delete(p.idle, 0, n)
	p.mu.Unlock()

	for _, s := range surplus {
		s.close()
	}
}
