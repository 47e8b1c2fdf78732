package kubevirt

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/backend"
	"lemnos.dev/lemnos/internal/backend/vmkit"
)

const (
	runAlways   = "Always"
	networkName = "default"
	// noConfig stands for no user data, which KubeVirt refuses. Talos passes over it, and
	// without any drive it would wait for a metadata service.
	noConfig = "#cloud-config\n"
)

// manifest is for a spec whose source is KubeVirt.
func (b *Backend) manifest(spec backend.Spec) (virtualMachine, error) {
	source, part := spec.Source.KubeVirt, vmkit.PartName(b.owner, spec.Name)
	if spec.Image.URL == "" {
		return virtualMachine{}, fmt.Errorf("%w of Talos %s at an Image Factory", backend.ErrNoImage, spec.Image.Talos)
	}
	system := dataVolume{Metadata: metadata{Name: part, Labels: map[string]string{vmkit.OwnerLabel: b.owner.ID}}}
	system.Spec.Source.HTTP.URL = spec.Image.URL
	system.Spec.Storage.Class = b.location.StorageClass
	system.Spec.Storage.Resources.Requests.Storage = cmp.Or(source.DiskSize, defaultDiskSize)

	config := &configDrive{UserData: noConfig}
	if len(spec.UserData) > 0 {
		config = &configDrive{SecretRef: &typedName{Name: part}}
	}
	guest := instanceSpec{
		Architecture: spec.Image.Arch,
		Networks:     []network{{Name: networkName, Pod: &struct{}{}}},
		Volumes:      []volume{{Name: "system", DataVolume: &typedName{Name: part}}, {Name: "config", ConfigDrive: config}},
	}
	if b.location.Network != "" {
		guest.Networks = []network{{Name: networkName, Multus: &multus{b.location.Network}}}
	}
	devices := &guest.Domain.Devices
	devices.Disks, devices.Interfaces = []disk{{Name: "system", Disk: bus{"virtio"}}, {Name: "config", Disk: bus{"virtio"}}}, []link{{Name: networkName}}
	if source.BlockSize != nil {
		devices.Disks[0].BlockSize = &blockSize{*source.BlockSize}
	}
	if spec.Image.Arch == "arm64" { // it has no BIOS, and the image is not signed
		guest.Domain.Firmware = &firmware{}
	}

	// The instance's labels are also its pod's.
	pool := map[string]string{vmkit.OwnerLabel: b.owner.ID, v1alpha1.PoolLabel: spec.Pool}
	if err := b.schedule(&guest, source.Scheduling, pool); err != nil {
		return virtualMachine{}, err
	}
	vm := virtualMachine{
		TypeMeta: metav1.TypeMeta{APIVersion: vmKind.GroupVersion().String(), Kind: vmKind.Kind},
		Metadata: metadata{Namespace: b.namespace, Name: spec.Name, Labels: b.labels(spec)},
		Spec:     vmSpec{RunStrategy: runAlways, DataVolumeTemplates: []dataVolume{system}},
	}
	if source.InstanceType != "" {
		vm.Spec.Instancetype = &typedName{Kind: instancetypeKind.Kind, Name: source.InstanceType}
	} else {
		guest.Domain.CPU, guest.Domain.Memory = &cpu{source.CPUs}, &memory{source.Memory}
	}
	vm.Spec.Template = instanceModel{metadata{Labels: pool}, guest}
	return vm, nil
}

func (b *Backend) schedule(guest *instanceSpec, wishes *v1alpha1.Scheduling, pool map[string]string) error {
	wishes = cmp.Or(wishes, &v1alpha1.Scheduling{})
	guest.NodeSelector = map[string]string{}
	maps.Copy(guest.NodeSelector, wishes.NodeSelector)
	maps.Copy(guest.NodeSelector, b.location.NodeSelector)
	for _, key := range wishes.Tolerations {
		// An empty key would tolerate every taint.
		if key == "" || !slices.Contains(b.location.Tolerable, key) {
			return fmt.Errorf("%w: the Location does not list the taint %q as tolerable", backend.ErrInvalid, key)
		}
		guest.Tolerations = append(guest.Tolerations, corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists})
	}
	for _, key := range wishes.SpreadBy {
		guest.Spread = append(guest.Spread, corev1.TopologySpreadConstraint{
			TopologyKey: key, MaxSkew: 1, WhenUnsatisfiable: corev1.ScheduleAnyway, LabelSelector: &metav1.LabelSelector{MatchLabels: pool},
		})
	}
	return nil
}
