package cloud

import (
	"context"
	"net/netip"
	"sync/atomic"

	"lemnos.dev/lemnos/internal/sandbox/live"
	"lemnos.dev/lemnos/internal/sandbox/node"
)

// Console is what a person can do to a VM at its cloud.
type Console struct {
	Delete func() error
	// Stop is nil if cutting the power is all it takes.
	Stop func() error
}

// Guest is the machine behind a VM.
type Guest struct {
	hypervisor *Hypervisor
	spec       node.Guest
	console    Console
	machine    *node.Machine
	address    netip.Addr

	started, byHand atomic.Bool
}

// Address returns the one that DHCP gives it.
func (g *Guest) Address() netip.Addr {
	g.hypervisor.mu.Lock()
	defer g.hypervisor.mu.Unlock()
	return g.address
}

// Boot switches the guest on once the boot time has passed, unless ctx ends first.
func (g *Guest) Boot(ctx context.Context) {
	if live.Sleep(ctx, g.hypervisor.BootTime) != nil {
		return
	}
	if err := g.machine.PowerOn(); err != nil {
		g.hypervisor.Log.Info("a VM did not start", "name", g.spec.Hostname, "error", err)
	}
	g.started.Store(true)
}

// State is Creating until Boot has ended, and then follows the power.
func (g *Guest) State() State {
	switch {
	case !g.started.Load():
		return Creating
	case g.machine.Powered():
		return Running
	}
	return Stopped
}

// Unplug switches the guest off, and makes it Creating until the next Boot.
func (g *Guest) Unplug() {
	g.started.Store(false)
	g.machine.PowerOff()
}

// Move switches the guest off and gives it another address, if one is free.
func (g *Guest) Move() {
	g.Unplug()
	h := g.hypervisor
	h.mu.Lock()
	defer h.mu.Unlock()
	if address, found := h.free(); found {
		g.machine.Readdress(address)
		delete(h.guests, g.address)
		g.address, h.guests[address] = address, g
	}
}

// Describe fills in what the guest knows of its VM. A nil Guest knows nothing.
func (g *Guest) Describe(vm VM) VM {
	if g != nil {
		vm.Address, vm.Talos = g.Address().String(), g.spec.Talos.Tag
		vm.UserData, _ = g.spec.Config() // broken gzip holds nothing
	}
	return vm
}

// Destroy has the referee judge the deletion, ends the machine and frees its address.
// A nil Guest has nothing to destroy.
func (g *Guest) Destroy(ctx context.Context) {
	if g == nil {
		return
	}
	h := g.hypervisor
	if err := g.machine.Destroy(ctx, !g.byHand.Load()); err != nil {
		h.Log.Error("a VM's data is left", "name", g.spec.Hostname, "error", err)
	}
	h.Forget(g.machine)
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.guests, g.address)
}

// DeleteByHand deletes the VM as a fault, which is nobody's violation.
func (g *Guest) DeleteByHand() error {
	g.byHand.Store(true)
	return g.console.Delete()
}

// StopByHand stops the VM so that it stays off.
func (g *Guest) StopByHand() error {
	if g.console.Stop != nil {
		return g.console.Stop()
	}
	g.machine.PowerOff()
	return nil
}
