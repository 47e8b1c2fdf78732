package kubevirt

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/backend"
	"lemnos.dev/lemnos/internal/backend/vmkit"
)

// observedVM is what is read of a VirtualMachine.
type observedVM struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		RunStrategy string `json:"runStrategy"`
	} `json:"spec"`
	Status struct {
		PrintableStatus string `json:"printableStatus"`
		Conditions      []struct {
			Type    string `json:"type"`
			Status  string `json:"status"`
			Message string `json:"message"`
		} `json:"conditions"`
	} `json:"status"`
}

// instance is what is read of a VirtualMachineInstance.
type instance struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Status   struct {
		Interfaces []struct {
			Name    string `json:"name"`
			Address string `json:"ipAddress"`
		} `json:"interfaces"`
	} `json:"status"`
}

func describe(vm observedVM, running instance) backend.Machine {
	machine := backend.Machine{Name: vm.Metadata.Name, Marks: vmkit.Marks(vm.Metadata.Labels), ProviderID: "kubevirt://" + vm.Metadata.Name}
	switch status := vm.Status.PrintableStatus; {
	case vm.Metadata.DeletionTimestamp != nil:
		machine.State = v1alpha1.MachineDeleting
	case status == "Running" || status == "Migrating":
		machine.State = v1alpha1.MachineRunning
	// KubeVirt also calls it stopped before its first instance, and between two.
	case status == "Paused" || status == "Stopping" || status == "Stopped" && vm.Spec.RunStrategy != runAlways:
		machine.State = v1alpha1.MachineStopped
	default:
		machine.State, machine.Failure = v1alpha1.MachineCreating, failure(vm)
	}
	for _, link := range running.Status.Interfaces {
		// A guest agent can report a link-local address before DHCP has answered.
		if address, err := netip.ParseAddr(link.Address); err == nil && link.Name == networkName && !address.IsLinkLocalUnicast() {
			machine.Address = address
		}
	}
	return machine
}

// failure returns why a VirtualMachine does not start, or nil if it may yet.
func failure(vm observedVM) error {
	var said []string
	broken := false
	for _, c := range vm.Status.Conditions {
		if c.Type == "Failure" && c.Status == "True" || (c.Type == "Synchronized" || c.Type == "PodScheduled") && c.Status == "False" {
			said, broken = append(said, c.Message), broken || c.Type == "Failure"
		}
	}
	status, why := vm.Status.PrintableStatus, vmkit.Scrub(strings.Join(said, "; "))
	switch {
	case strings.Contains(why, exceededQuota):
		return fmt.Errorf("%w: %s", backend.ErrQuota, why)
	case status == "ErrorUnschedulable":
		return fmt.Errorf("%w: %s", backend.ErrNoCapacity, why)
	case status == "DataVolumeError":
		return fmt.Errorf("%w: CDI cannot import it; the events of the DataVolume of %s/%s say why", backend.ErrNoImage, vm.Metadata.Namespace, vm.Metadata.Name)
	case broken || status == "CrashLoopBackOff" || status == "ImagePullBackOff" || strings.HasPrefix(status, "Err"):
		return errors.New(strings.TrimSuffix("KubeVirt reports "+status+": "+why, ": "))
	}
	return nil
}
