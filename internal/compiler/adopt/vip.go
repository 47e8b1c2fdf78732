package adopt

import (
	"slices"
	"strings"

	"github.com/siderolabs/talos/pkg/machinery/nethelpers"
	"go.yaml.in/yaml/v4"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/yamldoc"
)

// fitWithVIP sets the spec's VIP and returns the fits of the control planes,
// or nil if they do not have exactly one between them.
func (s *solver) fitWithVIP(spec *v1alpha1.TalosClusterSpec) []*fit {
	vips := s.nodes[0].Config.VIPs()
	if len(vips) != 1 {
		return nil
	}
	without := *spec
	spec.ControlPlane.VIP = vips[0].String()

	var fits []*fit
	for _, n := range s.nodes {
		if !n.ControlPlane {
			break
		}
		if !slices.Equal(n.Config.VIPs(), vips) {
			return nil
		}
		f := s.fitAroundVIP(&without, spec, n)
		if f == nil {
			return nil
		}
		fits = append(fits, f)
	}
	return fits
}

// fitAroundVIP fits a control plane under a spec that has its VIP, or returns nil.
func (s *solver) fitAroundVIP(without, with *v1alpha1.TalosClusterSpec, n *node) *fit {
	stripped, link := withoutVIP(n.goal)
	try := func(draft *v1alpha1.TalosClusterSpec, goal tree) *fit {
		for _, name := range slices.Compact([]string{"", link}) {
			bare := n.bare()
			bare.VIPLink = name
			if f, err := s.fit(draft, with, n, bare, goal); err == nil {
				return f
			}
		}
		return nil
	}

	// The VIP is added after the patches, and so is best left out of their goal.
	// Only where the renderer makes up a link for it is it needed there.
	best := try(without, stripped)
	if best == nil || len(n.Config.StaticAddresses()) == 0 {
		if f := try(with, n.goal); f != nil && (best == nil || costOf(f.edits).size < costOf(best.edits).size) {
			best = f
		}
	}
	if best == nil {
		// A patch may place it, too.
		best = try(without, n.goal)
	}
	return best
}

// withoutVIP returns a config without its VIP, and the name or MAC address of
// the link that had it, if that has one.
func withoutVIP(t tree) (stripped tree, link string) {
	stripped.main = yamldoc.Expand(t.main)
	for _, doc := range t.documents {
		if yamldoc.Text(doc, "kind") == "Layer2VIPConfig" {
			link = yamldoc.Text(doc, "link")
		} else {
			stripped.documents = append(stripped.documents, doc)
		}
	}
	for _, device := range itemsAt(stripped.main, strings.Split(interfacesPath, ".")...) {
		name := yamldoc.Text(device, "interface")
		if yamldoc.Remove(device, "vip") {
			if link = name; at(device, "deviceSelector", "hardwareAddr") != nil {
				link = at(device, "deviceSelector", "hardwareAddr").Value
			}
		}
		for _, vlan := range itemsAt(device, "vlans") {
			var id uint16
			if yamldoc.Remove(vlan, "vip") && name != "" && at(vlan, "vlanId").Decode(&id) == nil {
				link = nethelpers.VLANLinkName(name, id)
			}
		}
	}
	return stripped, link
}

func itemsAt(n *yaml.Node, keys ...string) []*yaml.Node {
	if list := at(n, keys...); list != nil {
		return list.Content
	}
	return nil
}
