// Package realkube gives simulated hosts a real Kubernetes control plane, as
// child processes that end with this one however it ends.
//
// The programs reach anything beyond their own etcd and API server through a
// proxy that dials on the sandbox's network, so a webhook or an aggregated API
// cannot lead them off loopback. Flags that would get round it are left out.
// Each API server has a proxy of its own, which also leads to its cluster's Services.
package realkube

import (
	"context"
	"fmt"
	"net/netip"
	"sync"

	"lemnos.dev/lemnos/internal/sandbox/lan"
)

// Provider makes the control plane of each host in one sandbox.
type Provider struct {
	programs  Programs
	addresses *lan.Range
	dial      lan.DialFunc
	egress    *egress // for the controller managers and schedulers

	mu    sync.Mutex
	seats map[uint64]chan struct{} // by etcd cluster; full while a host runs its controllers
}

// NewProvider returns a Provider whose programs bind ports of addresses, and
// dial only with dial.
func NewProvider(ctx context.Context, programs Programs, addresses *lan.Range, dial lan.DialFunc) (*Provider, error) {
	proxy, err := startEgress(ctx, addresses.Backstage(), dial)
	if err != nil {
		return nil, fmt.Errorf("start the egress proxy: %w", err)
	}
	return &Provider{programs: programs, addresses: addresses, dial: dial, egress: proxy, seats: map[uint64]chan struct{}{}}, nil
}

// Close stops the proxy. The caller has stopped the programs.
func (p *Provider) Close() { p.egress.close() }

// Kubernetes implements [backend.Kubernetes].
type Kubernetes struct {
	provider  *Provider
	dir       string
	link      *lan.Link
	backstage netip.AddrPort
	proxy     netip.AddrPort // of the API server's egress
}

// New returns the control plane of the host on link. Its keys and logs go in dir.
func (p *Provider) New(dir string, link *lan.Link) *Kubernetes {
	return &Kubernetes{provider: p, dir: dir, link: link, backstage: p.addresses.Backstage(), proxy: p.addresses.Backstage()}
}

func (p *Provider) seat(cluster uint64) chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.seats[cluster] == nil {
		p.seats[cluster] = make(chan struct{}, 1)
	}
	return p.seats[cluster]
}
