package hosts

import (
	"cmp"
	"net/netip"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/facts"
)

func addressOf(host *v1alpha1.Host) netip.Addr {
	address, _ := netip.ParseAddr(host.Spec.Address) // Admission has checked it.
	return address
}

func hardwareOf(m *facts.Machine, size facts.Capacity) *v1alpha1.Hardware {
	h := &v1alpha1.Hardware{UUID: m.Identity.UUID, MACs: m.Identity.MACs, CPUs: size.CPUs, MemoryMiB: size.MemoryMiB}
	if !m.System.Talos.IsZero() {
		h.TalosVersion = m.System.Talos.String()
	}
	for _, d := range m.Disks {
		if !d.ReadOnly && !d.CDROM {
			h.Disks = append(h.Disks, v1alpha1.HostDisk{Path: d.Path, Size: int64(d.Size), Model: d.Model, Serial: d.Serial, Contents: d.Contents})
		}
	}
	return h
}

func identityOf(host *v1alpha1.Host) facts.Identity {
	if host.Status.Hardware == nil {
		return facts.Identity{}
	}
	return facts.Identity{UUID: host.Status.Hardware.UUID, MACs: host.Status.Hardware.MACs}
}

// isBlank reports whether a machine has neither a config nor the data of one.
func isBlank(m *facts.Machine) bool { return m.State == facts.Maintenance && !m.KeepsData }

// twins reports whether two Hosts are one server.
func twins(a, b *v1alpha1.Host) bool {
	return a.Name != b.Name && (addressOf(a) == addressOf(b) || identityOf(a).Same(identityOf(b)))
}

// smallest returns the least of each measure among the Hosts that a source selects, or zero.
func smallest(hosts []*v1alpha1.Host, source v1alpha1.MachineSource) (least v1alpha1.Capacity) {
	for _, host := range hosts {
		if h := host.Status.Hardware; h != nil && len(h.Disks) > 0 && selects(source, host) {
			has := v1alpha1.Capacity{CPUs: h.CPUs, MemoryMiB: h.MemoryMiB, DiskGiB: h.Disks[0].Size >> 30}
			least = cmp.Or(least, has)
			least = v1alpha1.Capacity{CPUs: min(least.CPUs, has.CPUs), MemoryMiB: min(least.MemoryMiB, has.MemoryMiB), DiskGiB: min(least.DiskGiB, has.DiskGiB)}
		}
	}
	return least
}
