package node

import (
	"fmt"
	"slices"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/siderolabs/talos/pkg/machinery/constants"
	"github.com/siderolabs/talos/pkg/machinery/resources/block"
)

const (
	mib = 1 << 20
	gib = 1 << 30
)

// disk is a solid-state drive. Its device name comes from its place in the list.
type disk struct {
	model, serial string
	size          uint64
	// At most one of these is set: Talos is installed on it, or it holds a user's data.
	system, data bool
	// virtio makes it a vd device.
	virtio bool
}

func (m *Machine) newDisk(index int, data bool) disk {
	d := disk{model: "Sandbox SSD 64", serial: fmt.Sprintf("SB%X%d", []byte(m.spec.MAC[3:]), index), size: 64 * gib, data: data}
	d.virtio = m.spec.Guest != nil && m.spec.Guest.Virtio
	if index > 0 {
		d.model, d.size = "Sandbox SSD 512", 512*gib
	}
	return d
}

func (d disk) deviceName(index int) string {
	if d.virtio {
		return fmt.Sprintf("vd%c", 'a'+index)
	}
	return fmt.Sprintf("sd%c", 'a'+index)
}

func (d disk) link() string { return "/dev/disk/by-id/ata-" + d.serial }

// diskAt returns the index of the disk with this path, or -1.
func (s state) diskAt(path string) int {
	for i, d := range s.disks {
		if path == "/dev/"+d.deviceName(i) || path == d.link() {
			return i
		}
	}
	return -1
}

func (s state) systemDiskIndex() int {
	return slices.IndexFunc(s.disks, func(d disk) bool { return d.system })
}

// format gives disk i to Talos, or blanks it. Either way its data is gone.
func (s *state) format(i int, system bool) {
	s.disks = slices.Clone(s.disks)
	s.disks[i].system, s.disks[i].data = system, false
}

type partition struct {
	label, filesystem string
	size              uint64
}

func (d disk) partitions() []partition {
	switch {
	case d.system:
		return []partition{
			{constants.EFIPartitionLabel, "vfat", 2 * gib},
			{constants.MetaPartitionLabel, "talosmeta", mib},
			{constants.StatePartitionLabel, "xfs", 100 * mib},
			{constants.EphemeralPartitionLabel, "xfs", d.size - 2*gib - 103*mib},
		}
	case d.data:
		return []partition{{"data", "ext4", d.size - 2*mib}}
	}
	return nil
}

var systemVolumes = []string{constants.MetaPartitionLabel, constants.StatePartitionLabel, constants.EphemeralPartitionLabel}

func (m *Machine) blockResources(s state) []resource.Resource {
	var out []resource.Resource
	volumes := map[string]*block.VolumeStatusSpec{}
	for _, label := range systemVolumes {
		volume := block.NewVolumeStatus(block.NamespaceName, label)
		volumes[label], out = volume.TypedSpec(), append(out, volume)
		*volumes[label] = block.VolumeStatusSpec{Type: block.VolumeTypePartition, Phase: block.VolumePhaseMissing}
		if m.site.Containers {
			*volumes[label] = block.VolumeStatusSpec{Type: block.VolumeTypeDirectory, Phase: block.VolumePhaseReady}
		}
	}

	for i, d := range s.disks {
		name := d.deviceName(i)
		path := "/dev/" + name
		device := block.NewDisk(block.NamespaceName, name)
		*device.TypedSpec() = block.DiskSpec{
			DevPath: path, Model: d.model, Serial: d.serial, WWID: "t10.ATA " + d.serial, Symlinks: []string{d.link()},
			Transport: "sata", SubSystem: "/sys/class/block", BusPath: fmt.Sprintf("/pci0000:00/0000:00:1f.2/ata%d", i+1),
			IOSize: 512, SectorSize: 512,
		}
		device.TypedSpec().SetSize(d.size)
		whole := block.NewDiscoveredVolume(block.NamespaceName, name)
		*whole.TypedSpec() = block.DiscoveredVolumeSpec{DevPath: path, Type: "disk"}
		whole.TypedSpec().SetSize(d.size)
		out = append(out, device, whole)

		for n, p := range d.partitions() {
			if p.label == constants.EphemeralPartitionLabel && !s.provisioned {
				continue
			}
			whole.TypedSpec().Name = "gpt"
			found := block.NewDiscoveredVolume(block.NamespaceName, fmt.Sprint(name, n+1))
			*found.TypedSpec() = block.DiscoveredVolumeSpec{
				DevPath: fmt.Sprint(path, n+1), Type: "partition", Parent: name, ParentDevPath: path,
				Name: p.filesystem, Label: p.label, PartitionLabel: p.label, PartitionIndex: uint(n + 1),
			}
			found.TypedSpec().SetSize(p.size)
			out = append(out, found)
			if volume := volumes[p.label]; volume != nil {
				volume.Phase, volume.Location, volume.ParentLocation = block.VolumePhaseReady, found.TypedSpec().DevPath, path
				volume.SetSize(p.size)
			}
		}
		if d.system {
			system := block.NewSystemDisk(block.NamespaceName, block.SystemDiskID)
			*system.TypedSpec() = block.SystemDiskSpec{DiskID: name, DevPath: path}
			out = append(out, system)
		}
	}
	return out
}
