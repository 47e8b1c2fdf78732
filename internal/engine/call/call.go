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
	"time"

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
	// Try takes effect at once, and is undone after TryTimeout unless a Live
	// call follows.
	Try Mode = "try"
	// Staged is saved for the next boot.
	Staged Mode = "staged"
	// Check only asks whether the machine would accept the config. It cancels
	// the undoing of a Try.
	Check Mode = "check"
)

// TryTimeout is how long a tried config lasts.
const TryTimeout = time.Minute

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

// Image is a container image to pull.
type Image struct {
	Reference string
	// System is set for one that Talos runs itself, rather than through the CRI.
	System bool
}

// Pull fetches images onto a machine. It disturbs nothing.
type Pull struct {
	Target
	Images []Image
}

// Name implements Call.
func (Pull) Name() string { return "pull" }

// Reboot restarts a machine. Talos neither drains it nor checks etcd.
type Reboot struct{ Target }

// Name implements Call.
func (Reboot) Name() string { return "reboot" }

// Upgrade installs another Talos and reboots into it.
type Upgrade struct {
	Target
	Installer string
	// Force skips Talos's own etcd checks, which refuse to repair a sick cluster.
	Force bool
	// Preserve keeps etcd data, on the releases that must be asked to.
	Preserve bool
	// Staged reboots first and installs then, so that Talos does not drain.
	Staged bool
	// PowerCycle reboots through the firmware rather than by kexec.
	PowerCycle bool
}

// Name implements Call.
func (Upgrade) Name() string { return "upgrade" }

// Rollback reboots into the Talos in the other boot slot.
type Rollback struct{ Target }

// Name implements Call.
func (Rollback) Name() string { return "rollback" }

// Reset wipes a machine's config and data, and by default leaves Talos on its
// disk so that it comes back in maintenance mode. It neither drains nor leaves etcd.
type Reset struct {
	Target
	// KeepConfig wipes only the data, so that the machine comes back as itself.
	KeepConfig bool
	// SystemDisk wipes Talos too. DataDisks are the paths of further disks to wipe.
	SystemDisk bool
	DataDisks  []string
}

// Name implements Call.
func (Reset) Name() string { return "reset" }

// ForfeitLeadership hands etcd's leadership to another member, healthy or not.
type ForfeitLeadership struct{ Target }

// Name implements Call.
func (ForfeitLeadership) Name() string { return "forfeit-leadership" }

// LeaveEtcd removes a machine's own member and deletes its etcd data.
type LeaveEtcd struct{ Target }

// Name implements Call.
func (LeaveEtcd) Name() string { return "leave-etcd" }

// RemoveMember removes a member that cannot leave, through one that works.
type RemoveMember struct {
	Target
	Member facts.MemberID
}

// Name implements Call.
func (RemoveMember) Name() string { return "remove-member" }

// Each is the same kind of call to several machines, side by side. It fails as
// the gravest of them does, and the others may then have had their effect.
type Each []Talos

// Name implements Call.
func (e Each) Name() string { return e[0].Name() }
