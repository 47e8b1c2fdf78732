package packbuild_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const plainChart = "  helm: {path: app, kubeVersion: v1.34.3}\n"

func chartOf(template string) tree {
	return tree{"app/Chart.yaml": "{apiVersion: v2, name: app, version: 1.0.0}", "app/templates/all.yaml": template}
}

func TestHooks(t *testing.T) {
	chart := chartOf(object("Service", "web", "") +
		object("Job", "migrate", `annotations: {helm.sh/hook: "pre-install, Pre-Upgrade", helm.sh/hook-weight: "1", note: kept}`) +
		object("Job", "uninstall", "annotations: {helm.sh/hook: pre-delete}") +
		object("Job", "odd", "annotations: {helm.sh/hook: some-day}") +
		object("Pod", "probe", "annotations: {helm.sh/hook: test-success}"))

	got := refusal(t, project(t, head+plainChart, chart),
		"Job migrate is a Helm hook (pre-install, pre-upgrade)", "Job uninstall is a Helm hook (pre-delete)", "Job odd is a Helm hook (some-day)")
	if strings.Contains(got, "probe") {
		t.Errorf("a test hook is refused:\n%s", got)
	}

	for policy, want := range map[string]struct{ objects, hooks string }{
		"drop": {"Service web", "Pod probe false, Job migrate false, Job uninstall false, Job odd false, "},
		"keep": {"Service web, Job migrate", "Pod probe false, Job migrate true, Job uninstall false, Job odd false, "},
	} {
		result := build(t, project(t, head+plainChart+"  hooks: "+policy, chart))
		var hooks strings.Builder
		for _, hook := range result.Hooks {
			fmt.Fprintf(&hooks, "%s %t, ", hook.Object, hook.Kept)
		}
		if objects := names(unpack(t, result)); objects != want.objects || hooks.String() != want.hooks {
			t.Errorf("%s: the objects are %s, and the hooks %s", policy, objects, &hooks)
		}
		if text := string(result.Artifact.YAML()); strings.Contains(text, "helm.sh/hook") || strings.Contains(text, "note: kept") != (policy == "keep") {
			t.Errorf("%s: the annotations are wrong:\n%s", policy, text)
		}
	}

	t.Run("in what helm template printed", func(t *testing.T) {
		refusal(t, project(t, head+"  manifests: [app/templates]", chart), "Job migrate is a Helm hook")
	})
}

func TestSecrets(t *testing.T) {
	manifests := tree{"all.yaml": `
{apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: Secret, metadata: {name: token}, stringData: {a: hunter2}}]}
---
{apiVersion: example.com/v1, kind: Secret, metadata: {name: custom}}
` + object("Secret", "token", "namespace: other")}
	with := func(allowed string) string {
		return project(t, head+"  namespace: shop\n  manifests: [all.yaml]\n  allowSecrets: ["+allowed+"]", manifests)
	}

	if got := refusal(t, with(""), "add token to", "Secret other/token is refused", "add other/token to"); strings.Contains(got, "hunter2") || strings.Contains(got, "custom") {
		t.Errorf("it says too much:\n%s", got)
	}
	if got := refusal(t, with("token"), "Secret other/token is refused"); strings.Contains(got, "add token") {
		t.Errorf("an allowed Secret is refused:\n%s", got)
	}
	result := build(t, with("shop/token, other/token, gone"))
	if result.Objects != 3 || len(result.Warnings) != 1 || !strings.Contains(result.Warnings.Error(), ":9: warning: spec.allowSecrets[2]: the pack has no Secret gone") {
		t.Errorf("%d objects, and:\n%v", result.Objects, result.Warnings)
	}

	t.Run("from a generator", func(t *testing.T) {
		refusal(t, project(t, head+"  kustomize: {path: app}", tree{"app/kustomization.yaml": "secretGenerator: [{name: token, literals: [a=b]}]"}), "Secret token-")
	})
}

func TestOutputThatChangesIsRefused(t *testing.T) {
	for template, want := range map[string]string{
		`data: {ok: a, password: {{ randAlpha 24 }}}`:       "differ in data.password\n",
		`data: {ca.crt: {{ (genCA "a" 1).Cert | b64enc }}}`: "differ in data[ca.crt]\n",
		`data: {year: "{{ now | date "2006" }}"}`:           "differ in data.year\n",
		`data: { {{ uuidv4 }}: a}`:                          "differ in data\n",
		`list: [a, {id: {{ uuidv4 }}}]`:                     "differ in list[1].id\n",
	} {
		chart := chartOf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\n" + template)
		refusal(t, project(t, head+plainChart, chart), "packbuild.yaml:7: error: spec.helm: ConfigMap settings is not reproducible", want)
	}
	sometimes := chartOf(`{{ if gt now.Year 2020 }}` + object("Service", "a", "") + "{{ end }}")
	refusal(t, project(t, head+plainChart, sometimes), "one render has 0 objects, and the next 1")
}

func TestTheDigestDependsOnlyOnTheInput(t *testing.T) {
	for _, source := range []string{chartFile("path: chart"), head + "  kustomize: {path: overlay/prod}\n"} {
		first := build(t, project(t, source, nil)).Artifact.Digest()
		moved := strings.Replace(source, "registry.example.com", "mirror.example.com", 1)
		if got := build(t, project(t, moved, nil)).Artifact.Digest(); got != first {
			t.Error("another folder and repository gave another digest")
		}
		if got := build(t, project(t, strings.Replace(source, "1.10", "1.11", 1), nil)).Artifact.Digest(); got == first {
			t.Error("another version gave the same digest")
		}
	}
}

func TestATemplateMayChangeItsValues(t *testing.T) {
	chart := chartOf(`{{ $_ := set .Values.a "n" (add1 .Values.a.n) }}` + object("Service", "web-{{ .Values.a.n }}", ""))
	if got := names(unpack(t, build(t, project(t, head+"  helm: {path: app, kubeVersion: v1.34.3, values: {a: {'n': 1}}}", chart)))); got != "Service web-2" {
		t.Errorf("got %s", got)
	}
}

func TestCreateNamespace(t *testing.T) {
	const enforce = "pod-security.kubernetes.io/enforce"
	for name, test := range map[string]struct {
		spec    string
		objects int
		labels  map[string]string
	}{
		"new":  {"namespace: shop\n  createNamespace: {labels: {" + enforce + ": privileged}}", 4, map[string]string{enforce: "privileged"}},
		"bare": {"namespace: shop\n  createNamespace: {}", 4, nil},
		"the source's own": {
			"namespace: prod\n  createNamespace: {labels: {" + enforce + ": privileged}}", 3, map[string]string{enforce: "privileged", "team": "edge"},
		},
	} {
		p := unpack(t, build(t, project(t, head+"  kustomize: {path: overlay/prod}\n  "+test.spec, nil)))
		first := p.Objects[0]
		if diff := cmp.Diff(test.labels, first.GetLabels()); diff != "" || len(p.Objects) != test.objects || first.GetKind() != "Namespace" || first.GetName() != p.Namespace {
			t.Errorf("%s: got %s\n%s", name, names(p), diff)
		}
	}
}
