package e2e

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/plan"
)

// signal returns the drifter's DriftSignal once it is in a state or, with none, is gone.
func (m *management) signal(t *testing.T, state v1alpha1.DriftState) (s v1alpha1.DriftSignal) {
	t.Helper()
	m.until(t, fmt.Sprintf("the signal of %s to be %q", drifter, state), func(ctx context.Context) bool {
		s = v1alpha1.DriftSignal{}
		return client.IgnoreNotFound(m.Get(ctx, key(drifter), &s)) == nil && s.Spec.State == state
	})
	return s
}

const drifter = "test-general-0"

// stray edits the worker by hand. With the reconcile interval at five minutes, only a watch finds that in time.
func (g *guarded) stray(t *testing.T) {
	t.Helper()
	g.talosctl(t, g.host(1), "patch", "mc", "--patch", "machine: {sysctls: {vm.swappiness: '1'}, registries: {config: {r.example.com: {auth: {username: me, password: "+hidden+"-3}}}}}")
}

func (g *guarded) hasStrayed(t *testing.T) bool {
	return strings.Contains(g.talosctl(t, g.host(1), "get", "mc", "v1alpha1", "-o", "yaml"), "swappiness")
}

func (g *guarded) reportsDrift(t *testing.T) {
	g.stray(t)
	g.withoutWrites(t, func() {
		diff := strings.Join(g.m.signal(t, v1alpha1.DriftReported).Spec.Diff, "\n")
		if contains(t, diff, "+ machine.sysctls", "swappiness", "password"); strings.Contains(diff, hidden) {
			t.Errorf("a secret is shown:\n%s", diff)
		}
		tc := g.m.await(t, "test", string(plan.ReasonDrift))
		if contains(t, messageOf(tc), "spec.allow"); len(tc.Status.Blockers) != 1 || tc.Status.Blockers[0].Allow != "overwrite-drift="+drifter {
			t.Errorf("blockers: %+v", tc.Status.Blockers)
		}
	})
}

func (g *guarded) correctsDrift(t *testing.T) {
	g.m.patch(t, "test", `{"drift": "correct"}`)
	for range 3 {
		eventually(t, "a correction", func() bool { return !g.hasStrayed(t) })
		g.m.signal(t, "")
		g.m.await(t, "test", v1alpha1.ReasonHealthy)
		g.stray(t)
	}
	g.withoutWrites(t, func() {
		contains(t, g.m.signal(t, v1alpha1.DriftNeedsPerson).Spec.Message, "corrected 3 times")
		g.m.await(t, "test", string(plan.ReasonDrift))
	})

	// A person's consent lifts it, and with a manual rollout that is approved too.
	g.withoutWrites(t, func() {
		g.m.patch(t, "test", `{"allow": ["overwrite-drift=`+drifter+`"], "rollout": {"approval": "manual"}}`)
		g.m.await(t, "test", v1alpha1.ReasonAwaitingApproval)
	})
	contains(t, g.m.lemnos(t, "approve", "tc/test", "--yes"), "manual", "- machine.sysctls")
	if g.m.await(t, "test", v1alpha1.ReasonHealthy); g.hasStrayed(t) {
		t.Error("the drift is still there")
	}
	g.m.patch(t, "test", `{"allow": null, "rollout": null}`)
}
