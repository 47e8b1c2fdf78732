// Package sandbox runs simulated Talos hosts on loopback addresses. Behind them
// are real etcd and Kubernetes control planes in the full tier, and models of both
// in the light tier, which can also run in memory under virtual time.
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
	"math/rand/v2"
	"net"
	"net/netip"
	"sync"
	"time"

	"lemnos.dev/lemnos/internal/sandbox/kubeadm"
	"lemnos.dev/lemnos/internal/sandbox/lan"
	"lemnos.dev/lemnos/internal/sandbox/management"
	"lemnos.dev/lemnos/internal/sandbox/node"
	"lemnos.dev/lemnos/internal/sandbox/realkube"
	"lemnos.dev/lemnos/internal/sandbox/referee"
	"lemnos.dev/lemnos/internal/sandbox/release"
	"lemnos.dev/lemnos/internal/sandbox/seed"
)

// The last byte of each address in a block of a sandbox's range.
const (
	vipHost    = 10
	firstHost  = 11
	firstSpare = 200
	lastSpare  = 254
)

// MaxHosts is the most hosts of a full sandbox, which has one block of addresses.
// A light one has as many blocks as it needs for up to MaxLightHosts.
const (
	MaxHosts      = firstSpare - firstHost
	MaxLightHosts = 1000
)

// Options describe a sandbox.
type Options struct {
	// Dir gets the hosts' data and logs, in subdirectories that Start empties.
	Dir   string
	Hosts int
	// VMs is how many virtual machines there is room for. With any, the clouds run, and
	// KubeVirt too if there is a management cluster.
	VMs int
	// VMBootTime is how long a new VM takes to start.
	VMBootTime time.Duration
	// CRDs is a directory with KubeVirt's, CDI's and Kamaji's own CRDs, or empty for ones without a schema.
	CRDs string
	// Talos is the version that hosts boot. The default is [release.Default].
	Talos string
	// Containers makes the hosts Talos containers rather than metal.
	Containers bool
	RebootTime time.Duration
	// Light puts models in place of etcd and Kubernetes.
	Light bool
	// Virtual implies Light, and keeps every connection in memory, for use under
	// testing/synctest. The hosts are then reached only through [Sandbox.Dial].
	Virtual bool
	// Seed decides every identifier and latency. Zero draws one, unless Virtual is set.
	Seed uint64
	// Management adds a management cluster, which is real in either tier.
	Management bool
	// Kamaji installs a stand-in for it in the management cluster.
	Kamaji bool
	// KubeadmWorkers, if above zero, adds a kubeadm cluster with so many workers.
	KubeadmWorkers int
	// Lemnosd is the program of the containers whose command is /lemnosd. By default
	// it is looked for beside the executable, and then on PATH.
	Lemnosd string
	// Programs are the Kubernetes programs of the full tier and of every cluster
	// that does not run Talos, from [realkube.FindPrograms].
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
	// Management is nil unless the options ask for it.
	Management *management.Cluster
	// Kubeadm is nil unless the options ask for its workers.
	Kubeadm *kubeadm.Cluster
	// Locations is the absolute path of the clouds' manifests, if there is room for VMs.
	Locations string

	options   Options
	seed      seed.Seed
	addresses *lan.Range
	site      *node.Site
	tier      tier
	clouds    clouds
	hosted    hosted

	mu        sync.Mutex
	machines  []placed
	built     int
	nextSpare int
	// stops end the work that faults have left waiting.
	stops []func()
}

// placed is a machine and the address that DHCP gives it.
type placed struct {
	*node.Machine
	lease netip.Addr
}

func (o Options) check() error {
	limit := MaxHosts
	if o.Light {
		limit = MaxLightHosts
	}
	switch all := o.Hosts + o.VMs; {
	case o.Hosts < 0 || o.VMs < 0:
		return errors.New("a number of hosts or of VMs cannot be negative")
	case all < 1 || all > limit:
		return fmt.Errorf("a sandbox has 1 to %d hosts and VMs, not %d", limit, all)
	case o.Management && o.Virtual:
		return errors.New("a management cluster cannot reach virtual hosts")
	case o.VMs > 0 && (o.Virtual || o.Containers):
		return errors.New("VMs cannot go with containers or with virtual time")
	case o.Kamaji && !o.Management:
		return errKamajiAlone
	case o.KubeadmWorkers < 0 || o.KubeadmWorkers > kubeadm.MaxWorkers:
		return fmt.Errorf("a kubeadm cluster has 1 to %d workers, not %d", kubeadm.MaxWorkers, o.KubeadmWorkers)
	case o.KubeadmWorkers > 0 && o.Virtual:
		return errors.New("virtual hosts cannot reach a kubeadm cluster")
	}
	return nil
}

// Start returns once every host answers. ctx bounds only the start.
func Start(ctx context.Context, options Options) (*Sandbox, error) {
	options.Light = options.Light || options.Virtual
	if err := options.check(); err != nil {
		return nil, err
	}
	talos, err := release.Parse(cmp.Or(options.Talos, release.Default))
	if err != nil {
		return nil, err
	}
	if options.Seed == 0 && !options.Virtual {
		options.Seed = rand.Uint64()
	}

	s := &Sandbox{options: options, seed: seed.New(options.Seed), nextSpare: firstSpare}
	var wire lan.Wire = lan.Loopback{}
	if options.Virtual {
		wire = lan.NewMemory(s.seed.For("wire"))
	}
	s.site = &node.Site{
		Network: lan.New(wire), Referee: referee.New(), Talos: talos,
		RebootTime: options.RebootTime, Containers: options.Containers, KernelBootID: s.seed.For("kernel").UUID(),
	}
	if s.addresses, err = lan.ClaimRange(ctx, wire, 1+(options.Hosts+options.VMs-1)/MaxHosts); err != nil {
		return nil, err
	}
	if options.Light {
		s.tier = newLightTier(s.seed)
	} else if s.tier, err = newFullTier(ctx, options, s.addresses, s.site.Network.Dial); err != nil {
		s.addresses.Close()
		return nil, err
	}
	s.VIP = s.addresses.Addr(0, vipHost).String()
	if err = s.startClouds(ctx); err == nil {
		err = s.startPods(ctx)
	}
	if err == nil {
		err = s.writeLocations()
	}
	if err != nil {
		s.Close()
		return nil, err
	}

	for i := range options.Hosts {
		machine, host, err := s.addMachine(s.lease(i), nil)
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

// lease returns the address of a host or, after the last of those, one for VMs.
func (s *Sandbox) lease(i int) netip.Addr {
	return s.addresses.Addr(i/MaxHosts, byte(firstHost+i%MaxHosts))
}

// addMachine builds a machine and leaves it switched off.
func (s *Sandbox) addMachine(lease netip.Addr, guest *node.Guest) (*node.Machine, Host, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.built++
	ip, number := lease.As4(), s.built
	mac := net.HardwareAddr{0x02, 0, ip[1], ip[2], byte(number >> 8), byte(number)}
	name := fmt.Sprintf("%d-%s", number, lease)
	host := Host{Address: lease.String(), MAC: mac.String()}
	if !s.options.Containers {
		host.UUID = s.seed.For(name, "uuid").UUID()
	}
	link := s.site.Network.NewLink()
	etcd, kubernetes, err := s.tier.equip(name, link)
	if err != nil {
		return nil, host, err
	}

	machine := node.New(s.site, node.Spec{
		Lease: netip.PrefixFrom(lease, s.addresses.Prefix().Bits()), UUID: host.UUID, MAC: mac, Seed: s.seed.For(name),
		Guest: guest, Link: link, Etcd: etcd, Kubernetes: kubernetes, Log: s.options.Log.With("host", lease),
	})
	s.machines = append(s.machines, placed{machine, lease})
	return machine, host, nil
}

// Dial connects to "address:port" from outside the sandbox. It reaches nothing but
// loopback, and a blackholed host never answers.
func (s *Sandbox) Dial(ctx context.Context, _, address string) (net.Conn, error) {
	return s.site.Network.Dial(ctx, address)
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
	return s.addresses.Addr(0, byte(s.nextSpare-1)).String(), nil
}

// Report returns the referee's record so far.
func (s *Sandbox) Report() referee.Report { return s.site.Referee.Report() }

// Close stops every host and program, and frees the range. The files stay.
func (s *Sandbox) Close() {
	s.clouds.close()
	s.closeHosted()
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, stop := range s.stops {
		stop()
	}
	if s.Management != nil {
		s.Management.Close()
	}
	var closing sync.WaitGroup
	for _, machine := range s.machines {
		closing.Go(machine.Close)
	}
	closing.Wait()
	if s.site.Pods != nil {
		s.site.Pods.Close()
	}
	s.tier.close()
	s.site.Network.Close()
	s.addresses.Close()
}
