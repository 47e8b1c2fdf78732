package release_test

import (
	"slices"
	"strings"
	"testing"

	"lemnos.dev/lemnos/internal/sandbox/release"
)

func parse(t *testing.T, tag string) release.Release {
	t.Helper()
	r, err := release.Parse(tag)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestABackportedTraitSkipsTheFirstPatchesOfTheNextMinor(t *testing.T) {
	for tag, want := range map[string]bool{
		"v1.11.9": false, "v1.12.8": false, "v1.12.9": true, "v1.13.3": false, "v1.13.4": true, "v1.14.0-rc.1": true,
	} {
		if got := parse(t, tag).Has(release.PreserveSkipsEtcdChecks); got != want {
			t.Errorf("%s: got %t, want %t", tag, got, want)
		}
	}
}

func TestConfigIsRefusedBeforeItsRelease(t *testing.T) {
	for _, tc := range []struct{ before, since, config, want string }{
		{"v1.8.4", "v1.9.0", "machine: {network: {searchDomains: []}}", "unknown keys found during decoding:\nmachine:\n    network:\n        searchDomains: []\n"},
		{"v1.8.4", "v1.9.0", "machine: {network: {interfaces: [{dhcp: true}, {deviceSelector: {permanentAddr: a}}]}}", "permanentAddr: a"},
		{"v1.8.4", "v1.9.0", "machine: {registries: {mirrors: {example.invalid: {skipFallback: false}}}}", "skipFallback: false"},
		{"v1.9.5", "v1.10.0", "machine: {}\n---\n{apiVersion: v1alpha1, kind: UserVolumeConfig}", `"UserVolumeConfig" "v1alpha1": not registered`},
		{"v1.10.7", "v1.11.0", "{kind: VolumeConfig, encryption: {provider: luks2}}", "provider: luks2"},
		{"v1.11.5", "v1.12.0", "machine: {install: {grubUseUKICmdline: true}}", "grubUseUKICmdline"},
		{"v1.12.3", "v1.12.4", "machine: {network: {kubespan: {filters: {excludeAdvertisedNetworks: []}}}}", "excludeAdvertisedNetworks"},
	} {
		if err := parse(t, tc.before).CheckConfig([]byte(tc.config)); err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%s on %s: got %v, want %q", tc.config, tc.before, err, tc.want)
		}
		if err := parse(t, tc.since).CheckConfig([]byte(tc.config)); err != nil {
			t.Errorf("%s on %s: %v", tc.config, tc.since, err)
		}
	}
}

// The IDs are those that the public Image Factory gives.
func TestPopularSchematicsBringTheirExtensions(t *testing.T) {
	var factory release.Factory
	for id, want := range map[string][]string{
		"376567988ad370138ad8b2698212367b8edcb69b5fd68c80be1f2ec7d603b4ba": nil,
		"c9078f9419961640c712a8bf2bb9174933dfcf1da383fd8ea2b7dc21493f8bac": {"iscsi-tools"},
		"ce4c980550dd2ab1b17bbf2b08801c7eb59418eafe8f279833297925d67c7515": {"qemu-guest-agent"},
		"613e1592b2da41ae5e265e8789429f22e121aab91cb4deb6bc3c0b6262961245": {"iscsi-tools", "util-linux-tools"},
	} {
		image, err := factory.Installer("example.invalid/metal-installer/" + id + ":v1.12.6")
		if err != nil || image.Schematic.ID != id || !slices.Equal(image.Schematic.Extensions, want) {
			t.Errorf("%s: got %v, %v, want %v", id, image.Schematic, err, want)
		}
	}
}

func TestOnlyOfficialExtensionsCanBeAdded(t *testing.T) {
	var factory release.Factory
	for name, valid := range map[string]bool{"zfs": true, "siderolabs/zfs": true, "siderolabs/": false, "other/zfs": false, "z fs": false} {
		if _, err := factory.Add(name); (err == nil) != valid {
			t.Errorf("%q: got %v, want it to be valid: %t", name, err, valid)
		}
	}
}

func TestAPinnedEtcdOutranksTheReleases(t *testing.T) {
	for ref, want := range map[string]string{"": "3.6.8", "example.invalid/etcd:v3.5.21": "3.5.21", "example.invalid/etcd:latest": "3.6.8"} {
		if got := parse(t, "v1.12.6").EtcdVersion(ref).String(); got != want {
			t.Errorf("%q: got %s, want %s", ref, got, want)
		}
	}
}
