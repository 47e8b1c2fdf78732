package kubevirt

import (
	"cmp"
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/backend"
	"lemnos.dev/lemnos/internal/backend/vmkit"
)

const defaultDiskSize = "20Gi"

type instancetype struct {
	Spec struct {
		CPU struct {
			Guest int32 `json:"guest"`
		} `json:"cpu"`
		Memory struct {
			Guest resource.Quantity `json:"guest"`
		} `json:"memory"`
	} `json:"spec"`
}

// Capacity implements [backend.Backend].
func (b *Backend) Capacity(ctx context.Context, source v1alpha1.MachineSource) (v1alpha1.Capacity, error) {
	ctx, cancel := context.WithTimeout(ctx, vmkit.RequestTimeout)
	defer cancel()
	s := source.KubeVirt
	if s == nil {
		return v1alpha1.Capacity{}, errOtherSource
	}
	disk, err := resource.ParseQuantity(cmp.Or(s.DiskSize, defaultDiskSize))
	if err != nil {
		return v1alpha1.Capacity{}, fmt.Errorf("%w: the diskSize %q is not a size", backend.ErrInvalid, s.DiskSize)
	}
	if s.InstanceType == "" {
		memory, err := resource.ParseQuantity(s.Memory)
		if err != nil || s.CPUs < 1 {
			return v1alpha1.Capacity{}, fmt.Errorf("%w: set instanceType, or cpus and memory", backend.ErrInvalid)
		}
		return v1alpha1.Capacity{CPUs: s.CPUs, MemoryMiB: memory.Value() >> 20, DiskGiB: disk.Value() >> 30}, nil
	}
	found, err := get[instancetype](ctx, b.client, instancetypeKind, client.ObjectKey{Name: s.InstanceType})
	if apierrors.IsNotFound(err) {
		return v1alpha1.Capacity{}, fmt.Errorf("%w: there is no %s %s", backend.ErrInvalid, instancetypeKind.Kind, s.InstanceType)
	}
	if err != nil {
		return v1alpha1.Capacity{}, fmt.Errorf("get instance type %s: %w", s.InstanceType, translate(err))
	}
	return v1alpha1.Capacity{CPUs: found.Spec.CPU.Guest, MemoryMiB: found.Spec.Memory.Guest.Value() >> 20, DiskGiB: disk.Value() >> 30}, nil
}
