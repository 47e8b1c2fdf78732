package runs

import (
	"context"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/executor"
)

// inline holds the executors that run in the manager.
type inline struct {
	mu      sync.Mutex
	running map[client.ObjectKey]execution
	closed  bool
	all     sync.WaitGroup
}

// execution is the executor of one run.
type execution struct {
	cluster client.ObjectKey
	// resumable means that the next executor does not do again what has been done.
	resumable bool
	cancel    context.CancelFunc
}

func newInline() *inline {
	return &inline{running: map[client.ObjectKey]execution{}}
}

// Start implements manager.Runnable. A manager that is stopping so keeps its
// leadership until each executor is at a safe point.
func (in *inline) Start(ctx context.Context) error {
	<-ctx.Done()
	in.mu.Lock()
	in.closed = true
	for _, e := range in.running {
		e.cancel()
	}
	in.mu.Unlock()
	in.all.Wait()
	return nil
}

func (in *inline) launch(run *v1alpha1.RunnerConfig, x *executor.Executor) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.closed {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	key := client.ObjectKeyFromObject(run)
	in.running[key] = execution{clusterKey(run), executor.WritesJournal(run.Spec.Operation) || run.Spec.Operation.IsPack(), cancel}
	in.all.Go(func() {
		// A run without an outcome gets another executor.
		if err := x.Execute(ctx); err != nil && ctx.Err() == nil {
			x.Log.Error(err, "the executor has stopped")
		}
		cancel()
		in.mu.Lock()
		defer in.mu.Unlock()
		delete(in.running, key)
	})
}

func (in *inline) has(run client.ObjectKey) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	_, found := in.running[run]
	return found
}

// stop asks a run's executor to stop, and reports whether there is none.
func (in *inline) stop(run client.ObjectKey) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	e, found := in.running[run]
	if found {
		e.cancel()
	}
	return !found
}

// stopAll reports whether a cluster has no executor. It stops those whose runs another can resume.
// The others, such as a backup, are left to end, since they would begin again.
func (in *inline) stopAll(cluster client.ObjectKey) (none bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	none = true
	for _, e := range in.running {
		if e.cluster != cluster {
			continue
		}
		if none = false; e.resumable {
			e.cancel()
		}
	}
	return none
}

func (t *turn) startInline(ctx context.Context, w *work) {
	t.inline.launch(t.run, &executor.Executor{
		Run: t.run.Name, ConfigMaps: t.Core.ConfigMaps(t.tenant), PodUID: t.PodUID, Log: log.FromContext(ctx),
		Files: func(name string) ([]byte, error) {
			if name == executor.CredentialsFile {
				return w.issue()
			}
			return w.packed, nil
		},
	})
}
