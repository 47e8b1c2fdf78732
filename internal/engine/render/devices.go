package render

import (
	talos "github.com/siderolabs/talos/pkg/machinery/config/types/v1alpha1"

	"lemnos.dev/lemnos/internal/engine/cluster"
)

// linkDevices returns a link as the v1alpha1 document has it, followed by any
// of its members that need an entry of their own.
func (r *Renderer) linkDevices(in *cluster.Interface) []*talos.Device {
	dev := device(in.Link, in.Addressing)
	devices := []*talos.Device{dev}
	for _, vlan := range in.VLANs {
		// A VLAN has its parent's MAC address, and would be selected too.
		if dev.DeviceSelector != nil {
			dev.DeviceSelector.NetworkDevicePhysical = new(true)
		}
		dev.DeviceVlans = append(dev.DeviceVlans, &talos.Vlan{
			VlanID: uint16(vlan.ID), VlanAddresses: texts(vlan.Addresses), VlanRoutes: routes(vlan.Routes),
			VlanDHCP: dhcp(vlan.Addressing), VlanMTU: uint32(vlan.MTU),
		})
	}
	if in.Bond != nil {
		dev.DeviceBond = r.bond(in.Bond)
	}
	if in.Bridge == nil {
		return devices
	}

	dev.DeviceBridge = &talos.Bridge{BridgeSTP: &talos.STP{STPEnabled: new(in.Bridge.STP)}}
	for _, member := range in.Bridge.Links {
		if member.MAC == "" {
			dev.DeviceBridge.BridgedInterfaces = append(dev.DeviceBridge.BridgedInterfaces, member.Name)
			continue
		}
		// A bridge takes on a port's address, so only the permanent one tells them apart.
		devices = append(devices, &talos.Device{
			DeviceSelector:   &talos.NetworkDeviceSelector{NetworkDevicePermanentAddress: member.MAC},
			DeviceBridgePort: &talos.BridgePort{BridgePortMaster: in.Name},
		})
	}
	return devices
}

func device(link cluster.Link, a cluster.Addressing) *talos.Device {
	dev := &talos.Device{
		DeviceInterface: link.Name, DeviceAddresses: texts(a.Addresses), DeviceRoutes: routes(a.Routes),
		DeviceDHCP: dhcp(a), DeviceMTU: a.MTU,
	}
	if link.MAC != "" {
		dev.DeviceSelector = &talos.NetworkDeviceSelector{NetworkDeviceHardwareAddress: link.MAC}
	}
	return dev
}

// dhcp keeps a "dhcp: false" that the spec has, as the configs that people import do.
func dhcp(a cluster.Addressing) *bool {
	if a.DHCPStated {
		return &a.DHCP
	}
	return flag(a.DHCP)
}

func routes(in []cluster.Route) []*talos.Route {
	var out []*talos.Route
	for _, route := range in {
		r := &talos.Route{RouteNetwork: route.Network.String(), RouteMetric: uint32(route.Metric)}
		if route.Gateway.IsValid() {
			r.RouteGateway = route.Gateway.String()
		}
		out = append(out, r)
	}
	return out
}

func (r *Renderer) bond(in *cluster.Bond) *talos.Bond {
	bond := &talos.Bond{
		BondMode: in.Mode, BondLACPRate: in.LACPRate, BondHashPolicy: in.HashPolicy,
		BondMIIMon: uint32(in.MIIMon), BondUpDelay: uint32(in.Delay), BondDownDelay: uint32(in.Delay),
	}
	for _, member := range in.Links {
		switch {
		case member.MAC == "":
			bond.BondInterfaces = append(bond.BondInterfaces, member.Name)
		case r.contract.SelectsPermanentAddress():
			// A bond overwrites the hardware address of its members.
			bond.BondDeviceSelectors = append(bond.BondDeviceSelectors, talos.NetworkDeviceSelector{NetworkDevicePermanentAddress: member.MAC})
		default:
			bond.BondDeviceSelectors = append(bond.BondDeviceSelectors, talos.NetworkDeviceSelector{
				NetworkDeviceHardwareAddress: member.MAC, NetworkDevicePhysical: flag(r.contract.SelectsPhysicalLinks()),
			})
		}
	}
	return bond
}
