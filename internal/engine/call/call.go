// Package call describes, as data, every write that the engine can make to a
// machine or to Kubernetes. The planner decides on a call, the runner journals
// it, and an adapter carries it out.
//
// A reply is not a result: success means only that the call was accepted, and
// an error that wraps none of this package's means that nobody knows.
package call

import (
	"errors"
	"net/netip"

	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/machineconfig"
)

// The failures after which a call is known to have changed nothing.
var (
	// ErrNotNow means that the same call may succeed later.
	ErrNotNow = errors.New("not accepted yet")
	// ErrRejected means that the same call will fail again.
	ErrRejected = errors.New("rejected")
)

// Call is one write.
type Call interface {
	// Name tells the calls of one step apart. Journals store it.
	Name() string
}

// Talos is a call to one machine.
type Talos interface {
	Call
	Machine() Target
}

// Target is a machine as it was seen. The adapter checks all of it on the
// connection that carries the call, so a call never reaches another machine,
// or the same one after a reboot.
type Target struct {
	Address  netip.Addr
	State    facts.State
	Identity facts.Identity
	BootID   string
}

// To returns the target for a machine that was just observed.
func To(m *facts.Machine) Target {
	return Target{Address: m.Address, State: m.State, Identity: m.Identity, BootID: m.BootID}
}

// Machine implements Talos.
func (t Target) Machine() Target { return t }

// Mode is how a config is delivered. No mode reboots a running node.
type Mode string

// The modes of ApplyConfig.
const (
	// First gives a machine in maintenance mode its config.
	First Mode = "first"
	// Live takes effect at once and is saved.
	Live Mode = "live"
)

// ApplyConfig replaces a machine's whole config.
type ApplyConfig struct {
	Target
	Config *machineconfig.Config
	Mode   Mode
}

// Name implements Call.
func (c ApplyConfig) Name() string { return "apply-config-" + string(c.Mode) }

// Bootstrap starts a new etcd cluster. Talos refuses it only if that very
// machine has etcd data.
type Bootstrap struct{ Target }

// Name implements Call.
func (Bootstrap) Name() string { return "bootstrap" }

// RestartKubelet restarts the kubelet service. Pods keep running.
type RestartKubelet struct{ Target }

// Name implements Call.
func (RestartKubelet) Name() string { return "restart-kubelet" }
