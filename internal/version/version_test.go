package version_test

import (
	"cmp"
	"encoding/json"
	"testing"

	"github.com/siderolabs/talos/pkg/machinery/api/machine"
	"github.com/siderolabs/talos/pkg/machinery/compatibility"

	"lemnos.dev/lemnos/internal/version"
)

func TestParse(t *testing.T) {
	for in, want := range map[string]string{
		"v1.12.6": "v1.12.6", "1.10.0": "v1.10.0", "V1.12.6": "v1.12.6",
		"v1.14.0-rc.1": "v1.14.0-rc.1", "v1.34.3+build.1": "v1.34.3",
		"": "", "1.12": "", "latest": "", "v1.012.6": "", "v1.12.6.1": "", "v1.12.6-": "",
	} {
		got, err := version.Parse(in)
		if (err != nil) != (want == "") || err == nil && got.String() != want {
			t.Errorf("Parse(%q) = %v, %v; want %q", in, got, err, want)
		}
	}
}

func TestCompareFollowsSemanticVersioning(t *testing.T) {
	ascending := []string{"1.9.9", "1.10.0-1", "1.10.0-alpha", "1.10.0-alpha.2", "1.10.0-alpha.10", "1.10.0-beta.0", "1.10.0", "1.10.1", "2.0.0"}
	for i, a := range ascending {
		for j, b := range ascending {
			if got := version.MustParse(a).Compare(version.MustParse(b)); got != cmp.Compare(i, j) {
				t.Errorf("%s compared with %s is %d", a, b, got)
			}
		}
	}
}

func TestJSONRoundTrip(t *testing.T) {
	for _, want := range []version.Version{{}, version.MustParse("1.14.0-rc.1")} {
		data, err := json.Marshal(want)
		got := version.MustParse("9.9.9")
		if err != nil || json.Unmarshal(data, &got) != nil || got != want {
			t.Errorf("%v came back as %v through %s", want, got, data)
		}
	}
}

func TestTableAgreesWithMachinery(t *testing.T) {
	parse := func(v version.Version) *compatibility.TalosVersion {
		parsed, err := compatibility.ParseTalosVersion(&machine.VersionInfo{Tag: v.String()})
		if err != nil {
			t.Fatal(err)
		}
		return parsed
	}
	for talos, _ := version.KnownTalos(); talos.Compare(version.NewestContract()) <= 0; talos.Minor++ {
		release, _ := version.TalosRelease(talos)
		for minor := range 40 {
			other := version.Version{Major: 1, Minor: minor, Patch: 1}
			kubernetes, err := compatibility.ParseKubernetesVersion(other.String()[1:])
			if err != nil {
				t.Fatal(err)
			}
			if got := release.Supports(other); got != (kubernetes.SupportedWith(parse(talos)) == nil) {
				t.Errorf("Talos %s supports Kubernetes %s: %t", talos, other, got)
			}
			if got := release.InstallsOver(other); got != (parse(talos).UpgradeableFrom(parse(other)) == nil) {
				t.Errorf("Talos %s installs over %s: %t", talos, other, got)
			}
		}
	}
}

func TestEveryReleaseSupportsItsDefaultKubernetes(t *testing.T) {
	talos, newest := version.KnownTalos()
	for ; talos.Compare(newest) <= 0; talos.Minor++ {
		if release, ok := version.TalosRelease(talos); !ok || !release.Supports(release.DefaultKubernetes) {
			t.Errorf("Talos %s: %+v", talos, release)
		}
	}
	if _, ok := version.TalosRelease(talos); ok {
		t.Errorf("Talos %s is beyond the table, yet known", talos)
	}
}
