package install_test

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

func TestHelmLint(t *testing.T) {
	newShell(t, "").run(t, "", "helm", "lint", "--strict", chart)
}

func TestBundlesEqualHelmTemplate(t *testing.T) {
	for name, args := range map[string][]string{
		"defaults":    nil,
		"every value": {"--values", "testdata/values.yaml", "--namespace", "true"},
		"set": {
			"--values", "testdata/values.yaml", "--set", "replicas=1", "--set", "leaderElect=false", "--set", "image.tag=2",
			"--set", "networkPolicy.enabled=false", "--set", "goMemLimit=null", "--set", "admission.gitOpsAccounts={a,b}",
			"--set", `podAnnotations.example\.com/n=007`, "--set-string", "nodeSelector.ssd=true",
		},
	} {
		t.Run(name, func(t *testing.T) {
			helm := []string{"template", "lemnos", chart, "--include-crds", "--namespace", "lemnos-system", "--set", "namespace.create=true"}
			want := objects(t, newShell(t, "").run(t, "", "helm", slices.Concat(helm, args)...))
			got := objects(t, compile(t, "launch")+compile(t, append([]string{"enable"}, args...)...))
			if diff := cmp.Diff(want, got); diff != "" || got["Deployment/lemnos-manager"] == nil {
				t.Errorf("-helm +lemnos:\n%s", diff)
			}
		})
	}
}

func TestPhasesBuildToTheStream(t *testing.T) {
	dir, built := t.TempDir(), ""
	compile(t, "launch", "--out", dir)
	compile(t, "enable", "--values", "testdata/values.yaml", "--out", dir)
	phases, err := filepath.Glob(filepath.Join(dir, "0*"))
	check(t, err)
	for _, phase := range phases {
		built += "---\n" + newShell(t, "").run(t, "", "kustomize", "build", phase)
	}
	stream := compile(t, "launch") + compile(t, "enable", "--values", "testdata/values.yaml")
	if diff := cmp.Diff(objects(t, stream), objects(t, built)); diff != "" {
		t.Errorf("-stream +kustomize:\n%s", diff)
	}
}

func TestValuesReachTheManagerAsTheyWereWritten(t *testing.T) {
	var d appsv1.Deployment
	manifest := objects(t, compile(t, "enable", "--values", "testdata/values.yaml"))["Deployment/lemnos-manager"]
	check(t, runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(manifest.Object, &d, true))

	manager, got := d.Spec.Template.Spec.Containers[0], map[string]string{}
	for _, v := range manager.Env {
		if got[v.Name] = v.Value; v.ValueFrom != nil {
			got[v.Name] = v.ValueFrom.FieldRef.FieldPath
		}
	}
	got["note"], got["mount"] = d.Spec.Template.Annotations["note"], manager.VolumeMounts[0].MountPath
	got["scratch"] = manager.VolumeMounts[1].MountPath
	want := map[string]string{
		"scratch":                          "/tmp",
		"note":                             "{{ .Values }}\n---\nkind: Secret",
		"mount":                            "/results/$(POD_IP) #1",
		"GOMEMLIMIT":                       "90MiB",
		"LEMNOS_AGENT_ADDRESS":             "[2001:db8::1]:443",
		"LEMNOS_AGENT_BIND_ADDRESS":        "[$(POD_IP)]:9093",
		"LEMNOS_AUTOSCALER_ADDRESS":        "autoscaler.example.com:443",
		"LEMNOS_AUTOSCALER_BIND_ADDRESS":   "[$(POD_IP)]:9092",
		"LEMNOS_BACKUP_SECRET":             "123",
		"LEMNOS_CONCURRENCY":               "8",
		"LEMNOS_CREDENTIAL_TTL":            "12h",
		"LEMNOS_EXECUTOR":                  "inline",
		"LEMNOS_EXECUTOR_IMAGE":            "registry.example.com/executor:v2",
		"LEMNOS_EXECUTOR_PULL_SECRETS":     "no",
		"LEMNOS_HEALTH_PROBE_BIND_ADDRESS": "[$(POD_IP)]:9091",
		"LEMNOS_LEADER_ELECT":              "true",
		"LEMNOS_LOG_LEVEL":                 "debug",
		"LEMNOS_MAX_RUNS":                  "20",
		"LEMNOS_METRICS_BIND_ADDRESS":      "[$(POD_IP)]:9090",
		"LEMNOS_NAMESPACE":                 "lemnos-system",
		"LEMNOS_POD_UID":                   "metadata.uid",
		"LEMNOS_RECONCILE_INTERVAL":        "1m30s",
		"LEMNOS_RESULTS_PATH":              "/results/$$(POD_IP) #1",
		"LEMNOS_RUN_CREDENTIAL_TTL":        "30m",
		"POD_IP":                           "status.podIP",
		"TZ":                               "Europe/Oslo",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestAlertsFollowTheServiceMonitor(t *testing.T) {
	const (
		monitors = "--api-versions=monitoring.coreos.com/v1/ServiceMonitor"
		rules    = "--api-versions=monitoring.coreos.com/v1/PrometheusRule"
	)
	for _, tt := range []struct {
		args []string
		want bool
	}{
		{nil, false},
		{[]string{monitors}, false},
		{[]string{monitors, rules}, true},
		{[]string{monitors, rules, "--set=metrics.serviceMonitor=false"}, false},
		{[]string{"--set=metrics.serviceMonitor=true"}, true},
		{[]string{"--set=metrics.serviceMonitor=true,metrics.prometheusRule=false"}, false},
		{[]string{"--set=metrics.prometheusRule=true"}, true},
	} {
		rendered := objects(t, newShell(t, "").run(t, "", "helm", append([]string{"template", "lemnos", chart}, tt.args...)...))
		if _, got := rendered["PrometheusRule/lemnos"]; got != tt.want {
			t.Errorf("with %v, a PrometheusRule is rendered: %t", tt.args, got)
		}
	}
}

func TestServiceMonitorFollowsTheAPI(t *testing.T) {
	const api = "--api-versions=monitoring.coreos.com/v1/ServiceMonitor"
	for _, tt := range []struct {
		args []string
		want bool
	}{
		{nil, false},
		{[]string{api}, true},
		{[]string{api, "--set=metrics.serviceMonitor=false"}, false},
	} {
		rendered := objects(t, newShell(t, "").run(t, "", "helm", append([]string{"template", "lemnos", chart}, tt.args...)...))
		if _, got := rendered["ServiceMonitor/lemnos-metrics"]; got != tt.want {
			t.Errorf("with %v, a ServiceMonitor is rendered: %t", tt.args, got)
		}
	}
}
