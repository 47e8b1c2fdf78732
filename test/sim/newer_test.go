package sim

import (
	"strings"
	"testing"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/engine/plan"
)

func TestADocumentOfANewerKindWaitsForItsTalos(t *testing.T) {
	t.Parallel()
	formed(t, shape{controlPlanes: 1}, func(r *rig) {
		r.patch("{apiVersion: v1alpha1, kind: TCPProbeConfig, name: proxy, endpoint: 'proxy.example:3128'}")
		r.blocked(plan.ReasonConfigTooNew, "TCPProbeConfig")

		r.spec.TalosVersion = "v1.13.9"
		r.converge()
		r.expectAsDeclared()
		r.spec.Patches = nil
		if p := r.plan(); len(p.Steps) != 1 || !strings.HasPrefix(p.Steps[0].Diff[0].Path, "TCPProbeConfig/proxy") {
			r.t.Errorf("the node does not hold the document: %+v", p.Steps)
		}
	})
}

func TestABondWithTheVIPFormsUnderEitherContract(t *testing.T) {
	t.Parallel()
	for _, talos := range []string{"v1.11.6", "v1.12.6"} {
		scenario(t, shape{controlPlanes: 1, talos: talos}, func(r *rig) {
			r.node("cp-0").Network = &v1alpha1.Network{Interfaces: []v1alpha1.Interface{{
				Name: "bond0", Bond: &v1alpha1.Bond{Links: []string{r.sandbox.Hosts[0].MAC}},
				VLANs: []v1alpha1.VLAN{{ID: 7, Addressing: v1alpha1.Addressing{Addresses: []string{r.hosts["cp-0"] + "/24"}}}},
			}}}
			r.converge()
			// This asks Kubernetes through the VIP.
			r.expectAsDeclared()
		})
	}
}

func TestAStandInNeverReachesAMachine(t *testing.T) {
	t.Parallel()
	scenario(t, shape{controlPlanes: 1}, func(r *rig) {
		r.spec.Patches = []v1alpha1.Patch{{Template: true, Inline: "machine: {sysctls: {a: {{ .Values.a }}}}"}}
		tc := &v1alpha1.TalosCluster{Spec: r.spec}
		tc.Name = "sim"
		c, problems := cluster.Resolve(tc, cluster.Inputs{Values: map[string]cluster.Value{"a": {Text: cluster.StandIn("x"), Sealed: true}}})
		r.check(problems.Err())
		if _, err := engine.New(r.t.Context(), engine.Config{Cluster: c, Secrets: r.secrets, Dial: r.sandbox.Dial}); err == nil {
			r.t.Error("an engine took a cluster with a value that was not read")
		}
	})
}
