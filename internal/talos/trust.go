package talos

import (
	"context"
	"net/netip"

	"lemnos.dev/lemnos/internal/authority"
	"lemnos.dev/lemnos/internal/engine/facts"
)

// Trust connects afresh with the credentials of the old CA and of the new. The
// old go first, so that an outage cannot pass for their refusal.
func (c *Client) Trust(ctx context.Context, address netip.Addr) (t facts.Trust) {
	_, oldErr := c.greet(ctx, c.trusted.Old(), address)
	issuer, err := c.greet(ctx, c.trusted.New(), address)
	if err != nil {
		t.Problem = c.describe(err)
	}
	t.AcceptsOld, t.AcceptsNew, t.ServesNew = oldErr == nil, err == nil, issuer == c.trusted.New()
	return t
}

// greet makes one call as a client of some authority, and returns the machine's.
// Where only an endpoint can reach the machine, the answer is that endpoint's.
func (c *Client) greet(ctx context.Context, client *authority.Authority, address netip.Addr) (*authority.Authority, error) {
	s, err := c.connectAs(ctx, client, address.String(), netip.Addr{})
	for _, endpoint := range c.options.Endpoints {
		if err != nil {
			s, err = c.connectAs(ctx, client, endpoint, address)
		}
	}
	if err != nil {
		return nil, err
	}
	defer s.close()
	return s.issuer, s.ping(ctx)
}
