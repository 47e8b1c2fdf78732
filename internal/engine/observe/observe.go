// Package observe gathers facts. It only reads, never with a dry run, and
// never fails: what does not answer is reported as not answering.
package observe

import (
	"context"
	"net/netip"
	"sync"
	"time"

	"lemnos.dev/lemnos/internal/engine/facts"
)

// maxLooks bounds the machines that are read at once. A silent machine holds
// its place until its deadline, so there are many.
const maxLooks = 64

// Machines reads one machine, within a deadline of its own.
type Machines interface {
	Look(ctx context.Context, address netip.Addr) *facts.Machine
}

// Kubernetes reads the cluster's API, within a deadline of its own.
type Kubernetes interface {
	Look(ctx context.Context, node string) facts.Kubernetes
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
	if scope.Kubernetes {
		wg.Go(func() { f.Kubernetes = o.kubernetes.Look(ctx, scope.Node) })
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
	return f
}
