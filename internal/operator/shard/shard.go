// Package shard divides the TalosClusters among managers, each with a Lease of its own.
//
// A cluster's label says who is to keep it, and its status.shard who does. Only the keeper
// works on it, and only the keeper passes it on, once none of its own work is in flight.
// So no two managers work on one cluster at once. The one exception is a keeper whose Lease
// has run out, and which has therefore stopped: from that one, the cluster is taken.
package shard

import (
	"context"
	"fmt"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"lemnos.dev/lemnos/api/v1alpha1"
)

// LeaseName names that of a shard's leader. The main shard has no name.
func LeaseName(shard string) string {
	if shard == "" {
		return "lemnos-manager"
	}
	return "lemnos-manager-" + shard
}

// wanted keeps a cluster of Cluster API in the main shard, since its runs claim Hosts.
func wanted(tc *v1alpha1.TalosCluster) string {
	if tc.Spec.UsesCAPI() {
		return ""
	}
	return tc.Labels[v1alpha1.ShardLabel]
}

// Shard is one manager's part of the fleet.
type Shard struct {
	// Name is empty for the main one, which also keeps whatever names no cluster that exists.
	Name string
	// Namespace has the Leases.
	Namespace string
	Client    client.Client
	Cache     client.Reader

	// stops end the work that outlasts a reconciliation, and report whether it has ended.
	stops []func(cluster client.ObjectKey) bool

	mu sync.Mutex
	// stranded are those that are labelled for a shard which does not run, and so stay.
	stranded map[client.ObjectKey]string
	inFlight map[client.ObjectKey]int
	// turnedAway is what is to be reconciled should its cluster come here.
	turnedAway map[*Gate]map[reconcile.Request]client.ObjectKey
}

// OnLeaving adds a function that stops some work on a cluster, and reports whether that has stopped. It is for setting up.
func (s *Shard) OnLeaving(stop func(cluster client.ObjectKey) bool) { s.stops = append(s.stops, stop) }

// Keeps reports whether this manager may work on a cluster now.
func (s *Shard) Keeps(ctx context.Context, cluster client.ObjectKey) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.keeps(ctx, cluster)
}

func (s *Shard) keeps(ctx context.Context, cluster client.ObjectKey) bool {
	var tc v1alpha1.TalosCluster
	if err := s.Cache.Get(ctx, cluster, &tc, client.UnsafeDisableDeepCopy); err != nil {
		return apierrors.IsNotFound(err) && s.Name == ""
	}
	awaited, stranded := s.stranded[cluster]
	return tc.Status.Shard == s.Name && (wanted(&tc) == s.Name || stranded && awaited == wanted(&tc))
}

// ClusterOf names the cluster that an object is about. It fails as a Get does.
type ClusterOf func(ctx context.Context, from client.Reader, object client.ObjectKey) (string, error)

// Itself is the ClusterOf a TalosCluster.
func Itself(_ context.Context, _ client.Reader, cluster client.ObjectKey) (string, error) {
	return cluster.Name, nil
}

// Gate is a reconciler that lets through only what this manager keeps. Its controller must
// also have it as a source, by which it brings back the rest when their cluster arrives.
type Gate struct {
	shard     *Shard
	clusterOf ClusterOf
	next      reconcile.Reconciler
	queue     workqueue.TypedRateLimitingInterface[reconcile.Request]
}

// Gate puts one in front of a reconciler.
func (s *Shard) Gate(clusterOf ClusterOf, next reconcile.Reconciler) *Gate {
	return &Gate{shard: s, clusterOf: clusterOf, next: next}
}

// Start implements source.Source. It comes before any reconciliation.
func (g *Gate) Start(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
	s := g.shard
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.turnedAway == nil {
		s.turnedAway, s.inFlight = map[*Gate]map[reconcile.Request]client.ObjectKey{}, map[client.ObjectKey]int{}
	}
	g.queue, s.turnedAway[g] = queue, map[reconcile.Request]client.ObjectKey{}
	return nil
}

// String is what the controller's log calls the source.
func (*Gate) String() string { return "arriving clusters" }

// Reconcile lets through what has been deleted too, so that each manager can forget it.
func (g *Gate) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	s, cluster := g.shard, client.ObjectKey{Namespace: request.Namespace}
	var err error
	if cluster.Name, err = g.clusterOf(ctx, s.Cache, request.NamespacedName); apierrors.IsNotFound(err) {
		cluster.Name, err = g.clusterOf(ctx, s.Client, request.NamespacedName)
	}
	if client.IgnoreNotFound(err) != nil {
		return reconcile.Result{}, fmt.Errorf("find the cluster of %s: %w", request.Name, err)
	}
	s.mu.Lock()
	delete(s.turnedAway[g], request)
	if err == nil && !s.keeps(ctx, cluster) {
		s.turnedAway[g][request] = cluster
		s.mu.Unlock()
		return reconcile.Result{}, nil
	}
	s.inFlight[cluster]++
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.inFlight[cluster]--; s.inFlight[cluster] == 0 {
			delete(s.inFlight, cluster)
		}
	}()
	return g.next.Reconcile(ctx, request)
}

// welcome has all of a cluster reconciled that has been turned away.
func (s *Shard) welcome(cluster client.ObjectKey) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for gate, requests := range s.turnedAway {
		for request, of := range requests {
			if of == cluster {
				gate.queue.Add(request)
			}
		}
	}
}

// quiet stops this manager's work on a cluster that it no longer keeps, and reports whether none is left.
func (s *Shard) quiet(cluster client.ObjectKey) bool {
	s.mu.Lock()
	quiet := s.inFlight[cluster] == 0
	s.mu.Unlock()
	for _, stop := range s.stops {
		quiet = stop(cluster) && quiet
	}
	return quiet
}
