// Package modelkube is a model of the Kubernetes control plane for simulated
// hosts, on top of the model of etcd.
//
// Outside clients get the API over real TLS and HTTP. The hosts themselves dial
// as they would, so that the network decides which API server they reach, and then
// call its store directly. Nothing polls: a cluster at rest costs nothing.
package modelkube

import (
	"context"
	"net/netip"
	"sync"
	"time"

	"lemnos.dev/lemnos/internal/sandbox/backend"
	"lemnos.dev/lemnos/internal/sandbox/lan"
	"lemnos.dev/lemnos/internal/sandbox/live"
	"lemnos.dev/lemnos/internal/sandbox/modeletcd"
	"lemnos.dev/lemnos/internal/sandbox/modelkube/controllers"
	"lemnos.dev/lemnos/internal/sandbox/modelkube/store"
	"lemnos.dev/lemnos/internal/sandbox/pace"
	"lemnos.dev/lemnos/internal/sandbox/seed"
)

// NewDatabase returns what a new etcd cluster holds for Kubernetes.
func NewDatabase(s seed.Seed) backend.Database { return store.New(s) }

// Provider makes the control plane of each host in one sandbox. The zero
// Provider is ready for use.
type Provider struct {
	// serving holds the API servers that can answer now, at each of their addresses.
	serving live.Value[map[netip.AddrPort]*apiServer]
	seats   sync.Map // a channel for each store, full while a host runs its controllers
}

// Kubernetes implements [backend.Kubernetes].
type Kubernetes struct {
	provider *Provider
	link     *lan.Link
	etcd     *modeletcd.Etcd
	seed     seed.Seed
	latency  time.Duration
}

// New returns the control plane of the host on link, whose etcd was made with
// [NewDatabase].
func (p *Provider) New(link *lan.Link, etcd *modeletcd.Etcd, s seed.Seed) *Kubernetes {
	return &Kubernetes{provider: p, link: link, etcd: etcd, seed: s, latency: s.For("latency").Jitter(pace.Latency)}
}

// store returns the cluster's objects, or nil while this host's etcd has no quorum.
func (k *Kubernetes) store() (*store.Store, <-chan struct{}) {
	database, changed := k.etcd.Database()
	objects, _ := database.(*store.Store)
	return objects, changed
}

// awaitQuorum returns the objects once this host's etcd has quorum, or nil once
// ctx has ended.
func (k *Kubernetes) awaitQuorum(ctx context.Context) *store.Store {
	for live.Sleep(ctx, k.latency) == nil {
		objects, changed := k.store()
		if objects != nil {
			return objects
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	return nil
}

// awaitOutage returns once this host's etcd has no quorum, or ctx has ended.
func (k *Kubernetes) awaitOutage(ctx context.Context) {
	for objects, changed := k.store(); objects != nil && ctx.Err() == nil; objects, changed = k.store() {
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

// RunControllers implements [backend.Kubernetes]. A host gives its seat up when
// its etcd loses quorum.
func (k *Kubernetes) RunControllers(ctx context.Context, spec backend.ControllersSpec) error {
	lag := k.seed.For("controllers").Jitter(pace.Reconcile)
	for objects := k.awaitQuorum(ctx); objects != nil; objects = k.awaitQuorum(ctx) {
		shared, _ := k.provider.seats.LoadOrStore(objects, make(chan struct{}, 1))
		seat, _ := shared.(chan struct{})
		stop := live.Go(ctx, func(ctx context.Context) {
			select {
			case seat <- struct{}{}:
				controllers.Run(ctx, objects, spec, lag)
				<-seat
			case <-ctx.Done():
			}
		})
		k.awaitOutage(ctx)
		stop()
	}
	return ctx.Err()
}
