package node

import (
	"strings"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/siderolabs/talos/pkg/machinery/resources/hardware"
)

// hardwareResources is what Talos reads from SMBIOS. It agrees with the Memory call
// and with the Node's capacity. An ID is the slot's name, with dashes for spaces.
func (b *boot) hardwareResources(s state) []resource.Resource {
	const manufacturer, moduleMiB = "Lemnos", 4096
	serial := strings.ReplaceAll(b.spec.MAC.String(), ":", "")
	out := []resource.Resource{
		with(hardware.NewSystemInformation(hardware.SystemInformationID), hardware.SystemInformationSpec{
			Manufacturer: manufacturer, ProductName: "Sandbox", UUID: s.uuid, SerialNumber: serial,
		}),
		with(hardware.NewProcessorInfo("CPU-0"), hardware.ProcessorSpec{
			Socket: "CPU 0", Manufacturer: manufacturer, ProductName: "Sandbox CPU", MaxSpeed: 3000, BootSpeed: 2000,
			Status: 0x41, CoreCount: 4, CoreEnabled: 4, ThreadCount: 4, // populated and enabled
		}),
	}
	for _, slot := range []string{"0", "1"} {
		out = append(out, with(hardware.NewMemoryModuleInfo("DIMM-"+slot), hardware.MemoryModuleSpec{
			Size: moduleMiB, DeviceLocator: "DIMM " + slot, BankLocator: "BANK " + slot, Speed: 3200,
			Manufacturer: manufacturer, ProductName: "Sandbox DIMM", SerialNumber: serial + "-" + slot,
		}))
	}
	return out
}
