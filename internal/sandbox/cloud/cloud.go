// Package cloud is what the stand-ins for Hetzner Cloud, Azure and KubeVirt share: the
// hypervisor that runs their guests, their faults, and what they tell a test.
//
// A stand-in follows its real service, and never a client of it.
package cloud

import (
	"context"
	"encoding/json"
)

// Name is that of a stand-in, and of its Location.
type Name string

// The stand-ins.
const (
	Hetzner  Name = "hetzner"
	Azure    Name = "azure"
	KubeVirt Name = "kubevirt"
)

// Names returns every stand-in's.
func Names() []Name { return []Name{Hetzner, Azure, KubeVirt} }

// Whose an account is.
const (
	Admin  = "admin"
	Tenant = "tenant"
)

// PlainSchematic is the ID of the schematic that changes nothing.
const PlainSchematic = "376567988ad370138ad8b2698212367b8edcb69b5fd68c80be1f2ec7d603b4ba"

// Uploaded returns the releases that each account has an image of, with the plain schematic.
func Uploaded() []string { return []string{"v1.12.6", "v1.12.7"} }

// Provider is a running stand-in.
type Provider interface {
	// Contents returns its VMs, and what VMs have left behind.
	Contents(ctx context.Context) ([]VM, []Leftover, error)
	// Gate has its faults and its counts.
	Gate() *Gate
}

// Account is the way into a project or a subscription.
type Account struct {
	// SecretName is the Secret that JSON refers to, and Secret its entries.
	SecretName string            `json:"secretName"`
	Secret     map[string]string `json:"secret"`
	// JSON is the value of the field "account", in a Location or in a pool.
	JSON json.RawMessage `json:"account"`
}

// Data returns the entries as a Secret holds them.
func (a Account) Data() map[string][]byte {
	data := map[string][]byte{}
	for key, value := range a.Secret {
		data[key] = []byte(value)
	}
	return data
}

// Settings are the fields that every account's JSON has.
type Settings struct {
	SecretRef struct {
		Name string `json:"name"`
	} `json:"secretRef"`
	Images []Image `json:"images"`
	Region string  `json:"region"`
}

// Image is one that has been uploaded.
type Image struct {
	TalosVersion string `json:"talosVersion"`
	ID           string `json:"id"`
}

// State is a VM's, in the same words for every cloud.
type State string

// The values of State.
const (
	Creating State = "Creating"
	Running  State = "Running"
	Stopped  State = "Stopped"
	// Failed exists, and does not start.
	Failed   State = "Failed"
	Deleting State = "Deleting"
)

// VM is one that a cloud has.
type VM struct {
	Backend Name `json:"backend"`
	// Account is Admin or Tenant, and for KubeVirt the namespace.
	Account string `json:"account"`
	Name    string `json:"name"`
	// Address is empty until it has a place.
	Address string `json:"address,omitempty"`
	// Talos is the release of its image, whatever it has been upgraded to.
	Talos string `json:"talos,omitempty"`
	State State  `json:"state"`
	// UserData is decoded as Talos decodes it.
	UserData []byte `json:"-"`
}

// Leftover was made for a VM, and has none.
type Leftover struct {
	Backend Name   `json:"backend"`
	Account string `json:"account"`
	// Kind is Disk, NIC, DataVolume or Secret.
	Kind string `json:"kind"`
	Name string `json:"name"`
}

// Inventory is all that the clouds have.
type Inventory struct {
	VMs       []VM              `json:"vms"`
	Leftovers []Leftover        `json:"leftovers"`
	Requests  map[Name]Requests `json:"requests"`
}
