// Package hetzner makes machines as servers in one project of Hetzner Cloud.
//
// A project has 3600 requests an hour. A Create that succeeds costs one, a Get one, a Delete
// two, and a List one for every 50 machines. Actions are never polled.
package hetzner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"sync"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/backend"
	"lemnos.dev/lemnos/internal/backend/vmkit"
)

// joinTime is well above what a new server takes to join its network.
const joinTime = 10 * time.Minute

// Backend implements [backend.Backend].
type Backend struct {
	owner   backend.Owner
	account v1alpha1.HetznerAccount
	token   string
	api     *hcloud.Client

	mu         sync.Mutex
	capacities map[string]v1alpha1.Capacity
}

// New makes no request. It uses account, and never the location's.
func New(owner backend.Owner, location v1alpha1.HetznerLocation, account v1alpha1.HetznerAccount, secret map[string][]byte) (*Backend, error) {
	token := strings.TrimSpace(string(secret["token"]))
	if token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, fmt.Errorf("%w: the Secret %s needs the entry token, with an API token", backend.ErrCredentials, account.SecretRef.Name)
	}
	if account.Private && account.NetworkID == 0 {
		return nil, fmt.Errorf("%w: an account that is private needs a networkID", backend.ErrInvalid)
	}
	endpoint := cmp.Or(location.Endpoint, hcloud.Endpoint)
	client, err := vmkit.Client(endpoint, location.CA)
	if err != nil {
		return nil, err
	}
	return &Backend{owner: owner, account: account, token: token, capacities: map[string]v1alpha1.Capacity{}, api: hcloud.NewClient(
		hcloud.WithEndpoint(endpoint), hcloud.WithHTTPClient(client), hcloud.WithToken(token),
		hcloud.WithApplication("lemnos", ""), hcloud.WithRetryOpts(hcloud.RetryOpts{MaxRetries: 0}),
	)}, nil
}

// List implements [backend.Backend].
func (b *Backend) List(ctx context.Context) ([]backend.Machine, error) {
	servers, err := b.api.Server.AllWithOpts(ctx, hcloud.ServerListOpts{
		ListOpts: hcloud.ListOpts{LabelSelector: vmkit.OwnerLabel + "=" + b.owner.ID},
		// A server that is made meanwhile then comes last, and shifts no page.
		Sort: []string{"id:asc"},
	})
	if err != nil {
		return nil, fmt.Errorf("list servers: %w", b.translate(err))
	}
	var machines []backend.Machine
	for _, server := range servers {
		if vmkit.Owns(b.owner, server.Labels) {
			machines = append(machines, b.describe(server))
		}
	}
	return machines, nil
}

// Get implements [backend.Backend].
func (b *Backend) Get(ctx context.Context, name string) (backend.Machine, error) {
	server, err := b.find(ctx, name)
	if err != nil {
		return backend.Machine{}, fmt.Errorf("get server %s: %w", name, err)
	}
	return b.describe(server), nil
}

// find returns the owner's server, or ErrNotFound.
func (b *Backend) find(ctx context.Context, name string) (*hcloud.Server, error) {
	if !vmkit.IsName(name) {
		return nil, backend.ErrNotFound
	}
	server, _, err := b.api.Server.GetByName(ctx, name)
	switch {
	case err != nil:
		return nil, b.translate(err)
	case server == nil || server.Name != name || !vmkit.Owns(b.owner, server.Labels):
		return nil, backend.ErrNotFound
	}
	return server, nil
}

// Delete implements [backend.Backend]. A server's disk and its primary IPs go with it.
func (b *Backend) Delete(ctx context.Context, name string) error {
	server, err := b.find(ctx, name)
	if err == nil && server.Status != hcloud.ServerStatusDeleting {
		if _, _, err = b.api.Server.DeleteWithResult(ctx, server); hcloud.IsError(err, hcloud.ErrorCodeNotFound) {
			return nil
		}
		err = b.translate(err)
	}
	if err != nil && !errors.Is(err, backend.ErrNotFound) {
		return fmt.Errorf("delete server %s: %w", name, err)
	}
	return nil
}

// Capacity implements [backend.Backend]. It asks once for each type.
func (b *Backend) Capacity(ctx context.Context, source v1alpha1.MachineSource) (v1alpha1.Capacity, error) {
	if source.Hetzner == nil {
		return v1alpha1.Capacity{}, errOtherSource
	}
	name := source.Hetzner.ServerType
	b.mu.Lock()
	capacity, known := b.capacities[name]
	b.mu.Unlock()
	if known {
		return capacity, nil
	}
	kind, _, err := b.api.ServerType.GetByName(ctx, name)
	if err != nil {
		return capacity, fmt.Errorf("get server type %s: %w", name, b.translate(err))
	}
	if kind == nil {
		return capacity, fmt.Errorf("%w: Hetzner has no server type %q", backend.ErrInvalid, name)
	}
	capacity = v1alpha1.Capacity{CPUs: int32(kind.Cores), MemoryMiB: int64(kind.Memory * 1024), DiskGiB: int64(kind.Disk) * 1e9 >> 30}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.capacities[name] = capacity
	return capacity, nil
}

func (b *Backend) describe(server *hcloud.Server) backend.Machine {
	machine := backend.Machine{Name: server.Name, Marks: vmkit.Marks(server.Labels), ProviderID: fmt.Sprintf("hcloud://%d", server.ID)}
	switch server.Status {
	case hcloud.ServerStatusInitializing, hcloud.ServerStatusStarting, hcloud.ServerStatusRebuilding:
		machine.State = v1alpha1.MachineCreating
	case hcloud.ServerStatusOff, hcloud.ServerStatusStopping:
		machine.State = v1alpha1.MachineStopped
	case hcloud.ServerStatusDeleting:
		machine.State = v1alpha1.MachineDeleting
	default: // one that migrates runs, and not knowing is no sign that it has stopped
		machine.State = v1alpha1.MachineRunning
	}

	// A server joins its network only after it exists, and until then has no address to go by.
	var ip net.IP
	if b.account.NetworkID == 0 {
		ip = server.PublicNet.IPv4.IP
	}
	for _, private := range server.PrivateNet {
		if ip == nil || private.Network != nil && private.Network.ID == b.account.NetworkID {
			ip = private.IP
		}
	}
	// One that was made before the account had a network never joins it.
	if ip == nil && time.Since(server.Created) > joinTime {
		ip = server.PublicNet.IPv4.IP
	}
	address, _ := netip.AddrFromSlice(ip) // none gives the zero address
	machine.Address = address.Unmap()
	return machine
}
