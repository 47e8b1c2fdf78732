// Package node is a simulated Talos machine: its hardware and disk, its boot,
// its services, and the API that it serves.
//
// It keeps Talos's hangs and misleading answers, and allows every unsafe thing
// that Talos allows. It touches the world only through a [lan.Link] and the
// [backend] interfaces, and waits only on channels and the time package. Once
// [Machine.Close] returns, none of its goroutines is left.
//
// All that a machine knows is one state value. Each service is a goroutine that
// follows the part of the state it depends on, and every change is published as
// COSI resources before the next one begins.
package node

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"lemnos.dev/lemnos/internal/sandbox/backend"
	"lemnos.dev/lemnos/internal/sandbox/lan"
	"lemnos.dev/lemnos/internal/sandbox/live"
	"lemnos.dev/lemnos/internal/sandbox/podrun"
	"lemnos.dev/lemnos/internal/sandbox/referee"
	"lemnos.dev/lemnos/internal/sandbox/release"
	"lemnos.dev/lemnos/internal/sandbox/seed"
)

// Site is what the machines of one sandbox share.
type Site struct {
	Network *lan.Network
	Referee *referee.Referee
	// Talos is the version on the boot medium, or of the container image.
	Talos release.Release
	// RebootTime is how long a machine is away during a reboot.
	RebootTime time.Duration
	// Containers makes every machine a container on a kernel with this boot ID.
	Containers   bool
	KernelBootID string
	// Pods is nil if no pod really runs.
	Pods *podrun.Runtime

	directory    live.Value[directory]
	provided     live.Value[[]backend.Provided]
	factory      release.Factory
	etcdVersions etcdVersions
}

// Spec is one machine as it comes out of the box.
type Spec struct {
	// Lease is the address that DHCP gives it.
	Lease netip.Prefix
	UUID  string
	MAC   net.HardwareAddr
	// Seed decides the identifiers that the machine makes up.
	Seed seed.Seed
	// Guest is nil unless the machine is virtual.
	Guest *Guest

	Link       *lan.Link
	Etcd       backend.Etcd
	Kubernetes backend.Kubernetes
	Log        *slog.Logger
}

// Machine is one host. Its methods are safe for concurrent use.
type Machine struct {
	site  *Site
	spec  Spec
	state live.Value[state]
	draws atomic.Uint64

	power     sync.Mutex
	unplug    func()        // nil while the machine is unplugged
	stopped   chan struct{} // closed once it has halted
	destroyed bool
	// powered can be read while a change of power is under way.
	powered atomic.Bool
}

// New returns a machine that is switched off. Its disk is blank unless it is a guest.
func New(site *Site, spec Spec) *Machine {
	m := &Machine{site: site, spec: spec}
	m.state.Update(func(s *state) {
		s.uuid, s.lease, s.medium = spec.UUID, spec.Lease, release.Image{Release: site.Talos}
		if !site.Containers {
			s.disks = []disk{m.newDisk(0, false)}
		}
		if g := spec.Guest; g != nil {
			s.format(0, true)
			s.installed = new(site.factory.Image(g.Talos, g.Schematic))
		}
	})
	return m
}

// Addresses returns the addresses that the machine has now, its own before any
// VIP. One that is off has none.
func (m *Machine) Addresses() []netip.Addr { return m.state.Get().reachedAt() }

// LastAddress returns the address that the machine has, or had when it last ran.
func (m *Machine) LastAddress() netip.Addr { return m.state.Get().lastAddress }

// AwaitMove returns once the machine runs at an address other than its lease.
func (m *Machine) AwaitMove(ctx context.Context) error {
	_, err := m.state.Wait(ctx, func(s state) bool { return s.boot != nil && !s.has(s.lease.Addr()) })
	return err
}

// PowerOn starts the machine unless it runs. A machine without a config serves
// its API by the time this returns.
func (m *Machine) PowerOn() error {
	m.power.Lock()
	defer m.power.Unlock()
	if m.destroyed {
		return errors.New("the machine has been destroyed")
	}
	if m.running() {
		return nil
	}
	m.cutPower()

	started, stopped := make(chan error, 1), make(chan struct{})
	m.stopped = stopped
	m.powered.Store(true)
	m.unplug = live.Go(context.Background(), func(ctx context.Context) {
		defer close(stopped)
		defer m.powered.Store(false)
		m.live(ctx, started)
	})
	return <-started
}

// PowerOff pulls the plug, and reports whether the machine was running.
func (m *Machine) PowerOff() (wasRunning bool) {
	m.power.Lock()
	defer m.power.Unlock()
	wasRunning = m.running()
	m.cutPower()
	return wasRunning
}

// Powered reports whether the machine is on, whatever it runs.
func (m *Machine) Powered() bool { return m.powered.Load() }

// Close switches the machine off.
func (m *Machine) Close() { m.PowerOff() }

func (m *Machine) running() bool {
	select {
	case <-m.stopped:
		return false
	default:
		return m.unplug != nil
	}
}

func (m *Machine) cutPower() {
	if m.unplug != nil {
		m.unplug()
		m.unplug = nil
	}
}

// live boots the machine again and again until it halts. started gets the
// outcome of the first start.
func (m *Machine) live(ctx context.Context, started chan<- error) {
	report := func(err error) {
		if started != nil {
			started <- err
			started = nil
		}
	}
	for cold := true; ; {
		if m.spec.Guest != nil && m.state.Get().installed == nil {
			m.spec.Log.Info("machine has nothing to boot")
			report(nil)
			<-ctx.Done()
			return
		}
		if cold && m.state.Get().coldBootHang {
			m.spec.Log.Info("machine hangs in its firmware")
			report(nil)
			if _, err := m.state.Wait(ctx, func(s state) bool { return !s.coldBootHang }); err != nil {
				return
			}
		}
		b, err := m.start(ctx)
		report(err)
		if err == nil {
			err = b.wait()
		}
		m.spec.Log.Info("machine stopped", "cause", err)
		// Talos cannot restart its own container.
		if !errors.Is(err, errReboot) || m.site.Containers && !errors.Is(err, errRestart) || live.Sleep(ctx, m.site.RebootTime) != nil {
			return
		}
		// Secure Boot rules kexec out.
		cold = errors.Is(err, errPowerCycle) || m.state.Get().secureBoot
	}
}

// update changes the state and publishes the result. change must not block.
func (m *Machine) update(change func(*state)) {
	m.state.Update(func(s *state) {
		before := *s
		change(s)
		if err := m.spec.Link.SetAddresses(s.reachedAt()); err != nil {
			m.spec.Log.Error("an address is not usable", "error", err)
		}
		if s.boot != nil {
			s.boot.publish(&before, s)
		}
		m.announce(s)
	})
}

// draw returns the source of the machine's next identifier.
func (m *Machine) draw() seed.Seed { return m.spec.Seed.For(m.draws.Add(1)) }

// host is the machine as the referee knows it.
func (m *Machine) host(s state) referee.Host {
	host := referee.Host{Machine: m.spec.MAC.String(), Address: s.lease.Addr().String()}
	if len(s.addresses) > 0 {
		host.Address = s.address().String()
	}
	if cfg := s.identityConfig(); cfg != nil {
		host.Cluster = clusterIdentity(cfg)
		if plane := m.site.providerOf(cfg); plane != nil {
			host.Cluster = plane.Name()
		}
	}
	return host
}
