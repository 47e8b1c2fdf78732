// Package agent is the part of Lemnos that runs in each cluster. It verifies what
// management sends, watches the packs and the Nodes, and reports. Under an RBACPolicy
// it also guards the cluster's RBAC, and answers questions about it.
//
// It writes only in its own namespace. It applies and deletes nothing of a pack, so
// neither its loss nor management's disturbs anything that runs.
package agent

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	accessv1 "lemnos.dev/lemnos/api/access/v1alpha1"
	packsv1 "lemnos.dev/lemnos/api/packs/v1alpha1"
	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/agent/drift"
	"lemnos.dev/lemnos/internal/agent/guard"
	"lemnos.dev/lemnos/internal/agent/protocol"
	"lemnos.dev/lemnos/internal/agent/spool"
	"lemnos.dev/lemnos/internal/agent/uplink"
	"lemnos.dev/lemnos/internal/agent/wire"
)

const (
	// gather is how long changes are collected for one pass.
	gather = 250 * time.Millisecond
	// routine is how often a pass is made when nothing happens, and retry how soon after a failure.
	routine, retry = time.Minute, 2 * time.Second
	// requestTimeout bounds each request to the cluster but a watch.
	requestTimeout = 20 * time.Second
)

// Options configure an agent.
type Options struct {
	Role v1alpha1.ClusterRole
	// Identity tells it from other candidates for the Lease.
	Identity string
	// PodIP is where the guard listens. Without it, that is on every address.
	PodIP    string
	SpoolDir string
	Version  string
	Log      *slog.Logger
}

type agent struct {
	Options

	client    client.Client
	sight     *sight
	documents *documents
	watches   *drift.Watches
	spool     *spool.Spool
	uplink    *uplink.Uplink
	guard     *guard.Guard
	opened    opened
	woken     chan struct{}
	// drifted has the last verdict on each pack that could be judged.
	drifted map[string]*wire.PackDrift
}

// Run works while it holds the Lease. It returns when ctx ends, or with an error when the Lease is lost.
func Run(ctx context.Context, config *rest.Config, o Options) error {
	bounded, scheme := rest.CopyConfig(config), runtime.NewScheme()
	bounded.Timeout = requestTimeout
	if err := errors.Join(corev1.AddToScheme(scheme), packsv1.AddToScheme(scheme), accessv1.AddToScheme(scheme)); err != nil {
		return err
	}
	c, err := client.New(bounded, client.Options{Scheme: scheme})
	core, coreErr := kubernetes.NewForConfig(config)
	meta, metaErr := metadata.NewForConfig(config)
	if err := errors.Join(err, coreErr, metaErr); err != nil {
		return fmt.Errorf("set up the agent's clients: %w", err)
	}
	a := &agent{Options: o, client: c, woken: make(chan struct{}, 1)}
	a.sight, a.watches = newSight(core, a.wake), drift.NewWatches(meta, c.RESTMapper(), a.wake)
	a.guard = guard.New(core, a.audit)
	return lead(ctx, bounded, o.Identity, a.work)
}

func (a *agent) work(ctx context.Context) (err error) {
	if a.spool, err = spool.Open(a.SpoolDir); err != nil {
		return err
	}
	if err := a.takeOver(ctx); err != nil {
		return err
	}
	defer a.handOver(ctx)
	if a.documents, err = loadDocuments(ctx, a.client, a.audit); err != nil {
		return err
	}
	if !a.sight.start(ctx) {
		return nil
	}
	a.audit("Started", a.Identity, fmt.Sprintf("The agent %s leads in a %s cluster.", a.Version, a.Role))
	a.uplink = uplink.New(uplink.Options{Enrolment: a.sight.enrolment, Hello: a.hello, Receive: a.receive, Spool: a.spool, Log: a.Log})
	var running sync.WaitGroup
	defer running.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	served := make(chan error, 1)
	running.Go(func() { a.uplink.Run(ctx) })
	running.Go(func() { served <- a.serve(ctx) })

	for {
		next := routine
		if err := a.pass(ctx); err != nil && ctx.Err() == nil {
			a.Log.Error("the pass has failed, and is made again", "error", err)
			next = retry
		}
		if due := a.opened.due; !due.IsZero() {
			next = min(next, max(time.Until(due), gather))
		}
		select {
		case err := <-served:
			return err
		case <-time.After(next):
		case <-a.woken:
			time.Sleep(gather)
		}
	}
}

func (a *agent) wake() {
	select {
	case a.woken <- struct{}{}:
	default:
	}
}

func (a *agent) hello() *wire.Hello {
	return &wire.Hello{
		Version: a.Version, Sequences: a.documents.sequences(),
		Capabilities: append(documentKinds(), protocol.CapabilityDrift, protocol.CapabilityEvents),
	}
}

// audit logs an event as well, so that a disk which has failed leaves a trace of it.
func (a *agent) audit(reason, subject, message string) {
	a.Log.Info(message, "reason", reason, "subject", subject)
	if err := a.spool.Add(reason, subject, message); err != nil {
		a.Log.Error("an audit event may be lost", "error", err)
	}
}
