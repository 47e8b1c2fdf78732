// Package bare is the least that Cluster API accepts as an infrastructure provider. The
// test provisions each Machine, and nothing is done when one is deleted.
package bare

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"lemnos.dev/lemnos/internal/sandbox/clusterapi"
	"lemnos.dev/lemnos/internal/sandbox/live"
)

const period = 300 * time.Millisecond

// The provider's kinds. None has a field that must be set.
var (
	ClusterKind  = schema.GroupVersionKind{Group: "infrastructure.cluster.x-k8s.io", Version: "v1", Kind: "BareCluster"}
	MachineKind  = ClusterKind.GroupVersion().WithKind("BareMachine")
	TemplateKind = ClusterKind.GroupVersion().WithKind("BareMachineTemplate")
)

// Provision makes a Node with the Machine's name register, and returns the addresses to
// report. It is called once the Machine has bootstrap data, and again after an error or a move.
type Provision func(ctx context.Context, machine clusterv1.Machine) ([]clusterv1.MachineAddress, error)

type status struct {
	Initialization struct {
		Provisioned bool `json:"provisioned"`
	} `json:"initialization"`
	Addresses []clusterv1.MachineAddress `json:"addresses,omitempty"`
}

type provider struct {
	*clusterapi.Running
	provision Provision
}

// Start installs the kinds, and serves every Cluster and Machine until the test ends.
func Start(t testing.TB, running *clusterapi.Running, provision Provision) {
	t.Helper()
	for _, kind := range []schema.GroupVersionKind{ClusterKind, MachineKind, TemplateKind} {
		running.Install(t, clusterapi.Schemaless(kind, "v1beta2"))
	}
	p := provider{running, provision}
	t.Cleanup(live.Go(t.Context(), func(ctx context.Context) {
		var last error
		for live.Sleep(ctx, period) == nil {
			if err := p.serve(ctx); ctx.Err() == nil {
				last = err
			}
		}
		if last != nil && t.Failed() {
			t.Logf("the bare provider's last round: %v", last)
		}
	}))
}

// New returns an object of one of the provider's kinds, ready to create.
func New(kind schema.GroupVersionKind, namespace, name string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	if kind == TemplateKind {
		object.Object = map[string]any{"spec": map[string]any{"template": map[string]any{"spec": map[string]any{}}}}
	}
	object.SetGroupVersionKind(kind)
	object.SetNamespace(namespace)
	object.SetName(name)
	return object
}

// Ref refers to an object as Cluster API's own kinds do.
func Ref(kind schema.GroupVersionKind, name string) clusterv1.ContractVersionedObjectReference {
	return clusterv1.ContractVersionedObjectReference{APIGroup: kind.Group, Kind: kind.Kind, Name: name}
}

func (p provider) serve(ctx context.Context) error {
	var clusters clusterv1.ClusterList
	var machines clusterv1.MachineList
	errs := []error{p.Client.List(ctx, &clusters), p.Client.List(ctx, &machines)}
	active := map[client.ObjectKey]bool{}
	for _, cluster := range clusters.Items {
		if isTrue(cluster.Spec.Paused) {
			continue
		}
		active[client.ObjectKeyFromObject(&cluster)] = true
		if !isTrue(cluster.Status.Initialization.InfrastructureProvisioned) {
			errs = append(errs, p.report(ctx, New(ClusterKind, cluster.Namespace, cluster.Spec.InfrastructureRef.Name), nil))
		}
	}
	for _, machine := range machines.Items {
		cluster := client.ObjectKey{Namespace: machine.Namespace, Name: machine.Spec.ClusterName}
		switch {
		case !active[cluster] || machine.DeletionTimestamp != nil || machine.Spec.Bootstrap.DataSecretName == nil:
		case !isTrue(machine.Status.Initialization.InfrastructureProvisioned):
			errs = append(errs, p.provide(ctx, machine))
		case !machine.Status.NodeRef.IsDefined():
			errs = append(errs, p.identifyNode(ctx, cluster, machine))
		}
	}
	return errors.Join(errs...)
}

func (p provider) provide(ctx context.Context, machine clusterv1.Machine) error {
	object := New(MachineKind, machine.Namespace, machine.Spec.InfrastructureRef.Name)
	if err := p.Client.Get(ctx, client.ObjectKeyFromObject(object), object); err != nil || object.Object["status"] != nil {
		return err
	}
	addresses, err := p.provision(ctx, machine)
	if err != nil {
		return fmt.Errorf("provision %s: %w", machine.Name, err)
	}
	if err := p.Client.Patch(ctx, object, providerID(machine)); err != nil {
		return err
	}
	return p.report(ctx, object, addresses)
}

func (p provider) report(ctx context.Context, object client.Object, addresses []clusterv1.MachineAddress) error {
	provisioned := status{Addresses: addresses}
	provisioned.Initialization.Provisioned = true
	patch, err := json.Marshal(map[string]status{"status": provisioned})
	if err != nil {
		return err
	}
	return p.Client.Status().Patch(ctx, object, client.RawPatch(types.MergePatchType, patch))
}

func (p provider) identifyNode(ctx context.Context, cluster client.ObjectKey, machine clusterv1.Machine) error {
	workload, err := p.Workload(ctx, cluster)
	if err != nil {
		return err
	}
	return workload.Patch(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: machine.Name}}, providerID(machine))
}

func providerID(machine clusterv1.Machine) client.Patch {
	return client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{"providerID":"bare://%s/%s"}}`, machine.Namespace, machine.Name))
}

func isTrue(b *bool) bool { return b != nil && *b }
