package cloud

import (
	"context"
	"errors"
	"log/slog"
	"net/netip"
	"slices"
	"sync"
	"time"

	"lemnos.dev/lemnos/internal/sandbox/node"
)

// ErrFull means that every address has a guest.
var ErrFull = errors.New("the sandbox has no room for another VM")

// Room is what a sandbox gives its clouds.
type Room struct {
	// Addresses are given out lowest first, so a new guest often has that of a deleted one.
	Addresses []netip.Addr
	BootTime  time.Duration
	// Build returns a machine that is switched off. Forget is told of one that has been destroyed.
	Build  func(netip.Addr, *node.Guest) (*node.Machine, error)
	Forget func(*node.Machine)
	Log    *slog.Logger
}

// Hypervisor runs the guests of every cloud. Its methods are safe for concurrent use.
type Hypervisor struct {
	Room

	ctx  context.Context
	stop context.CancelFunc
	work sync.WaitGroup

	mu     sync.Mutex // also guards each guest's address
	guests map[netip.Addr]*Guest
}

// NewHypervisor returns one with no guest.
func NewHypervisor(room Room) *Hypervisor {
	h := &Hypervisor{Room: room, guests: map[netip.Addr]*Guest{}}
	h.ctx, h.stop = context.WithCancel(context.Background())
	return h
}

// Go runs a cloud's work in the background, until Close.
func (h *Hypervisor) Go(work func(context.Context)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.ctx.Err() == nil {
		h.work.Go(func() { work(h.ctx) })
	}
}

// Close ends the clouds' work. It leaves the machines to whoever built them.
func (h *Hypervisor) Close() {
	h.mu.Lock()
	h.stop()
	h.mu.Unlock()
	h.work.Wait()
}

// Create gives a guest an address, and leaves it switched off.
func (h *Hypervisor) Create(spec node.Guest, console Console) (*Guest, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	address, found := h.free()
	if !found || h.ctx.Err() != nil {
		return nil, ErrFull
	}
	machine, err := h.Build(address, &spec)
	if err != nil {
		return nil, err
	}
	g := &Guest{hypervisor: h, spec: spec, console: console, machine: machine, address: address}
	h.guests[address] = g
	return g, nil
}

// GuestOf returns nil if the machine is not a guest.
func (h *Hypervisor) GuestOf(machine *node.Machine) *Guest {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, g := range h.guests {
		if g.machine == machine {
			return g
		}
	}
	return nil
}

func (h *Hypervisor) free() (netip.Addr, bool) {
	i := slices.IndexFunc(h.Addresses, func(a netip.Addr) bool { return h.guests[a] == nil })
	if i < 0 {
		return netip.Addr{}, false
	}
	return h.Addresses[i], true
}
