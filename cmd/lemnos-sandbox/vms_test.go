package main

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestUpWithOnlyVMs(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	process := command(t.Context(), "up", "--dir", dir, "--light", "--hosts", "0", "--vms", "250", "--vm-boot-time", "1s")
	if err := process.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = process.Wait() })
	var manifest struct {
		Locations      string                     `json:"locations"`
		TenantAccounts map[string]json.RawMessage `json:"tenantAccounts"`
	}
	eventually(t, func() error {
		text, err := os.ReadFile(filepath.Join(dir, "sandbox.json"))
		return errors.Join(err, json.Unmarshal(text, &manifest))
	})
	locations, err := os.ReadFile(manifest.Locations)
	if err != nil || strings.Count(string(locations), "kind: Location") != 2 || len(manifest.TenantAccounts) != 2 {
		t.Errorf("sandbox.json has %+v, and its Locations are (%v):\n%s", manifest, err, locations)
	}

	if _, err := output(command(t.Context(), "fault", "--dir", dir, "azure", "lose-reply", "create")); err != nil {
		t.Error(err)
	}
	wantFailure(t, "choose from no-capacity", "fault", "--dir", dir, "hetzner", "power-off")
	wantFailure(t, "kubevirt --management too", "fault", "--dir", dir, "kubevirt", "quota")
	if text, err := output(command(t.Context(), "vms", "--dir", dir)); err != nil || !strings.Contains(text, `"vms": []`) {
		t.Errorf("got %v:\n%s", err, text)
	}
	wantFailure(t, "VMs cannot go with containers", "up", "--dir", t.TempDir(), "--light", "--containers", "--vms", "1")
}
