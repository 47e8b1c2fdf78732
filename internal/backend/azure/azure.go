// Package azure makes machines as virtual machines in one resource group of Azure.
//
// A machine's disk and network interface are made by the request that makes it, and are
// marked to go with it, so no crash can come between them. Operations are never polled:
// a creation that fails later shows as the machine's Failure.
package azure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/cloud"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/backend"
	"lemnos.dev/lemnos/internal/backend/vmkit"
)

const (
	defaultEndpoint  = "https://management.azure.com"
	defaultAuthority = "https://login.microsoftonline.com"
)

// segment is what may become one part of a path. It cannot be all dots.
var segment = regexp.MustCompile(`^[-_.()A-Za-z0-9]*[-_()A-Za-z0-9]$`)

var errOtherSource = fmt.Errorf("%w: the source is not azure", backend.ErrInvalid)

// Backend implements [backend.Backend].
type Backend struct {
	owner        backend.Owner
	account      v1alpha1.AzureAccount
	clientSecret string

	vms   *armcompute.VirtualMachinesClient
	disks *armcompute.DisksClient
	sizes *armcompute.VirtualMachineSizesClient
	nics  *armnetwork.InterfacesClient

	seen memory

	mu         sync.Mutex
	capacities map[string]v1alpha1.Capacity
}

// New makes no request. It uses account, and never the location's. It signs in with the
// client secret, and never with the environment or a managed identity.
func New(owner backend.Owner, location v1alpha1.AzureLocation, account v1alpha1.AzureAccount, secret map[string][]byte) (*Backend, error) {
	entry := func(name string) string { return strings.TrimSpace(string(secret[name])) }
	badSecret := fmt.Errorf("%w: the Secret %s needs the entries tenantID, clientID and clientSecret, of an application", backend.ErrCredentials, account.SecretRef.Name)
	if !segment.MatchString(entry("tenantID")) || entry("clientID") == "" || entry("clientSecret") == "" {
		return nil, badSecret
	}
	for _, part := range []string{account.Subscription, account.ResourceGroup, account.Region} {
		if !segment.MatchString(part) {
			return nil, fmt.Errorf("%w: %q cannot be a subscription, a resource group or a region", backend.ErrInvalid, part)
		}
	}

	endpoint, authority := strings.TrimRight(cmp.Or(location.Endpoint, defaultEndpoint), "/"), cmp.Or(location.Authority, defaultAuthority)
	toManager, err := vmkit.Client(endpoint, location.CA)
	if err != nil {
		return nil, err
	}
	toAuthority, err := vmkit.Client(authority, location.CA)
	if err != nil {
		return nil, err
	}
	options := policy.ClientOptions{Transport: toAuthority, Retry: policy.RetryOptions{MaxRetries: -1}, Cloud: cloud.Configuration{
		ActiveDirectoryAuthorityHost: authority,
		Services:                     map[cloud.ServiceName]cloud.ServiceConfiguration{cloud.ResourceManager: {Endpoint: endpoint, Audience: endpoint}},
	}}
	// Discovery would ask the public cloud about the authority.
	credential, err := azidentity.NewClientSecretCredential(entry("tenantID"), entry("clientID"), entry("clientSecret"),
		&azidentity.ClientSecretCredentialOptions{ClientOptions: options, DisableInstanceDiscovery: true})
	if err != nil {
		return nil, badSecret
	}

	options.Transport = toManager
	managerOptions := &arm.ClientOptions{ClientOptions: options, DisableRPRegistration: true}
	b := &Backend{owner: owner, account: account, clientSecret: entry("clientSecret")}
	var errs [4]error
	b.vms, errs[0] = armcompute.NewVirtualMachinesClient(account.Subscription, credential, managerOptions)
	b.disks, errs[1] = armcompute.NewDisksClient(account.Subscription, credential, managerOptions)
	b.sizes, errs[2] = armcompute.NewVirtualMachineSizesClient(account.Subscription, credential, managerOptions)
	b.nics, errs[3] = armnetwork.NewInterfacesClient(account.Subscription, credential, managerOptions)
	if err := errors.Join(errs[:]...); err != nil {
		return nil, fmt.Errorf("%w: %w", backend.ErrInvalid, err)
	}
	return b, nil
}

// Capacity implements [backend.Backend]. It asks once for all the region's sizes.
func (b *Backend) Capacity(ctx context.Context, source v1alpha1.MachineSource) (v1alpha1.Capacity, error) {
	if source.Azure == nil {
		return v1alpha1.Capacity{}, errOtherSource
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	name := strings.ToLower(source.Azure.Size)
	if _, known := b.capacities[name]; !known {
		// The list of SKUs that succeeds this one runs to megabytes for a region.
		page, err := b.sizes.NewListPager(b.account.Region, nil).NextPage(ctx)
		if err != nil {
			return v1alpha1.Capacity{}, fmt.Errorf("list the sizes in %s: %w", b.account.Region, b.translate(err))
		}
		b.capacities = map[string]v1alpha1.Capacity{}
		for _, size := range page.Value {
			b.capacities[lower(size.Name)] = v1alpha1.Capacity{CPUs: value(size.NumberOfCores), MemoryMiB: int64(value(size.MemoryInMB))}
		}
	}
	capacity, known := b.capacities[name]
	if !known {
		return capacity, fmt.Errorf("%w: %s has no size %q", backend.ErrInvalid, b.account.Region, source.Azure.Size)
	}
	disk, err := diskGiB(source.Azure)
	capacity.DiskGiB = int64(disk)
	return capacity, err
}

// vmID is a machine's resource ID, with the group in lower case as in a providerID.
func (b *Backend) vmID(name string) string {
	return fmt.Sprintf("/subscriptions/%s/resourceGroups/%s/providers/Microsoft.Compute/virtualMachines/%s",
		b.account.Subscription, strings.ToLower(b.account.ResourceGroup), name)
}

// value reads one of the SDK's fields, each of which may be missing.
func value[T any](field *T) (v T) {
	if field != nil {
		v = *field
	}
	return v
}

// lower is for names and IDs, whose case Azure does not keep from one answer to the next.
func lower(field *string) string { return strings.ToLower(value(field)) }
