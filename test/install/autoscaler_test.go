package install_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/compiler/install"
)

func TestAnAutoscalerRunsBesideItsCluster(t *testing.T) {
	var d appsv1.Deployment
	manifest := objects(t, compile(t, "enable", "--values", "testdata/values.yaml"))["Deployment/123-autoscaler"]
	check(t, runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(manifest.Object, &d, true))
	pod := d.Spec.Template.Spec
	got := append([]string{d.Namespace, pod.Volumes[0].Secret.SecretName, pod.Containers[0].Image}, pod.Containers[0].Args[3:]...)
	want := []string{"team", v1alpha1.AutoscalerName("123"), "registry.example.com/autoscaler:v2", "--status-config-map-name=$$(a) #1", "--v=4"}
	if diff := cmp.Diff(want, got); diff != "" || *pod.AutomountServiceAccountToken {
		t.Errorf("it has a token, or -want +got:\n%s", diff)
	}
	if objects(t, compile(t, "enable"))["Service/lemnos-autoscaler"] != nil {
		t.Error("autoscalers are served by default")
	}
}

func TestAutoscalerValuesAreChecked(t *testing.T) {
	for values, refusal := range map[string]string{
		"clusters: [{namespace: a, name: b}]":                        "needs autoscaler.enabled",
		"enabled: true, clusters: [{name: b}]":                       "must have the namespace and the name",
		"enabled: true, clusters: [b]":                               "must have the namespace and the name",
		"enabled: true, clusters: b":                                 "must be a list",
		"enabled: true, clusters: [{namespace: a, name: b, tag: c}]": "has no tag",
	} {
		var parsed install.Values
		check(t, yaml.Unmarshal([]byte("autoscaler: {"+values+"}"), &parsed))
		if _, err := install.Enable("lemnos-system", parsed); err == nil || !strings.Contains(err.Error(), refusal) {
			t.Errorf("with %s, got %v", values, err)
		}
	}
}

// testAutoscalerSecurity relies on the warning with which the API server takes a Deployment that Pod Security would refuse.
func testAutoscalerSecurity(t *testing.T, sh shell) {
	stream := sh.run(t, "autoscaler: {enabled: true, clusters: [{namespace: lemnos-system, name: prod}]}",
		"helm", "template", "lemnos", chart, "--values", "-", "--show-only", "templates/07-autoscalers/deployments.yaml")
	if got := sh.run(t, stream, "kubectl", "create", "--dry-run=server", "-f", "-"); !strings.Contains(got, "prod-autoscaler created") {
		t.Errorf("kubectl says %s", got)
	}
}
