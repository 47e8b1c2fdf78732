// Package azure stands in for Azure's token authority, and for the virtual machines of its
// resource manager with their disks and network interfaces, in two subscriptions.
package azure

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"
	"sync"

	"github.com/google/uuid"

	"lemnos.dev/lemnos/internal/sandbox/cloud"
	"lemnos.dev/lemnos/internal/sandbox/release"
)

const (
	region = "westeurope"
	// group has capitals, as names do that a providerID has to lower.
	group = "Sandbox-Nodes"
)

// The types of resource, as an ID has them.
const (
	vmType   = "Microsoft.Compute/virtualMachines"
	diskType = "Microsoft.Compute/disks"
	nicType  = "Microsoft.Network/networkInterfaces"
)

// Cloud is both services.
type Cloud struct {
	// Endpoint and Authority are the URLs of [Cloud.ResourceManager] and [Cloud.TokenAuthority].
	Endpoint, Authority string

	hypervisor *cloud.Hypervisor
	gate       cloud.Gate

	mu            sync.Mutex
	subscriptions []*subscription
	grants        map[string]grant
}

// subscription has one resource group, and one application that may use it.
type subscription struct {
	whose, id                        string
	tenantID, clientID, clientSecret string

	images map[string]release.Release // by lowered ID
	vms    []*vm
	parts  []*part
	limits map[string]*cloud.Bucket
}

// New returns a cloud with no virtual machine.
func New(hypervisor *cloud.Hypervisor, endpoint, authority string) (*Cloud, error) {
	c := &Cloud{Endpoint: endpoint, Authority: authority, hypervisor: hypervisor, grants: map[string]grant{}}
	for _, whose := range []string{cloud.Admin, cloud.Tenant} {
		s := &subscription{
			whose: whose, id: uuid.NewString(), tenantID: uuid.NewString(), clientID: uuid.NewString(), clientSecret: "s8Q~" + rand.Text(),
			images: map[string]release.Release{}, limits: map[string]*cloud.Bucket{},
		}
		for _, tag := range cloud.Uploaded() {
			talos, err := release.Parse(tag)
			if err != nil {
				return nil, err
			}
			s.images[strings.ToLower(s.imageID(tag))] = talos
		}
		c.subscriptions = append(c.subscriptions, s)
	}
	return c, nil
}

func (s *subscription) resourceID(kind, name string) string {
	return fmt.Sprintf("/subscriptions/%s/resourceGroups/%s/providers/%s/%s", s.id, group, kind, name)
}

// shouted is an ID as Azure writes it in some answers, with the group in capitals.
func shouted(id string) string { return strings.Replace(id, group, strings.ToUpper(group), 1) }

func (s *subscription) imageID(tag string) string {
	return s.resourceID("Microsoft.Compute/images", "talos-"+tag)
}

func (s *subscription) subnetID() string {
	return s.resourceID("Microsoft.Network/virtualNetworks", "sandbox/subnets/nodes")
}

// Gate implements [cloud.Provider].
func (c *Cloud) Gate() *cloud.Gate { return &c.gate }

// Contents implements [cloud.Provider].
func (c *Cloud) Contents(context.Context) (vms []cloud.VM, leftovers []cloud.Leftover, _ error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, s := range c.subscriptions {
		for _, v := range s.vms {
			vms = append(vms, v.guest.Describe(cloud.VM{Backend: cloud.Azure, Account: s.whose, Name: v.name, Talos: v.talos.Tag, State: v.state()}))
		}
		for _, p := range s.parts {
			if p.vm == nil {
				kind := map[string]string{diskType: "Disk", nicType: "NIC"}[p.kind]
				leftovers = append(leftovers, cloud.Leftover{Backend: cloud.Azure, Account: s.whose, Kind: kind, Name: p.name})
			}
		}
	}
	return vms, leftovers, nil
}

// Accounts returns the subscriptions, by whose they are.
func (c *Cloud) Accounts() (map[string]cloud.Account, error) {
	accounts := map[string]cloud.Account{}
	for _, s := range c.subscriptions {
		settings := struct {
			cloud.Settings
			Subscription  string `json:"subscription"`
			ResourceGroup string `json:"resourceGroup"`
			SubnetID      string `json:"subnetID"`
		}{Subscription: s.id, ResourceGroup: group, SubnetID: s.subnetID()}
		settings.SecretRef.Name, settings.Region = "azure-"+s.whose, region
		for _, tag := range cloud.Uploaded() {
			settings.Images = append(settings.Images, cloud.Image{TalosVersion: tag, ID: s.imageID(tag)})
		}
		text, err := json.Marshal(settings)
		if err != nil {
			return nil, err
		}
		accounts[s.whose] = cloud.Account{
			SecretName: settings.SecretRef.Name, JSON: text,
			Secret: map[string]string{"tenantID": s.tenantID, "clientID": s.clientID, "clientSecret": s.clientSecret},
		}
	}
	return accounts, nil
}
