package backends_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	azcloud "github.com/Azure/azure-sdk-for-go/sdk/azcore/cloud"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/backend"
	"lemnos.dev/lemnos/internal/backend/azure"
	"lemnos.dev/lemnos/internal/backend/backendtest"
	"lemnos.dev/lemnos/internal/backend/vmkit"
	"lemnos.dev/lemnos/internal/sandbox/cloud"
)

var d2s = v1alpha1.MachineSource{Azure: &v1alpha1.AzureSource{Size: "Standard_D2s_v5", Zone: "2"}}

func (s site) azure(t *testing.T, owner backend.Owner) backend.Backend {
	return must(azure.New(owner, *s.location.Azure, *s.location.Azure.Account, s.secret))(t)
}

// portal is the SDK as a person would use it.
func (s site) portal(t *testing.T) *armcompute.VirtualMachinesClient {
	at := s.location.Azure
	options := policy.ClientOptions{Transport: must(vmkit.Client(at.Authority, at.CA))(t), Retry: policy.RetryOptions{MaxRetries: -1}, Cloud: azcloud.Configuration{
		ActiveDirectoryAuthorityHost: at.Authority,
		Services:                     map[azcloud.ServiceName]azcloud.ServiceConfiguration{azcloud.ResourceManager: {Endpoint: at.Endpoint, Audience: at.Endpoint}},
	}}
	credential := must(azidentity.NewClientSecretCredential(string(s.secret["tenantID"]), string(s.secret["clientID"]), string(s.secret["clientSecret"]),
		&azidentity.ClientSecretCredentialOptions{ClientOptions: options, DisableInstanceDiscovery: true}))(t)
	options.Transport = must(vmkit.Client(at.Endpoint, at.CA))(t)
	return must(armcompute.NewVirtualMachinesClient(at.Account.Subscription, credential, &arm.ClientOptions{ClientOptions: options}))(t)
}

// handMade has the tags, a JSON object, on itself and on its network interface. option is Delete or Detach.
func (s site) handMade(t *testing.T, part, tags, option string) (vm armcompute.VirtualMachine) {
	account := s.location.Azure.Account
	ok(t, json.Unmarshal(fmt.Appendf(nil, `{"location": %q, "tags": %[2]s, "properties": {
		"hardwareProfile": {"vmSize": "Standard_D2s_v5"},
		"storageProfile": {"imageReference": {"id": %[3]q}, "osDisk": {"name": %[4]q, "createOption": "FromImage", "deleteOption": %[5]q}},
		"osProfile": {"computerName": "by-hand", "adminUsername": "talos", "adminPassword": "aA1-aA1-"},
		"networkProfile": {"networkApiVersion": "2022-11-01", "networkInterfaceConfigurations": [{"name": %[4]q, "tags": %[2]s,
			"properties": {"deleteOption": %[5]q, "ipConfigurations": [{"name": "ip", "properties": {"subnet": {"id": %[6]q}}}]}}]}}}`,
		account.Region, tags, account.Images[0].ID, part, option, account.SubnetID), &vm))
	return vm
}

func TestAzureConforms(t *testing.T) {
	t.Parallel()
	s := start(t, cloud.Azure)
	api, group := s.portal(t), s.location.Azure.Account.ResourceGroup
	rig := s.rig(d2s, func(t *testing.T, name string) func() bool {
		must(api.BeginCreateOrUpdate(t.Context(), group, name, s.handMade(t, name, `{"team": "db"}`, "Delete"), nil))(t)
		return func() bool { return len(must(api.Get(t.Context(), group, name, nil))(t).Tags) == 1 }
	})
	rig.New, rig.Capacity = s.azure, v1alpha1.Capacity{CPUs: 2, MemoryMiB: 8192, DiskGiB: 32}
	rig.Secrets = append(rig.Secrets, "aA1-")
	rig.Refusals = append(rig.Refusals,
		backendtest.Refusal{Name: "an unknown size", Want: backend.ErrInvalid, Spoil: func(s *backend.Spec) { s.Source.Azure.Size = "Standard_X1" }},
		backendtest.Refusal{Name: "an unknown zone", Want: backend.ErrInvalid, Spoil: func(s *backend.Spec) { s.Source.Azure.Zone = "9" }},
		backendtest.Refusal{Name: "a disk smaller than the image", Want: backend.ErrInvalid, Spoil: func(s *backend.Spec) { s.Source.Azure.DiskSize = "1Gi" }})
	backendtest.Run(t, rig)
}

func TestAzureIsAskedLittle(t *testing.T) {
	t.Parallel()
	s := start(t, cloud.Azure)
	b := s.azure(t, owner)
	for n := range many {
		must(b.Create(t.Context(), s.spec(fmt.Sprint("w-", n), d2s)))(t)
	}
	if got := s.Requests(t, cloud.Azure).All; got != 2*many {
		t.Errorf("%d creates took %d requests", many, got)
	}
	eventually(t, func() error { return s.is(t, fmt.Sprint("w-", many-1), cloud.Running) })
	// There are two pages each of models, of interfaces and of statuses. Only the first are always needed.
	for _, most := range []int{6, 4} {
		before := s.Requests(t, cloud.Azure).All
		must(b.List(t.Context()))(t)
		if got := s.Requests(t, cloud.Azure).All - before; got > most {
			t.Errorf("a list took %d requests, want at most %d", got, most)
		}
	}
}

func TestAzureInATenantsSubscription(t *testing.T) {
	t.Parallel()
	s := start(t, cloud.Azure)
	tenant := s.TenantAccount(t, cloud.Azure)
	var account v1alpha1.AzureAccount
	ok(t, json.Unmarshal(tenant.JSON, &account))
	b := must(azure.New(owner, *s.location.Azure, account, tenant.Data()))(t)
	must(b.Create(t.Context(), s.spec("w-0", d2s)))(t)
	want := "azure:///subscriptions/" + account.Subscription + "/resourceGroups/sandbox-nodes/providers/Microsoft.Compute/virtualMachines/w-0"
	if up := awaitMachine(t, b, isUp); up.ProviderID != want || s.vm(t, "w-0").Account != cloud.Tenant {
		t.Errorf("got %s in the account %s, want %s", up.ProviderID, s.vm(t, "w-0").Account, want)
	}
	trespasser := must(azure.New(owner, *s.location.Azure, *s.location.Azure.Account, tenant.Data()))(t)
	wantError(t, errOf(trespasser.List(t.Context())), backend.ErrCredentials)
}

func TestAzureAccountsThatAreWrong(t *testing.T) {
	t.Parallel()
	s := start(t, cloud.Azure)
	entry := func(name, value string) func(*v1alpha1.AzureAccount, map[string][]byte) {
		return func(_ *v1alpha1.AzureAccount, s map[string][]byte) { s[name] = []byte(value) }
	}
	for name, tc := range map[string]struct {
		spoil func(*v1alpha1.AzureAccount, map[string][]byte)
		want  error
	}{
		"no client secret":    {entry("clientSecret", ""), backend.ErrCredentials},
		"wrong client secret": {entry("clientSecret", "guess"), backend.ErrCredentials},
		"unknown client":      {entry("clientID", "nobody"), backend.ErrCredentials},
		"unknown tenant":      {entry("tenantID", "nobody"), backend.ErrCredentials},
		"a tenant of dots":    {entry("tenantID", ".."), backend.ErrCredentials},
		"a group of dots":     {func(a *v1alpha1.AzureAccount, _ map[string][]byte) { a.ResourceGroup = ".." }, backend.ErrInvalid},
		"a path for a group":  {func(a *v1alpha1.AzureAccount, _ map[string][]byte) { a.ResourceGroup = "a/../b" }, backend.ErrInvalid},
		"unknown group":       {func(a *v1alpha1.AzureAccount, _ map[string][]byte) { a.ResourceGroup = "other" }, backend.ErrInvalid},
		"unknown subnet":      {func(a *v1alpha1.AzureAccount, _ map[string][]byte) { a.SubnetID += "2" }, backend.ErrInvalid},
		"an image by name":    {func(a *v1alpha1.AzureAccount, _ map[string][]byte) { a.Images[1].ID = "talos" }, backend.ErrInvalid},
		"a deleted image":     {func(a *v1alpha1.AzureAccount, _ map[string][]byte) { a.Images[1].ID += "2" }, backend.ErrNoImage},
	} {
		t.Run(name, func(t *testing.T) {
			account, secret := s.location.Azure.Account.DeepCopy(), maps.Clone(s.secret)
			tc.spoil(account, secret)
			b, err := azure.New(owner, *s.location.Azure, *account, secret)
			if err == nil {
				_, err = b.Create(t.Context(), s.spec("w-0", d2s))
			}
			wantError(t, err, tc.want)
		})
	}
}

func TestAnAzureCreateThatFailsLater(t *testing.T) {
	t.Parallel()
	s := start(t, cloud.Azure)
	b := s.azure(t, owner)
	s.Fault(t, "azure", "create-fails")
	must(b.Create(t.Context(), s.spec("w-0", d2s)))(t)
	wantError(t, awaitMachine(t, b, func(m backend.Machine) bool { return m.Failure != nil }).Failure, nil, "InternalExecutionError")
	ok(t, b.Delete(t.Context(), "w-0"))
	eventually(t, func() error { return s.is(t, "w-0", "") })
	if left := s.Leftovers(t); len(left) > 0 {
		t.Errorf("it has left %+v", left)
	}
}

func TestAzurePartsThatOutliveTheirVM(t *testing.T) {
	t.Parallel()
	s := start(t, cloud.Azure)
	api, group, b := s.portal(t), s.location.Azure.Account.ResourceGroup, s.azure(t, owner)
	for name, id := range map[string]string{"ours": owner.ID, "theirs": strings.Repeat("f", 32)} {
		tags := fmt.Sprintf(`{"LEMNOS.dev_owner": %q, "lemnos.dev_machine": %q}`, id, name)
		must(api.BeginCreateOrUpdate(t.Context(), group, name, s.handMade(t, vmkit.PartName(owner, name), tags, "Detach"), nil))(t)
		must(api.BeginDelete(t.Context(), group, name, nil))(t)
		eventually(t, func() error { return s.is(t, name, "") })
	}
	if left := s.Leftovers(t); len(left) != 4 {
		t.Fatalf("two VMs have left %+v", left)
	}
	ok(t, errors.Join(b.Delete(t.Context(), "ours"), b.Delete(t.Context(), "theirs")))
	if left := s.Leftovers(t); len(left) != 2 || !strings.HasPrefix(left[0].Name, "theirs") || !strings.HasPrefix(left[1].Name, "theirs") {
		t.Errorf("there are still %+v", left)
	}
}

// The backend never does any of this, which is why the stand-in is held to it here.
func TestTheAzureStandInIsStrict(t *testing.T) {
	t.Parallel()
	s := start(t, cloud.Azure)
	api, group := s.portal(t), s.location.Azure.Account.ResourceGroup
	wantCode := func(err error, status int, code string) {
		t.Helper()
		if refused, is := errors.AsType[*azcore.ResponseError](err); !is || refused.StatusCode != status || refused.ErrorCode != code {
			t.Errorf("got %v, want %d %s", err, status, code)
		}
	}
	put := func(change func(*armcompute.VirtualMachine)) error {
		vm := s.handMade(t, "w", "{}", "Delete")
		change(&vm)
		return errOf(api.BeginCreateOrUpdate(t.Context(), group, "w", vm, nil))
	}
	withData := func(text string) func(*armcompute.VirtualMachine) {
		return func(vm *armcompute.VirtualMachine) { vm.Properties.OSProfile.CustomData = &text }
	}
	wantCode(put(func(vm *armcompute.VirtualMachine) { vm.Tags = map[string]*string{"a/b": new("c")} }), http.StatusBadRequest, "InvalidTagNameCharacters")
	wantCode(put(func(vm *armcompute.VirtualMachine) { vm.Properties.OSProfile.AdminUsername = new("root") }), http.StatusBadRequest, "InvalidParameter")
	wantCode(put(withData(strings.Repeat("A", 87384))), http.StatusBadRequest, "InvalidParameter")
	ok(t, put(withData(strings.Repeat("A", 87380))))
	wantCode(put(withData("AAAA")), http.StatusConflict, "PropertyChangeNotAllowed")

	var err error
	for n := 0; err == nil; n++ {
		if _, err = api.Get(t.Context(), group, "w", nil); err != nil && n < 36 || n > 1000 {
			t.Fatalf("get %d: %v", n, err)
		}
	}
	wantCode(err, http.StatusTooManyRequests, "OperationNotAllowed")
}
