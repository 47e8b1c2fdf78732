//go:build soak

package e2e

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/testtool"
)

// stuckAfter is far above any fault's length, and below the 15 minutes at which the manager gives up on a silent Job.
const stuckAfter = 10 * time.Minute

// settle heals every fault, resumes each cluster and sends it home, and returns once all is in order.
func (s *soak) settle(t *testing.T) {
	t.Helper()
	began := time.Now()
	s.heal(t, began.Add(time.Hour))
	for _, c := range s.clusters {
		if c.suspended {
			s.toggleSuspend(t, c)
		}
		if c.shard != c.home {
			s.move(t, c)
		}
	}
	var told time.Time
	for ; ; time.Sleep(time.Second) {
		left := s.unsettled(t)
		if len(left) == 0 {
			break
		}
		if time.Since(began) > stuckAfter {
			t.Fatalf("%s after the last fault:\n%s", stuckAfter, strings.Join(left, "\n"))
		}
		if time.Since(told) > 20*time.Second {
			told = time.Now()
			s.note(t, "waiting for:\n%s", strings.Join(left, "\n"))
		}
	}
	s.note(t, "settled in %s", time.Since(began).Round(time.Second))
	s.m.awaitNoRunObjects(t)
	s.clearRequests(t)
}

// unsettled lists what is not yet in order, and gives held nodes their consent.
func (s *soak) unsettled(t *testing.T) (left []string) {
	var requests v1alpha1.NodeOperationList
	s.list(t, &requests)
	for _, r := range requests.Items {
		if !r.Status.Phase.Ended() {
			left = append(left, fmt.Sprintf("request %s of %s: %s", r.Name, r.Spec.Cluster, r.Status.Phase))
		}
	}
	s.followRuns(t)
	for _, c := range s.clusters {
		left = append(left, s.openRuns(c)...)
		tc := c.object()
		s.insist(t, c.name, func(ctx context.Context) error { return s.m.Get(ctx, key(c.name), tc) })
		if tc.Status.ObservedGeneration != tc.Generation || tc.Status.Shard != c.home {
			left = append(left, c.name+" to be seen by its manager")
		} else if s.consent(t, c, tc) || !holds(tc, v1alpha1.ConditionReady) {
			left = append(left, fmt.Sprintf("%s: %s: %s", c.name, reasonOf(tc, v1alpha1.ConditionReady), messageOf(tc)))
		}
	}
	return left
}

// consent gives a held cluster retry, and takes that out once it has served. It reports whether it has changed the spec.
func (s *soak) consent(t *testing.T, c *soakCluster, tc *v1alpha1.TalosCluster) bool {
	held := slices.IndexFunc(tc.Status.Blockers, func(b v1alpha1.Blocker) bool { return b.Reason == string(plan.ReasonHeld) })
	switch {
	case len(s.openRuns(c)) > 0:
		return false
	case c.retrying && (len(tc.Status.Spent) > 0 || holds(tc, v1alpha1.ConditionReady)):
		s.merge(t, c, `{"spec": {"allow": null}}`)
	case !c.retrying && held >= 0:
		s.retries++
		s.note(t, "retry for %s: %+v", c.name, tc.Status.Blockers[held])
		s.merge(t, c, `{"spec": {"allow": ["retry"]}}`)
	default:
		return false
	}
	c.retrying = !c.retrying
	return true
}

// clearRequests counts and deletes them. Lemnos never does, and each would weigh on the manager's cache.
func (s *soak) clearRequests(t *testing.T) {
	var requests v1alpha1.NodeOperationList
	s.list(t, &requests)
	for _, r := range requests.Items {
		ready := meta.FindStatusCondition(r.Status.Conditions, v1alpha1.ConditionReady)
		if s.requestEnds[ready.Reason]++; r.Status.Phase == v1alpha1.RequestFailed {
			t.Logf("%s failed: %s: %s", r.Name, ready.Reason, ready.Message)
		}
	}
	check(t, s.m.DeleteAllOf(t.Context(), &v1alpha1.NodeOperation{}, client.InNamespace(team)))
	s.m.until(t, "the requests to go", func(ctx context.Context) bool { return s.m.List(ctx, &requests) == nil && len(requests.Items) == 0 })
}

// followRuns looks for a stuck run as the soak goes on, since the next edit would cancel it.
func (s *soak) followRuns(t *testing.T) {
	var runs v1alpha1.RunnerConfigList
	s.list(t, &runs)
	maps.DeleteFunc(s.runs, func(_ types.UID, run v1alpha1.RunnerConfig) bool { return !run.Status.Phase.Ended() })
	for _, run := range runs.Items {
		if _, known := s.runs[run.UID]; !known && run.Status.Phase == v1alpha1.RunFailed {
			ready := meta.FindStatusCondition(run.Status.Conditions, v1alpha1.ConditionReady)
			s.note(t, "the run %s failed: %s: %s", run.Name, ready.Reason, ready.Message)
		}
		s.runs[run.UID] = run
		if !run.Status.Phase.Ended() && time.Since(run.CreationTimestamp.Time) > stuckAfter {
			t.Fatalf("the run %s is still %s after %s", run.Name, run.Status.Phase, stuckAfter)
		}
	}
}

func (s *soak) openRuns(c *soakCluster) (open []string) {
	for _, run := range s.runs {
		if run.Spec.Cluster == c.name && !run.Status.Phase.Ended() {
			open = append(open, fmt.Sprintf("run %s (%s): %s", run.Name, run.Spec.Summary, run.Status.Phase))
		}
	}
	return open
}

func (s *soak) logRuns(t *testing.T) {
	var longest time.Duration
	ends := map[v1alpha1.RunPhase]int{}
	for _, run := range s.runs {
		if ends[run.Status.Phase]++; run.Status.FinishedAt != nil {
			longest = max(longest, run.Status.FinishedAt.Sub(run.CreationTimestamp.Time))
		}
	}
	t.Logf("runs: %v; the longest took %s", ends, longest)
}

// expectLastSpec asks the machines and their Kubernetes, rather than the status.
func (s *soak) expectLastSpec(t *testing.T, c *soakCluster) {
	p := &project{dir: t.TempDir()}
	p.write(t, "talosconfig", s.m.secret(t, c.name+"-talosconfig", "talosconfig"))
	p.write(t, "kubeconfig", s.m.secret(t, c.name+"-kubeconfig", "value"))
	if c.sysctl > 0 {
		configs := p.start(t, testtool.Path(t, "talosctl"), "--talosconfig", "talosconfig", "--nodes", strings.Join(c.hosts, ","), "get", "mc", "v1alpha1", "-o", "yaml").wait(t, 0)
		if n := strings.Count(configs, fmt.Sprintf(`vm.max_map_count: "%d"`, c.sysctl)); n != len(c.hosts) {
			t.Errorf("%d of the %d machines of %s have its last sysctl", n, len(c.hosts), c.name)
		}
	}
	var label, want string
	if c.label > 0 {
		label = fmt.Sprint("edit-", c.label)
	}
	for i := range c.hosts {
		want += fmt.Sprintf("%s Talos (%s) ready=True cordoned= label=%s\n", c.node(i), c.talos(), label)
	}
	const row = `{.metadata.name} {.status.nodeInfo.osImage} ready={.status.conditions[?(@.type=="Ready")].status} cordoned={.spec.unschedulable} label={.metadata.labels.example\.com/soak}`
	if got := p.start(t, testtool.Path(t, "kubectl"), "--kubeconfig", "kubeconfig", "get", "nodes", "-o", `jsonpath={range .items[*]}`+row+`{"\n"}{end}`).wait(t, 0); got != want {
		t.Errorf("the Nodes are\n%swant\n%s", got, want)
	}
}
