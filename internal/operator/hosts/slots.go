package hosts

import (
	"cmp"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/operator/condition"
)

const controlPlane = string(cluster.ControlPlane)

// Slot is one counted machine of a spec.
type Slot struct {
	Pool, Machine string
	selector      labels.Selector
}

// Slots lists a spec's counted machines, the control planes first.
func Slots(tc *v1alpha1.TalosCluster) (slots []Slot, err error) {
	add := func(field, pool, short string, replicas *int32, template *v1alpha1.MachineTemplate) error {
		if replicas == nil {
			return nil
		}
		if template == nil || template.Spec.Hosts == nil {
			return condition.Stalled(v1alpha1.ReasonInvalidSpec, "%s.machineTemplate.spec: name where the machines come from, such as hosts: {}.", field)
		}
		selector, err := metav1.LabelSelectorAsSelector(cmp.Or(template.Spec.Hosts.Selector, &metav1.LabelSelector{}))
		switch {
		case err != nil:
			return condition.Stalled(v1alpha1.ReasonInvalidSpec, "%s.machineTemplate.spec.hosts.selector: %v.", field, err)
		case len(slots)+int(*replicas) > cluster.MaxNodes:
			return condition.Stalled(v1alpha1.ReasonInvalidSpec, "%s.replicas: a cluster has at most %d nodes.", field, cluster.MaxNodes)
		case short == "cp" && pool != controlPlane && tc.Spec.ControlPlane.Replicas != nil:
			return condition.Stalled(v1alpha1.ReasonInvalidSpec, "%s.name: its machines would have the names of the control planes.", field)
		}
		for n := range *replicas {
			slots = append(slots, Slot{Pool: pool, Machine: fmt.Sprintf("%s-%s-%d", tc.Name, short, n), selector: selector})
		}
		return nil
	}
	err = add("spec.controlPlane", controlPlane, "cp", tc.Spec.ControlPlane.Replicas, tc.Spec.ControlPlane.MachineTemplate)
	for i, pool := range tc.Spec.Workers {
		err = cmp.Or(err, add(fmt.Sprintf("spec.workers[%d]", i), pool.Name, pool.Name, pool.Replicas, pool.MachineTemplate))
	}
	return slots, err
}

// Assignment is how a cluster's claims fill its slots.
type Assignment struct {
	// Nodes are by pool, and Hosts names the Host of each by its machine.
	Nodes map[string][]v1alpha1.Node
	Hosts map[string]string
	// Vacant are the slots that no Host is claimed for.
	Vacant []Slot
	// Surplus are the claimed Hosts that the spec no longer counts, or that are being deleted.
	Surplus []*v1alpha1.Host

	filled []*v1alpha1.Host
}

// Assign matches the Hosts that a cluster has claimed to its slots.
func Assign(tc *v1alpha1.TalosCluster, slots []Slot, hosts []v1alpha1.Host) Assignment {
	claimed := map[v1alpha1.Claim]*v1alpha1.Host{}
	for i := range hosts {
		if c := hosts[i].Status.Claim; c != nil && c.Namespace == tc.Namespace && c.Cluster == tc.Name {
			claimed[*c] = &hosts[i]
		}
	}

	a := Assignment{Nodes: map[string][]v1alpha1.Node{}, Hosts: map[string]string{}}
	// Control planes leave one at a time, each after the last is replaced, and the only one never does.
	mayLeave := len(slots) > 1 && slots[1].Pool == controlPlane &&
		!slices.ContainsFunc(slots, func(s Slot) bool { return s.Pool == controlPlane && claimed[s.claim(tc)] == nil })
	for _, slot := range slots {
		claim := slot.claim(tc)
		switch host := claimed[claim]; {
		case host == nil:
			a.Vacant = append(a.Vacant, slot)
		case host.DeletionTimestamp != nil && (slot.Pool != controlPlane || mayLeave):
			mayLeave = mayLeave && slot.Pool != controlPlane
		default:
			delete(claimed, claim)
			a.Nodes[slot.Pool], a.Hosts[slot.Machine], a.filled = append(a.Nodes[slot.Pool], node(slot, host)), host.Name, append(a.filled, host)
		}
	}
	for _, host := range claimed {
		a.Surplus = append(a.Surplus, host)
	}
	slices.SortFunc(a.Surplus, func(x, y *v1alpha1.Host) int { return cmp.Compare(x.Name, y.Name) })
	return a
}

func (s Slot) claim(tc *v1alpha1.TalosCluster) v1alpha1.Claim {
	return v1alpha1.Claim{Namespace: tc.Namespace, Cluster: tc.Name, Pool: s.Pool, Machine: s.Machine}
}

// node pins the machine by its MAC address where it can, since boards share UUIDs.
func node(slot Slot, host *v1alpha1.Host) v1alpha1.Node {
	n := v1alpha1.Node{Name: slot.Machine, Address: host.Spec.Address}
	switch hardware := host.Status.Hardware; {
	case hardware == nil:
	case len(hardware.MACs) > 0:
		n.MAC = hardware.MACs[0]
	default:
		n.UUID = hardware.UUID
	}
	return n
}

// LacksControlPlanes reports whether some counted control plane has no Host.
func (a Assignment) LacksControlPlanes() bool {
	return len(a.Vacant) > 0 && a.Vacant[0].Pool == controlPlane
}

// Awaited names the machines of the vacant slots.
func (a Assignment) Awaited() (names []string) {
	for _, slot := range a.Vacant {
		names = append(names, slot.Machine)
	}
	return names
}
