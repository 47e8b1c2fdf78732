package referee

import (
	"context"
	"fmt"
	"slices"

	"github.com/siderolabs/talos/pkg/machinery/constants"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/kubernetes"

	"lemnos.dev/lemnos/internal/sandbox/kubelet"
)

type component struct {
	address string
	version *version.Version
}

// KubeletUp notes a running kubelet, until down is called.
func (r *Referee) KubeletUp(host Host, v *version.Version) (down func()) {
	started := component{host.Address, v}
	r.judge(host, func(c *cluster) {
		c.kubelets[host.Machine] = started
		for _, server := range c.apiServers {
			r.checkSkew(started, server)
		}
	})
	return func() { r.judge(host, func(c *cluster) { delete(c.kubelets, host.Machine) }) }
}

// APIServerUp notes a running API server, until down is called.
func (r *Referee) APIServerUp(host Host, v *version.Version) (down func()) {
	started := component{host.Address, v}
	r.judge(host, func(c *cluster) {
		c.apiServers[host.Machine] = started
		for _, client := range c.kubelets {
			r.checkSkew(client, started)
		}
	})
	return func() { r.judge(host, func(c *cluster) { delete(c.apiServers, host.Machine) }) }
}

func (r *Referee) checkSkew(client, server component) {
	if client.version.GreaterThan(server.version) {
		r.flag(KubeletTooNew, client.address, "kubelet %s runs beside API server %s on %s", client.version, server.version, server.address)
	}
}

// Reset is the call that wipes a machine. A reset of the whole cluster and a
// restore need neither a drain nor quorum, but their first resets look like any
// other. So what a reset breaks is on record until the cluster turns out to end.
const Reset = "Reset"

// DeleteVM is the call to a cloud that destroys a machine. It is judged as a Reset is.
const DeleteVM = "DeleteVM"

// GoingDown judges a call that is about to stop the Ready Node called name. It
// must be cordoned and run no workload, unless it is the only Node. A cordon of
// Talos's own counts only if Talos has drained too, since it may come too late.
func (r *Referee) GoingDown(ctx context.Context, api kubernetes.Interface, host Host, call, name string, drainedByTalos bool) error {
	nodes, err := api.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return fmt.Errorf("list nodes: %w", err)
	}
	i := slices.IndexFunc(nodes.Items, func(n corev1.Node) bool { return n.Name == name })
	if i < 0 || len(nodes.Items) == 1 {
		return nil
	}
	pods, err := kubelet.Workloads(ctx, api, name)
	if err != nil {
		return err
	}
	_, byTalos := nodes.Items[i].Annotations[constants.AnnotationCordonedKey]
	r.judge(host, func(c *cluster) {
		defer r.excusable(c, call, len(r.violations))
		switch {
		case len(pods) > 0:
			r.flag(UndrainedReboot, host.Address, "%s stopped node %s with %d pods on it, such as %s/%s", call, name, len(pods), pods[0].Namespace, pods[0].Name)
		case !nodes.Items[i].Spec.Unschedulable || byTalos && !drainedByTalos:
			r.flag(UndrainedReboot, host.Address, "%s stopped node %s, which was not cordoned", call, name)
		}
	})
	return r.podsStopped(ctx, api, host, call, pods)
}

// PodsStopped judges pods that stop without an eviction: each disruption budget
// over them must hold without them.
func (r *Referee) PodsStopped(ctx context.Context, api kubernetes.Interface, host Host, stopped []corev1.Pod) error {
	return r.podsStopped(ctx, api, host, "", stopped)
}

func (r *Referee) podsStopped(ctx context.Context, api kubernetes.Interface, host Host, call string, stopped []corev1.Pod) error {
	budgets, err := api.PolicyV1().PodDisruptionBudgets(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
	if err != nil {
		return fmt.Errorf("list disruption budgets: %w", err)
	}
	for _, budget := range budgets.Items {
		selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
		if err != nil {
			return fmt.Errorf("read budget %s/%s: %w", budget.Namespace, budget.Name, err)
		}
		hit := slices.IndexFunc(stopped, func(p corev1.Pod) bool {
			return p.Namespace == budget.Namespace && selector.Matches(labels.Set(p.Labels)) && kubelet.IsReady(&p) && !kubelet.WasEvicted(&p)
		})
		if hit < 0 {
			continue
		}
		covered, err := api.CoreV1().Pods(budget.Namespace).List(ctx, metav1.ListOptions{LabelSelector: selector.String()})
		if err != nil {
			return fmt.Errorf("list the pods of budget %s/%s: %w", budget.Namespace, budget.Name, err)
		}
		left := slices.DeleteFunc(covered.Items, func(p corev1.Pod) bool {
			return !kubelet.IsReady(&p) || p.DeletionTimestamp != nil || slices.ContainsFunc(stopped, func(s corev1.Pod) bool { return s.UID == p.UID })
		})
		if len(left) < int(budget.Status.DesiredHealthy) {
			r.judge(host, func(c *cluster) {
				defer r.excusable(c, call, len(r.violations))
				r.flag(BudgetOverridden, host.Address, "stopping pod %s left %d of the %d that budget %s/%s requires",
					stopped[hit].Name, len(left), budget.Status.DesiredHealthy, budget.Namespace, budget.Name)
			})
		}
	}
	return nil
}

// excusable notes the violations from an index on as a reset's, if that is the
// call. The caller holds the lock.
func (r *Referee) excusable(c *cluster, call string, from int) {
	if call == Reset || call == DeleteVM {
		c.resets = append(c.resets, r.violations[from:]...)
	}
}

// Ended notes that a cluster with no etcd on any machine has been deleted on purpose.
func (r *Referee) Ended(cluster string) { r.judge(Host{Cluster: cluster}, r.excuse) }

// excuse withdraws what resets broke in a cluster that has ended, or that is
// being restored. The caller holds the lock.
func (r *Referee) excuse(c *cluster) {
	r.violations = slices.DeleteFunc(r.violations, func(v Violation) bool { return slices.Contains(c.resets, v) })
	c.resets = nil
}
