package kubevirt

import (
	"cmp"
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"lemnos.dev/lemnos/internal/sandbox/cloud"
)

var states = map[string]cloud.State{
	"Running": cloud.Running, "Stopped": cloud.Stopped, "ErrorUnschedulable": cloud.Failed, "DataVolumeError": cloud.Failed,
}

// Contents implements [cloud.Provider].
func (c *Cloud) Contents(ctx context.Context) (vms []cloud.VM, leftovers []cloud.Leftover, _ error) {
	objects, err := c.dynamic.Resource(vmResource).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, nil, err
	}
	usedVolumes, usedSecrets := map[types.NamespacedName]bool{}, map[types.NamespacedName]bool{}
	for _, object := range objects.Items {
		vm, err := parse(&object)
		if err != nil {
			return nil, nil, err
		}
		printable, _, _ := unstructured.NestedString(object.Object, "status", "printableStatus") // a new one has none
		vms = append(vms, c.describe(vm, printable))
		for _, v := range vm.Spec.Template.Spec.Volumes {
			usedVolumes[types.NamespacedName{Namespace: vm.Namespace, Name: v.DataVolume.Name}] = true
		}
		if source, _ := vm.Spec.Template.Spec.cloudInit(); source != nil {
			usedSecrets[types.NamespacedName{Namespace: vm.Namespace, Name: source.SecretRef.Name}] = true
		}
	}
	note := func(kind string, name types.NamespacedName) {
		leftovers = append(leftovers, cloud.Leftover{Backend: cloud.KubeVirt, Account: name.Namespace, Kind: kind, Name: name.Name})
	}

	volumes, err := c.dynamic.Resource(volumeResource).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, nil, err
	}
	for _, v := range volumes.Items {
		if name := (types.NamespacedName{Namespace: v.GetNamespace(), Name: v.GetName()}); !usedVolumes[name] {
			note("DataVolume", name)
		}
	}
	secrets, err := c.core.CoreV1().Secrets(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, nil, err
	}
	for _, s := range secrets.Items {
		name := types.NamespacedName{Namespace: s.Namespace, Name: s.Name}
		if len(s.Data["userdata"])+len(s.Data["userData"]) > 0 && !usedSecrets[name] {
			note("Secret", name)
		}
	}
	return vms, leftovers, nil
}

func (c *Cloud) describe(vm virtualMachine, printable string) cloud.VM {
	out := cloud.VM{Backend: cloud.KubeVirt, Account: vm.Namespace, Name: vm.Name, State: cmp.Or(states[printable], cloud.Creating)}
	if vm.DeletionTimestamp != nil {
		out.State = cloud.Deleting
	}
	if templates := vm.Spec.DataVolumeTemplates; len(templates) > 0 {
		image, _ := imageOf(templates[0])
		out.Talos = image.Talos.Tag
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if m := c.machines[vm.UID]; m != nil {
		return m.guest.Load().Describe(out)
	}
	return out
}
