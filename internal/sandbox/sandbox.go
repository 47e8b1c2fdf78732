// Package sandbox runs simulated Talos hosts on loopback addresses, with real
// etcd and Kubernetes control planes behind them.
//
// It shares no code with the Lemnos engine, so it cannot share its mistakes.
// Sandboxes run side by side without root, never dial off loopback, and leave
// no process behind.
package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/google/uuid"

	"lemnos.dev/lemnos/internal/sandbox/lan"
	"lemnos.dev/lemnos/internal/sandbox/node"
	"lemnos.dev/lemnos/internal/sandbox/realetcd"
	"lemnos.dev/lemnos/internal/sandbox/realkube"
	"lemnos.dev/lemnos/internal/sandbox/referee"
	"lemnos.dev/lemnos/internal/sandbox/release"
)

// The last byte of each address in a sandbox's range.
const (
	vipHost    = 10
	firstHost  = 11
	firstSpare = 200
	lastSpare  = 254
)

// MaxHosts is the most hosts that a sandbox has addresses for.
const MaxHosts = firstSpare - firstHost

// Options describe a sandbox.
type Options struct {
	// Dir gets the hosts' data and logs, in a subdirectory that Start empties.
	Dir   string
	Hosts int
	// Talos is the version that hosts boot. The default is [release.Default].
	Talos string
	// Containers makes the hosts Talos containers rather than metal.
	Containers bool
	RebootTime time.Duration
	// Programs are the Kubernetes programs, from [realkube.FindPrograms].
	Programs realkube.Programs
	Log      *slog.Logger
}

// Host is a machine as it first starts.
type Host struct {
	Address string `json:"address"`
	// UUID is empty for a container.
	UUID string `json:"uuid"`
	MAC  string `json:"mac"`
}

// Sandbox is a running set of hosts. Its methods are safe for concurrent use.
type Sandbox struct {
	// Hosts start in maintenance mode.
	Hosts []Host
	// VIP is an address that no host has.
	VIP string

	options    Options
	addresses  *lan.Range
	site       *node.Site
	etcd       *realetcd.Provider
	kubernetes *realkube.Provider

	mu        sync.Mutex
	machines  []placed
	nextSpare int
	// stops end the work that faults have left waiting.
	stops []func()
}

// placed is a machine and the address that DHCP gives it.
type placed struct {
	*node.Machine
	lease netip.Addr
}

// Start returns once every host answers. ctx bounds only the start.
func Start(ctx context.Context, options Options) (*Sandbox, error) {
	if options.Hosts < 1 || options.Hosts > MaxHosts {
		return nil, fmt.Errorf("a sandbox has 1 to %d hosts, not %d", MaxHosts, options.Hosts)
	}
	talos, err := release.Parse(cmp.Or(options.Talos, release.Default))
	if err != nil {
		return nil, err
	}
	if options.Dir, err = filepath.Abs(filepath.Join(options.Dir, "sandbox-hosts")); err != nil {
		return nil, err
	}
	if err := os.RemoveAll(options.Dir); err != nil {
		return nil, fmt.Errorf("clear the data of an earlier sandbox: %w", err)
	}

	s := &Sandbox{options: options, nextSpare: firstSpare, site: &node.Site{
		Network: lan.New(lan.Loopback{}), Referee: referee.New(), Talos: talos,
		RebootTime: options.RebootTime, Containers: options.Containers, KernelBootID: uuid.NewString(),
	}}
	if s.addresses, err = lan.ClaimRange(ctx); err != nil {
		return nil, err
	}
	if s.kubernetes, err = realkube.NewProvider(ctx, options.Programs, s.addresses, s.site.Network.Dial); err != nil {
		return nil, errors.Join(err, s.addresses.Claim.Close())
	}
	s.etcd, s.VIP = realetcd.NewProvider(s.addresses), s.addresses.Addr(vipHost).String()

	for i := range byte(options.Hosts) {
		machine, host, err := s.addMachine(s.addresses.Addr(firstHost + i))
		if err == nil {
			err = machine.PowerOn()
		}
		if err != nil {
			s.Close()
			return nil, fmt.Errorf("start host %s: %w", host.Address, err)
		}
		s.Hosts = append(s.Hosts, host)
	}
	return s, nil
}

// addMachine builds a machine and leaves it switched off.
func (s *Sandbox) addMachine(lease netip.Addr) (*node.Machine, Host, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	ip, number := lease.As4(), len(s.machines)
	mac := net.HardwareAddr{0x02, 0, ip[1], ip[2], byte(number >> 8), byte(number + 1)}
	host := Host{Address: lease.String(), MAC: mac.String()}
	if !s.options.Containers {
		host.UUID = uuid.NewString()
	}
	dir := filepath.Join(s.options.Dir, fmt.Sprintf("%d-%s", number+1, lease))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, host, err
	}

	link := s.site.Network.NewLink()
	machine := node.New(s.site, node.Spec{
		Lease: netip.PrefixFrom(lease, s.addresses.Prefix().Bits()), UUID: host.UUID, MAC: mac,
		Link: link, Etcd: s.etcd.New(dir, link), Kubernetes: s.kubernetes.New(dir, link), Log: s.options.Log.With("host", lease),
	})
	s.machines = append(s.machines, placed{machine, lease})
	return machine, host, nil
}

// Subnet returns the loopback range that belongs to this sandbox.
func (s *Sandbox) Subnet() netip.Prefix { return s.addresses.Prefix() }

// Spare returns an address of the range that nothing uses, a new one each time.
func (s *Sandbox) Spare() (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.nextSpare > lastSpare {
		return "", errors.New("the sandbox has no spare address left")
	}
	s.nextSpare++
	return s.addresses.Addr(byte(s.nextSpare - 1)).String(), nil
}

// Report returns the referee's record so far.
func (s *Sandbox) Report() referee.Report { return s.site.Referee.Report() }

// Close stops every host and program, and frees the range. The files stay.
func (s *Sandbox) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, stop := range s.stops {
		stop()
	}
	var closing sync.WaitGroup
	for _, machine := range s.machines {
		closing.Go(machine.Close)
	}
	closing.Wait()
	s.kubernetes.Close()
	s.site.Network.Close()
	_ = s.addresses.Claim.Close()
}
