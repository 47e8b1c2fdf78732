// Package kubevirt makes machines as VirtualMachines in one namespace of the management cluster.
//
// A machine's disk is a DataVolume that CDI fills from the Image Factory, and its config is
// in a Secret. The VirtualMachine owns both.
package kubevirt

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/singleflight"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/backend"
	"lemnos.dev/lemnos/internal/backend/vmkit"
)

// Backend implements [backend.Backend].
type Backend struct {
	owner     backend.Owner
	location  v1alpha1.KubeVirtLocation
	client    client.Client
	namespace string

	// creating keeps two Creates of one name from replacing each other's Secret.
	creating singleflight.Group
}

// New makes no request. c must not read from a cache.
func New(owner backend.Owner, location v1alpha1.KubeVirtLocation, c client.Client, namespace string) *Backend {
	return &Backend{owner: owner, location: location, client: c, namespace: namespace}
}

// List implements [backend.Backend].
func (b *Backend) List(ctx context.Context) ([]backend.Machine, error) {
	ctx, cancel := context.WithTimeout(ctx, vmkit.RequestTimeout)
	defer cancel()
	ours := []client.ListOption{client.InNamespace(b.namespace), client.MatchingLabels{vmkit.OwnerLabel: b.owner.ID}}
	vms, err := list[observedVM](ctx, b.client, vmKind, ours)
	if err != nil {
		return nil, fmt.Errorf("list VirtualMachines: %w", translate(err))
	}
	if len(vms) == 0 {
		return nil, nil
	}
	instances, err := list[instance](ctx, b.client, instanceKind, ours)
	if err != nil {
		return nil, fmt.Errorf("list VirtualMachineInstances: %w", translate(err))
	}
	byName := map[string]instance{}
	for _, i := range instances {
		byName[i.Metadata.Name] = i
	}
	machines := make([]backend.Machine, len(vms))
	for i, vm := range vms {
		machines[i] = describe(vm, byName[vm.Metadata.Name])
	}
	return machines, nil
}

// Get implements [backend.Backend].
func (b *Backend) Get(ctx context.Context, name string) (backend.Machine, error) {
	ctx, cancel := context.WithTimeout(ctx, vmkit.RequestTimeout)
	defer cancel()
	vm, err := b.find(ctx, name)
	if errors.Is(err, backend.ErrNameTaken) {
		err = backend.ErrNotFound
	}
	var machine backend.Machine
	if err == nil {
		machine, err = b.withInstance(ctx, vm)
	}
	if err != nil {
		return backend.Machine{}, fmt.Errorf("get VirtualMachine %s: %w", name, err)
	}
	return machine, nil
}

// find returns the owner's VirtualMachine, ErrNotFound or ErrNameTaken.
func (b *Backend) find(ctx context.Context, name string) (observedVM, error) {
	if !vmkit.IsName(name) {
		return observedVM{}, backend.ErrNotFound
	}
	vm, err := get[observedVM](ctx, b.client, vmKind, b.key(name))
	switch {
	case apierrors.IsNotFound(err):
		return vm, backend.ErrNotFound
	case err == nil && !vmkit.Owns(b.owner, vm.Metadata.Labels):
		return vm, backend.ErrNameTaken
	}
	return vm, translate(err)
}

func (b *Backend) withInstance(ctx context.Context, vm observedVM) (backend.Machine, error) {
	running, err := get[instance](ctx, b.client, instanceKind, b.key(vm.Metadata.Name))
	return describe(vm, running), translate(client.IgnoreNotFound(err))
}

// Delete implements [backend.Backend].
func (b *Backend) Delete(ctx context.Context, name string) error {
	ctx, cancel := context.WithTimeout(ctx, vmkit.RequestTimeout)
	defer cancel()
	if err := b.delete(ctx, name); err != nil {
		return fmt.Errorf("delete VirtualMachine %s: %w", name, err)
	}
	return nil
}

func (b *Backend) delete(ctx context.Context, name string) error {
	if !vmkit.IsName(name) {
		return nil
	}
	// The Secret may have no owner yet. It goes first, while the machine is still there to be deleted again.
	if err := b.deleteSecret(ctx, name); err != nil {
		return err
	}
	vm, err := b.find(ctx, name)
	if errors.Is(err, backend.ErrNotFound) || errors.Is(err, backend.ErrNameTaken) {
		return nil
	}
	if err != nil || vm.Metadata.DeletionTimestamp != nil {
		return err
	}
	// In the foreground, it is there for as long as its instance and its disk are.
	return translate(client.IgnoreNotFound(b.client.Delete(ctx, empty(vmKind, b.key(name)),
		client.Preconditions{UID: &vm.Metadata.UID}, client.PropagationPolicy(metav1.DeletePropagationForeground))))
}

func (b *Backend) key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: b.namespace, Name: name}
}
