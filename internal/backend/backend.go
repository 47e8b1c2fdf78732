// Package backend is the contract between the operator and whatever supplies machines.
//
// A Backend is made for one cluster at one site. A machine's name is its key there,
// and is chosen and recorded by the caller beforehand, so every call can be repeated
// after a lost reply or a crash. No call waits for a machine, and none retries for
// long: the caller looks again. The package backendtest holds each backend to this.
package backend

import (
	"context"
	"net/netip"

	"lemnos.dev/lemnos/api/v1alpha1"
)

// Backend is safe for concurrent use. An error has no secret in it, and wraps one
// of this package's where one fits. After any other, the call may have taken effect.
type Backend interface {
	// List returns all the cluster's machines, and no others. It may miss one while
	// others come or go.
	List(ctx context.Context) ([]Machine, error)
	// Get returns ErrNotFound only if the cluster certainly has no machine of that name,
	// as when the name is somebody else's.
	Get(ctx context.Context, name string) (Machine, error)
	// Create returns the cluster's machine of that name, unchanged if it exists. If the
	// name is somebody else's, the error is ErrNameTaken.
	Create(ctx context.Context, spec Spec) (Machine, error)
	// Delete begins to delete the cluster's machine and all that Create made for it, also
	// in part. It leaves anything else alone, and is no error if there is nothing to delete.
	Delete(ctx context.Context, name string) error
	// Capacity returns what a machine from a source would have.
	Capacity(ctx context.Context, source v1alpha1.MachineSource) (v1alpha1.Capacity, error)
}

// Owner is the cluster that a Backend is for.
type Owner struct {
	// ID marks its machines, and alone decides whose they are. It has 32 hex digits,
	// and is the same on a rebuilt management cluster.
	ID string
	// Namespace and Cluster name its TalosCluster, for people to read.
	Namespace, Cluster string
}

// Marks are what a backend keeps with a machine, so that a lost Roster can be made
// again. Each is a valid value of a Kubernetes label.
type Marks struct{ Pool, Revision string }

// Spec is a machine to make.
type Spec struct {
	// Name is a DNS label, and becomes its hostname.
	Name string
	Marks
	Source v1alpha1.MachineSource
	Image  Image
	// UserData is its machine config, and secret. Without any, it boots into maintenance mode.
	UserData []byte
}

// Image is the Talos that a machine boots.
type Image struct {
	// Talos is a release, such as v1.12.6.
	Talos, SchematicID, Arch string
	// URL is the Image Factory's disk image for the backend's platform.
	URL string
}

// Machine is one that a backend has.
type Machine struct {
	Name string
	Marks
	// State is never MachineGone.
	State v1alpha1.MachineState
	// ProviderID is in the form that the backend's own Kubernetes integration uses.
	ProviderID string
	// Address is the zero address until it has one.
	Address netip.Addr
	// Host, MAC and UUID are set for a Host.
	Host, MAC, UUID string
	// Failure, if set, says why it does not start. It wraps an error as Create's would.
	Failure error
}

// Platform is what a backend's machines need in their config.
type Platform struct {
	// Name is Talos's, and Disk the device that the image is on.
	Name, Disk string
	// ImageFile is the Image Factory's disk image, with %s for the architecture.
	ImageFile string
}

// PlatformOf is zero for Hosts, on which Talos is installed.
func PlatformOf(b v1alpha1.Backend) Platform {
	switch b {
	case v1alpha1.BackendKubeVirt:
		return Platform{"openstack", "/dev/vda", "openstack-%s.raw.xz"}
	case v1alpha1.BackendHetzner:
		return Platform{"hcloud", "/dev/sda", "hcloud-%s.raw.xz"}
	case v1alpha1.BackendAzure:
		return Platform{"azure", "/dev/sda", "azure-%s.vhd.xz"}
	default:
		return Platform{}
	}
}

// IsVM reports whether a source makes its machines, and so deletes them.
func IsVM(source v1alpha1.MachineSource) bool { return PlatformOf(source.Backend()).Name != "" }
