package sandboxtest

import (
	"context"
	"testing"

	"lemnos.dev/lemnos/internal/sandbox/cloud"
)

// VMs returns those of every cloud.
func (s *Sandbox) VMs(t testing.TB) []cloud.VM {
	t.Helper()
	return s.inventory(t).VMs
}

// Leftovers returns the disks, network interfaces, DataVolumes and Secrets of user data that no VM has.
func (s *Sandbox) Leftovers(t testing.TB) []cloud.Leftover {
	t.Helper()
	return s.inventory(t).Leftovers
}

// Requests counts what a cloud has been asked. For KubeVirt, that is only to create a VirtualMachine.
func (s *Sandbox) Requests(t testing.TB, name cloud.Name) cloud.Requests {
	t.Helper()
	return s.inventory(t).Requests[name]
}

// TenantAccount returns the account at Hetzner or Azure that no Location names.
func (s *Sandbox) TenantAccount(t testing.TB, name cloud.Name) cloud.Account {
	t.Helper()
	account, has := s.running.TenantAccounts()[name]
	if !has {
		t.Fatalf("the sandbox has no account at %s", name)
	}
	return account
}

func (s *Sandbox) inventory(t testing.TB) cloud.Inventory {
	t.Helper()
	// A cleanup may ask, and by then the test's context has ended.
	inventory, err := s.running.Inventory(context.WithoutCancel(t.Context()))
	if err != nil {
		t.Fatal(err)
	}
	return inventory
}
