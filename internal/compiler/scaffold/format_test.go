package scaffold

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/yaml"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/yamldoc"
)

// roundTrip formats a cluster, and reads it back as kubectl would, in YAML 1.1.
func roundTrip(t *testing.T, want *v1alpha1.TalosCluster) []byte {
	t.Helper()
	text, err := Format(want)
	check(t, err)
	data, err := yaml.YAMLToJSONStrict(text)
	got := &v1alpha1.TalosCluster{}
	if err == nil {
		err = json.Unmarshal(data, got)
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Fatalf("%v\n%s\nin:\n%s", err, diff, text)
	}
	return text
}

func TestOverridesAreKept(t *testing.T) {
	tc := (&Options{Name: "prod"}).spec()
	tc.Spec.Profiles = map[string]v1alpha1.Profile{"bare": {}}
	tc.Spec.Rollout = &v1alpha1.Rollout{MaxUnavailable: new(intstr.FromString("25%"))}
	tc.Spec.Workers = []v1alpha1.Pool{{
		Name: "a", Profiles: []string{}, Replicas: new(int32(0)), Rollout: &v1alpha1.Rollout{MaxUnavailable: new(intstr.FromInt32(2))},
		MachineSettings: v1alpha1.MachineSettings{
			Labels: map[string]string{}, SetHostname: new(false), Image: &v1alpha1.Image{Overlay: &v1alpha1.Overlay{}},
			Patches: []v1alpha1.Patch{{Inline: "machine: {} \n", Late: true}},
		},
	}}
	tc.Spec.ControlPlane.Nodes = nil
	_, got, _ := strings.Cut(string(roundTrip(t, tc)), "/dev/sda\n")
	if diff := cmp.Diff(`  profiles:
    bare: {}
  rollout:
    maxUnavailable: 25%
  controlPlane: {}
  workers:
    - name: a
      profiles: []
      image:
        overlay: {}
      setHostname: false
      labels: {}
      replicas: 0
      patches:
        - late: true
          inline: |
            machine: {} `+`
      rollout:
        maxUnavailable: 2
`, got); diff != "" {
		t.Error(diff)
	}
}

func FuzzTextStaysText(f *testing.F) {
	for _, s := range []string{
		"", "1.10", "0644", "0x1F", "1e3", "1_000", "on", "N", "~", "null", "12:30:45", "2001:db8::", "2026-01-02", "<<", "=", "*a", "- a", "a: b #c",
		`{{ index .Values "a" }}`, `it's \`, " a", "a\n", "a\n\n", "\na", " a\nb", "\ta\nb", "a\n ", "a\r\nb", "---\n# a\n...", "\n", "a\u2028b\n", "\ufeffa\x00",
	} {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, s string) {
		// YAML bounds a key, and an escape makes four characters of a byte.
		if !utf8.ValidString(s) || len(s) > 250 {
			s = "plain"
		}
		tc := &v1alpha1.TalosCluster{}
		tc.Spec.ClusterEndpoint, tc.Spec.CAFingerprint, tc.Spec.CertSANs = s, s, []string{s, s}
		tc.Spec.Values, tc.Spec.Patches = map[string]string{s: s}, []v1alpha1.Patch{{Inline: s}}
		roots, problems := yamldoc.Parse(roundTrip(t, tc))
		check(t, problems.Err())
		if _, spec := yamldoc.Lookup(roots[0], "spec"); yamldoc.Text(spec, "clusterEndpoint") != s {
			t.Errorf("the loader would read %q", yamldoc.Text(spec, "clusterEndpoint"))
		}
	})
}

func TestTheDocumentedRenovateRuleFindsTheVersions(t *testing.T) {
	page, err := os.ReadFile("../../../docs/editors.md")
	check(t, err)
	_, sample, _ := strings.Cut(string(page), "```json\n")
	sample, _, _ = strings.Cut(sample, "```")
	var config struct {
		CustomManagers []struct{ ManagerFilePatterns, MatchStrings []string }
	}
	check(t, json.Unmarshal([]byte(sample), &config))
	manager := config.CustomManagers[0]

	r, err := Create(Options{Name: "a", Dir: t.TempDir(), Endpoint: "192.0.2.1", ControlPlanes: []string{"192.0.2.1"}, Talos: "1.6.7"}, now)
	check(t, err)
	if !regexp.MustCompile(strings.Trim(manager.ManagerFilePatterns[0], "/")).MatchString(r.ClusterFile) {
		t.Errorf("the rule overlooks %s", r.ClusterFile)
	}
	// Renovate uses RE2, as Go does.
	pattern := regexp.MustCompile(manager.MatchStrings[0])
	var got []string
	text := string(read(t, r.ClusterFile))
	for _, match := range pattern.FindAllStringSubmatchIndex(text, -1) {
		got = append(got, string(pattern.ExpandString(nil, "$datasource $depName $currentValue", text, match)))
	}
	if diff := cmp.Diff([]string{"github-releases siderolabs/talos v1.6.7", "docker ghcr.io/siderolabs/kubelet v1.29.3"}, got); diff != "" {
		t.Error(diff)
	}
}
