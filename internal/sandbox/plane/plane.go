// Package plane runs a Kubernetes control plane that no Talos is under: real etcd, API
// servers, controller manager and scheduler, and Nodes with simulated kubelets.
//
// Each has a loopback range of its own, and reaches every sandbox on this computer.
package plane

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"lemnos.dev/lemnos/internal/sandbox/backend"
	"lemnos.dev/lemnos/internal/sandbox/lan"
	"lemnos.dev/lemnos/internal/sandbox/live"
	"lemnos.dev/lemnos/internal/sandbox/node"
	"lemnos.dev/lemnos/internal/sandbox/podrun"
	"lemnos.dev/lemnos/internal/sandbox/realetcd"
	"lemnos.dev/lemnos/internal/sandbox/realkube"
	"lemnos.dev/lemnos/internal/sandbox/referee"
)

const (
	// ownHost is the last byte of the address of etcd and the API servers.
	ownHost = 10
	// MaxOthers is how many addresses [Plane.Other] has.
	MaxOthers = 254 - ownHost

	controlPlaneDir = "control-plane"
)

// Options describe a control plane.
type Options struct {
	// Name is unique among the control planes of a Site.
	Name string
	// Dir gets the data and logs. Open empties it.
	Dir      string
	Programs realkube.Programs
	// Lemnosd is the program that pods run, as for [podrun.NewRuntime].
	Lemnosd string
	// Site, if set, has the Talos hosts that may join, and the referee that watches.
	Site *node.Site
	Log  *slog.Logger
}

// Plane is a cluster's keys, addresses and etcd. Its methods are safe for concurrent use.
type Plane struct {
	// Pods has the processes of the pods on the Plane's own Nodes.
	Pods *podrun.Runtime

	options   Options
	keys      keys
	addresses *lan.Range
	network   *lan.Network
	link      *lan.Link
	etcd      *realetcd.Etcd
	programs  *realkube.Provider
	referee   *referee.Referee
	// servers are the API servers that answer, oldest first.
	servers live.Value[[]netip.AddrPort]
	started atomic.Pointer[started]

	mu sync.Mutex
	// release undoes what has been started, in reverse order.
	release []func()
}

// Open starts etcd, and no API server yet. ctx bounds only the start.
func Open(ctx context.Context, options Options) (*Plane, error) {
	p := &Plane{options: options, network: lan.New(lan.Loopback{}), referee: referee.New()}
	if err := p.open(ctx); err != nil {
		p.Close()
		return nil, err
	}
	if site := options.Site; site != nil {
		p.referee = site.Referee
		p.onClose(site.Provide(p))
	}
	return p, nil
}

func (p *Plane) open(ctx context.Context) (err error) {
	if p.options.Dir, err = filepath.Abs(p.options.Dir); err != nil {
		return err
	}
	if err := errors.Join(os.RemoveAll(p.options.Dir), os.MkdirAll(p.in(controlPlaneDir), 0o700)); err != nil {
		return err
	}
	if p.keys, err = newKeys(); err != nil {
		return err
	}
	if p.addresses, err = lan.ClaimRange(ctx, lan.Loopback{}, 1); err != nil {
		return err
	}
	p.onClose(p.addresses.Close)
	p.onClose(p.network.Close)
	if p.Pods, err = podrun.NewRuntime(p.options.Lemnosd, p.in("pods"), p.addresses); err != nil {
		return err
	}
	p.onClose(p.Pods.Close)
	if p.link, err = p.PlugIn(p.Address()); err != nil {
		return err
	}
	p.etcd = realetcd.NewProvider(p.addresses).New(p.in(controlPlaneDir), p.link)
	member, err := p.etcd.Start(ctx, backend.EtcdSpec{Name: "etcd", Address: p.Address(), CA: p.keys.etcd})
	if err != nil {
		return fmt.Errorf("start etcd: %w", err)
	}
	p.onClose(func() { member.Stop(false) })
	if p.programs, err = realkube.NewProvider(ctx, p.options.Programs, p.addresses, p.network.Dial); err != nil {
		return err
	}
	p.onClose(p.programs.Close)
	return nil
}

// Close kills every pod and program, and frees the range. The files stay. It may be
// called again. The caller has ended its own calls of [Plane.Run].
func (p *Plane) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, release := range slices.Backward(p.release) {
		release()
	}
	p.release = nil
}

// Name implements [backend.Provided].
func (p *Plane) Name() string { return p.options.Name }

// Address is where etcd and the API servers are.
func (p *Plane) Address() netip.Addr { return p.addresses.Addr(0, ownHost) }

// Other returns an address for a Node or a load balancer. i is below [MaxOthers].
func (p *Plane) Other(i int) netip.Addr { return p.addresses.Addr(0, byte(ownHost+1+i)) }

// PlugIn returns a link that has the address.
func (p *Plane) PlugIn(address netip.Addr) (*lan.Link, error) {
	link := p.network.NewLink()
	return link, link.SetAddresses([]netip.Addr{address})
}

func (p *Plane) onClose(release func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.release = append(p.release, release)
}

func (p *Plane) in(name string) string { return filepath.Join(p.options.Dir, name) }

// judged is a part of the cluster as the referee knows it.
func (p *Plane) judged(part string, address netip.Addr) referee.Host {
	return referee.Host{Machine: part, Address: address.String(), Cluster: p.Name()}
}
