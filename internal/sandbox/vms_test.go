package sandbox_test

import (
	"bytes"
	"compress/gzip"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/siderolabs/talos/pkg/machinery/api/machine"
	"github.com/siderolabs/talos/pkg/machinery/client"
	"github.com/siderolabs/talos/pkg/machinery/resources/runtime"
	"sigs.k8s.io/yaml"

	"lemnos.dev/lemnos/internal/sandbox/cloud"
	"lemnos.dev/lemnos/internal/sandbox/pki"
	"lemnos.dev/lemnos/internal/sandbox/referee"
	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
)

// tenant makes VMs in the tenants' accounts, with no SDK and none of Lemnos's code.
type tenant struct {
	*rig
	sites map[cloud.Name]site
}

type site struct{ Endpoint, Authority, CA string }

func newTenant(t *testing.T, options sandboxtest.Options) tenant {
	t.Helper()
	options.VMBootTime = 100 * time.Millisecond
	c := tenant{&rig{Sandbox: sandboxtest.Start(t, options), secrets: must(sharedSecrets())(t), dir: t.TempDir()}, map[cloud.Name]site{}}
	for document := range strings.SplitSeq(string(must(os.ReadFile(c.Locations))(t)), "\n---\n") {
		var location struct {
			Metadata struct{ Name cloud.Name }
			Spec     struct{ Hetzner, Azure site }
		}
		ok(t, yaml.Unmarshal([]byte(document), &location))
		if c.sites[location.Metadata.Name] = location.Spec.Hetzner; location.Metadata.Name == cloud.Azure {
			c.sites[cloud.Azure] = location.Spec.Azure
		}
	}
	return c
}

func (c tenant) send(t *testing.T, name cloud.Name, method, target, token, body string) string {
	t.Helper()
	request := must(http.NewRequestWithContext(bounded(t), method, target, strings.NewReader(body)))(t)
	if request.Header.Set("Authorization", "Bearer "+token); token == "" {
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	transport := &http.Transport{DialContext: c.Dial, DisableKeepAlives: true, TLSClientConfig: &tls.Config{RootCAs: pki.Pool([]byte(c.sites[name].CA))}}
	response, err := transport.RoundTrip(request)
	ok(t, err)
	defer response.Body.Close()
	return string(must(io.ReadAll(response.Body))(t))
}

func (c tenant) hetzner(t *testing.T, method, path, body string) string {
	t.Helper()
	return c.send(t, cloud.Hetzner, method, c.sites[cloud.Hetzner].Endpoint+path, c.TenantAccount(t, cloud.Hetzner).Secret["token"], body)
}

// server returns the address of a new one, and what deletes it.
func (c tenant) server(t *testing.T, name, userData string) (address string, remove func()) {
	t.Helper()
	var made struct{ Server struct{ ID int } }
	ok(t, json.Unmarshal([]byte(c.hetzner(t, http.MethodPost, "/servers",
		fmt.Sprintf(`{"name": %q, "server_type": "cx23", "image": 2000, "user_data": %q}`, name, userData))), &made))
	return c.await(t, name, cloud.Running), func() {
		c.hetzner(t, http.MethodDelete, fmt.Sprint("/servers/", made.Server.ID), "")
		c.await(t, name, "")
	}
}

func (c tenant) azureVM(t *testing.T, name, customData string) (address string) {
	t.Helper()
	at, account := c.sites[cloud.Azure], c.TenantAccount(t, cloud.Azure)
	var (
		grant struct {
			Token string `json:"access_token"`
		}
		settings struct {
			cloud.Settings
			Subscription, ResourceGroup, SubnetID string
		}
	)
	answer := c.send(t, cloud.Azure, http.MethodPost, at.Authority+"/"+account.Secret["tenantID"]+"/oauth2/v2.0/token", "", url.Values{
		"grant_type": {"client_credentials"}, "client_id": {account.Secret["clientID"]}, "client_secret": {account.Secret["clientSecret"]}, "scope": {at.Endpoint + "/.default"},
	}.Encode())
	ok(t, errors.Join(json.Unmarshal([]byte(answer), &grant), json.Unmarshal(account.JSON, &settings)))
	target := fmt.Sprintf("%s/subscriptions/%s/resourceGroups/%s/providers/Microsoft.Compute/virtualMachines/%s?api-version=2026-04-01",
		at.Endpoint, settings.Subscription, settings.ResourceGroup, name)
	c.send(t, cloud.Azure, http.MethodPut, target, grant.Token, fmt.Sprintf(`{"location": %q, "properties": {
		"hardwareProfile": {"vmSize": "Standard_D2s_v5"},
		"storageProfile": {"imageReference": {"id": %q}, "osDisk": {"createOption": "FromImage"}},
		"osProfile": {"computerName": %q, "adminUsername": "talos", "adminPassword": "aA1-aA1-", "customData": %q},
		"networkProfile": {"networkApiVersion": "2022-11-01", "networkInterfaceConfigurations": [
			{"name": "nic", "properties": {"ipConfigurations": [{"name": "ip", "properties": {"subnet": {"id": %q}}}]}}]}}}`,
		settings.Region, settings.Images[1].ID, name, customData, settings.SubnetID))
	return c.await(t, name, cloud.Running)
}

// await takes no state for a VM that is gone.
func (c tenant) await(t *testing.T, name string, state cloud.State) (address string) {
	t.Helper()
	eventually(t, func() error {
		all, found := c.VMs(t), cloud.VM{}
		if i := slices.IndexFunc(all, func(vm cloud.VM) bool { return vm.Name == name }); i >= 0 {
			found = all[i]
		}
		address = found.Address
		return differs(found.State, state)
	})
	return address
}

// around returns the rig with a VM as its first host.
func (c tenant) around(address string) *rig {
	r := *c.rig
	r.Sandbox = &sandboxtest.Sandbox{Hosts: []sandboxtest.Host{{Address: address}}}
	return &r
}

func packed(t *testing.T, data []byte) string {
	t.Helper()
	var buffer bytes.Buffer
	writer := gzip.NewWriter(&buffer)
	ok(t, errors.Join(errOf(writer.Write(data)), writer.Close()))
	return base64.StdEncoding.EncodeToString(buffer.Bytes())
}

func wantGuest(t *testing.T, c *client.Client, platform, version, disk string) {
	t.Helper()
	wantEqual(t, must(get[*runtime.PlatformMetadata](t, c, runtime.PlatformMetadataID))(t).TypedSpec().Platform, platform)
	wantEqual(t, versionOf(t, c), version)
	wantEqual(t, systemDisk(t, c), disk)
	wantEqual(t, must(get[*runtime.ExtensionStatus](t, c, "0"))(t).TypedSpec().Metadata.Version, cloud.PlainSchematic)
}

func wipeState(t *testing.T, c *client.Client) error {
	return c.ResetGeneric(bounded(t), &machine.ResetRequest{Reboot: true, SystemPartitionsToWipe: []*machine.ResetPartitionSpec{
		{Label: "STATE", Wipe: true}, {Label: "EPHEMERAL", Wipe: true},
	}})
}

func TestAClusterOfVMs(t *testing.T) { inBothTiers(t, testAClusterOfVMs) }

func testAClusterOfVMs(t *testing.T, light bool) {
	c := newTenant(t, sandboxtest.Options{VMs: 5, Light: light})
	// Without user data it waits in maintenance mode, and then needs no install.
	c.endpoint, _ = c.server(t, "node-0", "")
	first := c.around(c.endpoint).configure(t, 0, c.controlPlane(t, 0))
	bootstrap(t, first)
	wantGuest(t, first, "hcloud", "v1.12.6", "/dev/sda")

	onAzure := c.azureVM(t, "node-1", packed(t, c.worker(t, 1)))
	_, deleteBusy := c.server(t, "node-2", string(c.worker(t, 2)))
	drained, deleteDrained := c.server(t, "node-3", packed(t, c.worker(t, 3)))
	c.write(t, "kubeconfig", string(must(first.Kubeconfig(bounded(t)))(t)))
	c.awaitOutput(t, "True True True True", "kubectl", "get", "nodes", "-o", readiness)
	wantGuest(t, c.admin(t, onAzure), "azure", "v1.12.7", "/dev/sda")

	worker := c.admin(t, drained)
	c.around(drained).awaitReboot(t, worker, func() error {
		return errOf(worker.Upgrade(bounded(t), "factory.talos.dev/hcloud-installer/"+cloud.PlainSchematic+":v1.12.7", false, false))
	})
	wantGuest(t, worker, "hcloud", "v1.12.7", "/dev/sda")
	awaitStage(t, worker, runtime.MachineStageRunning)
	c.awaitOutput(t, "[]", "kubectl", "get", "node", "node-3", "-o", "jsonpath=[{.spec.unschedulable}]")
	c.kubectl(t, "drain", "node-3", "--ignore-daemonsets")
	deleteDrained()
	c.Fault(t, onAzure, "delete-vm")
	c.await(t, "node-1", "")
	wantEqual(t, c.rules(t), nil)
	wantEqual(t, len(c.Leftovers(t)), 2) // Azure keeps a disk and an interface unless it is told

	deleteBusy()
	wantEqual(t, c.rules(t), []referee.Rule{referee.UndrainedReboot})
	second, deleteVoter := c.server(t, "node-4", packed(t, c.controlPlane(t, 4)))
	wantEqual(t, second, onAzure)
	awaitRoster(t, first, map[string]bool{"node-0": true, "node-4": true})
	awaitService(t, c.admin(t, second), "etcd", "Running", true)
	deleteVoter()
	if rules := c.rules(t); !slices.Contains(rules, referee.LiveMemberRemoved) || !slices.Contains(rules, referee.QuorumLost) {
		t.Errorf("deleting one of two voters broke %v", rules)
	}
}

func TestWhatAVMMakesOfItsUserData(t *testing.T) {
	t.Parallel()
	c := newTenant(t, sandboxtest.Options{VMs: 3, Light: true})
	c.endpoint = c.VIP
	config := c.controlPlane(t, 0)

	t.Run("Hetzner has it again after a wipe", func(t *testing.T) {
		address, _ := c.server(t, "again", packed(t, config))
		node := c.admin(t, address)
		awaitService(t, node, "kubelet", "Running", true)
		must(apply(t, node, withoutReboot(c.controlPlane(t, 7))))(t)
		c.around(address).awaitReboot(t, node, func() error { return node.Reboot(bounded(t)) })
		wantText(t, configText(t, node, "v1alpha1"), "node-7")
		c.around(address).awaitReboot(t, node, func() error { return wipeState(t, node) })
		wantEqual(t, configText(t, node, "v1alpha1"), string(config))

		c.Fault(t, address, "power-off")
		wantText(t, c.hetzner(t, http.MethodGet, "/servers?name=again", ""), `"status":"off"`)
		// No medium is there to boot from.
		c.Fault(t, address, "lose-disk")
		c.Fault(t, address, "power-on")
		c.await(t, "again", cloud.Running)
		wantClosed(t, address)
	})
	t.Run("Azure has it only once", func(t *testing.T) {
		address := c.azureVM(t, "once", base64.StdEncoding.EncodeToString(config))
		node := c.admin(t, address)
		awaitService(t, node, "kubelet", "Running", true)
		ok(t, wipeState(t, node))
		awaitStage(t, insecure(t, address), runtime.MachineStageMaintenance)
	})
	t.Run("a config that is not valid opens no port", func(t *testing.T) {
		address, _ := c.server(t, "stuck", "version: v1alpha1\nmachine: {type: worker}\n")
		wantClosed(t, address)
	})
}

func TestAKubeVirtGuest(t *testing.T) {
	t.Parallel()
	c := newTenant(t, sandboxtest.Options{VMs: 1, Light: true, Management: true})
	c.endpoint = c.VIP
	c.kubectl(t, "--kubeconfig", c.Kubeconfig, "create", "-f", c.write(t, "vm.yaml", fmt.Sprintf(`
{apiVersion: v1, kind: Secret, metadata: {name: w}, data: {userData: %s}}
---
{apiVersion: kubevirt.io/v1, kind: VirtualMachine, metadata: {name: w}, spec: {runStrategy: Always, instancetype: {name: u1.medium},
  dataVolumeTemplates: [{metadata: {name: w}, spec: {storage: {}, source: {http: {url: "https://factory.invalid/image/%s/v1.11.3/openstack-amd64.raw.xz"}}}}],
  template: {spec: {domain: {devices: {disks: [{name: system, disk: {bus: virtio}}]}},
    volumes: [{name: system, dataVolume: {name: w}}, {name: config, cloudInitConfigDrive: {secretRef: {name: w}}}]}}}}
`, base64.StdEncoding.EncodeToString([]byte("apiVersion: v1alpha1\nkind: KmsgLogConfig\nname: logs\nurl: tcp://127.0.0.1:1/\n")), cloud.PlainSchematic)))
	guest := insecure(t, c.await(t, "w", cloud.Running))
	awaitStage(t, guest, runtime.MachineStageMaintenance)
	wantEqual(t, *must(get[*runtime.PlatformMetadata](t, guest, runtime.PlatformMetadataID))(t).TypedSpec(), runtime.PlatformMetadataSpec{Platform: "openstack", Hostname: "w"})
	wantEqual(t, must(get[*runtime.Version](t, guest, "version"))(t).TypedSpec().Version, "v1.11.3")
	wantEqual(t, systemDisk(t, guest), "/dev/vda")

	c.kubectl(t, "--kubeconfig", c.Kubeconfig, "delete", "virtualmachine", "w")
	eventually(t, func() error {
		return differs(c.Leftovers(t), []cloud.Leftover{{Backend: cloud.KubeVirt, Account: "default", Kind: "Secret", Name: "w"}})
	})
	c.Management.Stop()
	wantEqual(t, len(c.VMs(t)), 0)
}

func TestHetznerIsStrict(t *testing.T) {
	t.Parallel()
	c := newTenant(t, sandboxtest.Options{VMs: 30, Light: true})
	create := func(fields string) string {
		return c.hetzner(t, http.MethodPost, "/servers", `{"name": "w", "server_type": "cx23", "image": 2000, `+fields+`}`)
	}
	wantText(t, create(`"user_data": "`+strings.Repeat("x", 32769)+`"`), "invalid_input", "user_data")
	wantText(t, create(`"name": "w_0"`), "invalid_input", "hostname")
	wantText(t, create(`"labels": {"hetzner.cloud/a": "b"}`), "invalid_input", "labels")
	wantText(t, create(`"labels": {"a": "b/c"}`), "invalid_input", "labels")
	wantText(t, create(`"image": 1000`), "invalid_input", "image") // the other project's
	wantText(t, create(`"user_data": "`+strings.Repeat("x", 32768)+`"`), "root_password")
	wantText(t, create(`"labels": {}`), "uniqueness_error")
	for n := range 25 {
		create(fmt.Sprintf(`"name": "w-%d"`, n))
	}
	wantText(t, c.hetzner(t, http.MethodGet, "/servers", ""), `"per_page":25,"next_page":2`)
	wantText(t, c.hetzner(t, http.MethodGet, "/servers?per_page=500", ""), `"per_page":50,"next_page":null`)
}
