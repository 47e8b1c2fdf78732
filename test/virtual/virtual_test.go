// Package virtual_test runs the real engine against the sandbox under virtual
// time, to show that a run replays and what it costs.
package virtual_test

import (
	"context"
	"fmt"
	"path/filepath"
	"runtime/pprof"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"lemnos.dev/lemnos/internal/compiler/load"
	"lemnos.dev/lemnos/internal/compiler/scaffold"
	"lemnos.dev/lemnos/internal/engine"
	"lemnos.dev/lemnos/internal/engine/journal"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/engine/run"
	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
)

const (
	controlPlanes = 3
	workers       = 1
)

type memoryJournal struct{ journal.Copy }

func (j *memoryJournal) Read() (journal.Copy, error) { return j.Copy, nil }

func (j *memoryJournal) Write(c journal.Copy) error {
	j.Copy = c
	return nil
}

// life forms a cluster, reboots each node, cuts a control plane's power, and
// leaves the cluster alone for half an hour. It returns the writes, with their times.
func life(t *testing.T, project *load.Project, seed uint64) (writes []string) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		// Goroutines inherit the label, so `go tool pprof -tags` tells what the sandbox costs.
		var s *sandboxtest.Sandbox
		pprof.Do(t.Context(), pprof.Labels("side", "sandbox"), func(context.Context) {
			s = sandboxtest.Start(t, sandboxtest.Options{Hosts: controlPlanes + workers, Virtual: true, Seed: seed, RebootTime: time.Minute})
		})
		book := &memoryJournal{}
		apply := func(options plan.Options) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
			defer cancel()
			e, err := engine.New(ctx, engine.Config{
				Cluster: project.Cluster, Secrets: project.Secrets, Journal: book, Holder: "tester", Dial: s.Dial, Options: options,
			})
			check(t, err)
			defer e.Close()
			result, err := e.Apply(ctx, run.Options{Approve: func(*plan.Plan) (bool, error) { return true, nil }})
			if err != nil || len(result.Plan.Blockers) > 0 {
				t.Fatalf("apply %+v: %v, %+v", options, err, result.Plan)
			}
		}

		// One node at a time, so that no two steps start at one instant.
		for _, node := range project.Cluster.Nodes {
			apply(plan.Options{Nodes: []string{node.Name}})
		}
		for _, node := range project.Cluster.Nodes {
			apply(plan.Options{Request: plan.Request{Action: plan.Reboot, Node: node.Name}})
		}
		s.Fault(t, s.VIP, "power-cycle")
		time.Sleep(30 * time.Minute)
		apply(plan.Options{})

		report := s.Report(t)
		if len(report.Violations) > 0 {
			t.Errorf("safety rules were broken: %v", report.Violations)
		}
		t.Logf("seed %d made %d calls to Talos", seed, len(report.Calls))
		for _, call := range report.Writes() {
			writes = append(writes, fmt.Sprint(call.Time.Sub(began), " ", call.Host, " ", call.Method))
		}
	})
	return writes
}

// newProject writes the files of a cluster on the addresses that every virtual
// sandbox has, with certificates from the start of virtual time.
func newProject(t *testing.T) (project *load.Project) {
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		s := sandboxtest.Start(t, sandboxtest.Options{Hosts: controlPlanes + workers, Virtual: true})
		var addresses []string
		for _, host := range s.Hosts {
			addresses = append(addresses, host.Address)
		}
		_, err := scaffold.Create(scaffold.Options{
			Name: "test", Dir: dir, NoEncrypt: true, Endpoint: "https://" + s.VIP + ":6443", VIP: s.VIP,
			ControlPlanes: addresses[:controlPlanes], Workers: addresses[controlPlanes:],
		}, time.Now())
		check(t, err)
		project, err = load.Load(load.Options{Files: []string{filepath.Join(dir, "cluster.yaml")}})
		check(t, err)
	})
	return project
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestASeedReplaysToTheNanosecond(t *testing.T) {
	project := newProject(t)
	var other []string
	for seed := range uint64(2) {
		first := life(t, project, seed)
		if want := 2*(controlPlanes+workers) + 1; len(first) < want {
			t.Errorf("want a config and a reboot for each node, and one bootstrap; got %q", first)
		}
		if diff := cmp.Diff(first, life(t, project, seed)); diff != "" {
			t.Errorf("seed %d ran differently the second time:\n%s", seed, diff)
		}
		if slices.Equal(first, other) {
			t.Errorf("seed %d ran like the one before it", seed)
		}
		other = first
	}
}
