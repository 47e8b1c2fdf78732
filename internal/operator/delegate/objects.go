package delegate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "lemnos.dev/lemnos/api/infrastructure/v1alpha1"
	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/operator/capi"
	"lemnos.dev/lemnos/internal/operator/env"
)

// cniAnnotation says on a Cluster whether Talos brings its CNI.
const cniAnnotation = "lemnos.dev/cni"

// meta is that of an object which goes with the Cluster, once that exists.
func (t *Target) meta(name string) metav1.ObjectMeta {
	m := env.Meta(t.tc, v1alpha1.TenantNamespace(t.tc.Name), name)
	m.Labels[clusterv1.ClusterNameLabel] = t.tc.Name
	if c := t.State.Cluster; c != nil {
		m.OwnerReferences = []metav1.OwnerReference{{APIVersion: clusterv1.GroupVersion.String(), Kind: clusterv1.ClusterKind, Name: c.Name, UID: c.UID}}
	}
	return m
}

func (t *Target) cluster() *clusterv1.Cluster {
	c, out := t.Cluster(), &clusterv1.Cluster{ObjectMeta: t.meta(t.tc.Name)}
	if out.Annotations = map[string]string{cniAnnotation: "none of Talos's"}; c.CNI == v1alpha1.CNIFlannel {
		out.Annotations[cniAnnotation] = string(c.CNI)
	}
	out.Spec = clusterv1.ClusterSpec{
		ControlPlaneEndpoint: clusterv1.APIEndpoint{Host: c.Endpoint.Hostname(), Port: c.EndpointPort()},
		ControlPlaneRef:      reference(capi.ControlPlaneKind.Group, capi.ControlPlaneKind.Kind, capi.NameOf(t.tc, plan.ControlPlanePool)),
		InfrastructureRef:    reference(infrav1.GroupVersion.Group, infrav1.ClusterKind, t.tc.Name),
	}
	network := &out.Spec.ClusterNetwork
	network.ServiceDomain = c.DNSDomain
	for _, subnet := range c.PodSubnets {
		network.Pods.CIDRBlocks = append(network.Pods.CIDRBlocks, subnet.String())
	}
	for _, subnet := range c.ServiceSubnets {
		network.Services.CIDRBlocks = append(network.Services.CIDRBlocks, subnet.String())
	}
	return out
}

func reference(group, kind, name string) clusterv1.ContractVersionedObjectReference {
	return clusterv1.ContractVersionedObjectReference{APIGroup: group, Kind: kind, Name: name}
}

// create leaves an object that exists as it is.
func create(ctx context.Context, c client.Client, object client.Object) error {
	if err := c.Create(ctx, object); client.IgnoreAlreadyExists(err) != nil {
		return fmt.Errorf("create %s: %w", object.GetName(), err)
	}
	return nil
}

// edit writes what a function changes, unless the object has changed since it was read.
func edit[T client.Object](ctx context.Context, c client.Client, object T, change func(T)) error {
	before, _ := object.DeepCopyObject().(T)
	if change(object); equality.Semantic.DeepEqual(before, object) {
		return nil
	}
	return patch(ctx, c, before, object)
}

func patch(ctx context.Context, c client.Client, before, after client.Object) error {
	if err := c.Patch(ctx, after, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})); err != nil {
		return fmt.Errorf("write %s: %w", after.GetName(), err)
	}
	return nil
}

// ensureTemplates makes a pool's, which never change.
func (t *Target) ensureTemplates(ctx context.Context, p *pool) (err error) {
	machine := &infrav1.LemnosMachineTemplate{ObjectMeta: t.meta(p.template)}
	if err := t.env.Client.Get(ctx, client.ObjectKeyFromObject(machine), &infrav1.LemnosMachineTemplate{}); client.IgnoreNotFound(err) != nil || err == nil {
		return err
	}
	if len(p.secret) > 0 {
		err = create(ctx, t.env.Client, &corev1.Secret{ObjectMeta: t.meta(p.template), Data: map[string][]byte{"value": p.secret}})
	}
	if p.Name != plan.ControlPlanePool {
		config := &capi.ConfigTemplate{ObjectMeta: t.meta(p.template)}
		config.Spec.Template.Spec = p.config
		err = errors.Join(err, create(ctx, t.env.Client, config.Object()))
	}
	if err != nil {
		return err
	}
	// It comes last, and so stands for them all.
	machine.Spec.Template.Spec = p.settings
	return create(ctx, t.env.Client, machine)
}

// isAutoscaled reports whether the count is another's to set, by the spec or by annotations that were added by hand.
func (p *pool) isAutoscaled() bool {
	return p.Autoscaling != nil || p.live.Exists() && p.live.Annotations[clusterv1.AutoscalerMaxSizeAnnotation] != "" && p.live.Annotations[declaredAnnotation] != ""
}

// size is the spec's count or, until that is edited, what requests have made of it.
func (p *pool) size() int32 {
	switch {
	case p.isAutoscaled() && p.live.Exists():
		return p.live.Size
	case p.isAutoscaled():
		return p.Autoscaling.Min
	case p.live.Exists() && p.live.Annotations[declaredAnnotation] == fmt.Sprint(*p.Replicas):
		if n, err := strconv.ParseInt(p.live.Annotations[sizeAnnotation], 10, 32); err == nil {
			return int32(n)
		}
	}
	return *p.Replicas
}

// wish is a change to a pool's object.
type wish struct {
	// replace gives it the pool's templates.
	replace bool
	// size is the count to set, if any, and by the request that asks for that.
	size *int32
	by   string
}

func (p *pool) note(m *metav1.ObjectMeta, w wish) {
	if w.replace {
		metav1.SetMetaDataAnnotation(m, talosAnnotation, p.talos.String())
	}
	if w.by != "" {
		metav1.SetMetaDataAnnotation(m, resizedAnnotation, w.by)
	}
	if w.size != nil && p.Replicas != nil {
		// An autoscaler's that the spec no longer has would be taken for ones that were added by hand.
		if m.Annotations[declaredAnnotation] == "" {
			delete(m.Annotations, clusterv1.AutoscalerMinSizeAnnotation)
			delete(m.Annotations, clusterv1.AutoscalerMaxSizeAnnotation)
		}
		metav1.SetMetaDataAnnotation(m, declaredAnnotation, fmt.Sprint(*p.Replicas))
		metav1.SetMetaDataAnnotation(m, sizeAnnotation, fmt.Sprint(*w.size))
	}
}

// write creates or changes a pool's object.
func (t *Target) write(ctx context.Context, p *pool, w wish) error {
	if w.replace {
		if err := t.ensureTemplates(ctx, p); err != nil {
			return err
		}
	}
	if p.Name == plan.ControlPlanePool {
		return t.writeControlPlane(ctx, p, w)
	}
	change := func(d *clusterv1.MachineDeployment) {
		p.note(&d.ObjectMeta, w)
		p.setPace(d)
		if d.Spec.Replicas = cmp.Or(w.size, d.Spec.Replicas); w.replace {
			spec := &d.Spec.Template.Spec
			spec.Version, spec.InfrastructureRef = p.kubernetes.String(), reference(infrav1.GroupVersion.Group, infrav1.MachineTemplateKind, p.template)
			spec.Bootstrap.ConfigRef = reference(capi.ConfigTemplateKind.Group, capi.ConfigTemplateKind.Kind, p.template)
		}
	}
	if p.live.Exists() {
		return edit(ctx, t.env.Client, p.live.Deployment, change)
	}
	d := &clusterv1.MachineDeployment{ObjectMeta: t.meta(capi.NameOf(t.tc, p.Name))}
	d.Labels[v1alpha1.PoolLabel] = p.Name
	d.Spec.ClusterName, d.Spec.Template.Spec.ClusterName, d.Spec.MachineNaming.Template = t.tc.Name, t.tc.Name, d.Name+"-{{ .random }}"
	d.Spec.Selector.MatchLabels, d.Spec.Template.Labels = t.labelsOf(p), t.labelsOf(p)
	change(d)
	return create(ctx, t.env.Client, d)
}

func (t *Target) labelsOf(p *pool) map[string]string {
	return map[string]string{clusterv1.ClusterNameLabel: t.tc.Name, v1alpha1.PoolLabel: p.Name}
}

func (t *Target) writeControlPlane(ctx context.Context, p *pool, w wish) error {
	cp := &capi.ControlPlane{ObjectMeta: t.meta(capi.NameOf(t.tc, p.Name))}
	// Cluster API makes the Cluster its controller.
	if cp.OwnerReferences = nil; p.live.Exists() {
		cp = p.live.ControlPlane
	}
	before := cp.Object()
	p.note(&cp.ObjectMeta, w)
	if cp.Spec.Replicas = *cmp.Or(w.size, &cp.Spec.Replicas); w.replace {
		cp.Spec.Version, cp.Spec.Configs.ControlPlane = p.kubernetes.String(), p.config
		cp.Spec.Template = corev1.ObjectReference{APIVersion: infrav1.GroupVersion.String(), Kind: infrav1.MachineTemplateKind, Namespace: cp.Namespace, Name: p.template}
	}
	if !p.live.Exists() {
		return create(ctx, t.env.Client, cp.Object())
	}
	return patch(ctx, t.env.Client, before, cp.Object())
}

// setPace sets what replaces no machine by itself.
func (p *pool) setPace(d *clusterv1.MachineDeployment) {
	u, none, one := cmp.Or(p.UpdateStrategy, &v1alpha1.UpdateStrategy{}), intstr.FromInt32(0), intstr.FromInt32(1)
	surge, dip := intstr.Parse(cmp.Or(u.MaxSurge, &one).String()), none
	if surge.String() == "0" || surge.String() == "0%" {
		dip = one
	}
	if u.MaxUnavailable != nil && u.MaxUnavailable.String() != "0" && u.MaxUnavailable.String() != "0%" {
		dip = intstr.Parse(u.MaxUnavailable.String())
	}
	d.Spec.Rollout.Strategy = clusterv1.MachineDeploymentRolloutStrategy{
		Type: clusterv1.RollingUpdateMachineDeploymentStrategyType, RollingUpdate: clusterv1.MachineDeploymentRolloutStrategyRollingUpdate{MaxSurge: &surge, MaxUnavailable: &dip},
	}
	if a := p.Autoscaling; a != nil {
		metav1.SetMetaDataAnnotation(&d.ObjectMeta, clusterv1.AutoscalerMinSizeAnnotation, fmt.Sprint(a.Min))
		metav1.SetMetaDataAnnotation(&d.ObjectMeta, clusterv1.AutoscalerMaxSizeAnnotation, fmt.Sprint(a.Max))
		delete(d.Annotations, declaredAnnotation)
		delete(d.Annotations, sizeAnnotation)
	}
}

// setChecks has a pool's MachineHealthCheck only report, unless the pool has a healthCheck.
func (t *Target) setChecks(p *pool, check *clusterv1.MachineHealthCheck) {
	h, spec := cmp.Or(p.HealthCheck, &v1alpha1.HealthCheck{MaxUnhealthy: new(intstr.FromInt32(0))}), &check.Spec
	seconds := func(text, fallback string) *int32 {
		d, _ := time.ParseDuration(cmp.Or(text, fallback)) // The spec has been checked.
		return new(int32(min(d, 1000*time.Hour).Seconds()))
	}
	// Cluster API rounds a percentage down, by which a small pool would never be mended.
	most, _ := intstr.GetScaledValueFromIntOrPercent(new(intstr.Parse(cmp.Or(h.MaxUnhealthy, new(intstr.FromString("40%"))).String())), int(p.live.Size), true)
	spec.ClusterName, spec.Selector.MatchLabels = t.tc.Name, t.labelsOf(p)
	spec.Remediation.TriggerIf.UnhealthyLessThanOrEqualTo = new(intstr.FromInt(most))
	// It takes no less than that.
	spec.Checks.NodeStartupTimeoutSeconds = new(max(*seconds(h.NodeStartupTimeout, "20m"), 30))

	// A Node that waits for a CNI says that it is not Ready. That counts only once all the pool's have been.
	statuses := []corev1.ConditionStatus{corev1.ConditionUnknown}
	if len(spec.Checks.UnhealthyNodeConditions) > 1 || p.live.AreAllReady() {
		statuses = append(statuses, corev1.ConditionFalse)
	}
	spec.Checks.UnhealthyNodeConditions = nil
	for _, status := range statuses {
		spec.Checks.UnhealthyNodeConditions = append(spec.Checks.UnhealthyNodeConditions,
			clusterv1.UnhealthyNodeCondition{Type: corev1.NodeReady, Status: status, TimeoutSeconds: seconds(h.UnhealthyTimeout, "5m")})
	}
}
