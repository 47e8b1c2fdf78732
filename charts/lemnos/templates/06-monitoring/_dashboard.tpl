{{/* The dashboard as JSON. Its panels fill rows of three, in this order. */}}
{{- define "lemnos.dashboard" -}}
{{- $cluster := "{{cluster_namespace}}/{{cluster}}" }}
{{- $by := "max by (cluster_namespace, cluster)" }}
{{- $panels := list
  (dict "title" "Clusters" "type" "stat" "legend" "{{phase}}" "expr" "max by (phase) (lemnos_clusters)")
  (dict "title" "Clusters that wait for a person" "type" "stat" "legend" $cluster "expr" (print $by " (lemnos_cluster_stalled) == 1"))
  (dict "title" "Runs" "type" "stat" "legend" "{{phase}}" "expr" "max by (phase) (lemnos_runs)")
  (dict "title" "Machines that do not work" "legend" $cluster "expr" (print $by ` (lemnos_machines{ready="false"})`))
  (dict "title" "Margin of etcd's quorum" "legend" $cluster "expr" (print $by " (lemnos_etcd_quorum_margin)"))
  (dict "title" "Voters of etcd" "legend" $cluster "expr" (print $by " (lemnos_etcd_voters)"))
  (dict "title" "Age of the last backup" "unit" "s" "legend" (print $cluster " {{schedule}}") "expr" (include "lemnos.backupAge" .))
  (dict "title" "Time since a run's last step" "unit" "s" "legend" (print $cluster " {{run}}") "expr" (include "lemnos.sinceProgress" .))
  (dict "title" "Machines that have drifted" "legend" (print $cluster " {{state}}") "expr" "max by (cluster_namespace, cluster, state) (lemnos_drift_signals) > 0")
  (dict "title" "Life left in the next CA to expire" "type" "stat" "unit" "s" "legend" $cluster "expr" (print "min by (cluster_namespace, cluster) (" (include "lemnos.certificateLife" "!=") ")"))
  (dict "title" "Life left in the kubeconfig and talosconfig" "unit" "s" "legend" $cluster "expr" (include "lemnos.certificateLife" "="))
  (dict "title" "Requests" "legend" "{{kind}} {{phase}}" "expr" "max by (kind, phase) (lemnos_requests) > 0")
  (dict "title" "Steps in the last hour" "legend" "{{action}} {{result}}" "expr" "sum by (action, result) (increase(lemnos_steps_total[1h]))")
  (dict "title" "Failed reconciliations" "unit" "ops" "legend" "{{controller}}" "expr" "sum by (controller) (rate(lemnos_reconcile_errors_total[5m]))")
  (dict "title" "Time of a reconciliation, 95th percentile" "unit" "s" "legend" "{{controller}}" "expr" "histogram_quantile(0.95, sum by (controller, le) (rate(lemnos_reconcile_duration_seconds_bucket[5m])))")
}}
{{- $source := dict "type" "prometheus" "uid" "$datasource" }}
{{- $placed := list }}
{{- range $i, $p := $panels }}
  {{- $stat := eq (get $p "type") "stat" }}
  {{- $panel := dict
    "id" (add1 $i) "title" $p.title "type" ($stat | ternary "stat" "timeseries") "datasource" $source
    "gridPos" (dict "x" (mul (mod $i 3) 8) "y" (mul (div $i 3) 8) "w" 8 "h" 8)
    "fieldConfig" (dict "defaults" (dict "unit" (get $p "unit" | default "short") "color" (dict "mode" "palette-classic")) "overrides" list)
    "targets" (list (dict "refId" "A" "datasource" $source "expr" $p.expr "legendFormat" $p.legend "instant" $stat "range" (not $stat)))
  }}
  {{- if $stat }}
    {{- $_ := set $panel "options" (dict "textMode" "value_and_name" "graphMode" "none" "reduceOptions" (dict "calcs" (list "lastNotNull"))) }}
  {{- end }}
  {{- $placed = append $placed $panel }}
{{- end }}
{{- toPrettyJson (dict
  "uid" "lemnos" "title" "Lemnos" "tags" (list "lemnos" "talos") "schemaVersion" 39 "refresh" "1m" "time" (dict "from" "now-24h" "to" "now")
  "templating" (dict "list" (list (dict "name" "datasource" "label" "Data source" "type" "datasource" "query" "prometheus")))
  "panels" $placed
) }}
{{- end }}
