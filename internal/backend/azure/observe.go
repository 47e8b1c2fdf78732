package azure

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/backend"
	"lemnos.dev/lemnos/internal/backend/vmkit"
)

// Get implements [backend.Backend]. Unlike List, it has the power state of this moment.
func (b *Backend) Get(ctx context.Context, name string) (backend.Machine, error) {
	machine, err := backend.Machine{}, backend.ErrNotFound
	if vmkit.IsName(name) {
		machine, err = b.look(ctx, name)
	}
	if errors.Is(err, backend.ErrNameTaken) {
		err = backend.ErrNotFound
	}
	if err != nil {
		return backend.Machine{}, fmt.Errorf("get virtual machine %s: %w", name, err)
	}
	return machine, nil
}

// find returns the owner's VM, ErrNotFound or ErrNameTaken.
func (b *Backend) find(ctx context.Context, name string) (record, error) {
	found, err := b.vms.Get(ctx, b.account.ResourceGroup, name, &armcompute.VirtualMachinesClientGetOptions{Expand: new(armcompute.InstanceViewTypesInstanceView)})
	switch {
	case hasCode(err, "ResourceNotFound", "NotFound"):
		return record{}, backend.ErrNotFound
	case err != nil:
		return record{}, b.translate(err)
	case !b.owns(found.Tags):
		return record{}, backend.ErrNameTaken
	}
	vm := recordOf(&found.VirtualMachine)
	b.seen.update(vm.uid, func(d *details) { d.status = statusOf(found.Properties) })
	return vm, nil
}

// look is find, with the address.
func (b *Backend) look(ctx context.Context, name string) (backend.Machine, error) {
	vm, err := b.find(ctx, name)
	if err != nil {
		return backend.Machine{}, err
	}
	if b.lacksAddress(vm) && vm.nic != "" {
		nic, err := b.nics.Get(ctx, b.account.ResourceGroup, path.Base(vm.nic), nil)
		if unlessGone(err) != nil {
			return backend.Machine{}, b.translate(err)
		}
		b.seen.update(vm.uid, func(d *details) { d.address = addressOf(&nic.Interface) })
	}
	return b.describe(vm), nil
}

// List implements [backend.Backend]. Its power states can be statusAge old.
func (b *Backend) List(ctx context.Context) ([]backend.Machine, error) {
	began := time.Now()
	var vms []record
	for pager := b.vms.NewListPager(b.account.ResourceGroup, nil); pager.More(); {
		page, err := pager.NextPage(ctx)
		if err != nil {
			return nil, fmt.Errorf("list virtual machines: %w", b.translate(err))
		}
		for _, vm := range page.Value {
			if b.owns(vm.Tags) {
				vms = append(vms, recordOf(vm))
			}
		}
	}
	b.seen.keep(vms, began)
	if err := b.learnAddresses(ctx, vms); err != nil {
		return nil, fmt.Errorf("list network interfaces: %w", b.translate(err))
	}
	if err := b.learnStatuses(ctx, vms); err != nil {
		return nil, fmt.Errorf("list the statuses of virtual machines: %w", err)
	}
	machines := make([]backend.Machine, len(vms))
	for i, vm := range vms {
		machines[i] = b.describe(vm)
	}
	return machines, nil
}

func (b *Backend) lacksAddress(vm record) bool {
	d := b.seen.get(vm.uid)
	return !d.address.IsValid() && (vm.provisioning == succeeded || d.status.power == "running")
}

func (b *Backend) learnAddresses(ctx context.Context, vms []record) error {
	if !slices.ContainsFunc(vms, b.lacksAddress) {
		return nil
	}
	byNIC := map[string]string{}
	for _, vm := range vms {
		byNIC[vm.nic] = vm.uid
	}
	for pager := b.nics.NewListPager(b.account.ResourceGroup, nil); pager.More(); {
		page, err := pager.NextPage(ctx)
		if err != nil {
			return err
		}
		for _, nic := range page.Value {
			if uid, ours := byNIC[lower(nic.ID)]; ours {
				b.seen.update(uid, func(d *details) { d.address = addressOf(nic) })
			}
		}
	}
	return nil
}

func addressOf(nic *armnetwork.Interface) (address netip.Addr) {
	for _, config := range value(nic.Properties).IPConfigurations {
		if p := value(config.Properties); value(p.Primary) || !address.IsValid() {
			address, _ = netip.ParseAddr(value(p.PrivateIPAddress)) // it may have none yet
		}
	}
	return address
}

// learnStatuses asks for what a list of VMs leaves out: the power, and why one has failed.
func (b *Backend) learnStatuses(ctx context.Context, vms []record) error {
	started, forbidden := slices.ContainsFunc(vms, func(vm record) bool { return vm.provisioning != creating }), false
	if started && b.seen.statusesAreOld() {
		// This list is of the whole subscription, which the account need not be allowed.
		err := b.listStatuses(ctx, vms)
		if forbidden = hasStatus(err, http.StatusForbidden); err != nil && !forbidden {
			return b.translate(err)
		}
		b.seen.statusesRenewed()
	}
	for _, vm := range vms {
		// Without that list, one that was seen stopped would be taken for stopped for ever.
		if known := b.seen.get(vm.uid).status; vm.provisioning == failed && !known.failed || forbidden && known.stopped() {
			if _, err := b.find(ctx, vm.name); err != nil && !errors.Is(err, backend.ErrNotFound) && !errors.Is(err, backend.ErrNameTaken) {
				return err
			}
		}
	}
	return nil
}

func (b *Backend) listStatuses(ctx context.Context, vms []record) error {
	byID := map[string]string{}
	for _, vm := range vms {
		byID[strings.ToLower(b.vmID(vm.name))] = vm.uid
	}
	for pager := b.vms.NewListAllPager(&armcompute.VirtualMachinesClientListAllOptions{StatusOnly: new("true")}); pager.More(); {
		page, err := pager.NextPage(ctx)
		if err != nil {
			return err
		}
		for _, vm := range page.Value {
			if uid, ours := byID[lower(vm.ID)]; ours {
				b.seen.update(uid, func(d *details) { d.status = statusOf(vm.Properties) })
			}
		}
	}
	return nil
}

func (b *Backend) describe(vm record) backend.Machine {
	d := b.seen.get(vm.uid)
	machine := backend.Machine{Name: vm.name, Marks: vm.marks, ProviderID: "azure://" + b.vmID(vm.name), Address: d.address}
	switch {
	case vm.provisioning == deleting:
		machine.State = v1alpha1.MachineDeleting
	case vm.provisioning == creating:
		machine.State = v1alpha1.MachineCreating
	// Whatever was last done to a VM can have failed, and it may run all the same.
	case vm.provisioning == failed && d.status.power != "running":
		machine.State, machine.Failure = v1alpha1.MachineCreating, b.refusal(d.status.code, "", d.status.message, nil)
	case d.status.stopped():
		machine.State = v1alpha1.MachineStopped
	default:
		machine.State = v1alpha1.MachineRunning
	}
	return machine
}
