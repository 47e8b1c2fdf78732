package request

import (
	"fmt"
	"slices"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/engine/plan"
)

func nodeMaintenance(name string, spec v1alpha1.NodeMaintenanceSpec) *Intent {
	overlay := &cluster.Overlay{Field: diag.Path("NodeMaintenance").Key(name).Child("spec"), Targets: spec.Targets, Patches: spec.Patches}
	switch spec.Operation {
	case v1alpha1.NodePatch:
	case v1alpha1.NodeHardeningApply:
		overlay.Hardening = []string{spec.HardeningProfile}
	case v1alpha1.NodeCredentialRotate:
		return rotation(spec.Credential)
	default:
		return nil
	}
	return &Intent{Operation: v1alpha1.OperationPatch, Overlay: overlay, Parts: []plan.Options{{Nodes: spec.Nodes, Pools: spec.Pools, Only: []plan.Aspect{plan.AspectConfigs}}}}
}

func nodeOperation(spec v1alpha1.NodeOperationSpec) *Intent {
	in, members := &Intent{Operation: v1alpha1.Operation(spec.Operation)}, []plan.Aspect{plan.AspectMembers}
	switch spec.Operation {
	case v1alpha1.NodeScaleUp:
		in.Parts, in.Reshape = []plan.Options{{Only: members}}, func(s *v1alpha1.TalosClusterSpec) error { return addNodes(s, spec.Pool, spec.NewNodes) }
		for _, n := range spec.NewNodes {
			in.Parts[0].Nodes = append(in.Parts[0].Nodes, n.Name)
		}
	case v1alpha1.NodeDecommission:
		in.Reshape = func(s *v1alpha1.TalosClusterSpec) error { return dropNodes(s, spec.Nodes) }
		in.Retarget = func(s *v1alpha1.TalosClusterSpec) error { return refuseCounted(s, spec.Nodes) }
		for _, node := range spec.Nodes {
			in.Parts = append(in.Parts, plan.Options{Nodes: []string{node}, Only: members, Allow: []plan.Allowance{{What: plan.AllowWipe, Node: node}}})
		}
	case v1alpha1.NodeReplace:
		in.Parts, in.Unbroken = single(plan.Request{Action: plan.Replace, Node: spec.Nodes[0]}, plan.Allowance{What: plan.AllowWipe, Node: spec.Nodes[0]}), true
	case v1alpha1.NodeReboot, v1alpha1.NodeDrain, v1alpha1.NodeUncordon, v1alpha1.NodeRollback, v1alpha1.NodeForget:
		for _, node := range spec.Nodes {
			in.Parts = append(in.Parts, plan.Options{Request: plan.Request{Action: plan.Action(spec.Operation), Node: node}})
		}
		if spec.Operation == v1alpha1.NodeForget {
			in.Approval = "It gives up the record of a machine, which keeps the cluster's secrets."
		}
	default:
		return nil
	}
	return in
}

// PartsBegun counts the nodes that a decommission has got to, and is 0 for any other request.
func PartsBegun(r v1alpha1.Request) (n int) {
	if o, ok := r.(*v1alpha1.NodeOperation); ok && o.Spec.Operation == v1alpha1.NodeDecommission {
		for i, node := range o.Spec.Nodes {
			if slices.Contains(o.Status.DoneNodes, node) || slices.Contains(o.Status.FailedNodes, node) {
				n = i + 1
			}
		}
	}
	return n
}

// Remains returns what is left in force of a request that has failed, or nil. A machine
// that it has wiped must not be given the cluster's secrets again.
func Remains(r v1alpha1.Request) v1alpha1.Request {
	o, _ := r.(*v1alpha1.NodeOperation)
	if PartsBegun(r) == 0 {
		return nil
	}
	o = o.DeepCopy()
	o.Spec.Nodes = o.Spec.Nodes[:PartsBegun(r)]
	return o
}

// group is the control plane or a pool, in a spec.
type group struct {
	name    string
	counted bool
	nodes   *[]v1alpha1.Node
}

func groups(s *v1alpha1.TalosClusterSpec) []group {
	all := []group{{plan.ControlPlanePool, s.ControlPlane.Replicas != nil, &s.ControlPlane.Nodes}}
	for i := range s.Workers {
		pool := &s.Workers[i]
		all = append(all, group{pool.Name, pool.IsCounted(), &pool.Nodes})
	}
	return all
}

func declares(s *v1alpha1.TalosClusterSpec, test func(v1alpha1.Node) bool) bool {
	return slices.ContainsFunc(groups(s), func(g group) bool { return slices.ContainsFunc(*g.nodes, test) })
}

// addNodes passes over a node that the spec has taken in meanwhile.
func addNodes(s *v1alpha1.TalosClusterSpec, pool string, nodes []v1alpha1.NewNode) (err error) {
	all := groups(s)
	i := slices.IndexFunc(all, func(g group) bool { return g.name == pool })
	switch {
	case i < 0:
		return fmt.Errorf("spec.pool: the cluster has no pool %q", pool)
	case all[i].counted:
		return fmt.Errorf("spec.pool: %s counts its machines, so raise its replicas instead", pool)
	}
	for _, n := range nodes {
		switch {
		case declares(s, func(other v1alpha1.Node) bool { return other.Name == n.Name && other.Address == n.Address }):
		case declares(s, func(other v1alpha1.Node) bool { return other.Name == n.Name || other.Address == n.Address }):
			err = fmt.Errorf("spec.newNodes: another node has the name %s, or the address %s", n.Name, n.Address)
		default:
			*all[i].nodes = append(*all[i].nodes, v1alpha1.Node{Name: n.Name, Address: n.Address, UUID: n.UUID, MAC: n.MAC})
		}
	}
	return err
}

func dropNodes(s *v1alpha1.TalosClusterSpec, names []string) error {
	for _, g := range groups(s) {
		*g.nodes = slices.DeleteFunc(*g.nodes, func(n v1alpha1.Node) bool { return slices.Contains(names, n.Name) })
	}
	return nil
}

// refuseCounted fails for a node that dropNodes has not found, and that the cluster has all the same.
func refuseCounted(s *v1alpha1.TalosClusterSpec, names []string) error {
	for _, name := range names {
		if declares(s, func(n v1alpha1.Node) bool { return n.Name == name }) {
			return fmt.Errorf("spec.nodes: %s is a counted machine, so lower its pool's replicas or delete its Host instead", name)
		}
	}
	return nil
}
