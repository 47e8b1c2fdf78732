package cluster

import (
	"k8s.io/apimachinery/pkg/util/validation"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/backend"
	"lemnos.dev/lemnos/internal/diag"
)

// capi refuses what a cluster that is built on Cluster API cannot have.
func (r *resolver) capi(tc *v1alpha1.TalosCluster) {
	s := &tc.Spec
	if !s.UsesCAPI() {
		return
	}
	refuse := func(set bool, field diag.Path, why, instead string) {
		if set {
			r.Add(diag.Errorf(field, "with capi, %s", why).WithFix("%s", instead))
		}
	}
	rollout := func(field diag.Path, in *v1alpha1.Rollout) {
		refuse(in != nil && len(in.Gates) > 0, field.Child("rollout").Child("gates"), "nothing would check these before a machine is replaced",
			"Use disruption budgets, or the lifecycle hooks of Cluster API.")
	}
	group := func(field diag.Path, name string, nodes []v1alpha1.Node, template *v1alpha1.MachineTemplate) {
		refuse(len(nodes) > 0, field.Child("nodes"), "machines are counted", "Make a Host of each server, and set replicas and machineTemplate.")
		refuse(template != nil && backend.IsVM(template.Spec), field.Child("machineTemplate"), "machines come only from hosts",
			"Leave out capi, or use the Cluster API provider of that cloud.")
		// Cluster API adds five characters to make a hostname.
		refuse(!s.Template && len(validation.IsDNS1123Label(tc.Name+"-"+name+"-xxxxx")) > 0, field, "these machines could not be named",
			"Keep the names of the cluster and the pool to 56 characters in all, with no dot.")
	}

	cp := spec.Child("controlPlane")
	refuse(s.Role == v1alpha1.RoleManagement, spec.Child("role"), "the management cluster would replace the machines that it runs on",
		"Leave out capi, or make the cluster manage itself with clusterctl move.")
	refuse(s.ControlPlane.IsProvided(), cp, "the control plane is Talos machines", "Leave out capi, or use Kamaji's own control plane provider.")
	rollout(spec, s.Rollout)
	group(cp, "cp", s.ControlPlane.Nodes, s.ControlPlane.MachineTemplate)
	for i := range s.Workers {
		p, field := &s.Workers[i], spec.Child("workers").Index(i)
		rollout(field, p.Rollout)
		group(field, p.Name, p.Nodes, p.MachineTemplate)
		refuse(p.UpdateStrategy != nil && p.UpdateStrategy.Type != v1alpha1.UpdateReplace, field.Child("updateStrategy"), "every update replaces machines", "Set the type replace, or leave out capi.")
		refuse(p.Replaces != nil, field.Child("replaces"), "no run drains other Nodes", "Scale their MachineDeployment down.")
	}
}
