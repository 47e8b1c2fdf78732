package kubevirt

import (
	"context"
	"encoding/json"
	"reflect"
	"slices"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"lemnos.dev/lemnos/internal/sandbox/cloud"
	"lemnos.dev/lemnos/internal/sandbox/live"
)

const finalizer = "kubevirt.io/virtualMachineControllerFinalize"

// machine is the life of one VirtualMachine. Of later edits it follows only the run strategy.
type machine struct {
	*Cloud
	vm     virtualMachine
	object *unstructured.Unstructured

	wanted atomic.Bool
	doomed context.Context
	doom   context.CancelFunc

	guest atomic.Pointer[cloud.Guest]
	shown vmStatus
}

func newMachine(c *Cloud, vm virtualMachine, object *unstructured.Unstructured) *machine {
	m := &machine{Cloud: c, vm: vm, object: object}
	m.doomed, m.doom = context.WithCancel(context.Background())
	m.wanted.Store(vm.wanted())
	return m
}

func (m *machine) live(ctx context.Context) {
	running, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(m.doomed, cancel)()
	m.setFinalizer(running, true)
	if image, imported := m.provision(running); imported {
		for running.Err() == nil {
			m.runInstance(running, image)
		}
	}
	<-running.Done()
	if ctx.Err() != nil {
		return
	}

	m.show(ctx, vmStatus{PrintableStatus: "Terminating"})
	m.guest.Swap(nil).Destroy(ctx)
	m.deleteInstance(ctx)
	m.setFinalizer(ctx, false)
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.machines, m.vm.UID)
}

func (m *machine) api(resource schema.GroupVersionResource) dynamic.ResourceInterface {
	return m.dynamic.Resource(resource).Namespace(m.vm.Namespace)
}

// insist repeats a write until it succeeds, its object is gone or ctx ends.
func (m *machine) insist(ctx context.Context, write func() error) {
	for pause := period / 10; ; pause = min(2*pause, 5*time.Second) {
		err := write()
		if err == nil || apierrors.IsNotFound(err) || apierrors.IsAlreadyExists(err) || live.Sleep(ctx, pause) != nil {
			return
		}
		if !apierrors.IsConflict(err) {
			m.hypervisor.Log.Warn("KubeVirt could not write", "vm", m.vm.Name, "error", err)
		}
	}
}

func (m *machine) setFinalizer(ctx context.Context, held bool) {
	m.insist(ctx, func() error {
		object, err := m.api(vmResource).Get(ctx, m.vm.Name, metav1.GetOptions{})
		if err != nil || object.GetUID() != m.vm.UID || slices.Contains(object.GetFinalizers(), finalizer) == held {
			return err
		}
		finalizers := slices.DeleteFunc(object.GetFinalizers(), func(f string) bool { return f == finalizer })
		if held {
			finalizers = append(finalizers, finalizer)
		}
		object.SetFinalizers(finalizers)
		_, err = m.api(vmResource).Update(ctx, object, metav1.UpdateOptions{})
		return err
	})
}

func (m *machine) show(ctx context.Context, status vmStatus) {
	if !reflect.DeepEqual(status, m.shown) {
		m.shown = status
		setStatus(ctx, m, vmResource, m.vm.Name, status, "status")
	}
}

func setStatus[S any](ctx context.Context, m *machine, resource schema.GroupVersionResource, name string, status S, subresource ...string) {
	m.insist(ctx, func() error {
		patch, err := json.Marshal(map[string]S{"status": status})
		if err == nil {
			_, err = m.api(resource).Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{}, subresource...)
		}
		return err
	})
}

// own creates an object that goes with the VirtualMachine.
func (m *machine) own(ctx context.Context, resource schema.GroupVersionResource, kind string, meta metav1.ObjectMeta, fields map[string]any) {
	object := &unstructured.Unstructured{Object: fields}
	object.SetGroupVersionKind(resource.GroupVersion().WithKind(kind))
	object.SetName(meta.Name)
	object.SetLabels(meta.Labels)
	object.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(m.object, m.object.GroupVersionKind())})
	m.insist(ctx, func() error {
		_, err := m.api(resource).Create(ctx, object, metav1.CreateOptions{})
		return err
	})
}

// console acts through the API, as kubectl and virtctl would.
func (m *machine) console() cloud.Console {
	return cloud.Console{
		Delete: func() error { return m.api(vmResource).Delete(context.Background(), m.vm.Name, metav1.DeleteOptions{}) },
		Stop: func() error {
			patch := []byte(`{"spec": {"running": null, "runStrategy": "Halted"}}`)
			_, err := m.api(vmResource).Patch(context.Background(), m.vm.Name, types.MergePatchType, patch, metav1.PatchOptions{})
			return err
		},
	}
}
