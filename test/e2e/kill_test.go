package e2e

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"lemnos.dev/lemnos/internal/compiler/load"
	"lemnos.dev/lemnos/internal/engine"
	"lemnos.dev/lemnos/internal/engine/call"
	"lemnos.dev/lemnos/internal/engine/journal"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/engine/run"
	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
	"lemnos.dev/lemnos/internal/statedir"
)

var errKilled = errors.New("killed")

// killer ends a run at the first side of a write at which none has ended
// before. From then on no write of that run gets out, as after a SIGKILL.
type killer struct {
	mu     sync.Mutex
	points map[string]bool
	dead   bool
	cancel context.CancelCauseFunc
}

func (k *killer) survives(point string) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	if !k.dead && !k.points[point] {
		k.points[point], k.dead = true, true
		k.cancel(errKilled)
	}
	return !k.dead
}

func (k *killer) around(name string, write func() error) error {
	if !k.survives("before " + name) {
		return errKilled
	}
	if err := write(); err != nil || k.survives("after "+name) {
		return err
	}
	return errKilled
}

type mortalCaller struct {
	run.Caller
	*killer
}

func (c mortalCaller) Do(ctx context.Context, request call.Call) error {
	name := request.Name()
	if request, ok := request.(call.Talos); ok {
		name += " to " + request.Machine().Address.String()
	}
	return c.around(name, func() error { return c.Caller.Do(ctx, request) })
}

type mortalLock struct {
	run.Lock
	*killer
}

func (l mortalLock) Hold(ctx context.Context) error {
	return l.around("holding the lock", func() error { return l.Lock.Hold(ctx) })
}

func (l mortalLock) Release(ctx context.Context) error {
	return l.around("releasing the lock", func() error { return l.Lock.Release(ctx) })
}

// mortalJournal covers the cluster's copy too: each write to that lies between
// two writes to this one.
type mortalJournal struct {
	journal.Local
	*killer
}

func (j mortalJournal) Write(c journal.Copy) error {
	name := fmt.Sprint("journal ", c.Current.Bootstrap, c.Current.Formed, c.Current.Equal(c.Synced))
	for _, node := range slices.Sorted(maps.Keys(c.Current.Machines)) {
		m := c.Current.Machines[node]
		name += fmt.Sprintf(" [%s %s %t %t]", node, m.Pending.Call, m.Applied != "", m.Joined)
	}
	return j.around(name, func() error { return j.Local.Write(c) })
}

// One formation is killed on each side of each of its writes in turn, and
// resumed every time.
func TestKilledAroundEveryWriteItFormsOneCluster(t *testing.T) {
	t.Parallel()
	p := newProject(t, sandboxtest.Options{Hosts: 4}, 3, 1)
	loaded, err := load.Load(load.Options{Files: []string{filepath.Join(p.dir, "cluster.yaml")}})
	check(t, err)
	dir := statedir.Dir(filepath.Join(p.dir, ".lemnos", "test"))

	points := map[string]bool{}
	apply := func() (killed bool) {
		ctx, stop := context.WithTimeout(t.Context(), patience)
		defer stop()
		ctx, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)
		k := &killer{points: points, cancel: cancel}

		lock, err := dir.Lock("tester")
		check(t, err)
		defer func() { check(t, lock.Unlock()) }()
		e, err := engine.New(ctx, engine.Config{
			Cluster: loaded.Cluster, Secrets: loaded.Secrets, Journal: mortalJournal{dir, k}, Holder: lock.Holder, DeadHolder: lock.Previous,
		})
		check(t, err)
		defer e.Close()
		e.Caller, e.Lock = mortalCaller{e.Caller, k}, mortalLock{e.Lock, k}

		result, err := e.Apply(ctx, run.Options{LockWait: patience, Approve: func(*plan.Plan) (bool, error) { return true, nil }})
		if !k.dead && (err != nil || len(result.Plan.Blockers) > 0) {
			t.Fatalf("after %d kills: %v, %+v", len(points), err, result.Plan)
		}
		return k.dead
	}
	for apply() {
		if len(points) > 300 {
			t.Fatal("the run makes ever new writes")
		}
	}

	writes := []string{"bootstrap to " + p.host(0), "holding the lock"}
	for i := range 4 {
		writes = append(writes, "apply-config-first to "+p.host(i))
	}
	for _, write := range writes {
		if !points["before "+write] || !points["after "+write] {
			t.Errorf("never killed on both sides of %s:\n%s", write, strings.Join(slices.Sorted(maps.Keys(points)), "\n"))
		}
	}
	if calls := p.sandbox.Report(t).Writes(); len(calls) != 5 {
		t.Errorf("want one config for each machine and one bootstrap, got %+v", calls)
	}
	t.Logf("killed %d times", len(points))
	p.expectOneCluster(t, 3, 1)
}
