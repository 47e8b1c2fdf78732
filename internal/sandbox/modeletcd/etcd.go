// Package modeletcd is a model of etcd for simulated hosts: who is a member, who
// leads, who has quorum, and what etcd refuses, in etcd's words.
//
// Members exchange no packets. Who can talk to whom is read off the hosts' links,
// so a cut or a power failure partitions a cluster, and an idle one costs nothing.
// There is no log either: a cluster has one [backend.Database], which a member may
// use only while it has quorum. One that stops keeps a copy until it has caught up.
package modeletcd

import (
	"context"
	"errors"
	"io/fs"
	"net/netip"
	"slices"
	"sync"
	"time"

	"lemnos.dev/lemnos/internal/sandbox/backend"
	"lemnos.dev/lemnos/internal/sandbox/lan"
	"lemnos.dev/lemnos/internal/sandbox/live"
	"lemnos.dev/lemnos/internal/sandbox/pace"
	"lemnos.dev/lemnos/internal/sandbox/seed"
)

// Provider makes the etcd of each host in one sandbox.
type Provider struct {
	newDatabase func(seed.Seed) backend.Database

	mu      sync.Mutex // guards every Etcd, member and cluster
	hosts   []*Etcd
	running []*member
	changes live.Value[struct{}]
}

// NewProvider returns a Provider whose clusters start with an empty newDatabase.
func NewProvider(newDatabase func(seed.Seed) backend.Database) *Provider {
	return &Provider{newDatabase: newDatabase}
}

// change runs edit under the lock, lets the running clusters react, and wakes
// whoever waits.
func (p *Provider) change(edit func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	edit()
	p.settle()
}

func (p *Provider) settle() {
	for _, m := range slices.Clone(p.running) {
		m.cluster.settle()
	}
	p.changes.Update(func(*struct{}) {})
}

// Etcd implements [backend.Etcd].
type Etcd struct {
	provider *Provider
	link     *lan.Link
	seed     seed.Seed
	latency  time.Duration

	data *dataDir // nil while empty
	// lives counts the seeds that this host has drawn.
	lives  int
	member *member // nil unless one runs
}

// dataDir is what survives a reboot.
type dataDir struct {
	cluster *cluster // nil if a restore failed half way
	id      uint64
	// voters is the membership as last heard of.
	voters []uint64
	// behind is what the member held when it stopped, or nil once it has caught up.
	behind *contents
	// slack is the free space in its file, apart from what the writes since
	// revision defragmented have left.
	slack        int64
	defragmented uint64
}

// New returns the etcd of the host on link.
func (p *Provider) New(link *lan.Link, s seed.Seed) *Etcd {
	e := &Etcd{provider: p, link: link, seed: s, latency: s.For("latency").Jitter(pace.Latency)}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.hosts = append(p.hosts, e)
	return e
}

// Data implements [backend.Etcd].
func (e *Etcd) Data() fs.FS {
	e.provider.mu.Lock()
	defer e.provider.mu.Unlock()
	return dataFiles{e.data}
}

// Wipe implements [backend.Etcd].
func (e *Etcd) Wipe() error {
	e.provider.change(func() { e.data = nil })
	return nil
}

// Database returns the data of the cluster in which this host's member has
// quorum, or nil. The channel is closed when the answer may differ.
func (e *Etcd) Database() (backend.Database, <-chan struct{}) {
	e.provider.mu.Lock()
	defer e.provider.mu.Unlock()
	_, changed := e.provider.changes.Watch()
	if m := e.member; m != nil && m.hasQuorum() && !m.isLearner() {
		return m.cluster.database, changed
	}
	return nil, changed
}

// Start implements [backend.Etcd].
func (e *Etcd) Start(_ context.Context, spec backend.EtcdSpec) (backend.EtcdMember, error) {
	if !lan.Reachable(spec.Address) {
		return nil, errors.New("the host has no loopback address to advertise")
	}
	if spec.CA == nil {
		return nil, errors.New("the config has no certificate authority")
	}
	m := &member{host: e, spec: spec, exited: make(chan struct{})}
	var err error
	e.provider.change(func() {
		if err = e.prepare(spec); err != nil {
			return
		}
		m.dataDir, e.member = e.data, m
		m.observeLink()
		e.provider.running = append(e.provider.running, m)
	})
	if err != nil {
		return nil, err
	}
	m.unfollow = live.Go(context.Background(), m.followLink)
	return m, nil
}

// prepare fills an empty data directory, by founding a cluster or by finding the
// one that has admitted this member.
func (e *Etcd) prepare(spec backend.EtcdSpec) error {
	switch {
	case e.data != nil && e.data.cluster == nil:
		return errors.New("etcd crashed: failed to open the database")
	case e.data != nil:
		return nil
	case len(spec.Join) == 0:
		e.found(spec, e.founder(spec.Address))
		return nil
	}
	for _, listed := range spec.Join {
		for _, other := range e.provider.running {
			if p := other.cluster.peer(listed.GetId()); p != nil && p.address == spec.Address && p.name == "" {
				e.data = &dataDir{cluster: other.cluster, id: p.id}
				return nil
			}
		}
	}
	return errors.New("cannot fetch cluster info from peer urls")
}

// founder returns the seed of an empty cluster. On Talos a host that is bootstrapped
// again gets its old IDs. Here it gets others while any host might still know those.
func (e *Etcd) founder(address netip.Addr) seed.Seed {
	if slices.ContainsFunc(e.provider.hosts, func(other *Etcd) bool { return other.data != nil }) {
		return e.nextLife()
	}
	return e.seed.For(address)
}

func (e *Etcd) found(spec backend.EtcdSpec, s seed.Seed) {
	id := s.For("member").Uint64()
	e.data = &dataDir{id: id, voters: []uint64{id}, cluster: &cluster{
		provider: e.provider, seed: s, contents: contents{database: e.provider.newDatabase(e.nextLife())},
		peers: []*peer{{id: id, address: spec.Address}}, term: 1, elections: map[string][]*candidate{},
	}}
}

func (e *Etcd) nextLife() seed.Seed {
	e.lives++
	return e.seed.For(e.lives)
}
