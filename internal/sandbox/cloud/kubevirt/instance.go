package kubevirt

import (
	"cmp"
	"context"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"lemnos.dev/lemnos/internal/sandbox/cloud"
	"lemnos.dev/lemnos/internal/sandbox/live"
	"lemnos.dev/lemnos/internal/sandbox/node"
)

// runInstance takes one VirtualMachineInstance from its creation to its end.
func (m *machine) runInstance(ctx context.Context, image node.Guest) {
	if !m.wanted.Load() {
		m.show(ctx, vmStatus{PrintableStatus: "Stopped"})
		_ = live.Sleep(ctx, period) // the caller looks at ctx
		return
	}
	if wanted := m.vm.Spec.Instancetype; wanted != nil {
		if _, err := m.dynamic.Resource(instancetypeResource).Get(ctx, wanted.Name, metav1.GetOptions{}); err != nil {
			m.show(ctx, vmStatus{PrintableStatus: "Stopped", Conditions: []condition{{"Failure", "True", "FailedFindInstancetype", err.Error()}}})
			_ = live.Sleep(ctx, 5*period) // as above
			return
		}
	}
	spec, _, _ := unstructured.NestedMap(m.object.Object, "spec", "template", "spec") // it has been parsed
	meta := metav1.ObjectMeta{Name: m.vm.Name, Labels: m.vm.Spec.Template.Metadata.Labels}
	m.own(ctx, instanceResource, "VirtualMachineInstance", meta, map[string]any{"spec": spec, "status": instanceStatus{Phase: "Scheduling"}})

	for m.wanted.Load() && ctx.Err() == nil {
		host, obstacle := m.place(ctx, image)
		if obstacle == nil {
			m.run(ctx, host)
			break
		}
		m.show(ctx, *obstacle)
		_ = live.Sleep(ctx, 5*period) // the loop looks at ctx
	}
	if ctx.Err() == nil {
		m.deleteInstance(ctx)
	}
}

// run boots the guest, and returns once it is off.
func (m *machine) run(ctx context.Context, host string) {
	guest := m.guest.Load()
	stop := live.Go(ctx, guest.Boot)
	defer stop()
	m.show(ctx, vmStatus{Created: true, PrintableStatus: "Starting"})
	for guest.State() == cloud.Creating {
		if live.Sleep(ctx, period/4) != nil {
			return
		}
	}
	status, address := instanceStatus{Phase: "Running", NodeName: host}, guest.Address().String()
	if networks := m.vm.Spec.Template.Spec.Networks; len(networks) > 0 {
		status.Interfaces = []networkInterface{{networks[0].Name, address, []string{address}}}
	}
	// The address comes a moment after the VM is ready.
	m.show(ctx, vmStatus{Created: true, Ready: true, PrintableStatus: "Running", Conditions: []condition{{Type: "Ready", Status: "True"}}})
	setStatus(ctx, m, instanceResource, m.vm.Name, status)
	for m.wanted.Load() && guest.State() == cloud.Running {
		if live.Sleep(ctx, period) != nil {
			return
		}
	}
	guest.Unplug()
	m.show(ctx, vmStatus{PrintableStatus: "Stopped"})
}

// place finds the instance a Node and a guest, or returns the status that says why not.
func (m *machine) place(ctx context.Context, image node.Guest) (host string, obstacle *vmStatus) {
	spec := m.vm.Spec.Template.Spec
	starting := func(conditions ...condition) *vmStatus {
		return &vmStatus{Created: true, PrintableStatus: "Starting", Conditions: conditions}
	}
	unschedulable := func(why string) *vmStatus {
		return &vmStatus{Created: true, PrintableStatus: "ErrorUnschedulable", Conditions: []condition{{"PodScheduled", "False", "Unschedulable", "0/2 nodes are available: " + why}}}
	}
	nodes, err := m.core.CoreV1().Nodes().List(ctx, metav1.ListOptions{LabelSelector: labels.Set(spec.NodeSelector).String()})
	switch {
	case m.gate.Has(cloud.Quota):
		return "", starting(condition{"Synchronized", "False", "FailedCreate",
			`failed to create virtual machine pod: pods "virt-launcher-` + m.vm.Name + `" is forbidden: exceeded quota: compute`})
	case err != nil:
		return "", starting()
	case len(nodes.Items) == 0:
		return "", unschedulable("2 node(s) didn't match Pod's node affinity/selector.")
	case m.gate.Has(cloud.NoCapacity):
		return "", unschedulable("2 Insufficient memory.")
	}
	host = nodes.Items[0].Name

	if guest := m.guest.Load(); guest != nil {
		// Each instance has a new pod, and with it a new address.
		if len(spec.Networks) > 0 && spec.Networks[0].Pod != nil {
			guest.Move()
		}
		return host, nil
	}
	var waiting *condition
	if image.UserData, waiting = m.userData(ctx, image.Platform); waiting != nil {
		return "", starting(*waiting)
	}
	name, _, _ := strings.Cut(m.vm.Name, ".")
	image.Hostname = cmp.Or(spec.Hostname, name[:min(len(name), 63)])
	image.Virtio = len(spec.Domain.Devices.Disks) > 0 && spec.Domain.Devices.Disks[0].Disk.Bus == "virtio"
	guest, err := m.hypervisor.Create(image, m.console())
	if err != nil {
		return "", unschedulable(err.Error())
	}
	m.guest.Store(guest)
	return host, nil
}

// userData returns what a platform's Talos finds, or why the instance cannot start.
func (m *machine) userData(ctx context.Context, platform string) (data []byte, waiting *condition) {
	source, configDrive := m.vm.Spec.Template.Spec.cloudInit()
	if source == nil {
		return nil, nil
	}
	data = append([]byte(source.UserData), source.UserDataBase64...)
	if name := source.SecretRef.Name; name != "" {
		secret, err := m.core.CoreV1().Secrets(m.vm.Namespace).Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			// Only an Event of the pod would say why.
			return nil, &condition{"Ready", "False", "GuestNotRunning", "Guest VM is not reported as running"}
		}
		var found bool
		if data, found = secret.Data["userdata"]; !found {
			data, found = secret.Data["userData"]
		}
		if !found {
			return nil, &condition{"Synchronized", "False", "Synchronizing with the Domain failed.", "no cloud-init data-source found at volume"}
		}
	}
	if paired := map[bool]string{true: node.OpenStack, false: node.NoCloud}[configDrive]; platform != paired {
		return nil, nil
	}
	return data, nil
}

func (m *machine) deleteInstance(ctx context.Context) {
	m.insist(ctx, func() error { return m.api(instanceResource).Delete(ctx, m.vm.Name, metav1.DeleteOptions{}) })
}
