package render_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/siderolabs/talos/pkg/machinery/config/encoder"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/engine/render"
	"lemnos.dev/lemnos/internal/yamldoc"
)

func TestPatchForms(t *testing.T) {
	t.Parallel()
	const (
		links  = "machine: {network: {interfaces: [{interface: a, mtu: 1400, addresses: [198.51.100.1/24]}, {interface: b, addresses: [198.51.100.2/24]}]}}"
		volume = "{apiVersion: v1alpha1, kind: UserVolumeConfig, name: data, provisioning: {diskSelector: {match: 'true'}, minSize: 1GiB}}"
		newer  = "{apiVersion: v1alpha1, kind: VRFConfig, name: red, table: '7', links: [a], up: true}"
	)
	for name, tt := range map[string]struct{ first, second, want string }{
		"a list is replaced": {
			"machine: {certSANs: [a, b]}", "machine: {certSANs: [{$patch: replace}, c]}", "certSANs: - c kubelet:",
		},
		"a list is emptied": {"machine: {certSANs: [a]}", "machine: {certSANs: [{$patch: replace}]}", "certSANs: [] kubelet:"},
		"a list in one link is replaced": {
			links, "machine: {network: {interfaces: [{interface: a, addresses: [{$patch: replace}, 198.51.100.3/24]}]}}",
			"- interface: a addresses: - 198.51.100.3/24 mtu: 1400 - interface: b addresses: - 198.51.100.2/24 install:",
		},
		"a free-form list of Talos's is replaced": {
			"{}", "cluster: {apiServer: {admissionControl: [{name: PodSecurity, configuration: {exemptions: {namespaces: [{$patch: replace}, a]}}}]}}",
			"exemptions: namespaces: - a runtimeClasses:",
		},
		"a mapping is replaced": {"machine: {sysctls: {a: x}}", "machine: {sysctls: {$patch: replace, b: z}}", "sysctls: b: z features:"},
		"a document is replaced": {
			volume, "{apiVersion: v1alpha1, kind: UserVolumeConfig, name: data, $patch: replace, volumeType: directory}", "name: data volumeType: directory",
		},
		"anchors and merge keys": {"{}", "machine: {sysctls: &s {a: x}, sysfs: {<<: *s, b: z}}", "sysfs: a: x b: z"},
		"a newer kind passes":    {newer, "{}", `--- apiVersion: v1alpha1 kind: VRFConfig name: red links: - a table: "7" up: true`},
		"a newer kind merges": {
			newer, "{apiVersion: v1alpha1, kind: VRFConfig, name: red, links: [b], table: '8', up: {$patch: delete}}", `name: red links: - a - b table: "8"`,
		},
		"a newer kind's list is replaced": {newer, "{apiVersion: v1alpha1, kind: VRFConfig, name: red, links: [{$patch: replace}, b]}", "links: - b table:"},
		"JSON operations beside other documents": {
			newer, "[{op: remove, path: /cluster/apiServer/admissionControl}]", "kube-apiserver:v1.34.3 auditPolicy:",
		},
	} {
		t.Run(name, func(t *testing.T) {
			tc := spec(t)
			tc.Spec.ControlPlane.Patches = inline(tt.first, tt.second)
			contains(t, node(t, tc, "cp"), tt.want)
		})
	}

	tc := spec(t)
	tc.Spec.Patches = append(inline(volume), v1alpha1.Patch{
		Inline: "[{op: replace, path: /provisioning/minSize, value: 2GiB}]", Target: &v1alpha1.PatchTarget{Kind: "UserVolumeConfig", Name: "data"},
	})
	contains(t, node(t, tc, "cp"), "minSize: 2GiB")
	tc.Spec.Patches[1].Target.Name = "other"
	if _, problems := render.Check(resolve(t, tc), nil); len(problems) != 1 || problems[0].Message != "the config has no document UserVolumeConfig other" {
		t.Errorf("got %v", problems)
	}
}

func TestAnUnknownKindIsAWarningUnlessItIsASlip(t *testing.T) {
	t.Parallel()
	for kind, tt := range map[string]struct {
		severity diag.Severity
		message  string
	}{
		"TCPProbeConfig":      {diag.Warning, "is from Talos v1.13"},
		"TeleportConfig":      {diag.Warning, "passes it on unchecked"},
		"UserVolumConfig":     {diag.Error, "unknown document kind"},
		"UserVolume":          {diag.Error, "unknown document kind"},
		"linkconfig":          {diag.Error, "unknown document kind"},
		"TCPProbConfig":       {diag.Error, "unknown document kind"},
		"KubeAPIServerConfig": {diag.Error, "would hide versions"},
	} {
		t.Run(kind, func(t *testing.T) {
			tc := spec(t)
			tc.Spec.Patches = inline("apiVersion: v1alpha1\nkind: " + kind + "\nname: a")
			_, problems := render.Check(resolve(t, tc), nil)
			if len(problems) != 1 || problems[0].Severity != tt.severity || problems[0].TextLine != 2 || !strings.Contains(problems[0].Message, tt.message) {
				t.Errorf("got %v", problems)
			}
		})
	}
}

// awkward returns text made of what YAML treats specially.
func awkward(random *rand.Rand) string {
	pieces := []string{"\n", "\n\n", " ", "\t", "a", "1", "#", ": ", "- ", "---", "...", "'", `"`, `\`, "{", "]", ",", "*", "&", "!", "|", ">", "$", "é", "null", "<<", "{{"}
	var text strings.Builder
	for range random.IntN(6) {
		text.WriteString(pieces[random.IntN(len(pieces))])
	}
	return text.String()
}

func TestConfigsAreEncodedAsMachineryEncodesThem(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 0))
	for range 150 {
		plain := awkward(random)
		text := strconv.Quote(plain)
		tc := spec(t)
		tc.Spec.Patches = inline(fmt.Sprintf(`{machine: {files: [{op: create, path: /var/a, content: %s}], env: {A: %[1]s}}, cluster: {inlineManifests: [{name: a, contents: %[1]s}]}}`, text),
			"[{op: add, path: /debug, value: true}]", "machine: {certSANs: [{$patch: replace}]}")
		r, err := render.New(resolve(t, tc), nil)
		check(t, err)
		cfg, err := r.Node("worker", render.Versions{})
		check(t, err)
		want, err := parse(t, cfg).EncodeBytes(encoder.WithComments(encoder.CommentsDisabled))
		check(t, err)
		files, err := parse(t, cfg).Machine().Files()
		check(t, err)
		// Machinery miswrites some text, where Lemnos must differ from it.
		if got := files[0].Content(); got != plain || !bytes.Equal(cfg.Bytes, want) && !yamldoc.NeedsQuotes(plain) {
			t.Fatalf("with %s, read back as %q, got:\n%s\nwant:\n%s", text, got, cfg.Bytes, want)
		}
	}
}
