//go:build soak

package e2e

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"lemnos.dev/lemnos/api/v1alpha1"
)

type soakAct struct {
	name string
	// cards is how often it is in the deck.
	cards int
	// do says what it has done, or nothing if it found nothing to act on.
	do              func(*testing.T) string
	endsMainManager bool
}

func (s *soak) acts() []soakAct {
	anyCluster := func(*soakCluster) bool { return true }
	whole := func(c *soakCluster) bool { return c.faulty == "" }
	return []soakAct{
		{name: "label edit", cards: 3, do: s.on(anyCluster, s.editLabel)},
		{name: "sysctl edit", cards: 3, do: s.on(anyCluster, s.editSysctl)},
		{name: "Talos upgrade", cards: 1, do: s.on(anyCluster, s.upgrade)},
		{name: "reboot request", cards: 2, do: s.on(anyCluster, func(t *testing.T, c *soakCluster) string { return s.reboot(t, c, s.random.IntN(len(c.hosts))) })},
		{name: "suspend", cards: 1, do: s.on(func(c *soakCluster) bool { return !c.suspended }, s.toggleSuspend)},
		{name: "resume", cards: 3, do: s.on(func(c *soakCluster) bool { return c.suspended }, s.toggleSuspend)},
		{name: "move between shards", cards: 3, do: s.on(anyCluster, s.move)},
		{name: "worker power-off", cards: 1, do: s.on(whole, s.downWorker("power-off"))},
		{name: "worker blackhole", cards: 1, do: s.on(whole, s.downWorker("blackhole"))},
		{name: "control plane power-off", cards: 1, do: s.on(s.canSpareControlPlane, s.downControlPlane("power-off"))},
		{name: "control plane blackhole", cards: 1, do: s.on(s.canSpareControlPlane, s.downControlPlane("blackhole"))},
		{name: "lose-reply", cards: 1, do: s.on(whole, s.loseReply)},
		{name: "Job killed", cards: 3, do: s.kill(client.HasLabels{v1alpha1.RunLabel})},
		{name: "shard's manager killed", cards: 1, do: s.kill(client.InNamespace(system), client.MatchingLabels{v1alpha1.ShardLabel: soakShard})},
		{name: "main manager killed", cards: 1, do: s.kill(client.InNamespace(system), client.MatchingLabels{"app.kubernetes.io/component": "manager"}), endsMainManager: true},
		{name: "API server restart", cards: 1, do: s.restartAPIServer, endsMainManager: true},
	}
}

// on does something to one of the clusters that fit.
func (s *soak) on(fits func(*soakCluster) bool, do func(*testing.T, *soakCluster) string) func(*testing.T) string {
	return func(t *testing.T) string {
		for _, i := range s.random.Perm(len(s.clusters)) {
			if c := s.clusters[i]; fits(c) {
				return c.name + " " + do(t, c)
			}
		}
		return ""
	}
}

func (s *soak) editLabel(t *testing.T, c *soakCluster) string {
	c.label++
	s.merge(t, c, `{"spec": {"labels": {"example.com/soak": "edit-%d"}}}`, c.label)
	return fmt.Sprint(c.label)
}

func (s *soak) editSysctl(t *testing.T, c *soakCluster) string {
	c.sysctl = max(c.sysctl, 262144) + 1
	s.merge(t, c, `{"spec": {"patches": [{"inline": "machine: {sysctls: {vm.max_map_count: '%d'}}"}]}}`, c.sysctl)
	return fmt.Sprint(c.sysctl)
}

func (s *soak) upgrade(t *testing.T, c *soakCluster) string {
	c.patch++
	s.merge(t, c, `{"spec": {"talosVersion": %q}}`, c.talos())
	return c.talos()
}

func (s *soak) reboot(t *testing.T, c *soakCluster, node int) string {
	s.requests++
	var request v1alpha1.NodeOperation
	check(t, yaml.UnmarshalStrict(fmt.Appendf(nil, "{metadata: {namespace: %s, name: reboot-%d}, spec: {cluster: %s, operation: reboot, nodes: [%s]}}",
		team, s.requests, c.name, c.node(node)), &request))
	s.insist(t, request.Name, func(ctx context.Context) error { return client.IgnoreAlreadyExists(s.m.Create(ctx, &request)) })
	return request.Name + " of " + c.node(node)
}

func (s *soak) toggleSuspend(t *testing.T, c *soakCluster) string {
	c.suspended = !c.suspended
	s.merge(t, c, `{"spec": {"suspend": %t}}`, c.suspended)
	return fmt.Sprint("suspend: ", c.suspended)
}

func (s *soak) move(t *testing.T, c *soakCluster) string {
	if c.shard != "" {
		c.shard = ""
		s.merge(t, c, `{"metadata": {"labels": {%q: null}}}`, v1alpha1.ShardLabel)
		return "to the main manager"
	}
	c.shard = soakShard
	s.merge(t, c, `{"metadata": {"labels": {%q: %q}}}`, v1alpha1.ShardLabel, c.shard)
	return "to " + c.shard
}

func (s *soak) downWorker(fault string) func(*testing.T, *soakCluster) string {
	return func(t *testing.T, c *soakCluster) string {
		return s.afflict(t, c, c.controlPlanes+s.random.IntN(len(c.hosts)-c.controlPlanes), fault)
	}
}

// canSpareControlPlane is false during a run, since an outage between the engine's look and its call
// can cost quorum whatever the client does. It is also false while the last host to be healed may still be starting.
func (s *soak) canSpareControlPlane(c *soakCluster) bool {
	return c.controlPlanes == 3 && c.faulty == "" && time.Since(c.healAt) > 15*time.Second && len(s.openRuns(c)) == 0
}

func (s *soak) downControlPlane(fault string) func(*testing.T, *soakCluster) string {
	return func(t *testing.T, c *soakCluster) string {
		return s.afflict(t, c, s.random.IntN(c.controlPlanes), fault)
	}
}

// loseReply also asks for the call whose reply is to be lost.
func (s *soak) loseReply(t *testing.T, c *soakCluster) string {
	node := s.random.IntN(len(c.hosts))
	switch s.random.IntN(3) {
	case 0:
		return s.afflict(t, c, node, "lose-reply", "Reboot") + ", and " + s.reboot(t, c, node)
	case 1:
		return s.afflict(t, c, 0, "lose-reply", "Upgrade") + ", and " + s.upgrade(t, c)
	default:
		return s.afflict(t, c, node, "lose-reply", "ApplyConfiguration") + ", and sysctl " + s.editSysctl(t, c)
	}
}

func (s *soak) afflict(t *testing.T, c *soakCluster, node int, fault string, args ...string) string {
	lasts := s.between(10*time.Second, 45*time.Second)
	c.faulty, c.healAt = c.hosts[node], time.Now().Add(lasts)
	s.sandbox.Fault(t, c.faulty, fault, args...)
	return fmt.Sprint(c.node(node), " ", args, " for ", lasts.Round(time.Second))
}

// heal ends the faults that are due by some time.
func (s *soak) heal(t *testing.T, by time.Time) {
	for _, c := range s.clusters {
		if c.faulty != "" && c.healAt.Before(by) {
			s.sandbox.Fault(t, c.faulty, "heal")
			c.faulty, c.healAt = "", time.Now()
		}
	}
}

// kill sends SIGKILL to one of some pods.
func (s *soak) kill(which ...client.ListOption) func(*testing.T) string {
	return func(t *testing.T) string {
		var pods corev1.PodList
		s.list(t, &pods, which...)
		running := slices.DeleteFunc(pods.Items, func(p corev1.Pod) bool { return p.Status.Phase != corev1.PodRunning })
		for _, i := range s.random.Perm(len(running)) {
			if pod := running[i]; s.sandbox.Management.KillPodIfRunning(pod.Namespace, pod.Name) {
				return pod.Name
			}
		}
		return ""
	}
}

func (s *soak) restartAPIServer(t *testing.T) string {
	began := time.Now()
	s.sandbox.Management.RestartAPIServer(t, s.between(0, 10*time.Second))
	return fmt.Sprint("away for ", time.Since(began).Round(time.Second))
}
