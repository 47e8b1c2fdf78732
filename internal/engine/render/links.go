package render

import (
	"cmp"
	"fmt"
	"strings"

	documents "github.com/siderolabs/talos/pkg/machinery/config/config"
	"github.com/siderolabs/talos/pkg/machinery/config/types/network"
	"github.com/siderolabs/talos/pkg/machinery/nethelpers"

	"lemnos.dev/lemnos/internal/engine/cluster"
)

// linkName is how documents refer to a link: by its name, or by an alias that
// is made of its MAC address.
func linkName(l cluster.Link) string {
	return cmp.Or(l.Name, "mac"+strings.ReplaceAll(l.MAC, ":", ""))
}

// aliases returns the documents that give names to links picked by MAC address.
func aliases(links ...cluster.Link) []documents.Document {
	var docs []documents.Document
	for _, l := range links {
		if l.MAC == "" {
			continue
		}
		doc := network.NewLinkAliasConfigV1Alpha1(linkName(l))
		// This only stores the text, which validation then compiles.
		_ = doc.Selector.Match.UnmarshalText(fmt.Appendf(nil, "mac(link.permanent_addr) == %q", l.MAC))
		docs = append(docs, doc)
	}
	return docs
}

// linkDocuments returns a link in the form that Talos has from 1.12.
func linkDocuments(in *cluster.Interface) []documents.Document {
	name := linkName(in.Link)
	var members []string
	for _, member := range in.Members() {
		members = append(members, linkName(member))
	}

	docs := append(aliases(in.Link), aliases(in.Members()...)...)
	switch {
	case in.Bond != nil:
		doc := bondDocument(name, in.Bond)
		doc.BondLinks, doc.CommonLinkConfig = members, commonLink(in.Addressing)
		docs = append(docs, doc)
	case in.Bridge != nil:
		doc := network.NewBridgeConfigV1Alpha1(name)
		doc.BridgeLinks, doc.BridgeSTP.BridgeSTPEnabled, doc.CommonLinkConfig = members, new(in.Bridge.STP), commonLink(in.Addressing)
		docs = append(docs, doc)
	default:
		doc := network.NewLinkConfigV1Alpha1(name)
		doc.CommonLinkConfig = commonLink(in.Addressing)
		docs = append(docs, doc)
	}
	if in.DHCP {
		docs = append(docs, network.NewDHCPv4ConfigV1Alpha1(name))
	}

	for _, vlan := range in.VLANs {
		doc := network.NewVLANConfigV1Alpha1(nethelpers.VLANLinkName(name, uint16(vlan.ID)))
		doc.VLANIDConfig, doc.ParentLinkConfig, doc.CommonLinkConfig = uint16(vlan.ID), name, commonLink(vlan.Addressing)
		if docs = append(docs, doc); vlan.DHCP {
			docs = append(docs, network.NewDHCPv4ConfigV1Alpha1(doc.MetaName))
		}
	}
	return docs
}

func commonLink(a cluster.Addressing) network.CommonLinkConfig {
	link := network.CommonLinkConfig{LinkMTU: uint32(a.MTU)}
	for _, address := range a.Addresses {
		link.LinkAddresses = append(link.LinkAddresses, network.AddressConfig{AddressAddress: address})
	}
	for _, in := range a.Routes {
		route := network.RouteConfig{RouteGateway: network.Addr{Addr: in.Gateway}, RouteMetric: uint32(in.Metric)}
		// Talos wants a default route without its destination.
		if in.Network.Bits() > 0 {
			route.RouteDestination = network.Prefix{Prefix: in.Network}
		}
		link.LinkRoutes = append(link.LinkRoutes, route)
	}
	return link
}

// bondDocument relies on Resolve to have checked each name.
func bondDocument(name string, in *cluster.Bond) *network.BondConfigV1Alpha1 {
	doc := network.NewBondConfigV1Alpha1(name)
	mode, _ := nethelpers.BondModeByName(in.Mode)
	doc.BondMode, doc.BondMIIMon = &mode, new(uint32(in.MIIMon))
	if in.Delay > 0 {
		doc.BondUpDelay, doc.BondDownDelay = new(uint32(in.Delay)), new(uint32(in.Delay))
	}
	if rate, _ := nethelpers.LACPRateByName(in.LACPRate); in.LACPRate != "" {
		doc.BondLACPRate = &rate
	}
	if policy, _ := nethelpers.BondXmitHashPolicyByName(in.HashPolicy); in.HashPolicy != "" {
		doc.BondXmitHashPolicy = &policy
	}
	return doc
}
