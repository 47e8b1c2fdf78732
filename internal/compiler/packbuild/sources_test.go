package packbuild_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"lemnos.dev/lemnos/internal/pack/artifact"
	"lemnos.dev/lemnos/internal/pack/registrytest"
)

const (
	chartVersion = "1.2.3+build.4"
	chartArchive = "web-" + chartVersion + ".tgz"
	inlineValues = `{replicas: 3, settings: {removed: null, bare: yes, quoted: "yes", octal: 010, text: "1.10"}}`
)

func chartFile(source string) string {
	return head + `  namespace: shop
  helm:
    ` + source + `
    releaseName: blue
    kubeVersion: v1.34.3
    apiVersions: [monitoring.coreos.com/v1]
    valuesFiles: [first.yaml, second.yaml]
    values: ` + inlineValues + "\n"
}

func remoteChart(repository, chart, version string) string {
	return chartFile("repository: " + repository + "\n    chart: " + chart + "\n    version: " + version)
}

func localDigest(t *testing.T) string {
	return build(t, project(t, chartFile("path: chart"), nil)).Artifact.Digest()
}

// packaged returns a folder with the chart as Helm packages it.
func packaged(t *testing.T) string {
	dir := t.TempDir()
	run(t, "testdata", "helm", "package", "chart", "--destination", dir)
	return dir
}

func TestAChartEqualsHelmTemplate(t *testing.T) {
	path := project(t, chartFile("path: chart"), tree{"inline.yaml": inlineValues})
	want := decode(t, run(t, filepath.Dir(path), "helm", "template", "blue", "chart", "--namespace", "shop", "--include-crds", "--skip-tests",
		"--kube-version", "v1.34.3", "--api-versions", "monitoring.coreos.com/v1", "-f", "first.yaml", "-f", "second.yaml", "-f", "inline.yaml"))

	got := unpack(t, build(t, path))
	if diff := cmp.Diff(artifact.Pack{Name: "web", Version: "1.10", Namespace: "shop", Objects: want}, got); diff != "" {
		t.Error(diff)
	}
	const all = "CustomResourceDefinition widgets.example.com, ServiceAccount store, ConfigMap blue-web, Deployment shop/blue-web, ServiceMonitor blue-web, Widget blue-web"
	if names(got) != all {
		t.Errorf("got %s", names(got))
	}
}

func TestAnOverlayEqualsKustomizeBuild(t *testing.T) {
	want := decode(t, run(t, "testdata", "kustomize", "build", "overlay/prod"))
	got := unpack(t, build(t, project(t, head+"  kustomize: {path: overlay/prod}\n", nil)))
	if diff := cmp.Diff(want, got.Objects); diff != "" || len(want) != 3 {
		t.Errorf("of %d objects: %s", len(want), diff)
	}
}

func TestManifestsKeepTheirOrder(t *testing.T) {
	file := head + "  manifests: [last.txt, app]\n"
	got := unpack(t, build(t, project(t, file, tree{
		"last.txt":           "\ufeff" + strings.ReplaceAll(object("Service", "z", ""), "\n", "\r\n"),
		"app/b.json":         `{"apiVersion": "v1", "kind": "List", "items": [{"apiVersion": "v1", "kind": "Service", "metadata": {"name": "b"}}]}`,
		"app/a.yml":          "# A comment.\n" + object("Service", "a", "") + "---\n",
		"app/packbuild.yaml": file,
		"app/README.md":      "Not a manifest.",
		"app/deeper/c.yaml":  object("Service", "c", ""),
	})))
	if names(got) != "Service z, Service a, Service b" || got.Namespace != "default" {
		t.Errorf("got %s, for the namespace %q", names(got), got.Namespace)
	}
}

func TestAChartFromAnArchive(t *testing.T) {
	if got := build(t, project(t, chartFile("path: "+filepath.Join(packaged(t), chartArchive)), nil)).Artifact.Digest(); got != localDigest(t) {
		t.Error("it differs from the chart in a folder")
	}
}

func TestAChartFromARepository(t *testing.T) {
	dir := packaged(t)
	run(t, dir, "helm", "repo", "index", ".")
	server := httptest.NewServer(http.StripPrefix("/charts", http.FileServer(http.Dir(dir))))
	defer server.Close()
	repository := server.URL + "/charts"

	good := project(t, remoteChart(repository, "web", chartVersion), nil)
	if build(t, good).Artifact.Digest() != localDigest(t) {
		t.Error("it differs from the chart in a folder")
	}
	refusal(t, project(t, remoteChart(repository, "web", "1.2.4"), nil), "packbuild.yaml:9: error: spec.helm.repository", "no such version", chartVersion)
	refusal(t, project(t, remoteChart(repository, "wep", "1.2.3"), nil), "no chart of that name")
	refusal(t, project(t, remoteChart(server.URL, "web", "1.2.3"), nil), "index.yaml answered 404")

	check(t, os.WriteFile(filepath.Join(dir, chartArchive), []byte("other"), 0o600))
	refusal(t, good, "does not match its digest")
	check(t, os.WriteFile(filepath.Join(dir, "index.yaml"), []byte("<html>Log in</html>"), 0o600))
	refusal(t, good, "is not the index of a chart repository")
}

func TestAChartFromARegistry(t *testing.T) {
	registry := registrytest.Start(t, registrytest.WithBasicAuth("ops", "hunter2"))
	repository := "oci://" + registry.Host() + "/charts"
	run(t, packaged(t), "helm", "push", chartArchive, repository, "--plain-http", "--username", "ops", "--password", "hunter2")

	home := t.TempDir()
	t.Setenv("DOCKER_CONFIG", home)
	good := project(t, remoteChart(repository, "web", chartVersion), nil)
	check(t, os.WriteFile(filepath.Join(home, "config.json"), []byte("{}"), 0o600))
	refusal(t, good, "UNAUTHORIZED")

	check(t, os.WriteFile(filepath.Join(home, "config.json"), registry.DockerConfig(), 0o600))
	result := build(t, good)
	if result.Artifact.Digest() != localDigest(t) {
		t.Error("it differs from the chart in a folder")
	}
	refusal(t, project(t, remoteChart(repository, "web", "1.2.4"), nil), "fetch web 1.2.4", "MANIFEST_UNKNOWN")

	check(t, result.Artifact.Push(t.Context(), registry.Host()+"/charts/pack", artifact.UserAuth()))
	refusal(t, project(t, remoteChart(repository, "pack", "1.10"), nil), "not a Helm chart")
}

// The real chart is not to be had offline, so this one shows what the example gives it.
func TestTheCiliumExample(t *testing.T) {
	const example = "../../../examples/packs/cilium/"
	file, err := os.ReadFile(example + "packbuild.yaml")
	check(t, err)
	values, err := os.ReadFile(example + "values.yaml")
	check(t, err)

	dir := t.TempDir()
	server := httptest.NewServer(http.FileServer(http.Dir(dir)))
	defer server.Close()
	path := project(t, strings.Replace(string(file), "https://helm.cilium.io", server.URL, 1), tree{
		"values.yaml":       string(values),
		"cilium/Chart.yaml": "{apiVersion: v2, name: cilium, version: 1.19.6}",
		"cilium/templates/config.yaml": `{apiVersion: v1, kind: ConfigMap, metadata: {name: cilium, namespace: {{ .Release.Namespace }}}, data: {
  seen: "{{ .Values.ipam.mode }} {{ .Values.cgroup.autoMount.enabled }} {{ has "SYS_MODULE" .Values.securityContext.capabilities.ciliumAgent }}"}}`,
	})
	run(t, filepath.Dir(path), "helm", "package", "cilium", "--destination", dir)
	run(t, dir, "helm", "repo", "index", ".")

	result := build(t, path)
	if got := string(result.Artifact.YAML()); !strings.Contains(got, "seen: kubernetes false false") || !strings.Contains(got, "namespace: kube-system") {
		t.Errorf("got:\n%s", got)
	}
}
