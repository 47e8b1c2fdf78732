package kubevirt

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"lemnos.dev/lemnos/internal/backend"
	"lemnos.dev/lemnos/internal/backend/vmkit"
)

// Create implements [backend.Backend].
func (b *Backend) Create(ctx context.Context, spec backend.Spec) (backend.Machine, error) {
	ctx, cancel := context.WithTimeout(ctx, vmkit.RequestTimeout)
	defer cancel()
	result, err, _ := b.creating.Do(spec.Name, func() (any, error) { return b.create(ctx, spec) })
	if err != nil {
		return backend.Machine{}, fmt.Errorf("create VirtualMachine %s: %w", spec.Name, err)
	}
	machine, _ := result.(backend.Machine)
	return machine, nil
}

func (b *Backend) create(ctx context.Context, spec backend.Spec) (backend.Machine, error) {
	vm, err := b.find(ctx, spec.Name)
	made := errors.Is(err, backend.ErrNotFound)
	if made {
		vm, err = b.makeVM(ctx, spec)
	}
	if err != nil {
		return backend.Machine{}, err
	}
	if err := b.adoptSecret(ctx, vm); err != nil {
		// The machine exists, which none of the contract's errors would say.
		return backend.Machine{}, errors.New("hand it its Secret: " + err.Error())
	}
	if made {
		return describe(vm, instance{}), nil
	}
	return b.withInstance(ctx, vm)
}

// makeVM writes the Secret first, so that no VirtualMachine is ever without its config.
func (b *Backend) makeVM(ctx context.Context, spec backend.Spec) (observedVM, error) {
	// KubeVirt would take an instance type that does not exist, and wait for it.
	if _, err := b.Capacity(ctx, spec.Source); err != nil {
		return observedVM{}, err
	}
	manifest, err := b.manifest(spec)
	if err = errors.Join(err, vmkit.CheckName(spec.Name), vmkit.CheckSize(len(spec.UserData), corev1.MaxSecretSize)); err != nil {
		return observedVM{}, err
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&manifest)
	if err == nil {
		err = b.writeSecret(ctx, spec)
	}
	if err != nil {
		return observedVM{}, err
	}

	object := &unstructured.Unstructured{Object: fields}
	// A KubeVirt that lacks a field should say so, and not drop it.
	if err = b.client.Create(ctx, object, client.FieldValidation("Strict")); err == nil {
		return decode[observedVM](object)
	}
	raced, refusal := apierrors.IsAlreadyExists(err), translate(err)
	if raced {
		var vm observedVM
		if vm, refusal = b.find(ctx, spec.Name); !errors.Is(refusal, backend.ErrNameTaken) {
			if errors.Is(refusal, backend.ErrNotFound) {
				refusal = errors.New("one of that name came and went")
			}
			return vm, refusal
		}
	}
	if isRefusal(refusal) {
		if err := b.deleteSecret(ctx, spec.Name); err != nil {
			return observedVM{}, errors.New(refusal.Error() + ", and its Secret is left: " + err.Error())
		}
	}
	return observedVM{}, refusal
}
