package azure

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"lemnos.dev/lemnos/internal/sandbox/cloud"
	"lemnos.dev/lemnos/internal/sandbox/live"
	"lemnos.dev/lemnos/internal/sandbox/release"
)

type vm struct {
	name  string
	model vmJSON
	talos release.Release
	// guest is nil if it could not be placed. failure says so once that has come to light.
	guest    *cloud.Guest
	failure  *problem
	deleting bool
}

func (v *vm) state() cloud.State {
	switch {
	case v.deleting:
		return cloud.Deleting
	case v.failure != nil:
		return cloud.Failed
	case v.guest == nil:
		return cloud.Creating
	}
	return v.guest.State()
}

// provisioning returns the provisioning state, which says nothing of the power.
func provisioning(state cloud.State) string {
	if state == cloud.Running || state == cloud.Stopped {
		return "Succeeded"
	}
	return string(state)
}

func (s *subscription) findVM(name string) *vm {
	for _, v := range s.vms {
		if strings.EqualFold(v.name, name) {
			return v
		}
	}
	return nil
}

func (s *subscription) show(v *vm, withView bool) vmJSON {
	out, state := v.model, v.state()
	out.ID, out.Name = s.resourceID(vmType, v.name), v.name
	p := &out.Properties
	p.ProvisioningState, p.OS.CustomData, p.OS.AdminPassword = provisioning(state), "", ""
	if !withView {
		return out
	}
	statuses := []status{{Code: "ProvisioningState/" + strings.ToLower(p.ProvisioningState), Level: "Info"}}
	switch state {
	case cloud.Failed:
		statuses[0] = status{statuses[0].Code + "/" + v.failure.Code, "Error", v.failure.Message}
	case cloud.Running, cloud.Stopped:
		statuses = append(statuses, status{Code: "PowerState/" + strings.ToLower(string(state)), Level: "Info"})
	default:
	}
	p.InstanceView = &instanceView{statuses}
	return out
}

func getVM(r call) cloud.Reply {
	v := r.findVM(r.PathValue("name"))
	if v == nil {
		return notFound(vmType, r.PathValue("name"))
	}
	return cloud.Reply{Status: http.StatusOK, Body: r.show(v, strings.EqualFold(r.URL.Query().Get("$expand"), "instanceView"))}
}

// listVMs gives either the models or, for a whole subscription, the statuses. No list has both.
func (c *Cloud) listVMs(r call) cloud.Reply {
	query, whole := r.URL.Query(), r.PathValue("group") == ""
	if query.Has("$expand") || query.Has("$filter") {
		return refuse(http.StatusBadRequest, "BadRequest", "", "The instance view can be expanded only with a filter for a scale set.")
	}
	statusOnly := whole && query.Get("statusOnly") == "true"
	var all []vmJSON
	for _, v := range r.vms {
		shown := r.show(v, statusOnly)
		if statusOnly {
			shown = vmJSON{ID: shown.ID, Name: shown.Name, Location: shown.Location, Properties: vmProperties{InstanceView: shown.Properties.InstanceView}}
		}
		if whole {
			shown.ID = shouted(shown.ID)
		}
		all = append(all, shown)
	}
	return paginate(c.Endpoint, r, all)
}

func (c *Cloud) deleteVM(r call) cloud.Reply {
	v := r.findVM(r.PathValue("name"))
	if v == nil {
		return cloud.Reply{Status: http.StatusNoContent}
	}
	c.remove(r.subscription, v)
	c.announce(r, "delete", v)
	return cloud.Reply{Status: http.StatusAccepted, Lost: c.gate.Strikes(cloud.LoseDeleteReply)}
}

// remove begins to delete a VM. The caller holds the lock.
func (c *Cloud) remove(s *subscription, v *vm) {
	if v.deleting {
		return
	}
	v.deleting = true
	c.hypervisor.Go(func(ctx context.Context) {
		v.guest.Destroy(ctx)
		_ = live.Sleep(ctx, c.hypervisor.BootTime/4) // at the end it only goes sooner
		c.mu.Lock()
		defer c.mu.Unlock()
		s.vms = slices.DeleteFunc(s.vms, func(other *vm) bool { return other == v })
		s.parts = slices.DeleteFunc(s.parts, func(p *part) bool { return p.vm == v && p.goesWithVM })
		for _, p := range s.parts {
			if p.vm == v {
				p.vm = nil
			}
		}
	})
}

// announce tells the caller where to poll.
func (c *Cloud) announce(r call, verb string, v *vm) {
	r.answer.Set("Azure-AsyncOperation", fmt.Sprintf("%s/subscriptions/%s/providers/Microsoft.Compute/locations/%s/operations/%s.%s?api-version=%s",
		c.Endpoint, r.id, region, verb, v.model.Properties.VMID, r.URL.Query().Get("api-version")))
}

func getOperation(r call) cloud.Reply {
	var out struct {
		Status string   `json:"status"`
		Error  *problem `json:"error,omitempty"`
	}
	verb, id, _ := strings.Cut(r.PathValue("name"), ".")
	i := slices.IndexFunc(r.vms, func(v *vm) bool { return v.model.Properties.VMID == id })
	switch {
	case verb == "delete" && i < 0:
		out.Status = "Succeeded"
	case verb == "delete" || i >= 0 && r.vms[i].state() == cloud.Creating:
		out.Status = "InProgress"
	case i < 0 || r.vms[i].deleting:
		out.Status = "Canceled"
	default:
		out.Status, out.Error = provisioning(r.vms[i].state()), r.vms[i].failure
	}
	return cloud.Reply{Status: http.StatusOK, Body: out}
}
