package autoscaler

import (
	"context"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"lemnos.dev/lemnos/api/v1alpha1"
)

// limits are what one cluster may ask of one replica.
type limits struct {
	// calls are per second, and so are reads, which are those that go to the API server.
	calls, reads rate.Limit
	// burst is how many seconds' worth may come at once.
	burst float64
}

// usualLimits leave room for a call about each of thousands of Nodes, every ten seconds.
var usualLimits = limits{calls: 2000, reads: 25, burst: 10}

// callers holds each cluster that has called lately.
type callers struct {
	client client.Client
	limits limits

	mutex sync.Mutex
	known map[identity]*caller
}

// caller is one cluster's only way to the management cluster.
type caller struct {
	identity

	client       client.Client
	calls, reads *rate.Limiter
	last         atomic.Pointer[reading]
	// seen is guarded by the mutex of callers.
	seen time.Time
}

type reading struct {
	roster *v1alpha1.Roster
	at     time.Time
}

// admit returns who is calling, once it is their turn.
func (cs *callers) admit(ctx context.Context) (*caller, error) {
	id, err := identify(ctx)
	if err != nil {
		return nil, err
	}
	cs.mutex.Lock()
	c := cs.known[id]
	if c == nil {
		limiter := func(l rate.Limit) *rate.Limiter { return rate.NewLimiter(l, int(float64(l)*cs.limits.burst)) }
		c = &caller{identity: id, client: cs.client, calls: limiter(cs.limits.calls), reads: limiter(cs.limits.reads)}
		cs.known[id] = c
	}
	c.seen = time.Now()
	cs.mutex.Unlock()
	return c, await(ctx, c.calls)
}

// await delays a call for as long as its deadline allows, since the autoscaler retries none.
func await(ctx context.Context, limiter *rate.Limiter) error {
	if limiter.Wait(ctx) != nil {
		return status.Error(codes.ResourceExhausted, "the cluster's autoscaler calls too often")
	}
	return nil
}

func (cs *callers) forget(idleSince time.Time) {
	cs.mutex.Lock()
	defer cs.mutex.Unlock()
	maps.DeleteFunc(cs.known, func(_ identity, c *caller) bool { return c.seen.Before(idleSince) })
}

// read returns the caller's Roster from the API server, if its TalosCluster is still there. It must not be changed.
func (c *caller) read(ctx context.Context) (*v1alpha1.Roster, error) {
	if err := await(ctx, c.reads); err != nil {
		return nil, err
	}
	c.last.Store(nil)
	tc, r := &metav1.PartialObjectMetadata{}, &v1alpha1.Roster{}
	tc.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(v1alpha1.TalosClusterKind))
	switch err := c.client.Get(ctx, c.NamespacedName, tc); {
	case apierrors.IsNotFound(err), err == nil && (tc.UID != c.uid || tc.DeletionTimestamp != nil):
		return nil, status.Errorf(codes.PermissionDenied, "the TalosCluster %s that this certificate was issued for is gone", c.NamespacedName)
	case err != nil:
		return nil, status.Errorf(codes.Unavailable, "read the TalosCluster: %v", err)
	}
	// Without one there is no group, and Refresh must still succeed.
	if err := c.client.Get(ctx, c.NamespacedName, r); client.IgnoreNotFound(err) != nil {
		return nil, status.Errorf(codes.Unavailable, "read the Roster: %v", err)
	}
	c.last.Store(&reading{r, time.Now()})
	return r, nil
}

// recall is read for the question that is asked of every Node in a row, and may be a second behind.
func (c *caller) recall(ctx context.Context) (*v1alpha1.Roster, error) {
	if last := c.last.Load(); last != nil && time.Since(last.at) < time.Second {
		return last.roster, nil
	}
	return c.read(ctx)
}
