// Package kubevirt stands in for KubeVirt and CDI in a management cluster: their CRDs, the
// webhook that checks a VirtualMachine, and the controllers that give it a disk and an instance.
package kubevirt

import (
	"context"
	"fmt"
	"net/netip"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"lemnos.dev/lemnos/internal/sandbox/cloud"
)

var (
	vmResource           = schema.GroupVersionResource{Group: "kubevirt.io", Version: "v1", Resource: "virtualmachines"}
	instanceResource     = schema.GroupVersionResource{Group: "kubevirt.io", Version: "v1", Resource: "virtualmachineinstances"}
	volumeResource       = schema.GroupVersionResource{Group: "cdi.kubevirt.io", Version: "v1beta1", Resource: "datavolumes"}
	instancetypeResource = schema.GroupVersionResource{Group: "instancetype.kubevirt.io", Version: "v1beta1", Resource: "virtualmachineclusterinstancetypes"}
)

// period is how often a VM looks at what it waits for.
const period = 100 * time.Millisecond

// Options describe the stand-in.
type Options struct {
	// Admin reaches the cluster, whose API server reaches Webhook.
	Admin   *rest.Config
	Webhook netip.AddrPort
	// CRDs is a directory with the upstream CRDs, or empty for ones without a schema.
	CRDs string
}

// Cloud is the running stand-in.
type Cloud struct {
	hypervisor *cloud.Hypervisor
	gate       cloud.Gate
	dynamic    dynamic.Interface
	core       kubernetes.Interface

	mu       sync.Mutex
	machines map[types.UID]*machine
}

// Start returns once a VirtualMachine can be made. It runs until the hypervisor closes.
func Start(ctx context.Context, hypervisor *cloud.Hypervisor, options Options) (c *Cloud, err error) {
	c = &Cloud{hypervisor: hypervisor, machines: map[types.UID]*machine{}}
	if c.dynamic, err = dynamic.NewForConfig(options.Admin); err != nil {
		return nil, err
	}
	if c.core, err = kubernetes.NewForConfig(options.Admin); err != nil {
		return nil, err
	}
	if err := c.installKinds(ctx, options.CRDs); err != nil {
		return nil, fmt.Errorf("install KubeVirt's kinds: %w", err)
	}
	if err := c.installWebhook(ctx, options.Webhook); err != nil {
		return nil, fmt.Errorf("install KubeVirt's webhook: %w", err)
	}

	informer := dynamicinformer.NewFilteredDynamicInformer(c.dynamic, vmResource, metav1.NamespaceAll, 0, nil, nil).Informer()
	if err := informer.SetWatchErrorHandler(func(*cache.Reflector, error) {}); err != nil { // the cluster may be lost on purpose
		return nil, err
	}
	if _, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { c.observe(object, false) },
		UpdateFunc: func(_, object any) { c.observe(object, false) },
		DeleteFunc: func(object any) { c.observe(object, true) },
	}); err != nil {
		return nil, err
	}
	hypervisor.Go(informer.RunWithContext)
	return c, nil
}

// observe gives each VirtualMachine a goroutine, and tells that of changes.
func (c *Cloud) observe(event any, gone bool) {
	if missed, ok := event.(cache.DeletedFinalStateUnknown); ok {
		event = missed.Obj
	}
	object, ok := event.(*unstructured.Unstructured)
	if !ok {
		return
	}
	vm, err := parse(object)
	if err != nil {
		c.hypervisor.Log.Error("a VirtualMachine is malformed", "name", object.GetName(), "error", err)
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	m := c.machines[vm.UID]
	if m == nil {
		if gone || vm.DeletionTimestamp != nil {
			return
		}
		m = newMachine(c, vm, object)
		c.machines[vm.UID] = m
		c.hypervisor.Go(m.live)
	}
	m.wanted.Store(vm.wanted())
	if gone || vm.DeletionTimestamp != nil {
		m.doom()
	}
}

// Gate implements [cloud.Provider]. Its requests are those to create a VirtualMachine.
func (c *Cloud) Gate() *cloud.Gate { return &c.gate }
