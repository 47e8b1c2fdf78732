package hosts_test

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"sync/atomic"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/backend"
	"lemnos.dev/lemnos/internal/backend/backendtest"
	"lemnos.dev/lemnos/internal/operator/env"
	"lemnos.dev/lemnos/internal/operator/hosts"
	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
)

func TestConformance(t *testing.T) {
	sandbox, scheme := sandboxtest.Start(t, sandboxtest.Options{Hosts: 6, Light: true}), runtime.NewScheme()
	_ = v1alpha1.AddToScheme(scheme)
	inventory := fake.NewClientBuilder().WithScheme(scheme).WithStatusSubresource(&v1alpha1.Host{})
	for i, h := range sandbox.Hosts {
		inventory.WithObjects(&v1alpha1.Host{
			ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("host-", i)}, Spec: v1alpha1.HostSpec{Address: h.Address},
			Status: v1alpha1.HostStatus{Phase: v1alpha1.HostAvailable, Hardware: &v1alpha1.Hardware{
				UUID: h.UUID, MACs: []string{h.MAC}, CPUs: int32(4 + i), MemoryMiB: 8192, Disks: []v1alpha1.HostDisk{{Size: 64 << 30}},
			}},
		})
	}
	var loseReply, empty atomic.Bool
	c := inventory.WithInterceptorFuncs(interceptor.Funcs{
		SubResourceUpdate: func(ctx context.Context, c client.Client, _ string, object client.Object, _ ...client.SubResourceUpdateOption) error {
			// The reconciler of Hosts would see that it is blank.
			if host, _ := object.(*v1alpha1.Host); host.Status.Claim == nil {
				host.Status.Phase = v1alpha1.HostAvailable
			}
			if err := c.Status().Update(ctx, object); err != nil || !loseReply.Swap(false) {
				return err
			}
			return errors.New("the connection was reset")
		},
		List: func(ctx context.Context, c client.WithWatch, list client.ObjectList, options ...client.ListOption) error {
			err := c.List(ctx, list, options...)
			if all, ok := list.(*v1alpha1.HostList); ok && empty.Load() {
				all.Items = slices.DeleteFunc(all.Items, func(host v1alpha1.Host) bool { return host.Status.Claim == nil })
			}
			return err
		},
	}).Build()
	fault := func(on *atomic.Bool) func(*testing.T) func() {
		return func(*testing.T) func() {
			on.Store(true)
			return func() { on.Store(false) }
		}
	}

	e := &env.Env{Client: c, Cache: c, Events: &events.FakeRecorder{}}
	backendtest.Run(t, backendtest.Rig{
		New: func(_ *testing.T, owner backend.Owner) backend.Backend {
			return &hosts.Backend{
				Env: e, Endpoint: &url.URL{Host: sandbox.VIP + ":6443"},
				Cluster: &v1alpha1.TalosCluster{ObjectMeta: metav1.ObjectMeta{Namespace: owner.Namespace, Name: owner.ID}},
			}
		},
		Source: v1alpha1.MachineSource{Hosts: &v1alpha1.HostSource{}}, Capacity: v1alpha1.Capacity{CPUs: 4, MemoryMiB: 8192, DiskGiB: 64}, Many: 5,
		Remains: func(t *testing.T) (claimed []string) {
			var all v1alpha1.HostList
			if err := c.List(t.Context(), &all); err != nil {
				t.Fatal(err)
			}
			for _, host := range all.Items {
				if host.Status.Claim != nil {
					claimed = append(claimed, host.Name)
				}
			}
			return claimed
		},
		Faults: map[backendtest.Fault]func(*testing.T) func(){
			backendtest.LoseCreateReply: fault(&loseReply), backendtest.LoseDeleteReply: fault(&loseReply), backendtest.NoCapacity: fault(&empty),
		},
	})
}
