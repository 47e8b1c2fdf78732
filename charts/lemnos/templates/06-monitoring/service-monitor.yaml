{{- $asked := toString .Values.metrics.serviceMonitor }}
{{- if or (eq $asked "true") (and (eq $asked "auto") (.Capabilities.APIVersions.Has "monitoring.coreos.com/v1/ServiceMonitor")) }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: lemnos-metrics
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- merge dict (.Values.metrics.serviceMonitorLabels | default dict) (dict "app.kubernetes.io/name" "lemnos") | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "lemnos.selector" . | nindent 6 }}
  endpoints:
    - port: metrics
{{- end }}
