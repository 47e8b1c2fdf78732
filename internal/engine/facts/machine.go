package facts

import (
	"net/netip"
	"slices"
	"strings"

	"lemnos.dev/lemnos/internal/engine/machineconfig"
	"lemnos.dev/lemnos/internal/version"
)

// State is how an address answers on the Talos API.
type State string

// The states of a machine.
const (
	// Unreachable means off, rebooting, installing, cut off, or a worker that
	// waits for trustd. It never means gone.
	Unreachable State = "unreachable"
	// Maintenance means that the machine waits for a config.
	Maintenance State = "maintenance"
	// Configured means that the machine proved membership of this cluster.
	Configured State = "configured"
	// Foreign means that the machine's certificate is from another CA.
	Foreign State = "foreign"
)

// The stages of a machine that is not on its way down.
const (
	StageBooting = "booting"
	// StageRunning begins when all services have started.
	StageRunning = "running"
)

// Machine is what answered at one address.
type Machine struct {
	Address netip.Addr
	State   State
	// Problem says why the machine is unreachable, or why only its etcd was read.
	Problem string

	Identity Identity
	Hostname string
	// NodeName is the name under which the kubelet registers.
	NodeName string
	// ControlPlane is set when the machine is configured as one.
	ControlPlane bool

	System System
	// BootID changes with each boot of the kernel. Only an admin can read it.
	BootID string
	Stage  string
	// Unmet maps each readiness condition that does not hold to the reason.
	// Talos evaluates them only while booting and running.
	Unmet    map[string]string
	Services map[string]Service

	// Config is the config in effect, and nil if our role may not read it.
	Config *machineconfig.Config
	// Saved is the config stored during this boot, and nil if there was none.
	// It differs from Config while a change is staged or being tried.
	Saved *machineconfig.Config

	// Links lists the network links by every name that they answer to.
	Links []string

	Disks []machineconfig.Disk
	// SystemDisk is the path of the disk that holds Talos, and empty if Talos
	// runs from boot media.
	SystemDisk string
	// KeepsData is set for a machine in maintenance mode that still has an
	// EPHEMERAL file system, where etcd's data would be.
	KeepsData bool

	Etcd Etcd
	// StaticPods are the control plane pods that Talos wants running.
	StaticPods []StaticPod
	// EtcdOnly is set if the credentials may read nothing else, not even its identity.
	EtcdOnly bool
}

// System is the operating system that a machine runs.
type System struct {
	// Talos is zero for a release before 1.10 in maintenance mode.
	Talos version.Version
	// Schematic is empty unless the image came from an Image Factory.
	Schematic  string
	Extensions []string
	// Overlay is the board overlay, where the image says which it has.
	Overlay    string
	Platform   string
	SecureBoot bool
}

// Container reports whether Talos runs in a container.
func (s System) Container() bool { return s.Platform == "container" }

// Capacity is a machine's size.
type Capacity struct {
	// CPUs counts threads.
	CPUs      int32
	MemoryMiB int64
}

// Service is the state of one Talos service.
type Service struct {
	// State is Talos's word: Waiting, Preparing, Running, Failed and so on.
	State   string
	Healthy bool
	// Message is the service's latest event.
	Message string
}

// StaticPod is one revision of a control plane pod.
type StaticPod struct {
	// Name is the component, as in kube-apiserver.
	Name  string
	Image string
	// Revision changes whenever Talos restarts the pod for a new config.
	Revision string
}

// Identity tells one machine from another. Firmware may leave the UUID out or
// give many boards the same one, and containers have none, so no single part
// is enough.
type Identity struct {
	UUID string `json:"uuid,omitempty"`
	// MACs are the permanent addresses of the physical links, sorted.
	MACs []string `json:"macs,omitempty"`
	// NodeID is made by Talos and lasts until the STATE partition is wiped.
	NodeID string `json:"nodeID,omitempty"`
}

// Conflicts reports whether the two are known to be different machines.
func (id Identity) Conflicts(other Identity) bool {
	if id.UUID != "" && other.UUID != "" && id.UUID != other.UUID {
		return true
	}
	if id.NodeID != "" && id.NodeID == other.NodeID {
		return false
	}
	return len(id.MACs) > 0 && len(other.MACs) > 0 && !id.sharesMAC(other)
}

// Same reports whether the two are known to be one machine.
func (id Identity) Same(other Identity) bool {
	return !id.Conflicts(other) &&
		(id.sharesMAC(other) || id.UUID != "" && id.UUID == other.UUID || id.NodeID != "" && id.NodeID == other.NodeID)
}

func (id Identity) sharesMAC(other Identity) bool {
	return slices.ContainsFunc(id.MACs, func(mac string) bool { return slices.Contains(other.MACs, mac) })
}

// String gives the parts that a person can check against the hardware.
func (id Identity) String() string {
	var parts []string
	if id.UUID != "" {
		parts = append(parts, "UUID "+id.UUID)
	}
	if len(id.MACs) > 0 {
		parts = append(parts, "MAC "+strings.Join(id.MACs, " "))
	}
	if len(parts) == 0 {
		return "no UUID or MAC"
	}
	return strings.Join(parts, ", ")
}

// PodRevision derives a StaticPod's revision from the pod's annotations.
func PodRevision(annotations map[string]string) string {
	return annotations["talos.dev/config-version"] + "/" + annotations["talos.dev/config-file-version"] + "/" + annotations["talos.dev/secrets-version"]
}
