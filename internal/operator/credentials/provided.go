package credentials

import (
	"context"
	"fmt"
	"net/netip"
	"time"

	"sigs.k8s.io/yaml"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/clientconfig"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/link"
)

// provided is Ensure or, with no spec, Keep for a control plane whose CA Lemnos does not
// hold. A hosted one's kubeconfig is Kamaji's, and an external one's is the user's own.
func (k Keeper) provided(ctx context.Context, c *cluster.Cluster, anew bool) (expires time.Time, err error) {
	if c != nil && c.Provider == cluster.Hosted {
		if err := k.copyKubeconfig(ctx, c); err != nil {
			return expires, err
		}
	}
	s, err := k.secret(ctx, v1alpha1.TalosconfigName(k.Cluster.Name))
	if err != nil {
		return expires, err
	}
	if c == nil {
		if c = workerOf(s.Data[v1alpha1.TalosconfigKey]); c == nil {
			return expires, condition.Waiting(v1alpha1.ReasonReferenceMissing, "The cluster has no talosconfig yet.")
		}
	}
	if subject := digest(fmt.Appendln(nil, c.Name, clientconfig.Endpoints(c))); anew || !k.isCurrent(s, v1alpha1.TalosconfigKey, subject) {
		config, err := clientconfig.Talosconfig(c, clientconfig.Keys{Secrets: k.Secrets}, time.Now(), k.CredentialTTL, []string{"os:admin"})
		if err == nil {
			err = writeConfig(ctx, k, s, v1alpha1.TalosconfigKey, config, subject)
		}
		if err != nil {
			return expires, err
		}
	}
	return time.Parse(time.RFC3339, s.Annotations[expiresAnnotation])
}

// workerOf returns as much of a cluster as its talosconfig says, or nil.
func workerOf(talosconfig []byte) *cluster.Cluster {
	var talos clientconfig.Talos
	if yaml.Unmarshal(talosconfig, &talos) != nil || talos.Context == "" {
		return nil
	}
	c := &cluster.Cluster{Name: talos.Context}
	for _, node := range talos.Contexts[talos.Context].Nodes {
		if address, err := netip.ParseAddr(node); err == nil {
			c.Nodes = append(c.Nodes, cluster.Node{Role: cluster.Worker, Address: address})
		}
	}
	return c
}

func (k Keeper) copyKubeconfig(ctx context.Context, c *cluster.Cluster) error {
	l, err := link.Read(ctx, k.Client, k.Cluster)
	if l == nil {
		return err
	}
	s, err := k.secret(ctx, v1alpha1.KubeconfigName(k.Cluster.Name))
	if err != nil {
		return err
	}
	access := l.Access
	access.Server = c.Endpoint.String()
	if subject := digest(fmt.Appendln(nil, c.Name, access.Server, access.Cert)); !k.isCurrent(s, v1alpha1.KubeconfigKey, subject) {
		return writeConfig(ctx, k, s, v1alpha1.KubeconfigKey, link.Kubeconfig(c.Name, &access), subject)
	}
	return nil
}
