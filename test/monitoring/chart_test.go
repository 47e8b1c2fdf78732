package monitoring_test

import (
	"encoding/json"
	"path"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"lemnos.dev/lemnos/internal/compiler/install"
)

func enable(t *testing.T, settings ...string) (*install.Bundle, error) {
	values := install.Values{}
	for _, setting := range append(settings, "metrics.serviceMonitor=true", "dashboard.enabled=true") {
		check(t, values.Set(setting, false))
	}
	return install.Enable(install.DefaultNamespace, values)
}

// render decodes one of the chart's files.
func render[T any](t *testing.T, name string, settings ...string) (object T) {
	bundle, err := enable(t, settings...)
	check(t, err)
	for _, phase := range bundle.Phases {
		for _, file := range phase.Files {
			if path.Base(file.Path) == name {
				check(t, yaml.Unmarshal(file.Content, &object))
				return object
			}
		}
	}
	t.Fatalf("the bundle has no %s", name)
	return object
}

// ruleFile is the spec of the PrometheusRule, which Prometheus takes as it is.
func ruleFile(t *testing.T, settings ...string) []byte {
	return render[struct{ Spec json.RawMessage }](t, "prometheus-rule.yaml", settings...).Spec
}

type rule struct{ Alert, Expr, For string }

func rules(t *testing.T, settings ...string) []rule {
	var file struct{ Groups []struct{ Rules []rule } }
	check(t, json.Unmarshal(ruleFile(t, settings...), &file))
	return file.Groups[0].Rules
}

type panel struct {
	Title   string
	Targets []struct{ Expr, LegendFormat string }
}

func panels(t *testing.T) []panel {
	var dashboard struct{ Panels []panel }
	stored := render[corev1.ConfigMap](t, "dashboard.yaml")
	check(t, json.Unmarshal([]byte(stored.Data["lemnos.json"]), &dashboard))
	if stored.Labels["grafana_dashboard"] != "1" || len(dashboard.Panels) == 0 {
		t.Fatalf("it has the labels %v, and %d panels", stored.Labels, len(dashboard.Panels))
	}
	return dashboard.Panels
}

func TestEachValueReachesItsRule(t *testing.T) {
	got := map[string]string{}
	for _, r := range rules(t,
		"alerts.runStalled=1h30m", "alerts.backupOld=8d", "alerts.noQuorumMargin=1.5h", "alerts.quorumLost=90s", "alerts.drift=2m",
		"alerts.managerAbsent=1h", "alerts.certificateExpiring=365d", "credentialTTL=3h", "reconcileInterval=1m500ms",
	) {
		words := strings.Fields(r.Expr)
		got[r.Alert] = strings.TrimSpace(words[len(words)-1] + " " + r.For)
	}
	want := map[string]string{
		"LemnosRunStalled": "5400", "LemnosBackupOld": "691200", "LemnosEtcdNoQuorumMargin": "3) 5400s", "LemnosEtcdQuorumLost": "0 90s", "LemnosDrift": "0 120s",
		"LemnosCertificateExpiring": "31536000", "LemnosCredentialsNotRenewed": "3600 60s", "LemnosManagerAbsent": "absent(lemnos_clusters) 3600s",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("each rule's last word and wait, -want +got:\n%s", diff)
	}
}

func TestBadValuesAreRefusedByName(t *testing.T) {
	for _, setting := range []string{"alerts.backupOld=26", "alerts.backupOld=1w", "alerts.drift=null", "metrics.prometheusRule=yes", "dashboard.label="} {
		name, _, _ := strings.Cut(setting, "=")
		if _, err := enable(t, setting); err == nil || !strings.HasPrefix(err.Error(), name) {
			t.Errorf("with %s: %v", setting, err)
		}
	}
}
