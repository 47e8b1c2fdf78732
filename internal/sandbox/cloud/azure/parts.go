package azure

import (
	"net/http"
	"slices"
	"strings"

	"lemnos.dev/lemnos/internal/sandbox/cloud"
)

// part is a disk or a network interface that was made with a VM.
type part struct {
	kind, name string
	tags       map[string]string
	// vm is nil once that is gone. Only with goesWithVM does the part go too.
	vm         *vm
	goesWithVM bool
}

func (s *subscription) findPart(kind, name string) int {
	return slices.IndexFunc(s.parts, func(p *part) bool { return p.kind == kind && strings.EqualFold(p.name, name) })
}

func (s *subscription) showPart(p *part) partJSON {
	out := partJSON{ID: s.resourceID(p.kind, p.name), Name: p.name, Location: region, Tags: p.tags}
	if p.vm == nil {
		return out
	}
	owner := shouted(s.resourceID(vmType, p.vm.name))
	if p.kind == diskType {
		out.ManagedBy = owner
		return out
	}
	ip := p.vm.model.Properties.Network.Configurations[0].Properties.IPConfigurations[0]
	if ip.Properties.Primary = true; p.vm.guest != nil {
		ip.Properties.PrivateIP = p.vm.guest.Address().String()
	}
	out.Properties.VirtualMachine, out.Properties.IPConfigurations = &reference{owner}, []ipConfiguration{ip}
	return out
}

func (c *Cloud) listParts(r call, kind string) cloud.Reply {
	var all []partJSON
	for _, p := range r.parts {
		if p.kind == kind {
			all = append(all, r.showPart(p))
		}
	}
	return paginate(c.Endpoint, r, all)
}

func getPart(r call, kind string) cloud.Reply {
	i := r.findPart(kind, r.PathValue("name"))
	if i < 0 {
		return notFound(kind, r.PathValue("name"))
	}
	return cloud.Reply{Status: http.StatusOK, Body: r.showPart(r.parts[i])}
}

func deletePart(r call, kind string) cloud.Reply {
	i := r.findPart(kind, r.PathValue("name"))
	switch {
	case i < 0:
		return cloud.Reply{Status: http.StatusNoContent}
	case r.parts[i].vm != nil && kind == nicType:
		return refuse(http.StatusBadRequest, "NicInUse", "", "The network interface is used by a virtual machine.")
	case r.parts[i].vm != nil:
		return refuse(http.StatusConflict, "OperationNotAllowed", "", "The disk is attached to a virtual machine.")
	}
	r.parts = slices.Delete(r.parts, i, i+1)
	return cloud.Reply{Status: http.StatusOK}
}
