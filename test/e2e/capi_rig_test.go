package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "lemnos.dev/lemnos/api/infrastructure/v1alpha1"
	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/operator/condition"
)

// lent is a management cluster whose Hosts are lent to the Cluster test, in some namespace.
type lent struct {
	*asked

	namespace string
}

func (l *lent) addHosts(t *testing.T, indexes ...int) {
	t.Helper()
	for _, i := range indexes {
		l.m.apply(t, fmt.Sprintf("{apiVersion: lemnos.dev/v1alpha1, kind: Host, metadata: {name: host-%d, labels: {topology.kubernetes.io/zone: zone-%[1]d}}, spec: {address: %s}}", i, l.host(i)))
	}
}

func (l *lent) in(t *testing.T, args ...string) string {
	t.Helper()
	return l.m.kubectl(t, 0, append([]string{"-n", l.namespace}, args...)...)
}

// machines returns those whose names begin in some way.
func (l *lent) machines(t *testing.T, prefix string) []clusterv1.Machine {
	t.Helper()
	var all clusterv1.MachineList
	check(t, l.m.List(t.Context(), &all, client.InNamespace(l.namespace)))
	return slices.DeleteFunc(all.Items, func(m clusterv1.Machine) bool { return !strings.HasPrefix(m.Name, prefix) })
}

func (l *lent) names(t *testing.T, prefix string) (names []string) {
	t.Helper()
	for _, m := range l.machines(t, prefix) {
		names = append(names, m.Name)
	}
	return names
}

// awaitMachines waits for just so many, each with a Node.
func (l *lent) awaitMachines(t *testing.T, prefix string, n int) (all []clusterv1.Machine) {
	t.Helper()
	l.m.until(t, fmt.Sprint(n, " Machines ", prefix), func(context.Context) bool {
		all = l.machines(t, prefix)
		return len(all) == n && !slices.ContainsFunc(all, func(m clusterv1.Machine) bool { return !m.Status.NodeRef.IsDefined() || m.DeletionTimestamp != nil })
	})
	return all
}

// awaitInfra waits for some LemnosMachine to come to a reason, and returns its message.
func (l *lent) awaitInfra(t *testing.T, prefix, reason string) (message string) {
	t.Helper()
	l.m.until(t, prefix+" to be "+reason, func(ctx context.Context) bool {
		var all infrav1.LemnosMachineList
		_ = l.m.List(ctx, &all, client.InNamespace(l.namespace))
		return slices.ContainsFunc(all.Items, func(lm infrav1.LemnosMachine) bool {
			state := condition.Of(lm.Status.Conditions)
			message = state.Message
			return strings.HasPrefix(lm.Name, prefix) && state.Reason == reason
		})
	})
	return message
}

// awaitHosts waits for just so many Hosts in a phase, and returns their indexes.
func (l *lent) awaitHosts(t *testing.T, phase v1alpha1.HostPhase, n int) (indexes []int) {
	t.Helper()
	l.m.until(t, fmt.Sprint(n, " Hosts to be ", phase), func(ctx context.Context) bool {
		var all v1alpha1.HostList
		_, indexes = l.m.List(ctx, &all), nil
		for _, host := range all.Items {
			if host.Status.Phase == phase {
				indexes = append(indexes, l.indexOf(host.Spec.Address))
			}
		}
		return len(indexes) == n
	})
	return indexes
}

func (l *lent) indexOf(address string) int {
	for i := range l.sandbox.Hosts {
		if l.host(i) == address {
			return i
		}
	}
	return -1
}

func (l *lent) hostOf(m clusterv1.Machine) int {
	return l.indexOf(m.Status.Addresses[len(m.Status.Addresses)-1].Address)
}

func (l *lent) isPaused(t *testing.T) bool {
	t.Helper()
	return l.in(t, "get", "cluster/test", "-o", "jsonpath={.spec.paused}") == "true"
}

func (l *lent) pause(t *testing.T, paused bool) {
	t.Helper()
	l.in(t, "patch", "cluster/test", "--type", "merge", "-p", fmt.Sprintf(`{"spec": {"paused": %t}}`, paused))
}
