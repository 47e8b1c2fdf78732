package azure

import (
	"maps"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"

	"lemnos.dev/lemnos/internal/backend"
	"lemnos.dev/lemnos/internal/backend/vmkit"
)

// statusAge is how long List goes by the power states that it has. They take a second list,
// which counts against the same limit as the first.
const statusAge = 15 * time.Second

// Provisioning states, in lower case.
const (
	creating  = "creating"
	succeeded = "succeeded"
	failed    = "failed"
	deleting  = "deleting"
)

// record is the little that matters of a VM's model.
type record struct {
	// uid tells it from an earlier VM of that name. nic is a lowered resource ID.
	name, uid, nic string
	marks          backend.Marks
	provisioning   string
}

func recordOf(vm *armcompute.VirtualMachine) record {
	p := value(vm.Properties)
	r := record{name: lower(vm.Name), marks: vmkit.Marks(labelsOf(vm.Tags)), provisioning: lower(p.ProvisioningState)}
	r.uid = r.name + "/" + value(p.VMID)
	if nics := value(p.NetworkProfile).NetworkInterfaces; len(nics) > 0 {
		r.nic = lower(nics[0].ID)
	}
	return r
}

// status is a VM's instance view.
type status struct {
	power string
	// code and message are those of its last operation, if that has failed.
	failed        bool
	code, message string
}

func (s status) stopped() bool {
	return slices.Contains([]string{"stopping", "stopped", "deallocating", "deallocated"}, s.power)
}

func statusOf(properties *armcompute.VirtualMachineProperties) (s status) {
	for _, entry := range value(value(properties).InstanceView).Statuses {
		code := value(entry.Code)
		if power, found := strings.CutPrefix(code, "PowerState/"); found {
			s.power = power
		}
		if cause, found := strings.CutPrefix(code, "ProvisioningState/failed"); found {
			s.failed, s.code, s.message = true, strings.TrimPrefix(cause, "/"), value(entry.Message)
		}
	}
	return s
}

// details each take a request of their own.
type details struct {
	address netip.Addr
	status  status
	updated time.Time
}

// memory keeps the details of VMs, by uid, so that List need not ask for them each time.
type memory struct {
	mu         sync.Mutex
	vms        map[string]details
	statusesAt time.Time
}

func (m *memory) get(uid string) details {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.vms[uid]
}

func (m *memory) update(uid string, change func(*details)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.vms == nil {
		m.vms = map[string]details{}
	}
	d := m.vms[uid]
	change(&d)
	d.updated = time.Now()
	m.vms[uid] = d
}

// keep forgets the VMs that a list has not had, but for those seen since it began.
func (m *memory) keep(listed []record, began time.Time) {
	wanted := map[string]bool{}
	for _, vm := range listed {
		wanted[vm.uid] = true
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.DeleteFunc(m.vms, func(uid string, d details) bool { return !wanted[uid] && d.updated.Before(began) })
}

func (m *memory) statusesAreOld() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return time.Since(m.statusesAt) > statusAge
}

func (m *memory) statusesRenewed() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.statusesAt = time.Now()
}
