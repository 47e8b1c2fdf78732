package render_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/engine/render"
)

func profile(t *testing.T, text string) (spec v1alpha1.HardeningProfileSpec) {
	t.Helper()
	check(t, yaml.UnmarshalStrict([]byte(text), &spec))
	return spec
}

func hardened(t *testing.T, tc *v1alpha1.TalosCluster, profiles map[string]v1alpha1.HardeningProfileSpec) (cp, worker render.Config) {
	t.Helper()
	c, problems := cluster.Resolve(tc, cluster.Inputs{Hardening: profiles})
	check(t, problems.Err())
	r, err := render.New(c, testSecrets(t))
	check(t, err)
	cp, err = r.Node("cp", render.Versions{})
	check(t, err)
	worker, err = r.Node("worker", render.Versions{})
	check(t, err)
	return cp, worker
}

func TestHardeningLiesBetweenTheSettingsAndThePatches(t *testing.T) {
	tc := spec(t, `{hardeningProfiles: [outer], nameservers: [192.0.2.53], certSANs: [setting], patches: [{inline: "machine: {sysctls: {a: patch}, certSANs: [patch]}"}]}`)
	tc.Spec.Workers[0].Nodes[0].HardeningProfiles = []string{"inner", "outer"}
	cp, worker := hardened(t, tc, map[string]v1alpha1.HardeningProfileSpec{
		"outer": profile(t, `{sysctls: {a: outer, b: outer, c: "010"}, patches: [{inline: "machine: {certSANs: [outer]}"}, {role: controlplane, inline: "machine: {certSANs: [role]}"}]}`),
		"inner": profile(t, `{sysctls: {a: inner, b: inner}, patches: [{inline: "machine: {certSANs: [inner]}"}]}`),
	})
	contains(t, cp, `sysctls: a: patch b: outer c: "010"`)
	contains(t, worker, `sysctls: a: patch b: inner c: "010"`)
	if got := parse(t, cp).Machine().Security().CertSANs(); !slices.Equal(got, []string{"setting", "outer", "role", "patch"}) {
		t.Errorf("the control plane has %v", got)
	}
	if got := parse(t, worker).Machine().Security().CertSANs(); !slices.Equal(got, []string{"setting", "outer", "inner", "patch"}) {
		t.Errorf("the worker has %v", got)
	}
}

func TestCheckHardening(t *testing.T) {
	for name, tt := range map[string]struct{ spec, want string }{
		"nothing":          {`{}`, "spec: the profile is empty"},
		"a blank sysctl":   {`{sysctls: {a.b: ""}}`, "spec.sysctls[a.b]: required"},
		"a blank patch":    {`{patches: [{role: worker}]}`, "spec.patches[0].inline: required"},
		"an unknown role":  {`{patches: [{role: all, inline: "machine: {}"}]}`, "spec.patches[0].role: unknown value \"all\"\n  fix: Use one of controlplane, worker."},
		"an unknown field": {`{patches: [{inline: "machine: {kublet: {}}"}]}`, "spec.patches[0]: Talos has no field machine.kublet"},
		"a token":          {`{patches: [{inline: "machine: {token: a.b}"}]}`, "spec.patches[0]: a patch may not change machine.token"},
		"the endpoint":     {`{patches: [{inline: "cluster: {controlPlane: {endpoint: 'https://a:6443'}}"}]}`, "spec.patches[0]: a hardening profile's patch may not change"},
		"etcd on a worker": {`{patches: [{inline: "cluster: {etcd: {extraArgs: {a: b}}}"}]}`, "on: sample-worker"},
	} {
		t.Run(name, func(t *testing.T) {
			problems := render.CheckHardening("a.b", profile(t, tt.spec))
			if len(problems) != 1 || problems[0].Severity != diag.Error || cluster.HardeningName(problems[0].Field) != "a.b" || !strings.Contains(problems.Error(), tt.want) {
				t.Errorf("got:\n%v\nwant one error with:\n%s", problems, tt.want)
			}
		})
	}
}

func TestTheBaselineProfilePassesStrictValidation(t *testing.T) {
	text, err := os.ReadFile("../../../examples/hardening/baseline.yaml")
	check(t, err)
	var example v1alpha1.HardeningProfile
	check(t, yaml.UnmarshalStrict(text, &example))
	if problems := render.CheckHardening(example.Name, example.Spec); len(problems) > 0 {
		t.Error(problems)
	}

	cp, worker := hardened(t, spec(t, "hardeningProfiles: [baseline]"), map[string]v1alpha1.HardeningProfileSpec{example.Name: example.Spec})
	contains(t, cp, "enable-admission-plugins: DenyServiceExternalIPs")
	for _, cfg := range []render.Config{cp, worker} {
		contains(t, cfg, `net.ipv4.conf.all.send_redirects: "0"`)
		contains(t, cfg, "podPidsLimit: 16384")
		validateStrictly(t, cfg, "metal")
	}
}
