package hosts

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/env"
	"lemnos.dev/lemnos/internal/roster"
)

// inventory is all the Hosts, as one cluster sees them.
type inventory struct {
	tc  *v1alpha1.TalosCluster
	all []v1alpha1.Host
	// named holds, for each address, the namespaces whose clusters list a node there.
	named map[netip.Addr][]string
}

func survey(ctx context.Context, e *env.Env, tc *v1alpha1.TalosCluster) (*inventory, error) {
	var (
		hosts    v1alpha1.HostList
		clusters v1alpha1.TalosClusterList
		pools    v1alpha1.NodePoolList
	)
	err := e.Client.List(ctx, &hosts)
	if !e.ProviderOnly {
		err = cmp.Or(err, e.Cache.List(ctx, &clusters, client.UnsafeDisableDeepCopy), e.Cache.List(ctx, &pools, client.UnsafeDisableDeepCopy))
	}
	if err != nil {
		return nil, fmt.Errorf("list the Hosts and their users: %w", err)
	}
	in := &inventory{tc: tc, all: hosts.Items, named: map[netip.Addr][]string{}}
	note := func(namespace string, nodes []v1alpha1.Node) {
		for _, n := range nodes {
			for _, text := range []string{n.Address, n.InitialAddress} {
				address, _ := netip.ParseAddr(text) // No Host has the zero address.
				in.named[address] = append(in.named[address], namespace)
			}
		}
	}
	for _, tc := range clusters.Items {
		note(tc.Namespace, tc.Spec.ControlPlane.Nodes)
		for _, pool := range tc.Spec.Workers {
			note(tc.Namespace, pool.Nodes)
		}
	}
	for _, pool := range pools.Items {
		note(pool.Namespace, pool.Spec.Nodes)
	}
	return in, nil
}

func (in *inventory) where(test func(*v1alpha1.Host) bool) (hosts []*v1alpha1.Host) {
	for i := range in.all {
		if test(&in.all[i]) {
			hosts = append(hosts, &in.all[i])
		}
	}
	return hosts
}

// claimed returns the cluster's Hosts.
func (in *inventory) claimed() []*v1alpha1.Host {
	return in.where(func(host *v1alpha1.Host) bool {
		c := host.Status.Claim
		return c != nil && !c.CAPI && c.Namespace == in.tc.Namespace && c.Cluster == in.tc.Name
	})
}

// holding returns the Host of one of the cluster's machines, or nil.
func (in *inventory) holding(name string) *v1alpha1.Host {
	hosts := in.claimed()
	if i := slices.IndexFunc(hosts, func(host *v1alpha1.Host) bool { return host.Status.Claim.Machine == name }); i >= 0 {
		return hosts[i]
	}
	return nil
}

// candidates returns the unclaimed Hosts that one of some sources may take.
func (in *inventory) candidates(sources ...v1alpha1.MachineSource) []*v1alpha1.Host {
	return in.where(func(host *v1alpha1.Host) bool {
		named := slices.ContainsFunc(in.named[addressOf(host)], func(namespace string) bool { return isOpenTo(host, namespace) })
		return isOpenTo(host, in.tc.Namespace) && !named && host.Status.Claim == nil && host.DeletionTimestamp == nil && host.Status.Phase != v1alpha1.HostDuplicate &&
			slices.ContainsFunc(sources, func(source v1alpha1.MachineSource) bool { return selects(source, host) })
	})
}

func selects(source v1alpha1.MachineSource, host *v1alpha1.Host) bool {
	selector, err := Selector(source)
	return err == nil && selector.Matches(labels.Set(host.Labels))
}

// Selector returns that of a source, which matches nothing unless that is Hosts.
func Selector(source v1alpha1.MachineSource) (labels.Selector, error) {
	if source.Hosts == nil {
		return labels.Nothing(), nil
	}
	return metav1.LabelSelectorAsSelector(cmp.Or(source.Hosts.Selector, &metav1.LabelSelector{}))
}

func sourcesOf(groups []roster.Group) (sources []v1alpha1.MachineSource) {
	for _, g := range groups {
		if g.Source.Hosts != nil {
			sources = append(sources, g.Source)
		}
	}
	return sources
}

// Doubt says why a cluster's counted machines may exist already, if they may.
// Hosts that are missing prove nothing: they may only not have been applied yet.
func Doubt(ctx context.Context, e *env.Env, tc *v1alpha1.TalosCluster, groups []roster.Group) (string, error) {
	if len(groups) == 0 {
		return "", nil
	}
	in, err := survey(ctx, e, tc)
	if err != nil {
		return "", err
	}
	for _, host := range slices.Concat(in.claimed(), in.candidates(sourcesOf(groups)...)) {
		if host.Status.Phase != v1alpha1.HostAvailable {
			return fmt.Sprintf("the Host %s is not seen to be blank, since it may be this cluster's", host.Name), nil
		}
	}
	if g := roster.Find(groups, roster.ControlPlane); g != nil && g.Source.Hosts != nil && len(in.candidates(g.Source)) < int(*g.Replicas) {
		return "there is no blank Host for each control plane", nil
	}
	return "", nil
}

// CheckNamed refuses a node that a spec names by the address of a Host which its
// cluster may not have.
func CheckNamed(ctx context.Context, from client.Reader, tc *v1alpha1.TalosCluster, nodes []cluster.Node) error {
	var all v1alpha1.HostList
	if err := from.List(ctx, &all, client.UnsafeDisableDeepCopy); err != nil {
		return fmt.Errorf("list the Hosts: %w", err)
	}
	closed := map[netip.Addr]string{}
	for i := range all.Items {
		host := &all.Items[i]
		if c := host.Status.Claim; !isOpenTo(host, tc.Namespace) && c == nil || c != nil && !isOf(c, tc) {
			closed[addressOf(host)] = host.Name
		}
	}
	for _, n := range nodes {
		if host := cmp.Or(closed[n.Address], closed[n.InitialAddress]); host != "" {
			return condition.Stalled(v1alpha1.ReasonNameTaken, "%s: that address is the Host %s, which another cluster has claimed or this namespace may not use.", n.Field, host)
		}
	}
	return nil
}

func isOpenTo(host *v1alpha1.Host, namespace string) bool {
	return len(host.Spec.Namespaces) == 0 || slices.Contains(host.Spec.Namespaces, namespace)
}

// isOf reports whether a claim is that of a TalosCluster, now or from when it was built on Cluster API.
func isOf(c *v1alpha1.Claim, tc *v1alpha1.TalosCluster) bool {
	if c.CAPI {
		return c.Namespace == v1alpha1.TenantNamespace(tc.Name) && c.Cluster == tc.Name
	}
	return c.Namespace == tc.Namespace && c.Cluster == tc.Name
}
