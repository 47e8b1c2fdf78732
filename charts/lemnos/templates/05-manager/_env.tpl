{{- define "lemnos.env" -}}
- name: POD_IP
  valueFrom: {fieldRef: {fieldPath: status.podIP}}
- name: LEMNOS_POD_UID
  valueFrom: {fieldRef: {fieldPath: metadata.uid}}
- name: LEMNOS_METRICS_BIND_ADDRESS
  value: "[$(POD_IP)]:{{ int .Values.metrics.port }}"
- name: LEMNOS_HEALTH_PROBE_BIND_ADDRESS
  value: "[$(POD_IP)]:{{ int .Values.probes.port }}"
{{- if .Values.autoscaler.enabled }}
- name: LEMNOS_AUTOSCALER_BIND_ADDRESS
  value: "[$(POD_IP)]:{{ int .Values.autoscaler.port }}"
{{- end }}
{{- if .Values.agent.address }}
- name: LEMNOS_AGENT_BIND_ADDRESS
  value: "[$(POD_IP)]:{{ int .Values.agent.port }}"
{{- end }}
{{- range $name, $value := dict
  "GOMEMLIMIT" (.Values.goMemLimit | default "")
  "LEMNOS_AGENT_ADDRESS" .Values.agent.address
  "LEMNOS_AUTOSCALER_ADDRESS" .Values.autoscaler.address
  "LEMNOS_AWAIT_PROFILE" .Values.access.enabled
  "LEMNOS_BACKUP_SECRET" .Values.backup.secretName
  "LEMNOS_CONCURRENCY" (int .Values.concurrency)
  "LEMNOS_CREDENTIAL_TTL" .Values.credentialTTL
  "LEMNOS_EXECUTOR" .Values.executor
  "LEMNOS_EXECUTOR_IMAGE" (.Values.executorImage | default (include "lemnos.image" .))
  "LEMNOS_EXECUTOR_PULL_SECRETS" (join "," .Values.image.pullSecrets)
  "LEMNOS_LEADER_ELECT" (toString .Values.leaderElect)
  "LEMNOS_LOG_LEVEL" .Values.logLevel
  "LEMNOS_MAX_RUNS" (int .Values.maxRuns)
  "LEMNOS_NAMESPACE" .Release.Namespace
  "LEMNOS_RECONCILE_INTERVAL" .Values.reconcileInterval
  "LEMNOS_RESULTS_PATH" .Values.results.path
  "LEMNOS_RUN_CREDENTIAL_TTL" .Values.runCredentialTTL
}}
{{- if $value }}
- name: {{ $name }}
  value: {{ include "lemnos.literal" $value }}
{{- end }}
{{- end }}
{{- with .Values.extraEnv }}
{{ toYaml . }}
{{- end }}
{{- end }}
