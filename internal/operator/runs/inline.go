package runs

import (
	"context"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"lemnos.dev/lemnos/internal/executor"
)

// inline holds the executors that run in the manager.
type inline struct {
	mu      sync.Mutex
	cancels map[client.ObjectKey]context.CancelFunc
	// clusters has that of each run in cancels.
	clusters map[client.ObjectKey]client.ObjectKey
	closed   bool
	all      sync.WaitGroup
}

func newInline() *inline {
	return &inline{cancels: map[client.ObjectKey]context.CancelFunc{}, clusters: map[client.ObjectKey]client.ObjectKey{}}
}

// Start implements manager.Runnable. A manager that is stopping so keeps its
// leadership until each executor is at a safe point.
func (in *inline) Start(ctx context.Context) error {
	<-ctx.Done()
	in.mu.Lock()
	in.closed = true
	for _, cancel := range in.cancels {
		cancel()
	}
	in.mu.Unlock()
	in.all.Wait()
	return nil
}

func (in *inline) launch(run, cluster client.ObjectKey, x *executor.Executor) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.closed {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	in.cancels[run], in.clusters[run] = cancel, cluster
	in.all.Go(func() {
		// A run without an outcome gets another executor.
		if err := x.Execute(ctx); err != nil && ctx.Err() == nil {
			x.Log.Error(err, "the executor has stopped")
		}
		cancel()
		in.mu.Lock()
		defer in.mu.Unlock()
		delete(in.cancels, run)
		delete(in.clusters, run)
	})
}

func (in *inline) has(run client.ObjectKey) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.cancels[run] != nil
}

// stop asks a run's executor to stop, and reports whether there is none.
func (in *inline) stop(run client.ObjectKey) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	cancel := in.cancels[run]
	if cancel != nil {
		cancel()
	}
	return cancel == nil
}

// stopAll is stop for each run of a cluster. They have no outcome then, and so get other executors.
func (in *inline) stopAll(cluster client.ObjectKey) (none bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	none = true
	for run, of := range in.clusters {
		if of == cluster {
			in.cancels[run]()
			none = false
		}
	}
	return none
}

func (t *turn) startInline(ctx context.Context, w *work) {
	t.inline.launch(client.ObjectKeyFromObject(t.run), clusterKey(t.run), &executor.Executor{
		Run: t.run.Name, ConfigMaps: t.Core.ConfigMaps(t.tenant), PodUID: t.PodUID, Log: log.FromContext(ctx),
		Files: func(name string) ([]byte, error) {
			if name == executor.CredentialsFile {
				return w.issue()
			}
			return w.packed, nil
		},
	})
}
