package cluster

import (
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/backend"
	"lemnos.dev/lemnos/internal/diag"
)

// MaxVMs bounds a pool of VMs, and any with autoscaling.
const MaxVMs = 1000

// counted returns the template of a pool or the control plane if that validly gives a count of machines.
func (r *resolver) counted(field diag.Path, replicas *int32, template *v1alpha1.MachineTemplate, nodes int) *v1alpha1.MachineTemplate {
	switch {
	case replicas == nil && template != nil:
		r.Add(diag.Errorf(field.Child("machineTemplate"), "a machine template needs a count").
			WithFix("Add replicas, or remove the template."))
	case replicas == nil:
	case nodes > 0:
		r.Add(diag.Errorf(field.Child("replicas"), "a pool has either nodes or replicas").
			WithFix("Remove one, or make two pools."))
	case template == nil:
		r.Add(diag.Errorf(field.Child("replicas"), "a counted pool must say where its machines come from").
			WithFix("Add machineTemplate, or list nodes instead."))
	case r.inRange(field.Child("replicas"), *replicas, 0, MaxNodes):
		return template
	}
	return nil
}

func (r *resolver) countedPool(field diag.Path, p *v1alpha1.Pool) *v1alpha1.MachineTemplate {
	size := p.Replicas
	if a, at := p.Autoscaling, field.Child("autoscaling"); a != nil {
		if size != nil {
			r.Add(diag.Errorf(at, "a pool has either replicas or autoscaling").WithFix("Remove one."))
		}
		if size = &a.Min; r.inRange(at.Child("max"), a.Max, 1, MaxVMs) {
			r.inRange(at.Child("min"), a.Min, 0, a.Max)
		}
	}
	if size == nil && (p.UpdateStrategy != nil || p.HealthCheck != nil) {
		r.Add(diag.Errorf(field, "only a counted pool has an updateStrategy or a healthCheck").WithFix("Remove them, or give replicas in place of nodes."))
	}
	if u, at := p.UpdateStrategy, field.Child("updateStrategy"); u != nil {
		oneOf(r, at.Child("type"), u.Type, v1alpha1.UpdateInPlace, v1alpha1.UpdateReplace)
		r.share(at.Child("maxSurge"), u.MaxSurge)
		r.share(at.Child("maxUnavailable"), u.MaxUnavailable)
	}
	if h, at := p.HealthCheck, field.Child("healthCheck"); h != nil {
		r.share(at.Child("maxUnhealthy"), h.MaxUnhealthy)
		r.duration(0, at.Child("nodeStartupTimeout"), h.NodeStartupTimeout)
		r.duration(0, at.Child("unhealthyTimeout"), h.UnhealthyTimeout)
	}
	template := r.counted(field, size, p.MachineTemplate, len(p.Nodes))
	if template != nil && backend.IsVM(template.Spec) {
		r.inRange(field.Child("replicas"), *size, 0, MaxVMs)
	}
	return template
}

func (r *resolver) share(field diag.Path, of *intstr.IntOrString) {
	if of == nil {
		return
	}
	limit := intstr.Parse(of.String())
	if n, err := intstr.GetScaledValueFromIntOrPercent(&limit, 100, false); err != nil || n < 0 || n > 100 && limit.Type == intstr.String {
		r.Add(diag.Errorf(field, "%q is neither a count nor a percentage", limit.String()).WithFix(`Write one such as 2 or "25%%".`))
	}
}

// onPlatform gives the sample of some VMs what their backend decides.
func (r *resolver) onPlatform(sample *Node, source v1alpha1.MachineSource) {
	field := sample.Field.Child("machineTemplate").Child("spec")
	if count(source.Hosts != nil, source.KubeVirt != nil, source.Hetzner != nil, source.Azure != nil) > 1 {
		r.Add(diag.Errorf(field, "the machines come from more than one backend").WithFix("Keep one of hosts, kubevirt, hetzner and azure, or make two pools."))
	}
	if !backend.IsVM(source) {
		return
	}
	platform := backend.PlatformOf(source.Backend())
	sample.VM, sample.OwnHostname, sample.Image.Platform = true, false, platform.Name
	sample.Settings.Disk, sample.Settings.DiskSelector = platform.Disk, nil
	switch {
	case source.Location() == "":
		r.missing(field.Child(string(source.Backend())).Child("location"), "falkenstein")
	case sample.Image.SchematicID == "" || sample.Image.SecureBoot:
		r.Add(diag.Errorf(field, "a VM boots a disk image of an Image Factory, without Secure Boot").
			WithFix("Give these machines an image with extensions or a schematicID, and secureBoot: false."))
	// There must be room for a number of four digits.
	case len(validation.IsDNS1123Label(sample.Name+"000")) > 0:
		r.Add(diag.Errorf(field, "a VM cannot have a name such as %s", sample.Name).WithFix("Keep the names of the cluster and the pool to 57 characters in all, with no dot."))
	}
}
