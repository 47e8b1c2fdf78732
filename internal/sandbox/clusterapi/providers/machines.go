package providers

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/controllers/external"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func (cp *controlPlane) template() *corev1.ObjectReference {
	ref := cp.object.Spec.InfrastructureTemplate
	ref.Namespace = cmp.Or(ref.Namespace, cp.object.Namespace)
	return &ref
}

// addMachine gives the Machine, its TalosConfig and its infrastructure unrelated names.
func (cp *controlPlane) addMachine(ctx context.Context) error {
	controller := *metav1.NewControllerRef(cp.object, ControlPlaneKind)
	// Core makes the Machine the controller of its parts.
	owner := controller
	owner.Controller = nil
	_, infrastructure, err := external.CreateFromTemplate(ctx, &external.CreateFromTemplateInput{
		Client: cp.client, TemplateRef: cp.template(), Namespace: cp.object.Namespace,
		ClusterName: cp.cluster.Name, OwnerRef: &owner, Labels: controlPlaneLabels(cp.cluster),
	})
	if err != nil {
		return fmt.Errorf("clone the infrastructure template: %w", err)
	}
	ownedBy := func(ref metav1.OwnerReference) metav1.ObjectMeta {
		return metav1.ObjectMeta{Namespace: cp.object.Namespace, GenerateName: cp.object.Name + "-", OwnerReferences: []metav1.OwnerReference{ref}}
	}
	config := &TalosConfig{ObjectMeta: ownedBy(owner), Spec: clone(cp.object).Spec.ControlPlaneConfig.ControlPlane}
	if err := cp.client.Create(ctx, config); err != nil {
		return fmt.Errorf("create a TalosConfig: %w", err)
	}
	machine := &clusterv1.Machine{ObjectMeta: ownedBy(controller), Spec: clusterv1.MachineSpec{
		ClusterName: cp.cluster.Name, Version: cp.object.Spec.Version, InfrastructureRef: infrastructure,
		Bootstrap: clusterv1.Bootstrap{ConfigRef: clusterv1.ContractVersionedObjectReference{APIGroup: ConfigKind.Group, Kind: ConfigKind.Kind, Name: config.Name}},
	}}
	machine.Labels = controlPlaneLabels(cp.cluster)
	// Any domain may be drawn: one that is full, or one that is not meant for control planes.
	if domains := cp.cluster.Status.FailureDomains; len(domains) > 0 {
		machine.Spec.FailureDomain = domains[rand.N(len(domains))].Name
	}
	if err := cp.client.Create(ctx, machine); err != nil {
		return fmt.Errorf("create a Machine: %w", err)
	}
	return nil
}

// outdated returns the Machines that a rolling update is to replace.
func (cp *controlPlane) outdated(ctx context.Context) (machines []clusterv1.Machine, err error) {
	if cp.object.Spec.RolloutStrategy.Type == "OnDelete" {
		return nil, nil
	}
	for _, machine := range cp.staying() {
		current, err := cp.isCurrent(ctx, machine)
		if err != nil {
			return nil, fmt.Errorf("compare the Machine %s: %w", machine.Name, err)
		}
		if !current {
			machines = append(machines, machine)
		}
	}
	return machines, nil
}

// isCurrent takes a part that is missing, or that names no template, for a match.
func (cp *controlPlane) isCurrent(ctx context.Context, machine clusterv1.Machine) (bool, error) {
	if machine.Spec.Version != cp.object.Spec.Version {
		return false, nil
	}
	infrastructure, err := external.GetObjectFromContractVersionedRef(ctx, cp.client, machine.Spec.InfrastructureRef, machine.Namespace)
	if client.IgnoreNotFound(err) != nil {
		return false, err
	}
	if err == nil {
		notes, template := infrastructure.GetAnnotations(), cp.template()
		name, kind := notes[clusterv1.TemplateClonedFromNameAnnotation], notes[clusterv1.TemplateClonedFromGroupKindAnnotation]
		if name != "" && kind != "" && (name != template.Name || kind != template.GroupVersionKind().GroupKind().String()) {
			return false, nil
		}
	}
	if !machine.Spec.Bootstrap.ConfigRef.IsDefined() {
		return true, nil
	}
	config := &TalosConfig{}
	if err := cp.client.Get(ctx, beside(&machine, machine.Spec.Bootstrap.ConfigRef.Name), config); err != nil {
		return true, client.IgnoreNotFound(err)
	}
	return equality.Semantic.DeepEqual(config.Spec, cp.object.Spec.ControlPlaneConfig.ControlPlane), nil
}
