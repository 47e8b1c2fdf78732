package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"k8s.io/client-go/rest"

	"lemnos.dev/lemnos/internal/sandbox/cloud"
	"lemnos.dev/lemnos/internal/sandbox/cloud/azure"
	"lemnos.dev/lemnos/internal/sandbox/cloud/hetzner"
	"lemnos.dev/lemnos/internal/sandbox/cloud/kubevirt"
	"lemnos.dev/lemnos/internal/sandbox/node"
)

// CRDsVariable is the environment variable that commands and tests take [Options.CRDs] from.
const CRDsVariable = "LEMNOS_CRDS"

// clouds does not change once the sandbox has started. It is zero without room for VMs.
type clouds struct {
	hypervisor *cloud.Hypervisor
	providers  map[cloud.Name]cloud.Provider
	sites      map[cloud.Name]cloudSite
}

// cloudSite is how a cloud is reached.
type cloudSite struct {
	Endpoint  string `json:"endpoint,omitempty"`
	Authority string `json:"authority,omitempty"`
	CA        string `json:"ca,omitempty"`

	accounts map[string]cloud.Account
}

func (c clouds) close() {
	if c.hypervisor != nil {
		c.hypervisor.Close()
	}
}

func (s *Sandbox) startClouds(ctx context.Context) error {
	o := s.options
	if o.VMs == 0 {
		return nil
	}
	room := cloud.Room{BootTime: o.VMBootTime, Log: o.Log, Forget: s.forget, Build: func(lease netip.Addr, guest *node.Guest) (*node.Machine, error) {
		machine, _, err := s.addMachine(lease, guest)
		return machine, err
	}}
	for i := range o.VMs {
		room.Addresses = append(room.Addresses, s.lease(o.Hosts+i))
	}
	s.clouds = clouds{cloud.NewHypervisor(room), map[cloud.Name]cloud.Provider{}, map[cloud.Name]cloudSite{}}

	at := s.addresses.Backstage()
	h, err := hetzner.New(s.clouds.hypervisor, at.Addr())
	if err != nil {
		return err
	}
	if err := s.clouds.serve(ctx, cloud.Hetzner, h, cloudSite{Endpoint: "https://" + at.String() + "/v1"}, map[netip.AddrPort]http.Handler{at: h}); err != nil {
		return err
	}
	at, authority := s.addresses.Backstage(), s.addresses.Backstage()
	a, err := azure.New(s.clouds.hypervisor, "https://"+at.String(), "https://"+authority.String())
	if err != nil {
		return err
	}
	return s.clouds.serve(ctx, cloud.Azure, a, cloudSite{Endpoint: a.Endpoint, Authority: a.Authority},
		map[netip.AddrPort]http.Handler{at: a.ResourceManager(), authority: a.TokenAuthority()})
}

// publicCloud has an API and accounts of its own.
type publicCloud interface {
	cloud.Provider
	Accounts() (map[string]cloud.Account, error)
}

func (c clouds) serve(ctx context.Context, name cloud.Name, provider publicCloud, site cloudSite, handlers map[netip.AddrPort]http.Handler) error {
	ca, err := cloud.NewCA(name)
	if err != nil {
		return err
	}
	for at, handler := range handlers {
		if err := c.hypervisor.Serve(ctx, at, ca, handler); err != nil {
			return fmt.Errorf("serve %s: %w", name, err)
		}
	}
	site.CA = string(ca.Crt)
	site.accounts, err = provider.Accounts()
	c.providers[name], c.sites[name] = provider, site
	return err
}

func (s *Sandbox) startKubeVirt(ctx context.Context, admin *rest.Config) error {
	if s.options.VMs == 0 {
		return nil
	}
	provider, err := kubevirt.Start(ctx, s.clouds.hypervisor, kubevirt.Options{Admin: admin, Webhook: s.addresses.Backstage(), CRDs: s.options.CRDs})
	if err == nil {
		s.clouds.providers[cloud.KubeVirt], s.clouds.sites[cloud.KubeVirt] = provider, cloudSite{}
	}
	return err
}

func (s *Sandbox) forget(machine *node.Machine) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.machines = slices.DeleteFunc(s.machines, func(m placed) bool { return m.Machine == machine })
}

// TenantAccounts returns the accounts that no Location names.
func (s *Sandbox) TenantAccounts() map[cloud.Name]cloud.Account {
	accounts := map[cloud.Name]cloud.Account{}
	for name, site := range s.clouds.sites {
		if account, has := site.accounts[cloud.Tenant]; has {
			accounts[name] = account
		}
	}
	return accounts
}

// Inventory returns what the clouds have now. Its slices are never nil. KubeVirt is
// left out once its management cluster has been stopped.
func (s *Sandbox) Inventory(ctx context.Context) (cloud.Inventory, error) {
	all := cloud.Inventory{VMs: []cloud.VM{}, Leftovers: []cloud.Leftover{}, Requests: map[cloud.Name]cloud.Requests{}}
	for _, name := range cloud.Names() {
		provider := s.clouds.providers[name]
		if provider == nil || name == cloud.KubeVirt && s.Management.Closed() {
			continue
		}
		vms, leftovers, err := provider.Contents(ctx)
		if err != nil {
			return all, fmt.Errorf("look at %s: %w", name, err)
		}
		all.VMs, all.Leftovers, all.Requests[name] = append(all.VMs, vms...), append(all.Leftovers, leftovers...), provider.Gate().Requests()
	}
	return all, nil
}

func (s *Sandbox) faultCloud(name cloud.Name, fault string, args []string) error {
	provider := s.clouds.providers[name]
	if provider == nil {
		return fmt.Errorf("%s does not run; the clouds need --vms, and kubevirt --management too", name)
	}
	s.options.Log.Info("fault "+fault, "cloud", name, "args", args)
	return provider.Gate().Inject(name, cloud.Trouble(strings.Join(append([]string{fault}, args...), " ")))
}

func onGuest(inject func(*cloud.Guest) error) func(*Sandbox, placed, string) error {
	return func(s *Sandbox, m placed, _ string) error {
		if s.clouds.hypervisor != nil {
			if guest := s.clouds.hypervisor.GuestOf(m.Machine); guest != nil {
				return inject(guest)
			}
		}
		return errors.New("the host is not a VM")
	}
}
