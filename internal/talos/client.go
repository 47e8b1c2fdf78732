// Package talos is the engine's only way to the Talos API.
//
// A connection never reconnects, so whatever was learnt about the peer holds
// for everything sent on it. Every call has a deadline. No text from a machine
// leaves the package unscrubbed.
package talos

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"time"

	"lemnos.dev/lemnos/internal/authority"
	"lemnos.dev/lemnos/internal/engine/machineconfig"
)

// Deadlines. Talos lets several calls hang for as long as the caller waits.
const (
	connectTimeout = 3 * time.Second
	readTimeout    = 10 * time.Second
	etcdTimeout    = 4 * time.Second
	writeTimeout   = 20 * time.Second
	// Talos runs the installer once before it answers an Upgrade.
	upgradeTimeout = time.Minute
	pullTimeout    = 5 * time.Minute
	defragTimeout  = 5 * time.Minute
	// A database may take any time to travel, so long as it keeps moving.
	stallTimeout = 30 * time.Second
)

// Options configure a Client.
type Options struct {
	// Authorities are those that members of the cluster chain to, the oldest first.
	Authorities []authority.Authority
	// Endpoints, if any, are control planes through which configured machines
	// are reached. Machines in maintenance mode are always dialled directly.
	Endpoints []string
	// Dial opens a TCP connection.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	// Now is the clock that certificates are checked against.
	Now func() time.Time
	// Scrubber learns the secrets of every config that passes through.
	Scrubber *machineconfig.Scrubber
	// Configs, if set, saves parsing those that the caller has parsed too.
	Configs *machineconfig.Cache
}

// Client reaches the machines of one cluster. It is safe for concurrent use.
type Client struct {
	options Options
	trusted *authority.Set
	pool    pool
}

// New returns a client. It makes no connection.
func New(options Options) (*Client, error) {
	trusted, err := authority.NewSet(options.Authorities...)
	if err != nil {
		return nil, fmt.Errorf("the Talos CA is %w", err)
	}
	options.Configs = cmp.Or(options.Configs, &machineconfig.Cache{})
	return &Client{options: options, trusted: trusted}, nil
}

// Close drops the client's idle connections.
func (c *Client) Close() { c.pool.trim(0) }
