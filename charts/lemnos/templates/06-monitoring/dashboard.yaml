{{- if .Values.dashboard.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: lemnos-dashboard
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "lemnos.labels" . | nindent 4 }}
    {{ required "dashboard.label is required" .Values.dashboard.label | quote }}: {{ .Values.dashboard.labelValue | default "" | quote }}
  {{- with .Values.dashboard.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
data:
  lemnos.json: |-
    {{- include "lemnos.dashboard" . | nindent 4 }}
{{- end }}
