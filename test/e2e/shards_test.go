package e2e

import (
	"context"
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
)

// Each move stops an inline executor in the middle of its step, and a Job is followed by another manager.
func TestAClusterMovesBetweenShardsInMidRun(t *testing.T) {
	t.Parallel()
	for _, executor := range []string{"inline", "job"} {
		t.Run(executor, func(t *testing.T) {
			t.Parallel()
			movesInMidRun(t, executor)
		})
	}
}

func movesInMidRun(t *testing.T, executor string) {
	p := newProject(t, sandboxtest.Options{Hosts: 4, Light: true, Management: true}, 1, 3)
	m := install(t, p.sandbox.Kubeconfig, "--executor", executor, "--set", "shards={east}")
	m.submit(t, p)
	m.await(t, "test", v1alpha1.ReasonHealthy)
	label := func(shard string) {
		m.kubectl(t, 0, "-n", team, "label", "--overwrite", "tc/test", v1alpha1.ShardLabel+"="+shard)
	}
	moveTo := func(shard string) {
		label(shard)
		m.until(t, "the move to "+shard, func(ctx context.Context) bool {
			var tc v1alpha1.TalosCluster
			return m.Get(ctx, key("test"), &tc) == nil && tc.Status.Shard == shard
		})
	}

	label("nowhere")
	m.until(t, "a warning", func(ctx context.Context) bool {
		var all eventsv1.EventList
		return m.List(ctx, &all, client.InNamespace(team)) == nil && slices.ContainsFunc(all.Items, func(e eventsv1.Event) bool { return e.Reason == "ShardAbsent" })
	})
	m.patch(t, "test", `{"talosVersion": "v1.12.7"}`)
	run := m.await(t, "test", v1alpha1.ReasonRunning).Status.Run
	for i, shard := range []string{"east", "", "east"} {
		m.awaitStep(t, run, i+1)
		moveTo(shard)
	}
	// With the main manager gone, only the shard can finish the run.
	m.scaleAway(t, "lemnos-manager", client.MatchingLabels{"app.kubernetes.io/component": "manager"})
	m.awaitRun(t, run, "to succeed", func(r *v1alpha1.RunnerConfig) bool { return r.Status.Phase == v1alpha1.RunSucceeded })
	if tc := m.await(t, "test", v1alpha1.ReasonHealthy); tc.Status.TalosVersion != "v1.12.7" || len(m.runs(t, "test")) != 2 {
		t.Errorf("it runs %s, after %d runs", tc.Status.TalosVersion, len(m.runs(t, "test")))
	}
	if got := slices.Sorted(slices.Values(p.callsOf(t, "Upgrade"))); fmt.Sprint(got) != fmt.Sprint([]string{p.host(0), p.host(1), p.host(2), p.host(3)}) {
		t.Errorf("these were upgraded: %v", got)
	}

	// A shard that has stopped has its cluster taken.
	m.scaleAway(t, "lemnos-manager-east", client.MatchingLabels{v1alpha1.ShardLabel: "east"})
	m.kubectl(t, 0, "-n", system, "scale", "deployment/lemnos-manager", "--replicas", "1")
	m.patch(t, "test", `{"labels": {"example.com/by": "main"}}`)
	moveTo("")
	m.await(t, "test", v1alpha1.ReasonHealthy)
	p.expectFairPlay(t)
}

func (m *management) scaleAway(t *testing.T, deployment string, pods client.MatchingLabels) {
	t.Helper()
	m.kubectl(t, 0, "-n", system, "scale", "deployment/"+deployment, "--replicas", "0")
	m.until(t, deployment+" to stop", func(ctx context.Context) bool {
		var left corev1.PodList
		return m.List(ctx, &left, client.InNamespace(system), pods) == nil && len(left.Items) == 0
	})
}
