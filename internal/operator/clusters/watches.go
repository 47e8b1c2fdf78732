package clusters

import (
	"context"
	"crypto/sha256"
	"fmt"
	"sync"
	"time"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"lemnos.dev/lemnos/internal/engine"
	"lemnos.dev/lemnos/internal/operator/desired"
)

// gather is how long changes in a cluster's machines are collected for one pass.
const gather = time.Second

// opening is how long a watch may take to report the state that it begins with.
const opening = 3 * time.Second

// watches is a source of requests for the clusters whose machines change.
type watches struct {
	mu sync.Mutex
	// launch runs a watch for as long as the controller does.
	launch  func(request reconcile.Request, watch func(context.Context, func())) context.CancelFunc
	running map[reconcile.Request]watch
}

type watch struct {
	// subject changes when the watch must be made anew.
	subject string
	stop    context.CancelFunc
}

// Start implements source.Source. It comes before any pass.
func (w *watches) Start(ctx context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.running = map[reconcile.Request]watch{}
	w.launch = func(request reconcile.Request, watch func(context.Context, func())) context.CancelFunc {
		ctx, stop := context.WithCancel(ctx)
		began := time.Now()
		go watch(ctx, func() {
			// A new watch reports what a pass has just seen. After a restart, the clusters that have had no pass go first.
			if ranked, ok := queue.(priorityqueue.PriorityQueue[reconcile.Request]); ok && time.Since(began) < opening {
				ranked.AddWithOpts(priorityqueue.AddOpts{After: gather, Priority: new(handler.LowPriority)}, request)
			} else {
				queue.AddAfter(request, gather)
			}
		})
		return stop
	}
	return nil
}

// String is what the controller's log calls the source.
func (*watches) String() string { return "Talos watches" }

func (w *watches) ensure(request reconcile.Request, d *desired.Desired) error {
	route, bundle, access := engine.RouteOf(d.Cluster), d.Keys.Bundle, d.Link.Kubernetes()
	subject := fmt.Sprint(route, bundle.Fingerprint(), sha256.Sum256(fmt.Append(nil, access)))

	w.mu.Lock()
	defer w.mu.Unlock()
	old, exists := w.running[request]
	if old.subject == subject {
		return nil
	}
	sight, err := engine.NewSight(bundle)
	if err != nil {
		return err
	}
	if exists {
		old.stop()
	}
	w.running[request] = watch{subject, w.launch(request, func(ctx context.Context, changed func()) {
		if access != nil {
			go access.WatchAsks(ctx, changed)
		}
		sight.Watch(ctx, route, changed)
	})}
	return nil
}

func (w *watches) stop(request reconcile.Request) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if old, exists := w.running[request]; exists {
		old.stop()
		delete(w.running, request)
	}
}
