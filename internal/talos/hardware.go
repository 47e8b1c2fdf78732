package talos

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"slices"
	"strings"

	"github.com/siderolabs/talos/pkg/machinery/constants"
	"github.com/siderolabs/talos/pkg/machinery/nethelpers"
	"github.com/siderolabs/talos/pkg/machinery/resources/block"
	"github.com/siderolabs/talos/pkg/machinery/resources/cluster"
	"github.com/siderolabs/talos/pkg/machinery/resources/hardware"
	"github.com/siderolabs/talos/pkg/machinery/resources/network"

	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/machineconfig"
)

// Capacity reads a machine's processors and memory. What cannot be read stays zero.
func (c *Client) Capacity(ctx context.Context, address netip.Addr) (size facts.Capacity) {
	s, err := c.open(ctx, address)
	if err != nil {
		return size
	}
	defer s.close()
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	if errors.Join(
		list(ctx, s, func(r *hardware.Processor) { size.CPUs += int32(r.TypedSpec().ThreadCount) }),
		list(ctx, s, func(r *hardware.MemoryModule) { size.MemoryMiB += int64(r.TypedSpec().Size) }),
	) != nil {
		return facts.Capacity{}
	}
	return size
}

func readIdentity(ctx context.Context, s *session, m *facts.Machine) error {
	id := &m.Identity
	err := errors.Join(
		get(ctx, s, hardware.SystemInformationID, func(r *hardware.SystemInformation) {
			// Firmware without a UUID reports all zeros or all ones.
			if uuid := strings.ToLower(r.TypedSpec().UUID); strings.Trim(uuid, "0-") != "" && strings.Trim(uuid, "f-") != "" {
				id.UUID = uuid
			}
		}),
		get(ctx, s, cluster.LocalIdentity, func(r *cluster.Identity) { id.NodeID = r.TypedSpec().NodeID }),
		list(ctx, s, func(r *network.LinkStatus) {
			link := r.TypedSpec()
			m.Links = slices.AppendSeq(m.Links, network.AllLinkNames(r))
			// A container's own link is a veth, like those that a CNI adds.
			if !link.Physical() && (link.Type != nethelpers.LinkEther || !strings.HasPrefix(r.Metadata().ID(), "eth") || link.Kind == "vlan") {
				return
			}
			// A bond overwrites the hardware address of its links.
			if mac := cmp.Or(link.PermanentAddr.String(), link.HardwareAddr.String()); mac != "" {
				id.MACs = append(id.MACs, mac)
			}
		}),
	)
	slices.Sort(id.MACs)
	id.MACs = slices.Compact(id.MACs)
	return err
}

func readDisks(ctx context.Context, s *session, m *facts.Machine) error {
	err := errors.Join(
		get(ctx, s, block.SystemDiskID, func(r *block.SystemDisk) { m.SystemDisk = r.TypedSpec().DevPath }),
		list(ctx, s, func(r *block.Disk) {
			d := r.TypedSpec()
			m.Disks = append(m.Disks, machineconfig.Disk{
				Path: d.DevPath, Model: d.Model, Serial: d.Serial, Size: d.Size, WWID: d.WWID, UUID: d.UUID,
				Modalias: d.Modalias, BusPath: d.BusPath, Transport: d.Transport, Symlinks: d.Symlinks,
				Rotational: d.Rotational, ReadOnly: d.Readonly, CDROM: d.CDROM,
			})
		}),
	)
	if err != nil || s.state != facts.Maintenance {
		return err
	}
	return readContents(ctx, s, m)
}

// readContents finds what an install would destroy.
func readContents(ctx context.Context, s *session, m *facts.Machine) error {
	return list(ctx, s, func(r *block.DiscoveredVolume) {
		volume := r.TypedSpec()
		if volume.PartitionLabel == constants.EphemeralPartitionLabel && volume.Name != "" {
			m.KeepsData = true
		}
		// A disk with nothing on it, or only an empty partition table.
		if volume.ParentDevPath == "" && (volume.Name == "" || volume.Name == "gpt") {
			return
		}
		content := strings.TrimSpace(cmp.Or(volume.Name, "partition") + " " + cmp.Or(volume.Label, volume.PartitionLabel))
		for i, disk := range m.Disks {
			if disk.Path == cmp.Or(volume.ParentDevPath, volume.DevPath) {
				m.Disks[i].Contents = append(m.Disks[i].Contents, content)
			}
		}
	})
}
