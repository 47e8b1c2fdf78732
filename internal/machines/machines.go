// Package machines describes a cluster's nodes as TalosMachines, for the API
// server and for review. What it produces holds no secret.
package machines

import (
	"cmp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/engine/machineconfig"
	"lemnos.dev/lemnos/internal/engine/render"
)

// Describe returns a TalosMachine for each node of the TalosCluster namespace/name.
func Describe(namespace, name string, c *cluster.Cluster, r *render.Renderer, configs *machineconfig.Cache) ([]v1alpha1.TalosMachine, error) {
	described := make([]v1alpha1.TalosMachine, 0, len(c.Nodes))
	nodeOf := map[string]string{}
	for _, n := range c.Nodes {
		child := v1alpha1.ChildName(name, n.Name)
		if other, taken := nodeOf[child]; taken {
			return nil, diag.List{diag.Errorf(n.Field.Child("name"), "the nodes %s and %s would have the same TalosMachine, %s", other, n.Name, child).WithFix("Rename one.")}
		}
		nodeOf[child] = n.Name
		rendered, err := r.Node(n.Name, render.Declared(c, n))
		if err != nil {
			return nil, err
		}
		config, err := configs.Parse(rendered.Bytes)
		if err != nil {
			return nil, err
		}

		hide, pool := hider(slices.Concat(c.Hidden, rendered.Hidden)), cmp.Or(n.Pool, string(n.Role))
		spec := v1alpha1.TalosMachineSpec{
			Cluster: name, Node: n.Name, Role: string(n.Role), Pool: pool, Address: hide.text(n.Address.String()), Manage: n.Manage,
			TalosVersion: n.Talos.String(), KubernetesVersion: c.Kubernetes.String(),
			Installer: hide.text(rendered.Installer), InstallDisk: hide.text(config.InstallTarget()),
			Labels: hide.values(n.Settings.Labels), Taints: hide.values(n.Settings.Taints),
		}
		for _, p := range n.Patches {
			spec.Patches = append(spec.Patches, string(p.Field))
		}
		described = append(described, v1alpha1.TalosMachine{
			TypeMeta: metav1.TypeMeta{APIVersion: v1alpha1.APIVersion, Kind: v1alpha1.TalosMachineKind},
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: child, Labels: map[string]string{
				v1alpha1.ManagedByLabel: v1alpha1.ManagedBy, v1alpha1.ClusterLabel: name, v1alpha1.RoleLabel: spec.Role, v1alpha1.PoolLabel: pool,
			}},
			Spec: spec,
		})
	}
	return described, nil
}

// hider holds the text that came from secret values and patches.
type hider []string

// shortest is the length below which a secret is looked for only as a whole
// value: "1" or "true" is part of too much else.
const shortest = 6

func (h hider) text(s string) string {
	if s != "" && slices.ContainsFunc(h, func(secret string) bool { return s == secret || len(secret) >= shortest && strings.Contains(s, secret) }) {
		return "(hidden)"
	}
	return s
}

func (h hider) values(in map[string]string) map[string]string {
	if len(in) == 0 {
		return nil
	}
	out := make(map[string]string, len(in))
	for key, value := range in {
		out[h.text(key)] = h.text(value)
	}
	return out
}
