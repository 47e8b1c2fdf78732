package clusterapi_test

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	machineapi "github.com/siderolabs/talos/pkg/machinery/api/machine"
	talos "github.com/siderolabs/talos/pkg/machinery/client"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"lemnos.dev/lemnos/internal/sandbox/clusterapi"
	"lemnos.dev/lemnos/internal/sandbox/clusterapi/bare"
	"lemnos.dev/lemnos/internal/sandbox/clusterapi/providers"
	"lemnos.dev/lemnos/internal/sandbox/referee"
	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
)

const (
	namespace = metav1.NamespaceDefault
	name      = "demo"
	// patience is generous, since the computer may be busy with other tests.
	patience = 2 * time.Minute
)

func TestLifeOfACluster(t *testing.T) {
	s := sandboxtest.Start(t, sandboxtest.Options{Hosts: 4, Management: true})
	hosts := &rack{hosts: s.Hosts, placed: map[string][]clusterv1.MachineAddress{}}
	capi := clusterapi.Start(t, s.Kubeconfig, clusterapi.Options{})
	bare.Start(t, capi, hosts.provision(capi))
	plane, template := createCluster(t, capi, s.VIP)
	formed := awaitMachines(t, capi, plane, "v1.34.0")

	err := capi.Client.Patch(t.Context(), template, merge(`{"spec":{"template":{"spec":{"talosVersion":"v1.11"}}}}`))
	if !apierrors.IsInvalid(err) || !strings.Contains(err.Error(), "immutable") {
		t.Errorf("changing a TalosConfigTemplate: got %v, want a refusal", err)
	}

	ok(t, capi.Client.Patch(t.Context(), plane, merge(`{"spec":{"version":"v1.34.3"}}`)))
	target := clusterapi.Start(t, sandboxtest.StartManagement(t, sandboxtest.ManagementOptions{}).Kubeconfig, clusterapi.Options{})
	bare.Start(t, target, hosts.provision(target))
	rolled := awaitMachines(t, capi, plane, "v1.34.3")
	if rolled.plane.Name == formed.plane.Name || rolled.worker.UID != formed.worker.UID {
		t.Errorf("the rollout left %s and %s, want a new control plane and the same worker", rolled.plane.Name, rolled.worker.Name)
	}
	wantCalls(t, s, "EtcdLeaveCluster", 1)
	s.Fault(t, formed.plane.Status.Addresses[0].Address, "power-off")

	capi.Move(t, namespace, target)
	moved := awaitMachines(t, target, plane, "v1.34.3")
	if moved.plane.Name != rolled.plane.Name || moved.plane.UID == rolled.plane.UID || moved.worker.Name != rolled.worker.Name {
		t.Errorf("the move left %s and %s, want copies of %s and %s", moved.plane.Name, moved.worker.Name, rolled.plane.Name, rolled.worker.Name)
	}
	if left := capi.Summary(); left != "" {
		t.Errorf("the move left behind:\n%s", left)
	}
	wantCalls(t, s, "Bootstrap", 1)
	wantCalls(t, s, "EtcdRemoveMemberByID", 0)
	if got := s.Report(t).Violations; slices.ContainsFunc(got, harmsEtcd) {
		t.Errorf("with true hostnames, the referee saw %v", got)
	}

	misnameSecondMember(t, target, plane)
	eventually(t, func() error {
		if !slices.ContainsFunc(s.Report(t).Violations, func(v referee.Violation) bool { return v.Rule == referee.LiveMemberRemoved }) {
			return errors.New("the misnamed member has not been removed")
		}
		return nil
	})

	ok(t, target.Client.Delete(t.Context(), &clusterv1.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}))
	eventually(t, func() error {
		if left := target.Summary(); left != "" {
			return errors.New("deleting the Cluster left " + left)
		}
		return nil
	})
	wantCalls(t, s, "EtcdLeaveCluster", 1)
}

// harmsEtcd passes over the kubelet of a new control plane, which in any rollout runs beside an older API server.
func harmsEtcd(v referee.Violation) bool { return v.Rule != referee.KubeletTooNew }

// misnameSecondMember grows etcd to two healthy members, and then reports a wrong hostname for one.
func misnameSecondMember(t *testing.T, capi *clusterapi.Running, plane *providers.TalosControlPlane) {
	t.Helper()
	ok(t, capi.Client.Patch(t.Context(), plane, merge(`{"spec":{"replicas":2}}`)))
	eventually(t, func() error {
		var current providers.TalosControlPlane
		err := capi.Client.Get(t.Context(), client.ObjectKeyFromObject(plane), &current)
		if status := current.Status; status.ReadyReplicas != 2 || status.Conditions.Get("EtcdClusterHealthyCondition").Status != metav1.ConditionTrue {
			return errors.Join(err, fmt.Errorf("the control plane is %+v", status))
		}
		return nil
	})
	var list clusterv1.MachineList
	ok(t, capi.Client.List(t.Context(), &list, client.HasLabels{clusterv1.MachineControlPlaneLabel}))
	infrastructure := bare.New(bare.MachineKind, namespace, list.Items[1].Spec.InfrastructureRef.Name)
	rename := `[{"op":"replace","path":"/status/addresses/1/address","value":"another"}]`
	ok(t, capi.Client.Status().Patch(t.Context(), infrastructure, client.RawPatch(types.JSONPatchType, []byte(rename))))
}

// rack hands out each host once.
type rack struct {
	mu     sync.Mutex
	hosts  []sandboxtest.Host
	placed map[string][]clusterv1.MachineAddress
}

func (r *rack) provision(capi *clusterapi.Running) bare.Provision {
	return func(ctx context.Context, machine clusterv1.Machine) ([]clusterv1.MachineAddress, error) {
		r.mu.Lock()
		defer r.mu.Unlock()
		if addresses, found := r.placed[machine.Name]; found {
			return addresses, nil
		}
		if len(r.placed) == len(r.hosts) {
			return nil, errors.New("no host is free")
		}
		var data corev1.Secret
		if err := capi.Client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: *machine.Spec.Bootstrap.DataSecretName}, &data); err != nil {
			return nil, err
		}
		address := r.hosts[len(r.placed)].Address
		c, err := talos.New(ctx, talos.WithEndpoints(address), talos.WithTLSConfig(&tls.Config{InsecureSkipVerify: true}))
		if err != nil {
			return nil, err
		}
		defer c.Close()
		if _, err := c.ApplyConfiguration(ctx, &machineapi.ApplyConfigurationRequest{Data: data.Data["value"], Mode: machineapi.ApplyConfigurationRequest_AUTO}); err != nil {
			return nil, err
		}
		r.placed[machine.Name] = []clusterv1.MachineAddress{{Type: clusterv1.MachineInternalIP, Address: address}, {Type: clusterv1.MachineHostName, Address: machine.Name}}
		return r.placed[machine.Name], nil
	}
}

// createCluster asks for one control plane and one worker.
func createCluster(t *testing.T, capi *clusterapi.Running, vip string) (*providers.TalosControlPlane, *providers.TalosConfigTemplate) {
	t.Helper()
	meta := metav1.ObjectMeta{Namespace: namespace, Name: name}
	config := func(kind string, patches ...string) providers.ConfigSpec {
		return providers.ConfigSpec{
			GenerateType: kind, TalosVersion: "v1.12", Hostname: providers.Hostname{Source: "MachineName"},
			StrategicPatches: append(patches, "machine: {install: {disk: /dev/sda}}"),
		}
	}
	plane := &providers.TalosControlPlane{ObjectMeta: meta, Spec: providers.ControlPlaneSpec{
		Replicas: 1, Version: "v1.34.0",
		InfrastructureTemplate: corev1.ObjectReference{APIVersion: bare.TemplateKind.GroupVersion().String(), Kind: bare.TemplateKind.Kind, Name: name},
	}}
	plane.Spec.ControlPlaneConfig.ControlPlane = config("controlplane",
		fmt.Sprintf("machine: {network: {interfaces: [{interface: eth0, dhcp: true, vip: {ip: %s}}]}}", vip))
	template := &providers.TalosConfigTemplate{ObjectMeta: meta}
	template.Spec.Template.Spec = config("worker")

	for _, object := range []client.Object{
		bare.New(bare.ClusterKind, namespace, name), bare.New(bare.TemplateKind, namespace, name), plane, template,
		&clusterv1.Cluster{ObjectMeta: meta, Spec: clusterv1.ClusterSpec{
			ControlPlaneEndpoint: clusterv1.APIEndpoint{Host: vip, Port: 6443},
			InfrastructureRef:    bare.Ref(bare.ClusterKind, name), ControlPlaneRef: bare.Ref(providers.ControlPlaneKind, name),
		}},
	} {
		ok(t, capi.Client.Create(t.Context(), object))
	}
	// A MachineSet that finds its control plane without a version looks again only after 15 seconds.
	eventually(t, func() error {
		if err := capi.Client.Get(t.Context(), client.ObjectKeyFromObject(plane), plane); err != nil || plane.Status.Version != "" {
			return err
		}
		return errors.New("the control plane has no version")
	})
	pool := map[string]string{"pool": "workers"}
	ok(t, capi.Client.Create(t.Context(), &clusterv1.MachineDeployment{ObjectMeta: meta, Spec: clusterv1.MachineDeploymentSpec{
		ClusterName: name, Replicas: new(int32(1)),
		Selector: metav1.LabelSelector{MatchLabels: pool},
		Template: clusterv1.MachineTemplateSpec{ObjectMeta: clusterv1.ObjectMeta{Labels: pool}, Spec: clusterv1.MachineSpec{
			ClusterName: name, Version: "v1.34.0", InfrastructureRef: bare.Ref(bare.TemplateKind, name),
			Bootstrap: clusterv1.Bootstrap{ConfigRef: bare.Ref(providers.ConfigTemplateKind, name)},
		}},
	}}))
	return plane, template
}

type pair struct{ plane, worker clusterv1.Machine }

// awaitMachines waits for a ready control plane of that version and a worker, both with Nodes, and no other Machine.
func awaitMachines(t *testing.T, capi *clusterapi.Running, plane client.Object, version string) (p pair) {
	t.Helper()
	eventually(t, func() error {
		var list clusterv1.MachineList
		var current providers.TalosControlPlane
		if err := errors.Join(capi.Client.List(t.Context(), &list), capi.Client.Get(t.Context(), client.ObjectKeyFromObject(plane), &current)); err != nil {
			return err
		}
		if status := current.Status; !status.Ready || !status.Bootstrapped || status.Version != version || len(list.Items) != 2 {
			return fmt.Errorf("there are %d Machines, and the control plane is %+v", len(list.Items), status)
		}
		for _, machine := range list.Items {
			switch {
			case machine.Status.NodeRef.Name != machine.Name:
				return fmt.Errorf("%s has the Node %q", machine.Name, machine.Status.NodeRef.Name)
			case metav1.HasLabel(machine.ObjectMeta, clusterv1.MachineControlPlaneLabel):
				p.plane = machine
			default:
				p.worker = machine
			}
		}
		return nil
	})
	return p
}

func wantCalls(t *testing.T, s *sandboxtest.Sandbox, method string, want int) {
	t.Helper()
	if calls := slices.DeleteFunc(s.Report(t).Writes(), func(c referee.Call) bool { return c.Method != method }); len(calls) != want {
		t.Errorf("got the calls %v, want %d of %s", calls, want, method)
	}
}

func merge(patch string) client.Patch { return client.RawPatch(types.MergePatchType, []byte(patch)) }

func eventually(t *testing.T, check func() error) {
	t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(250 * time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting: %v", err)
		}
	}
}

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
