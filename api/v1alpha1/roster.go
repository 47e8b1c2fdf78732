package v1alpha1

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Roster lists the counted machines of the TalosCluster of its name, which it
// outlives. Lemnos writes it before it acts, and can make it again from the
// backends. It holds no secret.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=lemnos
type Roster struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Sites are where the cluster has machines, or is to have them.
	// +optional
	// +kubebuilder:validation:MaxItems=4096
	Sites []Site `json:"sites,omitempty"`

	// Pools are the counted ones, the control planes among them.
	// +optional
	Pools []RosterPool `json:"pools,omitempty"`

	// Machines are by pool and number, the control planes first.
	// +optional
	Machines []RosterMachine `json:"machines,omitempty"`
}

// RosterList is a list of Rosters.
//
// +kubebuilder:object:root=true
type RosterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []Roster `json:"items"`
}

func find[T any](in []T, is func(*T) bool) *T {
	for i := range in {
		if is(&in[i]) {
			return &in[i]
		}
	}
	return nil
}

// Site returns the one with an ID, or nil.
func (r *Roster) Site(id string) *Site {
	return find(r.Sites, func(s *Site) bool { return s.ID == id })
}

// Pool returns the one with a name, or nil.
func (r *Roster) Pool(name string) *RosterPool {
	return find(r.Pools, func(p *RosterPool) bool { return p.Name == name })
}

// Machine returns the one with a name, or nil.
func (r *Roster) Machine(name string) *RosterMachine {
	return find(r.Machines, func(m *RosterMachine) bool { return m.Name == name })
}

// MachinesOf returns those of a pool, to be changed in place.
func (r *Roster) MachinesOf(pool string) (machines []*RosterMachine) {
	for i := range r.Machines {
		if r.Machines[i].Pool == pool {
			machines = append(machines, &r.Machines[i])
		}
	}
	return slices.Clip(machines)
}

// Site is the inventory of Hosts, or one account of a Location.
type Site struct {
	// ID is a digest of what tells it from others.
	ID string `json:"id"`

	// Source leads there, also once no pool does.
	Source MachineSource `json:"source"`

	// Owner is the mark that the cluster's VMs have there.
	// +optional
	Owner string `json:"owner,omitempty"`

	// Surveyed is set once its machines have been listed. Until then none is made there.
	// +optional
	Surveyed bool `json:"surveyed,omitempty"`

	// Problem says why it cannot be listed now.
	// +optional
	Problem *Problem `json:"problem,omitempty"`
}

// Problem is what stands in a backend's way.
type Problem struct {
	// Reason is one word, such as NoCapacity or QuotaExceeded.
	Reason string `json:"reason"`

	// Message says what to do.
	Message string `json:"message"`
}

// RosterPool is a counted pool's size.
type RosterPool struct {
	// Name is controlplane for the control planes.
	Name string `json:"name"`

	// Size is how many machines it should have. With autoscaling, the autoscaler sets it.
	Size int32 `json:"size"`

	// Autoscaling is as in the pool's spec.
	// +optional
	Autoscaling *Autoscaling `json:"autoscaling,omitempty"`

	// Template is what a new Node of an autoscaled pool would be like, once that is known.
	// +optional
	Template *NodeTemplate `json:"template,omitempty"`

	// Problem says why it makes or replaces no machine.
	// +optional
	Problem *Problem `json:"problem,omitempty"`
}

// NodeTemplate is a Node that does not exist yet.
type NodeTemplate struct {
	// Revision is that of the machineTemplate which the capacity is for.
	Revision string `json:"revision"`

	Capacity `json:",inline"`

	// Arch is amd64 or arm64.
	Arch string `json:"arch"`

	// Labels are the pool's.
	// +optional
	Labels map[string]string `json:"labels,omitempty"`

	// Taints are too, each as "value:Effect" or "Effect".
	// +optional
	Taints map[string]string `json:"taints,omitempty"`
}

// Capacity is what a machine has.
type Capacity struct {
	// CPUs counts its threads.
	CPUs int32 `json:"cpus"`

	// MemoryMiB is all its memory.
	MemoryMiB int64 `json:"memoryMiB"`

	// DiskGiB is its system disk.
	DiskGiB int64 `json:"diskGiB"`
}

// RosterMachine is one counted machine, from before it is made until it is gone.
type RosterMachine struct {
	// Name is its hostname, and its name at its backend.
	Name string `json:"name"`

	// Pool is controlplane for a control plane.
	Pool string `json:"pool"`

	// Site is the ID of one.
	Site string `json:"site"`

	// Revision is a digest of the machineTemplate that it was made from.
	// +optional
	Revision string `json:"revision,omitempty"`

	// TalosVersion is what it was made with, or last given.
	// +optional
	TalosVersion string `json:"talosVersion,omitempty"`

	// SchematicID is that of the same image.
	// +optional
	SchematicID string `json:"schematicID,omitempty"`

	// Config is the hash of the config in its user data, if it has any.
	// +optional
	Config string `json:"config,omitempty"`

	// RequestedAt is set before its backend is asked for it. From then on it may exist.
	// +optional
	RequestedAt *metav1.Time `json:"requestedAt,omitempty"`

	// State is what its backend last said. It is empty until that has the machine.
	// +optional
	State MachineState `json:"state,omitempty"`

	// ProviderID is what its Node is known by.
	// +optional
	ProviderID string `json:"providerID,omitempty"`

	// Address is where its Talos API is.
	// +optional
	Address string `json:"address,omitempty"`

	// MAC, or else UUID, is that of the only machine that may be sent its config.
	// +optional
	MAC string `json:"mac,omitempty"`

	// UUID stands in for MAC.
	// +optional
	UUID string `json:"uuid,omitempty"`

	// Host names its Host, if it is one.
	// +optional
	Host string `json:"host,omitempty"`

	// Started is set once it may have run, and so may hold data.
	// +optional
	Started bool `json:"started,omitempty"`

	// Joined is set once the cluster's journal has it as a member.
	// +optional
	Joined bool `json:"joined,omitempty"`

	// Worked is set once its Node has been Ready.
	// +optional
	Worked bool `json:"worked,omitempty"`

	// UnreadySince is set while its Node is seen not to be Ready after that.
	// +optional
	UnreadySince *metav1.Time `json:"unreadySince,omitempty"`

	// Leaving says why it is on its way out of the cluster.
	// +optional
	Leaving Departure `json:"leaving,omitempty"`

	// Discarded is set before its backend is asked to delete it. There is no way back.
	// +optional
	Discarded bool `json:"discarded,omitempty"`

	// Problem says why it could not be made, started or deleted.
	// +optional
	Problem *Problem `json:"problem,omitempty"`
}

// MachineState is a machine as its backend sees it.
//
// +kubebuilder:validation:Enum=Creating;Running;Stopped;Deleting;Gone
type MachineState string

// The values of MachineState.
const (
	MachineCreating MachineState = "Creating"
	MachineRunning  MachineState = "Running"
	MachineStopped  MachineState = "Stopped"
	MachineDeleting MachineState = "Deleting"
	// MachineGone was there, and its backend has confirmed that it is no longer.
	MachineGone MachineState = "Gone"
)

// Departure says why a machine leaves.
//
// +kubebuilder:validation:Enum=ScaledDown;PoolDeleted;Autoscaler;Replaced;Unhealthy;Lost
type Departure string

// The values of Departure. The first two are taken back if the spec is, and
// Unhealthy if a VM recovers.
const (
	LeavingScaledDown  Departure = "ScaledDown"
	LeavingPoolDeleted Departure = "PoolDeleted"
	// LeavingAutoscaler was named by the autoscaler, which has lowered the pool's size with it.
	LeavingAutoscaler Departure = "Autoscaler"
	LeavingReplaced   Departure = "Replaced"
	LeavingUnhealthy  Departure = "Unhealthy"
	// LeavingLost had its VM or its Host deleted by somebody else.
	LeavingLost Departure = "Lost"
)
