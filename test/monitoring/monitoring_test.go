package monitoring_test

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"
)

var (
	metricName  = regexp.MustCompile(`\blemnos_\w+`)
	legendLabel = regexp.MustCompile(`{{(\w+)}}`)
)

func exportedNames(t *testing.T) (names []string) {
	families, err := export(t, fleet()).Gather()
	check(t, err)
	for _, family := range families {
		names = append(names, family.GetName())
	}
	return names
}

func TestEveryMetricThatIsNamedIsExported(t *testing.T) {
	exported := exportedNames(t)
	for _, name := range metricName.FindAllString(fmt.Sprint(rules(t), panels(t)), -1) {
		if !slices.Contains(exported, strings.TrimSuffix(name, "_bucket")) {
			t.Errorf("the manager exports no %s", name)
		}
	}
}

func TestTheManualListsEveryMetricAndAlert(t *testing.T) {
	manual, err := os.ReadFile("../../docs/monitoring.md")
	check(t, err)
	listed := slices.Compact(slices.Sorted(slices.Values(metricName.FindAllString(string(manual), -1))))
	if diff := cmp.Diff(exportedNames(t), listed); diff != "" {
		t.Errorf("-exported +listed:\n%s", diff)
	}
	for _, r := range rules(t, "shards={east}") {
		if !strings.Contains(string(manual), "`"+r.Alert+"`") {
			t.Errorf("%s is not listed", r.Alert)
		}
	}
}

func TestInPrometheus(t *testing.T) {
	atOnce := []string{"alerts.noQuorumMargin=0s", "alerts.quorumLost=0s", "alerts.drift=0s", "reconcileInterval=1ms"}
	server := startPrometheus(t, export(t, fleet()), ruleFile(t, atOnce...))
	t.Run("these alerts fire, and no others", func(t *testing.T) { testAlerts(t, server) })
	t.Run("every panel has data", func(t *testing.T) { testPanels(t, server) })
	t.Run("without a manager, only the rules for that hold", func(t *testing.T) {
		for _, r := range rules(t, "shards={east}") {
			series, err := query(t, server, r.Expr, time.Now().Add(-day))
			if check(t, err); (len(series) > 0) != strings.HasSuffix(r.Alert, "Absent") {
				t.Errorf("%s gives %v", r.Alert, series)
			}
		}
	})
}

func testAlerts(t *testing.T, server promv1.API) {
	want := []string{
		"LemnosBackupOld team/well: -n team get TalosEtcdBackupSchedule never",
		"LemnosBackupOld team/well: -n team get TalosEtcdBackupSchedule old",
		"LemnosBackupOld team/well: -n team get TalosMachineConfigBackupSchedule fresh",
		"LemnosCertificateExpiring team/expiring: -n team get taloscluster expiring -o yaml",
		"LemnosCredentialsNotRenewed team/unrenewed: -n team get taloscluster unrenewed",
		"LemnosDrift team/drifted: -n team get driftsignals -o yaml",
		"LemnosEtcdNoQuorumMargin team/brittle: -n team get talosmachines",
		"LemnosEtcdQuorumLost team/down: -n team get talosmachines",
		"LemnosRunStalled team/well: -n team get runnerconfig stuck",
	}
	cluster := regexp.MustCompile(`\w*/\w*`)
	eventually(t, func() error {
		result, err := server.Alerts(t.Context())
		if err != nil {
			return err
		}
		var got []string
		for _, a := range result.Alerts {
			_, command, _ := strings.Cut(string(a.Annotations["description"]), "kubectl ")
			got = append(got, fmt.Sprintf("%s %s: %s", a.Labels[model.AlertNameLabel], cluster.FindString(string(a.Annotations["summary"])), command))
			if a.State != promv1.AlertStateFiring || a.Labels[model.InstanceLabel] != "" {
				return fmt.Errorf("%s is %s", a.Labels, a.State)
			}
		}
		if diff := cmp.Diff(want, slices.Sorted(slices.Values(got))); diff != "" {
			return fmt.Errorf("-want +got:\n%s", diff)
		}
		return nil
	})
}

func testPanels(t *testing.T, server promv1.API) {
	for _, p := range panels(t) {
		target := p.Targets[0]
		eventually(t, func() error {
			series, err := query(t, server, target.Expr, time.Now())
			if err != nil || len(series) == 0 {
				return fmt.Errorf("the panel %q has no data (error: %w)", p.Title, err)
			}
			for _, label := range legendLabel.FindAllStringSubmatch(target.LegendFormat, -1) {
				if series[0].Metric[model.LabelName(label[1])] == "" {
					t.Errorf("the panel %q has no label %s for its legend", p.Title, label[1])
				}
			}
			return nil
		})
	}
}
