package sim

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"strings"
	"sync"
	"testing"

	"lemnos.dev/lemnos/internal/engine"
	"lemnos.dev/lemnos/internal/engine/call"
	"lemnos.dev/lemnos/internal/engine/journal"
	"lemnos.dev/lemnos/internal/engine/run"
)

var errKilled = errors.New("killed")

// killer ends a run on one side of one of its writes. From then on no write of
// that run gets out, as after a SIGKILL.
type killer struct {
	// fatal is asked on each side of each write.
	fatal  func(point string) bool
	cancel context.CancelCauseFunc

	mu sync.Mutex
	// at is where the run was killed.
	at string
}

func (k *killer) survives(point string) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.at == "" && k.fatal(point) {
		k.at = point
		k.cancel(errKilled)
	}
	return k.at == ""
}

func (k *killer) alive() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.at == ""
}

func (k *killer) around(name string, write func() error) error {
	if !k.survives("before " + name) {
		return errKilled
	}
	err := write()
	if !k.survives("after " + name) {
		return errKilled
	}
	return err
}

type mortalCaller struct {
	run.Caller
	*killer
}

func (c mortalCaller) Do(ctx context.Context, request call.Call) error {
	return c.around(request.Name(), func() error { return c.Caller.Do(ctx, request) })
}

type mortalLock struct {
	run.Lock
	*killer

	taken *sync.Once
}

// Hold counts as a point once, so that renewals do not crowd out the others.
func (l mortalLock) Hold(ctx context.Context) (err error) {
	first := false
	l.taken.Do(func() { first = true })
	if first {
		return l.around("taking the lock", func() error { return l.Lock.Hold(ctx) })
	}
	if !l.alive() {
		return errKilled
	}
	return l.Lock.Hold(ctx)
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
	if old, _ := j.Read(); old.Current.Equal(c.Current) && old.Synced.Equal(c.Synced) && j.alive() {
		return j.Local.Write(c)
	}
	return j.around("the journal", func() error { return j.Local.Write(c) })
}

// runUntil applies until fatal says to kill the run, and returns where that
// was. It returns "" if the run ended by itself.
func (r *rig) runUntil(fatal func(point string) bool, flags ...string) (string, outcome) {
	r.t.Helper()
	ctx, cancel := context.WithCancelCause(r.t.Context())
	defer cancel(nil)
	k := &killer{fatal: fatal, cancel: cancel}

	local, outer := r.laptop.Local, r.intercept
	defer func() { r.laptop.Local, r.intercept = local, outer }()
	r.laptop.Local = mortalJournal{local, k}
	r.intercept = func(e *engine.Engine) {
		if outer != nil {
			outer(e)
		}
		e.Caller, e.Lock = mortalCaller{e.Caller, k}, mortalLock{e.Lock, k, new(sync.Once)}
	}

	o := r.run(ctx, flags...)
	if k.at != "" {
		r.logf("KILLED %s", k.at)
	}
	return k.at, o
}

// killAt applies, and expects the run to be killed at a point.
func (r *rig) killAt(point string, flags ...string) {
	r.t.Helper()
	if at, o := r.runUntil(func(p string) bool { return p == point }, flags...); at == "" {
		r.t.Fatalf("the run ended before it came to %q: %v %+v", point, o.err, o.blockers)
	}
}

// nth returns a test that holds for the nth point, counted from 0.
func nth(n int) func(string) bool {
	return func(string) bool {
		n--
		return n < 0
	}
}

// everyKillPoint runs a job afresh for each side of each of its writes, kills
// it there, and has it finished.
func everyKillPoint(t *testing.T, s shape, prepare func(*rig) []string, check func(*rig), points ...string) {
	t.Helper()
	var flags []string
	killAtEach(t, s, nth, func(r *rig) []string {
		flags = prepare(r)
		return flags
	}, func(r *rig) {
		r.converge(flags...)
		r.expectAsDeclared()
		check(r)
	}, points...)
}

var everyWrite = flag.Bool("every-write", false, "kill long jobs around each write of the journal too")

// eachKill is everyKillPoint for a long job that is finished in a way of its own.
// By default it passes over the journal's writes, one of which precedes each call.
func eachKill(t *testing.T, s shape, prepare func(*rig) []string, finish func(*rig), points ...string) {
	t.Helper()
	killAtEach(t, s, func(n int) func(string) bool {
		fatal := nth(n)
		return func(point string) bool {
			return (*everyWrite || !strings.HasSuffix(point, "the journal")) && fatal(point)
		}
	}, prepare, finish, points...)
}

func killAtEach(t *testing.T, s shape, fatal func(n int) func(string) bool, prepare func(*rig) []string, finish func(*rig), points ...string) {
	t.Helper()
	var seen []string
	for n, killed := 0, true; killed && !t.Failed(); n++ {
		t.Run(fmt.Sprint(n), func(t *testing.T) {
			scenario(t, s, func(r *rig) {
				flags := prepare(r)
				at, _ := r.runUntil(fatal(n), flags...)
				killed, seen = at != "", append(seen, at)
				finish(r)
			})
		})
	}
	for _, point := range points {
		for _, side := range []string{"before ", "after "} {
			if all := strings.Join(seen, "\n"); !strings.Contains(all, side+point) && !t.Failed() {
				t.Errorf("never killed %s, only:\n%s", side+point, all)
			}
		}
	}
}

func TestFormingKilledAtEveryWriteEndsInOneCluster(t *testing.T) {
	t.Parallel()
	everyKillPoint(t, shape{controlPlanes: 3, workers: 1}, func(*rig) []string { return nil }, func(r *rig) {
		r.expectCalls("Bootstrap", "cp-0")
		if configs := r.calls("ApplyConfiguration"); len(configs) != 4 {
			r.t.Errorf("configs went to %v", configs)
		}
	}, "apply-config-first", "bootstrap", "taking the lock", "releasing the lock", "the journal")
}

func TestAnUpgradeKilledAtEveryWriteRebootsOnce(t *testing.T) {
	t.Parallel()
	everyKillPoint(t, shape{controlPlanes: 1, workers: 1}, func(r *rig) []string {
		r.adopt()
		r.deploy("web", "", 2, 1)
		r.spec.TalosVersion = "v1.12.7"
		return nil
	}, func(r *rig) { r.expectCalls("Upgrade", "cp-0", "w-0") }, "pull", "apply-config-staged", "cordon", "evict", "upgrade", "uncordon")
}

func TestARemovalKilledAtEveryWriteCompletesUnaided(t *testing.T) {
	t.Parallel()
	everyKillPoint(t, shape{controlPlanes: 2}, func(r *rig) []string {
		r.adopt()
		r.undeclare("cp-1")
		return []string{"allow wipe=cp-1"}
	}, func(r *rig) {
		r.expectCalls("Reset", "cp-1")
		r.expectCalls("EtcdRemoveMemberByID")
		if nodes := r.nodes(); len(nodes) != 1 {
			r.t.Errorf("%d Nodes are left", len(nodes))
		}
	}, "leave-etcd", "reset", "delete-node")
}
