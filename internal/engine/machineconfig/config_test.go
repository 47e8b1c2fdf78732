package machineconfig_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"lemnos.dev/lemnos/internal/engine/machineconfig"
)

func parse(t *testing.T, text string) *machineconfig.Config {
	t.Helper()
	c, err := machineconfig.Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestHashGoesByContent(t *testing.T) {
	const host = "apiVersion: v1alpha1\nkind: HostnameConfig\nhostname: a\n"
	for name, tc := range map[string]struct {
		a, b string
		same bool
	}{
		"comments, quotes and key order": {"machine: {type: worker, token: x}", "# hi\nmachine:\n  token: 'x' # why\n  type: \"worker\"\n", true},
		"place of the v1alpha1 document": {"debug: true\n---\n" + host, "---\n" + host + "---\ndebug: true\n---\n", true},
		"an alias and its expansion":     {"a: &x [1]\nb: *x", "a: [1]\nb: [1]", true},
		"null and absent":                {"a: 1\nb: null", "a: 1", true},
		"an empty section and none":      {"machine: {type: worker, registries: {}, network: {}}", "machine: {type: worker}", true},
		"how a number is spelt":          {"machine: {files: [{permissions: 0o644}]}", "machine: {files: [{permissions: 420}]}", true},
		"a default that is spelt out":    {"machine: {network: {interfaces: [{interface: a, mtu: 0}]}}", "machine: {network: {interfaces: [{interface: a}]}}", true},
		"an empty list of the kubelet's": {"machine: {kubelet: {extraConfig: {a: []}}}", "machine: {kubelet: {}}", false},
		"order of a list":                {"a: [1, 2]", "a: [2, 1]", false},
		"which empty map":                {"keys: [{tpm: {}}]", "keys: [{nodeID: {}}]", false},
		"a dotted key and a path":        {"a.b: 1", "a: {b: 1}", false},
	} {
		if same := parse(t, tc.a).Hash() == parse(t, tc.b).Hash(); same != tc.same {
			t.Errorf("%s: same hash = %t", name, same)
		}
	}
}

// Journals store hashes, so a new one for an old config would read as drift.
func TestHashIsStable(t *testing.T) {
	const want = "sha256:27aa7600cf7bad3a34e2736fbab437c10bd2d91a58c42331fbc9aaae3a1cf7d4"
	if got := parse(t, "version: v1alpha1\nmachine: {certSANs: [a], network: {}}\n---\nkind: K\nname: n\n").Hash(); got != want {
		t.Errorf("hash = %s, want %s", got, want)
	}
}

func TestParseRefusesWithoutQuoting(t *testing.T) {
	var bomb strings.Builder
	bomb.WriteString("a: &a [x,x,x,x,x,x,x,x,x,x]\n")
	for c := 'b'; c < 'k'; c++ {
		fmt.Fprintf(&bomb, "%c: &%c [%s]\n", c, c, strings.Repeat(fmt.Sprintf("*%c,", c-1), 10))
	}
	for _, text := range []string{"token: [hunter22", "- hunter22", bomb.String(), "a: &a [*a]"} {
		if _, err := machineconfig.Parse([]byte(text)); err == nil || strings.Contains(err.Error(), "hunter22") {
			t.Errorf("Parse(%.20q) = %v", text, err)
		}
	}
}

func TestImpact(t *testing.T) {
	const base = "machine: {type: worker, features: {rbac: true}}\n"
	for change, want := range map[string]machineconfig.Impact{
		"machine: {type: worker, features: {rbac: true}, sysctls: {a.b: '1'}}":                 {},
		"machine: {type: worker, features: {rbac: true, hostDNS: {enabled: true}}}":            {},
		"machine: {type: worker, features: {rbac: true}, kubelet: {extraArgs: {v: '2'}}}":      {Restart: true},
		"machine: {type: worker, features: {rbac: true}, env: {A: b, C: d}, files: [{op: b}]}": {Reboot: []string{"machine.env", "machine.files"}},
		"machine: {type: worker, features: {rbac: false}}":                                     {Reboot: []string{"machine.features.rbac"}},
		"machine: {type: controlplane, features: {rbac: true}}":                                {Reboot: []string{"machine.type"}, Role: true},
		base + "---\nkind: LinkConfig\nname: eth0\n":                                           {Network: true},
		base + "---\nkind: FutureConfig\nfield: 1\n":                                           {},
	} {
		if diff := cmp.Diff(want, machineconfig.ImpactOf(parse(t, base), parse(t, change))); diff != "" {
			t.Errorf("%s:\n%s", change, diff)
		}
	}
}

func TestDiffShowsOnlyWhatChanged(t *testing.T) {
	from := parse(t, "machine: {certSANs: [b, c], network: {}, nodeLabels: {gone: x, kept: z, rack: a}}")
	to := parse(t, "machine: {certSANs: [a, b, c], network: {hostname: \"h\\e[2J\"}, nodeLabels: {kept: z, rack: b}}\n---\nkind: LinkConfig\nmtu: 9000")
	want := []machineconfig.Change{
		{Op: machineconfig.Add, Path: "LinkConfig: kind", New: "LinkConfig"},
		{Op: machineconfig.Add, Path: "LinkConfig: mtu", New: "9000"},
		{Op: machineconfig.Add, Path: "machine.certSANs[0]", New: "a"},
		{Op: machineconfig.Add, Path: "machine.network.hostname", New: `"h\x1b[2J"`},
		{Op: machineconfig.Remove, Path: "machine.nodeLabels.gone", Old: "x"},
		{Op: machineconfig.Replace, Path: "machine.nodeLabels.rack", Old: "a", New: "b"},
	}
	if diff := cmp.Diff(want, machineconfig.Diff(from, to)); diff != "" {
		t.Error(diff)
	}
}

func TestNoSecretIsShown(t *testing.T) {
	const marker = "MARKER-0123456789"
	empty := parse(t, "machine: {type: worker}")
	for _, text := range []string{
		"machine: {token: %s}",
		"machine: {ca: {key: %s}}",
		"cluster: {secretboxEncryptionSecret: %s}",
		"machine: {registries: {config: {r.example: {auth: {username: %s}}}}}",
		"machine: {network: {interfaces: [{wireguard: {privateKey: %s}}]}}",
		"machine: {network: {interfaces: [{vip: {hcloud: {apiToken: %s}}}]}}",
		"machine: {systemDiskEncryption: {state: {keys: [{static: {passphrase: %s}}]}}}",
		"machine: {files: [{content: \"a\\n%s\\n\"}]}",
		"machine: {env: {ANY: %s}}",
		"machine: {pods: [{spec: {containers: [{args: [%s]}]}}]}",
		"machine: {install: {extraKernelArgs: ['siderolink.api=https://omni.example?jointoken=%s']}}",
		"machine: {registries: {mirrors: {x: {endpoints: ['https://user:%s@r.example']}}}}",
		"machine: {token: %[1]s, nodeAnnotations: {note: see %[1]s}}",
		"cluster: {inlineManifests: [{name: m, contents: %s}]}",
		"cluster: {extraManifestHeaders: {X-Any: %s}}",
		"cluster: {apiServer: {extraArgs: {oidc-client-secret: %s}}}",
		"kind: ExtensionServiceConfig\nenvironment: [TS_X=%s]",
		"kind: RegistryAuthConfig\nusername: %s",
		"kind: SideroLinkConfig\napiUrl: https://omni.example/%s",
		"kind: FutureConfig\nanything: %s",
	} {
		config := parse(t, fmt.Sprintf(text, marker))
		var scrubber machineconfig.Scrubber
		scrubber.Learn(config.Secrets()...)

		shown, err := json.Marshal([]any{
			machineconfig.Diff(empty, config), machineconfig.Diff(config, empty), config,
			fmt.Sprintf("%v %+v %#v %s", config, config, config, config),
			scrubber.Scrub("refused: " + strings.Join(config.Secrets(), " and ")),
		})
		if err != nil || strings.Contains(string(shown), marker) || !strings.Contains(string(shown), machineconfig.Redacted) {
			t.Errorf("%s:\n%s %v", text, shown, err)
		}
	}
}

func TestScrubKeepsTheCauseAndDropsTheRest(t *testing.T) {
	var scrubber machineconfig.Scrubber
	for text, want := range map[string]string{
		"can't be applied in immediate mode\ndiff:\n secret: abc":  "can't be applied in immediate mode",
		"2 errors occurred:\n\t* bad disk\n\t* bad name\n\n":       "2 errors occurred: bad disk; bad name",
		"token abcdef.0123456789abcdef is wrong":                   "token (redacted) is wrong",
		"bad password: correcthorse here":                          "bad password: (redacted) here",
		"value " + strings.Repeat("QUJD", 10) + "QUI= is not a CA": "value (redacted) is not a CA",
		"pull registry.k8s.io/kube-apiserver:v1.34.3: not found":   "pull registry.k8s.io/kube-apiserver:v1.34.3: not found",
		"a\x1b[2Jb": "a [2Jb",
	} {
		if got := scrubber.Scrub(text); got != want {
			t.Errorf("Scrub(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestMatchDisks(t *testing.T) {
	disks := []machineconfig.Disk{
		{Path: "/dev/sda", Serial: "A1", Size: 100e9, Transport: "sata", Symlinks: []string{"/dev/disk/by-id/a1"}},
		{Path: "/dev/sdb", Serial: "B2", Size: 900e9, Transport: "sata"},
		{Path: "/dev/sr0", Transport: "sata", CDROM: true},
		{Path: "/dev/dm-0", Size: 900e9},
	}
	for install, want := range map[string]string{
		"{disk: /dev/sdb}":                             "/dev/sdb",
		"{disk: /dev/disk/by-id/a1}":                   "/dev/sda",
		"{disk: /dev/sr0}":                             "",
		"{diskSelector: {type: ssd}}":                  "/dev/sda /dev/sdb",
		"{diskSelector: {size: '> 500GB'}}":            "/dev/sdb",
		"{disk: /dev/sdb, diskSelector: {serial: A*}}": "/dev/sda",
	} {
		matches, err := parse(t, "kind: Other\n---\nmachine: {install: "+install+"}").MatchDisks(disks)
		var paths []string
		for _, d := range matches {
			paths = append(paths, d.Path)
		}
		if got := strings.Join(paths, " "); got != want || err != nil {
			t.Errorf("%s matches %q, %v; want %q", install, got, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("machine: {a: [1, {b: c}]}\n---\nkind: K\n")
	f.Add("machine: &m {token: a, install: {}, env: {A: 0x10, B: !!binary YQ==}}\ncluster: {<<: *m, id: null}\n---\n---\nkind: K\nname: [a]\n")
	f.Fuzz(func(t *testing.T, text string) {
		config, err := machineconfig.Parse([]byte(text))
		if err != nil {
			return
		}
		if changes := machineconfig.Diff(config, parse(t, text)); len(changes) > 0 {
			t.Errorf("differs from itself: %v", changes)
		}
	})
}

func TestHiddenTextIsInNoDiff(t *testing.T) {
	from := parse(t, "machine: {certSANs: [old.example.com], sysctls: {a: '12', b: '3'}}")
	to := parse(t, "machine: {certSANs: [k8s.new.example.com], sysctls: {a: '34', b: '4'}, registries: {mirrors: {new.example.com: {overridePath: true}}}}")
	want := []machineconfig.Change{
		{Op: machineconfig.Replace, Path: "machine.certSANs[0]", Old: machineconfig.Redacted, New: machineconfig.Redacted},
		{Op: machineconfig.Add, Path: `machine.registries.mirrors."(redacted)".overridePath`, New: "true"},
		{Op: machineconfig.Replace, Path: "machine.sysctls.a", Old: machineconfig.Redacted, New: machineconfig.Redacted},
		{Op: machineconfig.Replace, Path: "machine.sysctls.b", Old: "3", New: "4"},
	}
	if diff := cmp.Diff(want, machineconfig.Diff(from, to.Hiding([]string{"new.example.com", "34", "true"}))); diff != "" {
		t.Error(diff)
	}
}
