{{- $m := .Values.metrics }}
{{- $apis := .Capabilities.APIVersions }}
{{- $found := and ($apis.Has "monitoring.coreos.com/v1/ServiceMonitor") ($apis.Has "monitoring.coreos.com/v1/PrometheusRule") }}
{{- $scraped := or (eq (toString $m.serviceMonitor) "true") (and (eq (toString $m.serviceMonitor) "auto") $found) }}
{{- if or (eq (toString $m.prometheusRule) "true") (and (eq (toString $m.prometheusRule) "auto") $scraped) }}
{{- $a := .Values.alerts }}
{{- $cluster := "{{ $labels.cluster_namespace }}/{{ $labels.cluster }}" }}
{{- $kubectl := "kubectl -n {{ $labels.cluster_namespace }}" }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: lemnos
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- merge dict ($m.prometheusRuleLabels | default $m.serviceMonitorLabels | default dict) (dict "app.kubernetes.io/name" "lemnos") | toYaml | nindent 4 }}
spec:
  groups:
    - name: lemnos
      rules:
        - alert: LemnosRunStalled
          expr: >-
            ({{ include "lemnos.sinceProgress" . }}) > {{ include "lemnos.seconds" $a.runStalled }}
          labels: {severity: warning}
          annotations:
            summary: A run on {{ $cluster }} has completed no step for over {{ $a.runStalled }}.
            description: To see what it waits for, run {{ $kubectl }} get runnerconfig {{ "{{ $labels.run }}" }}
        - alert: LemnosBackupOld
          expr: >-
            ({{ include "lemnos.backupAge" . }}) > {{ include "lemnos.seconds" $a.backupOld }}
          labels: {severity: warning}
          annotations:
            summary: A schedule has not backed up {{ $cluster }} for over {{ $a.backupOld }}.
            description: To see why, run {{ $kubectl }} get {{ "{{ $labels.kind }} {{ $labels.schedule }}" }}
        # One or two members never have a margin.
        - alert: LemnosEtcdNoQuorumMargin
          expr: >-
            max by (cluster_namespace, cluster) (lemnos_etcd_quorum_margin == 0 and lemnos_etcd_voters >= 3)
          for: {{ include "lemnos.seconds" $a.noQuorumMargin }}s
          labels: {severity: warning}
          annotations:
            summary: One more failure would cost the etcd of {{ $cluster }} its quorum.
            description: To find the control plane that is down, run {{ $kubectl }} get talosmachines
        - alert: LemnosEtcdQuorumLost
          expr: max by (cluster_namespace, cluster) (lemnos_etcd_voters) == 0
          for: {{ include "lemnos.seconds" $a.quorumLost }}s
          labels: {severity: critical}
          annotations:
            summary: The etcd of {{ $cluster }} has no quorum.
            description: Bring its control planes back, or restore it. To see them, run {{ $kubectl }} get talosmachines
        # Without the state, which changes while the drift lasts.
        - alert: LemnosDrift
          expr: max by (cluster_namespace, cluster) (lemnos_drift_signals) > 0
          for: {{ include "lemnos.seconds" $a.drift }}s
          labels: {severity: warning}
          annotations:
            summary: Machines of {{ $cluster }} differ from its spec.
            description: To see how, run {{ $kubectl }} get driftsignals -o yaml
        - alert: LemnosCertificateExpiring
          expr: >-
            ({{ include "lemnos.certificateLife" "!=" }}) < {{ include "lemnos.seconds" $a.certificateExpiring }}
          labels: {severity: warning}
          annotations:
            summary: The {{ "{{ $labels.certificate }}" }} of {{ $cluster }} has less than {{ $a.certificateExpiring }} left.
            description: To see when it expires, run {{ $kubectl }} get taloscluster {{ "{{ $labels.cluster }}" }} -o yaml
        # They are renewed after a third of their life, so these have been overdue for another.
        - alert: LemnosCredentialsNotRenewed
          expr: >-
            ({{ include "lemnos.certificateLife" "=" }}) < {{ div (include "lemnos.seconds" .Values.credentialTTL) 3 }}
          for: {{ include "lemnos.seconds" .Values.reconcileInterval }}s
          labels: {severity: warning}
          annotations:
            summary: The kubeconfig and talosconfig of {{ $cluster }} have not been renewed, and expire soon.
            description: To see why, run {{ $kubectl }} get taloscluster {{ "{{ $labels.cluster }}" }}
        - alert: LemnosManagerAbsent
          expr: absent(lemnos_clusters)
          for: {{ include "lemnos.seconds" $a.managerAbsent }}s
          labels: {severity: critical}
          annotations:
            summary: No Lemnos manager reports as the leader, so its other alerts cannot fire.
            description: To see its pods, run kubectl -n {{ .Release.Namespace }} get pods
        {{- range .Values.shards }}
        - alert: LemnosShardAbsent
          expr: absent(leader_election_master_status{name="lemnos-manager-{{ . }}"} == 1)
          for: {{ include "lemnos.seconds" $a.managerAbsent }}s
          labels: {severity: critical, shard: {{ quote . }}}
          annotations:
            summary: The shard {{ . }} has no leader, so nobody keeps its clusters and their status is stale.
            description: To see its pods, run kubectl -n {{ $.Release.Namespace }} get pods -l lemnos.dev/shard={{ . }}
        {{- end }}
{{- end }}
