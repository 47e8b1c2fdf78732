package render_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/engine/render"
)

func template(text string) []v1alpha1.Patch { return []v1alpha1.Patch{{Inline: text, Template: true}} }

func TestTemplatesSeeEachLayersValues(t *testing.T) {
	t.Parallel()
	tc := spec(t, `{values: {zone: cluster, rack: cluster, row: cluster, port: "7446"}, workers: [{values: {rack: pool, row: pool}, nodes: [{values: {row: "1.10"}}]}]}`)
	tc.Spec.Patches = template(`
machine:
  certSANs:
  {{- range .Cluster.ControlPlanes }}
    - {{ .Name }}.{{ $.Cluster.Name }}
  {{- end }}
  features: {kubePrism: {port: {{ .Values.port }}}}
  env:
    SCRIPT: echo $HOME ${x} $$
    PLACE: {{ .Values.zone }}/{{ .Values.rack }}/{{ .Pool.Name | default "none" }}/{{ .Node.Address }}
    ROW: {{ .Values.row }}
    SPARE: {{ get .Values "spare" | default "none" }}
`)
	contains(t, node(t, tc, "worker"), `env: PLACE: cluster/pool/pool/192.0.2.21 ROW: "1.10" SCRIPT: echo $HOME ${x} $$ SPARE: none`)
	contains(t, node(t, tc, "worker"), "certSANs: - cp.test")
	contains(t, node(t, tc, "worker"), "port: 7446")
	contains(t, node(t, tc, "cp"), "PLACE: cluster/cluster/none/192.0.2.11")

	tc.Spec.Patches = inline(`machine: {env: {A: "{{ .Values.zone }}"}}`)
	contains(t, node(t, tc, "cp"), "A: '{{ .Values.zone }}'")
}

func TestAValueStaysText(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(2, 0))
	for range 150 {
		value, tc := awkward(random), spec(t)
		tc.Spec.Values = map[string]string{"v": value}
		tc.Spec.Patches = template(`
machine:
  sysctls: {flow: {{ .Values.v }}, last: x}
  env:
    PLAIN: {{ .Values.v }}
    SINGLE: '{{ .Values.v }}'
    DOUBLE: "{{ .Values.v }}"
    BLOCK: |-
      {{ .Values.v }}
`)
		r, err := render.New(resolve(t, tc), nil)
		check(t, err)
		cfg, err := r.Node("worker", render.Versions{})
		if err != nil {
			t.Fatalf("%q: %v", value, err)
		}
		m := parse(t, cfg).Machine()
		for i, got := range []string{m.Sysctls()["flow"], m.Env()["PLAIN"], m.Env()["SINGLE"], m.Env()["DOUBLE"], m.Env()["BLOCK"]} {
			if got != value || len(m.Env()) != 4 || len(m.Sysctls()) != 2 {
				t.Fatalf("in place %d, %q came out as %q:\n%s", i, value, got, cfg.Bytes)
			}
		}
	}
}

func TestATemplatesProblemsHaveItsLines(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]struct {
		line    int
		message string
	}{
		"machine:\n  env:\n    A: {{ .Values.zome }}":                                    {3, `the value "zome" is not set`},
		"machine:\n  env:\n    A: {{ index .Values \"a-b\" }}":                           {3, `the value "a-b" is not set`},
		"machine:\n  env: {{ .Node.Rack }}":                                              {2, "no field Rack"},
		"machine:\n  env: {{ toYaml .Values }}":                                          {2, `function "toYaml" not defined`},
		"machine:\n  certSANs:\n{{ range 3 }}\n  - a{{ . }}\n{{ end }}\n  evn: {}":       {6, "no field machine.evn"},
		"machine:\n  features:\n    kubePrism: {port: {{ .Values.zone }}}":               {3, "expects a number"},
		"{{ range 1000000000 }}{{ end }}":                                                {1, "more than the limit of 100000 times"},
		`{{ $x := "ab" }}{{ range 99 }}{{ $x = print $x $x }}{{ end }}`:                  {1, "more than the limit of 8 MiB"},
		`{{ define "a" }}{{ template "a" }}{{ template "a" }}{{ end }}{{ template "a"}}`: {0, "cannot define others"},
	} {
		tc := spec(t, "values: {zone: a}")
		tc.Spec.Patches = template(text)
		_, problems := render.Check(resolve(t, tc), nil)
		if len(problems) != 1 || problems[0].TextLine != want.line || !strings.Contains(problems[0].Message, want.message) {
			t.Errorf("%q: got %#v", text, problems)
		}
	}
}

func TestWhatIsMadeOfASecretValueIsHidden(t *testing.T) {
	t.Parallel()
	tc := spec(t)
	tc.Spec.Patches = template(`{{ $pin := .Values.pin }}machine: {sysctls: {a: "pin {{ $pin | b64enc }}", b: "{{ .Node.Name }}"}}`)
	inputs := cluster.Inputs{Values: map[string]cluster.Value{"pin": {Text: "1234", Secret: true}}}
	c, problems := cluster.Resolve(tc, inputs)
	check(t, problems.Err())
	r, problems := render.Check(c, nil)
	check(t, problems.Err())
	cfg, err := r.Node("cp", render.Versions{})
	check(t, err)
	if want := []string{"1234", "pin MTIzNA=="}; !slices.Equal(cfg.Hidden, want) {
		t.Errorf("hidden: %q, want %q", cfg.Hidden, want)
	}

	tc.Spec.Patches = template(`machine: {time: {bootTimeout: {{ .Values.pin }}s}}`)
	c, _ = cluster.Resolve(tc, inputs)
	r, _ = render.Check(c, nil)
	if cfg, err = r.Node("cp", render.Versions{}); err != nil || !slices.Contains(cfg.Hidden, "20m34s") {
		t.Errorf("as Talos spells it, it is not among %q: %v", cfg.Hidden, err)
	}

	for _, text := range []string{`{{ range b64enc .Values.pin }}{{ end }}`, `{{ index .Values (b64enc .Values.pin) }}`} {
		tc.Spec.Patches = template(text)
		c, _ = cluster.Resolve(tc, inputs)
		if _, problems := render.Check(c, nil); !problems.HasErrors() || strings.Contains(problems.Error(), "MTIz") {
			t.Errorf("got %v", problems)
		}
	}

	tc.Spec.Patches = template(`machine: {network: {interfaces: [{interface: a, addresses: [{{ .Values.pin }}]}]}}`)
	c, _ = cluster.Resolve(tc, inputs)
	if _, problems := render.Check(c, nil); !problems.HasErrors() || strings.Contains(problems.Error(), "1234") {
		t.Errorf("got %v", problems)
	}
}

func TestATemplateThatCannotUseAStandInIsLeftOut(t *testing.T) {
	t.Parallel()
	tc := spec(t)
	tc.Spec.Patches = template(`machine: {sysctls: {a: {{ .Values.a | b64dec }}}}`)
	c, _ := cluster.Resolve(tc, cluster.Inputs{Values: map[string]cluster.Value{"a": {Text: cluster.StandIn("x"), Sealed: true}}})
	if _, problems := render.Check(c, nil); len(problems) != 1 || problems.HasErrors() || !strings.Contains(problems[0].Message, "left out") {
		t.Errorf("got %v", problems)
	}
}
