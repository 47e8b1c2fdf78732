package packbuild_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestABadFile(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a bad file led to a download") }))
	defer server.Close()

	const manifests = "  manifests: [a.yaml]\n"
	edit := func(from, to string) string { return strings.Replace(head, from, to, 1) + manifests }
	helm := func(fields string) string { return head + "  helm: {kubeVersion: v1.34.3, " + fields + "}" }
	remote := func(repository, version string) string {
		return helm("chart: a, repository: '" + repository + "', version: '" + version + "'")
	}
	for _, test := range []struct{ name, file, want string }{
		{"empty", "", ":1: error: the file is empty"},
		{"not YAML", head + "\tmanifests: []", ":7: error: invalid YAML"},
		{"two documents", head + manifests + "---\n" + head, ":9: error: a second document"},
		{"another kind", edit("PackBuild", "TalosCluster"), `:2: error: kind: unknown value "TalosCluster"`},
		{"another group", edit("packs.", ""), ":1: error: apiVersion: unknown value"},
		{"a misspelt field", edit("version: 1.10", "vrsion: 1.10"), ":5: error: spec.vrsion: unknown field\n  fix: Did you mean \"version\"?"},
		{"a misplaced field", head + manifests + "  releaseName: a", "a field of that name under spec.helm."},
		{"a field set twice", head + manifests + manifests, ":8: error: spec.manifests: set twice"},
		{"the wrong type", head + manifests + "  createNamespace: true\n  namespace: a", ":8: error: spec.createNamespace: expected a mapping"},
		{"no name", edit("name: web", ""), "metadata.name: required"},
		{"a bad name", edit("name: web", "name: Web"), `:3: error: metadata.name: the name "Web" must be`},
		{"a bad version", edit("1.10", "1.0.0+a"), `:5: error: spec.version: the version "1.0.0+a" must be`},
		{"a repository with no host", edit("registry.example.com/", ""), ":6: error: spec.repository: a repository is a host and a path"},
		{"a repository with a tag", edit("packs/web", "packs/web:1"), "no scheme, tag or digest"},
		{"a repository with a scheme", edit("registry.", "oci://registry."), "no scheme, tag or digest"},
		{"a bad pull secret", head + manifests + "  pullSecretName: A", ":8: error: spec.pullSecretName:"},
		{"a bad namespace", head + manifests + "  namespace: a.b", ":8: error: spec.namespace:"},
		{"no namespace to create", head + manifests + "  createNamespace: {}", "there is no namespace to create"},
		{"a bad label", head + manifests + "  namespace: a\n  createNamespace: {labels: {a: b c}}", ":9: error: spec.createNamespace.labels[a]:"},
		{"an unknown policy", head + manifests + "  hooks: run", `:8: error: spec.hooks: unknown value "run"`},
		{"no source", head, ":4: error: spec: there is no source"},
		{"two sources", head + "  kustomize: {path: a}\n" + manifests, ":8: error: spec.manifests: a second source, beside kustomize"},
		{"no overlay", head + "  kustomize: {}", "spec.kustomize.path: required"},
		{"no chart", helm(""), "there is no chart"},
		{"two charts", helm("path: a, chart: a"), "takes no repository, chart or version"},
		{"no chart name", helm("repository: '" + server.URL + "', version: 1.0.0"), "spec.helm.chart: required"},
		{"a range of versions", remote(server.URL, "^1.2"), "one exact version"},
		{"an alias for a repository", remote("stable", "1.0.0"), "starts with https:// or oci://"},
		{"a login in the address", remote("http://a:hunter2@"+server.Listener.Addr().String(), "1.0.0"), "must not hold a login"},
		{"no Kubernetes version", head + "  helm: {path: chart}", "spec.helm.kubeVersion: required"},
		{"a bad Kubernetes version", head + "  helm: {path: chart, kubeVersion: latest}", "spec.helm.kubeVersion: could not parse"},
		{"a bad release name", helm("path: chart, releaseName: A"), "spec.helm.releaseName: invalid release name"},
		{"values as a file name", helm("path: chart, values: first.yaml"), "spec.helm.values: expected a mapping"},
	} {
		t.Run(test.name, func(t *testing.T) {
			if got := refusal(t, project(t, test.file, nil), test.want); strings.Count(got, "error:") != 1 || strings.Contains(got, "hunter2") {
				t.Errorf("it says too much:\n%s", got)
			}
		})
	}
}

func TestABadSource(t *testing.T) {
	const manifests = "  manifests: [a.yaml]"
	helm := func(fields string) string { return "  helm: {kubeVersion: v1.34.3, " + fields + "}" }
	service := object("Service", "a", "")
	for _, test := range []struct {
		name, spec string
		files      tree
		want       string
	}{
		{"a missing manifest", manifests, nil, ":7: error: spec.manifests[0]: a.yaml does not exist"},
		{"a folder without manifests", "  manifests: [overlay]", nil, "overlay: the folder has no .yaml"},
		{"no objects", manifests, tree{"a.yaml": "# Nothing."}, "it has no objects"},
		{"an object with no name", manifests, tree{"a.yaml": service + object("Service", "", "")}, "a.yaml: document 2: the Service has no metadata.name"},
		{"an object twice", manifests, tree{"a.yaml": service + object("Service", "a", "namespace: default")}, "it has Service default/a twice"},
		{"a missing overlay", "  kustomize: {path: a}", nil, "spec.kustomize.path: a does not exist"},
		{"a folder that is no overlay", "  kustomize: {path: overlay}", nil, "unable to find one of 'kustomization.yaml'"},
		{"a chart in an overlay", "  kustomize: {path: a}", tree{"a/kustomization.yaml": "helmCharts: [{name: a}]"}, "--enable-helm"},
		{"a missing chart", helm("path: a"), nil, "spec.helm.path: a does not exist"},
		{"a folder that is no chart", helm("path: overlay"), nil, "Chart.yaml file is missing"},
		{"missing values", helm("path: chart, valuesFiles: [first.yaml, a.yaml]"), nil, "spec.helm.valuesFiles[1]: a.yaml does not exist"},
		{"values that are a list", helm("path: chart, valuesFiles: [a.yaml]"), tree{"a.yaml": "- a"}, "spec.helm.valuesFiles[0]: a.yaml: cannot unmarshal"},
		{"values against the schema", helm("path: chart, values: {replicas: many}"), nil, "'/replicas': got string, want integer"},
		{"an old Kubernetes", "  helm: {path: chart, kubeVersion: v1.29.0}", nil, "needs Kubernetes >= 1.30.0, and kubeVersion is v1.29.0"},
		{"a library", plainChart, tree{"app/Chart.yaml": "{apiVersion: v2, name: a, version: 1.0.0, type: library}"}, "library chart"},
		{
			"a missing dependency", plainChart, tree{"app/Chart.yaml": "{apiVersion: v2, name: a, version: 1.0.0, dependencies: [{name: db}]}"},
			"depends on db, which its charts folder lacks",
		},
		{"a template that fails", plainChart, chartOf(`{{ required "set a host" .Values.host }}`), "(app/templates/all.yaml:1:3): set a host"},
		{"a template that is not YAML", plainChart, chartOf("a: b: c"), "app/templates/all.yaml: document 1: yaml:"},
	} {
		t.Run(test.name, func(t *testing.T) { refusal(t, project(t, head+test.spec, test.files), test.want) })
	}
}
