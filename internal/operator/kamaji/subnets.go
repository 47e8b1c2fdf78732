package kamaji

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/operator/condition"
)

// taken is a range or an address of the management cluster.
type taken struct{ what, text string }

// CheckSubnets refuses subnets in which a worker could not tell its own cluster's addresses from the management cluster's.
func CheckSubnets(ctx context.Context, from client.Reader, c *cluster.Cluster) error {
	all, err := takenIn(ctx, from)
	if err != nil {
		return fmt.Errorf("read the management cluster's subnets: %w", err)
	}
	for _, t := range all {
		prefix, _ := netip.ParsePrefix(t.text) // One that is not valid overlaps nothing.
		if address, err := netip.ParseAddr(t.text); err == nil {
			prefix = netip.PrefixFrom(address, address.BitLen())
		}
		field, subnets := "podSubnets", c.PodSubnets
		if !slices.ContainsFunc(subnets, prefix.Overlaps) {
			field, subnets = "serviceSubnets", c.ServiceSubnets
		}
		if i := slices.IndexFunc(subnets, prefix.Overlaps); i >= 0 {
			return condition.Stalled(v1alpha1.ReasonSubnetConflict, "spec.%s: %s overlaps %s, where the management cluster has %s. Choose another subnet.", field, subnets[i], t.text, t.what)
		}
	}
	return nil
}

func takenIn(ctx context.Context, from client.Reader) (all []taken, err error) {
	var (
		ranges networkingv1.ServiceCIDRList
		api    corev1.Service
		nodes  corev1.NodeList
	)
	// Before Kubernetes 1.33, only the first address of the Services' range shows.
	if err := from.List(ctx, &ranges); err != nil && !meta.IsNoMatchError(err) {
		return nil, err
	}
	if err := errors.Join(from.Get(ctx, client.ObjectKey{Namespace: corev1.NamespaceDefault, Name: "kubernetes"}, &api), from.List(ctx, &nodes)); err != nil {
		return nil, err
	}
	add := func(what string, texts ...string) {
		for _, text := range texts {
			all = append(all, taken{what, text})
		}
	}
	for i := range ranges.Items {
		add("Services", ranges.Items[i].Spec.CIDRs...)
	}
	add("Services", api.Spec.ClusterIPs...)
	for i := range nodes.Items {
		add("pods", nodes.Items[i].Spec.PodCIDRs...)
		for _, address := range nodes.Items[i].Status.Addresses {
			add("a Node", address.Address)
		}
	}
	return all, nil
}
