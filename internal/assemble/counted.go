package assemble

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/roster"
)

// WithNodes returns the cluster with some nodes in place of each count. The taints of a
// counted pool become a patch after the pool's own.
func (m *Model) WithNodes(nodes map[string][]v1alpha1.Node) *v1alpha1.TalosCluster {
	tc := m.Object.DeepCopy()
	tc.Spec.CAPI = nil
	for _, g := range m.Groups {
		if cp := &tc.Spec.ControlPlane; g.Name == roster.ControlPlane {
			cp.Nodes, cp.Replicas, cp.MachineTemplate = slices.Clone(nodes[g.Name]), nil, nil
			continue
		}
		pool := &tc.Spec.Workers[slices.Index(m.Cluster.Pools, g.Name)]
		pool.Nodes, pool.Replicas, pool.MachineTemplate, pool.Autoscaling, pool.UpdateStrategy, pool.HealthCheck = slices.Clone(nodes[g.Name]), nil, nil, nil, nil, nil
		if taints := g.Sample.Settings.Taints; len(taints) > 0 {
			pool.Patches = append(pool.Patches, registerWith(taints))
			for i := range pool.Nodes {
				pool.Nodes[i].Taints = map[string]string{}
			}
		}
	}
	return tc
}

// registerWith is the only way in which Kubernetes lets a worker have taints.
func registerWith(taints map[string]string) v1alpha1.Patch {
	var list []corev1.Taint
	for _, key := range slices.Sorted(maps.Keys(taints)) {
		value, effect, both := strings.Cut(taints[key], ":")
		if !both {
			value, effect = "", value
		}
		list = append(list, corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffect(effect)})
	}
	text, _ := json.Marshal(list) // It holds only strings.
	return v1alpha1.Patch{Inline: fmt.Sprintf("machine: {kubelet: {extraConfig: {registerWithTaints: %s}}}", text)}
}
