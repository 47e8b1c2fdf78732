package azure

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/backend"
	"lemnos.dev/lemnos/internal/backend/vmkit"
)

const maxCustomData = 65535

// Create implements [backend.Backend].
func (b *Backend) Create(ctx context.Context, spec backend.Spec) (backend.Machine, error) {
	machine, err := b.create(ctx, spec)
	if err != nil {
		return backend.Machine{}, fmt.Errorf("create virtual machine %s: %w", spec.Name, err)
	}
	return machine, nil
}

func (b *Backend) create(ctx context.Context, spec backend.Spec) (backend.Machine, error) {
	if err := vmkit.CheckName(spec.Name); err != nil {
		return backend.Machine{}, err
	}
	// A PUT would take over a VM that exists. So look first, and make it conditional too.
	if machine, err := b.look(ctx, spec.Name); !errors.Is(err, backend.ErrNotFound) {
		return machine, err
	}
	vm, err := b.model(spec)
	if err != nil {
		return backend.Machine{}, err
	}
	_, err = b.vms.BeginCreateOrUpdate(ctx, b.account.ResourceGroup, spec.Name, vm,
		&armcompute.VirtualMachinesClientBeginCreateOrUpdateOptions{IfNoneMatch: new("*")})
	if hasStatus(err, http.StatusPreconditionFailed) {
		machine, err := b.look(ctx, spec.Name)
		if errors.Is(err, backend.ErrNotFound) {
			err = errors.New("one of that name came and went")
		}
		return machine, err
	}
	if err != nil {
		os := vm.Properties.OSProfile
		return backend.Machine{}, b.translate(err, value(os.CustomData), value(os.AdminPassword))
	}
	return backend.Machine{Name: spec.Name, Marks: spec.Marks, State: v1alpha1.MachineCreating, ProviderID: "azure://" + b.vmID(spec.Name)}, nil
}

func (b *Backend) model(spec backend.Spec) (vm armcompute.VirtualMachine, err error) {
	source := spec.Source.Azure
	if source == nil {
		return vm, errOtherSource
	}
	image, err := b.image(spec.Image)
	if err != nil {
		return vm, err
	}
	customData := vmkit.Pack(spec.UserData)
	disk, err := diskGiB(source)
	if err = errors.Join(err, vmkit.CheckSize(base64.StdEncoding.DecodedLen(len(customData)), maxCustomData)); err != nil {
		return vm, err
	}

	part := vmkit.PartName(b.owner, spec.Name)
	vm = armcompute.VirtualMachine{Location: &b.account.Region, Tags: b.tags(spec), Properties: &armcompute.VirtualMachineProperties{
		HardwareProfile: &armcompute.HardwareProfile{VMSize: new(armcompute.VirtualMachineSizeTypes(source.Size))},
		StorageProfile: &armcompute.StorageProfile{ImageReference: image, OSDisk: &armcompute.OSDisk{
			Name: &part, DiskSizeGB: &disk,
			CreateOption: new(armcompute.DiskCreateOptionTypesFromImage), DeleteOption: new(armcompute.DiskDeleteOptionTypesDelete),
		}},
		// Azure insists on a login, of which Talos has none. Nobody keeps the password.
		OSProfile: &armcompute.OSProfile{ComputerName: &spec.Name, AdminUsername: new("talos"), AdminPassword: new("aA1-" + rand.Text())},
		NetworkProfile: &armcompute.NetworkProfile{
			NetworkAPIVersion: new(armcompute.NetworkAPIVersionTwoThousandTwentyTwo1101),
			NetworkInterfaceConfigurations: []*armcompute.VirtualMachineNetworkInterfaceConfiguration{{
				Name: &part, Tags: b.tags(spec),
				Properties: &armcompute.VirtualMachineNetworkInterfaceConfigurationProperties{
					Primary: new(true), DeleteOption: new(armcompute.DeleteOptionsDelete),
					IPConfigurations: []*armcompute.VirtualMachineNetworkInterfaceIPConfiguration{{
						Name: new("primary"),
						Properties: &armcompute.VirtualMachineNetworkInterfaceIPConfigurationProperties{
							Primary: new(true), Subnet: &armcompute.SubResource{ID: &b.account.SubnetID},
						},
					}},
				},
			}},
		},
	}}
	if customData != "" {
		vm.Properties.OSProfile.CustomData = &customData
	}
	if source.Zone != "" {
		vm.Zones = []*string{&source.Zone}
	}
	return vm, nil
}

func (b *Backend) image(image backend.Image) (*armcompute.ImageReference, error) {
	id, err := image.In(b.account.Account)
	switch lowered := strings.ToLower(id); {
	case err != nil:
		return nil, err
	case strings.HasPrefix(lowered, "/subscriptions/"):
		return &armcompute.ImageReference{ID: &id}, nil
	case strings.HasPrefix(lowered, "/communitygalleries/"):
		return &armcompute.ImageReference{CommunityGalleryImageID: &id}, nil
	case strings.HasPrefix(lowered, "/sharedgalleries/"):
		return &armcompute.ImageReference{SharedGalleryImageID: &id}, nil
	}
	return nil, fmt.Errorf("%w: the id %q of an image begins with none of /subscriptions/, /CommunityGalleries/ and /SharedGalleries/", backend.ErrInvalid, id)
}

func diskGiB(source *v1alpha1.AzureSource) (int32, error) {
	digits, inGiB := strings.CutSuffix(cmp.Or(source.DiskSize, "32Gi"), "Gi")
	size, err := strconv.ParseInt(digits, 10, 32)
	if err != nil || !inGiB || size < 1 {
		return 0, fmt.Errorf("%w: the diskSize %q is not a number of Gi", backend.ErrInvalid, source.DiskSize)
	}
	return int32(size), nil
}
