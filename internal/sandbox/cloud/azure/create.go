package azure

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/google/uuid"

	"lemnos.dev/lemnos/internal/sandbox/cloud"
	"lemnos.dev/lemnos/internal/sandbox/live"
	"lemnos.dev/lemnos/internal/sandbox/node"
)

func (c *Cloud) putVM(r call) cloud.Reply {
	var model vmJSON
	if err := json.NewDecoder(r.Body).Decode(&model); err != nil {
		return refuse(http.StatusBadRequest, "InvalidRequestContent", "", "The request content could not be deserialized.")
	}
	name, p := r.PathValue("name"), &model.Properties
	if c.gate.Strikes(cloud.LeakSecrets) {
		return refuse(http.StatusBadRequest, "InvalidParameter", "osProfile",
			fmt.Sprintf("%s with %s may not send %s and %s.", r.clientSecret, r.Header.Get("Authorization"), p.OS.AdminPassword, p.OS.CustomData))
	}
	if found := check(name, model); found != nil {
		return refuse(http.StatusBadRequest, found.Code, found.Target, found.Message)
	}
	if v := r.findVM(name); v != nil {
		return update(r, v, model)
	}

	p.VMID = uuid.NewString()
	disk, nic := &p.Storage.OSDisk, p.Network.Configurations[0]
	disk.Name, disk.DeleteOption = cmp.Or(disk.Name, name+"_OsDisk_1_"+p.VMID[:8]), cmp.Or(disk.DeleteOption, "Detach")
	talos, uploaded := r.images[strings.ToLower(p.Storage.Image.ID)]
	switch {
	case !uploaded:
		return refuse(http.StatusNotFound, "NotFound", "imageReference", "The Image '"+p.Storage.Image.ID+"' cannot be found in '"+region+"' region.")
	case !strings.EqualFold(nic.Properties.IPConfigurations[0].Properties.Subnet.ID, r.subnetID()):
		return refuse(http.StatusBadRequest, "InvalidResourceReference", "", "The subnet was not found.")
	case r.findPart(diskType, disk.Name) >= 0:
		return refuse(http.StatusConflict, "ConflictingUserInput", "osDisk.name", "Disk "+disk.Name+" already exists.")
	case c.gate.Has(cloud.Quota):
		return refuse(http.StatusConflict, "OperationNotAllowed", "", "The operation would exceed the approved standardDSv5Family Cores quota.")
	}

	// The interface's name is Azure's to choose. The disk takes the VM's tags.
	nicName := nic.Name + "-" + p.VMID[:8]
	p.Network.Interfaces = []reference{{r.resourceID(nicType, nicName)}}
	v := &vm{name: name, model: model, talos: talos}
	r.vms = append(r.vms, v)
	r.parts = append(r.parts,
		&part{diskType, disk.Name, model.Tags, v, disk.DeleteOption == "Delete"},
		&part{nicType, nicName, nic.Tags, v, nic.Properties.DeleteOption == "Delete"})
	shown := r.show(v, false)
	c.place(r.subscription, v)
	c.announce(r, "create", v)
	return cloud.Reply{Status: http.StatusCreated, Body: shown, Lost: c.gate.Strikes(cloud.LoseCreateReply)}
}

// place starts a VM, or fails it later. Either way its creation has been accepted.
func (c *Cloud) place(s *subscription, v *vm) {
	failure := &problem{Code: "AllocationFailed", Message: "Allocation failed. There is not enough capacity for the requested VM size."}
	if len(v.model.Zones) > 0 {
		failure.Code = "ZonalAllocationFailed"
	}
	if c.gate.Strikes(cloud.CreateFails) {
		failure = &problem{Code: "InternalExecutionError", Message: "An internal execution error occurred."}
	} else if !c.gate.Has(cloud.NoCapacity) {
		os := v.model.Properties.OS
		data, _ := base64.StdEncoding.DecodeString(os.CustomData) // it has been checked
		guest, err := c.hypervisor.Create(node.Guest{
			Platform: node.Azure, Talos: v.talos, Schematic: cloud.PlainSchematic, Hostname: os.ComputerName, UserData: data,
			ProviderID: "azure://" + strings.Replace(s.resourceID(vmType, v.name), group, strings.ToLower(group), 1),
		}, cloud.Console{Delete: func() error {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.remove(s, v)
			return nil
		}})
		if err == nil {
			v.guest = guest
			c.hypervisor.Go(guest.Boot)
			return
		}
	}
	c.hypervisor.Go(func(ctx context.Context) {
		_ = live.Sleep(ctx, c.hypervisor.BootTime/2) // at the end it only fails sooner
		c.mu.Lock()
		defer c.mu.Unlock()
		v.failure = failure
	})
}

// update is a PUT to a VM that exists. It replaces the tags, whoever made the VM.
func update(r call, v *vm, model vmJSON) cloud.Reply {
	was, now := v.model.Properties, model.Properties
	switch {
	case r.Header.Get("If-None-Match") == "*":
		return refuse(http.StatusPreconditionFailed, "PreconditionFailed", "", "The resource exists, and If-None-Match forbids an update.")
	case v.deleting:
		return refuse(http.StatusConflict, "OperationNotAllowed", "", "The VM is marked for deletion.")
	case now.OS.CustomData != "" && now.OS.CustomData != was.OS.CustomData:
		return refuse(http.StatusConflict, "PropertyChangeNotAllowed", "customData", "Changing property 'customData' is not allowed.")
	case now.Storage.Image != was.Storage.Image:
		return refuse(http.StatusConflict, "PropertyChangeNotAllowed", "imageReference", "Changing property 'imageReference' is not allowed.")
	}
	v.model.Tags = model.Tags
	return cloud.Reply{Status: http.StatusOK, Body: r.show(v, false)}
}
