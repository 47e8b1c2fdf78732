apiVersion: example.com/v1
kind: Widget
metadata: {name: {{ include "web.name" . }}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "web.name" . }}
  namespace: {{ .Release.Namespace }}
  annotations:
    checksum: {{ include (print .Template.BasePath "/settings.yaml") . | sha256sum }}
spec:
  replicas: {{ .Values.replicas }}
---
# Nothing but a comment.
{{- if .Capabilities.APIVersions.Has "monitoring.coreos.com/v1" }}
---
{{- /* Helm forgives a separator that runs into the next line. */ -}}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {name: {{ include "web.name" . }}}
{{- end }}
