// Package sim runs the real engine against the sandbox's light tier, in
// process and under virtual time, where an hour's rollout takes a moment.
//
// The hosts offer no post-quantum key exchange, so none is prepared for them.
//
//go:debug tlsmlkem=0
package sim

import (
	"cmp"
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/engine/journal"
	"lemnos.dev/lemnos/internal/engine/machineconfig"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/engine/run"
	"lemnos.dev/lemnos/internal/sandbox/referee"
	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
	"lemnos.dev/lemnos/internal/secrets"
	"lemnos.dev/lemnos/internal/version"
)

// Virtual time begins in 2000. All clusters share these secrets, which are of
// an old contract because that has no RSA key to wait for.
var ourSecrets = sync.OnceValues(func() (*secrets.Bundle, error) {
	return secrets.Generate(time.Date(1999, 12, 1, 0, 0, 0, 0, time.UTC), version.MustParse("1.6.0"))
})

// Clusters of one shape have the same configs.
var parsed machineconfig.Cache

func TestMain(m *testing.M) {
	// The heap is small and its turnover huge.
	debug.SetGCPercent(800)
	m.Run()
}

// shape is a cluster to start with.
type shape struct {
	controlPlanes, workers, spares int
	// The defaults are Talos v1.12.6 and Kubernetes v1.34.3.
	talos, kubernetes string
	seed              uint64
	// rebootTime defaults to ten seconds.
	rebootTime time.Duration
}

// rig is a sandbox, a spec for it, and a laptop to apply that from.
type rig struct {
	t       testing.TB
	sandbox *sandboxtest.Sandbox
	secrets *secrets.Bundle
	spec    v1alpha1.TalosClusterSpec
	// hosts maps each name that was ever declared to its host's first address.
	hosts      map[string]string
	rebootTime time.Duration

	vault
	laptop *laptop
	// intercept, if set, can wrap the parts of each engine.
	intercept func(*engine.Engine)
	// mayBegin, if set, is each run's window.
	mayBegin func() bool
	runs     int

	mu  sync.Mutex
	log []string
}

// laptop is a front end's state.
type laptop struct {
	journal.Local

	// holder is the last run that was made from it.
	holder string
	// operator and ownPod are set if it stands for the operator.
	operator *plan.Operator
	ownPod   string
}

type memory struct{ copy journal.Copy }

func (m *memory) Read() (journal.Copy, error) { return m.copy, nil }

func (m *memory) Write(c journal.Copy) error {
	m.copy = c
	return nil
}

func newLaptop() *laptop { return &laptop{Local: &memory{}} }

// scenario runs a test on blank machines under virtual time, and ends it by
// asking the referee.
func scenario(t *testing.T, s shape, test func(*rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, s)
		test(r)
		r.expectFairPlay()
		// A dial to a silent host may still be waiting for its deadline.
		time.Sleep(10 * time.Second)
	})
}

// formed is scenario on a running cluster.
func formed(t *testing.T, s shape, test func(*rig)) {
	t.Helper()
	scenario(t, s, func(r *rig) {
		r.adopt()
		test(r)
	})
}

func newRig(t testing.TB, s shape) *rig {
	t.Helper()
	talos := cmp.Or(s.talos, "v1.12.6")
	r := &rig{t: t, hosts: map[string]string{}, laptop: newLaptop(), rebootTime: cmp.Or(s.rebootTime, 10*time.Second)}
	r.sandbox = sandboxtest.Start(t, sandboxtest.Options{
		Hosts: s.controlPlanes + s.workers + s.spares, Virtual: true, Seed: s.seed, Talos: talos, RebootTime: r.rebootTime,
	})
	var err error
	r.secrets, err = ourSecrets()
	r.check(err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log("the runs:\n" + strings.Join(r.log[max(len(r.log)-250, 0):], "\n"))
		}
	})

	r.spec = v1alpha1.TalosClusterSpec{
		KubernetesVersion: cmp.Or(s.kubernetes, "v1.34.3"),
		ConfigContract:    fmt.Sprint("v1.", min(version.MustParse(talos).Minor, version.NewestContract().Minor)),
		ClusterEndpoint:   "https://" + r.sandbox.VIP + ":6443",
		MachineSettings:   v1alpha1.MachineSettings{TalosVersion: talos, Install: &v1alpha1.Install{Disk: "/dev/sda"}},
		ControlPlane:      v1alpha1.ControlPlane{VIP: r.sandbox.VIP},
		Workers:           []v1alpha1.Pool{{Name: "general"}},
	}
	for i := range s.controlPlanes {
		r.declare(fmt.Sprint("cp-", i))
	}
	for i := range s.workers {
		r.declare(fmt.Sprint("w-", i))
	}
	return r
}

func (r *rig) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) logf(format string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.log = append(r.log, time.Now().UTC().Format("15:04:05.000 ")+fmt.Sprintf(format, args...))
}

func (r *rig) nodesOf(name string) *[]v1alpha1.Node {
	if strings.HasPrefix(name, "cp-") {
		return &r.spec.ControlPlane.Nodes
	}
	return &r.spec.Workers[0].Nodes
}

// declare adds a node on the next unused host, or on the one that it had.
func (r *rig) declare(name string) {
	if r.hosts[name] == "" {
		r.hosts[name] = r.sandbox.Hosts[len(r.hosts)].Address
	}
	*r.nodesOf(name) = append(*r.nodesOf(name), v1alpha1.Node{Name: name, Address: r.hosts[name]})
}

func (r *rig) undeclare(names ...string) {
	for _, name := range names {
		*r.nodesOf(name) = slices.DeleteFunc(*r.nodesOf(name), func(n v1alpha1.Node) bool { return n.Name == name })
	}
}

func (r *rig) node(name string) *v1alpha1.Node {
	nodes := *r.nodesOf(name)
	return &nodes[slices.IndexFunc(nodes, func(n v1alpha1.Node) bool { return n.Name == name })]
}

func (r *rig) declared() (names []string) {
	for _, n := range slices.Concat(r.spec.ControlPlane.Nodes, r.spec.Workers[0].Nodes) {
		names = append(names, n.Name)
	}
	return names
}

func (r *rig) patch(text string) {
	r.spec.Patches = append(r.spec.Patches, v1alpha1.Patch{Inline: text})
}

func (r *rig) fault(node, fault string, args ...string) {
	r.t.Helper()
	r.logf("FAULT %s %s %s", node, fault, strings.Join(args, " "))
	r.sandbox.Fault(r.t, r.hosts[node], fault, args...)
}

// options reads the flags of a run, such as "allow wipe=w-0" or "reboot cp-1".
func (r *rig) options(flags []string) (o plan.Options) {
	for _, flag := range flags {
		switch name, value, _ := strings.Cut(flag, " "); name {
		case "allow":
			allowance, err := plan.ParseAllowance(value)
			r.check(err)
			o.Allow = append(o.Allow, allowance)
		case "skip":
			skip, err := plan.ParseSkip(value)
			r.check(err)
			o.Skip = append(o.Skip, skip)
		case "take-over":
			o.TakeOver = true
		case "node":
			o.Nodes = append(o.Nodes, value)
		case "pool":
			o.Pools = append(o.Pools, value)
		case "only":
			o.Only = append(o.Only, plan.Aspect(value))
		case "rotate":
			o.Request = plan.Request{Action: plan.Rotate, Key: secrets.Key(value)}
		case "reset":
			o.Request = plan.Request{Action: plan.Reset, SystemDisk: value == "system-disk", DataDisks: value == "data-disks"}
		default:
			o.Request = plan.Request{Action: plan.Action(name), Node: value}
		}
	}
	return o
}

func (r *rig) cluster() *cluster.Cluster {
	r.t.Helper()
	c, problems := cluster.Resolve(&v1alpha1.TalosCluster{ObjectMeta: metav1.ObjectMeta{Name: "sim"}, Spec: r.spec}, cluster.Inputs{})
	r.check(problems.Err())
	return c
}

func (r *rig) engine(ctx context.Context, flags []string, holder string) *engine.Engine {
	r.t.Helper()
	config := engine.Config{
		Cluster: r.cluster(), Secrets: r.secrets, Options: r.options(flags), Dial: r.sandbox.Dial,
		Journal: r.laptop.Local, Holder: holder, DeadHolder: r.laptop.holder, Configs: &parsed,
		Operator: r.laptop.operator, OwnPod: r.laptop.ownPod,
	}
	r.equip(ctx, &config)
	e, err := engine.New(ctx, config)
	r.check(err)
	return e
}

func (r *rig) plan() *plan.Plan {
	r.t.Helper()
	e := r.engine(r.t.Context(), nil, "")
	defer e.Close()
	p, err := e.Plan(r.t.Context())
	r.check(err)
	return p
}

func (r *rig) status() *plan.Status {
	r.t.Helper()
	e := r.engine(r.t.Context(), nil, "")
	defer e.Close()
	s, err := e.Status(r.t.Context())
	r.check(err)
	return s
}

// outcome is how a run ended.
type outcome struct {
	done     []plan.Step
	blockers []plan.Blocker
	err      error
}

func (o outcome) converged() bool { return o.err == nil && len(o.blockers) == 0 }

// run applies until its context ends. A day is ample for any run that ends by itself.
func (r *rig) run(ctx context.Context, flags ...string) outcome {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(ctx, 24*time.Hour)
	defer cancel()

	r.runs++
	holder := fmt.Sprint("run ", r.runs)
	r.logf("RUN %d %v", r.runs, flags)
	e := r.engine(ctx, flags, holder)
	defer e.Close()
	r.laptop.holder = holder
	if r.intercept != nil {
		r.intercept(e)
	}

	result, err := e.Apply(ctx, run.Options{
		LockWait: time.Minute, MayBegin: r.mayBegin,
		Approve: func(*plan.Plan) (bool, error) { return true, nil },
		Progress: func(event run.Event) {
			if event.State != run.Queued {
				r.logf("  %s %s: %s", event.Step.ID, event.State, event.Text)
			}
		},
	})
	o := outcome{done: result.Done}
	if o.blockers, o.err = run.Split(err); err == nil {
		o.blockers = result.Plan.Blockers
	}
	r.logf("END %v %+v", o.err, o.blockers)
	return o
}

// converge applies, and expects that to leave nothing to do.
func (r *rig) converge(flags ...string) outcome {
	r.t.Helper()
	o := r.run(r.t.Context(), flags...)
	if !o.converged() {
		r.t.Fatalf("not converged: %v %+v", o.err, o.blockers)
	}
	return o
}

// blocked applies, and expects a blocker whose detail has some text.
func (r *rig) blocked(reason plan.Reason, text string, flags ...string) {
	r.t.Helper()
	o := r.run(r.t.Context(), flags...)
	if !slices.ContainsFunc(o.blockers, func(b plan.Blocker) bool { return b.Reason == reason && strings.Contains(b.Detail, text) }) {
		r.t.Fatalf("want the blocker %s with %q, got %v %+v", reason, text, o.err, o.blockers)
	}
}

// calls lists the node that served each write call of a method.
func (r *rig) calls(method string) (nodes []string) {
	for _, call := range r.sandbox.Report(r.t).Writes() {
		if call.Method == method {
			nodes = append(nodes, r.nameOf(call))
		}
	}
	return nodes
}

func (r *rig) nameOf(call referee.Call) string {
	for name, address := range r.hosts {
		if slices.ContainsFunc(r.sandbox.Hosts, func(h sandboxtest.Host) bool { return h.Address == address && h.MAC == call.Machine }) {
			return name
		}
	}
	return call.Host
}

func (r *rig) expectCalls(method string, nodes ...string) {
	r.t.Helper()
	if got := r.calls(method); !slices.Equal(got, nodes) {
		r.t.Errorf("%s went to %v, want %v", method, got, nodes)
	}
}

func (r *rig) expectFairPlay() {
	r.t.Helper()
	if violations := r.sandbox.Report(r.t).Violations; len(violations) > 0 {
		r.t.Fatalf("the referee reports %+v", violations)
	}
}

// settle lets the cluster come to rest after a fault.
func (r *rig) settle() { time.Sleep(2 * time.Minute) }
