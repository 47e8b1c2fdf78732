package hardening

import (
	"strings"
	"testing"

	"lemnos.dev/lemnos/api/v1alpha1"
)

func TestOnlyAnErrorStallsAProfile(t *testing.T) {
	for patch, want := range map[string]struct {
		ready   bool
		message string
	}{
		"machine: {sysctls: {a: b}}":      {true, "valid config"},
		"machine: {certSANs: [a.b, a.b]}": {true, "warning: HardeningProfile[p].spec.patches[0]"},
		"machine: {token: a.b}":           {false, "may not change machine.token"},
	} {
		profile := &v1alpha1.HardeningProfile{Spec: v1alpha1.HardeningProfileSpec{Patches: []v1alpha1.HardeningPatch{{Inline: patch}}}}
		profile.Name = "p"
		if got := judge(profile); got.IsReady() != want.ready || got.IsStalled() == want.ready || !strings.Contains(got.Message, want.message) {
			t.Errorf("%s: got %#v, want %+v", patch, got, want)
		}
	}
}
