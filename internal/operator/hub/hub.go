// Package hub is management's side of the agents. It installs and enrols one in each
// cluster, serves their streams, sends them signed documents, and keeps what they report.
//
// A stream belongs to the cluster in its certificate, and no message can name another.
// Whatever an agent says is a tenant's word: it is bounded, and reaches only that
// cluster's status.agent, AgentLog and DriftSignals.
package hub

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	packsv1 "lemnos.dev/lemnos/api/packs/v1alpha1"
	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/operator/env"
)

// storeWorkers is how many AgentLogs are in memory at once.
const storeWorkers = 8

type hub struct {
	*env.Env

	// keys is nil until they have been read.
	keys atomic.Pointer[keys]
	// enrolments and reports wake the two reconcilers.
	enrolments, reports waker
	storing             chan struct{}

	mu    sync.Mutex
	peers map[types.NamespacedName]*peer
	// serving is zero until the server listens.
	serving time.Time
}

// Setup adds the hub to a manager that has an address for agents. Only the leader runs it.
func Setup(m manager.Manager, e *env.Env) error {
	if e.AgentAddress == "" {
		return nil
	}
	h := &hub{Env: e, storing: make(chan struct{}, storeWorkers), peers: map[types.NamespacedName]*peer{}}
	return errors.Join(m.Add(manager.RunnableFunc(h.serve)), h.setupEnrolment(m), h.setupReports(m))
}

// waker is a source of requests. What is asked before it starts is dropped, since a
// controller begins with every cluster anyway.
type waker struct {
	queue atomic.Pointer[workqueue.TypedRateLimitingInterface[reconcile.Request]]
}

// Start implements source.Source.
func (w *waker) Start(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
	w.queue.Store(&queue)
	return nil
}

// String is what the controller's log calls the source.
func (*waker) String() string { return "the hub" }

func (w *waker) wake(requests ...reconcile.Request) {
	if queue := w.queue.Load(); queue != nil {
		for _, request := range requests {
			(*queue).Add(request)
		}
	}
}

func (h *hub) everyCluster(ctx context.Context, _ client.Object) []reconcile.Request {
	return env.Requests(ctx, h.Cache, &v1alpha1.TalosClusterList{}, "")
}

func clusterOfPack(_ context.Context, p client.Object) []reconcile.Request {
	installed, ok := p.(*packsv1.PackInstalled)
	if !ok {
		return nil
	}
	return []reconcile.Request{{NamespacedName: types.NamespacedName{Namespace: installed.Namespace, Name: installed.Spec.Cluster}}}
}
