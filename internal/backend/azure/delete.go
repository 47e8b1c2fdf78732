package azure

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"lemnos.dev/lemnos/internal/backend"
	"lemnos.dev/lemnos/internal/backend/vmkit"
)

// Delete implements [backend.Backend]. If the VM is gone and has left its disk or its
// network interface, as it does when somebody chooses so in the portal, those are deleted.
func (b *Backend) Delete(ctx context.Context, name string) error {
	if !vmkit.IsName(name) {
		return nil
	}
	vm, err := b.find(ctx, name)
	switch {
	case errors.Is(err, backend.ErrNotFound) || errors.Is(err, backend.ErrNameTaken):
		err = b.translate(b.sweep(ctx, name))
	case err == nil && vm.provisioning != deleting:
		_, err = b.vms.BeginDelete(ctx, b.account.ResourceGroup, name, nil)
		err = b.translate(unlessGone(err))
	}
	if err != nil {
		return fmt.Errorf("delete virtual machine %s: %w", name, err)
	}
	return nil
}

// sweep deletes the parts of a machine that no VM uses.
func (b *Backend) sweep(ctx context.Context, name string) error {
	group, diskName := b.account.ResourceGroup, vmkit.PartName(b.owner, name)
	disk, err := b.disks.Get(ctx, group, diskName, nil)
	if err == nil && disk.ManagedBy == nil && b.ownsPart(disk.Tags, name) {
		_, err = b.disks.BeginDelete(ctx, group, diskName, nil)
	}
	if unlessGone(err) != nil {
		return err
	}
	// Azure may add to the name that an interface was given.
	for pager := b.nics.NewListPager(group, nil); pager.More(); {
		page, err := pager.NextPage(ctx)
		if err != nil {
			return unlessGone(err)
		}
		for _, nic := range page.Value {
			if value(nic.Properties).VirtualMachine != nil || !b.ownsPart(nic.Tags, name) {
				continue
			}
			if _, err := b.nics.BeginDelete(ctx, group, value(nic.Name), nil); unlessGone(err) != nil {
				return err
			}
		}
	}
	return nil
}

func unlessGone(err error) error {
	if hasStatus(err, http.StatusNotFound) {
		return nil
	}
	return err
}
