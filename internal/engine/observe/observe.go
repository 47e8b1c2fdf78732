// Package observe gathers facts. It only reads, never with a dry run, and
// never fails: what does not answer is reported as not answering.
package observe

import (
	"context"
	"net/netip"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/manifest"
)

// maxLooks bounds the machines that are read at once. A silent machine holds
// its place until its deadline, so there are many.
const maxLooks = 64

// Machines reads one machine, within a deadline of its own.
type Machines interface {
	Look(ctx context.Context, address netip.Addr) *facts.Machine
	Manifests(ctx context.Context, address netip.Addr) ([]manifest.Manifest, error)
	Trust(ctx context.Context, address netip.Addr) facts.Trust
}

// Kubernetes reads the cluster's API, within a deadline of its own.
type Kubernetes interface {
	Look(ctx context.Context, scope facts.KubernetesScope) facts.Kubernetes
	// Live returns the object that a manifest describes, or nil if there is none.
	Live(ctx context.Context, m manifest.Manifest) (*unstructured.Unstructured, error)
	// Prove answers the parts of a probe that are about Kubernetes.
	Prove(ctx context.Context, probe facts.Probe) facts.Proof
}

// Observer looks at one cluster. It is safe for concurrent use.
type Observer struct {
	machines   Machines
	kubernetes Kubernetes
	now        func() time.Time
	places     chan struct{}
}

// New returns an Observer.
func New(machines Machines, kubernetes Kubernetes, now func() time.Time) *Observer {
	return &Observer{machines: machines, kubernetes: kubernetes, now: now, places: make(chan struct{}, maxLooks)}
}

// Observe looks at everything in scope, side by side.
func (o *Observer) Observe(ctx context.Context, scope facts.Scope) *facts.Facts {
	f := &facts.Facts{Time: o.now(), Sightings: make(map[netip.Addr]*facts.Machine, len(scope.Addresses))}

	var wg sync.WaitGroup
	if scope.Kubernetes != nil {
		wg.Go(func() { f.Kubernetes = o.kubernetes.Look(ctx, *scope.Kubernetes) })
	}
	seen := make([]*facts.Machine, len(scope.Addresses))
	for i, address := range scope.Addresses {
		o.places <- struct{}{}
		wg.Go(func() {
			defer func() { <-o.places }()
			seen[i] = o.machines.Look(ctx, address)
		})
	}
	wg.Wait()

	for _, m := range seen {
		f.Sightings[m.Address] = m
	}
	if scope.Manifests && f.Kubernetes.Reachable {
		f.Manifests = o.manifests(ctx, seen, scope.Synced)
	}
	if probe := scope.Probe; probe != nil {
		if f.Proof = o.kubernetes.Prove(ctx, *probe); probe.Talos {
			f.Proof.Talos = o.machines.Trust(ctx, probe.Address)
		}
	}
	return f
}

// manifests returns all of them or none.
func (o *Observer) manifests(ctx context.Context, seen []*facts.Machine, synced map[string]string) []manifest.Manifest {
	source := slices.IndexFunc(seen, func(m *facts.Machine) bool { return m.Etcd.Voting() && m.Config != nil })
	if source < 0 {
		return nil
	}
	manifests, err := o.machines.Manifests(ctx, seen[source].Address)
	if err != nil {
		return nil
	}
	for i, m := range manifests {
		// With nothing synced yet, they are only being noted for the first time.
		if len(synced) == 0 || synced[m.Key()] == m.Hash() {
			continue
		}
		if manifests[i].Live, err = o.kubernetes.Live(ctx, m); err != nil {
			return nil
		}
	}
	return manifests
}
