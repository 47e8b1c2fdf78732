package v1alpha1

import (
	"testing"

	"k8s.io/apimachinery/pkg/util/validation"
)

func TestClusterPackNamesAreValidAndDistinct(t *testing.T) {
	if got := ClusterPackName("cilium", "1.19.6-1"); got != "cilium-1.19.6-1" {
		t.Errorf("got %s", got)
	}
	seen := map[string]string{}
	for _, version := range []string{"1.0-rc1", "1.0-RC1", "1.0_rc1", "1-0-rc1", "1..0", "1.-0"} {
		name := ClusterPackName("web", version)
		if problems := validation.IsDNS1123Subdomain(name); len(problems) > 0 || seen[name] != "" {
			t.Errorf("%s gives %s, as does %q: %v", version, name, seen[name], problems)
		}
		seen[name] = version
	}
}
